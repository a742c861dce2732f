"""What the methods that begin by cloning conclude from their data."""

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from tools import rows, train

import sparring
from sparring.training.resolving import resolve
from sparring.training.written import WrittenRecipe


class Trek(gymnasium.Env):
    action_space = Discrete(2)

    def __init__(self, length, paid_every, shape=(1,)):
        self.length, self.paid_every = length, paid_every
        self.observation_space = Box(0, 255, shape, np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.seen(), {}

    def seen(self):
        return np.full(self.observation_space.shape, self.time % 256, np.uint8)

    def step(self, action):
        self.time += 1
        return self.seen(), float(not self.time % self.paid_every), self.time == self.length, False, {}


def recorded(game):
    return sparring.record("random", env=lambda: Trek(*game), episodes=3, out="trek")


def chosen(game, settings=(), algo="bc-ppo", network=None):
    given = {"algo": algo, "network": network, "data": str(recorded(game).path), "steps": 0}
    return resolve(WrittenRecipe.of(None, dict(settings), **given)).algo


@pytest.mark.parametrize(
    ("game", "has_milestones"),
    [((300, 50), True), ((100, 50), False), ((300, 10), False), ((300, 999), False)],
)
def test_only_long_episodes_with_rare_rewards_get_a_critic_of_their_own(game, has_milestones):
    algo = chosen(game)
    found = (algo["shared_torso"], algo["reward_power"], algo["eval_temperature"], algo["epochs"])
    assert found == ((False, 0.5, 0.5, 1) if has_milestones else (True, 1, 0, 4))


def test_that_critic_learns():
    overrides = {"eval.random": False, "algo.clone_steps": 64}
    run = train(env=lambda: Trek(200, 50), data=recorded((200, 50)), steps=256, overrides=overrides)
    assert any(row.get("critic_loss") for row in rows(run))


@pytest.mark.parametrize(
    "given",
    [{"settings": {"algo.shared_torso": True}}, {"network": "lstm", "settings": {"algo.pull": 0}}],
)
def test_a_run_that_cannot_use_that_critic_gets_none(given):
    algo = chosen((300, 50), **given)
    assert algo["shared_torso"] and algo["reward_power"] == 1


def test_options_keep_the_agents_own_critic():
    assert chosen((300, 50), algo="mlsh")["shared_torso"]


@pytest.mark.parametrize(
    ("shape", "network", "optimizer"),
    [
        ((36, 36, 3), None, "muon"),
        ((36, 36, 3), {"optimizer": "sgd", "links": ["flatten"]}, None),
        ((1,), None, None),
    ],
)
def test_pictures_are_cloned_by_muon_unless_the_network_names_another(shape, network, optimizer):
    found = chosen((5, 5, shape), algo="bc", network=network)["optimizer"]
    assert (found and found["type"]) == optimizer
