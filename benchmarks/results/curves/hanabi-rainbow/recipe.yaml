format: 1
env:
  id: openspiel/hanabi
  copies: 256
  workers: 0
  kwargs: {}
  information_state: true
  shared: false
algo:
  name: rainbow
  lr: {start: 0.0007, end: 5e-05, steps: 5000000}
  batch_size: 256
  optimizer: null
  max_grad_norm: 10.0
  normalize: true
  clip_rewards: false
  squash_rewards: false
  end_at_lost_life: false
  penalty_share: {start: 0.0, end: 0.4, steps: 3000000}
  novelty: null
  gamma: 0.9
  scale_rewards: true
  target_network: true
  atoms: {low: -3.0, high: 7.0, count: 21, hl_gauss: false}
  n_step: 2
  replay_size: 100000
  learning_starts: 20000
  train_every: 256
  sequence_length: 8
  exploration: epsilon-greedy
  epsilon: {start: 0.3, end: 0.01, steps: 500000}
  temperature: {start: 1.0, end: 0.05, steps: 250000}
  eval_epsilon: 0.0
  action_steps: null
  target_period: 2500
  double: true
  dueling: true
  noisy: true
  first_noise: 0.1
  heads: 1
  loss: huber
  average_over: 40000
  actions: null
  soft_target: false
  random_shift: 0
  priority_alpha: 0.2
  priority_beta: 0.4
  priority: divergence
network:
  format: 1
  name: hanabi
  role: torso
  inputs:
    cards: {reads: card_features}
  links:
    - {type: input, input: cards}
    - {type: dense, activation: linear, units: 128, bias: true}
    - {type: layer_norm, activation: relu}
    - {type: dense, activation: linear, units: 128, bias: true}
    - {type: layer_norm, activation: relu}
steps: 5000000
stop_early: false
probe: true
seed: 10
eval: {every: 500000, episodes: 20, random: true}
log_every: 50000
checkpoint_seconds: 30.0
device: cpu
precision: float32
threads: 1
