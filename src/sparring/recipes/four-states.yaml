# The four-state game, whose best return is 4.1. Try --network table, linear or nature.
env: sparring/FourStates-v0
algo:
  name: q-learning
  gamma: 1
  epsilon: {start: 1, end: 0.3, steps: 3000}
steps: 6000
eval: {every: 500, episodes: 1}  # neither the game nor the agent has any chance in it

by_network:
  linear: &vector
    env: {kwargs: {observation: one-hot}}
    algo: {name: dqn, lr: {start: 0.02, end: 0.002, steps: 6000}, n_step: 1, learning_starts: 200, target_period: 100}
  mlp:
    <<: *vector
    algo: {name: dqn, n_step: 1, learning_starts: 200, target_period: 100}
  nature:
    env: {kwargs: {observation: picture}}
    algo:
      name: dqn
      lr: {start: 1e-3, end: 1e-4, steps: 3000}
      n_step: 1
      batch_size: 32
      learning_starts: 400
      train_every: 8
      target_period: 128
      replay_size: 10_000
      double: false
      epsilon: 1
    steps: 3000
