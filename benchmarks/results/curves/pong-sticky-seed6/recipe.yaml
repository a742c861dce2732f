format: 1
env:
  id: ALE/Pong-v5
  copies: 16
  workers: 0
  kwargs: {}
  preprocessing: {frame_stack: 3, height: 105, width: 40, frame_skip: 4, noop_max: 30}
algo:
  name: dqn
  gamma: 0.99
  lr: {start: 0.0006, end: 5e-05, steps: 400000}
  batch_size: 64
  optimizer: null
  max_grad_norm: 10.0
  normalize: true
  clip_rewards: true
  end_at_lost_life: false
  n_step: 8
  replay_size: 100000
  learning_starts: 2000
  train_every: 16
  scale_rewards: false
  exploration: epsilon-greedy
  epsilon: {start: 1.0, end: 0.01, steps: 20000}
  temperature: {start: 1.0, end: 0.05, steps: 100000}
  eval_epsilon: 0.0
  action_steps: null
  target_network: true
  target_period: 1600
  double: false
  dueling: true
  atoms: null
  noisy: false
  heads: 1
  priority_alpha: 0.0
  priority_beta: 1.0
  priority: error
  loss: huber
  average_over: 10000
  actions: null
network:
  format: 1
  name: pong-sticky
  role: torso
  crop: {top: 17, bottom: 8, left: 2, right: 2}
  links:
  - type: conv2d
    activation: relu
    kernel: [8, 6]
    stride: [4, 3]
    padding: valid
    filters: 32
    bias: true
  - type: conv2d
    activation: relu
    kernel: [3]
    stride: [2]
    padding: valid
    filters: 64
    bias: true
  - {type: flatten}
  - {type: dense, activation: linear, units: 256, bias: true}
  - {type: layer_norm, activation: relu}
steps: 500000
until: 15.0
seed: 6
eval: {every: 100000, episodes: 20, race_to: 21}
log_every: 10000
checkpoint_seconds: 30.0
device: cpu
precision: bfloat16
threads: 1
