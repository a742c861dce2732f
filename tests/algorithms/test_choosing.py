"""What a run picks when it is given only a game."""

import logging

import gymnasium
import numpy as np
import pytest
import toys
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from tools import train

import sparring
from sparring.training.resolving import resolve
from sparring.training.written import WrittenRecipe

VECTOR, SCREEN, STEERING = Box(-1, 1, (3,)), Box(0, 255, (40, 48, 3), np.uint8), Box(-1, 1, (2,))


class Anything(gymnasium.Env):
    def __init__(self, observations, actions):
        self.observation_space, self.action_space = observations, actions

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert action in self.action_space
        return self.observation_space.sample(), 1.0, True, False, {}


@pytest.mark.parametrize(
    ("observations", "actions", "algo", "network"),
    [
        (Discrete(500), Discrete(6), "q-learning", "table"),
        (Tuple([Discrete(3), MultiBinary(2)]), MultiBinary(2), "q-learning", "table"),
        (MultiDiscrete([50, 50, 50]), Discrete(4), "ppo", "mlp"),
        (VECTOR, MultiBinary(40), "ppo", "mlp"),
        (Box(0, 1, (), np.float64), Box(2, 3, (), np.float64), "sac", "mlp"),
        (Box(-5, 5, (6, 8), np.int32), Box(0, 9, (2, 2), np.int64), "sac", "pooled"),
        (VECTOR, Box(-np.inf, np.inf, (2,)), "ppo", "mlp"),
        (VECTOR, Box(0, np.finfo(np.float32).max, (2,)), "ppo", "mlp"),
        (VECTOR, Tuple([Discrete(2, start=4), STEERING]), "ppo", "mlp"),
        (Box(0, 1, (10, 10, 7), bool), Discrete(3), "ppo", "pooled"),
        (Box(0, 1, (2, 2, 2, 2, 2)), Discrete(3), "ppo", "mlp"),
        (SCREEN, Discrete(3), "dqn", "pixels"),
        (Dict({"a": Dict({"view": SCREEN}), "b": VECTOR, "c": Discrete(2)}), STEERING, "ppo", "nature"),
    ],
)
@pytest.mark.parametrize("frames", [1, 2])
def test_any_spaces_get_an_algorithm_and_a_network_that_train_and_play(
    observations, actions, algo, network, frames
):
    picked, overrides = [], {"env.preprocessing.frame_stack": frames, "threads": 1}
    run = train(
        env=lambda: Anything(observations, actions), steps=72, overrides=overrides, callback=picked.append
    )
    assert picked[0].recipe.algo["name"] == algo or (frames > 1 and algo == "q-learning")
    assert picked[0].recipe.network.name == network or (frames > 1 and algo == "q-learning")
    agent = sparring.load(run)
    assert agent.observation_space == observations
    assert all(agent.act(observations.sample()) in actions for _ in range(3))


def test_it_says_what_it_picked(caplog):
    with caplog.at_level(logging.INFO):
        resolve(WrittenRecipe.of({"env": {"id": "Pendulum-v1"}}))
    assert "Picked sac, for the observations Box(3,) and the actions Box(1,)" in caplog.text


@pytest.mark.parametrize(
    ("draft", "algo"),
    [
        ({"env": {"id": "CartPole-v1"}, "algo": {"n_step": 5}}, "dqn"),
        ({"env": {"id": "FrozenLake-v1"}, "network": "mlp"}, "ppo"),
        ({"env": {"id": "Pendulum-v1"}, "algo": {"action_steps": 5}}, "dqn"),
    ],
)
def test_the_pick_heeds_the_rest_of_the_recipe(draft, algo):
    assert resolve(WrittenRecipe.of(draft)).algo["name"] == algo


@pytest.mark.parametrize(
    ("game", "plain", "improved", "key"),
    [("CartPole-v1", "dqn", "rainbow", "noisy"), ("Pendulum-v1", "ddpg", "td3", "critics")],
)
def test_naming_another_algorithm_over_a_whole_recipe_gives_that_algorithm(game, plain, improved, key):
    recipes = {
        name: resolve(WrittenRecipe.of({"env": {"id": game}, "algo": {"name": name}}))
        for name in (plain, improved)
    }
    for old, new in ((plain, improved), (improved, plain)):
        changed = resolve(WrittenRecipe.of(recipes[old].document(), algo=new))
        assert changed.algo[key] == recipes[new].algo[key] != recipes[old].algo[key]


@pytest.mark.game("atari")
def test_any_atari_game_gets_the_one_recipe():
    default, named = (
        resolve(WrittenRecipe.of({"env": {"id": "ALE/Boxing-v5"}, **more}))
        for more in ({}, {"algo": {"name": "ppo"}})
    )
    assert default.env.id == "ALE/Boxing-v5"
    assert default.algo == resolve(WrittenRecipe.of("atari")).algo
    assert named.algo["clip_rewards"]


def test_a_picture_and_a_vector_are_both_read():
    network = {"links": [*toys.DOTS_NETWORK["links"], {"type": "dense", "units": 32, "activation": "relu"}]}
    run = train(
        env=toys.Scene, algo="dqn", network=network, steps=1600, overrides={"algo.gamma": 0, "algo.lr": 5e-3}
    )
    assert sparring.evaluate(run.agent, env=toys.Scene).mean == 5


def test_the_agent_stacks_its_own_frames():
    run = train(env=toys.Recall, algo="q-learning", steps=500, overrides={"env.preprocessing.frame_stack": 2})
    agent = sparring.load(run)
    assert sparring.evaluate(agent, env=toys.Recall).mean == 1
    for cue in (0, 1):
        agent.reset()
        agent.act(cue)
        assert agent.value(2) == agent.value(2) == pytest.approx(1, abs=0.05)
        assert agent.act(2) == cue
