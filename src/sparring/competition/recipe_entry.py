"""The `train` and `load` of an entry that is only a recipe."""

import logging
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import torch

from sparring.agents import saving
from sparring.algorithms.catalogue import find_algorithm
from sparring.competition.entry_process import MakeEnv
from sparring.core.errors import BudgetSpent
from sparring.core.settings import Whole, checked
from sparring.training import folder, runs, written
from sparring.training.events import Event

SHARE_OF_TIME = 0.85  # the rest is for making the run, and for saving its agent
RESERVE_SECONDS = 120  # at most
OVERRULED = ("init", "teacher", "until", "eval", "cluster", "tune", "data")


def train(make_env: MakeEnv, data: Path | None, out: Path) -> None:
    """The rules choose the game, the data, the seed and the limits. The recipe chooses the rest."""
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    recipe = written.read_document(Path(folder.RECIPE).absolute())
    name = recipe.get("algo", {}).get("name")
    algorithm = find_algorithm(name) if isinstance(name, str) else None
    wants_data = (
        recipe.get("data")
        or recipe.get("reduce_actions") is not None
        or (algorithm and algorithm.learns_from_data)
    )
    allowed = {key: value for key, value in recipe.items() if key not in OVERRULED}
    allowed["env"] = {
        key: value for key, value in recipe.get("env", {}).items() if key in ("copies", "preprocessing")
    }
    if wants_data and not algorithm:  # the game is named by the rules, which is no wish to play it
        allowed["algo"] = recipe.get("algo", {}) | {"name": "bc"}
    elif not algorithm or algorithm.plays:
        # Default schedules stretch over the steps, so those must fit the budget.
        steps = checked("steps", allowed.get("steps"), Whole | None)
        allowed["steps"] = make_env.steps if steps is None else min(steps, make_env.steps)
    minutes = max(SHARE_OF_TIME * make_env.minutes, make_env.minutes - RESERVE_SECONDS / 60)
    events: list[Event] = []

    def on_event(event: Event) -> None:
        events[:] = [event]
        if event.kind == "evaluating":  # the run's last act, which would only spend frames
            raise BudgetSpent

    with suppress(BudgetSpent):
        runs.train(
            allowed,
            env=make_env,
            data=data if wants_data else None,
            minutes=minutes,
            seed=make_env.seed,
            device="cpu",
            out=out,
            overrides={
                "eval.every": 0,
                "eval.random": False,
                "probe": False,
                "threads": torch.get_num_threads(),
            },
            callback=on_event,
        )
    events[0].agent.save(out / folder.AGENT)


class Repeatable:
    """An agent whose sampled actions are the same each time that it is scored."""

    def __init__(self, out: Path) -> None:
        torso = saving.card_of(out).config.get("network", {}).get("module")
        self._agent, self._episodes = saving.load(out, torso=torso), count()

    def reset(self) -> None:
        self._agent.reset(seed=next(self._episodes))

    def act(self, observation: Any, mask: Any = None) -> Any:
        return self._agent.act(observation, mask)


load = Repeatable
