"""What a recipe only names, opened once, and the `Setup` that an algorithm gets of it."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Dict

from sparring.agents import saving
from sparring.agents.players import Player, at_game, is_bot, known_agent, names_of
from sparring.algorithms.algorithm import ClusterSettings, Setup, Traits
from sparring.algorithms.catalogue import find_algorithm
from sparring.algorithms.spaces import is_plain
from sparring.core import nested, spaces
from sparring.core.codec import Codec
from sparring.core.errors import InputError
from sparring.core.matching import check_match, check_stacks, looks_inferred
from sparring.core.seeds import derive
from sparring.core.translation import in_terms_of, needs_origins, with_origins
from sparring.core.types import EnvSpec, VectorEnv
from sparring.datasets.dataset import Dataset, fingerprint_of
from sparring.datasets.episodes import DatasetSchema
from sparring.datasets.recorder import newest_frames
from sparring.datasets.reducing import learn_reduction, relabelled
from sparring.datasets.views import joined, translated
from sparring.envs.catalogue import Maker, opener
from sparring.envs.config import EnvConfig
from sparring.envs.frame_stack import stacked_spec
from sparring.envs.views import open_viewed, viewed
from sparring.networks import compute
from sparring.networks.spec.readings import is_pixels, simple_parts
from sparring.networks.torso import OwnTorso
from sparring.training.games import Games
from sparring.training.probe import MOST_STEPS, Probe
from sparring.training.recipe import Recipe
from sparring.training.written import WrittenRecipe

log = logging.getLogger(__name__)

DATA_ROWS = 5000  # from which the kind of its observations is found


class RunInputs:
    """A run's data sets, the agent whose weights it starts from, and the user's own game and torso."""

    def __init__(
        self,
        recipe: WrittenRecipe,
        make_env: Maker | None = None,
        torso: OwnTorso | None = None,
        saved: Path | None = None,
        passed: Mapping[str, Player] | None = None,
    ) -> None:
        """`saved` is the agent of a run that is being resumed, and `passed` the others that have no name."""
        self._passed = passed or {}
        self.games, self.torso = Games(make_env, recipe.seed), torso
        self.datasets = [Dataset(name) for name in recipe.datasets]
        self.data = joined(self.datasets) if self.datasets else None
        self.start = saving.card_of(agent) if (agent := saved or recipe.init) else None
        self.reduction = self.start.reduction if self.start else None  # or else it is learned, at first need
        self.steps_kept: float | None = None  # the share of the data that the reduction keeps
        self._probe: Probe | None = None
        self.say: Callable[[str], None] = cache(log.info)  # once, however often the recipe is resolved

    @property
    def data_paths(self) -> str | list[str]:
        """As a recipe holds them: in full, so that it means the same in any folder."""
        paths = [str(each.path) for each in self.datasets]
        return paths if len(paths) > 1 else paths[0]

    def spec(self, recipe: WrittenRecipe) -> EnvSpec:
        """As the algorithm will see it."""
        game = self.games.spec(recipe.env) if recipe.env.is_named else None
        return self._reduced(self._common_spec(game, recipe.env), recipe)

    def close(self) -> None:
        self.games.close()

    def probe(self, recipe: WrittenRecipe) -> Probe | None:
        """None where there is data to go by, or the spaces say it all. It takes a tenth of a run at most."""
        if self.data or recipe.env.information_state or not (recipe.probe and recipe.env.is_named):
            return None
        if not all(map(is_plain, self.games.spec(recipe.env).each_role)):
            return None
        most = MOST_STEPS if recipe.steps is None else min(MOST_STEPS, recipe.steps // 10)
        self._probe = self._probe or Probe.of(recipe.env, self.games, most)
        return self._probe

    def observations(self, recipe: WrittenRecipe) -> nested.Nested:
        """Some of the data's, or of random play, in order. None if there are none to be had."""
        if not self.data:
            probe = self.probe(recipe)
            return probe.steps.observation if probe and not probe.spec.roles else None
        spec = self._common_spec(self.games.spec(recipe.env) if recipe.env.is_named else None, recipe.env)
        if not is_plain(spec):
            return None
        column = translated(self.data, data_spec(self.data), spec).flat.columns["observation"]
        seen = nested.apply(np.array, nested.take(column, slice(DATA_ROWS)))
        if spec.frame_space is None:
            return seen
        return nested.apply(lambda leaf: leaf[:, None].repeat(spec.frame_stack, 1), seen)

    def player(self, name: str, keyword: str = "with_") -> Player:
        if is_label(name) and name not in self._passed:
            raise InputError(f"This run plays with {name}, from Python. Pass it again, as {keyword}=.")
        return self._passed.get(name, name)

    def setup(self, recipe: Recipe, traits: Traits, game: VectorEnv | None) -> tuple[Setup, VectorEnv | None]:
        """With the game as the algorithm sees it. Under an action reduction, neither has other actions."""
        whole = self._common_spec(game.spec if game else None, recipe.env)
        if traits.normalize and needs_origins(whole) and not self.start:
            whole = with_origins(whole, self._first_observations(whole, game, derive(recipe.seed, "origins")))
        spec = self._reduced(whole, recipe)
        data = self.data and translated(self.data, data_spec(self.data), whole)
        if self.reduction:
            if data:
                data, self.steps_kept = relabelled(data, self.reduction)
            whose = f", those of {recipe.init}" if recipe.init else ""
            share = "" if data is None else f", which keep {self.steps_kept:.1%} of the demonstrated steps"
            log.info(f"Reduced the actions to {len(self.reduction)}{whose}{share}.")
        if self.torso is None and ":" in (recipe.network.module or ""):
            self.torso = recipe.network.module
        more_copies = partial(open_viewed, opener(recipe.env, self.games.maker), whole, self.reduction)
        teacher = known_agent(self.player(recipe.teacher, "teacher"), self.torso) if recipe.teacher else None
        setup = Setup(
            spec,
            recipe.network,
            _compute_of(recipe, spec),
            derive(recipe.seed, "algorithm"),
            self.torso,
            inherited=self.start.config if self.start and recipe.init else None,
            make_vector_env=more_copies if game else None,
            data=data if find_algorithm(recipe.algo_name).learns_from_data else None,
            cluster=recipe.cluster or ClusterSettings(),
            teacher=at_game(teacher, replace(spec, origins={}), recipe.title) if teacher else None,
        )
        return setup, game and viewed(game, whole, self.reduction)

    def _common_spec(self, game: EnvSpec | None, env: EnvConfig) -> EnvSpec:
        """Of the game, the data and any inherited weights, whose own spaces come first."""
        spec = spec_with(self.data, game, env)
        if self.start and env.information_state is not None:
            if env.information_state != (reads := spaces.is_information_state(self.start.spec.shown_space)):
                what = "information states" if reads else "observations"
                raise InputError(f"The agent {self.start.path} reads {what}. Remove env.information_state.")
        elif env.information_state:
            if spec.information_space is None or spec.frame_space is not None or self.data:
                raise InputError(
                    "env.information_state is for OpenSpiel's games that give one, with no frame stack and "
                    "no data. Remove it."
                )
            spec = replace(spec, observation_space=spec.information_space)
        saving.check_storable(spec)
        if start := self.start:
            name = env.name if game else "the data"
            if spec.inferred:
                check_match(spec, start.spec, "The data's", f"the agent {start.path}")
            else:
                check_match(start.spec, spec, "The agent's", name)
            check_stacks(start.spec, spec, name)
            spec = replace(in_terms_of(start.spec, spec), names=start.spec.names)
        return _with_names_of(self.data.schema, spec) if self.data else spec

    def _reduced(self, spec: EnvSpec, recipe: WrittenRecipe) -> EnvSpec:
        if recipe.reduce_actions and self.reduction is None:
            if self.start:
                raise InputError(
                    f"The agent {self.start.path} has all of its game's actions, so this run cannot reduce "
                    "them. Leave out --init, or --set reduce_actions=false."
                )
            if self.data is None:
                raise InputError("reduce_actions learns from recorded play. Give it a data set, with --data.")
            self.reduction = learn_reduction(self.data, spec.action_space, recipe.reduce_actions)
        return self.reduction.spec(spec) if self.reduction else spec

    def _first_observations(self, spec: EnvSpec, game: VectorEnv | None, seed: int) -> nested.Nested:
        if self.data:
            return nested.take(self.data.flat.columns["observation"], slice(1))
        assert game
        turns, codec, rng = [game.start(seed)], Codec(spec.action_space), np.random.default_rng(seed)
        for _ in range(2 * spec.seats if spec.roles else 0):  # so that each role gets a look
            game.send(codec.random(len(turns[-1]), turns[-1].mask, rng))
            turns.append(game.recv()[0])
        return newest_frames(spec, nested.concatenate([turn.observation for turn in turns]))


def spec_with(data: Dataset | None, game: EnvSpec | None, settings: EnvConfig) -> EnvSpec:
    """The game's, which the data must fit; or without a game, the data's own."""
    if data is None:
        if game is None:
            raise InputError("The recipe names neither a game nor a data set.")
        return game
    if game is None:
        frames = settings.preprocessing and settings.preprocessing.frame_stack
        return stacked_spec(data_spec(data), frames) if frames and frames > 1 else data_spec(data)
    check_match(data_spec(data), game, "The data's", settings.name)
    data.schema.check_words_fit(settings.name)
    return game


def labelled(players: Player | Sequence[Player] | None) -> dict[str, Player]:
    """Each by what a recipe calls it. One that is no name or path gets a label, which is never imported."""
    listed: Any = [] if players is None else players if isinstance(players, list | tuple) else [players]
    return {
        name if isinstance(each, str | PathLike) else f"<{name}>": each
        for name, each in zip(names_of(listed), listed, strict=True)
    }


def is_label(name: str) -> bool:
    return name.startswith("<") and name.endswith(">")


def stamps_of(*recipes: Recipe) -> dict[str, str]:
    """Checksums of the files that they name: their data sets, and the agents that they use."""
    named = [
        name for each in recipes for name in (each.init, each.teacher, each.eval.other, *(each.others or ()))
    ]
    agents = {name for name in named if name and not is_bot(name)}
    stamps = {name: fingerprint_of(Dataset(name).path) for each in recipes for name in each.datasets}
    return stamps | {name: str(saving.stamp_of_agent(name)) for name in sorted(agents)}


def data_spec(data: Dataset) -> EnvSpec:
    schema = data.schema
    return EnvSpec(
        schema.observation_space,
        schema.action_space,
        seats=schema.seats,
        masked=data.flat.masked,
        zero_sum=schema.zero_sum,
        inferred=schema.game is None and looks_inferred(schema.observation_space),
    )


def _with_names_of(log: DatasetSchema, spec: EnvSpec) -> EnvSpec:
    """A network reads columns and gives actions by their places, so any names that it has must stay."""
    words = dict(zip(nested.by_path(spaces.parts(log.action_space)), log.action_words or (), strict=False))
    in_order = [words.get(path) for path in nested.by_path(spaces.parts(spec.action_space))]
    names = dict(spec.names)
    for key, flag, given, space in (
        ("observation_names", "--obs", log.observation_names, log.observation_space),
        ("action_names", "--action", log.action_names, log.action_space),
        ("action_words", "--words", in_order if words else None, None),
    ):
        ours, theirs = _folded(names.get(key)), _folded(given)
        goes_by_place = min(len(ours), len(theirs)) > 1 and not isinstance(space, Dict)
        # If both are in their game's order, each may call things what it likes.
        is_renamed = log.game and not spec.inferred and sorted(ours) != sorted(theirs)
        if goes_by_place and ours != theirs and not is_renamed:
            raise InputError(
                f"The agent learned from the {key.replace('_', ' ')} {names[key]}, but the data has {given}. "
                f"Import the log again with the agent's, as {flag}, or leave out --init."
            )
        names |= {key: given} if given else {}
    return replace(spec, names=names)


def _folded(names: list[Any] | None) -> list[str]:
    """Action words come as a list for each part of the action."""
    lists = ([each] if isinstance(each, str) else each or [] for each in names or [])
    return [name.strip().casefold() for each in lists for name in each]


def may_use_graphs(algo: str, spec: EnvSpec, device: str) -> bool:
    """A graph would freeze any Python number that a user's own loss reads."""
    kind = find_algorithm(algo)
    has_pixels = any(map(is_pixels, simple_parts(spec.observation_space).values()))
    suits_device = device == "cuda" or (device == "cpu" and not (kind.has_processes or has_pixels))
    return suits_device and kind.__module__.startswith("sparring.")


def _compute_of(recipe: Recipe, spec: EnvSpec) -> compute.Compute:
    device, bfloat16 = compute.choose_device(recipe.device), recipe.precision == "bfloat16"
    graphs = may_use_graphs(recipe.algo_name, spec, device) and not (device == "cpu" and bfloat16)
    return compute.Compute(torch.device(device), bfloat16, graphs)
