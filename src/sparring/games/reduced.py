"""A game that takes reduced actions."""

from collections.abc import Callable
from dataclasses import replace

from sparring.core.nested import Array, Nested
from sparring.core.protocols import Game
from sparring.core.records import Outcome, Turn
from sparring.core.reduction import Reduction
from sparring.core.state import State


class Reduced:
    def __init__(self, game: Game, reduction: Reduction) -> None:
        self._game = game
        self._reduction = reduction
        self.spec = reduction.spec(game.spec)

    def start(self, seed: int) -> Turn:
        return self._show(self._game.start(seed))

    def send(self, action: Nested) -> None:
        self._game.send(self._reduction.expanded(action, self._mask))

    def recv(self) -> tuple[Turn, Outcome]:
        turn, outcome = self._game.recv()
        if outcome.final is not None:
            outcome = replace(outcome, final=self._reduction.turn(outcome.final))
        return self._show(turn), outcome

    def state(self) -> State:
        return self._game.state()

    def restore(self, state: State) -> Turn:
        return self._show(self._game.restore(state))

    def picture(self) -> Array:
        return self._game.picture()

    def close(self) -> None:
        self._game.close()

    def _show(self, turn: Turn) -> Turn:
        self._mask = turn.mask
        return self._reduction.turn(turn)


def open_reduced(open_game: Callable[[], Game], reduction: Reduction | None) -> Game:
    return open_game() if reduction is None else Reduced(open_game(), reduction)
