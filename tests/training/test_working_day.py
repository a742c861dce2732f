"""One copy of a game, the best agent, and metrics of the user's own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
import toys
import zoos
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tools import PATIENCE, TESTS, rows, stop_at, train, weights

import sparring
from sparring import InputError

OFTEN = {"eval.every": 100, "eval.episodes": 3}


def scalars(run, tag):
    return EventAccumulator(os.fspath(run)).Reload().Scalars(tag)


def column(run, name):
    return [float(row[name]) for row in rows(run) if row[name]]


class Lone(gymnasium.Wrapper):
    made = 0

    def __init__(self, render_mode=None):
        assert not getattr(Lone, "is_open", False)
        Lone.made, Lone.is_open = Lone.made + 1, True
        super().__init__(gymnasium.make("CartPole-v1", render_mode=render_mode))

    def close(self):
        Lone.is_open = False


@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_one_copy_serves_the_whole_run_and_learns_as_if_it_were_not_shared(algo):
    Lone.made, overrides = 0, OFTEN | {"env.copies": 1, "env.preprocessing.frame_stack": 2}
    run = train(env=Lone, algo=algo, steps=450, overrides=overrides)
    assert Lone.made == 1 and len(column(run, "eval_score")) == 5
    apart = train(
        env="CartPole-v1",
        algo=algo,
        steps=450,
        overrides=overrides | {"env.shared": False, "env.batched": False},
    )
    assert weights(run) == weights(apart)
    with pytest.raises(KeyboardInterrupt):
        train(env=Lone, algo=algo, steps=450, overrides=overrides, out="cut", callback=stop_at(200))
    assert rows(sparring.resume("cut", env=Lone, progress=False)) == rows(run)
    assert len(sparring.evaluate(run, env=Lone, episodes=4).returns) == 4
    assert sparring.watch(run, env=Lone, out="a.gif").exists() and sparring.check(
        Lone, overrides={"env.copies": 1}
    )


def test_one_copy_of_a_game_for_two_is_enough():
    made = []
    train(
        env=lambda: made.append(1) or zoos.Nim(),
        steps=300,
        with_="random",
        overrides=OFTEN | {"env.copies": 1},
    )
    assert len(made) == 1


def test_the_best_agent_is_kept_through_a_resume_and_scored_anew():
    evaluated = {}

    def keep(event):
        if event.kind == "metrics" and event.score:
            evaluated[event.metrics["step"]] = event.score.mean, weights(event.run)

    given = {"env": "CartPole-v1", "algo": "dqn", "steps": 800, "overrides": OFTEN | {"algo.lr": 0.05}}
    run = train(**given, callback=keep)
    step = max(evaluated, key=lambda step: (evaluated[step][0], step))
    assert run.best.step == step < run.steps
    assert (run.path / "best" / "weights.safetensors").read_bytes() == evaluated[step][1] != weights(run)
    best = json.loads((run.path / "summary.json").read_text())["best"]
    assert best["step"] == step and best["score"] == run.best.result.mean != evaluated[step][0]
    with pytest.raises(KeyboardInterrupt):
        train(**given, out="cut", callback=stop_at(step + 10))
    run.agent.save("cut/best")  # as a later evaluation might have, before a kill
    assert sparring.resume("cut", progress=False).best == run.best
    assert Path("cut/best/weights.safetensors").read_bytes() == evaluated[step][1]
    assert sparring.evaluate("cut/best", episodes=2).returns


class TellingNim(zoos.Nim):
    def step(self, action):
        super().step(action)
        self.infos = {seat: {"is_success": True, "moves": 3, "score": 7} for seat in self.agents}


def batch(mode):
    return lambda: gymnasium.vector.SyncVectorEnv([toys.Telling] * 2, autoreset_mode=mode)


@pytest.mark.parametrize(
    "given",
    [
        {"env": toys.Telling},
        {"env": toys.Telling, "overrides": {"env.workers": 1}},
        {"env": batch("NextStep")},
        {"env": lambda: gymnasium.wrappers.vector.RecordEpisodeStatistics(batch("SameStep")())},
        {"env": TellingNim, "with_": "random"},
    ],
)
def test_numbers_in_the_last_info_become_metrics(given):
    run = train(**given, steps=200)
    own = {name for name in rows(run)[0] if name.startswith("train_")} - {"train_score"}
    assert own == {"train_is_success", "train_moves", "train_info_score"}
    assert {*column(run, "train_moves"), *column(run, "eval_moves")} == {3}
    assert {each.value for each in scalars(run, "train_is_success")} == {1} and 7 not in column(
        run, "eval_score"
    )
    assert "is_success" in sparring.plot(run, metric="Is_Success", out="a.svg").read_text("utf-8")


def test_a_callbacks_metrics_are_kept_and_a_resumed_run_keeps_its_times():
    def note(event):
        if event.kind == "metrics":
            event.log("twice", torch.tensor(2.0 * event.steps))
        if event.kind == "evaluating":
            event.log("before", 1)

    run = train("four-states", steps=50, callback=note)
    assert (
        column(run, "twice") == [2 * step for step in column(run, "step")] and rows(run)[-1]["before"] == "1"
    )
    times = {each.step: each.wall_time for each in scalars(run, "episodes")}
    sparring.resume(run, steps=80, progress=False)
    assert {each.step: each.wall_time for each in scalars(run, "episodes") if each.step <= 50} == times
    assert [each.value for each in scalars(run, "twice")] == column(run, "twice") == [20, 40, 60, 80, 100]


@pytest.mark.parametrize(
    ("name", "value"), [("=SUM(A1)", 1), ("a\nb", 1), ("mine", "1"), ("mine", np.nan), ("step", 1)]
)
def test_a_metric_that_would_spoil_the_files_is_refused(name, value):
    with pytest.raises(InputError, match="metric"):
        train("four-states", steps=50, callback=lambda event: event.log(name, value))


def test_cloning_tells_its_accuracy_and_its_teachers_score():
    data = sparring.record("random", env=lambda: toys.Counter((1, 2, 4)), episodes=40, out="data")
    run = train(data=data, env=lambda: toys.Counter((1, 2, 4)), algo="bc", steps=100)
    assert run.report()["teacher_score"] == 7 and "The teacher scored 7 " in str(run)
    assert f"Held-out accuracy {column(run, 'held_out_score')[-1]:.4g}." in str(run)


def test_the_example_logs_to_weights_and_biases_offline():
    pytest.importorskip("wandb")
    quiet = os.environ | {
        "WANDB_ERROR_REPORTING": "false",
        "WANDB_CACHE_DIR": "cache",
        "WANDB_CONFIG_DIR": "config",
    }
    script = TESTS.parent / "examples" / "tracking" / "weights_and_biases.py"
    subprocess.run([sys.executable, script], env=quiet, check=True, timeout=PATIENCE)
    (logged,) = Path("wandb").glob("offline-*/*.wandb")
    assert logged.read_bytes().count(b"train_score") > 10
