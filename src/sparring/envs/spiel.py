"""Copies of a turn-based OpenSpiel game, as in `openspiel/othello` or `openspiel/go(board_size=9)`."""

import math
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, chain, combinations
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Discrete

from sparring.core import limits
from sparring.core.errors import InputError, unknown
from sparring.core.imports import import_extra
from sparring.core.nested import Array
from sparring.core.plugins import plugin_of_space
from sparring.core.spaces import Labelled
from sparring.core.types import EnvSpec, Moves, Outcome, State, Turn, VectorEnv
from sparring.envs.config import OPENSPIEL
from sparring.envs.frame_stack import unstacked

# These need no flag for the seat: counting the pieces or moves gives it, or each seat sees the same game.
# It is a fact about OpenSpiel's tensors, and no plug-in's, so that no agent's inputs depend on a plug-in.
SEAT_IS_PLAIN = {"tic_tac_toe", "connect_four", "mnk", "hex", "tiny_hanabi"}
SEAT_IS_PLAIN |= {"othello", "clobber", "havannah", "pentago", "y"}
PROBED_GAMES, PROBED_MOVES = 8, 30
LONGEST_INFORMATION_STATE = 5000  # past so many numbers, a recurrent network is the cheaper memory


def parse_id(game_id: str, kwargs: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The game's name and its parameters."""
    with _explaining(game_id) as pyspiel:
        parameters = {**pyspiel.game_parameters_from_string(game_id.removeprefix(OPENSPIEL))}
    if (name := parameters.pop("name", "")) not in pyspiel.registered_names():
        raise unknown("OpenSpiel game", name, pyspiel.registered_names())
    return name, parameters | kwargs


def open_spiel(game_id: str, kwargs: dict[str, Any], copies: int) -> VectorEnv:
    with _explaining(game_id) as pyspiel:
        game = pyspiel.load_game(*parse_id(game_id, kwargs))
        if reason := _lack(game, pyspiel.GameType):
            raise InputError(f"{game_id} is not supported: {reason}.")
        game.new_initial_state()  # some check their parameters only here
        return SpielVectorEnv(game, spec_of(game, copies))


@contextmanager
def _explaining(game_id: str) -> Iterator[Any]:
    pyspiel = import_extra("pyspiel", "openspiel")
    try:
        yield pyspiel
    except (pyspiel.SpielError, TypeError, IndexError, ValueError) as error:
        raise InputError(f"OpenSpiel cannot make {game_id}: {str(error).splitlines()[0]}") from None


def _lack(game: Any, kinds: Any) -> str | None:
    kind = game.get_type()
    is_duel = game.num_players() == 2 and kind.utility in (kinds.Utility.ZERO_SUM, kinds.Utility.CONSTANT_SUM)
    if kind.dynamics != kinds.Dynamics.SEQUENTIAL:
        return "its players don't take turns. Try turn_based_simultaneous_game(game=…)"
    if not (is_duel or game.num_players() == 1 or kind.utility == kinds.Utility.IDENTICAL):
        return "it is neither cooperative nor a zero-sum game of two players"
    if not kind.provides_observation_tensor:
        return "it gives no observation_tensor"
    if kind.chance_mode == kinds.ChanceMode.SAMPLED_STOCHASTIC:
        return "it rolls its own dice, so a seed could not repeat it"
    if game.num_distinct_actions() > limits.CHOICES:
        return f"it has {game.num_distinct_actions():,} actions, and the limit is {limits.CHOICES:,}"
    return None


def is_open(game: Any) -> bool:
    """Whether its states hide nothing from any player."""
    return bool(game.get_type().information.name == "PERFECT_INFORMATION")


def is_state(position: object) -> bool:
    return any(kind.__module__ == "pyspiel" for kind in type(position).__mro__)


def roll(state: Any, rng: np.random.Generator) -> Any:
    """Play chance's moves, in place."""
    while state.is_chance_node():
        outcomes, probs = zip(*state.chance_outcomes(), strict=True)
        ends = [*accumulate(probs)]
        state.apply_action(outcomes[bisect(ends, rng.random() * ends[-1])])
    return state


def _tensor_of(state: Any, seat: int, is_information_state: bool) -> list[float]:
    return (state.information_state_tensor if is_information_state else state.observation_tensor)(seat)


def observe(spec: EnvSpec, states: Sequence[Any], seats: Sequence[int]) -> tuple[Array, Array]:
    """The observation and the mask of each of those seats."""
    assert isinstance(spec.action_space, Discrete)
    legal = [state.legal_actions(seat) for state, seat in zip(states, seats, strict=True)]
    mask = np.zeros((len(states), int(spec.action_space.n)), bool)
    mask[np.arange(len(states)).repeat([*map(len, legal)]), np.fromiter(chain(*legal), int)] = True
    return tensors_of(spec.observation_space, states, seats), mask


def tensors_of(space: Space[Any], states: Sequence[Any], seats: Sequence[int]) -> Array:
    """What each of those seats is shown, in that space."""
    assert isinstance(space, Labelled)
    if space.is_information_state and (plugin := plugin_of_space(space)).information_states:
        return np.asarray(plugin.call(plugin.information_states, space, states, seats))
    seen = (_tensor_of(*each, space.is_information_state) for each in zip(states, seats, strict=True))
    tensors = np.fromiter(chain(*seen), space.dtype).reshape(-1, *space.tensor_shape)
    return space.with_seats(tensors, seats) if space.seat_flags else tensors


def positions(states: Sequence[Any]) -> Array:
    return np.fromiter(states, object, len(states))


def spec_of(game: Any, copies: int) -> EnvSpec:
    kind, seats = game.get_type(), game.num_players()
    is_zero_sum = seats == 2 and kind.utility.name != "IDENTICAL"
    recalls = is_zero_sum and not is_open(game) and kind.provides_information_state_tensor
    recalls = recalls and game.information_state_tensor_size() <= LONGEST_INFORMATION_STATE
    spec = EnvSpec(
        _space_of(game, is_information_state=False),
        Discrete(game.num_distinct_actions()),
        copies,
        seats,
        masked=True,
        time_limit=game.max_game_length(),
        fps=1,
        zero_sum=is_zero_sum,
        public_moves=is_open(game),
        hidden_information=not is_open(game),
        information_space=_space_of(game, is_information_state=True) if recalls else None,
        has_positions=is_open(game),
        has_chance=kind.chance_mode.name != "DETERMINISTIC",
    )
    plugin = plugin_of_space(spec.observation_space)
    return plugin.call(plugin.describe, spec) or spec


def _space_of(game: Any, is_information_state: bool) -> Labelled:
    kind, given = game.get_type(), game.get_parameters()
    rules = {key: value for key, value in given.items() if value != kind.parameter_specification.get(key)}
    shape = (
        [game.information_state_tensor_size()] if is_information_state else game.observation_tensor_shape()
    )
    shape = shape if len(shape) == 3 else [math.prod(shape)]  # planes make a picture
    is_plain = kind.short_name in SEAT_IS_PLAIN and not rules.get("swap")  # a swap adds no piece to count
    flags = 0 if is_plain or _marks_the_mover(game, is_information_state) else game.num_players() - 1
    shape = (shape[0] + flags, *shape[1:])
    return Labelled(-np.inf, np.inf, shape, np.float32, kind.short_name, rules, flags, is_information_state)


def _marks_the_mover(game: Any, is_information_state: bool) -> bool:
    """Whether, in some random games, the numbers of its tensor that each seat keeps fixed tell them apart."""
    rng, seen = np.random.default_rng(0), defaultdict[int, list[list[float]]](list)
    for _ in range(PROBED_GAMES):
        state = roll(game.new_initial_state(), rng)
        for _ in range(PROBED_MOVES):
            if state.is_terminal():
                break
            seen[state.current_player()].append(
                _tensor_of(state, state.current_player(), is_information_state)
            )
            roll(state := state.child(rng.choice(state.legal_actions())), rng)
    fixed = [np.where(np.ptp(each, 0), np.nan, each[0]) for each in seen.values()]
    return all((abs(one - other) > 0).any() for one, other in combinations(fixed, 2))


def play_on(spec: EnvSpec, states: Sequence[Any], actions: Sequence[int], rng: np.random.Generator) -> Moves:
    """Each of those actions, in a copy of its state."""
    children, seats, reward, sign = [], [], [], []
    other = -1 if states[0].get_game().get_type().utility.name != "IDENTICAL" else 1
    for state, action in zip(states, actions, strict=True):
        mover, child = state.current_player(), roll(state.child(action), rng)
        seat, is_over = child.current_player(), child.is_terminal()
        reward.append(child.player_return(mover) - state.player_return(mover))
        sign.append(0 if is_over else 1 if seat == mover else other)
        children.append(state if is_over else child)
        seats.append(mover if is_over else seat)
    return Moves(children, np.array(reward), np.array(sign), *observe(spec, children, seats))


class SpielVectorEnv:
    """Chance is played here, so a policy sees only the turns of players."""

    def __init__(self, game: Any, spec: EnvSpec) -> None:
        self.spec, self.game, self._rng = spec, game, np.random.default_rng()
        self.states: list[Any] = []
        self._has_moved, self._paid = np.zeros(spec.streams, bool), np.zeros((spec.copies, spec.seats))

    def start(self, seed: int) -> Turn:
        self._rng = np.random.default_rng(seed)
        self.states = [self._new_state() for _ in range(self.spec.copies)]
        self._has_moved[:], self._paid[:] = False, 0
        return self._turn()

    def send(self, action: Array) -> None:
        self._has_moved[self._movers] = True
        for state, each in zip(self.states, action.tolist(), strict=True):
            state.apply_action_with_legality_check(each)
            roll(state, self._rng)

    def recv(self) -> tuple[Turn, Outcome]:
        returns = np.array([state.returns() for state in self.states])
        reward, self._paid = (returns - self._paid).ravel(), returns
        over = np.array([state.is_terminal() for state in self.states])
        ended = over.repeat(self.spec.seats)
        final = self._show(np.flatnonzero(ended)) if over.any() else None
        for copy in np.flatnonzero(over).tolist():
            self.states[copy] = self._new_state()
        self._has_moved[ended], self._paid[over] = False, 0
        return self._turn(), Outcome(reward, ended, np.zeros_like(ended), final)

    def state(self) -> State:
        histories, rng = [state.history() for state in self.states], self._rng.bit_generator.state
        return {"histories": histories, "has_moved": self._has_moved, "paid": self._paid, "rng": rng}

    def restore(self, state: State) -> Turn:
        self._has_moved, self._paid = state["has_moved"], state["paid"]
        self._rng.bit_generator.state = state["rng"]
        self.states = [self.game.new_initial_state() for _ in state["histories"]]
        for position, history in zip(self.states, state["histories"], strict=True):
            for action in history:
                position.apply_action(action)
        return self._turn()

    def picture(self) -> Array:
        raise InputError("OpenSpiel's games draw no pictures.")

    def close(self) -> None:
        pass

    def _new_state(self) -> Any:
        while (state := roll(self.game.new_initial_state(), self._rng)).is_terminal():
            pass  # chance alone has decided it
        return state

    def _turn(self) -> Turn:
        seats = [state.current_player() for state in self.states]
        self._movers = np.arange(len(seats)) * self.spec.seats + seats
        return self._show(self._movers)

    def _show(self, streams: Array) -> Turn:
        copies, seats = np.divmod(streams, self.spec.seats)
        states = [self.states[copy] for copy in copies.tolist()]
        spec, numbers = self.spec, seats.tolist()
        shown = positions(states) if spec.has_positions else None
        recalled = (
            None if spec.information_space is None else tensors_of(spec.information_space, states, numbers)
        )
        return Turn(streams, ~self._has_moved[streams], *observe(spec, states, numbers), shown, recalled)


def spiel_within(game: VectorEnv) -> SpielVectorEnv | None:
    inner = unstacked(game)
    return inner if isinstance(inner, SpielVectorEnv) else None
