format: 1
env:
  id: sparring/CrafterDiamond-v0
  copies: 16
  workers: 0
  kwargs: {}
  shared: false
algo:
  name: hdqfd
  lr: {start: 0.0002, end: 2e-05, steps: 100000}
  batch_size: 256
  optimizer: null
  max_grad_norm: 10.0
  normalize: true
  clip_rewards: false
  squash_rewards: true
  reward_power: 1.0
  end_at_lost_life: false
  penalty_share: 1.0
  novelty: null
  gamma: 0.99
  scale_rewards: true
  target_network: true
  atoms: null
  n_step: 10
  replay_size: 100000
  learning_starts: 0
  train_every: 128
  sequence_length: 8
  exploration: softmax
  epsilon: 0.02
  temperature: 0.1
  eval_epsilon: 0.0
  action_steps: null
  target_period: 2000
  double: true
  dueling: true
  noisy: false
  first_noise: 0.5
  heads: 1
  loss: huber
  average_over: 2000
  actions: null
  soft_target: false
  random_shift: 0
  priority_alpha: 0.6
  priority_beta: {start: 0.4, end: 1.0, steps: 100000}
  priority: error
  clone_steps: 300000
  clone_lr: 0.003
  clone_target_period: 6400
  margin: 0.2
  margin_softness: 0.2
  margin_weight: 5.0
  n_step_weight: 1.0
  l2_weight: 1e-05
  shown_share: {start: 1.0, end: 0.5, steps: 100000}
  eval_temperature: 0.1
  augmentation: 0.25
  others_margin: 1.0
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
steps: 100000
stop_early: false
probe: true
seed: 10
eval: {every: 0, episodes: 10, random: false}
log_every: 4000
checkpoint_seconds: 30.0
device: cpu
precision: bfloat16
threads: 1
