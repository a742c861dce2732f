# Crafter: four sub-policies under a master. Needs --data.
env: {id: sparring/CrafterDiamond-v0, copies: 64}
network: crafter
algo:
  name: mlsh
  clone_steps: 3e5
  shared_torso: false
  warm_up_lr: 1e-4  # the master learns then, from a critic that knows little yet
  rollout: 6144
  batch_size: 1024
  epochs: 1
  gamma: 0.997
  trace_decay: 0.93
  reward_power: 0.5  # or the rare diamond would drown out all else
  pull: 0.05
  eval_temperature: 0.5  # without memory, always taking the likeliest action walks in circles
steps: 1e6
log_every: 5e4
eval: {every: 0}
