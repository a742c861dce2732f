format: 1
env:
  id: Pendulum-v1
  copies: 2
  workers: 0
  kwargs: {}
algo:
  name: sac
  lr: {start: 0.001, end: 0.0002, steps: 64}
  batch_size: 8
  optimizer: null
  max_grad_norm: 10.0
  normalize: true
  clip_rewards: false
  squash_rewards: false
  end_at_lost_life: false
  penalty_share: 1.0
  gamma: 0.99
  n_step: 3
  replay_size: 200
  learning_starts: 6
  train_every: 2
  scale_rewards: true
  critics: 2
  tau: 0.02
  critic_network: null
  critic_lr: null
  first_temperature: 0.02
  target_entropy: -1.0
  eval_temperature: 0.0
network:
  format: 1
  name: custom
  role: torso
  links:
    - {type: dense, activation: tanh, units: 4, bias: true}
steps: 64
seed: 0
eval: {every: 1000, episodes: 1}
log_every: 32
checkpoint_seconds: 30.0
device: cpu
precision: float32
threads: 1
