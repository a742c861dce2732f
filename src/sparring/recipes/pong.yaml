# Pong from pixels in minutes, without sticky actions. Tuned for Pong: it fails on other games.
env:
  id: PongNoFrameskip-v4
  copies: 16
  preprocessing: {height: 52, width: 40, frame_stack: 3}
network:
  name: pong
  # The playing field, 42×36. The kernels tile it exactly; otherwise its last rows would go unseen.
  crop: {top: 7, bottom: 3, left: 2, right: 2}
  links:
    - {type: conv2d, filters: 16, kernel: 6, stride: 3, activation: relu}
    - {type: conv2d, filters: 32, kernel: 3, stride: 2, activation: relu}
    - {type: flatten}
    - {type: dense, units: 256}
    - {type: layer_norm, activation: relu}
algo:
  name: dqn
  actions: [0, 2, 3]  # stay, up, down; the other three are the same with the button pressed
  gamma: 0.985
  n_step: 8
  lr: {start: 9e-4, end: 3e-4, steps: 160_000}
  batch_size: 64
  train_every: 16
  learning_starts: 2000
  replay_size: 40_000
  target_period: 800
  double: false
  atoms: {low: -2, high: 2, count: 21}
  priority_alpha: 0.6
  priority_beta: 0
  average_over: 1600
  epsilon: {start: 1, end: 0.01, steps: 20_000}
steps: 1e6
until: 18
log_every: 4000
eval: {every: 0, hopeful_rate: 0.0075}  # winning 21 to 3 earns about 0.009 a step
