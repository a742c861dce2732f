# Pong under the rules of ALE/Pong-v5, with sticky actions. Tuned for Pong. Also takes --network nature.
env:
  id: ALE/Pong-v5
  copies: 32
  preprocessing: {height: 105, width: 40, frame_stack: 3}  # aiming takes fine rows, but only coarse columns
network: pong
algo:
  name: dqn
  gamma: 0.99
  n_step: 10
  lr: {start: 2e-3, end: 1e-4, steps: 220_000}  # a winning shot takes a precision that only a low rate allows
  batch_size: 128
  train_every: 32
  learning_starts: 1000
  replay_size: 80_000
  soft_target: true
  target_period: 1000
  double: false
  atoms: {low: -3, high: 3, count: 21, hl_gauss: true}
  priority_alpha: 0.5
  priority_beta: 0.4
  average_over: 6000
  exploration: both
  epsilon: {start: 1, end: 0.005, steps: 6000}
  temperature: 0.002
steps: 3e5
log_every: 1e4
eval: {every: 1e5, race_to: 21}

by_network:
  nature:
    env: {preprocessing: {height: 80, width: 80, frame_stack: 4}}
    algo:
      actions: [1, 4, 5]  # stay, up and down, all with the button held, which hits the ball harder
      n_step: 8
      lr: {start: 4e-4, end: 1e-4, steps: 8e5}
      batch_size: 64
      learning_starts: 2000
      replay_size: 2e5
      soft_target: false
      target_period: 3200
      atoms: {low: -2, high: 2, hl_gauss: false}
      priority_beta: {start: 0.2, end: 1, steps: 4e5}
      average_over: 8000
      epsilon: {steps: 50_000}
    steps: 2e6
