format: 1
env:
  id: sparring/CrafterDiamond-v0
  copies: 128
  workers: 0
  kwargs: {}
  shared: false
algo:
  name: dagger
  lr: {start: 0.003, end: 6e-05, steps: 2000000}
  batch_size: 512
  optimizer: null
  max_grad_norm: 10.0
  normalize: true
  teacher_share: {start: 0.8, end: 0.2, steps: 2000000}
  replay_size: 400000
  learning_starts: 30000
  train_every: 128
  eval_temperature: 0.5
network:
  format: 1
  name: crafter-wide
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
        - {type: dense, activation: linear, units: 64, bias: true}
        - type: reshape
          shape: [64, 1, 1]
    tiles:
      from: view
      links:
        - type: conv2d
          activation: linear
          kernel: [7]
          stride: [7]
          padding: valid
          filters: 64
          bias: false
          near_identity: false
        - {type: batch_norm, activation: relu}
        - type: conv2d
          activation: linear
          kernel: [1]
          stride: [1]
          padding: valid
          filters: 64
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
          filters: 64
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
          filters: 64
          bias: false
          near_identity: false
        - {type: batch_norm, activation: relu}
        - type: conv2d
          activation: linear
          kernel: [3]
          stride: [1]
          padding: same
          filters: 64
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
teacher: bot:miner
steps: 2000000
stop_early: false
probe: true
seed: 10
eval: {every: 0, episodes: 10, random: false}
log_every: 100000
checkpoint_seconds: 30.0
device: cpu
precision: bfloat16
threads: 1
