"""What all algorithms promise. tests/training/test_strain.py holds them all to resuming."""

import contextlib
from functools import cache

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict
from tools import train, weights
from torch.nn import functional
from toys import Errand

import sparring
from sparring.algorithms.catalogue import ALGORITHMS
from sparring.optim.optimiser import Update

TINY = {"links": [{"type": "flatten"}, {"type": "dense", "units": 16, "activation": "relu"}]}
SMALL = {
    "batch_size": 16,
    "clone_batch_size": 16,
    "clone_steps": 64,
    "train_every": 8,
    "discriminator_every": 1,
}
CONTINUOUS, OF_TWO = ("ddpg", "td3"), {"bad": "openspiel/tiny_hanabi", "alphazero": "openspiel/tic_tac_toe"}
OF_TWO["cfr"] = "openspiel/kuhn_poker"
WITHOUT_GRAPHS = ("bad",)


def errand(algo, ending="truncated"):
    return OF_TWO.get(algo, lambda: Errand(ending, algo in CONTINUOUS))


def marked(names):
    return pytest.mark.parametrize(
        "algo",
        [
            pytest.param(
                name,
                marks=[pytest.mark.slow] * ALGORITHMS[name].has_processes
                + [pytest.mark.game("hanabi")] * (name == "bad"),
            )
            for name in names
        ],
    )


every = marked(ALGORITHMS)
repeatable = [name for name, each in ALGORITHMS.items() if not each.has_processes]  # processes race


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Each run is made once."""
    folder = tmp_path_factory.mktemp("promises")

    @cache
    def data(ending):
        return sparring.record("random", env=lambda: Errand(ending), episodes=20, out=folder / ending)

    @cache
    def run(algo, ending="truncated", seed=0, init=None, again=False, steps=96, **more):
        algorithm = ALGORITHMS[algo]
        settings = {
            f"algo.{key}": value
            for key, value in (SMALL | more).items()
            if key in algorithm.Config.model_fields
        }
        seen = {}
        with contextlib.chdir(folder):
            found = train(
                env=errand(algo, ending),
                data=data(ending) if algorithm.learns_from_data else None,
                teacher="random" if algorithm.has_teacher else None,
                algo=algo,
                network="table" if algorithm.tabular else TINY,
                steps=steps,
                seed=seed,
                init=init,
                out=folder / f"run-{len([*folder.iterdir()])}",
                overrides=settings | {"env.copies": 4},
                callback=lambda event: seen.update({event.kind: behaviour(event.agent)}),
            )
        return found, seen

    return run


def behaviour(agent):
    """Its action and its value at each place, in turn."""
    agent.reset(seed=0)
    if not isinstance(agent.observation_space, Dict):
        return [each.tolist() for each in agent.module.state_dict().values()]
    game = Errand(continuous=isinstance(agent.action_space, Box))
    (observation, info), found = game.reset(), []
    has_value = getattr(agent, "critic", True) is not None
    judge = agent.value if has_value else lambda *seen: agent.probabilities(*seen).tolist()
    for _ in range(3):
        value, action = (ask(observation, info.get("action_mask")) for ask in (judge, agent.act))
        found.append((value, np.asarray(action).tolist()))
        observation, *_, info = game.step(action)
    return found


@every
def test_the_saved_agent_plays_and_values_as_the_trained_one(trained, algo):
    run, seen = trained(algo)
    assert behaviour(sparring.load(run)) == seen["end"] != seen["start"]


@every
def test_it_plays_only_legal_actions_however_it_samples(trained, algo):
    """The games refuse any other, in training too."""
    run, _ = trained(algo)
    for options in ("", "@temperature=9", "@epsilon=1"):
        assert len(sparring.evaluate(f"{run.path}{options}", env=errand(algo), episodes=10).returns) == 10


@every
def test_init_starts_from_all_that_another_agent_knew(trained, algo):
    run, seen = trained(algo)
    assert trained(algo, seed=1, init=run.path)[1]["start"] == seen["end"]


@marked(repeatable)
def test_the_seed_alone_decides_the_weights(trained, algo):
    first, again, other = (trained(algo, **each)[0] for each in ({}, {"again": True}, {"seed": 1}))
    assert weights(first) == weights(again) != weights(other)


@marked(name for name in repeatable if name not in (*OF_TWO, "dagger"))  # no time limit, or no values
def test_a_time_limit_is_learned_from_otherwise_than_an_end_unless_it_is_one_too(trained, algo):
    cut, ended, both = (trained(algo, *ending)[0] for ending in ((), ["terminated"], ["both"]))
    assert weights(cut) != weights(ended) == weights(both)


@marked(name for name in ALGORITHMS if name not in repeatable)
def test_in_other_processes_too_a_time_limit_is_not_the_end(trained, algo):
    last_step = trained(algo, steps=4000, gamma=0.5, lr=3e-3)[1]["end"][-1]
    assert last_step[0] == pytest.approx(2, abs=0.3)  # and not 1


@marked([name for name in repeatable if not ALGORITHMS[name].tabular])
def test_no_number_that_changes_in_a_run_is_frozen_in_a_graph(trained, algo, monkeypatch):
    errors, update = [], Update.__call__

    def checked(self, batch, lr):
        with torch.random.fork_rng(devices=[]):
            expected = torch.autograd.grad(self._loss(batch)[0], self.optimiser.parameters, allow_unused=True)
        measures = update(self, batch, lr)
        if self.graph and not self._run.is_refused:
            pairs = zip(expected, self.optimiser.parameters, strict=True)
            rows = [
                torch.stack([one.flatten(), other.grad.flatten()]) for one, other in pairs if one is not None
            ]
            errors.append(torch.dist(*functional.normalize(torch.cat(rows, 1))))  # one has been clipped
        return measures

    monkeypatch.setattr(Update, "__call__", checked)
    trained(algo, steps=200, seed=5)
    assert (len(errors) > 2) == (algo not in WITHOUT_GRAPHS) and max(errors, default=0) < 1e-3
