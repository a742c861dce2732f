"""The algorithms that learn by play in one process, on every kind of action that they take."""

import numpy as np
import pytest
import torch
import toys
from tools import learning_state, rows, stop_at, train, weights

import sparring
from sparring import InputError
from sparring.algorithms.catalogue import ALGORITHMS, BY_PLAY

TABLES = ["q-learning", "sarsa"]
DISCRETE = [*TABLES, "dqn", "rainbow", "pqn", "ppo", "sac"]
CONTINUOUS = ["ppo", "ddpg", "td3", "sac"]
EVERY = [*((algo, False) for algo in DISCRETE), *((algo, True) for algo in CONTINUOUS)]
SMALL = {"links": [{"type": "flatten"}, {"type": "dense", "units": 32, "activation": "relu"}]}


def quickly(algo, env, steps, settings=(), **keywords):
    """With a small network, few updates and a high rate."""
    fields = ALGORITHMS[algo].Config.model_fields
    hurried = {
        "lr": {"start": 1e-2, "end": 3e-4, "steps": steps},
        "train_every": 8,
        "tau": 0.3,
        "batch_size": 32,
    }
    chosen = {} if algo in TABLES else {key: value for key, value in hurried.items() if key in fields}
    overrides = {f"algo.{key}": value for key, value in (chosen | dict(settings)).items()}
    network = keywords.pop("network", None if algo in TABLES else SMALL)
    overrides |= ({"env.copies": 8} if algo in TABLES else {}) | keywords.pop("overrides", {})
    return train(env=env, algo=algo, steps=steps, network=network, overrides=overrides, **keywords)


def test_no_algorithm_is_left_out():
    # These have games or processes of their own, and so files of their own.
    elsewhere = {"bad", "alphazero", "cfr", "apex", "async-q"}
    assert {algo for algo, _ in EVERY} == set(BY_PLAY) - elsewhere


@pytest.mark.parametrize(
    ("algo", "settings"),
    [
        *((algo, {}) for algo in DISCRETE),
        ("sarsa", {"exploration": "softmax"}),
        ("sac", {"atoms": {"count": 21}}),
    ],
)
def test_it_learns_a_masked_game_whose_spaces_do_not_start_at_zero(algo, settings):
    run = quickly(algo, toys.Echo, 800, {"gamma": 0.2, **settings})
    assert run.score == 7
    assert [sparring.load(run).act(cue, [1, 1, 1]) for cue in (-1, 0, 1)] == [-1, 0, 1]
    assert run.agent.act(-1, mask=[0, 0, 1]) == 1


@pytest.mark.parametrize("algo", DISCRETE)
def test_it_learns_a_nested_masked_action(algo):
    settings = {"epsilon": 1} if "epsilon" in ALGORITHMS[algo].Config.model_fields else {}
    run = quickly(algo, toys.Orders, 1600, settings)
    assert sparring.evaluate(run.agent, env=toys.Orders, episodes=60).mean == 1


@pytest.mark.parametrize("algo", DISCRETE)
def test_it_learns_a_game_of_two_seats_by_self_play(algo):
    agent = quickly(algo, toys.Nim, 2400).agent
    assert [agent.act(stones, [1, 1]) for stones in (2, 4, 5, 7)] == [2, 1, 2, 1]
    assert agent.value(3) < -0.3 < 0.3 < agent.value(4)


@pytest.mark.parametrize(
    ("algo", "settings"),
    [
        *((algo, {}) for algo in CONTINUOUS),
        ("dqn", {"action_steps": 5}),
        (
            "sac",
            {
                "atoms": {"count": 21},
                "target_network": False,
                "train_every": 4,
                "optimizer": {"weight_decay": 0.01},
            },
        ),
    ],
)
def test_it_learns_continuous_actions_within_uneven_bounds(algo, settings):
    agent = quickly(algo, toys.Aim, 2400, settings).agent
    for cue, target in enumerate(toys.Aim.TARGETS):
        action = agent.act(cue)
        assert action in toys.Aim.action_space
        assert abs(action - target) / [10, 4] == pytest.approx([0, 0], abs=0.12)


def test_ppo_learns_an_action_of_discrete_continuous_and_whole_parts():
    action = quickly("ppo", toys.Mixed, 3000).agent.act(np.zeros(1), mask=toys.Mixed().action_masks())
    assert (action["gear"], action["lights"].tolist(), action["seats"].tolist()) == (2, [1, 0], [3])
    assert action["steer"] == pytest.approx([1], abs=0.3)


@pytest.mark.parametrize(("algo", "continuous"), EVERY)
@pytest.mark.parametrize(("terminated", "truncated", "value"), [(False, True, 2), (True, True, 1)])
def test_a_time_limit_is_not_the_end(algo, continuous, terminated, truncated, value):
    settings = {"gamma": 0.5} | ({"first_temperature": 1e-6} if algo == "sac" else {})
    run = quickly(algo, lambda: toys.Treadmill(terminated, truncated, continuous), 1000, settings)
    assert run.agent.value(0) == pytest.approx(value, abs=0.1)


@pytest.mark.parametrize("algo", [algo for algo in DISCRETE if algo != "ppo"])  # its critic values no actions
def test_no_illegal_action_counts_in_a_target(algo):
    agent = quickly(algo, toys.Lure, 1200, {"gamma": 0.5}).agent
    assert agent.value(0, mask=[1, 0]) == pytest.approx(0.5 * 1, abs=0.3)  # and not 0.5 × 9


@pytest.mark.parametrize(("algo", "continuous"), EVERY[2:])
def test_rewards_and_observations_may_be_huge(algo, continuous):
    run = quickly(algo, lambda: toys.Huge(continuous), 3200 if continuous else 1600)
    assert sparring.evaluate(run.agent, env=lambda: toys.Huge(continuous)).mean > 9000
    assert run.agent.value([5100]) == pytest.approx(1e4, rel=0.3)


@pytest.mark.parametrize(("algo", "continuous"), EVERY[2:])
def test_normalising_is_the_same_in_training_and_after_loading_and_evaluation_leaves_it(algo, continuous):
    def normalised(agent):
        torso = agent.module.torso if agent.kind == "q" else agent.actor.torso
        return torso.inputs[0](torch.tensor([[5200.0]])).item()

    seen = {}
    run = quickly(
        algo,
        lambda: toys.Huge(continuous),
        400,
        {"learning_starts": 200} if "learning_starts" in ALGORITHMS[algo].Config.model_fields else {},
        callback=lambda event: seen.update({event.kind: normalised(event.agent)}),
    )
    assert seen["evaluating"] == seen["end"] == normalised(run.agent) == pytest.approx(2, abs=0.3)


RESUMED = [
    *((algo, game) for algo in DISCRETE for game in (toys.Echo, toys.Nim)),
    *((algo, "Pendulum-v1") for algo in CONTINUOUS),
]


@pytest.mark.parametrize(("algo", "env"), RESUMED)
def test_an_interrupted_run_ends_as_an_unbroken_one_does(algo, env):
    overrides = {"log_every": 1, "eval.every": 100, "eval.episodes": 1, "env.preprocessing.frame_stack": 2}
    unbroken = quickly(algo, env, 128, overrides=overrides)
    with pytest.raises(KeyboardInterrupt, match="sparring resume"):
        quickly(algo, env, 128, overrides=overrides, out="broken", callback=stop_at(73))
    assert 73 <= int(rows("broken")[-1]["step"]) <= 80
    resumed = sparring.resume("broken", env=env, progress=False)
    assert weights(resumed) == weights(unbroken)
    assert learning_state(resumed) == learning_state(unbroken)
    assert rows(resumed) == rows(unbroken)


@pytest.mark.parametrize(
    ("algo", "continuous", "precision"),
    [*((*each, "bfloat16") for each in EVERY[2:]), ("dqn", False, "float32"), ("ppo", True, "float32")],
)
def test_resuming_keeps_the_optimiser_of_a_convolution_beside_a_vector(algo, continuous, precision):
    def game():
        return toys.Scene(continuous)

    settings = {"network": toys.DOTS_NETWORK, "overrides": {"precision": precision, "log_every": 1}}
    with pytest.raises(KeyboardInterrupt):
        quickly(algo, game, 104, **settings, out="broken", callback=stop_at(73))
    resumed = sparring.resume("broken", env=game, progress=False)
    assert learning_state(resumed) == learning_state(quickly(algo, game, 104, **settings))


@pytest.mark.parametrize(
    ("algo", "env", "fitting"),
    [
        ("dqn", "Pendulum-v1", "action_steps.*fit it: ppo, ddpg, td3, sac"),
        ("td3", "CartPole-v1", "continuous actions.*fit it: dqn, rainbow, pqn, async-q, apex, ppo, sac"),
        ("sarsa", "CartPole-v1", "can be counted"),
        ("sac", toys.Mixed, "fit it: ppo."),
    ],
)
def test_a_misfit_is_refused_with_those_that_fit(algo, env, fitting, tmp_path):
    with pytest.raises(InputError, match=fitting):
        train(env=env, algo=algo)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize(("algo", "continuous"), EVERY[2:])
def test_it_learns_with_cuda_graphs(algo, continuous):
    assert quickly(algo, lambda: toys.Huge(continuous), 1600, device="cuda").score > 9000
