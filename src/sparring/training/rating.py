"""The Elo rating of a competitive run, which goes on rising once its evaluations are all wins."""

import copy

import numpy as np

from sparring.agents.agent import Agent
from sparring.agents.fitted import fitted
from sparring.core.nested import Array
from sparring.core.types import State, VectorEnv
from sparring.evaluation.matches import play_match, usual_opening
from sparring.networks.weights import restore_weights, weights_of
from sparring.ops import ratings

PAST_SELVES = 2  # that each new agent plays


class Rating:
    """Player 0 is the evaluations' opponent, and the agent of each evaluation is one more."""

    def __init__(self) -> None:
        self._selves: list[State] = []  # the newest last
        self._meetings: list[tuple[int, int, float, int]] = []  # two players, the first's wins, their games

    def update(self, agent: Agent, returns: list[float], game: VectorEnv, seed: int) -> float:
        """Its rating, by those `returns` against player 0 and as many games against its past selves."""
        spec, past, leads = game.spec, copy.deepcopy(agent), {0: np.array(returns)}
        number = 1 + (self._meetings[-1][0] if self._meetings else 0)
        players = [fitted(each, spec, "the game") for each in (agent, past)]
        games, opening = (
            max(2, len(returns) // PAST_SELVES),
            0 if spec.hidden_information else usual_opening(spec),
        )
        for age, weights in enumerate(reversed(self._selves), 1):
            restore_weights(past.module, weights)
            leads[number - age] = play_match(
                players[0], players[1], game, games, opening, seed, strict=False
            )[0]
        # One drawn game keeps the rating of an unbeaten agent finite.
        self._meetings += [(number, other, _wins(its) + 0.5, len(its) + 1) for other, its in leads.items()]
        self._selves = [*self._selves, copy.deepcopy(weights_of(agent.module))][-PAST_SELVES:]
        return float(ratings.fit(*map(np.array, zip(*self._meetings, strict=True)))[-1])

    def state(self) -> State:
        return {"selves": self._selves, "meetings": self._meetings}

    def restore(self, state: State) -> None:
        self._selves, self._meetings = list(state["selves"]), list(state["meetings"])


def _wins(leads: Array) -> float:
    """A draw counts half. Where stakes vary, as in poker, a game counts by its stake."""
    usual = abs(leads[leads != 0]).mean() if leads.any() else 1.0
    return float((len(leads) + leads.sum() / usual) / 2)
