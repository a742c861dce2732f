import numpy as np
import pytest

from sparring.core import limits
from sparring.ops.distributions import ILLEGAL
from sparring.search.policies import ROOT_POLICIES, completed_q, gumbel, lcb, puct, sequential_halving
from sparring.search.tree import Nodes

each_root = pytest.mark.parametrize("search", ROOT_POLICIES.values())


def rng():
    return np.random.default_rng(0)


def nim(stones):
    """Take one or two; whoever takes the last wins. The values know nothing, and the policy prefers one."""
    return Nodes.listed(stones, np.zeros(len(stones)), np.tile([ILLEGAL, np.log(2), 0], (len(stones), 1)))


def take(stones, actions):
    assert actions.all()
    left = np.maximum(np.array(stones) - actions[:, 0], 0)
    return 1.0 * (left == 0), -1.0 * (left > 0), nim(left)


def bandit(prior, rewards, trees=1):
    """Every action ends the game. Also gives the actions that are tried."""
    root, tried = Nodes.listed([0] * trees, np.zeros(trees), np.tile(np.log(prior), (trees, 1))), []

    def pull(states, actions):
        tried.append(actions[:, 0])
        return np.array(rewards, float)[actions[:, 0]], np.zeros(trees), root

    return root, pull, tried


def played(found):
    return found.actions[np.arange(len(found.chosen)), found.chosen, 0]


@each_root
def test_a_batch_of_searches_finds_each_winning_move_against_its_prior(search):
    found = search(nim(np.array([2, 4, 5, 7, 8, 3])), take, 300, 0, rng())
    assert played(found)[:5].tolist() == [2, 1, 2, 1, 2]
    assert (found.policy.argmax(1) == found.chosen)[:5].all()
    assert (found.value[:3] > 0.7).all() and found.value[5] < -0.7
    assert found.policy.sum(1) == pytest.approx(1) and not found.policy[found.actions[:, :, 0] == 0].any()


@pytest.mark.parametrize(("search", "value"), [(puct, (0 + 5 + 3.5) / 3), (gumbel, (5 + 3.5) / 2)])
def test_rewards_add_up_with_the_discount(search, value):
    def walk(states, actions):
        return np.ones(1), np.full(1, 0.5), Nodes.listed(states, np.full(1, 8.0), np.zeros((1, 1)))

    found = search(Nodes.listed([0], np.zeros(1), np.zeros((1, 1))), walk, 2, 0, rng())
    assert found.value.item() == pytest.approx(value)


def test_pucts_target_is_the_share_of_the_visits():
    root, pull, tried = bandit([0.5, 0.3, 0.2], [0, 1, 0])
    assert puct(root, pull, 20, 0, rng()).policy[0] == pytest.approx(np.bincount(np.ravel(tried)) / 20)


@pytest.mark.parametrize(("usual", "chosen"), [(0.5, 1), (0.97, 0)])
def test_lcb_plays_a_move_with_few_visits_only_if_it_is_clearly_better(usual, chosen):
    root, pull, tried = bandit([0.6, 0.1, 0.3], [usual, 1, 0])
    found = lcb(root, pull, 15, 0, rng())
    assert 0 < tried.count(1) < tried.count(0) and played(found) == chosen


def test_sequential_halving_spends_as_much_on_each_phase():
    assert sequential_halving(4, 16) == [0] * 4 + [1] * 4 + [2, 2, 3, 3, 4, 4, 5, 5]
    assert sequential_halving(1, 3) == [0, 1, 2] and sequential_halving(16, 2) == [0, 0]
    root, pull, tried = bandit([0.4, 0.3, 0.2, 0.1], [0, 0.2, 1, 0.9])
    assert played(gumbel(root, pull, 16, 0, rng())) == 2
    assert np.bincount(np.ravel(tried)).tolist() == [2, 2, 6, 6]


def test_gumbels_target_is_the_improved_policy_of_the_completed_q_values():
    prior, mixed = np.array([0.5, 0.3, 0.2]), (0 + 2 * (0.5 * 0 + 0.3 * 1) / 0.8) / 3
    assert completed_q(np.array([[0, 1, 0]]), np.array([[1, 1, 0]]), prior[None], 0)[0, 2] == pytest.approx(
        mixed
    )
    improved = prior * np.exp((50 + 1) * 0.1 * np.array([0, 1, mixed]))
    root, pull, _ = bandit(prior, [0, 1, 9])
    assert gumbel(root, pull, 2, 0, rng()).policy[0] == pytest.approx(improved / improved.sum())


def test_gumbel_samples_the_prior_with_one_simulation_and_improves_on_it_with_two():
    root, pull, _ = bandit([0.5, 0.3, 0.2], [0, 0, 1], trees=4000)
    one, two = (np.bincount(played(gumbel(root, pull, each, 1, rng()))) / 4000 for each in (1, 2))
    assert one == pytest.approx([0.5, 0.3, 0.2], abs=0.03) and two[2] > 0.4


def test_repeated_samples_make_one_candidate_whose_prior_is_their_share():
    nodes = Nodes.sampled([0], np.zeros(1), np.array([[[0, 1], [0, 0], [0, 1]]]))
    assert nodes.policy()[0] == pytest.approx([2 / 3, 1 / 3, 0])


def test_of_very_many_actions_the_likeliest_are_candidates():
    nodes = Nodes.listed([0], np.zeros(1), np.arange(1000.0)[None])
    assert nodes.actions.ravel().tolist() == [*range(999, 999 - limits.DRAWS, -1)]
