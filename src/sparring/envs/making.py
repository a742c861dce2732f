"""Making one copy of a game of Gymnasium, the old Gym or PettingZoo, from its name and `env.kwargs`."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec as Registration
from gymnasium.envs.registration import load_env_creator

from sparring.core.errors import InputError, unknown
from sparring.core.imports import check_extra, find_own, import_extra, import_own
from sparring.core.plugins import all_plugins, register_all_ids
from sparring.core.settings import Count, Settings
from sparring.envs.config import OLD_GYM, PETTINGZOO, EnvConfig, Purpose

Make = Callable[[], Any]  # a new copy on each call. It can be sent to a worker process
WRAPPER_CLASSES = {
    "gymnasium.Wrapper",
    "gymnasium.VectorWrapper",
    "pettingzoo.BaseWrapper",
    "pettingzoo.BaseParallelWrapper",
}


class _TimeLimit(Settings):
    """The one key of env.kwargs that is for Gymnasium, and not for the game."""

    max_episode_steps: Count | None = None


def is_registered(name: str) -> bool:
    """With Gymnasium. A plug-in that is slow to register its ids does so only if need be."""
    all_plugins()
    if name not in gymnasium.registry:
        register_all_ids(name)
    return name in gymnasium.registry


def registration_of(game_id: str) -> Registration:
    module, _, name = game_id.rpartition(":")
    if module:
        register_all_ids()  # it may build on any of them
        import_own(module)
    if name.endswith(".py"):
        raise InputError(
            f"{name} is a file. Name its module and the id that it registers: my_game:MyGame-v0."
        )
    if not is_registered(name):
        # Breakout-v5 is ALE/Breakout-v5 without its namespace, though it is spelled more like Breakout-v4.
        same = [each for each in gymnasium.registry if each.lower().endswith(f"/{name.lower()}")]
        raise unknown(
            "game", game_id, (game_id.removesuffix(name) + each for each in same or gymnasium.registry)
        )
    return gymnasium.registry[name]


def by_id(settings: EnvConfig, filming: bool) -> Make:
    """Of Gymnasium or the old Gym."""
    if settings.name.startswith(OLD_GYM):
        return partial(_make_old, settings.name, settings.kwargs)
    return partial(_make_registered, registration_of(settings.name), settings.kwargs, filming)


def has_vector_entry_point(settings: EnvConfig) -> bool:
    return bool(settings.is_gymnasiums and registration_of(settings.name).vector_entry_point)


def batch_by_id(settings: EnvConfig, purpose: Purpose) -> Any:
    """By its vector entry point, or None. A game that can also be made alone is scored and filmed so."""
    if not has_vector_entry_point(settings):
        return None
    registration = registration_of(settings.name)
    is_bare = not (registration.additional_wrappers or settings.wrappers or settings.workers)
    if registration.entry_point and not (settings.batched and purpose == "training" and is_bare):
        return None
    entry: Any = registration.vector_entry_point
    function = load_env_creator(entry) if isinstance(entry, str) else entry
    kwargs: dict[str, Any] = dict(settings.kwargs)
    try:
        _check_arguments(function, {"num_envs": 1} | registration.kwargs | kwargs, registration.id)
    except InputError:
        if registration.entry_point:
            return None
        raise
    if purpose == "video" and _can_draw(function):
        kwargs["render_mode"] = "rgb_array"
    return gymnasium.make_vec(registration, settings.copies, "vector_entry_point", **kwargs)


def wrapped(env: Any, settings: EnvConfig) -> Any:
    for reference, arguments in settings.wrappings:
        if not callable(wrapper := find_own(reference)):
            raise InputError(
                f"{reference}, in env.wrappers, should be a class or a function that wraps a game."
            )
        _check_arguments(partial(wrapper, env), arguments, reference, "env.wrappers")
        env = wrapper(env, **arguments)
    return env


def check_stored_wrappers(settings: EnvConfig) -> None:
    """An agent or a data set may name only wrappers that Gymnasium or the game has imported already."""
    if settings.wrappers and settings.is_gymnasiums:
        registration = registration_of(settings.name)
        if isinstance(entry := registration.entry_point or registration.vector_entry_point, str):
            load_env_creator(entry)
    elif settings.wrappers and settings.id and ":" in settings.id:
        import_own(settings.id.partition("/")[2].partition(":")[0])
    for reference, _ in settings.wrappings:
        module, _, name = reference.partition(":")
        found = getattr(sys.modules.get(module), name, None)
        kinds = {
            f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in getattr(found, "__mro__", ())
        }
        if not kinds & WRAPPER_CLASSES or "gymnasium.RecordVideo" in kinds:  # which writes files
            raise InputError(
                f"The game has the wrapper {reference}, and no code is imported or run on a file's say-so. "
                f"Import its module yourself, as with --env {module}:{settings.short_name}. If it is no "
                "subclass of Wrapper, it cannot be stored: wrap the game in a function of your own."
            )


def by_function(function: Callable[..., Any], settings: EnvConfig, filming: bool) -> Make:
    kwargs = dict(settings.kwargs)
    if filming and _can_draw(function):
        kwargs["render_mode"] = "rgb_array"
    _check_arguments(function, kwargs, settings.name)
    return partial(function, **kwargs)


def by_zoo_function(function: Callable[..., Any], settings: EnvConfig, filming: bool) -> Make:
    """PettingZoo's functions pass their arguments on, so only a game that is made tells whether it draws."""
    make = by_function(function, settings, filming=False)
    if filming:
        with closing(make()) as made:
            if _can_draw(function, made):
                return partial(function, **settings.kwargs | {"render_mode": "rgb_array"})
    return make


def find_zoo_function(game_id: str) -> Callable[..., Any]:
    import_extra("pettingzoo", "pettingzoo")
    if ":" not in game_id or not callable(function := find_own(game_id.removeprefix(PETTINGZOO))):
        raise InputError(f"{game_id} should name a function that makes the game: {PETTINGZOO}my_module:env.")
    return function


def _make_registered(
    registration: Registration, kwargs: dict[str, Any], filming: bool
) -> gymnasium.Env[Any, Any]:
    own = dict(kwargs)
    limit = _TimeLimit.read({"max_episode_steps": own.pop("max_episode_steps", None)}, "env.kwargs")
    with _needing_packages(registration):
        entry: Any = registration.entry_point
        function = load_env_creator(entry) if isinstance(entry, str) else entry
        if filming and _can_draw(function):
            own["render_mode"] = "rgb_array"
        _check_arguments(function, registration.kwargs | own, registration.id)
        return gymnasium.make(registration, limit.max_episode_steps, disable_env_checker=True, **own)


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
        function = find_own(reference)
        _check_arguments(function, kwargs, game_id)
        return function(**kwargs)
    import_own(module)
    if "gym" not in sys.modules and find_spec("gym") is None:
        raise InputError(f"{game_id} is an id of the package gym, which is not installed.")
    gym = import_module("gym")
    try:
        gym.spec(name)
    except gym.error.Error as error:
        raise InputError(f"{module} does not register {name}: {error}") from None
    return gym.make(name, **kwargs)


@contextmanager
def _needing_packages(registration: Registration) -> Iterator[None]:
    """Gymnasium registers games whose packages it doesn't install. A user's own import error stays."""
    try:
        yield
    except (gymnasium.error.DependencyNotInstalled, ImportError) as error:
        entry = registration.entry_point
        if not (entry if isinstance(entry, str) else entry.__module__).startswith("gymnasium."):
            raise
        if "mujoco" in str(entry):
            check_extra("mujoco", "mujoco")
        raise InputError(f"{registration.id} needs another package: {error}") from None


def _can_draw(function: Callable[..., Any], made: object = None) -> bool:
    metadata = getattr(function if made is None else made, "metadata", None)
    parameters = inspect.signature(function).parameters.values()
    declared = isinstance(metadata, dict) and "rgb_array" in metadata.get("render_modes", [])
    return any(
        each.name == "render_mode" or (declared and each.kind is each.VAR_KEYWORD) for each in parameters
    )


def _check_arguments(
    function: Callable[..., Any], kwargs: dict[str, Any], name: str, where: str = "env.kwargs"
) -> None:
    """A wrong argument is the recipe's fault; any other error in making a game is the game's own."""
    signature = inspect.signature(function)
    try:
        signature.bind(**kwargs)
    except TypeError as error:
        for key in kwargs:
            if "unexpected" in str(error) and key not in signature.parameters:
                raise unknown(f"key in {where} of {name}", key, signature.parameters) from None
        raise InputError(f"{name} cannot be made from {where}: {error}.") from None
