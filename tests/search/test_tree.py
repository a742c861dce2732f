import numpy as np
import pytest

from sparring.agents.lookahead import drawn
from sparring.search.tree import Nodes, search, shares


def nim(stones):
    """Take one or two; whoever takes the last wins. The values know nothing, and the policy prefers one."""
    return Nodes(stones, np.zeros(len(stones)), np.tile([[1], [1], [2]], (len(stones), 1, 1)))


def take(stones, actions):
    left = np.maximum(np.array(stones) - actions[:, 0], 0)
    return 1.0 * (left == 0), -1.0 * (left > 0), nim(left)


def test_a_batch_of_searches_finds_each_winning_move_against_its_prior():
    found = search(nim(np.array([2, 4, 5, 7, 8, 3])), take, 300)
    assert found.actions[np.arange(5), found.best[:5], 0].tolist() == [2, 1, 2, 1, 2]
    assert (found.value[:3] > 0.7).all() and found.value[5] < -0.7
    assert (found.visits.sum(1) == 300).all() and not found.visits[:, 1].any()


def test_rewards_add_up_with_the_discount():
    def walk(states, actions):
        return np.ones(1), np.full(1, 0.5), Nodes(states, np.full(1, 8.0), np.zeros((1, 1, 1), int))

    found = search(Nodes([0], np.zeros(1), np.zeros((1, 1, 1), int)), walk, 2)
    assert found.value.item() == pytest.approx((0 + 5 + 3.5) / 3)


def test_draws_follow_the_policy_and_repeats_make_one_prior():
    actions = drawn(np.array([[[0, 0.75, 0, 0.25]]]), 20, np.random.default_rng(0))
    assert actions[0, :, 0].tolist() == [1] * 15 + [3] * 5
    assert shares(actions)[0, [0, 15]].tolist() == [0.75, 0.25] and shares(actions).sum() == 1
    assert shares(np.array([[[0, 1], [0, 0], [0, 1]]])).tolist() == [[2 / 3, 1 / 3, 0]]
