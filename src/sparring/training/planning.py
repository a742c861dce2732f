"""The length of a run whose user has given no steps."""

import logging
import time
from contextlib import ExitStack

from sparring.algorithms.catalogue import find_algorithm
from sparring.training.inputs import RunInputs
from sparring.training.recipe import Recipe
from sparring.training.resolving import resolve, with_game_and_algorithm
from sparring.training.trainer import Trainer
from sparring.training.written import WrittenRecipe

log = logging.getLogger(__name__)

SLOW_GAME_SECONDS = 600  # of the game alone, in the usual steps. Only past this does the machine decide them
PILOT_SHARE, PILOT_SECONDS = 0.05, 10  # of the minutes, and at most
PLANNED_SHARE = 0.85  # of the time that is left. Evaluations and checkpoints take the rest


def planned(written: WrittenRecipe, inputs: RunInputs) -> tuple[Recipe, float]:
    """The recipe resolved, and the seconds of its minutes that planning has spent."""
    began, written = time.monotonic(), with_game_and_algorithm(written, inputs)
    written = written.with_defaults(eval={"random": True})
    is_open = "steps" not in written.given and not written.minutes
    recipe = resolve(written.with_defaults(stop_early=written.until is None) if is_open else written, inputs)
    if is_open and (probe := inputs.probe(written)) and recipe.steps:
        steps = recipe.steps
        if steps * probe.step_seconds > SLOW_GAME_SECONDS:
            while steps * probe.step_seconds > SLOW_GAME_SECONDS:
                steps //= 2
            log.info(
                f"The game is slow, so this run has {steps:,} steps. Try --steps {recipe.steps} overnight."
            )
            return _with_steps(
                written.with_defaults(stop_early=recipe.stop_early), steps, recipe, inputs
            ), 0.0
    if not recipe.minutes or recipe.steps is not None or find_algorithm(recipe.algo_name).has_processes:
        return recipe, 0.0
    with ExitStack() as cleanup:
        speed = _speed(
            Trainer(recipe, inputs, cleanup), min(PILOT_SHARE * 60 * recipe.minutes, PILOT_SECONDS)
        )
    if not speed:
        return recipe, 0.0
    spent = min(time.monotonic() - began, 2 * PILOT_SHARE * 60 * recipe.minutes)
    steps = max(1, int(float(f"{speed * PLANNED_SHARE * (60 * recipe.minutes - spent):.2g}")))
    log.info(f"Planned {steps:,} steps, at the {speed:,.0f} a second that were measured.")
    return _with_steps(written, steps, recipe, inputs), spent


def _speed(pilot: Trainer, seconds: float) -> float | None:
    """Steps a second, from whole cycles of play and learning."""
    if len(pilot.algorithm.phases) > 1:
        return None
    began, marks = time.monotonic(), list[tuple[float, int]]()
    while time.monotonic() - began < seconds * (1 if len(marks) > 3 else 2):
        if any(name.endswith(("loss", "error")) for name in pilot.tick()):
            marks.append((time.monotonic(), pilot.clock.steps))
    if len(marks) < 3:  # the first includes compiling
        return None
    (start, before), (end, steps) = marks[len(marks) // 2 - 1 or 1], marks[-1]
    return (steps - before) / max(end - start, 1e-6)


def _with_steps(written: WrittenRecipe, steps: int, timed: Recipe, inputs: RunInputs) -> Recipe:
    """Schedules follow the steps, but what a step costs stays as it was."""
    costs = ("train_every", "batch_size", "rollout", "sequence_length") if written.minutes else ()
    algo = {key: timed.algo[key] for key in costs if key in timed.algo}
    env = {"copies": timed.env.copies} if costs else {}
    again = written.with_defaults(algo=algo, env=env).given | {"steps": steps, "network": timed.network}
    return resolve(WrittenRecipe.read(again), inputs, are_steps_planned=True)
