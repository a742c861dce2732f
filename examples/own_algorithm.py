"""Your own algorithm. From this folder: sparring train --env CartPole-v1 --algo own_algorithm:OnlineQ"""

import copy

import torch

import sparring


class OnlineQ(sparring.Algorithm):
    """Q-learning on each tick's transitions, once, by plain gradient descent."""

    class Config(sparring.Settings):  # these become algo.gamma and so on
        gamma: float = 0.99
        lr: float = 0.02
        epsilon: float = 0.3

    def __init__(self, config, setup):
        self.config, self.agent, self.loss = config, setup.q_agent(), 0.0
        self.explorer = copy.copy(self.agent)  # the same network, played with other options
        self.explorer.options = self.agent.options.model_copy(update={"epsilon": config.epsilon})

    def behaviour(self, clock):
        return self.explorer

    def observe(self, experience, clock):
        agent, step = self.agent, self.agent.in_columns(experience)
        # A game that is over may leave no legal action, whose value of -inf must not meet a discount of 0.
        best_next = agent.q_values(experience.next_observation, experience.next_mask).max(1).clip(-1e9)
        target = step.reward + step.discount(self.config.gamma) * best_next
        q = agent.estimate(step.observation)[0, range(len(step)), step.action]
        loss = (q - q.new_tensor(target)).square().sum() / max(len(step), 1)
        weights = list(agent.module.parameters())
        for weight, gradient in zip(weights, torch.autograd.grad(loss, weights), strict=True):
            weight.data -= self.config.lr * gradient
        self.loss = loss.item()

    def learn(self, clock):  # slow work belongs here, since the game runs meanwhile
        return {"loss": self.loss}

    def state(self):  # arrays and JSON; the agent's weights are saved for you
        return {"loss": self.loss}

    def restore(self, state):
        self.loss = state["loss"]


if __name__ == "__main__":
    game = {"id": "sparring/FourStates-v0", "copies": 16}
    print(
        sparring.train({"env": game}, algo=OnlineQ, network="linear", steps=40_000, overrides={"algo.lr": 1})
    )
