# Convolutions that know their place, of which the largest value anywhere is kept.
# DQN's default for pictures from 36×36 up.
optimizer: {type: muon, weight_decay: 0.05}
links:
  - {type: conv2d, filters: 32, kernel: 8, stride: 4, activation: relu}
  - {type: conv2d, filters: 64, kernel: 3, stride: 2}
  - {type: position_embedding, activation: relu}
  - {type: conv2d, filters: 64, kernel: 3, padding: same, near_identity: true, activation: relu}
  - {type: conv2d, filters: 128, kernel: 1}
  - {type: pool}
  - {type: flatten}
  - {type: dense, units: 256}
  - {type: layer_norm, activation: relu}
