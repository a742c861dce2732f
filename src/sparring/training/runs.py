"""Starting and resuming runs: what `sparring.train` and `sparring.resume` do."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any

from sparring.agents.players import Player
from sparring.agents.storage import CARD
from sparring.algorithms.algorithm import Algorithm
from sparring.algorithms.catalogue import register_class
from sparring.core import files, limits
from sparring.core.errors import InputError
from sparring.core.imports import name_of
from sparring.core.interrupts import stop_requests
from sparring.datasets.dataset import locate
from sparring.envs.catalogue import Maker
from sparring.envs.config import EnvConfig
from sparring.networks.spec.description import Network
from sparring.networks.torso import OwnTorso
from sparring.training import folder
from sparring.training.events import Callback
from sparring.training.inputs import RunInputs, labelled
from sparring.training.loop import Loop
from sparring.training.planning import planned
from sparring.training.recipe import Recipe
from sparring.training.summary import Run
from sparring.training.written import RecipeLike, WrittenRecipe

Data = str | PathLike[str] | Sequence[str | PathLike[str]] | None  # one data set, or several


def train(
    recipe: RecipeLike = None,
    *,
    env: str | Maker | None = None,
    algo: str | type[Algorithm] | None = None,
    network: str | Path | Mapping[str, Any] | None = None,
    critic_network: str | Path | Mapping[str, Any] | None = None,
    torso: OwnTorso | None = None,
    data: Data = None,
    init: str | PathLike[str] | None = None,
    with_: Player | Sequence[Player] | None = None,
    teacher: Player | None = None,
    steps: float | None = None,
    minutes: float | None = None,
    until: float | None = None,
    seed: int | None = None,
    device: str | None = None,
    out: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Run:
    """Train an agent, into a new run folder. The keywords override the recipe.

    `overrides` reaches any key, as in {"algo.lr": 3e-4}. `torso` is a torch.nn.Module of your own,
    to which the algorithm adds its head. `callback` is given each Event of the run. `with_` is one or
    more opponents or partners to train with, beside itself and its past selves. `teacher` is an agent or
    a bot to imitate, which is asked at every step.
    """
    if out is not None:
        folder.check_unused(Path(out))
    if torso is not None and network is not None:
        raise InputError("Give either network or torso, not both.")
    if critic_network is not None:
        critic = Network.named(critic_network).model_dump(mode="json")
        overrides = {"algo.critic_network": critic, **(overrides or {})}
    others, teachers = labelled(with_), labelled(teacher)
    written = WrittenRecipe.of(
        recipe,
        overrides,
        env=None if env is None else EnvConfig.of(env).model_dump(exclude_unset=True),
        algo=register_class(algo) if isinstance(algo, type) else algo,
        network=network if torso is None else _label(torso),
        init=None if init is None else Path(init),
        **{"data": data, "steps": steps, "minutes": minutes, "until": until, "seed": seed, "device": device},
        **{"with": [*others] or None, "teacher": next(iter(teachers), None)},
    )
    with ExitStack() as cleanup:
        inputs = RunInputs(written, env if callable(env) else None, torso, passed=others | teachers)
        cleanup.callback(inputs.close)
        resolved, seconds = planned(written, inputs)
        loop = Loop(resolved, inputs, cleanup)
        loop.take_initial_weights()
        if seconds:
            loop.keep_to_plan(seconds)
        stop = cleanup.enter_context(stop_requests())
        path = folder.new_folder(default_name(recipe, resolved)) if out is None else Path(out)
        files.make_folder(path)
        cleanup.enter_context(folder.locked(path))
        folder.check_unused(path)  # another process may have taken it meanwhile
        folder.write_recipe(path, resolved)
        return loop.run(path, stop, callback, progress)


def resume(
    run: str | PathLike[str],
    *,
    steps: float | None = None,
    env: str | Maker | None = None,
    torso: OwnTorso | None = None,
    data: Data = None,
    with_: Player | Sequence[Player] | None = None,
    teacher: Player | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Run:
    """Finish a run, or extend it to `steps` in all. Schedules keep their length.

    Pass `env`, `torso`, `with_` and `teacher` again if they were objects, and `data` if it has moved.
    """
    path = Path(run)
    folder.read_recipe(path)  # don't leave a lock file in something that is not a run
    with ExitStack() as cleanup:
        cleanup.enter_context(folder.locked(path))
        recipe = folder.read_recipe(path)
        changes = {"steps": steps, "data": data}
        if changes := {key: value for key, value in changes.items() if value is not None}:
            recipe = Recipe.read(recipe.document() | changes)
        for name in (name for name in recipe.datasets if data is None and locate(name) is None):
            raise InputError(f"This run's data set is no longer at {name}. Say where it is now, with --data.")
        saved = path if (path / folder.AGENT / CARD).is_file() else None
        inputs = RunInputs(recipe, _own_game(env, recipe), torso, saved, labelled(with_) | labelled(teacher))
        cleanup.callback(inputs.close)
        if data is not None:
            recipe = recipe.model_copy(update={"data": inputs.data_paths})
        loop = Loop(recipe, inputs, cleanup)
        loop.restore_checkpoint(path)
        if steps is not None:
            loop.extend()
        if changes:
            folder.write_recipe(path, loop.recipe)
        return loop.run(path, cleanup.enter_context(stop_requests()), callback, progress)


def _label(torso: OwnTorso) -> dict[str, str]:
    name = torso if isinstance(torso, str) else name_of(torso)
    return {"name": name[-limits.NAME :], "module": name}


def _own_game(env: str | Maker | None, recipe: Recipe) -> Maker | None:
    """A run goes on with the game that it began with."""
    if env is None or env == recipe.env.id:
        return None
    if recipe.env.id is not None:
        raise InputError(
            f"This run plays {recipe.env.id}. To go on with another game, start a new run with --init."
        )
    if isinstance(env, str):
        raise InputError(
            f"This run's game was made by {recipe.env.name} in Python. Pass it to sparring.resume as env=."
        )
    return env


def default_name(recipe: object, resolved: Recipe) -> str:
    game = resolved.env.name if resolved.env.is_named else resolved.title
    name = Path(recipe).stem if isinstance(recipe, str | Path) else f"{game}-{resolved.algo_name}"
    return files.safe_name(f"{name}-seed{resolved.seed}")
