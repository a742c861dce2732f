"""What a run tells its callback, and the progress bar that is one such callback."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from sparring.agents.agent import Agent
from sparring.core.errors import InputError
from sparring.envs.facts import NAME, is_number
from sparring.evaluation.score import Score
from sparring.training.metrics import Row
from sparring.training.recipe import Recipe

LINE_SECONDS = 10  # between lines of progress, where there is no terminal to draw a bar on
Kind: TypeAlias = Literal["start", "progress", "evaluating", "metrics", "checkpoint", "end"]


@dataclass(frozen=True)
class Event:
    """The kind "progress" comes a few times a second, and "metrics" with each row of metrics.csv."""

    kind: Kind
    run: Path
    recipe: Recipe
    agent: Agent
    phase: str
    steps: int  # within the phase
    planned: int | None  # for the phase
    seconds: float
    recent_score: float | None  # the mean of the last training episodes
    metrics: Row  # the newest row
    score: Score | None = None  # of the agent as it is now, if it has just been evaluated
    _logged: Row = field(default_factory=dict, repr=False)

    def log(self, name: str, value: Any) -> None:
        """Add a metric of your own: in a "metrics" event to its row, and otherwise to the next."""
        if not (isinstance(name, str) and NAME.fullmatch(name)):
            raise InputError(f"{name!r:.80} cannot name a metric. Use letters, digits, spaces and _ . / -.")
        is_array = hasattr(value, "shape") and math.prod(value.shape) == 1  # of NumPy or PyTorch
        if not is_number(number := value.item() if is_array else value):
            raise InputError(f"The metric '{name}' is {value!r:.80}, but should be one finite number.")
        self._logged[name] = float(number)


Callback: TypeAlias = Callable[[Event], object]


@contextmanager
def progress_display(shown: bool) -> Iterator[Callback]:
    console = Console(stderr=True, quiet=not shown, markup=False, highlight=False, soft_wrap=True)
    columns = (BarColumn(bar_width=20), TextColumn("{task.description}", markup=False))
    bar = Progress(
        *columns,
        console=console,
        refresh_per_second=4,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
    task = bar.add_task("starting", total=None)
    first: Event
    next_line, rating = 0.0, ""

    def show(event: Event) -> None:
        nonlocal first, next_line, rating
        if event.kind == "start":
            first, next_line = event, event.seconds + LINE_SECONDS
            console.print(_opening(event))
        if event.phase != first.phase:
            first = event
        if "rating" in event.metrics:
            rating = f"rating {event.metrics['rating']:+.0f}"
        status, done = _status(event, first, rating)
        bar.update(task, description=status, completed=done or 0, total=None if done is None else 1)
        if event.kind == "metrics" and event.score:
            console.print(f"Evaluation at {event.steps:,} steps: {event.score}{rating and f', {rating}'}")
        if not console.is_terminal and event.seconds >= next_line:
            next_line = event.seconds + LINE_SECONDS
            console.print(status)

    with bar:
        yield show


def _opening(event: Event) -> str:
    recipe = event.recipe
    goal = "" if recipe.until is None else f", until an evaluation reaches {recipe.until:g}"
    verb = "Resuming" if event.steps else "Training"
    return (
        f"{verb} {recipe.algo_name} ({recipe.network.name}) on {recipe.title}{goal}. "
        f"{recipe.device}, {recipe.precision}, threads: {recipe.threads}. Run folder: {event.run}"
    )


def _status(event: Event, first: Event, rating: str) -> tuple[str, float | None]:
    """A line of text, and the share of the run that is done if that is known."""
    recipe = event.recipe
    parts = [f"{event.steps:,} steps" + (" of cloning" if event.phase == "clone" else "")]
    speed = (event.steps - first.steps) / max(event.seconds - first.seconds, 1e-9)
    left = []
    if speed > 0:
        parts.append(f"{speed:,.0f} steps/s")
        left += [(event.planned - event.steps) / speed] if event.planned else []
    if recipe.minutes and first.seconds < 60 * recipe.minutes:
        left.append(60 * recipe.minutes - event.seconds)
    if left:
        minutes, seconds = divmod(max(0, round(min(left))), 60)
        parts.append(f"{'' if recipe.until is None else 'at most '}{minutes}:{seconds:02} left")
    if rating:
        parts.append(rating)
    elif event.recent_score is not None and not event.agent.spec.zero_sum:  # where returns cancel
        parts.append(f"recent return {event.recent_score:.3g}")
    if event.kind == "evaluating":
        parts.append("evaluating")
    return ", ".join(parts), event.seconds / (event.seconds + max(min(left), 1e-9)) if left else None
