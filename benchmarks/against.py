"""This checkout against another install: against.py LABEL PYTHON [CASE…]

A machine's speed drifts by more than the difference that is sought. So the two train side by side, and take
turns of half a second while the other waits.
"""

import json
import subprocess
import sys
import tempfile
from functools import partial

from ledger import Ledger, timed

SEEDS = (20, 21, 22)
CASES = {
    "pong": "pong --steps 9000 --set log_every=1000 --set eval.episodes=2",
    "hanabi": "hanabi --steps 200000 --set eval.episodes=200",
    "hanabi-bad": "hanabi-bad",
    "four-states": "four-states",
    "CartPole, dqn": "--env CartPole-v1 --algo dqn --steps 30000",
    "CartPole, rainbow": "--env CartPole-v1 --algo rainbow --steps 12000",
    "CartPole, pqn": "--env CartPole-v1 --algo pqn --steps 60000",
    "CartPole, ppo": "--env CartPole-v1 --algo ppo --steps 60000",
    "Pendulum, ddpg": "--env Pendulum-v1 --algo ddpg --steps 6000",
    "Pendulum, td3": "--env Pendulum-v1 --algo td3 --steps 6000",
    "Pendulum, sac": "--env Pendulum-v1 --algo sac --steps 6000",
    "Taxi, q-learning": "--env Taxi-v4 --algo q-learning",
}

# With no flags but --until.
GOALS = {"CartPole-v1": 475, "Pendulum-v1": -180, "Acrobot-v1": -100, "LunarLander-v3": 200}
GOALS |= {"FrozenLake-v1": 0.7, "Taxi-v4": 7.7}
TO_GOAL = """
import json, sys, tempfile, time
import sparring

with tempfile.TemporaryDirectory() as folder:
    game, goal, seed = sys.argv[1], float(sys.argv[2]), int(sys.argv[3])
    run = sparring.train(env=game, until=goal, seed=seed, out=f"{folder}/run", progress=False)
    reached = json.loads((run.path / "summary.json").read_text())["reached_until"]
print(json.dumps([round(time.process_time(), 1), run.steps, reached]))
"""

# For their speed, these need more steps, or they would have only a few turns.
LONGER = {"hanabi": 900_000, "four-states": 50_000, "CartPole, pqn": 180_000, "CartPole, ppo": 130_000}
SPEED_ONLY, MOST_TURNS = ("hanabi-bad",), 60

# A run that waits for its turn, and then reports its steps and the seconds that the turn took.
IN_TURNS = """
import json, sys, time
import sparring
from sparring.cli.main import app

def take_turns(event):
    global began
    if event.kind == "start" or (event.kind == "progress" and time.perf_counter() - began > 0.5):
        print(json.dumps([event.steps, time.perf_counter() - began]), file=sys.__stdout__, flush=True)
        input()
        began = time.perf_counter()

began, train = time.perf_counter(), sparring.train
patched = lambda *arguments, **keywords: train(*arguments, **keywords | {"callback": take_turns})
sparring.train = sys.modules[train.__module__].train = patched
app(sys.argv[1:])
"""


def command(case, seed, out):
    return ["train", *CASES[case].split(), "--set", "eval.every=0", "--seed", str(seed), "--out", out]


def scores(case, other):
    found = {"ours": [], "theirs": []}
    for seed in SEEDS:
        for side, python in zip(found, (sys.executable, other), strict=True):
            with tempfile.TemporaryDirectory() as folder:
                run = timed(python, "-m", "sparring", *command(case, seed, f"{folder}/run"), "--json")
                found[side].append(round(run["score"], 2))
    return found


def goal(game, other):
    """For each seed: the processor's seconds with start-up, the steps, and whether the goal was reached."""
    return {
        side: [
            json.loads(subprocess.check_output([python, "-c", TO_GOAL, game, str(GOALS[game]), str(seed)]))
            for seed in SEEDS
        ]
        for side, python in (("ours", sys.executable), ("theirs", other))
    }


def speed(case, other):
    """Over the turns after the first third of the run, in which learning begins and kernels are compiled."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    longer = ["--steps", str(LONGER[case])] if case in LONGER else []
    with tempfile.TemporaryDirectory() as folder:
        runs = [
            subprocess.Popen(
                [python, "-c", IN_TURNS, *command(case, SEEDS[0], f"{folder}/{side}"), *longer], **pipes
            )
            for side, python in enumerate((sys.executable, other))
        ]
        turns, side = [[json.loads(run.stdout.readline())] for run in runs], 0
        while case not in SPEED_ONLY or len(turns[1]) < MOST_TURNS:
            print(file=runs[side].stdin, flush=True)
            if not (line := runs[side].stdout.readline()).startswith("["):
                break
            turns[side].append(json.loads(line))
            side = 1 - side
        for run in runs:
            run.kill()
            run.wait()
    late = [each[len(each) // 3 :] for each in turns]
    ours, theirs = ((each[-1][0] - each[0][0]) / sum(seconds for _, seconds in each[1:]) for each in late)
    return {
        "speed": round(ours / theirs, 3),
        "ours": round(ours),
        "theirs": round(theirs),
        "turns": len(late[0]),
    }


if __name__ == "__main__":
    label, other, *cases = sys.argv[1:]
    ledger = Ledger("against")
    for case in cases or CASES | GOALS:
        for measure in (goal,) if case in GOALS else (speed,) if case in SPEED_ONLY else (speed, scores):
            ledger.row(f"{case}, {measure.__name__} against {label}", partial(measure, case, other))
