"""How many episodes the comparison with random play takes, and what it concludes."""

from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium.spaces import Discrete

from sparring.core.types import EnvSpec
from sparring.evaluation.rollouts import Evaluation
from sparring.evaluation.score import Score
from sparring.training.verdict import beats

AGENT = SimpleNamespace(spec=EnvSpec(Discrete(2), Discrete(2)))
CLOSE = Score(0.0, (-1.0, 1.0))


@pytest.mark.parametrize(
    ("leads", "is_better"),
    [
        ({100: 0.5}, True),
        ({100: -0.3}, False),
        ({100: -0.15, 1000: 0.05, 10_000: 0.05}, True),  # a small lead, which luck hid at first
        ({100: 0.1, 1000: 0.05, 10_000: 0.02}, False),
    ],
)
def test_more_episodes_are_played_only_while_the_two_are_close(leads, is_better):
    rounds = []

    def play(agent, count):
        if agent is not AGENT:
            return Evaluation([0.0] * count)
        rounds.append(count)
        return Evaluation(list(leads[count] + np.resize([-1.0, 1.0], count)))

    assert beats(AGENT, CLOSE, CLOSE, 10_000, play) is is_better
    assert rounds == list(leads)
