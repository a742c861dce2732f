# Two dense layers of 128 on the features of each card, which also score the moves. The default for Hanabi.
inputs: {cards: card_features}
links:
  - {type: input, input: cards}
  - {type: dense, units: 128}
  - {type: layer_norm, activation: relu}
  - {type: dense, units: 128}
  - {type: layer_norm, activation: relu}
