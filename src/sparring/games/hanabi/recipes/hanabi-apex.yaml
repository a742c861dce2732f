# Hanabi by Ape-X in self-play, on the features of each card.
env: {id: openspiel/hanabi, copies: 256}
network: hanabi
algo:
  name: apex
  gamma: 0.9
  n_step: 2
  scale_rewards: false
  loss: squared
  lr: {start: 1e-3, end: 1e-4, steps: 3e6}
  batch_size: 256
  train_every: 256
  learning_starts: 20_000
  replay_size: 1e5
  target_period: 2500
  average_over: 40_000
  epsilon: {start: 0.5, end: 0.1, steps: 5e5}  # at the usual 0.4, the most daring games would all be lost
  epsilon_spread: 2
  send_every: 2048
  publish_every: 2048
  penalty_share: {start: 0, end: 0.4, steps: 3e6}
steps: 3e6
eval: {episodes: 100}
