"""From the name of a game to the adapter that plays it."""

import inspect
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Literal

import ale_py
import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from sparring.core.errors import InputError, unknown
from sparring.core.imports import find_own, import_extra, import_own
from sparring.core.protocols import Game
from sparring.core.records import Spec
from sparring.core.settings import Count, Settings
from sparring.games import skirmish, spiel, zoo
from sparring.games.atari import AtariGame
from sparring.games.gym import GymGame
from sparring.games.old_gym import modernised
from sparring.games.settings import OLD_GYM, GameSettings
from sparring.games.stacks import Stacked
from sparring.games.workers import Workers

gymnasium.register_envs(ale_py)

Maker = Callable[..., Any]  # makes a game, or is a class of batched games that takes `copies`
Purpose = Literal["training", "evaluation", "video"]
OTHER_FAMILIES = (spiel.PREFIX, zoo.PREFIX, OLD_GYM)  # whose ids Gymnasium does not know


class _TimeLimit(Settings):
    """The one key of env.kwargs that is for Gymnasium, and not for the game."""

    max_episode_steps: Count | None = None


def game_ids() -> list[str]:
    return sorted(gymnasium.registry)


def is_atari(settings: GameSettings) -> bool:
    if settings.id is None or settings.id.startswith(OTHER_FAMILIES):
        return False
    return _registration(settings.id).entry_point == "ale_py.env:AtariEnv"


def describe_game(settings: GameSettings, maker: Maker | None) -> Spec:
    alone = settings.model_copy(update={"copies": 1, "workers": 0})
    with closing(open_game(alone, maker, "training")) as game:
        return game.spec


def open_game(settings: GameSettings, maker: Maker | None, purpose: Purpose, threads: int = 0) -> Game:
    """The game that `settings` names, or that `maker` makes. `threads` is for an emulator; 0 is all."""
    filming = purpose == "video"
    if is_atari(settings):
        return AtariGame(settings, threads or os.cpu_count() or 1, purpose != "training", filming)
    view = settings.preprocessing.given() if settings.preprocessing else {}
    frames = view.pop("frame_stack", 1)
    for key in view:
        raise InputError(
            f"env.preprocessing.{key} is for Atari games. Remove it, or wrap {settings.name} yourself."
        )
    if settings.id is not None and settings.id.startswith(spiel.PREFIX):
        _refuse_workers(settings)
        game = spiel.open_spiel(settings.id, settings.kwargs, settings.copies, purpose == "training")
    elif settings.id == skirmish.ID and "opponent" not in settings.kwargs:
        game = _open_skirmish(settings, filming)
    else:
        game = _open_other(settings, maker, filming)
    return Stacked(game, frames) if frames > 1 else game


def open_env(settings: GameSettings) -> gymnasium.Env[Any, Any]:
    """One copy, as Gymnasium itself makes it."""
    if settings.name.startswith(OLD_GYM):
        return modernised(_make_old(settings.name, dict(settings.kwargs)))
    if settings.name.startswith(OTHER_FAMILIES):
        raise InputError(f"{settings.name} has several seats, and this needs a Gymnasium game of one.")
    return modernised(_make(_registration(settings.name), dict(settings.kwargs), filming=False))


def opener(settings: GameSettings, maker: Maker | None) -> Callable[[], Game]:
    """Opens the game for training on one thread, even in a process where its id was never registered."""
    is_registered = settings.id is not None and not settings.id.startswith(OTHER_FAMILIES)
    return partial(_open_registered, settings, maker, _registration(settings.name) if is_registered else None)


def _open_registered(settings: GameSettings, maker: Maker | None, registration: EnvSpec | None) -> Game:
    if registration:
        if module := settings.name.rpartition(":")[0]:
            import_module(module)
        gymnasium.registry.setdefault(registration.id, registration)
    return open_game(settings, maker, "training", threads=1)


def _open_skirmish(settings: GameSettings, filming: bool) -> Game:
    from sparring.games.skirmish.game import Skirmish

    for key in settings.kwargs:
        raise unknown(f"key in env.kwargs of {settings.name}", key, ["opponent"])
    if settings.workers:
        raise InputError(f"{settings.name} of two seats is batched already. Remove env.workers.")
    return Skirmish(settings.copies, filming)


def _open_other(settings: GameSettings, maker: Maker | None, filming: bool) -> Game:
    kwargs, name = dict(settings.kwargs), settings.name
    if name.startswith(zoo.PREFIX):
        return _open_zoo(settings, _zoo_maker(name), filming)
    if name.startswith(OLD_GYM):
        make = partial(_make_old, name, kwargs)
    elif settings.id is not None:
        make = partial(_make, _registration(settings.id), kwargs, filming)
    elif maker is None:
        raise InputError(f"The game was made by {name} in Python. Pass it again, as env=.")
    elif hasattr(maker, "recv"):
        return maker(settings.copies, **kwargs)
    else:
        if filming and _can_draw(maker):
            kwargs["render_mode"] = "rgb_array"
        _check_arguments(maker, kwargs, name)
        make = partial(maker, **kwargs)
        if "pettingzoo" in sys.modules and zoo.is_zoo(make()):
            return _open_zoo(settings, maker, filming)
    open_copies = partial(GymGame, lambda: modernised(make()), name, pictures=filming)
    if settings.workers and not filming:
        return Workers(open_copies, settings.copies, settings.workers)
    return open_copies(range(settings.copies))


def _make_old(game_id: str, kwargs: dict[str, Any]) -> Any:
    """By a function of the user's, or by an id that the module registers with the old Gym."""
    reference = game_id.removeprefix(OLD_GYM)
    module, colon, name = reference.partition(":")
    if not colon or (name.isidentifier() and not callable(find_own(reference))):
        raise InputError(
            f"{game_id} should name a module, and an id that it registers or a function that makes the game: "
            f"{OLD_GYM}minerl:MineRLTreechop-v0 or {OLD_GYM}my_module:make."
        )
    if name.isidentifier():
        _check_arguments(maker := find_own(reference), kwargs, game_id)
        return maker(**kwargs)
    import_own(module)
    if "gym" not in sys.modules and find_spec("gym") is None:
        raise InputError(f"{game_id} is an id of the package gym, which is not installed.")
    gym = import_module("gym")
    try:
        gym.spec(name)
    except gym.error.Error as error:
        raise InputError(f"{module} does not register {name}: {error}") from None
    return gym.make(name, **kwargs)


def _refuse_workers(settings: GameSettings) -> None:
    if settings.workers:
        raise InputError(f"env.workers is for Gymnasium's games, which {settings.name} is not. Remove it.")


def _zoo_maker(game_id: str) -> Maker:
    import_extra("pettingzoo", "pettingzoo")
    if ":" not in game_id or not callable(maker := find_own(game_id.removeprefix(zoo.PREFIX))):
        raise InputError(f"{game_id} should name a function that makes the game: {zoo.PREFIX}my_module:env.")
    return maker


def _open_zoo(settings: GameSettings, maker: Maker, filming: bool) -> Game:
    _refuse_workers(settings)
    _check_arguments(maker, settings.kwargs, settings.name)
    make = partial(maker, **settings.kwargs)
    if filming and _can_draw(maker, made=make()):
        make = partial(make, render_mode="rgb_array")
    return zoo.ZooGame(make, settings.name, settings.copies)


def _registration(game_id: str) -> EnvSpec:
    module, _, name = game_id.rpartition(":")
    if module:
        import_own(module)
    if name not in gymnasium.registry:
        raise unknown("game", name, gymnasium.registry)
    return gymnasium.registry[name]


@contextmanager
def _needing_packages(registration: EnvSpec) -> Iterator[None]:
    """Gymnasium registers games whose packages it doesn't install. A user's own import error stays."""
    try:
        yield
    except (gymnasium.error.DependencyNotInstalled, ImportError) as error:
        entry = registration.entry_point
        if not (entry if isinstance(entry, str) else entry.__module__).startswith("gymnasium."):
            raise
        raise InputError(f"{registration.id} needs another package: {error}") from None


def _can_draw(creator: Maker, made: object = None) -> bool:
    metadata = getattr(creator if made is None else made, "metadata", None)
    parameters = inspect.signature(creator).parameters.values()
    declared = isinstance(metadata, dict) and "rgb_array" in metadata.get("render_modes", [])
    return any(
        each.name == "render_mode" or (declared and each.kind is each.VAR_KEYWORD) for each in parameters
    )


def _make(registration: EnvSpec, kwargs: dict[str, Any], filming: bool) -> gymnasium.Env[Any, Any]:
    own = {key: value for key, value in kwargs.items() if key not in _TimeLimit.model_fields}
    limit = _TimeLimit.read({key: kwargs[key] for key in kwargs.keys() - own.keys()}, "env.kwargs")
    with _needing_packages(registration):
        entry: Any = registration.entry_point
        creator = load_env_creator(entry) if isinstance(entry, str) else entry
        if filming and _can_draw(creator):
            own["render_mode"] = "rgb_array"
        _check_arguments(creator, registration.kwargs | own, registration.id)
        return gymnasium.make(registration, limit.max_episode_steps, disable_env_checker=True, **own)


def _check_arguments(maker: Maker, kwargs: dict[str, Any], name: str) -> None:
    """A wrong argument is the recipe's fault; any other error in making a game is the game's own."""
    signature = inspect.signature(maker)
    try:
        signature.bind(**kwargs)
    except TypeError as error:
        for key in kwargs:
            if "unexpected" in str(error) and key not in signature.parameters:
                raise unknown(f"key in env.kwargs of {name}", key, signature.parameters) from None
        raise InputError(f"{name} cannot be made from env.kwargs: {error}.") from None
