# Two dense layers of 256 on card counting. The default for Hanabi.
inputs: {counting: card_counting}
links:
  - {type: input, input: counting}
  - {type: dense, units: 256}
  - {type: layer_norm, activation: relu}
  - {type: dense, units: 256}
  - {type: layer_norm, activation: relu}
