"""Playing tables of the engine on, with one policy at every seat."""

from dataclasses import dataclass

import numpy as np

from sparring.core.nested import Array
from sparring.core.types import Policy, Turn
from sparring.games.hanabi import engine
from sparring.games.hanabi.rules import Rules

ROWS = 2048  # of one forward pass; more would not fit in the cache


@dataclass(frozen=True)
class Simulator:
    """The `policy` must keep no state, and must not sample."""

    rules: Rules
    policy: Policy
    bits: int  # that it reads: of an observation, or of an information state

    def seen(self, tables: engine.Tables) -> Array:
        """By each mover."""
        movers = tables.table["mover"].astype(int)
        return engine.observe(tables, self.rules, np.arange(len(movers)), movers)[:, : self.bits]

    def choices(self, tables: engine.Tables) -> Array:
        games, rng = np.arange(len(tables.table)), np.random.default_rng(0)
        turn = Turn(games, games < 0, self.seen(tables), engine.legal(tables, self.rules))
        parts = (turn[games[start : start + ROWS]] for start in games[::ROWS])
        return np.concatenate([self.policy.choose(part, None, rng)[0] for part in parts]).astype(int)

    def move(self, tables: engine.Tables, actions: Array) -> Array:
        """In place. Gives flags for the games that go on."""
        return ~engine.move(tables, engine.sizes_of(self.rules), actions)[1]

    def play_out(self, tables: engine.Tables, actions: Array) -> Array:
        """The strict score of each game, after that action and then the policy's. It uses up the tables."""
        scores, games = np.zeros(len(actions)), np.arange(len(actions))
        while True:
            going = np.flatnonzero(self.move(tables, actions))
            scores[games] = tables.table["score"] * (tables.table["lives"] > 0)
            if not len(going):
                return scores
            if len(going) < len(games):
                tables, games = tables.take(going), games[going]
            actions = self.choices(tables)
