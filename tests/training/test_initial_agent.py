"""An agent keeps the names in its log, so that --init cannot meet them in another order."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from tools import train
from toys import OneMove

import sparring
from sparring import InputError

SEEN = np.random.default_rng(0).normal(size=(200, 2)).astype(np.float32)
SAID = np.where(SEEN[:, 0] > 0, "right", "left")


class Plane(OneMove):
    observation_space, action_space = Box(-9, 9, (2,)), Discrete(2)

    def reset(self, *, seed=None, options=None):
        return SEEN[0], {}

    def step(self, action):
        return SEEN[0], 0.0, True, False, {}


def log(out, names=("x", "y"), words=("left", "right"), **more):
    episodes = np.arange(200) // 10
    return sparring.dataset(
        SEEN, SAID, np.ones(200), episodes=episodes, names=names, words=words, out=out, **more
    )


@pytest.mark.parametrize("given", [{}, {"algo": "dqfd", "env": Plane, "overrides": {"algo.clone_steps": 64}}])
def test_another_order_of_columns_or_words_is_refused(given):
    first = train(data=log("./first"), steps=64, **given)
    second = train(data=log("./same", names=["X", " y"]), init=first, steps=64, **given)
    for name, changes, message in [
        (
            "swapped",
            {"names": ["y", "x"]},
            r"observation names \['X', '.?y'\], but the data has \['y', 'x'\]",
        ),
        ("others", {"names": ["hp", "gold"]}, "observation names"),
        ("reworded", {"words": ["right", "left"]}, "action words"),
    ]:
        with pytest.raises(InputError, match=message):
            train(data=log(f"./{name}", **changes), init=second, steps=64, **given)


def test_logs_in_their_games_order_may_name_things_differently():
    first = train(data=log("./first", env=Plane), env=Plane, algo="bc", steps=64)
    renamed = train(
        data=log("./renamed", names=["u", "v"], env=Plane), env=Plane, algo="bc", init=first, steps=64
    )
    assert renamed.agent.spec.names == {"observation_names": ["u", "v"], "action_words": [["left", "right"]]}


def test_the_names_outlast_a_run_without_data():
    clone = train(data=log("./first"), steps=64)
    played = train(env=Plane, init=clone, steps=64)
    assert played.agent.spec.names == clone.agent.spec.names != {}
