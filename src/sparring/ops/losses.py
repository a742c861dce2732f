"""The returns, targets and losses of reinforcement learning.

A `discount` is γ, or γⁿ after n steps, and 0 once the game is over. A time limit leaves it as it is.
Where a function takes `atoms`, a value `q` is a number if they are None, and otherwise a last axis of
logits over those evenly spaced returns (Bellemare et al. 2017).
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sparring.core.jit import compiled
from sparring.core.nested import Array

HISTOGRAM_STD = 0.75  # in gaps between atoms

# Temporal-difference learning


def td_target(reward: Tensor, discount: Tensor, next_q: Tensor, atoms: Tensor | None = None) -> Tensor:
    """r + γ·Q(s′, a′). With atoms, the probabilities of that sum, projected back onto them.

    reward and discount are [batch], and next_q is […, batch(, atoms)]; returns the shape of next_q.
    """
    if atoms is None:
        return reward + discount * next_q
    return project(reward[:, None] + discount[:, None] * atoms, next_q.softmax(-1), atoms)


def td_loss(q: Tensor, target: Tensor, atoms: Tensor | None = None, *, huber: bool = False) -> Tensor:
    """The squared error or Huber's loss or, with atoms, the cross-entropy. Returns […, batch]."""
    if atoms is not None:
        return -(target * q.log_softmax(-1)).sum(-1)
    return functional.huber_loss(q, target, reduction="none") if huber else (q - target).square()


def td_error(q: Tensor, target: Tensor, atoms: Tensor | None = None) -> Tensor:
    """|target − Q|, of their means if they are distributions. Returns […, batch]."""
    return (expected_value(q, atoms) - (target if atoms is None else target @ atoms)).abs()


def expected_value(q: Tensor, atoms: Tensor | None) -> Tensor:
    """The mean return, without the axis of atoms."""
    return q if atoms is None else (q.softmax(-1) * atoms).sum(-1)


def project(values: Tensor, probs: Tensor, atoms: Tensor) -> Tensor:
    """Share each value's probability between the two atoms around it, in proportion to their nearness.

    probs is […, n], values can be broadcast to that, and atoms is [k]; returns […, k].
    """
    gaps = len(atoms) - 1
    place = ((values - atoms[0]) * (gaps / (atoms[-1] - atoms[0]))).clamp(0, gaps).expand_as(probs)
    below = place.long().clamp(0, gaps - 1)
    upper_share = probs * (place - below)
    projected = probs.new_zeros(*probs.shape[:-1], len(atoms))
    return projected.scatter_add_(-1, below, probs - upper_share).scatter_add_(-1, below + 1, upper_share)


def gaussian_histogram(value: Tensor, atoms: Tensor) -> Tensor:
    """The target of HL-Gauss (Farebrother et al. 2024): a Gaussian around each value, over the atoms.

    value is […] and atoms is [k]; returns […, k]. A value beyond the atoms counts as the outermost one.
    """
    std = HISTOGRAM_STD * (atoms[1] - atoms[0])
    return (-0.5 * ((atoms - value.clamp(atoms[0], atoms[-1])[..., None]) / std).square()).softmax(-1)


def symlog(x: Tensor) -> Tensor:
    """sign(x)·ln(1 + |x|) (Hafner et al. 2023)."""
    return x.sign() * x.abs().log1p()


def symexp(x: Tensor) -> Tensor:
    """The inverse of `symlog`."""
    return x.sign() * (x.abs().exp() - 1)  # ONNX has no expm1


def best_action(q: Tensor, legal: Tensor | None) -> Tensor:
    """The legal action with the highest value. q and legal are […, actions]; returns […]."""
    return (q if legal is None else q.masked_fill(~legal, -torch.inf)).argmax(-1)


def of_action(q: Tensor, action: Tensor) -> Tensor:
    """q is [heads, batch, actions(, atoms)], and action is [batch] or [heads, batch]; drops the actions."""
    index = action.view(-1, q.shape[1], *[1] * (q.ndim - 2))
    return q.gather(2, index.expand_as(q[:, :, :1]))[:, :, 0]


def lowest_critic(q: Tensor, atoms: Tensor | None = None) -> Tensor:
    """Clipped double Q-learning (Fujimoto et al. 2018). q is [critics, …]; returns […]."""
    if atoms is None:
        return q.amin(0)
    return q.take_along_dim(expected_value(q, atoms).argmin(0)[None, ..., None], 0)[0]


def mixture(q: Tensor, probs: Tensor, atoms: Tensor | None = None) -> Tensor:
    """Σ π(a)·Q(a). q is [batch, actions(, atoms)], and probs is [batch, actions]; drops the actions."""
    if atoms is None:
        return (probs * q).sum(1)
    return (probs[:, :, None] * q.softmax(-1)).sum(1).clamp(min=1e-20).log()


def margin_loss(
    q: Tensor, expert: Tensor, legal: Tensor | None, margin: float, softness: float = 0
) -> Tensor:
    """How far the expert's action is from beating every other legal one by `margin` (Hester et al. 2018).

    With `softness`, the maximum is a log-sum-exp at that temperature (Gimpel and Smith 2010).
    q is […, batch, actions], expert is [batch] and legal is [batch, actions]; returns […, batch].
    """
    is_expert = torch.arange(q.shape[-1], device=q.device) == expert[:, None]
    rivals = q + margin * ~is_expert
    rivals = rivals if legal is None else rivals.masked_fill(~(legal | is_expert), -torch.inf)
    best = softness * (rivals / softness).logsumexp(-1) if softness else rivals.amax(-1)
    return best - (q * is_expert).sum(-1)


def q_measures(q: Tensor) -> dict[str, Tensor]:
    """For the metrics: the largest value should rise, and their spread should not collapse."""
    return {"q_max": q.max(), "q_spread": q.std(correction=0)}


# Policy gradients


def clipped_surrogate(log_ratio: Tensor, advantage: Tensor, clip: float) -> Tensor:
    """min(ρ·A, clip(ρ, 1 − ε, 1 + ε)·A), which PPO maximises (Schulman et al. 2017). All are [batch]."""
    ratio = log_ratio.exp()
    return torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)


def kl_penalty(log_ratio: Tensor) -> Tensor:
    """It has the gradient of KL(reference ‖ policy), given ln(reference / policy) of the policy's own draws.

    The ratio is capped, or its exponential would let one rare action rule a batch.
    """
    return approximate_kl(log_ratio.clamp(max=5.0)).mean()


def approximate_kl(log_ratio: Tensor) -> Tensor:
    """ρ − 1 − ln ρ. With ρ = q(a)/p(a) and a drawn from p, its mean is KL(p ‖ q). All are [batch]."""
    return log_ratio.expm1() - log_ratio


def standardised(advantage: Array) -> Array:
    """With the mean 0 and the standard deviation 1."""
    return np.asarray((advantage - advantage.mean()) / (advantage.std() + 1e-8))


# Returns over several steps


def n_step_return(rewards: Sequence[float], discounts: Sequence[float], bootstrap: float) -> float:
    """r₀ + γ₀·(r₁ + γ₁·(… + γₙ₋₁·bootstrap))."""
    for reward, discount in zip(reversed(rewards), reversed(discounts), strict=True):
        bootstrap = reward + discount * bootstrap
    return bootstrap


def lambda_returns(
    reward: Array, discount: Array, next_value: Array, successor: Array, trace: float | Array
) -> Array:
    """G = r + γ·((1 − λ)·V(s′) + λ·G′). Less V(s), it is the advantage of GAE (Schulman et al. 2016).

    All are [rows]. A row's successor is the later row that carries on its episode. Where that is -1,
    the trace is cut and G = r + γ·V(s′).
    """
    returns = np.array(reward + discount * next_value, float)
    _add_traces(returns, np.asarray(trace * discount, float), np.asarray(next_value, float), successor)
    return returns


@compiled
def _add_traces(returns: Array, weight: Array, next_value: Array, successor: Array) -> None:
    for row in range(len(returns) - 1, -1, -1):
        if successor[row] >= 0:
            returns[row] += weight[row] * (returns[successor[row]] - next_value[row])


def vtrace_advantages(
    ratio: Array, reward: Array, discount: Array, continues: Array, value: Array, next_value: Array
) -> Array:
    """A = ρ̄·(r + γ·z′ − V), where z = V + A (Espeholt et al. 2018). All are [rollouts, steps].

    `ratio` is ρ̄, already clipped. At a rollout's end, and where the next step does not continue the
    episode, z′ is the next value.
    """
    advantages, later = np.zeros(ratio.shape), np.zeros(len(ratio))
    for step in reversed(range(ratio.shape[1])):
        target = reward[:, step] + discount[:, step] * (next_value[:, step] + continues[:, step] * later)
        later = advantages[:, step] = ratio[:, step] * (target - value[:, step])
    return advantages


def emphases(earlier: Array, earlier_decay: Array, decay: Array) -> Array:
    """F_t = 1 + F_{t−n}·∏ d_{t−i} for i from 1 to n (Jiang et al. 2021). All are [rollouts, n].

    A decay d is γ·ρ̄, and 0 at an episode's end. The `earlier` ones are of the rollout before.
    """
    before = np.cumprod(earlier_decay[:, ::-1], 1)[:, ::-1]
    since = np.cumprod(np.column_stack([np.ones(len(decay)), decay[:, :-1]]), 1)
    return np.asarray(1 + earlier * before * since)
