# Hanabi by the whole of Rainbow in self-play, on the features of each card.
env: {id: openspiel/hanabi, copies: 256}
network: hanabi
algo:
  name: rainbow
  gamma: 0.9  # with more patience it settles on playing from a single slot
  n_step: 2
  atoms: {low: -3, high: 7, count: 21}
  lr: {start: 7e-4, end: 5e-5, steps: 5e6}
  batch_size: 256
  train_every: 256
  learning_starts: 20_000
  replay_size: 1e5
  target_period: 2500
  average_over: 40_000
  # A whole batch shares one draw of noise, and each move is drawn about once. At their usual strength,
  # noise and priorities would leave it under 16.
  first_noise: 0.1
  priority_alpha: 0.2
  priority_beta: 0.4
  epsilon: {start: 0.3, end: 0.01, steps: 5e5}
  penalty_share: {start: 0, end: 0.4, steps: 3e6}
steps: 5e6
eval: {episodes: 100}
