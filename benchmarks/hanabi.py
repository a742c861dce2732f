"""Hanabi: strict scores over 2,000 fresh games in OpenSpiel. Name rows to run only those.

Every run has one thread, so that rows can run side by side. An interrupted run resumes.
"""

import sys
import time
from contextlib import closing
from functools import partial
from itertools import combinations

from ledger import CURVES, IMAGES, RUNS, Ledger, finished_run, keep_curve

import sparring
from sparring.core.translation import in_terms_of
from sparring.envs.spiel import open_spiel
from sparring.envs.views import viewed
from sparring.evaluation.rollouts import play_episodes
from sparring.networks.compute import torch_settings

GAMES, SEEDS = 2000, (10, 11, 12)
SEARCHED_GAMES, HANDS = 300, 64
TRAINED = {
    **{f"hanabi-seed{seed}": {"recipe": "hanabi", "seed": seed} for seed in SEEDS},
    **{
        f"hanabi-{players}-players": {"recipe": "hanabi", "env": f"openspiel/hanabi(players={players})"}
        for players in (3, 4, 5)
    },
    "hanabi-rainbow": {"recipe": "hanabi-rainbow"},
    "hanabi-reference": {"recipe": "hanabi-rainbow-reference", "steps": 1_000_000},
}


def scored(evaluation):
    return {"score": evaluation.mean, "ci95": evaluation.ci95, **evaluation.facts}


def run_of(name):
    given, folder = {"seed": SEEDS[0], **TRAINED[name]}, RUNS / name
    given["overrides"] = {"threads": 1, "eval.episodes": 20, **given.get("overrides", {})}
    return finished_run(folder, **given)


def trained(name):
    run = run_of(name)
    keep_curve(run.path)
    return {"steps": run.steps, "seconds": round(run.seconds)} | played(run.agent)


def played(agent, policy=None):
    """Many games at once, which is several times as quick as `sparring eval`."""
    rules = agent.observation_space.rules
    with closing(open_spiel("openspiel/hanabi", rules, 200)) as game, torch_settings(1, 0):
        return scored(
            play_episodes(policy or agent, viewed(game, in_terms_of(agent.spec, game.spec), None), GAMES, 0)
        )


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
