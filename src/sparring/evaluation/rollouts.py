"""Rolling out policies in a vector environment, and adding up each episode's return."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

import numpy as np

from sparring.agents.agent import Agent
from sparring.buffers.collector import PolicyRunner
from sparring.core import limits, nested, spaces
from sparring.core.nested import Array, Nested
from sparring.core.roles import sides_of
from sparring.core.seeds import derive, seeded
from sparring.core.types import EnvSpec, Outcome, Policy, Turn, VectorEnv
from sparring.evaluation.score import Score
from sparring.ops.statistics import Interval, return_interval

Facts = dict[str, float]
ROLE_SCORE = "score_"  # before the name of a role or a team, the fact that is its seats' mean return


class Seating:
    """Several policies at one game. `seats` has the number of the policy that plays each stream."""

    def __init__(self, spec: EnvSpec, policies: Sequence[Policy | None], seed: int) -> None:
        """Without a second policy, the first plays every seat."""
        self._space, self._policies = spec.action_space, [each for each in policies if each is not None]
        names = ["evaluation", "other", *range(2, len(policies))]
        self._runners = [PolicyRunner(spec.streams, derive(seed, f"{name} choices")) for name in names]

    def act(self, turn: Turn, seats: Array) -> Nested:
        if len(self._policies) == 1:
            return self._runners[0].act(self._policies[0], turn)[0]
        action, players = spaces.blank(self._space, len(turn)), np.ravel(seats)[turn.stream]
        for number in np.unique(players).tolist():
            rows = players == number
            nested.put(action, rows, self._runners[number].act(self._policies[number], turn[rows])[0])
        return action

    def hidden(self, number: int, turn: Turn) -> Nested:
        """The state that a policy was left in, by its move at that turn."""
        return self._runners[number].hidden(self._policies[number], replace(turn, first=turn.first & False))


def seats_of(agent: Agent, other: Agent | None, seats: int, number: int) -> Array:
    """Flags for the agent's in that episode: each seat in turn, unless one of the two is for one role."""
    fixed = _fixed_seats(agent, other)
    return np.asarray(np.arange(seats) == number % seats) if fixed is None else fixed


def _fixed_seats(policy: Policy, other: Policy | None) -> Array | None:
    own, others = (each.seats if isinstance(each, Agent) else None for each in (policy, other))
    return own if own is not None or others is None else ~others


@dataclass(frozen=True)
class Evaluation:
    """The game's own return of each episode. In self-play, that of the first seat that takes part.

    An agent that holds several seats against another has their mean.
    """

    returns: list[float]
    facts: Facts = field(default_factory=dict)  # the means of what else the game reports
    episode_facts: list[Facts] = field(default_factory=list)  # for each return; empty if cut short
    cut_episodes: int = 0  # that had not ended when their steps ran out
    opponent: str | None = None  # or a partner
    zero_sum: bool = False

    @property
    def mean(self) -> float:
        return fmean(self.returns)

    @property
    def ci95(self) -> Interval:
        """For the mean. Returns that are all equal have none, unless they are wins, draws or losses."""
        are_results = self.zero_sum and {*self.returns} <= {-1, 0, 1}
        return return_interval(self.returns, (-1, 1) if are_results else None)

    @property
    def score(self) -> Score:
        return Score(self.mean, self.ci95, self.cut_episodes, self.opponent)


def play_episodes(
    policy: Policy,
    game: VectorEnv,
    episodes: int,
    seed: int,
    on_step: Callable[[], None] = lambda: None,
    other: Policy | None = None,
    may_be_long: bool = True,
) -> Evaluation:
    """Unless a game with no time limit `may_be_long`, it is taken to be endless without being tried."""
    seating = Seating(game.spec, (policy, other), seed)
    returns = _Returns(game.spec, episodes, seed, other is not None, may_be_long, _fixed_seats(policy, other))
    with seeded(seed):
        while returns.unfinished.any():
            # Only a copy that is stuck in an endless episode needs the game to start again.
            turn = game.start(derive(seed, "evaluation", returns.cut))
            while returns.counting.any():
                on_step()
                movers = turn.stream
                game.send(seating.act(turn, returns.is_others))
                turn, outcome = game.recv()
                returns.add(movers, outcome)
            returns.cut_the_rest()
    facts = _summary(game.spec, returns.facts)
    return Evaluation(returns.totals.tolist(), facts, returns.facts, returns.cut, zero_sum=game.spec.zero_sum)


class _Returns:
    """Each copy has its share of the episodes fixed beforehand, so short ones are not over-counted."""

    def __init__(
        self, spec: EnvSpec, episodes: int, seed: int, has_other: bool, may_be_long: bool, fixed: Array | None
    ) -> None:
        self._spec, self._has_other, self._fixed = spec, has_other, fixed
        self._rng = np.random.default_rng(derive(seed, "seats"))
        self.totals, self.facts, self.cut = np.zeros(episodes), [Facts() for _ in range(episodes)], 0
        unlimited = limits.LONGEST_EPISODE_STEPS if may_be_long else limits.ENDLESS_EPISODE_STEPS
        self._most_steps = spec.time_limit or unlimited
        self._may_be_endless = not spec.time_limit
        self._episode, self._length = np.arange(spec.copies), np.zeros(spec.copies, int)
        self._seat = self._episode % spec.seats  # the policy's, if another has the rest
        self._return, self._early_return = np.zeros((2, spec.copies, spec.seats))
        self._took_part = np.zeros((spec.copies, spec.seats), bool)
        self._sides = sides_of(spec) if fixed is not None or not has_other else {}
        self._reported: dict[int, Facts] = {}  # by stream

    @property
    def unfinished(self) -> Array:
        return self._episode < len(self.totals)

    @property
    def counting(self) -> Array:
        return self.unfinished & (self._length < self._most_steps)

    @property
    def is_others(self) -> Array:
        """[copies, seats]."""
        if self._fixed is not None:
            return np.tile(~self._fixed, (self._spec.copies, 1))
        return np.asarray(np.arange(self._spec.seats) != self._seat[:, None])

    def add(self, movers: Array, outcome: Outcome) -> None:
        counting, reward = self.counting, outcome.raw_reward.reshape(self._return.shape)
        self._return[counting] += reward[counting]
        self._took_part.flat[movers] = True
        self._took_part |= reward != 0
        has_moved = (
            np.bincount(movers // self._spec.seats, minlength=len(counting)) > 0
        )  # or it was resetting
        self._length += counting & has_moved
        np.copyto(
            self._early_return, self._return, where=self._length[:, None] <= limits.ENDLESS_EPISODE_STEPS
        )
        self._reported.update(_endings(self._spec, outcome))
        for copy in np.flatnonzero(outcome.finished(self._spec.seats) & counting).tolist():
            self._may_be_endless &= bool(self._length[copy] <= limits.ENDLESS_EPISODE_STEPS)
            self._finish(copy, self._return[copy], is_whole=True)

    def cut_the_rest(self) -> None:
        """If playing on brought no episode to its end, the game is endless: only its first steps count."""
        if self._may_be_endless:
            self._most_steps = min(self._most_steps, limits.ENDLESS_EPISODE_STEPS)
        totals = self._early_return if self._may_be_endless else self._return
        for copy in np.flatnonzero(self.unfinished).tolist():
            self.cut += 1
            self._finish(copy, totals[copy], is_whole=False)

    def _finish(self, copy: int, totals: Array, is_whole: bool) -> None:
        seats, players = self._spec.seats, np.flatnonzero(self._took_part[copy])
        seat, episode = self._seat[copy] if self._has_other else players[0], self._episode[copy]
        if self._fixed is None and is_whole and seat not in players:  # so the policy plays another
            self._seat[copy] = self._rng.choice(players)
        else:
            own = [seat] if self._fixed is None else np.flatnonzero(self._fixed)
            self.totals[episode] = totals[own].mean()
            reported = self._reported.get(copy * seats + own[0], {})
            by_role = {f"{ROLE_SCORE}{name}": totals[its].mean() for name, its in self._sides.items()}
            self.facts[episode] = reported | by_role if is_whole else {}
            self._episode[copy] += self._spec.copies
            self._seat[copy] = self._episode[copy] % seats
        self._return[copy], self._took_part[copy], self._length[copy] = 0, False, 0
        for stream in range(copy * seats, (copy + 1) * seats):
            self._reported.pop(stream, None)


def _endings(spec: EnvSpec, outcome: Outcome) -> Iterator[tuple[int, Facts]]:
    """Each stream whose episode has ended, with what its last observation shows and what the game adds."""
    if outcome.final is None:
        return
    shown = spec.facts(outcome.final.observation) if spec.facts else {}
    for row, stream in enumerate(outcome.final.stream.tolist()):
        added = outcome.facts[row] if outcome.facts else {}
        yield stream, {name: float(value) for name, value in (nested.take(shown, row) | added).items()}


def _summary(spec: EnvSpec, facts: list[Facts]) -> Facts:
    names = dict.fromkeys(name for episode in facts for name in episode)
    means = {name: fmean(episode[name] for episode in facts if name in episode) for name in names}
    return (spec.overall_facts(means) if spec.overall_facts and means else {}) | means
