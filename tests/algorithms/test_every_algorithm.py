"""The promises that every algorithm keeps."""

import pytest
import toys
from tools import learning_state, rows, stop_at, train, weights

import sparring
from sparring.algorithms.catalogue import ALGORITHMS

pytestmark = pytest.mark.parametrize("algo", ALGORITHMS)


def quick(algo):
    if algo != "dqn":
        return {}
    return {
        "algo.target_period": 40,
        "algo.batch_size": 32,
        "algo.lr": {"start": 3e-3, "end": 1e-4, "steps": 1500},
    }


@pytest.mark.parametrize("exploration", ["epsilon-greedy", "softmax"])
def test_it_learns_a_masked_game_whose_spaces_do_not_start_at_zero(algo, exploration):
    overrides = quick(algo) | {"algo.gamma": 0.2, "algo.exploration": exploration}
    run = train(env=toys.Echo, algo=algo, steps=800, overrides=overrides)
    assert run.score == 7
    assert [sparring.load(run).act(cue) for cue in (-1, 0, 1)] == [-1, 0, 1]
    assert run.agent.act(-1, mask=[0, 0, 1]) == 1


def test_it_learns_a_nested_masked_action(algo):
    run = train(env=toys.Orders, algo=algo, steps=2400, overrides=quick(algo) | {"algo.epsilon": 1})
    assert sparring.evaluate(run.agent, env=toys.Orders, episodes=60).mean == 1


def test_it_learns_a_game_of_two_seats_by_self_play(algo):
    agent = train(env=toys.Nim, algo=algo, steps=2400, overrides=quick(algo)).agent
    assert [agent.act(stones) for stones in (2, 4, 5, 7)] == [2, 1, 2, 1]
    assert agent.value(3) < -0.5 < 0.5 < agent.value(4)


@pytest.mark.parametrize(
    ("terminated", "truncated", "value"), [(False, True, 2), (True, False, 1), (True, True, 1)]
)
def test_a_time_limit_is_not_the_end(algo, terminated, truncated, value):
    overrides = quick(algo) | {"algo.gamma": 0.5}
    run = train(env=lambda: toys.Treadmill(terminated, truncated), algo=algo, steps=800, overrides=overrides)
    assert run.agent.value(0) == pytest.approx(value, abs=0.05)


@pytest.mark.parametrize("env", [toys.Echo, toys.Nim])
def test_an_interrupted_run_ends_as_an_unbroken_one_does(algo, env):
    settings = {"env": env, "algo": algo, "steps": 200, "overrides": {"log_every": 1, "eval.every": 50}}
    unbroken = train(**settings)
    with pytest.raises(KeyboardInterrupt, match="sparring resume"):
        train(**settings, out="broken", callback=stop_at(73))
    assert 73 <= int(rows("broken")[-1]["step"]) < 80
    resumed = sparring.resume("broken", env=env, progress=False)
    assert weights(resumed) == weights(unbroken)
    assert learning_state(resumed) == learning_state(unbroken)
    assert rows(resumed) == rows(unbroken)


def test_the_seed_alone_decides_the_weights(algo):
    first, again, other = (
        weights(train(env=toys.Echo, algo=algo, steps=100, seed=seed)) for seed in (1, 1, 2)
    )
    assert first == again != other
