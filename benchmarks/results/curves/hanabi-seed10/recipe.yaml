format: 1
env:
  id: openspiel/hanabi
  copies: 1000
  workers: 0
  kwargs: {}
algo:
  name: ppo
  lr: {start: 0.002, end: 5e-05, steps: 20000000}
  batch_size: 1024
  optimizer: null
  max_grad_norm: 1.0
  normalize: true
  clip_rewards: false
  end_at_lost_life: false
  penalty_share: {start: 0.0, end: 0.3, steps: 20000000}
  gamma: {start: 0.9, end: 0.995, steps: 12000000}
  rollout: 7500
  epochs: 1
  trace_decay: 0.7
  clip: 0.2
  entropy_weight: 0.05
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
steps: 20000000
seed: 10
eval: {every: 2000000, episodes: 20}
log_every: 200000
checkpoint_seconds: 30.0
device: cpu
precision: float32
threads: 1
