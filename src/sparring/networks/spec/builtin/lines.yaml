# One wide convolution, which sees four in a row, and a small one. PPO's default for self-play on a board.
categories: auto
optimizer: muon
chains:
  stem:
    - {type: egocentric}
    - {type: conv2d, filters: 64, kernel: 7, padding: same, bias: false}
    - {type: position_embedding, activation: relu}
    - {type: conv2d, filters: 32, kernel: 1, activation: relu}
  block1:
    from: stem
    links: [{type: conv2d, filters: 32, kernel: 3, padding: same}, {type: merge, mode: add, with: stem, activation: relu}]
