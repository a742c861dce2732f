format: 1
env:
  id: sparring/Skirmish-v0
  copies: 1
  workers: 0
  kwargs: {}
algo:
  name: bc
  lr: {start: 0.003, end: 6e-05, steps: 200000}
  batch_size: 256
  optimizer: null
  max_grad_norm: 10.0
  normalize: true
  gamma: 0.9995
  value_weight: 0.5
  conditioned: true
  held_out: 0.05
  augment: 0.5
  eval_temperature: 0.0
  rollout: 16
network:
  format: 1
  name: streams
  role: torso
  streams:
    vector: 128
    scalar_blocks: 1
    units: 32
    unit_blocks: 0
    layers: 1
    heads: 2
    stride: 2
    channels: [24, 32]
    plane_blocks: 0
    blocks: 1
    lstm: 64
    head_blocks: [1, 1, 0, 0]
    key: 32
data: runs/benchmarks/skirmish/all/kept
steps: 200000
seed: 0
eval: {every: 0, episodes: 2, with: random}
log_every: 2000
checkpoint_seconds: 30.0
device: cpu
precision: float32
threads: 1
