# Two dense layers of 256. The default actor of sac, for five or more continuous actions.
categories: auto
links:
  - {type: flatten}
  - {type: dense, units: 256}
  - {type: layer_norm, activation: relu}
  - {type: dense, units: 256}
  - {type: layer_norm, activation: relu}
