"""Running a policy in a vector environment, and joining each stream's turns into transitions."""

import copy

import numpy as np

from sparring.buffers.stretch import Stretch
from sparring.core import nested
from sparring.core.nested import Array, Nested
from sparring.core.seeds import derive
from sparring.core.types import Experience, Outcome, Policy, State, Tick, Turn, VectorEnv


class PolicyRunner:
    """It keeps a policy's hidden state for each stream, and its random generator."""

    def __init__(self, streams: int, seed: int | None) -> None:
        self._streams = streams
        self._hidden: Nested = None
        self._rng = np.random.default_rng(seed)

    def act(self, policy: Policy, turn: Turn) -> tuple[Nested, Nested]:
        """The action and extras for each row."""
        action, extras, hidden = policy.choose(turn, self.hidden(policy, turn), self._rng)
        if hidden is not None:
            nested.put(self._hidden, turn.stream, hidden)
        return action, extras

    def hidden(self, policy: Policy, turn: Turn) -> Nested:
        """A copy of each row's state, which is the initial one on a stream's first turn."""
        if (initial := policy.initial_hidden()) is None:
            return None
        if self._hidden is None:
            self._hidden = nested.take(initial, np.zeros(self._streams, int))
        hidden = nested.take(self._hidden, turn.stream)
        nested.put(hidden, turn.first, initial)
        return hidden

    def state(self) -> State:
        return {"hidden": self._hidden, "rng": self._rng.bit_generator.state}

    def restore(self, state: State) -> None:
        self._hidden, self._rng.bit_generator.state = state["hidden"], state["rng"]


class Collector:
    """A transition opens when a stream acts, and closes at that stream's next turn or its episode's end."""

    def __init__(self, env: VectorEnv, seed: int) -> None:
        self._env, self._seed, streams = env, seed, env.spec.streams
        self._runner = PolicyRunner(streams, derive(seed, "choices"))
        self._is_open, self._opening = np.zeros(streams, bool), dict[str, Nested]()
        self._newest: dict[str, Nested] = {}  # in a game for one, those that the last actions have opened
        self._reward, self._returns = np.zeros(streams), np.zeros(streams)  # since opening, and in all
        self._turn: Turn | None = None  # the game starts when it is first needed
        self._saved: State = {}  # or is restored then, which can take minutes that a finished run is spared

    def send(self, policy: Policy) -> None:
        turn = self._current_turn()
        action, extras = self._runner.act(policy, turn)
        opened = {**vars(turn), "action": action, "extras": extras}
        del opened["position"], opened["information_state"]
        if self._env.spec.seats == 1:
            self._newest = nested.copy(opened)  # the game may write over its arrays
        else:
            self._keep_open(opened)
        self._reward[turn.stream] = 0
        self._env.send(action)

    def recv(self) -> Tick:
        steps, (self._turn, outcome) = len(self._current_turn()), self._env.recv()
        self._reward += outcome.reward
        scores = self._scores(outcome)
        opened, next_observation, next_mask = self._closed(self._turn, outcome)
        streams = opened["stream"]
        experience = Experience(
            **opened,
            reward=self._reward[streams],
            next_observation=next_observation,
            next_mask=next_mask,
            terminated=outcome.terminated[streams],
            truncated=outcome.truncated[streams],
            duration=np.ones(len(streams), np.int64),
            lost_life=nested.take(outcome.lost_life, streams),
        )
        return Tick(experience, steps, scores, facts=outcome.facts)

    def stretch(self) -> Stretch:
        """An empty one, from here on. The game must have one seat."""
        return Stretch(self._current_turn())

    def extend(self, stretch: Stretch, policy: Policy) -> None:
        """By one tick."""
        action, extras = self._runner.act(policy, self._current_turn())
        choice = {"action": nested.copy(action), "extras": extras}
        self._env.send(action)
        self._turn, outcome = self._env.recv()
        stretch.add(choice, outcome, self._turn, self._scores(outcome))

    def _current_turn(self) -> Turn:
        if self._turn is None:
            self._turn = self._start()
        return self._turn

    def _scores(self, outcome: Outcome) -> list[float]:
        """Of the episodes that have ended."""
        self._returns += outcome.raw_reward
        if not np.count_nonzero(ended := outcome.terminated | outcome.truncated):
            return []
        scores, self._returns[ended] = self._returns[ended].tolist(), 0
        return scores

    def _closed(self, turn: Turn, outcome: Outcome) -> tuple[dict[str, Nested], Nested, Nested]:
        """The transitions that close now: how they opened, and their next observations and masks."""
        newest, final = self._newest, outcome.final
        if newest:
            are_same = final is None and turn.stream.tobytes() == newest["stream"].tobytes()
            if are_same and not np.count_nonzero(turn.first):  # as at most steps
                return newest, nested.copy(turn.observation), nested.copy(turn.mask)
            self._keep_open(newest)
        # A first turn continues nothing: what came before it ends in `outcome.final`.
        arrivals = _rows(turn, self._is_open[turn.stream] & ~turn.first)
        if final is not None:
            arrivals = nested.concatenate([arrivals, _rows(final, self._is_open[final.stream])])
        streams, observation, mask = arrivals
        self._is_open[streams] = False
        return nested.take(self._opening, streams), observation, mask

    def _keep_open(self, opened: dict[str, Nested]) -> None:
        self._opening = self._opening or nested.zeros(len(self._is_open), opened)
        nested.put(self._opening, opened["stream"], opened)
        self._is_open[opened["stream"]] = True

    def state(self) -> State:
        if self._turn is None:
            return self._saved
        return {
            "game": self._env.state(),
            "stream": self._turn.stream,
            "first": self._turn.first,
            "runner": self._runner.state(),
            "open": (self._is_open, self._opening, self._reward),
            "returns": self._returns,
        }

    def restore(self, state: State) -> None:
        self._turn, self._saved = None, state

    def lend(self) -> None:
        """Another may use the game until the next `send`, which returns to it as a resumed run does."""
        if self._turn is not None:
            self.restore(copy.deepcopy(self.state()))

    def _start(self) -> Turn:
        if not (state := self._saved):
            return self._env.start(derive(self._seed, "game"))
        self._runner.restore(state["runner"])
        (self._is_open, self._opening, self._reward), self._returns = state["open"], state["returns"]
        turn, seats = self._env.restore(state["game"]), self._env.spec.seats
        # An episode that could not be restored shows as a first turn that wasn't one before.
        were_first = state.get("stream", turn.stream)[state["first"]]
        copies = np.setdiff1d(turn.stream[turn.first], were_first) // seats
        restarted = np.isin(np.arange(len(self._returns)) // seats, copies)
        self._is_open[restarted], self._returns[restarted] = False, 0
        return turn


def _rows(turn: Turn, are_wanted: Array) -> Nested:
    return nested.take((turn.stream, turn.observation, turn.mask), are_wanted.nonzero()[0])
