format: 1
env:
  id: sparring/CrafterDiamond-v0
  copies: 1
  workers: 0
  kwargs: {}
  shared: false
algo:
  name: bc
  lr: {start: 0.003, end: 6e-05, steps: 300000}
  batch_size: 256
  optimizer: null
  max_grad_norm: 10.0
  normalize: true
  gamma: 0.99
  value_weight: 0.1
  conditioned: true
  held_out: 0.05
  augment: 0.5
  eval_temperature: 0.5
  rollout: null
network:
  format: 1
  name: crafter
  role: torso
  inputs:
    view:
      reads: observation.pixels
      crop: {top: 0, bottom: 15, left: 0, right: 1}
    inventory: {reads: observation.inventory}
    vitals: {reads: observation.vitals}
  chains:
    needs:
      from: inventory
      links:
        - type: merge
          activation: linear
          mode: concatenate
          with: [vitals]
        - {type: dense, activation: relu, units: 128, bias: true}
    shift:
      from: needs
      links:
        - {type: dense, activation: linear, units: 32, bias: true}
        - type: reshape
          shape: [32, 1, 1]
    tiles:
      from: view
      links:
        - type: conv2d
          activation: linear
          kernel: [7]
          stride: [7]
          padding: valid
          filters: 32
          bias: false
          near_identity: false
        - {type: batch_norm, activation: relu}
        - type: conv2d
          activation: linear
          kernel: [1]
          stride: [1]
          padding: valid
          filters: 32
          bias: false
          near_identity: false
        - {type: batch_norm, activation: linear}
        - type: merge
          activation: relu
          mode: add
          with: [shift]
        - type: conv2d
          activation: linear
          kernel: [3]
          stride: [1]
          padding: valid
          filters: 32
          bias: false
          near_identity: false
        - {type: batch_norm, activation: relu}
    block:
      from: tiles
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
          with: [tiles]
    summary:
      from: block
      links:
        - {type: flatten}
        - type: merge
          activation: linear
          mode: concatenate
          with: [needs]
        - {type: dense, activation: linear, units: 256, bias: true}
        - {type: layer_norm, activation: relu}
    thought:
      from: summary
      links:
        - {type: dense, activation: linear, units: 256, bias: true}
        - type: merge
          activation: linear
          mode: add
          with: [summary]
        - {type: layer_norm, activation: relu}
  optimizer: {type: muon}
data: runs/benchmarks/diamond/miner
steps: 300000
stop_early: false
probe: true
seed: 10
eval: {every: 0, episodes: 10, random: false}
log_every: 3000
checkpoint_seconds: 30.0
device: cpu
precision: bfloat16
threads: 1
