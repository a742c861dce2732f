# Crafter by hierarchical DQfD with forgetting. Needs --data.
env: {id: sparring/CrafterDiamond-v0, copies: 16}
network: crafter
algo:
  name: hdqfd
  clone_steps: 3e5
  lr: {start: 2e-4, end: 2e-5, steps: 1e5}
  batch_size: 256
  train_every: 128
  exploration: softmax
  temperature: 0.1
  eval_temperature: 0.1  # without memory, always taking the best action walks in circles
steps: 1e5
eval: {every: 0}
