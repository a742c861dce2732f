format: 1
env:
  id: openspiel/hanabi
  copies: 256
  workers: 0
  kwargs: {}
  information_state: true
  shared: false
algo:
  name: apex
  lr: {start: 0.001, end: 0.0001, steps: 3000000}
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
  scale_rewards: false
  target_network: true
  atoms: null
  n_step: 2
  replay_size: 100000
  learning_starts: 20000
  train_every: 256
  sequence_length: 8
  exploration: epsilon-greedy
  epsilon: {start: 0.5, end: 0.1, steps: 500000}
  temperature: {start: 1.0, end: 0.05, steps: 250000}
  eval_epsilon: 0.0
  action_steps: null
  target_period: 2500
  double: true
  dueling: true
  noisy: false
  first_noise: 0.5
  heads: 1
  loss: squared
  average_over: 40000
  actions: null
  soft_target: false
  random_shift: 0
  priority_alpha: 0.6
  priority_beta: 0.4
  priority: error
  epsilon_spread: 2.0
  actors: 1
  shards: 1
  send_every: 2048
  publish_every: 2048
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
steps: 3000000
stop_early: false
probe: true
seed: 10
eval: {every: 300000, episodes: 100, random: true}
log_every: 30000
checkpoint_seconds: 30.0
device: cpu
precision: float32
threads: 1
