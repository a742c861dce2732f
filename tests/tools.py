"""Short ways to run and inspect the product."""

import csv
import itertools
import logging
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import psutil
import torch

import sparring
from sparring.algorithms.algorithm import Setup
from sparring.algorithms.catalogue import ALGORITHMS, find_entry
from sparring.buffers.collector import Collector
from sparring.cli.main import main
from sparring.core.types import Experience, Journal, Policy
from sparring.envs.gym import GymVectorEnv
from sparring.networks.compute import Compute
from sparring.networks.spec.description import Network
from sparring.training.checkpoints import Checkpoints

TESTS = Path(__file__).parent
CPU = torch.device("cpu")
DEVICE = os.environ.get("SPARRING_TEST_DEVICE", "cpu")  # of `train`
PATIENCE = 300  # seconds
QUIET = {"eval.every": 0, "eval.episodes": 2}


def train(recipe=None, *, overrides=(), **keywords):
    """sparring.train with little evaluation."""
    keywords = {"device": DEVICE, "progress": False, **keywords}
    return sparring.train(recipe, overrides=QUIET | dict(overrides), **keywords)


def start(*arguments, **options):
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join([str(TESTS), str(TESTS.parent / "src")]),
        "PYTHONUTF8": "1",
    }
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    return subprocess.Popen(
        [sys.executable, "-m", "sparring", *map(str, arguments)], env=environment, **pipes, **options
    )


def finish(process):
    out, err = process.communicate(timeout=PATIENCE)
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def command(*arguments, **options):
    """In a process of its own. Where it can, that is a fork, which spares it seconds of imports."""
    if options or sys.platform != "linux" or torch.cuda.is_available():  # CUDA does not survive a fork
        return finish(start(*arguments, **options))
    with TemporaryFile("w+", encoding="utf-8") as out, TemporaryFile("w+", encoding="utf-8") as err:
        status = in_a_child(_as_the_command, arguments, out, err)
        out.seek(0), err.seek(0)
        return subprocess.CompletedProcess(arguments, status, out.read(), err.read())


def in_a_child(function, *arguments, method="fork"):
    """Gives its exit status."""
    child = multiprocessing.get_context(method).Process(target=function, args=arguments)
    child.start()
    child.join(PATIENCE)
    child.kill()
    child.join()
    return child.exitcode


def die_during(work, checkpoint, delay):
    """By SIGKILL, so many seconds after that one of the run's checkpoints."""
    checkpoints, death = itertools.count(), threading.Timer(delay, os.kill, (os.getpid(), signal.SIGKILL))

    def arm(event):
        if event.kind == "checkpoint" and next(checkpoints) == checkpoint:
            death.start()

    work(callback=arm)
    death.run()


def _as_the_command(arguments, out, err):
    for number, file in enumerate((out, err), 1):
        os.dup2(file.fileno(), number)
    sys.argv, sys.stdout, sys.stderr = ["sparring", *map(str, arguments)], out, err
    logging.root.handlers.clear()
    main()


def rows(run, without=("seconds",)):
    with (Path(run) / "metrics.csv").open(newline="") as file:
        return [
            {key: value for key, value in row.items() if key not in without} for row in csv.DictReader(file)
        ]


def weights(run):
    return (Path(run) / "agent" / "weights.safetensors").read_bytes()


def learning_state(run):
    """All of a checkpoint that the future depends on, in a form that == can compare."""
    state = Checkpoints(Path(run) / "checkpoint").load()
    return plain({key: value for key, value in state.items() if key not in ("progress", "window")})


def plain(value):
    if isinstance(value, Journal):
        return [
            [column[row].tobytes() for column in columns]
            for _, columns in value.pieces(value.start)
            for row in range(len(columns[0]))
        ]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and np.isnan(value):
        return "NaN"
    return (value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value


def stop_at(steps):
    """A callback that interrupts a run at its first row of metrics from `steps` on."""

    def callback(event):
        if event.kind == "metrics" and event.steps >= steps:
            raise KeyboardInterrupt

    return callback


class Always(Policy):
    def __init__(self, action):
        self.action = action

    def choose(self, turn, hidden, rng):
        return np.full(len(turn), self.action), None, None


def experiences(game, ticks, policy=None):
    """What playing gives, tick by tick. `game` is a batched game, or makes a Gymnasium one."""
    play = Collector(GymVectorEnv(game, "toy", range(1)) if callable(game) else game, seed=0)
    found = []
    for _ in range(ticks):
        play.send(policy or Always(0))
        found.append(play.recv().experience)
    return found


def step(
    observation,
    reward,
    following,
    *,
    first=False,
    terminated=False,
    truncated=False,
    stream=0,
    action=0,
    mask=None,
    extras=None,
):
    """One transition between observations that are single numbers."""
    return Experience(
        stream=np.array([stream]),
        first=np.array([first]),
        observation=np.array([[observation]], np.float32),
        mask=None if mask is None else np.ones((1, len(mask)), bool),
        action=np.array([action]),
        extras=extras,
        reward=np.array([reward], float),
        next_observation=np.array([[following]], np.float32),
        next_mask=None if mask is None else np.array([mask], bool),
        terminated=np.array([terminated]),
        truncated=np.array([truncated]),
        duration=np.array([1]),
    )


def build(algo, spec, network, torso=None, **settings):
    algorithm = ALGORITHMS[algo]
    config = algorithm.Config.read({**find_entry(algo).defaults(spec, 1000)["algo"], **settings})
    return algorithm(config, Setup(spec, Network.named(network), Compute(CPU), seed=0, torso=torso))


def workers_left():
    """Other tests may have left multiprocessing's resource tracker, which lasts as long as this process."""
    children = psutil.Process().children()
    return [each for each in children if "resource_tracker" not in " ".join(each.cmdline())]
