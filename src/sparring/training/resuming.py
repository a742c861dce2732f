"""What a run must find in its folder before it may go on from there."""

from pathlib import Path
from typing import Any

from sparring.core.errors import InputError
from sparring.datasets.dataset import fingerprint_of, fingerprints_agree
from sparring.training.folder import AGENT, CHECKPOINT, RECIPE, SUMMARY
from sparring.training.inputs import RunInputs
from sparring.training.metrics import CSV
from sparring.training.recipe import Recipe, differences


def learning_part(recipe: Recipe, inputs: RunInputs, copies: int) -> dict[str, Any]:
    """What a checkpoint must agree with. Data sets go by their content, so that they may be moved."""
    sizes = " and ".join(f"{each.episodes:,} episodes of {each.steps:,} steps" for each in inputs.datasets)
    stamps = " ".join(fingerprint_of(each.path) for each in inputs.datasets)
    return recipe.learning_part() | {"data": sizes or None, "data_stamp": stamps, "copies": copies}


def check_unchanged(was: dict[str, Any], now: dict[str, Any], folder: Path) -> None:
    """Of the learning parts of a checkpoint and of the run that would resume it."""
    if fingerprints_agree(was.get("data_stamp", ""), now["data_stamp"]):
        was = was | {"data_stamp": now["data_stamp"]}
    changed = differences(was, now)
    if changed and not differences(was | {"copies": now["copies"]}, now):
        raise InputError(
            f"The game had {was['copies']} agents or copies, and now has {now['copies']}. Give it as many as "
            "before, or start a new run from this one's agent with --init."
        )
    if changed:
        subject = "The data" if all(change.startswith("data") for change in changed) else folder / RECIPE
        raise InputError(
            f"{subject} no longer matches the run's checkpoint: {'; '.join(changed)}. "
            "Change it back, or start a new run from this one's agent with --init."
        )


def check_nothing_to_lose(folder: Path) -> None:
    """A run that was killed before its first checkpoint may start over, but no other."""
    if any((folder / name).exists() for name in (AGENT, CSV, SUMMARY)):
        raise InputError(
            f"{folder} has no {CHECKPOINT}/ to go on from, and starting over would overwrite "
            f"its agent. Start a new run from that agent, with --init {folder}."
        )
