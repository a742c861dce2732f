"""How a run is doing: whether it beats random play, and whether it still improves."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from sparring.agents.agent import Agent
from sparring.agents.bots import RandomAgent
from sparring.evaluation.rollouts import Evaluation
from sparring.evaluation.score import Score
from sparring.training.metrics import Row
from sparring.training.recipe import Recipe

LEAST_ROWS, STEADY_EVALUATIONS = 12, 3
LEVEL, RISING = 0.02, 0.05  # changes of the score, as shares of its lead over random play
CLEARLY = 3.5  # standard errors, which chance gives in one run of some thousands
TRAILING = 2  # standard errors. Less would give up early on an agent whose small lead needs many episodes
MOST_EPISODES = 100, 1000, 10_000  # each is played only while the comparison is still close
BASELINE_EPISODES = 50, 500
Play = Callable[[Agent, int], Evaluation]  # of so many episodes, which are the same for every agent


@dataclass(frozen=True)
class Verdict:
    random_score: float
    better_than_random: bool
    advice: str


def has_levelled_off(rows: Sequence[Row], random_score: float) -> bool:
    """Whether the training scores have surely stopped changing, or else the evaluations, above random play.

    The newest evaluation must be as good as training: an agent may be stuck once it no longer explores.
    """
    change, error, score = _trend(rows)
    evaluations = [row for row in rows if "eval_high" in row][-STEADY_EVALUATIONS:]
    margin = LEVEL * (score - random_score)
    if not math.isfinite(error) or (evaluations and evaluations[-1]["eval_high"] < score - margin):
        return False
    ends = [row[end] for row in evaluations for end in ("eval_low", "eval_high")]
    is_steady = len(evaluations) == STEADY_EVALUATIONS and max(ends) - min(ends) < margin
    return is_steady or (abs(change) + 2 * error < margin and change <= 2 * error)


def beats(agent: Agent, score: Score, random: Score, episodes: int, play: Play) -> bool:
    """Unless their intervals are far apart, both play up to so many more `episodes`."""
    if score.mean <= random.mean and not (score.ci95 and random.ci95 and score.ci95[1] > random.ci95[0]):
        return False
    errors = [(each.ci95[1] - each.ci95[0]) / 4 if each.ci95 else math.inf for each in (score, random)]
    if score.mean - random.mean > CLEARLY * math.hypot(*errors):
        return True
    lead, error = _lead(agent, RandomAgent(agent.spec), MOST_EPISODES, episodes, play)
    return lead > CLEARLY * error


def is_no_worse(agent: Agent, baseline: Agent, episodes: int, play: Play) -> bool:
    """Whether it leads by a standard error in up to so many `episodes`, or ties in every one."""
    lead, error = _lead(agent, baseline, BASELINE_EPISODES, episodes, play)
    return lead >= error


def _lead(
    agent: Agent, other: Agent, rounds: Sequence[int], episodes: int, play: Play
) -> tuple[float, float]:
    """Its mean lead and the standard error, in the first of those rounds that settles the matter."""
    for count in sorted({min(max(episodes, 2), most) for most in rounds}):
        ours, theirs = (np.array(play(each, count).returns) for each in (agent, other))
        lead, error = float((ours - theirs).mean()), float((ours - theirs).std(ddof=1)) / math.sqrt(count)
        if not -TRAILING * error < lead <= CLEARLY * error:
            break
    return lead, error


def advice(recipe: Recipe, rows: Sequence[Row], random_score: float, is_better: bool) -> str:
    longer = f"--steps {3 * int(rows[-1]['step'])}"
    if not is_better:
        causes = "; ".join(_likely_causes(recipe, longer))
        game = f"sparring check --env {recipe.env.id}" if recipe.env.id else "sparring.check(env)"
        return (
            f"This is no better than random play, which scores {random_score:.4g}. Likely causes: {causes}. "
            f"To look at the game: {game}"
        )
    (change, error, score), random = _trend(rows), f"Random play scores {random_score:.4g}."
    if not math.isfinite(error) or score <= random_score:
        return random
    if has_levelled_off(rows, random_score) or change + error < RISING * (score - random_score):
        return f"{random} It had levelled off, so more steps are unlikely to help much."
    if change - error > RISING * (score - random_score):
        return f"{random} It was still improving, so more steps should help: try {longer}."
    return f"{random} Its scores vary too much to tell whether more steps would help."


def _likely_causes(recipe: Recipe, longer: str) -> list[str]:
    network = recipe.network
    causes = ["the rewards do not depend on the actions, or the observation lacks what they depend on"]
    if recipe.data:
        return [*causes, "the recorded play is poor, or there is too little of it"]
    if not network.is_recurrent:
        name = "mlp" if network.table else network.name
        causes.append(f"the game needs memory (try --algo ppo --network {name}+memory)")
    if "novelty" in recipe.algo and not (recipe.algo["novelty"] or network.table):
        causes.append("rewards are too rare to be found (try --set algo.novelty=0.1)")
    return [*causes, f"the run was too short (try {longer})"]


def _trend(rows: Sequence[Row]) -> tuple[float, float, float]:
    """The change from the third quarter of the training scores to the fourth, its error, and the fourth."""
    scores = [row["train_score"] for row in rows if "train_score" in row]
    if len(scores) < LEAST_ROWS:
        return 0.0, math.inf, 0.0
    quarter = len(scores) // 4
    before, last = scores[-2 * quarter : -quarter], scores[-quarter:]
    noise = float(np.diff(before + last).var(ddof=1)) / 2  # a steady rise adds nothing to this
    return fmean(last) - fmean(before), math.sqrt(2 * noise / quarter), fmean(last)
