import errno
import json
import os
import shutil
from pathlib import Path

import pytest
import torch
import toys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tools import learning_state, rows, stop_at, train, weights

import sparring
from sparring import InputError
from sparring.training.checkpoints import Checkpoints

CARTPOLE = {"env": "CartPole-v1", "algo": "dqn", "steps": 200}
WATCHED = {"eval_score", "q_max", "q_spread", "loss", "grad_norm", "epsilon"}


def resume(run, **keywords):
    return sparring.resume(run, progress=False, **keywords)


@pytest.mark.draws
@pytest.mark.parametrize("algo", ["dqn", "sarsa"])
def test_the_run_folder(algo):
    run = train(env="FrozenLake-v1", algo=algo, steps=200)
    assert {"recipe.yaml", "agent", "checkpoint", "metrics.csv", "scores.png", "summary.json"} < {
        p.name for p in run.path.iterdir()
    }
    assert all(rows(run)[-1][name] for name in WATCHED)
    board = EventAccumulator(str(run.path)).Reload()
    assert set(board.Tags()["scalars"]) >= WATCHED
    assert [(e.step, e.value) for e in board.Scalars("eval_score")] == [(200, run.score)]
    summary = json.loads((run.path / "summary.json").read_text())
    assert (summary["steps"], summary["score"], summary["versions"]["torch"]) == (
        200,
        run.score,
        torch.__version__,
    )


def test_a_run_is_never_overwritten():
    run = train(**CARTPOLE)
    before = weights(run)
    with pytest.raises(InputError, match="already holds a run"):
        train(**CARTPOLE, seed=1, out=run.path)
    with pytest.raises(InputError, match="not an empty folder"):
        train(**CARTPOLE, out="runs")
    with pytest.raises(InputError, match="Cannot make the folder"):
        train(**CARTPOLE, out=run.path / "recipe.yaml" / "below")
    assert train(**CARTPOLE).path.name == f"{run.path.name}-2"
    assert weights(run) == before


def test_until_stops_the_run_and_an_extension_goes_past_it():
    run = train("four-states", until=4.1, overrides={"eval.every": 500})
    assert run.steps < 6000 and run.score == pytest.approx(4.1)
    assert resume(run).steps == run.steps
    assert resume(run, steps=run.steps + 1200).steps == run.steps + 1200
    with pytest.raises(InputError, match="steps already"):
        resume(run, steps=10)


@pytest.mark.parametrize(("until", "steps"), [(2, 16), (2.1, 208)])
def test_a_race_is_evaluated_as_soon_as_training_plays_at_the_goals_level(until, steps):
    overrides = {"eval.race_to": 3, "log_every": 16}
    assert (
        train(env=lambda: toys.Counter([3, -1, 3, -1]), steps=208, until=until, overrides=overrides).steps
        == steps
    )


def test_minutes_stop_a_run_and_resume_finishes_it():
    run = train(**CARTPOLE, minutes=1e-9)
    assert run.steps == 0
    assert weights(resume(run)) == weights(train(**CARTPOLE))


def test_resuming_keeps_the_schedule_and_does_not_warm_up_again():
    overrides = {
        "algo.epsilon": {"start": 1, "end": 0.1, "steps": 1000},
        "algo.learning_starts": 400,
        "env.copies": 4,
        "env.batched": False,
        "log_every": 4,
    }
    run = resume(train(env="CartPole-v1", steps=500, overrides=overrides), steps=504)
    assert float(rows(run)[-1]["epsilon"]) == pytest.approx(0.55)
    assert rows(run)[-1]["loss"]


def test_resuming_a_finished_run_changes_nothing_even_after_a_move():
    run = train(**CARTPOLE)
    before = rows(run), weights(run)
    moved = run.path.rename("déjà vu")
    assert resume(moved).score == run.score
    assert (rows(moved), weights(moved)) == before


def test_init_takes_the_weights_alone():
    first = train(**CARTPOLE)
    second = train(env="CartPole-v1", steps=8, init=first, seed=1, overrides={"algo.learning_starts": 100})
    assert weights(second) == weights(first)
    assert learning_state(second)["algorithm"]["schedule"]["updates"] == 0
    with pytest.raises(InputError, match="do not fit the network"):
        train(**CARTPOLE, init=first, network="linear")


def test_init_keeps_the_meaning_of_the_weights():
    first = train(**CARTPOLE)
    second = train(**CARTPOLE, init=first, overrides={"algo.lr": 0})
    assert second.agent.value([0, 0, 0, 0]) == pytest.approx(first.agent.value([0, 0, 0, 0]), rel=0.1)
    with pytest.raises(InputError, match="has normalize: True, but this run's has False"):
        train(**CARTPOLE, init=first, overrides={"algo.normalize": False})
    with pytest.raises(InputError, match=r"has actions: None, but this run's has \[1, 0\]"):
        train(**CARTPOLE, init=first, overrides={"algo.actions": [1, 0]})


def test_a_metrics_file_that_a_spreadsheet_has_locked_catches_up(monkeypatch):
    real_open, steps = Path.open, [0]

    def open_unless_locked(path, *arguments, **keywords):
        if "metrics.csv" in path.name and 50 < steps[-1] < 100:
            raise PermissionError
        return real_open(path, *arguments, **keywords)

    monkeypatch.setattr(Path, "open", open_unless_locked)
    assert rows(train(**CARTPOLE, callback=lambda event: steps.append(event.steps))) == rows(
        train(**CARTPOLE)
    )


def test_a_run_leaves_pytorchs_globals_alone():
    before = torch.get_num_threads(), torch.get_rng_state()
    train(**CARTPOLE, overrides={"threads": 3}).agent.act([0, 0, 0, 0])
    assert torch.get_num_threads() == before[0] and torch.equal(torch.get_rng_state(), before[1])


def test_a_game_that_cannot_be_restored_loses_only_its_episodes_in_flight(caplog):
    run = train(env=toys.Unrepeatable, algo="dqn", steps=120)
    with pytest.raises(InputError, match="Pass it again"):
        resume(run, steps=520)
    resume(run, env=toys.Unrepeatable, steps=520)
    assert "8 of 8 episodes in flight restart" in caplog.text
    assert {row["train_score"] for row in rows(run)} == {"", "50"}
    assert Checkpoints(run.path / "checkpoint").load()["algorithm"]["buffer"]["frames"].stop > 520


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("reward", "Spoiled-v0 gave a reward of nan"),
        ("observation", "Spoiled-v0: An observation holds NaN"),
        ("huge", "The loss"),
    ],
)
def test_a_nan_stops_the_run_and_keeps_the_last_good_checkpoint(fault, message):
    overrides = {"env.kwargs.fault": fault, "env.copies": 1, "checkpoint_seconds": 0, "algo.loss": "squared"}
    overrides |= {
        "algo.scale_rewards": False,
        "algo.learning_starts": 20,
        "env.kwargs.step": 30,
        "env.shared": False,
        "probe": False,
    }
    with pytest.raises(InputError, match=f"Stopped at step .* {message}"):
        train(env="Spoiled-v0", algo="dqn", steps=1000, out="run", overrides=overrides)
    assert learning_state("run")["clock"]["steps"] >= 29
    assert abs(sparring.load("run").value([0])) < 10


@pytest.mark.parametrize("failing_write", range(2, 18))
def test_a_disk_that_fills_at_any_write_loses_nothing(monkeypatch, failing_write):
    settings = {
        "env": "CartPole-v1",
        "steps": 24,
        "overrides": {
            "checkpoint_seconds": 0,
            "algo.replay_size": 16,
            "algo.n_step": 3,
            "env.copies": 4,
            "log_every": 4,
        },
    }
    writes = iter(range(1, failing_write))

    def fsync(descriptor):
        if next(writes, None) is None:
            os.ftruncate(descriptor, 5)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as full, pytest.raises(OSError, match="No space"):
        full.setattr(os, "fsync", fsync)
        train(**settings, out="run")
    unbroken = train(**settings)
    assert learning_state(resume("run")) == learning_state(unbroken)
    assert rows("run") == rows(unbroken)


def test_each_frame_is_written_once_and_removed_when_the_replay_drops_it():
    written = {}

    def note(event):
        for path in (event.run / "checkpoint").glob("rows-*"):
            assert written.setdefault(path.name, path.stat().st_mtime_ns) == path.stat().st_mtime_ns

    run = train(
        **CARTPOLE,
        overrides={"checkpoint_seconds": 0, "algo.replay_size": 40, "algo.n_step": 3, "env.batched": False},
        callback=note,
    )
    assert len(written) == 25
    assert len(list((run.path / "checkpoint").glob("rows-*"))) <= 6


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[-1] ^= 1
    path.write_bytes(content)


def rewrite(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda run: shutil.rmtree(run / "checkpoint"), "no checkpoint/"),
        (lambda run: os.truncate(run / "checkpoint/state.safetensors", 999), "checkpoint is damaged"),
        (lambda run: flip_a_bit(run / "checkpoint/state.safetensors"), "checksum"),
        (lambda run: flip_a_bit(next(run.glob("checkpoint/rows-*"))), "checksum"),
        (lambda run: next(run.glob("checkpoint/rows-*")).unlink(), "checkpoint is damaged"),
        (lambda run: (run / "recipe.yaml").unlink(), "not a run folder"),
        (lambda run: os.truncate(run / "recipe.yaml", 20), "recipe.yaml"),
        (lambda run: rewrite(run / "recipe.yaml", "format: 1\ne", "format: 2\ne"), "newer Sparring"),
        (
            lambda run: rewrite(run / "recipe.yaml", "gamma: 0.99", "gamma: 0.5"),
            "algo.gamma was 0.99 and is 0.5",
        ),
    ],
)
def test_a_damaged_or_newer_run_is_explained(damage, message):
    run = train(env="CartPole-v1", algo="dqn", steps=20)
    damage(run.path)
    with pytest.raises(InputError, match=message):
        resume(run, steps=40)


def test_a_run_has_one_writer_at_a_time():
    def intrude(event):
        with pytest.raises(InputError, match="Another process is writing"):
            resume(event.run)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(**CARTPOLE, out="run", callback=intrude)
    assert resume("run").steps >= 200


@pytest.mark.draws
def test_an_interrupted_evaluation_is_done_again():
    def interrupt(event):
        if event.kind == "evaluating":
            raise KeyboardInterrupt

    settings = {**CARTPOLE, "overrides": {"eval.every": 100}}
    with pytest.raises(KeyboardInterrupt):
        train(**settings, out="run", callback=interrupt)
    assert Path("run/scores.png").exists()
    assert rows(resume("run")) == rows(train(**settings))


def test_a_callback_hears_every_row_and_can_stop_the_run():
    heard = []
    with pytest.raises(KeyboardInterrupt):
        train(**CARTPOLE, out="run", callback=lambda event: (heard.append(event), stop_at(100)(event)))
    assert heard[0].kind == "start"
    assert [str(e.metrics["step"]) for e in heard if e.kind == "metrics"] == [
        row["step"] for row in rows("run")
    ]
