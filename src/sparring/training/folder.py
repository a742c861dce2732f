"""The run folder: where it is, who may write to it, and the recipe that opens it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from sparring.core import documents, files
from sparring.core.errors import InputError, check_format
from sparring.training.recipe import Recipe, differences
from sparring.training.written import FORMAT

RECIPE, AGENT, BEST, CHECKPOINT = "recipe.yaml", "agent", "best", "checkpoint"
PLAYED = "played"  # the agent that play made, in a run that has ended with its clone instead
SCORES, SUMMARY, INPUTS, LOCK = "scores.png", "summary.json", "inputs.json", ".lock"
LOCK_SECONDS = 1  # enough to outwait `is_locked`


def check_unused(folder: Path) -> None:
    """A run that was killed before it had written its recipe leaves only files that don't count."""
    if (folder / RECIPE).exists():
        raise InputError(
            f"{folder} already holds a run. Choose another --out, or go on with: sparring resume {folder}"
        )
    leftovers = {LOCK, f".{RECIPE}.partial"}
    if folder.exists() and (
        not folder.is_dir() or any(path.name not in leftovers for path in folder.iterdir())
    ):
        raise InputError(f"{folder} exists and is not an empty folder. Choose another --out.")


def check_ours(folder: Path, marker: str) -> None:
    """A folder of many runs is either new, or one that holds the `marker` file that we begin with."""
    if not (folder / marker).exists():
        check_unused(folder)


def prepare(folder: Path, recipe: Recipe) -> None:
    """Leave a run that `resume` can finish. One that is there already must be this very run."""
    if (folder / RECIPE).exists():
        if changed := differences(read_recipe(folder).plan(), recipe.plan()):
            raise InputError(f"{folder} holds another run: {'; '.join(changed[:3])}. Choose another --out.")
        return
    check_unused(folder)
    files.make_folder(folder)
    write_recipe(folder, recipe)


def check_inputs(folder: Path, stamps: dict[str, str]) -> None:
    """Note what the runs in a folder are made from, and refuse to go on if any of it has changed since."""
    before = files.read_cache(folder / INPUTS) or {}
    for name in (name for name in stamps if before.get(name, stamps[name]) != stamps[name]):
        raise InputError(f"{name} has changed since the runs in {folder} used it. Choose another --out.")
    if stamps.keys() - before.keys():
        files.write_cache(folder / INPUTS, before | stamps)


def new_folder(name: str) -> Path:
    """runs/NAME, or the first of runs/NAME-2, runs/NAME-3, … that is free."""
    files.make_folder(Path("runs"))
    while True:
        with suppress(FileExistsError):  # another process was quicker
            (folder := files.unused(Path("runs", name))).mkdir()
            return folder


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The operating system holds the lock, so it ends with the process however that ends."""
    try:
        held = FileLock(folder / LOCK, timeout=LOCK_SECONDS).acquire()
    except Timeout:
        raise InputError(f"Another process is writing to {folder}. Wait for it, or stop it first.") from None
    with held:
        yield


def is_locked(folder: Path) -> bool:
    """Whether a run is alive in it."""
    if not (folder / LOCK).exists():
        return False
    try:
        with FileLock(folder / LOCK, timeout=0):
            return False
    except Timeout:
        return True


def write_recipe(folder: Path, recipe: Recipe) -> None:
    files.write(folder / RECIPE, documents.dump(recipe.document()))


def read_recipe(folder: Path) -> Recipe:
    path = folder / RECIPE
    if not path.is_file():
        raise InputError(f"{folder} is not a run folder: it has no {RECIPE}.")
    document = documents.read(path)
    check_format(document.get("format"), FORMAT, path)
    try:
        return Recipe.read(document)
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}") from None
