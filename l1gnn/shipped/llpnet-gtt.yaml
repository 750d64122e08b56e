# The supervised network on Level-1 track words. docs/gtt.md has the commands that made the shipped model.
format_version: 1
model: llpnet-gtt
capacity: 324

graph:
  radius: 1.0
  neighbours: 4  # two places in phi on either side
  displaced_mm: 1.5

network:
  width: 20
  latent: 8
  head: 4

# Lists have a value for each linear layer: two for each block, and two for the head.
training:
  epochs: 6
  batch_events: 48
  optimiser: muon
  learning_rate: 0.01
  schedule: cosine
  sparsity: [0.55, 0.6, 0.55, 0.2, 0, 0]
  validation_fraction: 0.1
  seed: 1

quantization:
  weight_bits: [5, 4, 5, 5, 6, 6]
  activation_bits: [6, 7, 7, 8, 8, 12]
  epochs: 2
  learning_rate: 0.002
