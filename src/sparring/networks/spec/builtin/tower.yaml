# Two residual blocks of 32 planes. The default for self-play on a board.
optimizer: muon
categories: auto
chains:
  stem:
    - {type: egocentric}
    - &first {type: conv2d, filters: 32, kernel: 3, padding: same, activation: relu}
  block1:
    from: stem
    links: [*first, &second {type: conv2d, filters: 32, kernel: 3, padding: same}, {type: merge, mode: add, with: stem, activation: relu}]
  block2:
    from: block1
    links: [*first, *second, {type: merge, mode: add, with: block1, activation: relu}]
