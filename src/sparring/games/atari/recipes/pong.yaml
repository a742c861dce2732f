# Pong from pixels in minutes, without sticky actions. Tuned for Pong: it fails on other games.
env:
  id: PongNoFrameskip-v4
  copies: 16
  preprocessing: {height: 105, width: 40, frame_stack: 3}  # aiming takes fine rows, but only coarse columns
network:
  name: pong
  crop: {top: 17, bottom: 8, left: 2, right: 2}  # the playing field, 80×36, which the kernels tile exactly
  links:
    - {type: conv2d, filters: 32, kernel: [8, 6], stride: [4, 3], activation: relu}
    - {type: conv2d, filters: 32, kernel: 3, stride: 2, activation: relu}
    - {type: flatten}
    - {type: dense, units: 256}
    - {type: layer_norm, activation: relu}
algo:
  name: dqn
  actions: [1, 4, 5]  # stay, up and down, all with the button held, which hits the ball harder
  gamma: 0.99
  n_step: 8
  lr: {start: 1e-3, end: 3e-4, steps: 100_000}
  batch_size: 128
  train_every: 16
  learning_starts: 2000
  replay_size: 40_000
  target_period: 400
  double: false
  atoms: {low: -2, high: 2, count: 21}
  priority_alpha: 0.6
  priority_beta: 0
  average_over: 1600
  exploration: both  # a little softmax varies the shots, so that play doesn't settle into endless rallies
  epsilon: {start: 1, end: 0.005, steps: 10_000}
  temperature: 0.004
steps: 1e6
until: 18
threads: 1  # the emulator and the target network keep a second core busy
log_every: 4000
eval: {every: 0, race_to: 21}  # 20 games cost 35,000 steps, so they are played only when they may pass
