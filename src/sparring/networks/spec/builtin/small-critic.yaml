# Two dense layers of 128 with batch norms. The critic of sac for a body, where steps are plentiful.
links:
  - {type: flatten}
  - {type: dense, units: 128}
  - {type: batch_norm, activation: relu}
  - {type: dense, units: 128}
  - {type: batch_norm, activation: relu}
