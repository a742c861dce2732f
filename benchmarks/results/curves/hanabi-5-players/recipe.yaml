format: 1
env:
  id: openspiel/hanabi(players=5)
  copies: 512
  workers: 0
  kwargs: {}
  information_state: true
  shared: false
algo:
  name: ppo
  lr: {start: 0.003, end: 2e-05, steps: 30000000}
  batch_size: 2048
  optimizer: {type: muon, weight_decay: 0.02}
  max_grad_norm: 1.0
  normalize: true
  clip_rewards: false
  squash_rewards: false
  end_at_lost_life: false
  penalty_share: {start: 0.0, end: 0.3, steps: 15000000}
  novelty: null
  gamma: {start: 0.98, end: 0.998, steps: 15000000}
  rollout: 15800
  epochs: 1
  trace_decay: 0.8
  clip: 0.2
  negamax_share: 0.0
  entropy_weight: {start: 0.06, end: 0.005, steps: 18000000}
  magnet_weight: 0.0
  magnet_steps: 50000
  value_weight: 1.5
  shared_torso: true
  board_heads: false
  critic_network: null
  sequence_length: 16
  eval_temperature: 0.0
network:
  format: 1
  name: hanabi
  role: torso
  inputs:
    cards: {reads: card_features}
  links:
    - {type: input, input: cards}
    - {type: dense, activation: linear, units: 128, bias: true}
    - {type: layer_norm, activation: relu}
    - {type: dense, activation: linear, units: 128, bias: true}
    - {type: layer_norm, activation: relu}
steps: 30000000
stop_early: false
probe: true
seed: 10
eval: {every: 3000000, episodes: 20, random: true}
log_every: 300000
checkpoint_seconds: 30.0
device: cpu
precision: float32
threads: 1
