format: 1
env:
  id: ALE/Pong-v5
  copies: 16
  kwargs: {}
  preprocessing: {height: 80, width: 80, frame_stack: 4, frame_skip: 4, noop_max: 30}
algo:
  name: dqn
  gamma: 0.99
  exploration: epsilon-greedy
  epsilon: {start: 1.0, end: 0.1, steps: 1000000}
  temperature: {start: 1.0, end: 0.05, steps: 100000}
  eval_epsilon: 0.05
  lr: {start: 0.00025, end: 5e-05, steps: 250000}
  batch_size: 32
  n_step: 1
  replay_size: 500000
  learning_starts: 50000
  train_every: 16
  target_network: true
  target_period: 10000
  double: false
  dueling: false
  atoms: null
  priority_alpha: 0.0
  priority_beta: 1.0
  loss: squared
  optimizer: {type: adam, epsilon: 1e-08}
  max_grad_norm: 10.0
  average_over: 0
  normalize: false
  clip_rewards: false
  actions: null
network:
  format: 1
  name: linear
  links:
  - {type: flatten}
steps: 500000
seed: 0
eval: {every: 0, episodes: 20}
log_every: 10000
checkpoint_seconds: 30.0
device: cpu
precision: float32
threads: 1
