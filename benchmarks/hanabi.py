"""Hanabi: strict scores over 2,000 fresh games in OpenSpiel. Name rows to run only those.

Every run has one thread, so that rows can run side by side. An interrupted run resumes.
"""

import sys
import time
from contextlib import closing
from functools import partial
from itertools import combinations
from statistics import fmean

from ledger import CURVES, IMAGES, RUNS, Ledger, keep_curve

import sparring
from sparring.agents.bad_agent import PublicState
from sparring.core.types import Policy
from sparring.envs.spiel import open_spiel
from sparring.evaluation.rollouts import play_episodes
from sparring.networks.compute import torch_settings

GAMES, SEEDS = 2000, (10, 11, 12)
SEARCHED_GAMES, HANDS = 300, 256
START = {"init": str(RUNS / "hanabi-seed10")}
# Plain self-play from the same agent, for as many moves as BAD and with its settings.
MORE = {
    **{"algo.penalty_share": 1, "algo.gamma": 0.995, "algo.lr": {"start": 2e-4, "end": 4e-6, "steps": 3e5}},
    **{"env.copies": 256, "algo.rollout": 8192},
    **{"algo.entropy_weight": 0.01, "algo.epochs": 2, "algo.batch_size": 2048, "algo.trace_decay": 0.8},
}
TRAINED = {
    **{f"hanabi-seed{seed}": {"recipe": "hanabi", "seed": seed} for seed in SEEDS},
    "hanabi-rainbow": {"recipe": "hanabi-rainbow"},
    "hanabi-bad": {"recipe": "hanabi-bad", **START},
    "hanabi-bad-value": {"recipe": "hanabi-bad", **START, "overrides": {"algo.form": "value"}},
    "hanabi-more": {"recipe": "hanabi", **START, "steps": 3e5, "overrides": MORE},
    "hanabi-reference": {"recipe": "hanabi-rainbow-reference", "steps": 1_000_000},
    **{
        f"hanabi-{players}-players": {
            "recipe": "hanabi",
            "env": f"openspiel/hanabi(players={players})",
            "steps": 4e6,
            "overrides": {f"algo.{key}.steps": 4e6 for key in ("gamma", "lr", "penalty_share")},
        }
        for players in (3, 4, 5)
    },
}


class Surprised(Policy):
    """A BAD agent that notes how surprised each belief is by the true hands."""

    def __init__(self, agent):
        self.agent, self.initial_hidden, self.noted = agent, agent.initial_hidden, []

    def choose(self, turn, memory, rng):
        answer = self.agent.choose(turn, memory, rng)
        self.noted.append(self.agent.cross_entropies(PublicState(**answer[2])))
        return answer


def scored(evaluation):
    return {"score": evaluation.mean, "ci95": evaluation.ci95, **evaluation.facts}


def run_of(name):
    given, folder = {"seed": SEEDS[0], **TRAINED[name]}, RUNS / name
    given["overrides"] = {"threads": 1, "eval.episodes": 20, **given.get("overrides", {})}
    return sparring.resume(folder) if folder.exists() else sparring.train(**given, out=folder)


def trained(name):
    run = run_of(name)
    keep_curve(run.path)
    result = {"steps": run.steps, "seconds": round(run.seconds)}
    if run.agent.kind != "bad":
        return result | scored(sparring.evaluate(run, episodes=GAMES))
    policy = Surprised(run.agent)
    with closing(open_spiel("openspiel/hanabi", {}, 100)) as game, torch_settings(1, 0):
        result |= scored(play_episodes(policy, game, GAMES, seed=0))
    return result | {belief: fmean(each[belief] for each in policy.noted) for belief in policy.noted[0]}


def together(agent, partner):
    return scored(sparring.evaluate(agent, env="openspiel/hanabi", episodes=GAMES, with_=partner))


def searched(seed):
    """With search and without it, on the same deals."""
    run, began = run_of(f"hanabi-seed{seed}").path, time.process_time()
    with torch_settings(1, 0):
        found = sparring.evaluate(f"{run}@search={HANDS}", episodes=SEARCHED_GAMES)
    seconds = round((time.process_time() - began) / SEARCHED_GAMES, 1)
    without = sparring.evaluate(run, episodes=SEARCHED_GAMES).mean
    return scored(found) | {"without": without, "seconds_a_game": seconds}


ROWS = {
    **{name: partial(trained, name) for name in TRAINED},
    **{f"search-seed{seed}": partial(searched, seed) for seed in SEEDS},
    **{
        f"cross-{one}-{other}": partial(together, RUNS / f"hanabi-seed{one}", RUNS / f"hanabi-seed{other}")
        for one, other in combinations(SEEDS, 2)
    },
    "with-bot": partial(together, RUNS / "hanabi-seed10", "bot:careful"),
    "bot": partial(together, "bot:careful", None),
}

if __name__ == "__main__":
    ledger = Ledger("hanabi", timings=False)
    for name in sys.argv[1:] or ROWS:
        ledger.row(name, ROWS[name])
    drawn = [*CURVES.glob("hanabi-seed*"), *CURVES.glob("hanabi-r*")]
    sparring.plot(*sorted(drawn), out=IMAGES / "hanabi.png")
