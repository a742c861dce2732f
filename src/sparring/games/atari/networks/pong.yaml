# The network `pixels`, fitted to Pong's picture at 105×40.
crop: {top: 17, bottom: 8, left: 2, right: 2}  # the playing field, 80×36, which the kernels tile exactly
optimizer: {type: muon, weight_decay: 0.05}
links:
  - {type: conv2d, filters: 32, kernel: [8, 6], stride: [4, 3], activation: relu}
  - {type: conv2d, filters: 64, kernel: 3, stride: 2}
  - {type: position_embedding, activation: relu}
  - {type: conv2d, filters: 64, kernel: 3, padding: same, near_identity: true, activation: relu}
  - {type: conv2d, filters: 128, kernel: 1}
  - {type: pool}
  - {type: flatten}
  - {type: dense, units: 256}
  - {type: layer_norm, activation: relu}
