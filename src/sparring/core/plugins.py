"""The registry of games. Generic code names no game, and asks here what a game offers.

A plug-in is a module that registers a `GamePlugin` when it is imported: each folder of `sparring.games`, and
each module that an installed package lists under the entry point group `sparring.games`.
"""

import logging
import pkgutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from sparring.core.errors import InputError, failing_on_exit

log = logging.getLogger(__name__)

GROUP = "sparring.games"  # the group of entry points, and the package of the built-in games
FOLDERS = RECIPES, NETWORKS, COMPETITIONS = "recipes", "networks", "competitions"
Lazy = Callable[..., Any] | str  # a function or a class; or "module:name", which is imported at first use


@dataclass(frozen=True)
class GamePlugin:
    """All that is particular to a game. Every part is optional.

        gymnasium.register("Catch-v0", "catch.env:Catch")
        sparring.GamePlugin(__name__, envs=["Catch-v0"], bots={"follower": ".bots:follow"}).register()

    Every command imports the plug-in's module, so name heavy code by a string. One that begins with a dot is
    relative to the module's package. In a package, the YAML files in `recipes/`, `networks/` and
    `competitions/` beside the module become built-in names.
    """

    module: str  # its `__name__`
    _: KW_ONLY
    # The ids that it is about, such as "openspiel/hanabi". A Gymnasium entry point stands for all its ids.
    envs: Sequence[str] = ()
    registered_by: str | None = None  # a module whose import registers them, once an id is not found
    id_prefix: str = ""  # with which all those ids begin, so that no other id imports that module
    # (EnvConfig, purpose, threads) -> a batched VectorEnv, or None to leave it to the generic adapter.
    vector_env: Lazy | None = None
    # The defaults of env.preprocessing, if that VectorEnv does its own.
    preprocessing: Mapping[str, int] = field(default_factory=dict)
    describe: Lazy | None = None  # (EnvSpec) -> EnvSpec, with what an adapter cannot see, such as symmetries
    recipe: str | None = None  # for a run that names no algorithm
    defaults: Mapping[str, Any] = field(default_factory=dict)  # part of a recipe, for any run
    # Each is `bot:NAME`: a function (observation) -> action, which gets `mask=` if it takes one; or a Bot.
    bots: Mapping[str, Lazy] = field(default_factory=dict)
    ladder: Mapping[str, Lazy] = field(default_factory=dict)  # more bots, unlisted: a ladder's by default
    # What a network can read by that name: (space) -> their number, and (space) -> a module that gives them.
    features: Mapping[str, tuple[Lazy, Lazy]] = field(default_factory=dict)
    importer: Lazy | None = None  # an Importer of its recorded games
    hidden_packages: Sequence[str] = ()  # in which a competition's entry could play without being metered
    # These go by the label of the observation space, since a saved agent or a data set may have no more.
    network: str | None = None  # the default
    # (its information space, OpenSpiel's states, seats) -> a batch, where OpenSpiel itself gives none
    information_states: Lazy | None = None
    private_information: Lazy | None = None  # (EnvSpec) -> a PrivateInformation for BAD, or None
    search: Lazy | None = None  # (agent, N) -> the agent of `@search=N`, where its kind has no search
    # (OpenSpiel's state, EnvSpec, the mover's hidden state, the seat of a person or None) -> lines of text
    commentary: Lazy | None = None

    def register(self) -> None:
        import_module(GROUP)  # the built-in games come first, so that a clash leaves out the newcomer
        for other in _registered.values():
            if other.module != self.module and (both := self._names() & other._names()):
                raise InputError(f"{self.module} offers '{min(both)}', as {other.module} does. Rename it.")
        _registered[self.module, *self.envs] = self

    def load(self, lazy: Lazy) -> Any:
        if not isinstance(lazy, str):
            return lazy
        try:
            return pkgutil.resolve_name(f"{self._package}{lazy}" if lazy.startswith(".") else lazy)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"The game plug-in {self.module} cannot load '{lazy}': {error}.") from error

    def call(self, lazy: Lazy | None, *arguments: Any) -> Any:
        """None if it does not offer that part."""
        return None if lazy is None else self.load(lazy)(*arguments)

    def documents(self, folder: str) -> list[Path]:
        file = self._package and sys.modules[self.module].__file__
        return [*Path(file).with_name(folder).glob("*.yaml")] if file else []

    @property
    def _package(self) -> str:
        return getattr(sys.modules.get(self.module), "__package__", None) or ""

    def _names(self) -> set[str]:
        files = (f"{folder}/{path.stem}" for folder in FOLDERS for path in self.documents(folder))
        return {*self.envs, *(f"bot:{name}" for name in (*self.bots, *self.ladder)), *self.features, *files}


_registered: dict[tuple[str, ...], GamePlugin] = {}


def all_plugins() -> list[GamePlugin]:
    _discover()
    return [*_registered.values()]


def find_plugin(*names: object) -> GamePlugin:
    """The one that has any of those names among its `envs`, or else one that offers nothing."""
    return next((each for each in all_plugins() if any(name in each.envs for name in names)), GamePlugin(""))


def plugin_of_space(space: object) -> GamePlugin:
    """Of the game that an observation space is labelled with."""
    label = getattr(space, "game", None)
    return find_plugin(label, f"openspiel/{label}")


def register_all_ids(wanted: str = "") -> None:
    """Those that have a prefix are registered only if the `wanted` id has it."""
    for plugin in all_plugins():
        if plugin.registered_by and wanted.lower().startswith(plugin.id_prefix.lower()):
            plugin.load(plugin.registered_by)


@cache
def _discover() -> None:
    import_module(GROUP)
    for entry in sorted(metadata.entry_points(group=GROUP), key=lambda entry: entry.name):
        try:
            with failing_on_exit():
                entry.load()
        except Exception as error:  # another package's fault must not stop every command
            log.warning(
                f"The game plug-in '{entry.name}' is left out, since importing {entry.value} failed with "
                f"{error!r}. Mend or uninstall the package {entry.dist and entry.dist.name}."
            )
