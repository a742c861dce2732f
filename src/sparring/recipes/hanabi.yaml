# Hanabi by PPO in self-play, on card counting: the strongest for the time. Also takes 3–5 players.
env: {id: openspiel/hanabi, copies: 512}
network: hanabi
algo:
  name: ppo
  gamma: 0.95  # with more patience it settles on playing from one or two slots, and stalls at 18–20
  trace_decay: 0.7
  lr: {start: 2e-3, end: 5e-5, steps: 8e6}
  rollout: 8192
  batch_size: 1024
  epochs: 1
  entropy_weight: 0.04
  shared_torso: true
  penalty_share: {start: 0, end: 0.3, steps: 8e6}  # charged in full for the last life, it would stop playing cards
steps: 8e6
eval: {episodes: 100}
