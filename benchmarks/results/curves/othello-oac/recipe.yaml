format: 1
env:
  id: openspiel/othello
  copies: 1
  workers: 0
  kwargs: {}
  shared: false
algo:
  name: oac
  lr: {start: 3e-05, end: 3e-06, steps: 400000}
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
  clone_steps: 400000
  n_step: 4
  emphatic: false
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
init: runs/benchmarks/othello/othello-bc
steps: 400000
stop_early: false
probe: true
seed: 0
eval: {every: 40000, episodes: 10, with: random, random: true}
log_every: 4000
checkpoint_seconds: 30.0
device: cpu
precision: bfloat16
threads: 1
