"""From the name of a game to the adapter that plays it."""

import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from importlib import import_module
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec as Registration

from sparring.core.errors import InputError, failing_on_exit
from sparring.core.plugins import GamePlugin, find_plugin, register_all_ids
from sparring.core.seeds import seeded
from sparring.core.types import EnvSpec, VectorEnv
from sparring.envs import making, spiel, zoo
from sparring.envs.config import OPENSPIEL, PETTINGZOO, SEVERAL_SEATS, EnvConfig, Purpose
from sparring.envs.frame_stack import FrameStack
from sparring.envs.gym import GymVectorEnv
from sparring.envs.old_gym import modernised
from sparring.envs.remote.game import NO_PICTURES, RemoteGame
from sparring.envs.subprocess import SubprocessVectorEnv
from sparring.envs.vector import GymBatch
from sparring.envs.zoo_copies import is_zoo

Maker = Callable[..., Any]  # makes a game, or is a class of batched games that takes `copies`


def game_ids() -> list[str]:
    register_all_ids()
    return sorted(gymnasium.registry)


def plugin_of(settings: EnvConfig) -> GamePlugin:
    if registration := _registration(settings):
        return find_plugin(registration.id, registration.entry_point)
    return find_plugin(settings.id and settings.id.partition("(")[0])


def describe_game(settings: EnvConfig, maker: Maker | None) -> EnvSpec:
    alone = settings.model_copy(update={"copies": 1, "workers": 0, "batched": None})
    with seeded(0), closing(make_vector_env(alone, maker, "training")) as game:
        return game.spec


@failing_on_exit()
def make_vector_env(
    settings: EnvConfig, maker: Maker | None, purpose: Purpose, threads: int = 0
) -> VectorEnv:
    """The game that `settings` names, or that `maker` makes. `threads` is for an emulator; 0 is all."""
    plugin = plugin_of(settings)
    game: VectorEnv | None = plugin.call(plugin.vector_env, settings, purpose, threads or os.cpu_count() or 1)
    if (game or settings.name.startswith(OPENSPIEL)) and (settings.wrappers or settings.ignore):
        raise InputError(
            f"env.wrappers and env.ignore are for games of Gymnasium and PettingZoo, and {settings.name} is "
            "played directly. Remove them, or pass a function that makes the game."
        )
    if game and plugin.preprocessing:
        return game
    view = settings.preprocessing.given() if settings.preprocessing else {}
    frames = view.pop("frame_stack", 1)
    if view:
        raise InputError(
            f"env.preprocessing.{min(view)} is for games that preprocess their own screens. "
            f"Remove it, or wrap {settings.name} yourself."
        )
    filming = purpose == "video"
    if game:
        _refuse_workers(settings)
    elif settings.id is None:
        game = _open_own(settings, maker, filming)
    elif settings.is_remote:
        _refuse_workers(settings)
        if filming:  # before anyone is made to start it
            raise InputError(NO_PICTURES)
        game = RemoteGame(settings)
    elif settings.id.startswith(OPENSPIEL):
        _refuse_workers(settings)
        game = spiel.open_spiel(settings.id, settings.kwargs, settings.copies)
    else:
        if settings.id.startswith(PETTINGZOO):
            game = _open_zoo(
                settings, making.by_zoo_function(making.find_zoo_function(settings.id), settings, filming)
            )
        elif (batch := making.batch_by_id(settings, purpose)) is not None:
            game = _open_batch(settings, batch)
        else:
            game = _open_gym(settings, making.by_id(settings, filming), filming)
        game.spec = plugin.call(plugin.describe, game.spec) or game.spec
    return FrameStack(game, frames) if frames > 1 else game


def make_env(settings: EnvConfig) -> gymnasium.Env[Any, Any]:
    """One copy, as Gymnasium itself makes it."""
    if settings.name.startswith(SEVERAL_SEATS):
        raise InputError(f"{settings.name} has several seats, and this needs a Gymnasium game of one.")
    make = making.by_id(settings, filming=False)
    return _wrapped(make, settings)


def opener(settings: EnvConfig, maker: Maker | None) -> Callable[[], VectorEnv]:
    """Opens the game for training on one thread, even in a process where its id was never registered."""
    return partial(_open_anywhere, settings, maker, _registration(settings))


def _registration(settings: EnvConfig) -> Registration | None:
    """None for a game that has no id of Gymnasium's."""
    return making.registration_of(settings.name) if settings.is_gymnasiums else None


def _open_anywhere(settings: EnvConfig, maker: Maker | None, registration: Registration | None) -> VectorEnv:
    if registration:
        if module := settings.name.rpartition(":")[0]:
            import_module(module)
        gymnasium.registry.setdefault(registration.id, registration)
    return make_vector_env(settings, maker, "training", threads=1)


def _open_own(settings: EnvConfig, maker: Maker | None, filming: bool) -> VectorEnv:
    if maker is None:
        raise InputError(f"The game was made by {settings.name} in Python. Pass it again, as env=.")
    register_all_ids()  # it may build on any of them
    if hasattr(maker, "recv"):
        return maker(settings.copies, **settings.kwargs)
    make = making.by_function(maker, settings, filming)
    if isinstance(first := make(), gymnasium.vector.VectorEnv):
        return _open_batch(settings, first)
    if is_zoo(first) and filming:
        first.close()
        return _open_zoo(settings, making.by_zoo_function(maker, settings, filming))
    if settings.workers and not (filming or is_zoo(first)):
        getattr(first, "close", list)()
        return _open_gym(settings, make, filming)
    unused = [first]

    def made() -> Any:
        return unused.pop() if unused else make()

    return _open_zoo(settings, made) if is_zoo(first) else _open_gym(settings, made, filming)


def _open_batch(settings: EnvConfig, batch: Any) -> VectorEnv:
    with ExitStack() as if_refused:
        if_refused.callback(batch.close)
        _refuse_workers(settings)
        game = GymBatch(making.wrapped(batch, settings), settings.name, settings.ignore)
        if_refused.pop_all()
    return game


def _wrapped(make: making.Make, settings: EnvConfig) -> Any:
    return making.wrapped(modernised(make()), settings)


def _open_gym(settings: EnvConfig, make: making.Make, filming: bool) -> VectorEnv:
    settings.check_single_copies()  # even an id that can make a batch may have come to this
    one = partial(_wrapped, make, settings)
    open_copies = partial(GymVectorEnv, one, settings.name, filming=filming, ignore=settings.ignore)
    if settings.workers and not filming:
        return SubprocessVectorEnv(open_copies, settings.copies, settings.workers)
    return open_copies(range(settings.copies))


def _open_zoo(settings: EnvConfig, make: making.Make) -> VectorEnv:
    _refuse_workers(settings)
    return zoo.ZooVectorEnv(
        lambda: making.wrapped(make(), settings), settings.name, settings.copies, settings.ignore
    )


def _refuse_workers(settings: EnvConfig) -> None:
    if settings.workers:
        raise InputError(f"env.workers is for Gymnasium's games, and {settings.name} is batched. Remove it.")
