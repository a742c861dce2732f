"""Search trees for a batch of positions. Each simulation asks the model once, for a leaf of every tree.

Every value is for the side that is to move. An action's is Q = reward + discount × the next node's value,
where the discount is negative if the other side moves next, and 0 once the game is over.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sparring.core import limits
from sparring.core.jit import compiled
from sparring.core.nested import Array
from sparring.ops.distributions import ILLEGAL

NONE = -1
PB_C_INIT, PB_C_BASE = 1.25, 19_652
# The reward and the discount are those of the edge that leads to the node.
NODE = np.dtype([("parent", int), *((name, float) for name in ("reward", "discount", "visits", "value_sum"))])


@dataclass(frozen=True)
class Nodes:
    """A position for each tree. All the nodes of a search have equally many candidate actions."""

    state: Any  # whatever the model needs in order to go on from here; a sequence
    value: Array  # [trees]
    actions: Array  # [trees, candidates, parts]
    logits: Array  # [trees, candidates], of the prior
    mask: Array  # [trees, candidates]: those that may be played

    @classmethod
    def listed(cls, state: Any, value: Array, logits: Array) -> Self:
        """From all the actions' logits, ILLEGAL where masked. Of very many, only the likeliest are kept."""
        actions = np.argsort(-logits, 1)[:, : limits.DRAWS]
        logits = np.take_along_axis(logits, actions, 1)
        return cls(state, value, actions[:, :, None], logits, logits > ILLEGAL / 2)

    @classmethod
    def sampled(cls, state: Any, value: Array, actions: Array) -> Self:
        """For actions that cannot be listed: samples of the policy, whose shares are the prior.

        Hubert et al. 2021: https://arxiv.org/abs/2104.06303
        """
        same = (actions[:, :, None] == actions[:, None]).all(3)
        return cls(state, value, actions, np.log(same.mean(2)), ~np.tril(same, -1).any(2))

    def policy(self, bonus: Array | float = 0.0) -> Array:
        """softmax(logits + bonus) over those that may be played. With no bonus, it is the prior."""
        logits = np.where(self.mask, self.logits + bonus, -np.inf)
        weights = np.exp(logits - logits.max(1, keepdims=True))
        return np.asarray(weights / weights.sum(1, keepdims=True))


# From a state and an action for each tree, to the reward, the discount and the next nodes.
Model = Callable[[list[Any], Array], tuple[Array, Array, Nodes]]


class Tree:
    def __init__(self, root: Nodes, model: Model, simulations: int, pb_c_init: float = PB_C_INIT) -> None:
        trees, candidates = root.logits.shape
        self._model, self._rows, self._pb_c_init = model, np.arange(trees), pb_c_init
        self._states: list[Any] = []
        self._nodes = np.zeros((trees, simulations + 1), NODE)
        self._actions = np.zeros((*self._nodes.shape, *root.actions.shape[1:]), root.actions.dtype)
        self._priors = np.zeros((*self._nodes.shape, candidates), np.float32)
        self._children = np.full(self._priors.shape, NONE, np.int32)
        self._bounds = np.tile([np.inf, -np.inf], (trees, 1))  # the lowest and the highest Q so far
        self._add(root)
        self._nodes["visits"][:, 0], self._nodes["value_sum"][:, 0] = 1, root.value

    def simulate(self, first: Array | None = None) -> None:
        """Select, expand and back up. PUCT selects, but at the roots if the `first` candidates are given."""
        first = np.full(len(self._rows), NONE) if first is None else first
        parents, chosen = _select(
            self._nodes, self._children, self._priors, self._bounds, first, self._pb_c_init
        )
        states = [self._states[node][row] for row, node in enumerate(parents)]
        reward, discount, leaves = self._model(states, self._actions[self._rows, parents, chosen])
        new = self._add(leaves)
        for name, column in (("parent", parents), ("reward", reward), ("discount", discount)):
            self._nodes[name][:, new] = column
        _back_up(self._nodes, self._children, self._bounds, chosen, new, leaves.value.astype(float))

    def root_edges(self) -> tuple[Array, Array]:
        """The visit counts and the Q-values of the roots' candidates, [trees, candidates]; 0 if untried."""
        children = self._children[:, 0]
        places, is_tried = (self._rows[:, None], children), children != NONE
        # Taking each field alone spares copying whole records.
        reward, discount, value_sum, visits = (
            self._nodes[name][places] for name in ("reward", "discount", "value_sum", "visits")
        )
        return visits * is_tried, (reward + discount * value_sum / np.maximum(visits, 1)) * is_tried

    @property
    def q_range(self) -> Array:
        """From the lowest Q in each tree to its highest."""
        return np.asarray(self._bounds[:, 1] - self._bounds[:, 0])

    def _add(self, nodes: Nodes) -> int:
        new = len(self._states)
        self._states.append(nodes.state)
        self._actions[:, new], self._priors[:, new] = nodes.actions, nodes.policy()
        return new


@compiled
def _select(
    nodes: Array, children: Array, priors: Array, bounds: Array, first: Array, pb_c_init: float
) -> tuple[Array, Array]:
    """For each tree, a node and a candidate that has no child yet, or whose child has ended the game.

    PUCT is argmax Q + P·pb_c/(1 + n), with Q min-max normalised. An untried action has its node's value.
    """
    parents, chosen, scores = np.zeros_like(first), first.copy(), np.empty(priors.shape[2])
    for row, (low, high) in enumerate(bounds):
        while True:
            node, edges = nodes[row, parents[row]], children[row, parents[row]]
            if chosen[row] == NONE:
                pb_c = np.sqrt(node.visits) * (pb_c_init + np.log((node.visits + PB_C_BASE + 1) / PB_C_BASE))
                for candidate, prior in enumerate(priors[row, parents[row]]):
                    q, n = node.value_sum / node.visits, 0.0
                    if edges[candidate] != NONE:
                        child = nodes[row, edges[candidate]]
                        q, n = child.reward + child.discount * child.value_sum / child.visits, child.visits
                    q = min(max((q - low) / (high - low), 0), 1) if high > low else 0.5
                    scores[candidate] = q + prior * pb_c / (1 + n) if prior else -np.inf
                chosen[row] = scores.argmax()
            place = edges[chosen[row]]
            if place == NONE or nodes[row, place].discount == 0:
                break
            parents[row], chosen[row] = place, NONE
    return parents, chosen


@compiled
def _back_up(nodes: Array, children: Array, bounds: Array, chosen: Array, new: int, values: Array) -> None:
    for row, value in enumerate(values):
        edges = children[row, nodes[row, new].parent]
        if edges[chosen[row]] == NONE:  # or else the game has ended there, and the new node goes unused
            edges[chosen[row]] = new
        place = edges[chosen[row]]
        while True:
            node = nodes[row, place]
            node.visits += 1
            node.value_sum += value
            if place == 0:
                break
            q = node.reward + node.discount * node.value_sum / node.visits
            bounds[row, 0], bounds[row, 1] = min(bounds[row, 0], q), max(bounds[row, 1], q)
            value, place = node.reward + node.discount * value, node.parent
