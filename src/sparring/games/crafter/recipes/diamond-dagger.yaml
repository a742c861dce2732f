# Crafter by DAgger, with its bot as the teacher, in about 40 minutes.
env: {id: sparring/CrafterDiamond-v0, copies: 128}
teacher: bot:miner
network: crafter-wide
algo:
  name: dagger
  teacher_share: {start: 0.8, end: 0.2, steps: 2e6}  # alone, the learner would seldom get to the last items
  replay_size: 4e5
  learning_starts: 3e4
  batch_size: 512
  train_every: 128
  eval_temperature: 0.5  # without memory, always taking the likeliest action walks in circles
steps: 2e6
log_every: 1e5
eval: {every: 0}
