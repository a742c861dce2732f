format: 1
env:
  id: sparring/CrafterDiamond-v0
  copies: 16
  workers: 0
  kwargs: {}
  shared: false
algo:
  name: bc-ppo
  lr: {start: 0.00025, end: 0.0, steps: 600000}
  batch_size: 1024
  optimizer: {type: muon}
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
  clone_steps: 2000000
  clone_lr: 0.003
  clone_batch_size: 256
  held_out: 0.05
  warm_up: 60000
  warm_up_lr: 0.001
  pull: 0.05
  critic_lr: {start: 0.0007, end: 0.0002, steps: 600000}
  critic_trace_decay: 0.97
network:
  format: 1
  name: nature
  role: torso
  links:
    - type: conv2d
      activation: relu
      kernel: [8]
      stride: [4]
      padding: valid
      filters: 32
      bias: true
      near_identity: false
    - type: conv2d
      activation: relu
      kernel: [4]
      stride: [2]
      padding: valid
      filters: 64
      bias: true
      near_identity: false
    - type: conv2d
      activation: relu
      kernel: [3]
      stride: [1]
      padding: valid
      filters: 64
      bias: true
      near_identity: false
    - {type: flatten}
    - {type: dense, activation: relu, units: 512, bias: true}
data: runs/benchmarks/diamond/miner
steps: 600000
stop_early: true
probe: true
seed: 12
eval: {every: 260000, episodes: 20, random: true}
log_every: 26000
checkpoint_seconds: 30.0
device: cpu
precision: bfloat16
threads: 1
