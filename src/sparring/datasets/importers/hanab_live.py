"""Games of Hanabi as hanab.live exports them."""

from collections import Counter
from typing import Any

from sparring.datasets.importers.replaying import Match, Rerun, Unusable
from sparring.games.hanabi.rules import Rules

PLAY, DISCARD, COLOUR_CLUE, RANK_CLUE, GAME_ENDED = range(5)
OTHER_RULES = ("oneExtraCard", "oneLessCard", "allOrNothing", "detrimentalCharacters", "startingPlayer")


def recognises(document: dict[str, Any]) -> bool:
    return {"players", "deck", "actions"} <= document.keys()


def replay(document: dict[str, Any]) -> Match:
    try:
        return _replay(document)
    except (KeyError, TypeError, AttributeError) as error:
        raise Unusable(f"it is not as hanab.live writes a game: {error!r}") from None


def _replay(document: dict[str, Any]) -> Match:
    names, options = document["players"], document.get("options") or {}
    if (variant := options.get("variant", "No Variant")) != "No Variant":
        raise Unusable(f"the variant '{variant}' is not supported")
    for option in filter(options.get, OTHER_RULES):
        raise Unusable(f"the option '{option}' is not supported")
    if not 2 <= len(names) <= 5:
        raise Unusable(f"a game of {len(names)} players is not supported")
    rules, seats = Rules.read({"players": len(names)}), len(names)
    deck = [card["suitIndex"] * rules.ranks + card["rank"] - 1 for card in document["deck"]]
    if Counter(deck) != dict(enumerate(rules.copies.tolist())):
        raise Unusable("its deck is not the usual 50 cards")
    rerun = Rerun("hanabi" if seats == 2 else f"hanabi(players={seats})")
    places = iter(range(len(deck)))

    def deal(hand: list[int]) -> list[int]:
        while len(hand) < rules.hand_size and rerun.state.is_chance_node():
            hand.append(next(places))
            rerun.state.apply_action(int(deck[hand[-1]]))
        return hand

    hands = [deal([]) for _ in names]  # each card goes by its place in the deck
    for number, action in enumerate(document["actions"]):
        kind, target, mover, written = action["type"], action["target"], number % seats, f"move {number + 1}"
        if kind == GAME_ENDED:
            break
        if kind in (PLAY, DISCARD) and target in hands[mover]:
            rerun.play(hands[mover].index(target) + rules.hand_size * (kind == PLAY), written)
            hands[mover].remove(target)
            deal(hands[mover])
        elif kind in (COLOUR_CLUE, RANK_CLUE) and target in {*range(seats)} - {mover}:
            rerun.play(_clue(rules, kind, (target - mover) % seats, action["value"]), written)
        else:
            raise Unusable(f"{written} is illegal")
    return rerun.finish([{"player": str(name)} for name in names])


def _clue(rules: Rules, kind: int, offset: int, value: int) -> int:
    """-1 for an illegal one."""
    first, count = 2 * rules.hand_size, rules.colors
    if kind == RANK_CLUE:
        first, count, value = first + (rules.players - 1) * rules.colors, rules.ranks, value - 1
    return int(first + (offset - 1) * count + value) if value in range(count) else -1
