# The autoencoder on Level-1 track words: a config only, since the supervised network is stronger.
format_version: 1
model: llpnet-gtt-autoencoder
capacity: 324

graph:
  radius: 1.0
  neighbours: 4  # two places in phi on either side
  displaced_mm: 1.5

network:
  width: 20
  latent: 3
  error_weights: {d0: 4, abs_d0: 4}
  track_error_cap: 16

# Lists have a value for each linear layer: two for each of the four blocks.
training:
  epochs: 4
  optimiser: muon
  learning_rate: 0.006
  schedule: cosine
  sparsity: [0.6, 0.7, 0.6, 0.2, 0.4, 0.7, 0.6, 0.3]
  validation_fraction: 0.1
  seed: 1

quantization:
  weight_bits: [5, 4, 5, 6, 5, 4, 5, 6]
  activation_bits: [6, 7, 8, 9, 6, 7, 8, 8]
  epochs: 1
