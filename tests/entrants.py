"""Small entries, and a game for them."""

import shutil
from pathlib import Path
from textwrap import dedent

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Discrete

import sparring
from sparring.core import documents

needs_isolation = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")


class Signs(gymnasium.Env):
    """Ten signs in a row. Each pays 1 for the action of its own number, so chance scores 2.5."""

    observation_space, action_space = Discrete(4), Discrete(4)

    def __init__(self, masked=False):
        self.masked = masked

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = 10
        return self._next()

    def step(self, action):
        self.left, reward = self.left - 1, float(action == self.sign)
        sign, info = self._next()
        return sign, reward, not self.left, False, info

    def _next(self):
        self.sign = int(self.np_random.integers(4))
        mask = {"action_mask": np.arange(4) == self.sign} if self.masked else {}
        return self.sign, {"secret": self.sign, **mask}


gymnasium.register("Signs-v0", entry_point=Signs)

IDLE = """
    import sparring

    class Agent:
        def act(self, observation, mask=None):
            return observation

    def train(make_env, data, out):
        pass

    def load(out):
        return Agent()
"""
LEARNER = """
    import numpy as np

    def train(make_env, data, out):
        env, paid = make_env(), np.zeros((4, 4))
        for _ in range(20):
            (sign, info), ended = env.reset(), False
            assert "secret" not in info
            while not ended:
                action = np.random.randint(4)
                following, reward, ended, _, _ = env.step(action)
                paid[sign, action] += reward
                sign = following
        np.save(out / "best.npy", paid.argmax(1))

    def load(out):
        agent = Agent()
        agent.act = lambda sign: np.load(out / "best.npy")[sign]
        return agent
"""


def entry(name, code=""):
    """One that knows the game by heart, with `code` in place of its own functions."""
    (folder := Path("entries", name)).mkdir(parents=True, exist_ok=True)
    (folder / "entry.py").write_text(dedent(IDLE) + dedent(code), "utf-8")
    return folder


def training(name, *lines):
    return entry(name, "def train(make_env, data, out):\n" + "".join(f"    {line}\n" for line in lines))


def rules(**changes):
    given = {"env": "entrants:Signs-v0", "frames": 200, "minutes": 1, "episodes": 20, "seed": 1, **changes}
    Path("rules.yaml").write_text(
        documents.dump({key: value for key, value in given.items() if value is not None})
    )
    return "rules.yaml"


def compete(*entries, isolation=False, out="round", after=None, **changes):
    board = sparring.compete(*entries, rules=rules(**changes), out=out, isolation=isolation, after=after)
    return {each["name"]: each for each in board.entries}


def log_of(result, out="round"):
    return Path(out, result["folder"], "log.txt").read_text("utf-8")
