"""What each ingredient of the `atari` recipe is worth: 50,000 steps without it, or with one that it lacks.

A variant whose updates cost more makes fewer, so that all take about as long. Name a game, and any variants,
to run only those. A run takes one core.
"""

import copy
import shutil
import sys
from functools import partial

import torch
from ledger import RUNS, Ledger
from torch import nn
from torch.nn import functional

import sparring
from sparring.algorithms.value.dqn import DQN, dqn_loss
from sparring.networks.spec.description import Network
from sparring.networks.spec.wiring import Q
from sparring.optim.matrices import leave_to_adam

GAMES, STEPS = ["Pong", "Breakout", "Boxing"], 50_000


class Flattened(DQN):
    """Muon's step for its dense layer would take three times as long as all else."""

    def __init__(self, config, setup):
        super().__init__(config, setup)
        leave_to_adam(self.learner.online.torso.layers[-2])


class Reset(DQN):
    """As in BBF, halfway: convolutions go half the way back to new weights, and the rest all the way.

    The schedules of n and γ then start again.
    """

    def __init__(self, config, setup):
        super().__init__(config, setup)
        self.fresh = copy.deepcopy(setup.q_agent(config).module)

    def learn(self, clock):
        if self.fresh and clock.steps >= STEPS // 2:
            for layer, new in zip(self.learner.online.modules(), self.fresh.modules(), strict=True):
                share = 1.0 if isinstance(layer, nn.Linear | nn.LayerNorm) else 0.5
                for weights, other in zip(layer.parameters(False), new.parameters(False), strict=True):
                    weights.data.lerp_(other.data, share)
            again = {name: continued(getattr(self.config, name)) for name in ("gamma", "n_step")}
            self.fresh, self.config = None, self.config.model_copy(update=again)
        return super().learn(clock)


def continued(schedule):
    """The same line, from the middle of the run to its end."""
    return schedule.model_copy(update={"start": 2 * schedule.start - schedule.end, "steps": STEPS})


class SelfPredictive(DQN):
    """As in SPR, over one step: features and an action foretell the target network's next features."""

    def __init__(self, config, setup):
        super().__init__(config, setup)
        online, actions = self.learner.online, len(self.agent.columns)
        width = online.torso.features[Q]
        self.model = nn.Sequential(nn.Linear(width + actions, 128), nn.ReLU(), nn.Linear(128, width))
        online.torso.register_forward_hook(lambda _, __, features: setattr(self, "features", features[Q]))
        weights = [*online.parameters(), *self.model.parameters()]
        self._update = self.learner.update = setup.update(self.both_losses, weights, config)

    def both_losses(self, batch):
        loss, measures = dqn_loss(self.learner, batch)
        step = self.buffer.gather(batch.slot.numpy(), gamma=1)
        with torch.no_grad():
            following = self.learner.target.module.torso(step.next_observation)[Q]
        action = functional.one_hot(batch.action, len(self.agent.columns))
        foretold = self.model(torch.cat([self.features, action], 1))
        errors = 1 - functional.cosine_similarity(foretold, following - following.mean(0))
        return loss + (errors * step.discount).mean(), measures


def flattened():
    pixels = Network.named("pixels").model_dump(mode="json")
    return pixels | {"links": pixels["links"][:4] + pixels["links"][6:]}


VARIANTS = {
    "recipe": {},
    "no random shifts": {"algo.random_shift": 0},
    "no pooling": {"algo.name": f"{__name__}:Flattened", "network": flattened(), "algo.train_every": 22},
    "no HL-Gauss": {"algo.atoms": None},
    "no schedules": {"algo.n_step": 3, "algo.gamma": 0.99},
    "no weight decay": {"algo.optimizer": "muon"},
    "a reset": {"algo.name": f"{__name__}:Reset"},
    "a self-predictive loss": {"algo.name": f"{__name__}:SelfPredictive", "algo.train_every": 21},
}


def score(game, variant):
    folder = RUNS / f"ablation-{game}-{[*VARIANTS].index(variant)}"
    shutil.rmtree(folder, ignore_errors=True)
    overrides = {"seed": 20, "threads": 1, "eval.episodes": 20 if game == "Breakout" else 8} | VARIANTS[
        variant
    ]
    run = sparring.train("atari", env=f"ALE/{game}-v5", steps=STEPS, out=folder, overrides=overrides)
    shutil.rmtree(folder)
    return {"score": run.score, "seconds": round(run.seconds)}


if __name__ == "__main__":
    ledger = Ledger("ablation", timings=False)
    for game in sys.argv[1:2] or GAMES:
        for variant in sys.argv[2:] or VARIANTS:
            ledger.row(f"{game}, {variant}", partial(score, game, variant))
