import os
import threading
import time
from pathlib import Path

import psutil
import pytest
import toys
from tools import command, rows, stop_at, train, weights

import sparring
from sparring import InputError

WORKERS = {"env.copies": 3, "env.workers": 2}


def test_workers_change_nothing_that_is_learned_and_resume_exactly():
    class Unimportable(toys.Echo):
        def step(self, action):
            print("a step")
            return super().step(action)

    settings = {"env": Unimportable, "algo": "sarsa", "steps": 200}
    alone = train(**settings, overrides=WORKERS | {"env.workers": 0, "log_every": 1})
    with pytest.raises(KeyboardInterrupt):
        train(**settings, overrides=WORKERS | {"log_every": 1}, out="shared", callback=stop_at(73))
    shared = sparring.resume("shared", env=Unimportable, progress=False)
    assert (weights(shared), rows(shared)) == (weights(alone), rows(alone))
    assert not psutil.Process().children()


def test_a_worker_that_dies_is_reported():
    Path("r.yaml").write_text("env: {id: toys:Spoiled-v0, copies: 2, workers: 2, kwargs: {fault: exit}}")
    done = command("train", "r.yaml", "--out", "run")
    assert done.returncode == 1
    assert "Stopped at step 598. A worker process of the game died, with the exit status 7" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("fault", "error", "message"),
    [
        ("crash", RuntimeError, "(?s)toys.py.*ZeroDivisionError: a bug"),
        ("shape", InputError, r"step 897.*\(2,\)"),
    ],
)
def test_a_games_errors_come_through(fault, error, message):
    with pytest.raises(error, match=message):
        train(env=lambda: toys.Spoiled(fault), overrides=WORKERS)
    assert not psutil.Process().children()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_of_the_game_does_not_hide_a_workers_death():
    class Forking(toys.Counter):
        def step(self, action):
            if os.fork() == 0:
                while not Path("released").exists():
                    time.sleep(0.05)
            os._exit(3)

    try:
        with pytest.raises(RuntimeError, match="exit status 3"):
            train(env=Forking, overrides={"env.copies": 1, "env.workers": 1})
    finally:
        Path("released").touch()


def test_a_game_that_cannot_travel_is_explained():
    lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be sent to a worker"):
        train(env=lambda: lock and toys.Echo(), overrides=WORKERS)
