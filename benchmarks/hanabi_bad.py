"""BAD against plain self-play, at equal moves, inputs and hyperparameters. Name rows, or their beginnings.

Every run has one thread, and is scored on 2,000 fresh games in OpenSpiel.
"""

import sys
from functools import partial
from statistics import fmean

from hanabi import played
from ledger import RUNS, Ledger, finished_run, keep_curve

from sparring.agents.bad_agent import PublicState
from sparring.algorithms.cooperative.bad import BAD
from sparring.core.types import Policy
from sparring.games.hanabi.rules import Rules

SMALL = "openspiel/hanabi(colors=2,hand_size=2,max_information_tokens=3,max_life_tokens=1)"
# The game, its moves, its seeds, and what both methods change of BAD's defaults.
GAMES = {
    "small": (
        SMALL,
        500_000,
        range(20, 30),
        {"env.copies": 256, "algo.rollout": 3840, "algo.batch_size": 512, "algo.entropy_weight.start": 0.15}
        | {"algo.penalty_share.end": 1},
    ),
    "hanabi": ("openspiel/hanabi", 5_000_000, range(20, 23), {}),
    "plain": ("openspiel/hanabi", 5_000_000, range(20, 23), {"env.information_state": False}),
}
METHODS = {
    "ppo": ("ppo", {"algo.shared_torso": True, "algo.trace_decay": 0.8}),
    "bad": ("bad", {}),
    "bad-value": ("bad", {"algo.form": "value"}),
}


class Surprised(Policy):
    """A BAD agent that notes how surprised each belief is by the true hands."""

    def __init__(self, agent):
        self.agent, self.initial_hidden, self.noted = agent, agent.initial_hidden, []

    def choose(self, turn, memory, rng):
        answer = self.agent.choose(turn, memory, rng)
        self.noted.append(self.agent.cross_entropies(PublicState(**answer[2])))
        return answer


def trained(game, method, seed):
    (env, steps, _, changes), (algo, own) = GAMES[game], METHODS[method]
    usual, folder = BAD.defaults(Rules.read({}).spec(1), steps), RUNS / f"{game}-{method}-seed{seed}"
    for key in ("epsilon", "advantage_unit") if algo == "ppo" else ():
        del usual["algo"][key]
    recipe = {"env": usual["env"] | {"id": env}, "algo": usual["algo"] | {"name": algo}, "steps": steps}
    overrides = {"threads": 1, "eval.every": 0, "eval.episodes": 20, **changes, **own}
    run = finished_run(folder, recipe, seed=seed, overrides=overrides, progress=False)
    if algo == "ppo":
        return {"seconds": round(run.seconds)} | played(run.agent)
    if game == "hanabi":
        keep_curve(run.path)
    found = {"seconds": round(run.seconds)} | played(run.agent, policy := Surprised(run.agent))
    return found | {belief: fmean(each[belief] for each in policy.noted) for belief in policy.noted[0]}


ROWS = {
    f"{game}-{method}-seed{seed}": partial(trained, game, method, seed)
    for game, (_, _, seeds, _) in GAMES.items()
    for method in METHODS
    for seed in (seeds if method != "bad-value" else seeds[:3] if game == "small" else ())
}

if __name__ == "__main__":
    ledger = Ledger("hanabi_bad", timings=False)
    for name in ROWS:
        if name.startswith(tuple(sys.argv[1:]) or ""):
            ledger.row(name, ROWS[name])
