# The default for any Atari game, with no tuning for any one of them. Name yours with --env.
env:
  id: ALE/Pong-v5
  copies: 16
  preprocessing: {height: 84, width: 84, frame_stack: 4}
network: nature
algo:
  name: dqn
  clip_rewards: true
  scale_rewards: false
  n_step: 8
  double: false
  atoms: {low: -10, high: 10, count: 51}
  priority_alpha: 0.5
  priority_beta: 0.4
  batch_size: 64
  train_every: 16
  learning_starts: 4000
  replay_size: 2e5
  target_period: 2000
  average_over: 8000
  epsilon: {start: 1, end: 0.01, steps: 50_000}
  eval_epsilon: 0.001  # without it, a game that waits for a button may wait for ever
steps: 5e5
