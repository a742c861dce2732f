format: 1
env:
  id: CartPole-v1
  copies: 16
  workers: 0
  kwargs: {}
algo:
  name: async-q
  lr: {start: 0.001, end: 5e-05, steps: 600000}
  batch_size: 32
  optimizer: null
  max_grad_norm: 10.0
  normalize: true
  clip_rewards: false
  end_at_lost_life: false
  penalty_share: 1.0
  exploration: epsilon-greedy
  epsilon: {start: 1.0, end: 0.5, steps: 120000}
  temperature: {start: 1.0, end: 0.05, steps: 120000}
  eval_epsilon: 0.0
  action_steps: null
  scale_rewards: true
  target_network: true
  target_period: 2000
  double: false
  dueling: false
  atoms: null
  noisy: false
  first_noise: 0.5
  heads: 1
  loss: huber
  average_over: 12000
  actions: null
  epsilon_spread: 5.0
  gamma: 0.99
  workers: 4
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
steps: 600000
until: 475.0
seed: 10
eval: {every: 60000, episodes: 20}
log_every: 6000
checkpoint_seconds: 30.0
device: cpu
precision: float32
threads: 1
