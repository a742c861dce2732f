"""Small games with default settings: the score of a whole run, through `sparring.compare`.

Name games to run only those. An interrupted run resumes.
"""

import shutil
import sys
from functools import partial

from ledger import IMAGES, RUNS, Ledger

import sparring

# For each game: its algorithms (none is the default one), its steps (likewise), and the episodes that score.
GAMES = {
    "CartPole-v1": (["dqn", "rainbow", "pqn", "ppo"], None, 100),
    "Pendulum-v1": (["ddpg", "td3", "sac"], 20_000, 100),
    "Acrobot-v1": ([], None, 100),
    "LunarLander-v3": ([], None, 100),
    "FrozenLake-v1": ([], None, 1000),
    "Taxi-v4": ([], None, 1000),
}
FIRST_SEED = 10  # the defaults were chosen on seeds below it


def score(game, algo):
    _, steps, episodes = GAMES[game]
    name = f"{game}-{algo or 'default'}"
    comparison = sparring.compare(
        envs=[game],
        algos=[algo] if algo else [],
        steps=steps,
        episodes=episodes,
        out=RUNS / name,
        overrides={"seed": FIRST_SEED, "eval.episodes": 10},
        progress=False,
    )
    shutil.copy(comparison.path / "curves.png", IMAGES / f"{name.lower()}.png")
    (result,) = comparison.results
    return {"algo": result["name"], **{key: result[key] for key in ("steps", "scores", "seconds")}}


if __name__ == "__main__":
    ledger = Ledger("control", timings=False)
    for game in sys.argv[1:] or GAMES:
        for algo in GAMES[game][0] or [None]:
            ledger.row(f"{game}, {algo or 'default'}", partial(score, game, algo))
