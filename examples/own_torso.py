"""Your own torso. From this folder: sparring train --env CartPole-v1 --network own_torso:Residual"""

from torch import nn

import sparring


class Residual(nn.Module):
    """From a batch of float inputs to features. The algorithm adds its heads."""

    def __init__(self, inputs=4, width=64):
        super().__init__()
        self.first = nn.Linear(inputs, width)
        self.block = nn.Sequential(nn.LayerNorm(width), nn.ReLU(), nn.Linear(width, width))

    def forward(self, x):
        x = self.first(x)
        return (x + self.block(x)).relu()


if __name__ == "__main__":
    run = sparring.train(env="CartPole-v1", torso=Residual, steps=20_000, until=200)
    print(run)
    agent = sparring.load(run, torso=Residual)  # an agent's files never cause an import, so pass it again
    print("Leaning right, it pushes", ["left", "right"][agent.act([0, 0, 0.1, 0.5])])
