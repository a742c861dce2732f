format: 1
env:
  id: ALE/Pong-v5
  copies: 32
  kwargs: {}
  preprocessing: {height: 80, width: 80, frame_stack: 4, frame_skip: 4, noop_max: 30}
algo:
  name: dqn
  gamma: 0.99
  exploration: both
  epsilon: {start: 1.0, end: 0.005, steps: 50000}
  temperature: 0.002
  eval_epsilon: 0.0
  lr: {start: 0.0004, end: 0.0001, steps: 800000}
  batch_size: 64
  n_step: 8
  replay_size: 200000
  learning_starts: 2000
  train_every: 32
  target_network: true
  target_period: 3200
  double: false
  dueling: true
  atoms: {low: -2.0, high: 2.0, count: 21}
  priority_alpha: 0.5
  priority_beta: {start: 0.2, end: 1.0, steps: 400000}
  loss: huber
  optimizer: {type: adam, epsilon: 1e-05}
  max_grad_norm: 10.0
  average_over: 8000
  normalize: true
  clip_rewards: false
  actions: [1, 4, 5]
network:
  format: 1
  name: nature
  links:
  - type: conv2d
    activation: relu
    filters: 32
    kernel: [8, 8]
    stride: [4, 4]
  - type: conv2d
    activation: relu
    filters: 64
    kernel: [4, 4]
    stride: [2, 2]
  - type: conv2d
    activation: relu
    filters: 64
    kernel: [3, 3]
    stride: [1, 1]
  - {type: flatten}
  - {type: dense, activation: relu, units: 512}
steps: 2000000
until: 13.0
seed: 0
eval: {every: 100000, episodes: 20, race_to: 21}
log_every: 10000
checkpoint_seconds: 30.0
device: cpu
precision: float32
threads: 1
