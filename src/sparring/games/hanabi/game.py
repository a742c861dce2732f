"""The compiled engine as a batched game, for training. Scores are taken in OpenSpiel itself."""

import numpy as np

from sparring.core.errors import InputError
from sparring.core.nested import Array
from sparring.core.types import Outcome, State, Turn, VectorEnv
from sparring.envs.config import EnvConfig, Purpose
from sparring.envs.spiel import parse_id
from sparring.games.hanabi import engine
from sparring.games.hanabi.rules import Rules


def for_training(settings: EnvConfig, purpose: Purpose, threads: int) -> VectorEnv | None:
    """The rules are checked for any purpose, since OpenSpiel ends the whole process over a bad one."""
    rules = Rules.read(parse_id(settings.name, settings.kwargs)[1], settings.name)
    if rules.slots > rules.copies.sum():
        raise InputError(f"{settings.name} has too few cards to fill every hand. Lower its hand_size.")
    return Hanabi(rules, settings.copies) if purpose == "training" else None


class Hanabi:
    def __init__(self, rules: Rules, copies: int) -> None:
        self.spec = rules.spec(copies)
        self._rules = rules
        self._games = np.arange(copies)
        self._sizes = engine.sizes_of(rules)
        self._deck = np.repeat(np.arange(rules.cards, dtype=np.int8), rules.copies)
        self._tables = engine.blank_tables(rules, copies)
        self._moves, self._rng = np.zeros(copies, int), np.random.default_rng()

    def start(self, seed: int) -> Turn:
        self._rng = np.random.default_rng(seed)
        self._shuffle(self._games)
        return self.turn()

    def deal(self, games: Array, decks: Array) -> None:
        engine.deal(self._tables, self._sizes, games, decks.astype(np.int8))
        self._moves[games] = 0

    def turn(self) -> Turn:
        movers = self._tables.table["mover"].astype(int)
        self._mask = engine.legal(self._tables, self._rules)
        first = self._moves < self.spec.seats
        return self._shown(self._games * self.spec.seats + movers, first, self._mask)

    def send(self, action: Array) -> None:
        if not self._mask[self._games, action].all():  # the engine would write out of bounds
            raise InputError("An action is not legal in Hanabi. A policy must obey its turn's mask.")
        self._actions = action.astype(int)

    def recv(self) -> tuple[Turn, Outcome]:
        seats = self.spec.seats
        reward, over = engine.move(self._tables, self._sizes, self._actions)
        self._moves += 1
        ended, final = over.repeat(seats), None
        if len(streams := np.flatnonzero(ended)):
            nothing = np.zeros((len(streams), self._rules.actions), bool)
            final = self._shown(streams, nothing[:, 0], nothing)
            self._shuffle(np.flatnonzero(over))
        return self.turn(), Outcome(reward.repeat(seats), ended, np.zeros_like(ended), final)

    def state(self) -> State:
        tables = [column.view(np.int8) for column in self._tables]
        return {"tables": tables, "moves": self._moves, "rng": self._rng.bit_generator.state}

    def restore(self, state: State) -> Turn:
        for column, saved in zip(self._tables, state["tables"], strict=True):
            column.view(np.int8)[:] = saved
        self._moves, self._rng.bit_generator.state = state["moves"], state["rng"]
        return self.turn()

    def picture(self) -> Array:
        raise InputError("Hanabi draws no pictures.")

    def close(self) -> None:
        pass

    def _shuffle(self, games: Array) -> None:
        self.deal(games, self._rng.permuted(np.tile(self._deck, (len(games), 1)), axis=1))

    def _shown(self, streams: Array, first: Array, mask: Array) -> Turn:
        known = engine.observe(self._tables, self._rules, *np.divmod(streams, self.spec.seats))
        return Turn(streams, first, known[:, : self._rules.bits], mask, information_state=known)
