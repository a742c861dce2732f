# Crafter: a clone, and then discrete SAC on AIRL's reward. Needs --data.
env: {id: sparring/CrafterDiamond-v0, copies: 16}
network: crafter
algo:
  name: airl-sac
  clone_steps: 3e5
  lr: {start: 1e-4, end: 2e-5, steps: 1e5}
  clone_weight: 1  # without it, the rough first critics undo the clone
  critic_lr: 1e-3
  first_temperature: 0.02
  target_entropy: 0.1
  batch_size: 256
  train_every: 512
  discriminator_every: 2
  eval_temperature: 0.5  # without memory, always taking the likeliest action walks in circles
steps: 1e5
eval: {every: 0}
