# HyPER at a size for half a die. docs/hyper.md has the commands that made the shipped model.
format_version: 1
model: hyper
capacity: 8

network:
  steps: 3
  width: 24
  hyperedge_width: 20
  depth: 1
  jet_mass: true
  hyperedge_pairs: true

training:
  epochs: 60
  batch_events: 384
  optimiser: muon
  learning_rate: 0.008
  schedule: cosine
  choice_weight: 0.1
  dropout: 0
  sparsity: {edges: 0.7, nodes: 0.72, hyperedges: 0.64}

quantization:
  weight_bits: 5
  activation_bits: {edges: 6, nodes: 7, hyperedges: 7}
  epochs: 16
  learning_rate: 0.002
