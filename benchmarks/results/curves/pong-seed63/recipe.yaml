format: 1
env:
  id: PongNoFrameskip-v4
  copies: 16
  workers: 0
  kwargs: {}
  preprocessing: {frame_stack: 3, height: 105, width: 40, frame_skip: 4, noop_max: 30}
  shared: false
algo:
  name: dqn
  lr: {start: 0.001, end: 0.0003, steps: 100000}
  batch_size: 128
  optimizer: null
  max_grad_norm: 10.0
  normalize: true
  clip_rewards: true
  squash_rewards: false
  end_at_lost_life: false
  penalty_share: 1.0
  novelty: null
  gamma: 0.99
  scale_rewards: false
  target_network: true
  atoms: {low: -2.0, high: 2.0, count: 21, hl_gauss: false}
  n_step: 8
  replay_size: 40000
  learning_starts: 2000
  train_every: 16
  sequence_length: 8
  exploration: both
  epsilon: {start: 1.0, end: 0.005, steps: 10000}
  temperature: 0.004
  eval_epsilon: 0.0
  action_steps: null
  target_period: 400
  double: false
  dueling: true
  noisy: false
  first_noise: 0.5
  heads: 1
  loss: huber
  average_over: 1600
  actions: [1, 4, 5]
  soft_target: false
  random_shift: 0
  priority_alpha: 0.6
  priority_beta: 0.0
  priority: error
network:
  format: 1
  name: pong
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
      near_identity: false
    - type: conv2d
      activation: relu
      kernel: [3]
      stride: [2]
      padding: valid
      filters: 32
      bias: true
      near_identity: false
    - {type: flatten}
    - {type: dense, activation: linear, units: 256, bias: true}
    - {type: layer_norm, activation: relu}
steps: 1000000
until: 18.0
stop_early: false
probe: true
seed: 63
eval: {every: 0, episodes: 20, random: true, race_to: 21}
log_every: 4000
checkpoint_seconds: 30.0
device: cpu
precision: float32
threads: 1
