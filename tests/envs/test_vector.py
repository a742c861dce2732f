"""A Gymnasium VectorEnv, in each of its autoreset modes."""

from copy import deepcopy
from functools import partial

import gymnasium
import numpy as np
import pytest
import toys
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorWrapper
from gymnasium.wrappers import TransformObservation
from gymnasium.wrappers import vector as wrappers
from tools import learning_state, rows, stop_at, train, weights

import sparring
from sparring import InputError
from sparring.agents.bots import RandomAgent
from sparring.buffers.collector import Collector
from sparring.core import nested
from sparring.envs.vector import GymBatch

modes = pytest.mark.parametrize("mode", AutoresetMode)


def batch(mode, *makers):
    """Wrapped, since a bare one has its mode changed."""
    copying = (lambda make=make: TransformObservation(make(), deepcopy, None) for make in makers)
    return VectorWrapper(SyncVectorEnv([*copying], autoreset_mode=mode))


def counters(mode):
    return batch(
        mode, partial(toys.Counter, (1, 2)), partial(toys.Counter, (3, 4, 5), truncates=True, first=10)
    )


def played(env, ticks):
    game = GymBatch(env, "it")
    collector, found = Collector(game, 0), []
    for _ in range(ticks):
        collector.send(RandomAgent(game.spec))
        found.append(vars(collector.recv().experience))
    return nested.concatenate(found)


@modes
def test_every_mode_gives_the_same_transitions_and_none_across_a_reset(mode):
    steps = played(counters(mode), 12)
    columns = [
        steps[key].ravel()
        for key in ("first", "observation", "reward", "next_observation", "terminated", "truncated")
    ]
    assert {*zip(*(each.tolist() for each in columns), strict=True)} == {
        (True, 0, 1, 1, False, False),
        (False, 1, 2, 2, True, False),
        (True, 10, 3, 11, False, False),
        (False, 11, 4, 12, False, False),
        (False, 12, 5, 13, False, True),
    }


def test_a_last_observation_survives_a_game_that_reuses_its_array():
    steps = played(SyncVectorEnv([toys.Counter], autoreset_mode=AutoresetMode.SAME_STEP), 3)
    assert steps["next_observation"].ravel().tolist() == [1, 2, 3]


@modes
def test_masks_are_obeyed_and_the_score_is_the_games_own(mode):
    def make():
        return wrappers.TransformReward(batch(mode, *[toys.Errand] * 3), lambda reward: 100 * reward)

    run = train(env=make, algo="dqn", steps=200, overrides={"eval.episodes": 7})
    assert (run.score, run.result.cut_episodes) == (3, 0)
    assert {float(row["train_score"]) for row in rows(run) if row["train_score"]} == {3}


@modes
def test_it_resumes_exactly(mode):
    def make():
        return batch(mode, *[partial(gymnasium.make, "CartPole-v1")] * 5)

    whole = train(env=make, steps=600, out="whole")
    with pytest.raises(KeyboardInterrupt):
        train(env=make, steps=600, out="broken", overrides={"log_every": 1}, callback=stop_at(333))
    assert weights(sparring.resume("broken", env=make, progress=False)) == weights(whole)


def test_an_episode_as_long_as_the_time_limit_is_whole_after_a_step_of_resetting():
    def make():
        return batch(
            AutoresetMode.NEXT_STEP, *(partial(gymnasium.make, "MountainCar-v0", 5) for _ in range(2))
        )

    assert sparring.evaluate("random", env=make, episodes=6).returns == [-5] * 6
    assert sparring.record("random", env=make, episodes=2, out="data").steps == 10


def test_a_large_batch_is_played_as_one_and_sets_the_rollout():
    run = train(env=lambda: gymnasium.make_vec("CartPole-v1", 2000), steps=2000)
    recipe = (run.path / "recipe.yaml").read_text()
    assert run.steps == 2000 and "copies: 2000" in recipe and "rollout: 16000" in recipe


def test_only_an_id_that_makes_a_batch_may_have_very_many_copies():
    assert train(env="CartPole-v1", steps=2000, overrides={"env.copies": 2000}).steps == 2000
    with pytest.raises(InputError, match="at most 1024"):
        train(env="Pendulum-v1", overrides={"env.copies": 2000})
    wrapped = {"env.copies": 2000, "env.wrappers": "gymnasium.wrappers:TimeAwareObservation"}
    with pytest.raises(InputError, match="at most 1024"):
        train(env="CartPole-v1", overrides=wrapped)


def test_a_batch_may_write_over_all_its_arrays_and_give_its_last_observations_as_one():
    class Clocks(gymnasium.vector.VectorEnv):
        num_envs, metadata = 2, {"autoreset_mode": AutoresetMode.SAME_STEP}
        single_observation_space, single_action_space = Box(0, 9, (1,)), Discrete(2)

        def reset(self, seed=None):
            self.time, self.last = np.zeros((2, 2, 1), np.float32)
            self.reward, self.ended = np.zeros(2), np.zeros(2, bool)
            return self.time, {}

        def step(self, actions):
            self.time += 1
            self.last[:], self.reward[:], self.ended[:] = (
                self.time,
                self.time[:, 0],
                self.time[:, 0] == [3, 9],
            )
            self.time[self.ended], actions[:] = 0, 7
            return self.time, self.reward, self.ended, False, {"final_obs": self.last}

    steps = played(Clocks(), 5)
    first = nested.take(steps, steps["stream"] == 0)
    assert first["observation"].ravel().tolist() == [0, 1, 2, 0, 1] and steps["action"].max() < 2
    assert first["next_observation"].ravel().tolist() == first["reward"].tolist() == [1, 2, 3, 1, 2]
    assert first["terminated"].tolist() == [False, False, True, False, False]
    Clocks.num_envs = 3
    with pytest.raises(InputError, match="does not fit"):
        played(Clocks(), 1)


def test_an_ids_vector_entry_point_trains_unless_told_otherwise(monkeypatch):
    sizes, step = set(), GymBatch.send
    monkeypatch.setattr(
        GymBatch, "send", lambda self, action: (sizes.add(self.spec.copies), step(self, action))
    )
    train(env="CartPole-v1", steps=100, overrides={"env.copies": 5, "env.batched": False})
    assert not sizes
    train(env="CartPole-v1", steps=100, overrides={"env.copies": 5})
    assert sizes == {5}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: wrappers.NormalizeObservation(gymnasium.make_vec("CartPole-v1", 2)), "NormalizeObservation"),
        (
            lambda: gymnasium.make_vec(
                "CartPole-v1", 2, "sync", wrappers=[gymnasium.wrappers.NormalizeObservation]
            ),
            "NormalizeObservation",
        ),
        (
            lambda: gymnasium.make_vec(
                "CartPole-v1", 2, "sync", wrappers=[gymnasium.wrappers.NormalizeReward]
            ),
            "score is hidden",
        ),
        (lambda: SyncVectorEnv([partial(toys.Counter, (np.nan,))]), "NaN"),
    ],
)
def test_what_would_give_a_wrong_result_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        train(env=make, steps=100)


def test_a_batch_too_long_to_play_again_restarts_even_while_some_copies_are_resetting(monkeypatch):
    monkeypatch.setattr("sparring.envs.vector.HISTORY_BYTES", 100)
    run = train(env="CartPole-v1", steps=2000, overrides={"env.copies": 64})
    assert len(learning_state(run.path)["sources"][0]["first"]) < 64
    assert sparring.resume(run, steps=2200, progress=False).steps >= 2200
