"""Copies of a PettingZoo game."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy as shallow_copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sparring.core import nested, roles, spaces
from sparring.core.codec import Codec
from sparring.core.errors import InputError, failing_on_exit
from sparring.core.imports import import_extra
from sparring.core.nested import Array, Nested
from sparring.core.types import MASK, EnvSpec, Outcome, State, Turn, VectorEnv, shows_mask
from sparring.envs.checked import check_distinct, checked_reward
from sparring.envs.facts import numbers_in
from sparring.envs.frame_stack import unstacked
from sparring.envs.history import History, fingerprints, report_restarts
from sparring.envs.ignoring import without
from sparring.envs.zoo_copies import mask_in
from sparring.envs.zoo_sides import with_sides
from sparring.envs.zoo_turns import refuse_late_rewards, taking_turns

RESETS = 100  # in a row that may end before anybody has moved


class SeatStep(NamedTuple):
    stream: int
    first: bool
    observation: Any  # a copy, since the game may change its own in place
    mask: Any  # as it was given
    reward: float  # since the seat last moved
    terminated: bool
    truncated: bool
    facts: dict[str, float]  # at its end


def zoo_within(game: VectorEnv) -> "ZooVectorEnv | None":
    inner = unstacked(game)
    return inner if isinstance(inner, ZooVectorEnv) else None


class ZooVectorEnv:
    def __init__(
        self, make: Callable[[], Any], name: str, copies: int, ignore: Sequence[str] | None = None
    ) -> None:
        self._name, self._envs = name, [taking_turns(make(), name) for _ in range(copies)]
        check_distinct(self._envs, name)
        env = self._envs[0]
        self._seats = list(env.possible_agents)
        kept = [without(env.observation_space(seat), ignore) for seat in self._seats]
        pairs = [(seen, env.action_space(seat)) for seat, (seen, _) in zip(self._seats, kept, strict=True)]
        kinds = [pair for place, pair in enumerate(pairs) if pairs.index(pair) == place]
        self._role_of = [kinds.index(pair) for pair in pairs]
        env.reset(seed=0)
        if env.agents:
            env.last()  # some games fill in a seat's info only when it looks
        masked = any(MASK in info for info in env.infos.values()) or any(
            shows_mask(seen) for seen, _ in kinds
        )
        self._batchers = [spaces.Batcher(seen) for seen, _ in kinds]
        self._codecs = [Codec(actions) for _, actions in kinds]
        fps = env.metadata.get("render_fps") or EnvSpec.fps
        zoo = import_extra("pettingzoo", "pettingzoo")
        converted = zoo.utils.conversions.parallel_to_aec_wrapper
        simultaneous = isinstance(env, converted) or isinstance(env.unwrapped, zoo.ParallelEnv)
        specs = [
            EnvSpec(*pair, copies, len(pairs), masked and codec.mask_width > 0, simultaneous, fps=fps)
            for pair, codec in zip(kinds, self._codecs, strict=True)
        ]
        cast = dict(zip(map(str, self._seats), self._role_of, strict=True))
        ignored = tuple({name: None for _, names in kept for name in names})
        self.spec = replace(roles.joined(specs, cast), ignored=ignored)
        self._actions, self._has_moved = Codec(self.spec.action_space), np.zeros((copies, len(pairs)), bool)
        self._mode = "rgb_array" if env.render_mode == "rgb_array" else None
        self._last_rendering: Any = None  # of an episode that has just ended
        takes_turns = not (simultaneous or env.metadata.get("is_parallelizable"))
        self.spec = with_sides(self.spec, self._first_copy(), cast, takes_turns)

    @failing_on_exit()
    def start(self, seed: int) -> Turn:
        self._history = History(seed, self.spec.copies)
        return self._show([self._begin(copy) for copy in range(self.spec.copies)])

    def send(self, action: Nested) -> None:
        self._history.record(self._actions.flat(action))

    @failing_on_exit()
    def recv(self) -> tuple[Turn, Outcome]:
        movers, leavers, self._last_rendering = [], [], None
        over = np.zeros(self.spec.copies, bool)
        for copy, action in enumerate(self._history.steps[-1].tolist()):
            leavers += self._step(copy, action)
            over[copy] = not self._envs[copy].agents
            if over[copy] and not copy:
                self._last_rendering = self.rendering()
            movers.append(self._begin(copy) if over[copy] else self._look(copy))
        reward = np.zeros(self.spec.streams)
        terminated, truncated = np.zeros((2, self.spec.streams), bool)
        for step in [*leavers, *(step for step, is_new in zip(movers, over, strict=True) if not is_new)]:
            reward[step.stream] += step.reward
            terminated[step.stream] |= step.terminated
            truncated[step.stream] |= step.truncated
        final = self._turn(leavers) if leavers else None
        return self._show(movers), Outcome(
            reward, terminated, truncated, final, over=over, facts=tuple(step.facts for step in leavers)
        )

    def state(self) -> State:
        return {"history": self._history.state(), "seen": fingerprints(self._shown)}

    @failing_on_exit()
    def restore(self, state: State) -> Turn:
        self._history = History.from_state(state["history"])
        steps = [self._replay(*each) for each in enumerate(state["history"]["actions"])]
        astray = [
            step is None or fingerprints(self._turn([step])) != [seen]
            for step, seen in zip(steps, state["seen"], strict=True)
        ]
        report_restarts(sum(astray), self.spec.copies)
        return self._show(
            [step if step and not astray[n] else self._begin(n) for n, step in enumerate(steps)]
        )

    @failing_on_exit()
    def picture(self) -> Array:
        if self._mode != "rgb_array":
            raise InputError(f"{self._name} draws no pictures. Let it take render_mode='rgb_array'.")
        return np.asarray(self.rendering())

    def render_as(self, modes: Sequence[str]) -> None:
        """In the first of those that the game offers, if any."""
        offered = self._envs[0].metadata.get("render_modes", ())
        if mode := next((mode for mode in modes if mode in offered), None):
            self._mode = self._envs[0].unwrapped.render_mode = mode

    @failing_on_exit()
    def rendering(self) -> str | Array | None:
        """Of the first copy after the last step."""
        if self._last_rendering is not None or not self._mode:
            return self._last_rendering
        drawn = self._envs[0].unwrapped.render()  # its wrappers may refuse once all seats have left
        return drawn if drawn is None or isinstance(drawn, str) else np.array(drawn)

    @property
    def shows_moves(self) -> bool:
        """A game that is rendered whole has no secret moves, unless its seats choose at once."""
        at_once = self.spec.simultaneous or self._envs[0].metadata.get("is_parallelizable")
        return bool(self._mode and not at_once)

    def close(self) -> None:
        for env in self._envs:
            with suppress(SystemExit):  # its work is done, so this is no failure
                env.close()

    def _first_copy(self) -> "ZooVectorEnv":
        one = shallow_copy(self)
        one.spec, one._envs, one._mode = replace(self.spec, copies=1), self._envs[:1], None
        return one

    def _begin(self, copy: int) -> SeatStep:
        for _ in range(RESETS):
            self._history.reseed(copy)
            if step := self._replay(copy, np.zeros(0)):
                return step
        raise InputError(f"{self._name} ends before any seat has moved.")

    def _replay(self, copy: int, actions: Array) -> SeatStep | None:
        """Play a copy's history from its seed; None if it goes astray."""
        env, self._has_moved[copy] = self._envs[copy], False
        env.reset(seed=self._history.seed(copy))
        self._see_off(copy)
        for action in actions.tolist():
            if not env.agents:
                return None
            mask = self._turn([self._look(copy)]).mask
            if mask is not None and not self._actions.allows(mask[0], action):
                return None
            self._step(copy, action)
        return self._look(copy) if env.agents else None

    def _step(self, copy: int, action: list[float]) -> list[SeatStep]:
        env, chosen = self._envs[copy], self._actions.single(action)
        seat = self._seats.index(env.agent_selection)
        self._has_moved[copy, seat] = True
        env.step(chosen[self._role_of[seat]] if self.spec.roles else chosen)
        paid, present = dict(getattr(env, "rewards", {})), list(env.agents)
        leavers = self._see_off(copy)
        refuse_late_rewards(paid, present)
        return leavers

    def _see_off(self, copy: int) -> list[SeatStep]:
        """The last observations of the seats whose episode has ended."""
        env, leavers = self._envs[copy], []
        while env.agents and (env.terminations[seat := env.agent_selection] or env.truncations[seat]):
            leavers.append(self._look(copy))
            self._has_moved[copy, self._seats.index(seat)] = False
            env.step(None)
            if seat in env.agents:
                raise InputError(
                    f"{self._name} keeps {seat} after its end. Let step call self._was_dead_step."
                )
        for seat, has_moved in zip(self._seats, self._has_moved[copy].tolist(), strict=True):
            if has_moved and seat not in env.agents:
                raise InputError(
                    f"{self._name} dropped {seat} before it saw its last reward. "
                    "Leave it in agents, and let step call self._was_dead_step."
                )
        return leavers

    def _look(self, copy: int) -> SeatStep:
        env = self._envs[copy]
        seat = self._seats.index(env.agent_selection)
        observation, paid, terminated, truncated, info = env.last()
        mask = mask_in(observation, info)
        stream, first = copy * self.spec.seats + seat, not self._has_moved[copy, seat]
        reward = checked_reward(paid, self._name)
        return SeatStep(
            stream,
            first,
            _copied(observation),
            _copied(mask),
            reward,
            bool(terminated),
            bool(truncated),
            numbers_in(info) if terminated or truncated else {},
        )

    def _show(self, steps: Sequence[SeatStep]) -> Turn:
        self._shown = self._turn(steps)
        return self._shown

    def _turn(self, steps: Sequence[SeatStep]) -> Turn:
        streams, firsts = np.array([step.stream for step in steps]), np.array([step.first for step in steps])
        copies, seats = np.divmod(streams, self.spec.seats)
        seen = [spaces.blank(role.observation_space, len(steps)) for role in self.spec.each_role]
        masks = [np.ones((len(steps), codec.mask_width), bool) for codec in self._codecs]
        for role, (batch, flags) in enumerate(zip(seen, masks, strict=True)):
            if len(rows := np.flatnonzero(np.take(self._role_of, seats) == role)):
                observations, flags[rows] = self._checked(role, [steps[row] for row in rows.tolist()])
                nested.put(batch, rows, observations)
        games = (
            np.fromiter((self._envs[copy] for copy in copies), object) if self.spec.has_positions else None
        )
        mask = np.hstack(masks) if self.spec.masked else None
        return Turn(streams, firsts, tuple(seen) if self.spec.roles else seen[0], mask, games)

    def _checked(self, role: int, steps: Sequence[SeatStep]) -> tuple[Nested, Array]:
        """The observations and the masks of some seats of one role. A fault is traced to its seat."""
        try:
            return self._batchers[role]([step.observation for step in steps]), self._masks(role, steps)
        except InputError as error:
            for step in steps if len(steps) > 1 else ():
                self._checked(role, [step])
            seat = self._seats[steps[0].stream % self.spec.seats]
            raise type(error)(f"{self._name}, for {seat}: {error}") from None

    def _masks(self, role: int, steps: Sequence[SeatStep]) -> Array:
        codec = self._codecs[role]
        if not codec.mask_width or all(step.mask is None for step in steps):
            return np.ones((len(steps), codec.mask_width), bool)
        if not self.spec.masked:
            raise InputError(f"There is an {MASK} now, but there was none after reset. Give one there too.")
        flags = np.array([codec.flat_mask(step.mask) for step in steps])
        goes_on = np.array([not (step.terminated or step.truncated) for step in steps])
        is_waiting = goes_on & ~flags.any(1) & self.spec.simultaneous
        flags[:, codec.mask_starts] |= is_waiting[:, None]  # the game passes over its answer
        codec.playable(flags[goes_on])
        return codec.playable(flags, must_choose=False)


def _copied(given: Any) -> Any:
    """Quicker than a deep copy."""
    if isinstance(given, np.ndarray):
        return given.copy()
    if isinstance(given, Mapping):
        return {key: _copied(part) for key, part in given.items()}
    return [*map(_copied, given)] if isinstance(given, list | tuple) else given
