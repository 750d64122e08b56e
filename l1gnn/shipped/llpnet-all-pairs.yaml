# llpnet on the exact radius graph. The shipped model of this name has llpnet's weights.
format_version: 1
model: llpnet
capacity: 216

graph:
  radius_mm: 0.9
  search: all_pairs
  neighbours: 8  # the hardest within the radius

network:
  width: 32
  latent: 6
  feature_scales: {pt: 8, p: 16}
  error_weights: {d0: 8, pt: 0.25, p: 0.25}
  track_error_cap: 64

# Lists have a value for each linear layer: two for each of the four blocks.
training:
  epochs: 6
  optimiser: muon
  learning_rate: 0.006
  schedule: cosine
  sparsity: [0.6, 0.87, 0.6, 0.2, 0.5, 0.87, 0.6, 0.3]
  validation_fraction: 0.1
  seed: 1

# The two 32 x 32 layers run on every edge and decide the size; the narrow ones need the bits.
quantization:
  weight_bits: [6, 4, 6, 7, 6, 4, 6, 7]
  activation_bits: [7, 7, 9, 10, 7, 7, 9, 9]
  epochs: 3
