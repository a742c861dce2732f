# Pong under the rules of ALE/Pong-v5, with sticky actions. Tuned for Pong. Also takes --network nature.
env:
  id: ALE/Pong-v5
  copies: 16
  preprocessing: {height: 105, width: 40, frame_stack: 3}  # aiming takes fine rows, but only coarse columns
network:
  name: pong-sticky
  crop: {top: 17, bottom: 8, left: 2, right: 2}  # the playing field, 80×36, which the kernels tile exactly
  links:
    - {type: conv2d, filters: 32, kernel: [8, 6], stride: [4, 3], activation: relu}
    - {type: conv2d, filters: 32, kernel: 3, stride: 2, activation: relu}
    - {type: flatten}
    - {type: dense, units: 256}
    - {type: layer_norm, activation: relu}
algo:
  name: dqn
  gamma: 0.99
  n_step: {start: 10, end: 5, steps: 100_000}
  lr: {start: 1e-3, end: 3e-5, steps: 250_000}  # a winning shot takes a precision that only a low rate allows
  batch_size: 128
  train_every: 16
  learning_starts: 2000
  replay_size: 1e5
  target_period: 800
  double: false
  random_shift: 1
  atoms: {low: -2, high: 2, count: 21}
  priority_alpha: 0.5
  priority_beta: 0.4
  average_over: 6000
  epsilon: {start: 1, end: 0.005, steps: 10_000}
steps: 3e5
threads: 1  # the emulator and the target network keep a second core busy
log_every: 1e4
eval: {every: 1e5, race_to: 21}

by_network:
  nature:
    env: {copies: 32, preprocessing: {height: 80, width: 80, frame_stack: 4}}
    algo:
      actions: [1, 4, 5]  # stay, up and down, all with the button held, which hits the ball harder
      n_step: 8
      lr: {start: 4e-4, end: 1e-4, steps: 8e5}
      batch_size: 64
      train_every: 32
      replay_size: 2e5
      target_period: 3200
      random_shift: 0
      priority_beta: {start: 0.2, end: 1, steps: 4e5}
      average_over: 8000
      exploration: both
      epsilon: {steps: 50_000}
      temperature: 0.002
    steps: 2e6
    threads: 0
