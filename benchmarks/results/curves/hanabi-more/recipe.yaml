format: 1
env:
  id: openspiel/hanabi
  copies: 256
  workers: 0
  kwargs: {}
algo:
  name: ppo
  lr: {start: 0.0002, end: 4e-06, steps: 300000}
  batch_size: 2048
  optimizer: null
  max_grad_norm: 1.0
  normalize: true
  clip_rewards: false
  end_at_lost_life: false
  penalty_share: 1.0
  gamma: 0.995
  rollout: 8192
  epochs: 2
  trace_decay: 0.8
  clip: 0.2
  entropy_weight: 0.01
  value_weight: 0.5
  shared_torso: true
  critic_network: null
  sequence_length: 16
  eval_temperature: 0.0
network:
  format: 1
  name: hanabi
  role: torso
  inputs:
    counting: {reads: card_counting}
  links:
    - {type: input, input: counting}
    - {type: dense, activation: linear, units: 128, bias: true}
    - {type: layer_norm, activation: relu}
    - {type: dense, activation: linear, units: 128, bias: true}
    - {type: layer_norm, activation: relu}
init: runs/benchmarks/hanabi-seed10
steps: 300000
seed: 10
eval: {every: 30000, episodes: 20}
log_every: 3000
checkpoint_seconds: 30.0
device: cpu
precision: float32
threads: 1
