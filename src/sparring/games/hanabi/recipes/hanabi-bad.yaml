# The Bayesian Action Decoder on Hanabi for two. It learns from nothing, or from an agent given with --init.
env: openspiel/hanabi
algo: {name: bad, form: policy}
steps: 5e6
eval: {every: 0, episodes: 100}
