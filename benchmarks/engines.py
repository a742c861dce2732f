"""Games in other processes: the socket's speed, the sample games, and the levels of a Connect Four agent.

    python benchmarks/engines.py [--seeds 10 11 12] [speed] [samples] [levels]

It needs node, mcs, mono and godot3-server. The speed is a timing, so run nothing beside it.
"""

import argparse
import logging
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from functools import partial

import gymnasium
import numpy as np
from ledger import HERE, RUNS, Ledger

import sparring
from sparring.envs.catalogue import make_vector_env
from sparring.envs.config import EnvConfig

ENGINES, FOLDER, SCORING_SEED = HERE.parent / "examples" / "engines", RUNS / "engines", 1234
AGENTS, TICKS, ROUNDS = 64, 2000, 5
SAMPLES = {  # as in the guide
    "cartpole": (["node", str(ENGINES / "node" / "cartpole.js")], {"steps": 150_000}),
    "courier": (["mono", str(FOLDER / "courier.exe")], {"steps": 60_000}),
    "chase": (["godot3-server", "-s", str(ENGINES / "godot" / "chase.gd")], {"steps": 60_000, "algo": "ppo"}),
}


def speed():
    """Random play, with the actions drawn beforehand, in alternating rounds."""
    actions, plain = np.random.default_rng(0).integers(2, size=(TICKS, AGENTS)), gymnasium.make("CartPole-v1")

    def over_the_socket():
        for action in actions:
            game.send({"push": action})
            game.recv()

    def in_gymnasium():
        for action in actions.ravel().tolist():
            if any(plain.step(action)[2:4]):
                plain.reset()

    def rate(play):
        began = time.perf_counter()
        play()
        return actions.size / (time.perf_counter() - began)

    settings = EnvConfig(id="remote", command=SAMPLES["cartpole"][0], kwargs={"agents": AGENTS})
    with closing(make_vector_env(settings, None, "training")) as game:
        game.start(0), plain.reset(seed=0)
        ours, theirs = np.array([(rate(over_the_socket), rate(in_gymnasium)) for _ in range(ROUNDS)]).T
    medians = {"socket": round(statistics.median(ours)), "gymnasium": round(statistics.median(theirs))}
    return medians | {"ratios": sorted((ours / theirs).round(2).tolist())}


def sample(name, seed):
    command, flags = SAMPLES[name]
    if name == "courier":
        subprocess.run(["mcs", *(ENGINES / "csharp").glob("*.cs"), f"-out:{command[1]}"], check=True)
    game = {"env": "remote", "overrides": {"env.command": command}}
    with tempfile.TemporaryDirectory() as out:
        run = sparring.train(**game, **flags, seed=seed, out=out, progress=False)
        ours, random = (
            sparring.evaluate(each, **game, episodes=200, seed=SCORING_SEED) for each in (run, "random")
        )
    return {"score": round(ours.mean, 3), "random": round(random.mean, 3), "seconds": round(run.seconds)}


def levels(seed):
    """Each export then plays a league of its own, on other games than `levels` has seen."""
    game, against = "openspiel/connect_four", "bot:mcts-10"
    if not (run := FOLDER / "connect_four").exists():
        sparring.train(env=game, steps=60_000, out=run, overrides={"threads": 1}, progress=False)
    with tempfile.TemporaryDirectory() as out:
        found = sparring.levels(run, against=against, out=f"{out}/levels", seed=seed).levels
        play = partial(sparring.league, games=400, seed=SCORING_SEED + seed, out=f"{out}/league")
        return {"won": [round(float(play(each.model, against).win_rate[0, 1]), 4) for each in found]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["speed", "samples", "levels"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[10, 11, 12])
    given, ledger = parser.parse_args(), Ledger("engines", timings=False)
    logging.disable(logging.WARNING)
    FOLDER.mkdir(parents=True, exist_ok=True)
    if "speed" in given.parts:
        ledger.row("speed", speed)
    for seed in given.seeds:
        for name in SAMPLES if "samples" in given.parts else ():
            ledger.row(f"{name}, seed {seed}", partial(sample, name, seed))
        if "levels" in given.parts:
            ledger.row(f"levels, seed {seed}", partial(levels, seed))
