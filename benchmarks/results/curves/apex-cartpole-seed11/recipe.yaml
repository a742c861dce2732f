format: 1
env:
  id: CartPole-v1
  copies: 8
  workers: 0
  kwargs: {}
algo:
  name: apex
  lr: {start: 0.001, end: 0.0001, steps: 100000}
  batch_size: 128
  optimizer: null
  max_grad_norm: 10.0
  normalize: true
  clip_rewards: false
  end_at_lost_life: false
  penalty_share: 1.0
  gamma: 0.99
  n_step: 5
  replay_size: 100000
  learning_starts: 1000
  train_every: 16
  scale_rewards: true
  exploration: epsilon-greedy
  epsilon: {start: 1.0, end: 0.4, steps: 20000}
  temperature: {start: 1.0, end: 0.05, steps: 20000}
  eval_epsilon: 0.0
  action_steps: null
  target_network: true
  target_period: 400
  double: true
  dueling: true
  atoms: null
  noisy: false
  first_noise: 0.5
  heads: 1
  loss: huber
  average_over: 2000
  actions: null
  priority_alpha: 0.6
  priority_beta: 0.4
  priority: error
  epsilon_spread: 7.0
  actors: 1
  shards: 1
  send_every: 256
  publish_every: 400
network:
  format: 1
  name: mlp
  role: torso
  links:
    - {type: flatten}
    - {type: dense, activation: linear, units: 128, bias: true}
    - {type: layer_norm, activation: relu}
    - {type: dense, activation: linear, units: 128, bias: true}
    - {type: layer_norm, activation: relu}
steps: 100000
until: 475.0
seed: 11
eval: {every: 10000, episodes: 20}
log_every: 1000
checkpoint_seconds: 30.0
device: cpu
precision: float32
threads: 1
