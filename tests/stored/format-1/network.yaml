format: 1
inputs: {pole: observation}
chains:
  stem: {from: pole, links: [{type: dense, units: 8, activation: relu}]}
  block:
    from: stem
    links:
      - {type: layer_norm, activation: tanh}
      - {type: dense, units: 8}
      - {type: merge, mode: add, with: stem}
optimizer: {type: rmsprop, lr: 1e-3}
