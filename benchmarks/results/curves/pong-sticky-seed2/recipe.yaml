format: 1
env:
  id: ALE/Pong-v5
  copies: 16
  kwargs: {}
  preprocessing: {height: 105, width: 40, frame_stack: 3, frame_skip: 4, noop_max: 30}
algo:
  name: dqn
  gamma: 0.99
  exploration: both
  epsilon: {start: 1.0, end: 0.005, steps: 20000}
  temperature: 0.002
  eval_epsilon: 0.0
  lr: {start: 0.0008, end: 0.00015, steps: 250000}
  batch_size: 64
  n_step: 8
  replay_size: 60000
  learning_starts: 2000
  train_every: 16
  target_network: true
  target_period: 800
  double: false
  dueling: true
  atoms: {low: -2.0, high: 2.0, count: 21}
  priority_alpha: 0.6
  priority_beta: 0.0
  loss: huber
  optimizer: adam
  adam_epsilon: 1e-05
  max_grad_norm: 10.0
  average_over: 4000
  normalize: true
  clip_rewards: false
  actions: [1, 4, 5]
network:
  format: 1
  name: pong-sticky
  table: false
  crop: {top: 17, bottom: 8, left: 2, right: 2}
  links:
  - type: conv2d
    activation: relu
    filters: 16
    kernel: [8, 6]
    stride: [4, 3]
  - type: conv2d
    activation: relu
    filters: 32
    kernel: [3, 3]
    stride: [2, 2]
  - {type: flatten, activation: linear}
  - {type: dense, activation: linear, units: 256}
  - {type: layer_norm, activation: relu}
steps: 500000
until: 15.0
seed: 2
eval: {every: 250000, episodes: 20, race_to: 21}
log_every: 10000
checkpoint_seconds: 30.0
device: cpu
precision: float32
threads: 1
