# Hanabi for two to five players, by PPO in self-play: the strongest for the time.
env: {id: openspiel/hanabi, copies: 512}
network: hanabi
algo:
  name: ppo
  gamma: {start: 0.98, end: 0.998, steps: 1.5e7}
  trace_decay: 0.8
  optimizer: {type: muon, weight_decay: 0.02}
  lr: {start: 3e-3, end: 2e-5, steps: 3e7}
  rollout: 15_800  # with the rest of its last tick, it fills eight batches
  batch_size: 2048
  epochs: 1
  entropy_weight: {start: 0.06, end: 0.005, steps: 1.8e7}
  value_weight: 1.5
  shared_torso: true
  penalty_share: {start: 0, end: 0.3, steps: 1.5e7}  # charged in full for the last life, it would stop playing cards
steps: 3e7
eval: {episodes: 100}
