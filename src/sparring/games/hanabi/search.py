"""Search at play: the single searcher of SPARTA (Lerer et al. 2020), https://arxiv.org/abs/1912.02318

One seat takes the others to follow the policy, and leaves it only where rollouts show a clear gain.
"""

from typing import Any, NoReturn

import numpy as np
from numpy.random import Generator

from sparring.agents.agent import Agent, PlayOptions
from sparring.agents.clone_agent import Simulations
from sparring.core.errors import InputError
from sparring.core.nested import Array, Nested
from sparring.core.types import Turn
from sparring.games.hanabi import engine
from sparring.games.hanabi.card_counting import CardCounting
from sparring.games.hanabi.hands import HandSampler
from sparring.games.hanabi.rules import Rules
from sparring.games.hanabi.simulation import Simulator

# Each stage: the share of the hands that it plays out, and the moves beside the policy's that go on after it.
STAGES = ((1 / 16, 6), (3 / 16, 3), (1 / 2, 1), (1, 1))
LEAST_GAIN, STANDARD_ERRORS = 0.05, 1.0  # a move must pass the policy's by the larger of these


class SearchOptions(PlayOptions):
    search: Simulations


class Searcher(Agent):
    """It searches at the seat that opens the game, and plays as the `blueprint` does at the others."""

    kind = "search"
    samples = True

    def __init__(self, blueprint: Agent, options: SearchOptions) -> None:
        super().__init__(blueprint.spec, blueprint.config)
        rules = Rules.of(blueprint.spec.observation_space)
        if rules is None or blueprint.initial_hidden() is not None or blueprint.samples:
            raise InputError(
                "Search in Hanabi must be able to tell what the others would do. So it needs an agent with "
                "no memory, beliefs or frame stack, and with epsilon=0 and temperature=0."
            )
        self.options = options
        self._blueprint, self.module, self.game = blueprint, blueprint.module, blueprint.game
        (bits,) = blueprint.observation_space.shape or ()
        self._hands, self._simulator = options.search, Simulator(rules, blueprint, bits)
        self._rules, self._counting = rules, CardCounting(rules)

    def initial_hidden(self) -> Nested:
        """The searcher's past turns, and its belief about its own hand. Other seats count no turns."""
        rules = self._rules
        # Each card is given up at most once, and that returns at most one hint.
        turns = (2 * rules.copies.sum() + rules.max_information_tokens) // rules.players + 1
        return {
            "turns": np.zeros(1, int),
            "seen": np.zeros((1, turns, self._simulator.bits), np.uint8),
            "actions": np.zeros((1, turns), int),
            "belief": np.zeros((1, rules.hand_size, rules.cards), np.float32),
        }

    def choose(self, turn: Turn, hidden: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        action = self._blueprint.choose(turn, None, rng)[0]
        turns, seen, actions = hidden["turns"], hidden["seen"], hidden["actions"]
        opens = ~self._rules.last_move(turn.observation, "kind").any(1)
        turns[opens | (turns == seen.shape[1])], hidden["belief"][:] = 0, 0
        for row in np.flatnonzero(opens | (turns > 0)):
            now = turns[row]
            seen[row, now] = turn.observation[row]
            sampler = HandSampler(self._simulator, self._counting, seen[row, : now + 1], actions[row, :now])
            if (tables := sampler.sample(self._hands, rng)) is not None:
                action[row] = best_move(self._simulator, tables, action[row])
                hidden["belief"][row] = np.eye(self._rules.cards)[tables.hands["card"][:, 0]].mean(0)
            actions[row, now], turns[row] = action[row], now + 1
        return action, None, hidden

    def expected(self, turn: Turn, hidden: Nested) -> float:
        return self._blueprint.expected(turn, None)

    def decide(self, *_: object) -> NoReturn:
        raise InputError("A search cannot be exported. Export the agent with @search=0.")

    def to_json(self) -> dict[str, Any]:
        return self._blueprint.to_json() | {"samples": True, "search": self._hands}


def searching(agent: Agent, hands: object) -> Agent:
    options = SearchOptions.read({"search": hands}, "play options")
    return Searcher(agent, options) if options.search else agent


def best_move(simulator: Simulator, tables: engine.Tables, usual: int) -> int:
    """By successive halving. Every move is played out on the same hands and decks, so most luck cancels."""
    legal = np.flatnonzero(engine.legal(tables.take(np.zeros(1, int)), simulator.rules))
    moves = legal[legal != usual]
    gains: Array = np.zeros((len(moves), 0))
    for share, survivors in STAGES:
        games = np.arange(gains.shape[1], np.ceil(share * len(tables.table)), dtype=int)
        if len(games) and len(moves):
            tried = np.append(moves, usual)
            scores = simulator.play_out(tables.take(np.tile(games, len(tried))), tried.repeat(len(games)))
            scores = scores.reshape(len(tried), -1)
            gains = np.hstack([gains, scores[:-1] - scores[-1]])
            best = np.argsort(-gains.mean(1), kind="stable")[:survivors]
            best = best[gains[best].mean(1) + _standard_error(gains[best]) > LEAST_GAIN]
            moves, gains = moves[best], gains[best]
    if len(moves) and gains[0].mean() > max(LEAST_GAIN, STANDARD_ERRORS * _standard_error(gains)[0]):
        return int(moves[0])
    return usual


def _standard_error(gains: Array) -> Array:
    """Of each row's mean. One more game that differs by a point keeps a few equal ones from seeming sure."""
    return np.asarray(np.sqrt(gains.var(1) * gains.shape[1] + 1) / gains.shape[1])
