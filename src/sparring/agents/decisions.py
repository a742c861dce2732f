"""Steps of choosing an action in PyTorch alone, so that an export can trace them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from sparring.core import inventory
from sparring.core.codec import Codec
from sparring.core.nested import Nested
from sparring.ops.distributions import Noise, inverse_cdf

# An action's "discrete" and "continuous" parts, and any "probabilities", "value" and new "hidden" state.
Decision = dict[str, Tensor]


def one_hot(discrete: Tensor, sizes: list[int]) -> Tensor:
    """From [batch, parts] to a flag for each value of each part, as in a mask."""
    return torch.cat(
        [(discrete[:, part, None] == torch.arange(n)).float() for part, n in enumerate(sizes)], 1
    )


def held_counts(observation: Nested, items: Sequence[str]) -> Tensor:
    """As `inventory.counts`."""
    return torch.stack([observation[inventory.KEY][item][..., None].flatten(1)[:, -1] for item in items], 1)


def with_epsilon(
    decision: Decision, epsilon: float, codec: Codec, mask: Tensor | None, noise: Noise
) -> Decision:
    """With that probability, the whole action is one of `Codec.random`."""
    if not epsilon:
        return decision
    explores, changes = noise.uniform(1) < epsilon, {}
    if codec.mask_width:
        legal = (
            torch.ones_like(explores).float().expand(-1, codec.mask_width) if mask is None else mask.float()
        )
        parts = [part / part.sum(1, keepdim=True) for part in legal.split(codec.sizes.tolist(), 1)]
        random = torch.stack([inverse_cdf(part, noise.uniform(1)) for part in parts], 1)
        changes["discrete"] = torch.where(explores, random, decision["discrete"])
        probs = decision["probabilities"]
        changes["probabilities"] = (1 - epsilon) * probs + epsilon * torch.cat(parts, 1)[:, : probs.shape[1]]
    if count := codec.n_continuous:
        random = 2 * noise.uniform(count) - 1
        if not codec.bounded.all():
            random = torch.where(torch.tensor(codec.bounded), random, noise.normal(count))
        changes["continuous"] = torch.where(explores, random, decision["continuous"])
    return decision | changes
