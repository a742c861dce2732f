"""Games of Hanabi as hanab.live exports them."""

from collections import Counter
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from sparring.datasets.importers.replaying import Rerun
from sparring.datasets.importers.skipping import Unusable
from sparring.datasets.matches import Match
from sparring.games.hanabi.rules import Rules

PLAY, DISCARD, COLOUR_CLUE, RANK_CLUE, GAME_ENDED = range(5)
OTHER_RULES = ("oneExtraCard", "oneLessCard", "allOrNothing", "detrimentalCharacters", "startingPlayer")


class Card(BaseModel):
    suit: int = Field(alias="suitIndex")
    rank: int


class Action(BaseModel):
    type: int
    target: int
    value: int | None = None  # of a clue


class Export(BaseModel, coerce_numbers_to_str=True):
    players: list[Annotated[str, Field(pattern=r"^[^\x00]*$")]]  # HDF5 cannot store that character
    deck: list[Card]
    actions: list[Action]
    options: dict[str, Any] | None = None


def recognises(document: dict[str, Any]) -> bool:
    return {"players", "deck", "actions"} <= document.keys()


def replay(document: dict[str, Any]) -> Match:
    try:
        game = Export.model_validate(document)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        raise Unusable(f"its {key} is not as hanab.live writes it: {fault['msg']}") from None
    return _replay(game)


def _replay(game: Export) -> Match:
    names, options = game.players, game.options or {}
    if (variant := options.get("variant", "No Variant")) != "No Variant":
        raise Unusable(f"the variant {variant!r:.60} is not supported")
    for option in filter(options.get, OTHER_RULES):
        raise Unusable(f"the option '{option}' is not supported")
    if not 2 <= len(names) <= 5:
        raise Unusable(f"a game of {len(names)} players is not supported")
    rules, seats = Rules.read({"players": len(names)}), len(names)
    deck = [card.suit * rules.ranks + card.rank - 1 for card in game.deck]
    has_usual_ranks = all(1 <= card.rank <= rules.ranks for card in game.deck)
    if not has_usual_ranks or Counter(deck) != dict(enumerate(rules.copies.tolist())):
        raise Unusable("its deck is not the usual 50 cards")
    rerun = Rerun("hanabi" if seats == 2 else f"hanabi(players={seats})")
    places = iter(range(len(deck)))

    def deal(hand: list[int]) -> list[int]:
        while len(hand) < rules.hand_size and rerun.state.is_chance_node():
            hand.append(next(places))
            rerun.state.apply_action(deck[hand[-1]])
        return hand

    hands = [deal([]) for _ in names]  # each card goes by its place in the deck
    for number, action in enumerate(game.actions):
        kind, target = action.type, action.target
        mover, written = number % seats, f"move {number + 1}"
        if kind == GAME_ENDED:
            break
        if kind in (PLAY, DISCARD) and target in hands[mover]:
            rerun.play(hands[mover].index(target) + rules.hand_size * (kind == PLAY), written)
            hands[mover].remove(target)
            deal(hands[mover])
        elif kind in (COLOUR_CLUE, RANK_CLUE) and target in {*range(seats)} - {mover}:
            rerun.play(_clue(rules, kind, (target - mover) % seats, action.value), written)
        else:
            raise Unusable(f"{written} is illegal")
    return rerun.finish([{"player": name} for name in names])


def _clue(rules: Rules, kind: int, offset: int, value: int | None) -> int:
    """-1 for an illegal one."""
    first, values = 2 * rules.hand_size, range(rules.colors)
    if kind == RANK_CLUE:
        first += (rules.players - 1) * rules.colors
        values = range(1, rules.ranks + 1)
    if value is None or value not in values:
        return -1
    return first + (offset - 1) * len(values) + values.index(value)
