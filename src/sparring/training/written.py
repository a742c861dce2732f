"""A recipe as written: a file or a mapping, with the flags and overrides that change it."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, JsonValue

from sparring.algorithms.algorithm import ClusterSettings
from sparring.algorithms.catalogue import find_algorithm, find_entry
from sparring.core import documents, limits, plugins
from sparring.core.documents import Document
from sparring.core.errors import InputError, check_format
from sparring.core.settings import Count, Positive, Real, Settings, Share, Whole, lower_case, plain
from sparring.datasets.reducing import ReductionSettings
from sparring.envs.config import EnvConfig, OneOrMore
from sparring.networks.spec.description import NETWORKS, Network

log = logging.getLogger(__name__)

FORMAT = 1  # of a recipe, and so of the run folder that holds it
RECIPES = documents.BuiltIn("recipe", plugins.RECIPES, Path(__file__).parents[1] / "recipes")
RecipeLike: TypeAlias = str | Path | Mapping[str, Any] | None  # a built-in name, a file, or its content


def _one_or_more(data: object) -> object:
    names = data if isinstance(data, list) else [data]
    if data is not None and not (names and all(isinstance(name, str) for name in names)):
        raise ValueError("should name a data set, or be a list of such names")
    return data


class PoolSettings(Settings):
    """Of past selves, to train against beside any given agents."""

    size: Annotated[Whole, Field(le=limits.ENTRANTS)] = 10
    every: Count = 10_000  # steps between two that join it
    self_play: Share = 0.4  # of the episodes, in which the learner takes every seat


class WrittenRecipe(Settings):
    """It may leave anything open. Parts that depend on the game are checked only when it is resolved."""

    format: int = FORMAT
    env: EnvConfig = Field(default_factory=EnvConfig)
    algo: dict[str, JsonValue] = Field(default_factory=dict)
    network: Any = None
    data: Annotated[str | list[str] | None, BeforeValidator(_one_or_more)] = None
    reduce_actions: ReductionSettings | None = None
    init: str | None = None
    teacher: str | None = None  # that is asked what it would do
    others: Annotated[list[str] | None, OneOrMore] = Field(None, alias="with")  # opponents or partners
    pool: PoolSettings | None = None
    steps: Whole | None = None  # 0 stops where play would begin
    minutes: Positive | None = None
    until: Real | None = None
    stop_early: bool = False  # once the score has levelled off. A run with no budget does
    probe: bool = True  # whether random play may find out what the recipe leaves open
    seed: Whole = 0
    eval: Any = None
    log_every: Any = None
    checkpoint_seconds: Annotated[Real, Field(ge=0)] = 30.0
    device: Annotated[Literal["auto", "cpu", "cuda", "mps"], lower_case] = "auto"
    precision: Annotated[Literal["auto", "float32", "bfloat16"], lower_case] = "auto"
    threads: Annotated[Whole, Field(le=limits.THREADS)] = 0  # 0 chooses
    cluster: ClusterSettings | None = None
    tune: dict[str, JsonValue] | None = None  # for `sparring tune` alone

    @classmethod
    def of(cls, recipe: RecipeLike = None, overrides: Mapping[str, Any] | None = None, **flags: Any) -> Self:
        """Later wins: the recipe, its variant for the network, the flags that are not None, the overrides."""
        document, overrides = read_document(recipe), plain(overrides or {})
        flags = _long_form(plain({key: value for key, value in flags.items() if value is not None}))
        variants = document.pop("by_network", {})
        network = overrides.get("network", flags.get("network", document.get("network")))
        if not isinstance(variants, dict) or not all(isinstance(each, dict) for each in variants.values()):
            raise InputError("by_network should map the names of networks to parts of a recipe.")
        if isinstance(network, str) and (variant := variants.get(network, variants.get(network.lower()))):
            document = _change(document, _long_form(variant))
        document = _change(document, flags)
        for key, value in overrides.items():
            if key.startswith("network.") and not isinstance(document.get("network"), dict):
                if document.get("network") is None:
                    raise InputError(f"To set {key}, say which network it changes, as with --network mlp.")
                document["network"] = Network.named(document["network"]).model_dump(mode="json")
            document = (
                _set(document, key, value) if "." in key else _change(document, _long_form({key: value}))
            )
        return cls.read(document)

    @property
    def given(self) -> Document:
        """Without what it leaves open."""
        return self.model_dump(exclude_unset=True)

    def with_defaults(self, **defaults: Any) -> Self:
        """A default network is taken whole or not at all; other mappings are filled in key by key."""
        return self.read(_merge(defaults, self.given) | {"network": self.network or defaults.get("network")})

    @property
    def datasets(self) -> list[str]:
        return [self.data] if isinstance(self.data, str) else self.data or []

    @property
    def algo_name(self) -> str:
        return str(self.algo.get("name"))

    def hyperparameters(self) -> Settings:
        given = {key: value for key, value in self.algo.items() if key != "name"}
        return find_algorithm(self.algo_name).Config.read(given, "algo")


def read_document(recipe: RecipeLike) -> Document:
    """It is not yet checked, since a flag may replace any part. A file's paths count from its own folder."""
    if recipe is None or isinstance(recipe, Mapping):
        return _long_form(plain(recipe or {}))
    path = RECIPES.find(recipe)
    document = documents.read(path)
    check_format(document.get("format", FORMAT), FORMAT, path)
    document = _long_form(document)
    for part, key in ((document, "network"), (document.get("algo", {}), "critic_network")):
        name = part.get(key)
        if isinstance(name, str) and name not in NETWORKS.paths and (path.parent / name).is_file():
            part[key] = str(path.parent / name)

    def found(name: Any) -> Any:
        return str(path.parent / name) if isinstance(name, str) and (path.parent / name).is_dir() else name

    if data := document.get("data"):
        document["data"] = [*map(found, data)] if isinstance(data, list) else found(data)
    return document


def _long_form(document: Document) -> Document:
    """`env: X` and `algo: Y` are short for `env: {id: X}` and `algo: {name: Y}`."""
    document = dict(document)
    if isinstance(switch := document.get("reduce_actions"), bool):
        document["reduce_actions"] = {} if switch else None
    for part, key in (("env", "id"), ("algo", "name")):
        if isinstance(document.get(part), str):
            document[part] = {key: document[part]}
        elif not isinstance(document.get(part, {}), dict):
            raise InputError(
                f"{part} is {document[part]!r}, but should be a name or a mapping of keys to values."
            )
    return document


def _change(document: Document, changes: Document) -> Document:
    """Merge, but without what belonged to a game, an algorithm or a network that is being replaced."""
    document = {key: value for key, value in document.items() if key != "network" or key not in changes}
    env, new_env = document.get("env", {}), changes.get("env", {})
    identity = ("id", "made_by")
    if any(key in new_env for key in identity) and any(env.get(key) != new_env.get(key) for key in identity):
        gone = (*identity, "kwargs") if any(key in env for key in identity) else identity
        document["env"] = {key: value for key, value in env.items() if key not in gone}
    algo, name = document.get("algo", {}), changes.get("algo", {}).get("name")
    if isinstance(name, str) and algo.get("name", name) != name:
        known = {"name", *find_algorithm(name).Config.model_fields}
        if (old := str(algo["name"])).lower() != name.lower():
            known -= {*find_entry(old).defining_settings, *find_entry(name).defining_settings}
        document["algo"] = {key: value for key, value in algo.items() if key in known}
        if dropped := [key for key in algo if key not in known]:
            log.warning(f"For {name}, these settings of the recipe are dropped: {', '.join(dropped)}.")
    return _merge(document, changes)


def _merge(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return {**under, **{key: _merge(under.get(key), value) for key, value in over.items()}}


def _set(tree: Any, path: str, value: Any, within: str = "") -> Any:
    """A copy of `tree` with the value at a dotted path. A number in the path is a place in a list."""
    key, _, rest = path.partition(".")
    if not isinstance(tree, dict | list | None):
        raise InputError(
            f"Cannot set {within}{key}: {within[:-1]} is {tree!r}. Set all of {within[:-1]} at once."
        )
    if not isinstance(tree, list):
        tree = tree or {}
        return {**tree, key: _set(tree.get(key), rest, value, f"{within}{key}.") if rest else value}
    if not key.isdecimal() or int(key) >= len(tree):
        raise InputError(f"Cannot set {within}{key}: {within[:-1]} is a list of {len(tree)}, counted from 0.")
    changed = _set(tree[int(key)], rest, value, f"{within}{key}.") if rest else value
    return [*tree[: int(key)], changed, *tree[int(key) + 1 :]]
