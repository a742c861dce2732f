"""A recipe resolved: nothing in it is left open, so training it again repeats the run."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue

from sparring.core import limits
from sparring.core.settings import Count, Settings, Whole
from sparring.envs.config import EnvConfig
from sparring.evaluation.episodes import Episodes
from sparring.networks.spec.description import Network
from sparring.training.written import WrittenRecipe

MACHINE = {"device", "precision", "threads", "cluster"}
STOPPING, REPORTING = {"steps", "minutes", "until", "stop_early"}, {"eval", "log_every", "checkpoint_seconds"}
ADJUSTABLE = {
    "format",
    "tune",
    "probe",
    *MACHINE,
    *STOPPING,
    *REPORTING,
}  # a run's recipe.yaml may be edited in these
ADJUSTABLE_ENV: Any = {"shared", "command", "timeout"}


class EvalSettings(Settings):
    every: Whole  # 0 evaluates only at the end
    episodes: Episodes = 20
    other: str | None = Field(None, alias="with")  # a partner or an opponent, in place of the agent itself
    random: bool = False  # whether random play is scored too, to judge the agent by. `train` does
    race_to: Count | None = None  # in a game won by the first side to score this many points

    def balance_at_goal(self, until: float | None) -> float:
        """The reward_balance of a race that ends with the score `until`; play that good is evaluated."""
        if until is None or self.race_to is None:
            return math.inf
        return until / max(2 * self.race_to - abs(until), self.race_to)


class Recipe(WrittenRecipe):
    env: EnvConfig
    algo: dict[str, JsonValue]
    network: Network
    steps: Whole | None
    eval: EvalSettings
    log_every: Count
    precision: Literal["float32", "bfloat16"]
    threads: Annotated[Count, Field(le=limits.THREADS)]

    @property
    def title(self) -> str:
        """Of its game or, if it has none, of its data."""
        return self.env.title if self.env.is_named or not self.data else Path(self.datasets[0]).name

    def document(self) -> dict[str, Any]:
        """What recipe.yaml holds. A null among the algorithm's settings is a choice, so it stays."""
        document = {**self.model_dump(mode="json", exclude_none=True), "algo": self.algo, "steps": self.steps}
        if self.reduce_actions:
            document["reduce_actions"] = self.reduce_actions.model_dump(mode="json")
        return document

    def learning_part(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude=dict.fromkeys(ADJUSTABLE, True) | {"env": ADJUSTABLE_ENV})

    def plan(self) -> dict[str, Any]:
        """What makes two runs the same experiment."""
        return {**self.learning_part(), "steps": self.steps, "eval": {"with": self.eval.other}}


def differences(before: Any, now: Any, key: str = "") -> list[str]:
    """Where `now` departs from `before`. A key that a later release has added is no departure."""
    if isinstance(before, list) and isinstance(now, list) and len(before) == len(now):
        before, now = dict(enumerate(before)), dict(enumerate(now))
    if isinstance(before, dict) and isinstance(now, dict):
        names = before | now if key.startswith(".env.kwargs") else before  # users' own
        return [
            found for name in names for found in differences(before.get(name), now.get(name), f"{key}.{name}")
        ]
    return [] if before == now else [f"{key[1:]} was {before!r:.60} and is {now!r:.60}"]
