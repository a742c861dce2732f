# DQN on Pong with the classic settings: 5 million steps, which take many hours on a CPU.
env:
  id: ALE/Pong-v5
  copies: 4
  preprocessing: {height: 80, width: 80, frame_stack: 4, frame_skip: 4}
network: nature
algo:
  name: dqn
  gamma: 0.99
  n_step: 1
  double: false
  dueling: false
  normalize: true  # on raw pixels, the background drives every ReLU of the first layer to 0 for good
  average_over: 0
  loss: squared
  lr: {start: 2.5e-4, end: 5e-5, steps: 2.5e6}
  optimizer: {type: adam, epsilon: 1e-8}
  max_grad_norm: 10
  batch_size: 32
  train_every: 4
  replay_size: 1e6
  learning_starts: 5e4
  target_period: 1e4
  epsilon: {start: 1, end: 0.1, steps: 1e6}
  eval_epsilon: 0.05
steps: 5e6
precision: float32  # on a CPU it is the quicker, for so small a batch
log_every: 1e4
eval: {every: 2.5e5}
