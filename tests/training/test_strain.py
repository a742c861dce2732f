"""Every algorithm's run is killed, moved, starved of disk and killed again, and loses nothing."""

import contextlib
import errno
import os
import random
import signal
import sys
from functools import partial
from pathlib import Path

import pytest
from built_in import games_in
from tools import die_during, in_a_child, learning_state, rows, train

import sparring
from sparring.algorithms.catalogue import ALGORITHMS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks, to spare each victim its imports")

STEPS, MOVED = 192, Path("déjà vu", "ma course 2")
GAMES = {**dict.fromkeys(["ddpg", "td3"], "Pendulum-v1"), "bad": "openspiel/tiny_hanabi"}
GAMES |= {"alphazero": "openspiel/tic_tac_toe", "cfr": "openspiel/kuhn_poker"}
TINY = {"links": [{"type": "flatten"}, {"type": "dense", "units": 8, "activation": "relu"}]}
SMALL = {"batch_size": 16, "clone_batch_size": 16, "clone_steps": 64, "train_every": 16, "replay_size": 400}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("door")):
        return sparring.record("bot:locksmith", env="sparring/KeyDoor-v0", episodes=20, out="data")


def recipe(algo, data):
    algorithm = ALGORITHMS[algo]
    settings = {key: value for key, value in SMALL.items() if key in algorithm.Config.model_fields}
    source = {"data": str(data.path)} if algorithm.learns_from_data else {}
    game = {"id": "sparring/KeyDoor-v0" if source else GAMES.get(algo, "toys:Echo-v0"), "copies": 16}
    return {
        **source,
        **({"teacher": "random"} if algorithm.has_teacher else {}),
        "env": game,
        "algo": {"name": algo, **settings, **({"replay_size": 2000} if algo == "apex" else {})},
        "network": "table" if algorithm.tabular else TINY,
        "steps": STEPS,
        "log_every": 16,
        "checkpoint_seconds": 0,
    }


def killed(work, dice, algo):
    method = "spawn" if algo == "apex" else "fork"  # Ray hangs in the fork of a process that has used it
    assert (
        in_a_child(die_during, work, dice.randrange(4), dice.uniform(0, 0.02), method=method)
        == -signal.SIGKILL
    )


def filling_disk(writes):
    left = iter(range(writes))

    def fsync(descriptor):
        if next(left, None) is None:
            os.ftruncate(descriptor, 5)
            raise OSError(errno.ENOSPC, "No space left on device")

    return fsync


@pytest.mark.parametrize(
    "algo",
    [
        pytest.param(
            name,
            marks=[
                pytest.mark.game(*games_in(GAMES.get(name, ""))),
                *[pytest.mark.slow] * each.has_processes,
            ],
        )
        for name, each in ALGORITHMS.items()
    ],
)
def test_it_ends_as_an_unbroken_run_does(algo, data, monkeypatch):
    dice, given = random.Random(algo), recipe(algo, data)
    killed(partial(train, given, overrides={"eval.episodes": 1}, out="run"), dice, algo)
    MOVED.parent.mkdir()
    Path("run").rename(MOVED)
    with monkeypatch.context() as full, pytest.raises(OSError, match="No space"):
        full.setattr(os, "fsync", filling_disk(dice.randrange(4)))
        sparring.resume(MOVED, progress=False)
    killed(partial(sparring.resume, MOVED, progress=False), dice, algo)

    assert sparring.resume(MOVED, progress=False).steps >= STEPS
    steps = [int(row["step"]) for row in rows(MOVED)]
    assert steps == sorted(set(steps))
    if not ALGORITHMS[algo].has_processes:  # which race, and so need not repeat
        unbroken = train(given, overrides={"checkpoint_seconds": 99, "eval.episodes": 1})
        assert learning_state(MOVED) == learning_state(unbroken)
        assert rows(MOVED) == rows(unbroken)


def test_a_run_follows_its_data_to_where_it_is_told(data):
    own = sparring.record("bot:locksmith", env="sparring/KeyDoor-v0", episodes=3, out="own")
    run = train(data=own, steps=64, network=TINY)
    own.path.rename("où")
    with pytest.raises(sparring.InputError, match=r"no longer at .*own.*--data"):
        sparring.resume(run, steps=128)
    with pytest.raises(sparring.InputError, match=r"data was '3 episodes of \d+ steps' and is '20 episodes"):
        sparring.resume(run, steps=128, data=data)
    assert sparring.resume(run, steps=128, data="où", progress=False).steps == 128
    assert sparring.resume(run, steps=192, progress=False).steps == 192


def test_other_data_of_the_same_size_is_refused():
    own, other = (
        sparring.record("random", env="Pendulum-v1", episodes=2, seed=n, out=str(n)) for n in (0, 1)
    )
    with pytest.raises(sparring.InputError, match="The data no longer matches"):
        sparring.resume(train(data=own, steps=64, network=TINY), steps=128, data=other)
