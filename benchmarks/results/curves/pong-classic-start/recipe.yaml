format: 1
env:
  id: ALE/Pong-v5
  copies: 1
  workers: 0
  kwargs: {}
  preprocessing: {frame_stack: 4, height: 80, width: 80, frame_skip: 4, noop_max: 30}
algo:
  name: dqn
  gamma: 0.99
  lr: {start: 0.00025, end: 5e-05, steps: 2500000}
  batch_size: 32
  optimizer: {type: adam, epsilon: 1e-08}
  max_grad_norm: 10.0
  normalize: false
  clip_rewards: true
  end_at_lost_life: false
  penalty_share: 1.0
  n_step: 1
  replay_size: 1000000
  learning_starts: 50000
  train_every: 4
  scale_rewards: false
  exploration: epsilon-greedy
  epsilon: {start: 1.0, end: 0.1, steps: 1000000}
  temperature: {start: 1.0, end: 0.05, steps: 12000}
  eval_epsilon: 0.05
  action_steps: null
  target_network: true
  target_period: 10000
  double: false
  dueling: false
  atoms: null
  noisy: false
  heads: 1
  priority_alpha: 0.0
  priority_beta: 1.0
  priority: error
  loss: squared
  average_over: 0
  actions: null
network:
  format: 1
  name: nature
  role: torso
  links:
    - type: conv2d
      activation: relu
      kernel: [8]
      stride: [4]
      padding: valid
      filters: 32
      bias: true
    - type: conv2d
      activation: relu
      kernel: [4]
      stride: [2]
      padding: valid
      filters: 64
      bias: true
    - type: conv2d
      activation: relu
      kernel: [3]
      stride: [1]
      padding: valid
      filters: 64
      bias: true
    - {type: flatten}
    - {type: dense, activation: relu, units: 512, bias: true}
steps: 60000
seed: 0
eval: {every: 250000, episodes: 20}
log_every: 10000
checkpoint_seconds: 30.0
device: cpu
precision: float32
threads: 1
