"""Networks that give a value for each action: a torso with a head, or a table."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from gymnasium import Space
from torch import Tensor, nn

from sparring.core.choices import Choices, is_finite
from sparring.core.errors import InputError
from sparring.core.nested import Nested
from sparring.networks.description import Network
from sparring.networks.torso import Torso, check_weights


class QNetwork(nn.Module):
    """Gives [batch, actions] of values or, with `atoms`, [batch, actions, atoms] of their logits."""

    atoms: Tensor | None

    def __init__(self, torso: Torso, actions: int, dueling: bool, atoms: Tensor | None) -> None:
        super().__init__()
        self.torso, self._dueling = torso, dueling
        self.register_buffer("atoms", atoms, persistent=False)
        self._shape = (actions + dueling,) if atoms is None else (actions + dueling, len(atoms))
        self.head = nn.Linear(torso.features, int(np.prod(self._shape)))
        with torch.no_grad():  # start with nearly equal values, not with random favourites
            self.head.weight.mul_(0.1)
            self.head.bias.zero_()

    def forward(self, observation: Nested) -> Tensor:
        features = self.torso(observation)
        with torch.autocast(features.device.type, enabled=False):  # bfloat16 cannot tell close values apart
            output: Tensor = self.head(features).view(-1, *self._shape)
        if not self._dueling:
            return output
        value, advantages = output[:, :1], output[:, 1:]
        return value + advantages - advantages.mean(1, keepdim=True)

    @contextmanager
    def learning(self) -> Iterator[None]:
        """Dropout and batch statistics apply here alone: not in acting, and not in targets."""
        self.torso.set_learning(True)
        yield
        self.torso.set_learning(False)

    def values(self, output: Tensor) -> Tensor:
        return output if self.atoms is None else (output.softmax(-1) * self.atoms).sum(-1)


class QTable(nn.Module):
    q: Tensor

    def __init__(self, network: Network, space: Space[Any], actions: int) -> None:
        super().__init__()
        if not is_finite(space):
            raise InputError(
                f"A table needs observations that can be counted, such as Discrete, but they are {space}. "
                "Use the algorithm 'dqn'."
            )
        self.states = Choices(space)
        check_weights(self.states.count * actions, network)
        self.register_buffer("q", torch.zeros(self.states.count, actions, dtype=torch.float64))
