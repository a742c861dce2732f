"""The settings that DQN's default for large pictures is made of."""

import math

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete
from tools import build, learning_state, step, stop_at, train
from toys import Sides

import sparring
from sparring.algorithms.value.dqn import DQN, dqn_loss, dqn_target
from sparring.core.errors import InputError
from sparring.core.types import Clock, EnvSpec
from sparring.networks.inputs import moved
from sparring.ops.losses import gaussian_histogram, symexp, symlog
from sparring.training.resolving import resolve
from sparring.training.written import WrittenRecipe

NUMBER = EnvSpec(Box(-1000, 1000, (1,), np.float32), Discrete(1))
PLAIN = {"dueling": False, "learning_starts": 0, "batch_size": 2, "train_every": 1}
PLAIN |= {"normalize": False, "scale_rewards": False, "average_over": 0}
BRIEF = {"threads": 1, "algo.batch_size": 16, "eval.every": 0, "eval.episodes": 40, "probe": False}


def test_a_game_of_large_pictures_is_learned_by_default_in_its_own_rewards():
    run = train(env=Sides, steps=3000, overrides=BRIEF)
    assert run.score == 50
    assert run.agent.value(Sides().reset(seed=0)[0]) == pytest.approx(50, rel=0.2)


def test_a_resumed_run_has_the_same_shifts_schedules_and_target():
    overrides = BRIEF | {"algo.learning_starts": 64, "eval.episodes": 1}
    unbroken = train(env=Sides, steps=320, overrides=overrides)
    with pytest.raises(KeyboardInterrupt):
        train(env=Sides, steps=320, out="broken", overrides=overrides, callback=stop_at(160))
    assert learning_state(sparring.resume("broken", env=Sides, progress=False)) == learning_state(unbroken)


def resolved(**overrides):
    return resolve(WrittenRecipe.of(None, overrides, env="ALE/Boxing-v5"))


@pytest.mark.game("atari")
def test_the_schedules_stretch_with_the_run_and_a_number_replaces_one():
    algo = resolved(**{"steps": 20_000, "algo.gamma": 0.9}).algo
    assert algo["n_step"] == {"start": 10, "end": 3, "steps": 10_000}
    assert algo["gamma"] == 0.9 and algo["lr"]["steps"] == 20_000


@pytest.mark.game("atari")
def test_other_networks_and_methods_keep_their_own_settings():
    nature = resolved(network="nature").algo
    assert (nature["random_shift"], nature["atoms"], nature["n_step"]) == (0, None, 5)
    assert not resolved(network={"links": ["flatten"], "optimizer": "muon"}).algo["random_shift"]
    assert resolved(algo="rainbow").network.name == "nature"
    assert not resolved(algo="rainbow", network="pixels").algo["atoms"]["hl_gauss"]
    assert resolved(**{"algo.clip_rewards": False}).algo["atoms"] is None


def test_an_initial_agent_brings_its_own_atoms():
    overrides = BRIEF | {"eval.episodes": 1}
    first = train(env=Sides, steps=32, overrides=overrides | {"algo.atoms": None})
    assert train(env=Sides, steps=32, init=first.path, overrides=overrides).agent.config.atoms is None


def test_pictures_move_down_and_right_and_zeros_come_in():
    pictures = torch.arange(1.0, 7).view(1, 1, 2, 3).repeat(3, 1, 1, 1)
    assert moved(pictures, torch.tensor([[1, 0], [0, -2]]))[:, 0].tolist() == [
        [[0, 0, 0], [1, 2, 3]],
        [[3, 0, 0], [6, 0, 0]],
        [[0, 0, 0], [1, 2, 3]],
    ]


def test_only_updates_see_shifts_and_each_network_has_its_own():
    seen = []

    class Watching(DQN):
        @staticmethod
        def loss(learner, batch):
            networks = learner.online, learner.target.module
            seen.append(torch.stack([each.torso.inputs[0].offsets.clone() for each in networks]))
            return dqn_loss(learner, batch)

        def behaviour(self, clock):
            assert self.learner.online.torso.inputs[0].offsets is None
            return super().behaviour(clock)

    train(env=Sides, algo=Watching, steps=160, overrides=BRIEF | {"eval.episodes": 1})
    assert torch.stack(seen).unique().tolist() == [-2, -1, 0, 1, 2]
    assert not torch.equal(*seen[0]) and not torch.equal(seen[0], seen[1])


def test_a_histogram_has_its_value_as_its_mean_as_far_as_the_atoms_reach():
    atoms, values = torch.linspace(-5, 5, 11), torch.tensor([0.0, 0.3, -1.5, 1e9])
    means = gaussian_histogram(values, atoms) @ atoms
    assert means[:3].tolist() == pytest.approx([0, 0.3, -1.5], abs=1e-3) and 4.5 < means[3] < 5
    assert symlog(torch.tensor(1 - math.e)) == pytest.approx(-1)
    torch.testing.assert_close(symexp(symlog(values)), values, rtol=1e-5, atol=1e-6)


def test_the_target_of_hl_gauss_is_around_the_bootstrapped_return():
    dqn = build("dqn", NUMBER, "linear", atoms={"low": -100, "high": 100, "hl_gauss": True}, **PLAIN)
    atoms, head = dqn.learner.online.atoms, dqn.learner.target.module.head
    head.bias.data.copy_(gaussian_histogram(symlog(torch.tensor(20.0)), atoms).clamp(min=1e-30).log())
    dqn.observe(step(0, 3, 0, first=True), Clock())
    target = dqn_target(dqn.learner, dqn.buffer.gather(np.array([0]), 0.5))
    assert symexp(target @ atoms).item() == pytest.approx(3 + 0.5 * 20, rel=1e-3)


def test_n_and_gamma_follow_their_schedules():
    schedules = {"n_step": {"start": 3, "end": 1, "steps": 2}, "gamma": {"start": 0.5, "end": 1, "steps": 2}}
    dqn, asked = build("dqn", NUMBER, "linear", **PLAIN, **schedules), []
    sample = dqn.buffer.sample
    dqn.buffer.sample = lambda *given, **named: asked.append(given[1:]) or sample(*given, **named)
    dqn.observe(step(0, 1, 0, first=True), Clock())
    for steps in range(4):
        dqn.learn(Clock(steps=steps))
    assert list(dict.fromkeys(asked)) == [(0.5, 3), (0.75, 2), (1, 1)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_step": {"start": 0, "end": 3, "steps": 5}}, "n_step.start is 0"),
        ({"n_step": 2.5}, "n_step is 2.5"),
        ({"gamma": {"start": 0.9, "end": 2, "steps": 5}}, "between 0 and 1"),
        ({"gamma": {"start": 0.9, "end": 1}}, "gamma.steps is missing"),
    ],
)
def test_bad_schedules_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        build("dqn", NUMBER, "linear", **settings)


def test_a_soft_target_starts_as_a_copy_and_then_trails_by_its_period():
    dqn = build("dqn", NUMBER, "linear", soft_target=True, target_period=4, lr=0, **PLAIN)
    dqn.observe(step(0, 1, 0, first=True), Clock())
    held = []
    for steps, bias in enumerate([8, 0, 0]):
        dqn.learner.online.head.bias.data.fill_(bias)
        dqn.learn(Clock(steps=steps))
        held.append(dqn.learner.target.module.head.bias.item())
    assert held == [8, 6, 4.5]
