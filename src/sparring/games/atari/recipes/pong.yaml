# Pong from pixels in minutes, without sticky actions. Tuned for Pong: it fails on other games.
env:
  id: PongNoFrameskip-v4
  copies: 32
  preprocessing: {height: 105, width: 40, frame_stack: 3}  # aiming takes fine rows, but only coarse columns
network: pong
algo:
  name: dqn
  actions: [1, 4, 5]  # stay, up and down, all with the button held, which hits the ball harder
  gamma: 0.985
  n_step: 10
  lr: {start: 2e-3, end: 6e-4, steps: 120_000}
  batch_size: 128
  train_every: 32
  learning_starts: 1000
  replay_size: 30_000
  soft_target: true
  target_period: 600
  double: false
  atoms: {low: -3, high: 3, count: 21, hl_gauss: true}
  priority_alpha: 0.7
  priority_beta: 0
  average_over: 2000
  exploration: both  # a little softmax varies the shots, so that play doesn't settle into endless rallies
  epsilon: {start: 1, end: 0.005, steps: 6000}
  temperature: 0.004
steps: 1e6
until: 18
log_every: 4000
eval: {every: 0, race_to: 21}  # 20 games cost 35,000 steps, so they are played only when they may pass
