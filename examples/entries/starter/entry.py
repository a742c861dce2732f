"""An entry to start from. It learns how often to press each button, and never looks at the screen."""

import minari
import numpy as np

import sparring

EPISODES, BEST = 10, 3  # of each generation: how many are played, and how many are learned from


class Masher:
    def __init__(self, weights):
        self.weights, self.rng = weights, np.random.default_rng(0)

    def act(self, observation, mask=None):
        weights = self.weights if mask is None else self.weights * mask
        return self.rng.choice(len(weights), p=weights / weights.sum())


def train(make_env, data, out):
    env = make_env()
    agent = Masher(np.ones(env.action_space.n))
    if data is not None:
        for episode in minari.MinariDataset(data / "data").iterate_episodes():
            np.add.at(agent.weights, episode.actions, 1)
    try:
        while True:
            episodes = sorted((play(agent, env) for _ in range(EPISODES)), key=lambda episode: episode[0])
            for _, actions in episodes[-BEST:]:
                np.add.at(agent.weights, actions, 1)
    except sparring.BudgetSpent:
        np.save(out / "weights.npy", agent.weights)


def load(out):
    return Masher(np.load(out / "weights.npy"))


def play(agent, env):
    (observation, info), score, actions = env.reset(), 0, []
    while True:
        actions.append(agent.act(observation, info.get("action_mask")))
        observation, reward, terminated, truncated, info = env.step(actions[-1])
        score += reward
        if terminated or truncated:
            return score, actions
