# Crafter: a clone, improved by PPO. Needs --data, or a clone as --init.
env: {id: sparring/CrafterDiamond-v0, copies: 128}
network: crafter
algo:
  name: bc-ppo
  clone_steps: 1e6
  shared_torso: false
  rollout: 12288
  batch_size: 1024
  epochs: 1
  gamma: 0.997
  trace_decay: 0.93
  reward_power: 0.5  # or the rare diamond would drown out all else
  pull: 0.05
  eval_temperature: 0.5  # without memory, always taking the likeliest action walks in circles
steps: 3.5e6
log_every: 1e5
eval: {every: 0}
