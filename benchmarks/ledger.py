"""Finished rows of a benchmark, kept so that it resumes, and the measurements that several share."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from ale_py import ALEInterface, LoggerMode
from ale_py.vector_env import AtariVectorEnv

import sparring
from sparring.training.summary import machine

HERE = Path(__file__).parent
RUNS = HERE.parent / "runs" / "benchmarks"
CURVES, IMAGES = HERE / "results" / "curves", HERE.parent / "docs" / "images"
SPARRING = [sys.executable, "-m", "sparring"]


class Ledger:
    """results/NAME.jsonl. Timings from other hardware stay in the file, but are measured again."""

    def __init__(self, name, timings=True):
        self.timings = timings
        self.path = HERE / "results" / f"{name}.jsonl"
        self.machine = machine()

    def finished(self):
        return [*map(json.loads, self.path.read_text().splitlines())] if self.path.exists() else []

    def row(self, name, measure):
        """The row of that name, measured now unless it already was."""
        for row in self.finished():
            if row["name"] == name and (not self.timings or row["hardware"] == self.machine["hardware"]):
                break
        else:
            row = {"name": name, **measure(), **self.machine}
            with self.path.open("a") as file:
                print(json.dumps(row), file=file)
        print({key: value for key, value in row.items() if key not in self.machine}, flush=True)
        return row


def finished_run(folder, *recipe, **given):
    """Trained now, or resumed if it was begun before."""
    return sparring.resume(folder) if folder.exists() else sparring.train(*recipe, **given, out=folder)


def keep_curve(run):
    """Copy the two files that `sparring plot` reads."""
    (CURVES / run.name).mkdir(parents=True, exist_ok=True)
    for name in ("recipe.yaml", "metrics.csv"):
        text = (run / name).read_text("utf-8").replace(f"{HERE.parent}{os.sep}", "")  # paths in the clone
        (CURVES / run.name / name).write_text(text, "utf-8")


def timed(*command):
    """Run a whole command that prints JSON. Adds its wall time and its peak resident memory."""
    began, peak = time.perf_counter(), 0
    process = psutil.Popen([str(part) for part in command], stdout=subprocess.PIPE)
    while True:
        try:
            peak = max(peak, process.memory_info().rss)
            output, _ = process.communicate(timeout=0.1)
            break
        except subprocess.TimeoutExpired:
            continue
    seconds = time.perf_counter() - began
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    result = {key: value for key, value in json.loads(output).items() if key != "run"}
    return result | {"seconds": round(seconds, 1), "peak_mb": round(peak / 1e6)}


def training_speed(recipe, warm_up, steps, clock=time.perf_counter, when_warm=lambda: None, **settings):
    """Steps a second through the whole loop, with its metrics."""
    marks = []

    def note(event):
        if event.kind == "metrics":
            marks.append((event.steps, clock()))
            if len(marks) == 1:
                when_warm()
            elif event.steps >= warm_up + steps:
                raise KeyboardInterrupt

    overrides = {"log_every": warm_up, "eval.every": 0, "eval.random": False, "stop_early": False} | settings
    with tempfile.TemporaryDirectory() as folder, suppress(KeyboardInterrupt):
        sparring.train(recipe, out=folder, overrides=overrides, callback=note, progress=False)
    return float(np.divide(*np.subtract(marks[-1], marks[0])))


def emulator_speed(seconds=4):
    """Steps a second of the bare emulator on one core, under random play."""
    ALEInterface.setLoggerMode(LoggerMode.Error)
    env, rng = AtariVectorEnv("pong", 4, num_threads=1), np.random.default_rng(0)
    env.reset(seed=0)
    began, steps = time.perf_counter(), 0
    while (spent := time.perf_counter() - began) < seconds:
        steps += len(env.step(rng.integers(6, size=4))[1])
    return steps / spent


def in_emulator_steps(*command):
    before = emulator_speed()
    result = timed(*command)
    speed = (before + emulator_speed()) / 2
    return result | {"emulator_speed": round(speed), "emulator_steps": round(speed * result["seconds"])}
