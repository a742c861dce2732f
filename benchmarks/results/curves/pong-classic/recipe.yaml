format: 1
env:
  id: ALE/Pong-v5
  copies: 4
  workers: 0
  kwargs: {}
  preprocessing: {frame_stack: 4, height: 80, width: 80, frame_skip: 4, noop_max: 30}
  shared: false
algo:
  name: dqn
  lr: {start: 0.00025, end: 5e-05, steps: 2500000}
  batch_size: 32
  optimizer: {type: adam, epsilon: 1e-08}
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
  atoms: null
  n_step: 1
  replay_size: 1000000
  learning_starts: 50000
  train_every: 4
  sequence_length: 8
  exploration: epsilon-greedy
  epsilon: {start: 1.0, end: 0.1, steps: 1000000}
  temperature: {start: 1.0, end: 0.05, steps: 250000}
  eval_epsilon: 0.05
  action_steps: null
  target_period: 10000
  double: false
  dueling: false
  noisy: false
  first_noise: 0.5
  heads: 1
  loss: squared
  average_over: 0
  actions: null
  soft_target: false
  random_shift: 0
  priority_alpha: 0.0
  priority_beta: 1.0
  priority: error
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
      near_identity: false
    - type: conv2d
      activation: relu
      kernel: [4]
      stride: [2]
      padding: valid
      filters: 64
      bias: true
      near_identity: false
    - type: conv2d
      activation: relu
      kernel: [3]
      stride: [1]
      padding: valid
      filters: 64
      bias: true
      near_identity: false
    - {type: flatten}
    - {type: dense, activation: relu, units: 512, bias: true}
steps: 1500000
stop_early: false
probe: true
seed: 0
eval: {every: 250000, episodes: 20, random: true}
log_every: 10000
checkpoint_seconds: 30.0
device: cpu
precision: float32
threads: 1
