# The published Rainbow agent for Hanabi (Bard et al. 2020), on the plain bits. In full it takes days.
env: {id: openspiel/hanabi, copies: 4, information_state: false}
network:
  name: reference
  links:
    - {type: dense, units: 512, activation: relu}
    - {type: dense, units: 512, activation: relu}
algo:
  name: dqn  # of Rainbow's parts it has distributions and priorities alone
  gamma: 0.99
  n_step: 1
  double: false
  dueling: false
  atoms: {low: -25, high: 25, count: 51}
  priority: loss
  priority_alpha: 0.5
  priority_beta: 0.5
  optimizer: {type: adam, epsilon: 3.125e-5}
  lr: 2.5e-5
  max_grad_norm: null
  batch_size: 32
  train_every: 4
  learning_starts: 500
  replay_size: 1e6
  target_period: 500
  average_over: 0
  epsilon: {start: 1, end: 0, steps: 1500}
steps: 1e8
log_every: 10_000
eval: {every: 100_000, episodes: 100}
