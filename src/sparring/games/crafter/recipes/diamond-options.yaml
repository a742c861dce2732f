# Crafter: an option for each item, under a meta-controller. Needs --data.
env: {id: sparring/CrafterDiamond-v0, copies: 16}
network: crafter
algo:
  name: options
  clone_steps: 3e5
  period: 4  # the game seldom goes as the master expects
  lr: {start: 1e-4, end: 2e-5, steps: 1e5}
  rollout: 2048
  batch_size: 512
  epochs: 1
  value_weight: 0.1
  pull: 1
  eval_temperature: 0.5  # without memory, always taking the likeliest action walks in circles
steps: 1e5
eval: {every: 0}
