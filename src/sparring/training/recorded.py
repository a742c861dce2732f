"""What a data set settles in a recipe: its game, its algorithm, its spaces and its budget."""

import logging
from contextlib import suppress

from gymnasium.spaces import Box

from sparring.algorithms.algorithm import Algorithm
from sparring.algorithms.catalogue import ALGORITHMS, BY_PLAY
from sparring.core import spaces
from sparring.core.errors import InputError
from sparring.core.records import Spec
from sparring.datasets.dataset import Dataset
from sparring.games.catalogue import describe_game
from sparring.games.settings import GameSettings
from sparring.games.stacks import stacked_spec
from sparring.training.drafts import Draft, with_defaults
from sparring.training.recipe import Outline

log = logging.getLogger(__name__)

EPOCHS, LEAST_STEPS, MOST_STEPS = 20, 100_000, 2_000_000  # of a run that names no steps


def with_data(draft: Draft, outline: Outline) -> Draft:
    """The data's own game is taken if it is no user's code, and still has the data's spaces."""
    if outline.data is None:
        return draft
    data = Dataset(outline.data)
    game = data.subject.game
    defaults: Draft = {"algo": {"name": "bc"}}
    if game and outline.env.is_named and game.short_name == outline.env.short_name:
        defaults["env"] = game.model_dump(exclude_defaults=True, exclude={"id", "made_by"})
    elif game and not outline.env.is_named:
        with suppress(InputError):
            if not game.is_own_code and spec_with(data, describe_game(game, None), game):
                defaults["env"] = game.model_dump(exclude_defaults=True)
        if "env" not in defaults:
            log.warning(
                f"The data's game, {game.name}, is not opened, so held-out steps score the run. See --env."
            )
    return with_defaults(draft, defaults) | {"data": str(data.path)}


def check_purpose(name: str, algorithm: type[Algorithm], data: Dataset | None) -> None:
    if algorithm.learns_from_data and data is None:
        raise InputError(f"{name} learns from recorded play. Give it a data set, with --data.")
    if data is not None and not algorithm.learns_from_data:
        others = ", ".join(other for other in ALGORITHMS if other not in BY_PLAY)
        raise InputError(f"{name} learns by playing, and takes no data. These do: {others}.")


def spec_with(data: Dataset | None, game: Spec | None, settings: GameSettings) -> Spec:
    """The game's, which the data must fit; or without a game, the data's own."""
    if data is None:
        if game is None:
            raise InputError("The recipe names neither a game nor a data set.")
        return game
    subject = data.subject
    if game is None:
        spec = Spec(
            subject.observation_space,
            subject.action_space,
            1,
            subject.seats,
            data.flat.masked,
            zero_sum=subject.zero_sum,
        )
        frames = settings.preprocessing and settings.preprocessing.frame_stack
        return stacked_spec(spec, frames) if frames and frames > 1 else spec
    for what, recorded, its in (
        ("observations", subject.observation_space, game.frame_space or game.observation_space),
        ("actions", subject.action_space, game.action_space),
    ):
        if isinstance(its, spaces.Labelled) and not isinstance(recorded, spaces.Labelled):
            its = Box(its.low, its.high, dtype=its.dtype.type)  # other programs do not say whose they are
        if spaces.layout(recorded) != spaces.layout(its):
            raise InputError(f"The data's {what} are {recorded}, but those of {settings.name} are {its}.")
    return game


def budget_for(data: Dataset) -> int:
    return min(max(EPOCHS * data.steps, LEAST_STEPS), MOST_STEPS)
