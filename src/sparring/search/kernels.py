"""The compiled loops of the search: down each tree, and back up."""

from typing import NamedTuple

import numpy as np
from numba import njit

from sparring.core.nested import Array

NONE = -1
C_INIT, C_BASE = 1.25, 19_652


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


@njit(cache=True)
def descend(tree: Tree) -> tuple[Array, Array]:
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
def back_up(tree: Tree, parents: Array, draws: Array, new: int, values: Array) -> None:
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
