"""The sizes of a game of Hanabi, and where each thing stands in its canonical observation.

A card is numbered colour × ranks + rank, both from 0. Players are numbered from the observer.
"""

from enum import IntEnum, auto
from functools import cached_property
from itertools import accumulate
from typing import Annotated, Any, Self

import numpy as np
from gymnasium.spaces import Discrete
from pydantic import Field

from sparring.core.errors import InputError
from sparring.core.nested import Array, Nested
from sparring.core.settings import Count, Settings
from sparring.core.spaces import Labelled
from sparring.core.types import EnvSpec

UpToFive = Annotated[Count, Field(le=5)]
Tokens = Annotated[Count, Field(le=100)]
NAME = "hanabi"
LAST_CARDS = 6  # of the deck, which the features tell one by one
CARD_FEATURES, PACES = 32, 5  # of each slot; and the paces that are told one by one
SLOT_UNIT = 0.125  # a hint's slot is given in these, counted from 1


class Note(IntEnum):
    """What an information state remembers of a card. Fresh is since its holder last moved."""

    FRESH_COLOUR = 0
    FRESH_RANK = auto()
    FRESH_FOCUS = auto()
    COLOUR_FOCUS = auto()
    RANK_FOCUS = auto()
    WAS_CHOP = auto()
    PASSED = auto()
    PASSED_TWICE = auto()


class Rules(Settings):
    """Named as OpenSpiel's parameters are."""

    players: Annotated[UpToFive, Field(ge=2)] = 2
    colors: UpToFive = 5
    ranks: UpToFive = 5
    hand_size: UpToFive
    max_information_tokens: Tokens = 8
    max_life_tokens: Tokens = 3

    @classmethod
    def expand(cls, data: Any) -> Any:
        return {"hand_size": 4 if data.get("players") in (4, 5) else 5, **data}

    @classmethod
    def of(cls, space: object) -> Self | None:
        return cls.read(space.rules) if isinstance(space, Labelled) and space.game == NAME else None

    @property
    def cards(self) -> int:
        return self.colors * self.ranks

    @property
    def slots(self) -> int:
        """In all the hands."""
        return self.players * self.hand_size

    @property
    def hints(self) -> int:
        return (self.players - 1) * (self.colors + self.ranks)

    @property
    def actions(self) -> int:
        """Discards, plays, hints of a colour, and hints of a rank."""
        return 2 * self.hand_size + self.hints

    @cached_property
    def copies(self) -> Array:
        """Of each card."""
        of_rank = [3 if rank == 0 else 1 if rank == self.ranks - 1 else 2 for rank in range(self.ranks)]
        return np.tile(of_rank, self.colors)

    @property
    def features(self) -> int:
        """How many numbers card counting gives."""
        widths = {name: place.stop - place.start for name, place in self.layout.items()}
        plain = sum(widths[name] for name in ("short", "fireworks", "hints", "lives", "last_move"))
        counted = self.slots * (8 + self.ranks) + self.hints * (2 * self.hand_size + 3) + self.hand_size + 4
        return counted + plain + min(widths["deck"], LAST_CARDS)

    @property
    def card_features(self) -> int:
        return self.slots * CARD_FEATURES + 7 + PACES + self.ranks + len(self.plain_bits) + self.hints

    @cached_property
    def plain_bits(self) -> Array:
        """Those that the card features pass on as they are."""
        bits = {name: np.arange(place.start, place.stop) for name, place in self.layout.items()}
        whole = [bits[name] for name in ("short", "hints", "lives", "latest_moves", "last_round")]
        return np.concatenate(
            [*whole, bits["deck"][:LAST_CARDS], bits["last_move"][self.move_layout["kind"]]]
        )

    @cached_property
    def move_layout(self) -> dict[str, slice]:
        """Within the last move."""
        about_hints = {
            "target": self.players,
            "colour": self.colors,
            "rank": self.ranks,
            "touched": self.hand_size,
        }
        about_cards = {"slot": self.hand_size, "card": self.cards, "outcome": 2}
        return _places({"mover": self.players, "kind": 4, **about_hints, **about_cards})

    @cached_property
    def layout(self) -> dict[str, slice]:
        players, slots, deck = self.players, self.hand_size, int(self.copies.sum())
        widths = {
            "hands": (players - 1) * slots * self.cards,
            "short": players,
            "deck": deck - players * slots,
            "fireworks": self.cards,
            "hints": self.max_information_tokens,
            "lives": self.max_life_tokens,
            "discards": deck,
            "last_move": self.move_layout["outcome"].stop,
            "knowledge": players * slots * (self.cards + self.colors + self.ranks),
            # Only an information state has these.
            "notes": players * slots * len(Note),
            "latest_moves": players * (4 + players),  # each player's: its kind, a misplay, who was hinted
            "last_round": players,  # its turns so far
        }
        return _places(widths)

    @property
    def bits(self) -> int:
        return self.layout["knowledge"].stop

    @property
    def remembered_bits(self) -> int:
        """Of an information state."""
        return self.layout["last_round"].stop

    def spec(self, copies: int) -> EnvSpec:
        rules = self.model_dump()
        return EnvSpec(
            Labelled(0, 1, (self.bits,), np.uint8, NAME, rules),
            Discrete(self.actions),
            copies,
            self.players,
            masked=True,
            fps=1,
            facts=self.facts,
            public_moves=True,
            information_space=Labelled(
                0, 1, (self.remembered_bits,), np.uint8, NAME, rules, is_information_state=True
            ),
        )

    def last_move(self, bits: Nested, part: str) -> Nested:
        return bits[:, self.layout["last_move"]][:, self.move_layout[part]]

    def fireworks(self, bits: Array) -> Array:
        """The height of each: [batch, colours]."""
        tops = bits[:, self.layout["fireworks"]].reshape(-1, self.colors, self.ranks)
        return np.asarray(tops @ np.arange(1, self.ranks + 1))

    def facts(self, last: Array) -> dict[str, Array]:
        """How some games ended. The score itself is strict: 0 once the lives run out."""
        played = self.fireworks(last).sum(1)
        lost = ~last[:, self.layout["lives"]].any(1)
        return {"cards_played": played, "perfect_share": played == self.cards, "lost_share": lost}


def describe(spec: EnvSpec) -> EnvSpec:
    """OpenSpiel's own game gets the spec of the compiled one, so that an agent fits both."""
    assert isinstance(spec.observation_space, Labelled)
    given = spec.observation_space.rules
    return Rules.read({key: given[key] for key in given.keys() & Rules.model_fields}).spec(spec.copies)


def count_features(space: object) -> int:
    return _needed(space).features


def count_card_features(space: object) -> int:
    return _needed(space).card_features


def _needed(space: object) -> Rules:
    if (rules := Rules.of(space)) is None:
        raise InputError("Card counting needs openspiel/hanabi, with no frame stack.")
    return rules


def _places(widths: dict[str, int]) -> dict[str, slice]:
    ends = accumulate(widths.values())
    return {name: slice(end - width, end) for (name, width), end in zip(widths.items(), ends, strict=True)}
