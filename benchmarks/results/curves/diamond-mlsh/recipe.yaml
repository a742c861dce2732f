format: 1
env:
  id: sparring/CrafterDiamond-v0
  copies: 64
  workers: 0
  kwargs: {}
  shared: false
algo:
  name: mlsh
  lr: {start: 0.00025, end: 0.0, steps: 1000000}
  batch_size: 1024
  optimizer: null
  max_grad_norm: 1.0
  normalize: true
  clip_rewards: false
  squash_rewards: false
  reward_power: 0.5
  end_at_lost_life: false
  penalty_share: 1.0
  novelty: null
  gamma: 0.997
  rollout: 6144
  epochs: 1
  trace_decay: 0.93
  clip: 0.2
  negamax_share: 0.0
  entropy_weight: 0.0
  magnet_weight: 0.0
  magnet_steps: 50000
  value_weight: 0.01
  shared_torso: false
  board_heads: false
  critic_network: null
  sequence_length: 16
  eval_temperature: 0.5
  clone_steps: 300000
  clone_lr: 0.003
  clone_batch_size: 256
  held_out: 0.05
  warm_up: 100000
  warm_up_lr: 0.0001
  pull: 0.05
  critic_lr: {start: 0.0007, end: 0.0002, steps: 1000000}
  critic_trace_decay: 0.97
  sub_policies: 4
  period: 8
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
steps: 1000000
stop_early: false
probe: true
seed: 10
eval: {every: 0, episodes: 10, random: false}
log_every: 50000
checkpoint_seconds: 30.0
device: cpu
precision: bfloat16
threads: 1
