format: 1
env:
  id: openspiel/othello
  copies: 1
  workers: 0
  kwargs: {}
  shared: false
algo:
  name: mzs
  lr: {start: 0.0002, end: 2e-05, steps: 100000}
  batch_size: 256
  optimizer: null
  max_grad_norm: 10.0
  normalize: true
  gamma: 1.0
  value_weight: 0.5
  conditioned: true
  held_out: 0.05
  augment: 0.5
  eval_temperature: 0.0
  clone_steps: 50000
  unroll: 3
  n_step: 6
  consistency_weight: 1.0
  reanalyse: 1.0
  reanalyse_after: 33333
  target_period: 100000
  simulations: 16
  root: lcb
network:
  format: 1
  name: board
  role: torso
  chains:
    stem:
      links:
        - type: conv2d
          activation: linear
          kernel: [3]
          stride: [1]
          padding: same
          filters: 32
          bias: false
          near_identity: false
        - {type: batch_norm, activation: relu}
    block1:
      from: stem
      links:
        - type: conv2d
          activation: linear
          kernel: [3]
          stride: [1]
          padding: same
          filters: 32
          bias: false
          near_identity: false
        - {type: batch_norm, activation: relu}
        - type: conv2d
          activation: linear
          kernel: [3]
          stride: [1]
          padding: same
          filters: 32
          bias: false
          near_identity: false
        - {type: batch_norm, activation: linear}
        - type: merge
          activation: relu
          mode: add
          with: [stem]
    block2:
      from: block1
      links:
        - type: conv2d
          activation: linear
          kernel: [3]
          stride: [1]
          padding: same
          filters: 32
          bias: false
          near_identity: false
        - {type: batch_norm, activation: relu}
        - type: conv2d
          activation: linear
          kernel: [3]
          stride: [1]
          padding: same
          filters: 32
          bias: false
          near_identity: false
        - {type: batch_norm, activation: linear}
        - type: merge
          activation: relu
          mode: add
          with: [block1]
    block3:
      from: block2
      links:
        - type: conv2d
          activation: linear
          kernel: [3]
          stride: [1]
          padding: same
          filters: 32
          bias: false
          near_identity: false
        - {type: batch_norm, activation: relu}
        - type: conv2d
          activation: linear
          kernel: [3]
          stride: [1]
          padding: same
          filters: 32
          bias: false
          near_identity: false
        - {type: batch_norm, activation: linear}
        - type: merge
          activation: relu
          mode: add
          with: [block2]
  optimizer: {type: muon}
data: runs/benchmarks/othello/data
init: runs/benchmarks/othello/othello-mzs
steps: 100000
stop_early: false
probe: true
seed: 0
eval: {every: 10000, episodes: 10, with: random, random: true}
log_every: 1000
checkpoint_seconds: 30.0
device: cpu
precision: bfloat16
threads: 1
