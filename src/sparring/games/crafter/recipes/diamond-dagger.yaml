# Crafter by DAgger, with its bot as the teacher. A clone as --init gives it a start.
env: {id: sparring/CrafterDiamond-v0, copies: 64}
teacher: bot:miner
network: crafter
algo:
  name: dagger
  teacher_share: {start: 0.7, end: 0.2, steps: 8e5}  # alone, the learner would seldom get to the last items
  lr: {start: 2e-3, end: 4e-5, steps: 8e5}
  replay_size: 4e5
  learning_starts: 3e4
  batch_size: 256
  train_every: 64
  eval_temperature: 0.5  # without memory, always taking the likeliest action walks in circles
steps: 8e5
log_every: 4e4
eval: {every: 0}
