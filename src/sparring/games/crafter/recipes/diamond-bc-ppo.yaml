# Crafter: a clone, improved by PPO, in under an hour. Needs --data, or a clone as --init.
env: {id: sparring/CrafterDiamond-v0, copies: 128}
network: crafter
algo:
  name: bc-ppo
  clone_steps: 1e6
  shared_torso: false
  value_weight: 0.01  # the agent's own critic only follows
  warm_up: 1.5e5
  critic_lr: {start: 7e-4, end: 2e-4, steps: 2e6}
  lr: {start: 2.5e-4, end: 0, steps: 2e6}
  rollout: 12288
  batch_size: 1024
  epochs: 1
  gamma: 0.997
  trace_decay: 0.93
  reward_power: 0.5  # or the rare diamond would drown out all else
  pull: 0.05
  eval_temperature: 0.5  # without memory, always taking the likeliest action walks in circles
steps: 2e6
log_every: 1e5
eval: {every: 0}
