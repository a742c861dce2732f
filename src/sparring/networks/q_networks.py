"""Networks that give a value for each action: a torso with a head, or a table."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from gymnasium import Space
from torch import Tensor, nn

from sparring.core import nested
from sparring.core.choices import Choices
from sparring.core.nested import Nested
from sparring.networks.heads import in_float32
from sparring.networks.noisy import NoisyLinear
from sparring.networks.normalisation import ValueScale
from sparring.networks.recurrent import Hidden
from sparring.networks.spec.description import Network
from sparring.networks.spec.wiring import Q
from sparring.networks.torso import Features, Torso, check_weights, scored
from sparring.ops.losses import expected_value, symexp


class QNetwork(nn.Module):
    """Gives [heads, batch, actions] of values in the unit of `value_scale`, or logits over `atoms`.

    Atoms that are `in_symlog` stand for the returns whose symlog they are.
    """

    atoms: Tensor | None

    def __init__(
        self,
        torso: Torso,
        actions: int,
        *,
        heads: int = 1,
        dueling: bool = False,
        atoms: Tensor | None = None,
        in_symlog: bool = False,
        dense: type[nn.Linear] = nn.Linear,
    ) -> None:
        super().__init__()
        self.torso, self.heads, self._dueling, self.in_symlog = torso, heads, dueling, in_symlog
        self.value_scale = ValueScale()
        self.register_buffer("atoms", atoms, persistent=False)
        self._shape = (heads, actions + dueling, *(() if atoms is None else atoms.shape))
        extras = {"dueling": dueling, "atoms": atoms is not None, "heads": heads > 1}
        more = "".join(f", and more for algo.{name}" for name, used in extras.items() if used)
        self.head = torso.head(
            Q, math.prod(self._shape), f"a value for each of {actions} actions{more}", dense
        )
        self.scores = torso.action_scores(Q, actions, dense)
        self._noisy = [module for module in self.modules() if isinstance(module, NoisyLinear)]

    def forward(self, observation: Nested, hidden: Hidden | None = None) -> Tensor:
        return self.of_features(self.torso(observation, hidden=hidden))

    def of_features(self, features: Features) -> Tensor:
        output = in_float32(self.head, features[Q]).view(-1, *self._shape).transpose(0, 1)
        advantages = output[:, :, 1:] if self._dueling else output
        if self.scores:
            scores = scored(self.scores, features, Q)
            # Logits that rise in step with the atoms move a distribution's mean.
            advantages = advantages + (scores if self.atoms is None else scores[:, :, None] * self.atoms)
        if not self._dueling:
            return advantages
        return output[:, :, :1] + advantages - advantages.mean(2, keepdim=True)

    def expected(self, output: Tensor) -> Tensor:
        """The expected returns, in the unit of `value_scale`."""
        mean = expected_value(output, self.atoms)
        return symexp(mean) if self.in_symlog else mean

    def values(self, output: Tensor) -> Tensor:
        """The same, in rewards."""
        return self.expected(output) * self.value_scale.unit

    @contextmanager
    def with_noise(self) -> Iterator[None]:
        """Noisy layers are noisy here alone."""
        for layer in self._noisy:
            layer.is_noisy = True
        yield
        for layer in self._noisy:
            layer.is_noisy = False


class QTable(nn.Module):
    q: Tensor

    def __init__(self, network: Network, space: Space[Any], actions: int) -> None:
        super().__init__()
        self.states = Choices(space)
        check_weights(self.states.count * actions, network)
        self.register_buffer("q", torch.zeros(self.states.count, actions, dtype=torch.float64))

    def look_up(self, observation: Nested) -> tuple[Tensor, Tensor]:
        """For exporting: [batch, actions] of float32 values, and of their order however close they lie."""
        codec, sizes = self.states.codec, self.states.sizes
        leaves = zip(nested.leaves_like(codec.parts, observation), codec.spans, strict=True)
        discrete = torch.cat([leaf.reshape(-1, span.stop - span.start).long() for leaf, span in leaves], 1)
        strides = torch.tensor([math.prod(sizes[part + 1 :]) for part in range(len(sizes))])
        ranks = torch.from_numpy(np.argsort(-self.q.numpy(), kind="stable").argsort().astype(np.float32))
        rows = ((discrete - torch.tensor(codec.starts)) * strides).sum(1)
        return torch.from_numpy(self.q.numpy().astype(np.float32))[rows], -ranks[rows]
