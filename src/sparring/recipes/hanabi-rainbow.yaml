# Hanabi by the whole of Rainbow in self-play, on card counting.
env: {id: openspiel/hanabi, copies: 256}
network: hanabi
algo:
  name: rainbow
  gamma: 0.9  # with more patience it settles on playing from a single slot
  n_step: 2
  atoms: {low: -3, high: 7, count: 21}
  batch_size: 256
  train_every: 256
  learning_starts: 20_000
  replay_size: 1e5
  target_period: 10_000
  average_over: 40_000
  penalty_share: {start: 0, end: 0.4, steps: 3e6}
steps: 5e6
eval: {episodes: 100}
