"""What each player can tell of its own hand, for `sparring watch` and `sparring play`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from sparring.core.nested import Array, Nested
from sparring.core.types import EnvSpec
from sparring.games.hanabi.card_counting import PLAYABLE, CardCounting, grounded
from sparring.games.hanabi.rules import Rules

COLOURS, GUESSES = "RYGWB", 3


def beliefs(state: Any, spec: EnvSpec, hidden: Nested, person: int | None) -> Iterator[str]:
    """A `person` at the table is shown only the mover's, and none that would give their own cards away."""
    rules, mover = Rules.of(spec.observation_space), state.current_player()
    assert rules is not None
    counting, kept = CardCounting(rules), hidden if isinstance(hidden, dict) else {}
    for seat in range(rules.players) if person is None else [mover]:
        bits = torch.tensor([state.observation_tensor(seat)])
        if "likelihood" in kept:  # BAD
            hands = torch.from_numpy(hidden["belief"][0]).split(rules.hand_size)
            belief, source = hands[seat != mover], "the public belief"
        elif person is not None:
            possible = counting.knowledge(bits)[0][:, : rules.hand_size]
            belief, source = grounded(counting.counts(bits), possible)[0], "the cards that all can see"
        elif "turns" in kept and seat == mover and hidden["belief"].any():  # a search
            belief, source = torch.from_numpy(hidden["belief"][0]), "the others' moves"
        else:
            belief, source = counting.own_belief(bits)[0], "counting cards"
        yield f"Seat {seat} on its own hand, by {source}:"
        for slot, probs in enumerate(belief):
            if probs.any():
                playable = probs @ counting.fates(bits)[0, :, PLAYABLE]
                yield f"  {slot}: playable {playable:4.0%}   {_likeliest(probs.numpy(), rules)}"


def _likeliest(probs: Array, rules: Rules) -> str:
    cards = [card for card in np.argsort(-probs, kind="stable")[:GUESSES] if probs[card] >= 0.005]
    return "  ".join(
        f"{COLOURS[card // rules.ranks]}{card % rules.ranks + 1} {probs[card]:4.0%}" for card in cards
    )
