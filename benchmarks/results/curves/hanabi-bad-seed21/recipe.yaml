format: 1
env:
  id: openspiel/hanabi
  copies: 512
  workers: 0
  kwargs: {}
  information_state: true
  shared: false
algo:
  name: bad
  lr: {start: 0.004, end: 0.0001, steps: 5000000}
  batch_size: 2048
  optimizer: {type: muon}
  max_grad_norm: 1.0
  normalize: false
  clip_rewards: false
  squash_rewards: false
  end_at_lost_life: false
  penalty_share: {start: 0.0, end: 0.3, steps: 5000000}
  novelty: null
  gamma: {start: 0.98, end: 0.995, steps: 3333333}
  rollout: 15798
  epochs: 1
  trace_decay: 0.8
  form: policy
  hands: 48
  smoothing: 20.0
  counterfactual: false
  clip: 0.2
  entropy_weight: {start: 0.07, end: 0.005, steps: 3333333}
  value_weight: 1.5
  epsilon: {start: 0.02, end: 0.002, steps: 5000000}
  temperature: 0.0
  advantage_unit: 0.02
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
steps: 5000000
stop_early: false
probe: true
seed: 21
eval: {every: 0, episodes: 20, random: true}
log_every: 50000
checkpoint_seconds: 30.0
device: cpu
precision: float32
threads: 1
