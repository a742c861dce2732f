"""Tree search over sampled actions (Hubert et al. 2021), for a batch of positions at once.

Every value is for the side that is to move. An action's is Q = reward + carry × the next node's value,
where `carry` is the discount, negated if the other side moves next, and 0 once the game is over.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.core.nested import Array


@dataclass(frozen=True)
class Nodes:
    """One for each tree."""

    state: Any  # whatever the model needs in order to go on from here; a sequence
    value: Array
    actions: Array  # [trees, draws, parts], drawn from the policy


Model = Callable[[list[Any], Array], tuple[Array, Array, Nodes]]  # states and actions to reward, carry, nodes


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
    from sparring.search.kernels import NONE, Tree, back_up, descend  # Numba takes half a second to import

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
        parent, draw = descend(tree)
        reward, carry, leaves = model(
            [states[node][row] for row, node in enumerate(parent)], actions[each, parent, draw]
        )
        states.append(leaves.state)
        actions[:, new], tree.prior[:, new] = leaves.actions, shares(leaves.actions)
        tree.parent[:, new], tree.reward[:, new], tree.carry[:, new] = parent, reward, carry
        back_up(tree, parent, draw, new, leaves.value.astype(float))
    child = tree.child[:, 0]
    reward, carry, visits, total = (
        np.take_along_axis(column, child, 1) * (child != NONE) for column in tree[1:5]
    )
    q = reward + carry * total / np.maximum(visits, 1)
    best = np.where(visits == visits.max(1, keepdims=True), q, -np.inf).argmax(1)
    return Found(root.actions, visits, best, tree.total[:, 0] / tree.visits[:, 0])
