# Balance a pole for 500 steps, with DQN and a small dense network.
env: CartPole-v1
algo: dqn
steps: 5e4
until: 500
eval: {every: 2500}
