"""Training with others: given opponents or partners, and a pool of past selves.

The draw favours those that the learner loses to: prioritised fictitious self-play (Vinyals et al. 2019).
"""

import copy
from collections.abc import Mapping
from dataclasses import replace
from itertools import compress

import numpy as np

from sparring.agents.agent import Agent
from sparring.agents.fitted import fitted
from sparring.buffers.collector import PolicyRunner
from sparring.core import nested, spaces
from sparring.core.errors import InputError
from sparring.core.nested import Array, Nested
from sparring.core.roles import sides_of
from sparring.core.seeds import derive
from sparring.core.types import Outcome, State, Turn, VectorEnv
from sparring.networks.weights import restore_weights, weights_of
from sparring.training.written import PoolSettings

LEARNER = -1
RECENT_GAMES = 100  # over which a win rate is averaged
LEAST_WEIGHT = 0.05  # so that one that is always beaten is not forgotten


class Opponents:
    """The game as the learner has it: the others' turns are played here, and it sees only its own."""

    def __init__(self, game: VectorEnv, given: Mapping[str, Agent], pool: PoolSettings, seed: int) -> None:
        if game.spec.seats == 1:
            raise InputError("This game has one seat, so there is nobody to play with. Leave out --with.")
        self.spec, self._game, self._pool, self._names = game.spec, game, pool, [*given]
        self._others, places = [*given.values()], len(given) + pool.size  # past selves follow the given ones
        self._runners = [PolicyRunner(game.spec.streams, derive(seed, place)) for place in range(places)]
        self._rng, self._sides = np.random.default_rng(seed), [*sides_of(game.spec).values()]
        self._win_rates = np.full(places, 0.5)
        self._seated = np.full((game.spec.copies, game.spec.seats), LEARNER)
        self._returns, self._snapshots = np.zeros(self._seated.shape), 0

    def follow(self, learner: Agent, steps: int) -> None:
        """Add it to the pool, if that is due. In a full pool it takes the oldest one's place."""
        self._learner = learner
        if self._pool.size and steps >= self._snapshots * self._pool.every:
            place = len(self._names) + self._snapshots % self._pool.size
            self._keep(place, weights_of(learner.module))
            self._win_rates[place] = 0.5
            self._snapshots += 1

    def metrics(self) -> dict[str, float]:
        rates = zip(self._names, self._win_rates.tolist(), strict=False)
        return {f"win_rate_{name}": rate for name, rate in rates} if self.spec.zero_sum else {}

    def start(self, seed: int) -> Turn:
        self._turn = self._game.start(seed)
        for number in range(self.spec.copies):
            self._seat(number)
        return self._next_own_turn([])

    def send(self, action: Nested) -> None:
        turn, whole = self._turn, spaces.blank(self.spec.action_space, len(self._turn))
        players = self._seated.flat[turn.stream]
        for place in np.unique(players).tolist():
            rows = players == place
            own = action if place == LEARNER else self._runners[place].act(self._others[place], turn[rows])[0]
            nested.put(whole, rows, own)
        self._game.send(whole)

    def recv(self) -> tuple[Turn, Outcome]:
        outcomes = [self._own_outcome()]
        return self._next_own_turn(outcomes), _joined(outcomes, self.spec.seats)

    def state(self) -> State:
        return self._game.state()

    def restore(self, state: State) -> Turn:
        self._turn = self._game.restore(state)
        return self._next_own_turn([])

    def pool_state(self) -> State:
        return {
            "selves": [weights_of(each.module) for each in self._others[len(self._names) :]],
            "runners": [runner.state() for runner in self._runners],
            "rng": self._rng.bit_generator.state,
            "tables": (self._win_rates, self._seated, self._returns, self._snapshots),
        }

    def restore_pool(self, state: State, learner: Agent) -> None:
        self._learner, self._rng.bit_generator.state = learner, state["rng"]
        self._win_rates, self._seated, self._returns, self._snapshots = state["tables"]
        for place, weights in enumerate(state["selves"], len(self._names)):
            self._keep(place, weights)
        for runner, saved in zip(self._runners, state["runners"], strict=True):
            runner.restore(saved)

    def picture(self) -> Array:
        return self._game.picture()

    def close(self) -> None:
        self._game.close()

    def _keep(self, place: int, weights: State) -> None:
        if place == len(self._others):
            self._others.append(fitted(copy.deepcopy(self._learner), self.spec, "the game"))
        restore_weights(self._others[place].module, weights)

    def _next_own_turn(self, outcomes: list[Outcome]) -> Turn:
        while not (is_own := self._seated.flat[self._turn.stream] == LEARNER).any():
            self.send(None)
            outcomes.append(self._own_outcome())
        return self._turn[is_own]

    def _own_outcome(self) -> Outcome:
        self._turn, outcome = self._game.recv()
        is_own, over = self._seated.ravel() == LEARNER, outcome.finished(self.spec.seats)
        self._returns += outcome.raw_reward.reshape(self._returns.shape)
        for number in np.flatnonzero(over).tolist():
            self._rate(self._seated[number], self._returns[number])
            self._seat(number)
        return replace(_of_streams(outcome, is_own), over=over)

    def _rate(self, seated: Array, returns: Array) -> None:
        if (place := seated.max()) != LEARNER:
            result = (np.sign(returns[seated == LEARNER].mean() - returns[seated == place].mean()) + 1) / 2
            self._win_rates[place] += (result - self._win_rates[place]) / RECENT_GAMES

    def _seat(self, number: int) -> None:
        self._seated[number], self._returns[number] = LEARNER, 0
        if self._rng.random() < self._pool.self_play or not self._others:
            return
        weights, given = (1 - self._win_rates[: len(self._others)]) ** 2 + LEAST_WEIGHT, len(self._names)
        weights[given:] *= max(given, 1) / max(len(weights) - given, 1)  # the pool counts as much as they do
        place = self._rng.choice(len(weights), p=weights / weights.sum())
        if (theirs := self._others[place].seats) is None:
            theirs = ~self._rng.choice(self._sides or np.eye(self.spec.seats, dtype=bool))
        self._seated[number, theirs] = place


def _of_streams(outcome: Outcome, kept: Array) -> Outcome:
    final = outcome.final[kept[outcome.final.stream]] if outcome.final else None
    reward, terminated, truncated = (
        each * kept for each in (outcome.reward, outcome.terminated, outcome.truncated)
    )
    facts = tuple(compress(outcome.facts, kept[outcome.final.stream])) if outcome.final else ()
    return Outcome(reward, terminated, truncated, final or None, over=outcome.over, facts=facts)


def _joined(outcomes: list[Outcome], seats: int) -> Outcome:
    """What befalls a stream after its episode's end, and before it moves again, is left out."""
    whole, *later = outcomes
    for outcome in later:
        outcome = _of_streams(outcome, ~(whole.terminated | whole.truncated))
        finals = [vars(each.final) for each in (whole, outcome) if each.final]
        whole = Outcome(
            whole.reward + outcome.reward,
            whole.terminated | outcome.terminated,
            whole.truncated | outcome.truncated,
            Turn(**nested.concatenate(finals)) if finals else None,
            over=whole.finished(seats) | outcome.finished(seats),
            facts=whole.facts + outcome.facts,
        )
    return whole
