format: 1
env:
  id: openspiel/hanabi
  copies: 4
  workers: 0
  kwargs: {}
algo:
  name: dqn
  lr: 2.5e-05
  batch_size: 32
  optimizer: {type: adam, epsilon: 3.125e-05}
  max_grad_norm: null
  normalize: true
  clip_rewards: false
  end_at_lost_life: false
  penalty_share: 1.0
  gamma: 0.99
  n_step: 1
  replay_size: 1000000
  learning_starts: 500
  train_every: 4
  scale_rewards: true
  exploration: epsilon-greedy
  epsilon: {start: 1.0, end: 0.0, steps: 1500}
  temperature: {start: 1.0, end: 0.05, steps: 200000}
  eval_epsilon: 0.0
  action_steps: null
  target_network: true
  target_period: 500
  double: false
  dueling: false
  atoms: {low: -25.0, high: 25.0, count: 51}
  noisy: false
  heads: 1
  priority_alpha: 0.5
  priority_beta: 0.5
  priority: loss
  loss: huber
  average_over: 0
  actions: null
network:
  format: 1
  name: reference
  role: torso
  links:
    - {type: dense, activation: relu, units: 512, bias: true}
    - {type: dense, activation: relu, units: 512, bias: true}
steps: 1000000
seed: 10
eval: {every: 100000, episodes: 20}
log_every: 10000
checkpoint_seconds: 30.0
device: cpu
precision: float32
threads: 1
