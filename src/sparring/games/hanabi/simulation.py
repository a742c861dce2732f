"""Playing tables of the engine on, with one policy at every seat."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparring.agents.policy_agent import PolicyAgent
from sparring.core.nested import Array
from sparring.core.types import Policy, Turn
from sparring.games.hanabi import engine
from sparring.games.hanabi.rules import Rules
from sparring.graphs.cpu import RowGraph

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
        seen, mask = self.seen(tables), engine.legal(tables, self.rules)
        parts = (slice(start, start + ROWS) for start in range(0, len(mask), ROWS))
        return np.concatenate([self._choose(seen[rows], mask[rows]) for rows in parts]).astype(int)

    def _choose(self, seen: Array, mask: Array) -> Array:
        if self._graph:
            assert isinstance(self.policy, PolicyAgent)
            return np.asarray(self._graph(self.policy.actor.torso.precompute(seen) or seen, mask)[:, 0])
        rows = np.arange(len(seen))
        return np.asarray(
            self.policy.choose(Turn(rows, rows < 0, seen, mask), None, np.random.default_rng(0))[0]
        )

    @cached_property
    def _graph(self) -> RowGraph | None:
        """Of an actor's likeliest action. Most batches are small, so it is several times as quick."""
        agent = self.policy
        if (
            type(agent) is PolicyAgent
            and agent.config.network.is_dense
            and agent.actor.torso.device.type == "cpu"
        ):
            return RowGraph(lambda inputs, mask: agent.actor(inputs, mask).mode()["discrete"])
        return None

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
