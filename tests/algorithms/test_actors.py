"""Ape-X's actors and shards, called directly."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import toys
from tools import CPU

from sparring.algorithms.algorithm import Setup
from sparring.algorithms.distributed.actor import Actor
from sparring.algorithms.distributed.apex import Apex
from sparring.algorithms.distributed.shard import Shard
from sparring.buffers.replay import ReplayBuffer
from sparring.core import nested
from sparring.envs.catalogue import opener
from sparring.envs.config import EnvConfig
from sparring.networks.compute import Compute
from sparring.networks.spec.description import Network
from sparring.ops.tensors import to_arrays


@pytest.fixture(autouse=True)
def same_threads():
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


class Pair:
    """One actor and its shard."""

    def __init__(self, env, frames=None, **settings):
        game = EnvConfig.of(env).model_dump() | {"copies": 3, "preprocessing": {"frame_stack": frames}}
        make_vector_env = opener(EnvConfig.read(game), env if callable(env) else None)
        self.spec = make_vector_env().spec
        settings = {"actors": 1, "send_every": 10, "n_step": 3, "gamma": 0.9, "priority_alpha": 1, **settings}
        self.config = Apex.Config.read(Apex.defaults(self.spec, 1000)["algo"] | settings)
        self.setup = Setup(self.spec, Network.named("mlp"), Compute(CPU), 0, make_vector_env=make_vector_env)
        self.shard, self.chunks = Shard(self.config, self.spec, 0), []
        self.hire(restarts=0)

    def hire(self, restarts):
        self.actor = Actor(self.config, self.setup, 0, restarts)
        self.actor.link(lambda actor, chunk: self.chunks.append(chunk) or self.shard.add(actor, chunk))

    def play(self, chunks):
        return sum(self.actor.play(0, None).tick.steps for _ in range(chunks))


def transitions(buffer):
    sample = buffer.gather(np.flatnonzero(buffer.state()["priorities"]), 0.9, 3)
    columns = nested.leaves(to_arrays(vars(replace(sample, weight=None, slot=None))))
    return sorted(tuple(column[row].tobytes() for column in columns) for row in range(len(columns[0])))


@pytest.mark.parametrize(("env", "frames"), [("CartPole-v1", 3), ("openspiel/hanabi(players=3)", None)])
def test_a_shard_holds_what_one_local_replay_would_and_each_frame_travels_once(env, frames):
    pair = Pair(env, frames)
    twin = ReplayBuffer(pair.spec, 5000)
    add = pair.actor._sender.add
    pair.actor._sender.add = lambda experience: (twin.add(experience), add(experience))[1]
    pair.play(40)
    assert transitions(pair.shard._store) == transitions(twin) != []
    assert sum(len(chunk.frames) for chunk in pair.chunks) == twin.frames.count


@pytest.mark.parametrize("env", ["CartPole-v1", "openspiel/hanabi", lambda: toys.Treadmill(False, True)])
def test_first_priorities_are_the_errors_of_the_actors_own_values(env):
    pair = Pair(env, send_every=90)
    pair.play(1)
    priorities, agent = pair.shard.state()["priorities"], pair.actor._agent
    sample = to_arrays(vars(pair.shard._store.gather(np.flatnonzero(priorities), 0.9, 3)))
    taken = agent.q_values(sample["observation"], None)[np.arange(len(sample["action"])), sample["action"]]
    best = agent.q_values(sample["next_observation"], sample["next_mask"]).max(1)
    error = sample["reward"] + sample["discount"] * np.where(sample["discount"], best, 0) - taken
    assert priorities[priorities > 0] == pytest.approx(abs(error) + 0.01, abs=1e-5)


def test_a_late_priority_never_lands_on_an_overwritten_slot():
    pair = Pair("CartPole-v1", replay_size=100)
    pair.play(3)
    early = pair.shard.serve(20, pair.config.horizon(0), []).numbers
    pair.play(12)
    fresh = pair.shard.serve(1, pair.config.horizon(0), []).numbers
    pair.shard.serve(1, pair.config.horizon(0), [(early, np.full(20, 777.0)), (fresh, np.array([555.0]))])
    priorities = pair.shard.state()["priorities"]
    assert 777 not in priorities and priorities[fresh % 100] == 555


def test_no_transition_is_joined_across_the_death_of_an_actor_or_of_a_shard():
    pair = Pair("CartPole-v1", 2, n_step=1)
    for fate in ("shard", "actor", "shard", "actor", None):
        pair.play(3)
        reply = pair.shard.serve(500, pair.config.horizon(0), []).columns
        before, after = reply["observation"], reply["next_observation"]
        assert (before[:, 1] == after[:, 0]).all()
        assert after[:, 1, 0] == pytest.approx(before[:, 1, 0] + 0.02 * before[:, 1, 1], abs=1e-6)
        if fate == "actor":
            pair.hire(restarts=len(pair.chunks))
        else:
            pair.shard = Shard(pair.config, pair.spec, 0)


def test_each_game_has_a_rung_of_the_ladder_and_each_actor_spans_it():
    pair = Pair(toys.Nim, epsilon=0.5, epsilon_spread=5)
    rates = [pair.config.explorer(pair.actor._agent, actor, 2, 0).epsilon for actor in range(2)]
    assert -np.log2(rates) == pytest.approx(np.array([[1, 1, 3, 3, 5, 5], [2, 2, 4, 4, 6, 6]]))
