# Hanabi by the whole of Rainbow in self-play, on card counting.
env: {id: openspiel/hanabi, copies: 256}
network: hanabi
algo:
  name: rainbow
  n_step: 3
  atoms: {low: -5, high: 25, count: 31}
  batch_size: 512
  train_every: 256
  learning_starts: 20_000
  replay_size: 300_000
  target_period: 10_000
  average_over: 20_000
  penalty_share: {start: 0, end: 1, steps: 2e6}
steps: 4e6
eval: {episodes: 100}
