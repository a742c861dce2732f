"""Targets for action values."""

from collections.abc import Sequence

import torch
from torch import Tensor


def n_step_return(rewards: Sequence[float], discounts: Sequence[float], bootstrap: float) -> float:
    """r₀ + d₀·(r₁ + d₁·(… + dₙ₋₁·bootstrap)), where a discount is γ, or 0 once the game is over."""
    for reward, discount in zip(reversed(rewards), reversed(discounts), strict=True):
        bootstrap = reward + discount * bootstrap
    return bootstrap


def best_action(q: Tensor, legal: Tensor | None) -> Tensor:
    """The legal action with the highest value. q and legal are [batch, actions]; returns [batch]."""
    return (q if legal is None else q.masked_fill(~legal, -torch.inf)).argmax(1)
