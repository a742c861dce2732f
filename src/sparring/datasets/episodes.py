"""One seat's part in one game, and what a whole data set says of itself."""

import math
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from gymnasium import Space

from sparring.core import nested, spaces
from sparring.core.errors import InputError, unknown
from sparring.core.nested import Array, Nested
from sparring.core.types import MASK, EnvSpec
from sparring.envs.config import EnvConfig

PLY, DURATION = "ply", "duration"
SOURCES = PEOPLE, BOT, AGENT, UNKNOWN = "people", "bot", "agent", "unknown"


@dataclass(frozen=True)
class Episode:
    """As in Minari, observations and infos have one more row than there are steps."""

    observations: Nested
    actions: Nested
    rewards: Array
    terminated: bool  # or else it was cut short
    infos: dict[str, Any] = field(default_factory=dict)  # MASK, PLY and DURATION, where they are known
    about: dict[str, Any] = field(default_factory=dict)  # player, rating, result, source, game, seat, seed

    def __len__(self) -> int:
        return len(self.rewards)

    @property
    def mask(self) -> Array | None:
        return self.infos.get(MASK)

    @property
    def flat_mask(self) -> Array | None:
        """One row of flags for each step, however the masks are nested."""
        leaves = [np.reshape(leaf, (len(leaf), -1)) for leaf in nested.leaves(self.mask)]
        return None if self.mask is None else np.concatenate(leaves, 1)

    def number(self, key: str, default: float = math.nan) -> float:
        """Other programs may keep anything under our names."""
        try:
            return float(self.about.get(key, default))
        except (TypeError, ValueError):
            return default


@dataclass(frozen=True)
class DatasetSchema:
    """What all the episodes of a data set have in common."""

    observation_space: Space[Any]
    action_space: Space[Any]
    game: EnvConfig | None = None
    seats: int = 1
    zero_sum: bool = False
    observation_names: list[str] | None = None  # of a log's columns
    action_words: list[list[str] | None] | None = None  # for each part of the action that a log had in words
    action_names: list[str] | None = None  # of the columns that a log's action was put together from
    words_guessed: bool = False  # nobody gave their order, so it is the alphabet's

    @classmethod
    def of(cls, spec: EnvSpec, game: EnvConfig) -> Self:
        """A data set holds single frames, whatever stack its players saw."""
        if spec.roles:
            raise InputError(
                "The seats of this game differ in their spaces, and a data set has one pair of them."
            )
        game = game and game.stored().model_copy(update={"information_state": None})  # it holds observations
        return cls(spec.shown_space, spec.action_space, game, spec.seats, spec.zero_sum)

    @property
    def words_by_path(self) -> dict[nested.Path, list[str] | None]:
        paths = nested.by_path(spaces.parts(self.action_space))
        return dict(zip(paths, self.action_words or [None] * len(paths), strict=True))

    def check_words_fit(self, game: str) -> None:
        if self.words_guessed:
            raise InputError(
                f"The data's actions are the words {self.action_words}, and nothing says which of {game}'s "
                "actions each is. Import it again with --words, listing them all in the game's order."
            )

    def to_json(self) -> dict[str, Any]:
        both = {key: spaces.to_json(getattr(self, key)) for key in ("observation_space", "action_space")}
        return vars(self) | both | {"game": self.game and self.game.model_dump(exclude_defaults=True)}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls(
            spaces.from_json(data["observation_space"]),
            spaces.from_json(data["action_space"]),
            game=data["game"] and EnvConfig.model_validate(data["game"]).stored(),
            **{key: data[key] for key in ("seats", "zero_sum", "observation_names", "action_words")},
            **{key: data[key] for key in ("action_names", "words_guessed") if key in data},
        )


def anonymous(source: str) -> dict[str, Any]:
    """What is said about an episode of one seat, whose player is not known."""
    return {"source": source, "player": "", "rating": np.nan, "seat": 0}


def known_source(name: str) -> str:
    if name.lower() not in SOURCES:
        raise unknown("source", name, SOURCES)
    return name.lower()
