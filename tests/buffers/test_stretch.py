"""Many ticks at once give what they would one by one."""

from contextlib import closing
from unittest.mock import patch

import gymnasium
import pytest
from tools import learning_state, plain, rows, train

from sparring.agents.bots import RandomAgent
from sparring.algorithms.policy.ppo import PPO
from sparring.buffers.collector import Collector
from sparring.core import nested
from sparring.core.errors import GameFailed
from sparring.envs.catalogue import make_vector_env
from sparring.envs.config import EnvConfig
from sparring.training.checkpoints import Checkpoints

GAMES = [
    {"id": "CartPole-v1", "batched": True},  # whose copies spend a step on resetting
    {"id": "Blackjack-v1"},
    {"id": "Taxi-v4", "kwargs": {"max_episode_steps": 7}},
    {"id": "ALE/Breakout-v5"},
]


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game["id"])
def test_a_stretch_has_the_rows_of_its_ticks(game):
    settings = EnvConfig.read(game | {"copies": 3})
    with closing(make_vector_env(settings, None, "training", 1)) as env:
        policy, single, ticks = RandomAgent(env.spec), Collector(env, 0), []
        for _ in range(61):
            single.send(policy)
            ticks.append(single.recv())
        collector, found = Collector(env, 0), []
        for length in (1, 40, 19):
            stretch = collector.stretch()
            for _ in range(length):
                collector.extend(stretch, policy)
            found.append(stretch.joined())
        collector.send(policy)
        found.append(collector.recv())
    ours, theirs = (nested.concatenate([vars(tick.experience) for tick in each]) for each in (found, ticks))
    assert plain(ours) == plain(theirs)
    assert theirs["first"].sum() > 3 or theirs["lost_life"].any()
    ours, theirs = (sum(each[1:], each[0]) for each in (found, ticks))
    assert (ours.steps, ours.scores, ours.facts) == (theirs.steps, theirs.scores, theirs.facts)


def test_a_run_does_not_depend_on_how_its_ticks_are_grouped(tmp_path):
    keywords = {"env": "Acrobot-v1", "algo": "ppo", "steps": 5001, "overrides": {"log_every": 170}}
    train(out=tmp_path / "whole", **keywords)
    with patch.object(PPO, "steps_to_gather", return_value=0):
        train(out=tmp_path / "ticks", **keywords)
    assert rows(tmp_path / "whole") == rows(tmp_path / "ticks")
    states = [learning_state(tmp_path / name) for name in ("whole", "ticks")]
    assert states[0]["agent"] == states[1]["agent"] and states[0]["algorithm"] == states[1]["algorithm"]


def test_a_subclass_still_sees_every_tick():
    sizes = []

    class Watching(PPO):
        def observe(self, experience, clock):
            sizes.append(len(experience))
            super().observe(experience, clock)

    train(env="Acrobot-v1", algo=Watching, steps=400, overrides={"env.copies": 4, "log_every": 400})
    assert sizes == [4] * 100


def test_the_steps_before_a_game_fails_are_kept(tmp_path):
    steps = []

    class Failing(gymnasium.Wrapper):
        def step(self, action):
            steps.append(action)
            if len(steps) == 2 * 21 + 1:
                raise GameFailed("It has gone.")
            return super().step(action)

    overrides = {"probe": False, "eval.random": False, "env.copies": 2, "log_every": 1000}
    with pytest.raises(GameFailed, match="Saved at step 42"):
        train(
            env=lambda: Failing(gymnasium.make("CartPole-v1")), steps=5000, out=tmp_path, overrides=overrides
        )
    assert Checkpoints(tmp_path / "checkpoint").load()["algorithm"]["rollout"]["size"] == 42
