"""Tree search over sampled actions (Hubert et al. 2021), for a batch of positions at once.

Every value is for the side that is to move. An action's is Q = reward + carry × the next node's value,
where `carry` is the discount, negated if the other side moves next, and 0 once the game is over.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from sparring.core.nested import Array

NONE = -1
C_INIT, C_BASE = 1.25, 19_652


@dataclass(frozen=True)
class Nodes:
    """One for each tree."""

    state: Any  # whatever the model needs in order to go on from here; a sequence
    value: Array
    actions: Array  # [trees, draws, parts], drawn from the policy


Model = Callable[[list[Any], Array], tuple[Array, Array, Nodes]]  # states and actions to reward, carry, nodes


class Tree(NamedTuple):
    """[trees, nodes] for a node and the edge that leads to it, and [trees, nodes, draws] for its children."""

    parent: Array
    reward: Array
    carry: Array
    visits: Array
    total: Array
    child: Array
    prior: Array
    bounds: Array  # [trees, 2]: the lowest and highest Q so far


@dataclass(frozen=True)
class Found:
    actions: Array  # [trees, draws, parts]
    visits: Array  # [trees, draws]; of an action that was drawn several times, the first has them all
    best: Array  # [trees]: the draw with the most visits, and of those the highest value
    value: Array


def shares(actions: Array) -> Array:
    """Each action's share of the draws, at its first place: [trees, draws]."""
    same = (actions[:, :, None] == actions[:, None]).all(3)
    return np.asarray(same.mean(2) * ~np.tril(same, -1).any(2))


def search(root: Nodes, model: Model, simulations: int) -> Found:
    (trees, draws, parts), nodes = root.actions.shape, simulations + 1
    each, states = np.arange(trees), [root.state]
    actions = np.zeros((trees, nodes, draws, parts), root.actions.dtype)
    tree = Tree(
        parent=np.full((trees, nodes), NONE),
        **{name: np.zeros((trees, nodes)) for name in ("reward", "carry", "visits", "total")},
        child=np.full((trees, nodes, draws), NONE),
        prior=np.zeros((trees, nodes, draws)),
        bounds=np.tile([np.inf, -np.inf], (trees, 1)),
    )
    actions[:, 0], tree.prior[:, 0] = root.actions, shares(root.actions)
    tree.visits[:, 0], tree.total[:, 0] = 1, root.value
    for new in range(1, nodes):
        parent, draw = _descend(tree)
        reward, carry, leaves = model(
            [states[node][row] for row, node in enumerate(parent)], actions[each, parent, draw]
        )
        states.append(leaves.state)
        actions[:, new], tree.prior[:, new] = leaves.actions, shares(leaves.actions)
        tree.parent[:, new], tree.reward[:, new], tree.carry[:, new] = parent, reward, carry
        _back_up(tree, parent, draw, new, leaves.value.astype(float))
    child = tree.child[:, 0]
    reward, carry, visits, total = (
        np.take_along_axis(column, child, 1) * (child != NONE) for column in tree[1:5]
    )
    q = reward + carry * total / np.maximum(visits, 1)
    best = np.where(visits == visits.max(1, keepdims=True), q, -np.inf).argmax(1)
    return Found(root.actions, visits, best, tree.total[:, 0] / tree.visits[:, 0])


@njit(cache=True)
def _descend(tree: Tree) -> tuple[Array, Array]:
    """For each tree, a node and a draw that has no child yet, or whose child has ended the game."""
    parents, draws = np.zeros((2, len(tree.parent)), np.int64)
    for row in range(len(parents)):
        node = 0
        while True:
            draw = _select(tree, row, node)
            child = tree.child[row, node, draw]
            if child == NONE or tree.carry[row, child] == 0:
                break
            node = child
        parents[row], draws[row] = node, draw
    return parents, draws


@njit(cache=True)
def _select(tree: Tree, row: int, node: int) -> int:
    """argmax Q + P·√N/(1 + n)·(1.25 + ln((N + 19653)/19652)), with Q scaled from 0 to 1 over the tree.

    An action that has not been tried is taken to be worth what its node is.
    """
    visits, (low, high) = tree.visits[row, node], tree.bounds[row]
    daring = np.sqrt(visits) * (C_INIT + np.log((visits + C_BASE + 1) / C_BASE))
    best, highest = 0, -np.inf
    for draw, prior in enumerate(tree.prior[row, node]):
        child, q, tries = tree.child[row, node, draw], tree.total[row, node] / visits, 0.0
        if child != NONE:
            tries = tree.visits[row, child]
            q = tree.reward[row, child] + tree.carry[row, child] * tree.total[row, child] / tries
        score = (min(max((q - low) / (high - low), 0), 1) if high > low else 0.5) + prior * daring / (
            1 + tries
        )
        if prior and score > highest:
            best, highest = draw, score
    return best


@njit(cache=True)
def _back_up(tree: Tree, parents: Array, draws: Array, new: int, values: Array) -> None:
    for row, value in enumerate(values):
        if tree.child[row, parents[row], draws[row]] == NONE:
            tree.child[row, parents[row], draws[row]] = new
        node = tree.child[row, parents[row], draws[row]]
        while True:
            tree.visits[row, node] += 1
            tree.total[row, node] += value
            if node == 0:
                break
            reward, carry = tree.reward[row, node], tree.carry[row, node]
            q = reward + carry * tree.total[row, node] / tree.visits[row, node]
            tree.bounds[row, 0], tree.bounds[row, 1] = (
                min(tree.bounds[row, 0], q),
                max(tree.bounds[row, 1], q),
            )
            value, node = reward + carry * value, tree.parent[row, node]
