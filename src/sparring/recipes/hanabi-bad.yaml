# The Bayesian Action Decoder on Hanabi. Give it an agent of the recipe hanabi to start from, with --init.
env: {id: openspiel/hanabi, copies: 256}
network: hanabi
algo: {name: bad, form: policy, hands: 64}
steps: 5e5
eval: {every: 0, episodes: 100}
