"""Networks that give a distribution over actions."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn

from sparring.core.codec import Codec
from sparring.core.errors import InputError
from sparring.core.nested import Nested
from sparring.networks.heads import in_float32
from sparring.networks.recurrent import Hidden
from sparring.networks.spec.wiring import POLICY
from sparring.networks.torso import INPUTS, Features, Torso, scored
from sparring.ops.distributions import ActionTensors, Categorical, Distribution, Gaussian, Part

INITIAL_LOG_STD = -0.5
LOG_STD_RANGE = (-5.0, 2.0)


class BaseActor(nn.Module, ABC):
    def __init__(self, torso: Torso) -> None:
        super().__init__()
        self.torso = torso

    def forward(
        self, observation: Nested, mask: Tensor | None = None, hidden: Hidden | None = None
    ) -> Distribution:
        return self.distribution(self.torso(observation, hidden=hidden), mask)

    @abstractmethod
    def distribution(self, features: Features, mask: Tensor | None) -> Distribution: ...

    def squash(self, draw: ActionTensors) -> ActionTensors:
        return draw


class Actor(BaseActor):
    """Logits for the discrete parts of an action, and a Gaussian for the continuous ones.

    A `squashed` one plays the tanh of its Gaussian, whose standard deviation depends on the observation. A
    `deterministic` one has no use for that.
    """

    places: Tensor
    exists: Tensor

    def __init__(self, torso: Torso, codec: Codec, squashed: bool, deterministic: bool = False) -> None:
        super().__init__(torso)
        self._logits, self._means, self._is_lone = codec.mask_width, codec.n_continuous, len(codec.sizes) == 1
        self._squashed = squashed and self._means > 0
        stds = self._means * (squashed and not deterministic)
        counts = {"logits": self._logits, "means": self._means, "log standard deviations": stds}
        what = " and ".join(f"the action's {name} ({count})" for name, count in counts.items() if count)
        self.head = torso.head(POLICY, sum(counts.values()), what)
        self.scores = torso.action_scores(POLICY, self._logits)
        if self._squashed and torso.network.role == "whole" and torso.activations.get(POLICY) == "tanh":
            raise InputError(
                f"The network '{torso.network.name}' ends in tanh, which this algorithm applies itself: "
                "twice would keep actions from their bounds. Make its last activation linear."
            )
        if self._means and not stds:
            initial = torch.full((self._means,), INITIAL_LOG_STD)
            self.log_std = nn.Parameter(initial, requires_grad=not deterministic)
        # Parts of unequal size are padded to a table, [parts, values].
        values = np.arange(codec.sizes.max(initial=0))
        exists = values < codec.sizes[:, None]
        for name, table in (("exists", exists), ("places", codec.mask_starts[:, None] + values * exists)):
            self.register_buffer(name, torch.tensor(table), persistent=False)

    def distribution(self, features: Features, mask: Tensor | None) -> Distribution:
        output = in_float32(self.head, features[POLICY])
        if self.scores and INPUTS in features:  # those that a model has imagined have none
            output = output + scored(self.scores, features, POLICY)
        parts: dict[str, Part] = {}
        if self._is_lone:
            legal = None if mask is None else mask[:, None]
            parts["discrete"] = Categorical.of(output[:, None, : self._logits], legal)
        elif self._logits:
            parts["discrete"] = Categorical.of(output[:, self.places], self._legal(mask))
        if self._means:
            end = self._logits + self._means
            mean = output[:, self._logits : end]
            log_std = self.log_std.expand_as(mean) if hasattr(self, "log_std") else output[:, end:]
            parts["continuous"] = Gaussian(mean, log_std.clamp(*LOG_STD_RANGE))
        return Distribution(parts)

    def max_entropy(self, mask: Tensor | None) -> Tensor:
        """Of the discrete parts, if every legal value were equally likely: the mean over a batch."""
        return self._legal(mask).sum(-1).log().sum(-1).mean()

    def squash(self, draw: ActionTensors) -> ActionTensors:
        return draw | {"continuous": draw["continuous"].tanh()} if self._squashed else draw

    def _legal(self, mask: Tensor | None) -> Tensor:
        return self.exists if mask is None else self.exists & mask[:, self.places]
