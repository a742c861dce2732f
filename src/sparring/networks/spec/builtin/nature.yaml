# The three convolutions and dense layer of Mnih et al. 2015.
# The default for pictures from 36×36 up, but for DQN's.
links:
  - {type: conv2d, filters: 32, kernel: 8, stride: 4, activation: relu}
  - {type: conv2d, filters: 64, kernel: 4, stride: 2, activation: relu}
  - {type: conv2d, filters: 64, kernel: 3, stride: 1, activation: relu}
  - {type: flatten}
  - {type: dense, units: 512, activation: relu}
