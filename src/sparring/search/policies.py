"""Root policies: how a search spends its simulations at the root, which move it plays, and what it teaches.

PUCT is MuZero's (Schrittwieser et al. 2020): https://arxiv.org/abs/1911.08265
Gumbel is Gumbel MuZero's (Danihelka et al. 2022): https://openreview.net/forum?id=bERaNdoegnO
"""

import math
from functools import cache
from typing import Annotated, Literal, NamedTuple

import numpy as np
from numpy.random import Generator

from sparring.core.nested import Array
from sparring.core.settings import lower_case
from sparring.ops.distributions import sample
from sparring.search.tree import Model, Nodes, Tree

CONSIDERED = 16  # m, the most actions that sequential halving starts with
C_VISIT, C_SCALE = 50, 0.1
LCB_PB_C_INIT, LCB_WIDTH = 0.7, 0.5  # the second is a share of the range of Q, for one visit


class SearchResult(NamedTuple):
    actions: Array  # [trees, candidates, parts]
    policy: Array  # [trees, candidates]: the policy target
    value: Array  # [trees]: the value target
    chosen: Array  # [trees]: the candidate to play


def puct(root: Nodes, model: Model, simulations: int, temperature: float, rng: Generator) -> SearchResult:
    """The policy target is the share of the visits. It plays the most visited, or samples by N^(1/T)."""
    return _by_visits(Tree(root, model, simulations), root, simulations, temperature, rng)


def lcb(root: Nodes, model: Model, simulations: int, temperature: float, rng: Generator) -> SearchResult:
    """PUCT that trusts its values. Unless it samples, it plays the highest lower confidence bound on Q.

    In a short search, the visits of a move that turns out best lag far behind its value.
    """
    tree = Tree(root, model, simulations, LCB_PB_C_INIT)
    found, (visits, q) = _by_visits(tree, root, simulations, temperature, rng), tree.root_edges()
    bound = q - LCB_WIDTH * tree.q_range[:, None] / np.sqrt(np.maximum(visits, 1))
    return found if temperature else found._replace(chosen=_best(bound, visits > 0))


def _by_visits(tree: Tree, root: Nodes, simulations: int, temperature: float, rng: Generator) -> SearchResult:
    for _ in range(simulations):
        tree.simulate()
    visits, q = tree.root_edges()
    share = visits / visits.max(1, keepdims=True)
    chosen = sample(share ** (1 / temperature), rng) if temperature else _best(q, share == 1)
    value = (root.value + (visits * q).sum(1)) / (1 + simulations)
    return SearchResult(root.actions, visits / simulations, value, chosen)


def gumbel(root: Nodes, model: Model, simulations: int, temperature: float, rng: Generator) -> SearchResult:
    """Gumbel top-k with sequential halving. The policy target is softmax(logits + σ(completed Q)).

    The temperature scales the Gumbel noise, and is 1 in the paper.
    """
    tree, prior = Tree(root, model, simulations), root.policy()
    noisy = root.logits + temperature * rng.gumbel(size=prior.shape)
    schedules = [sequential_halving(min(legal, CONSIDERED), simulations) for legal in root.mask.sum(1)]
    visits, q, sigma = np.zeros((3, *prior.shape))
    for due in np.transpose(schedules):
        tree.simulate(_best(noisy + sigma, root.mask & (visits == due[:, None])))
        visits, q = tree.root_edges()
        q, most = completed_q(q, visits, prior, root.value), visits.max(1, keepdims=True)
        normalised = (q - q.min(1, keepdims=True)) / (np.ptp(q, 1, keepdims=True) + 1e-8)
        sigma = (C_VISIT + most) * C_SCALE * normalised
    policy = root.policy(sigma)
    return SearchResult(root.actions, policy, (policy * q).sum(1), _best(noisy + sigma, visits == most))


def completed_q(q: Array, visits: Array, prior: Array, value: Array) -> Array:
    """An untried action gets v_mix, a mean of the node's own `value` and the tried actions' Q-values."""
    weights, total = (prior + 1e-30) * (visits > 0), visits.sum(1)
    mixed = (value + total * (weights * q).sum(1) / weights.sum(1)) / (1 + total)
    return np.where(visits > 0, q, mixed[:, None])


@cache
def sequential_halving(actions: int, simulations: int) -> list[int]:
    """For each simulation, the visits that its action has had so far: the best with so many is next.

    Each phase shares an equal part of the budget among the better half of the last one's actions.
    """
    phases, due = max(1, math.ceil(math.log2(actions))), list[int]()
    while len(due) < simulations:
        start, rounds = due[-1] + 1 if due else 0, max(1, simulations // (phases * actions))
        due += [visits for visits in range(start, start + rounds) for _ in range(actions)]
        actions = max(actions // 2, min(actions, 2))
    return due[:simulations]


def _best(scores: Array, among: Array) -> Array:
    return np.asarray(np.where(among, scores, -np.inf).argmax(1))


ROOT_POLICIES = {"puct": puct, "lcb": lcb, "gumbel": gumbel}
RootName = Annotated[Literal["puct", "lcb", "gumbel"], lower_case]
