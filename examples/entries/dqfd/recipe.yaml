# The recipe diamond-dqfd, shortened to fit the rules "classroom".
env: {id: sparring/CrafterDiamond-v0, copies: 16}
network: crafter
algo:
  name: dqfd
  clone_steps: 1.5e5
  optimizer: adam
  batch_size: 128
  train_every: 64
  n_step: 10
  eval_epsilon: 0.05
steps: 2e4
