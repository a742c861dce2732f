"""Networks that give a distribution over actions."""

import numpy as np
import torch
from torch import Tensor, nn

from sparring.core.codec import Codec
from sparring.core.nested import Nested
from sparring.maths.policies import Categories, Distribution, Draw, Gaussian
from sparring.networks.heads import in_float32, quiet_head
from sparring.networks.torso import Torso

FIRST_LOG_DEVIATION = -0.5
LOG_DEVIATIONS = (-5.0, 2.0)


class Actor(nn.Module):
    """Logits for the digits, and a Gaussian for the reals.

    A `squashed` one plays the tanh of its reals, and its deviations depend on the observation.
    """

    places: Tensor
    exists: Tensor

    def __init__(self, torso: Torso, codec: Codec, squashed: bool) -> None:
        super().__init__()
        self.torso, self._squashed = torso, squashed
        self._flags, self._reals, self._is_lone = codec.mask_width, codec.reals, len(codec.sizes) == 1
        self.head = quiet_head(torso.features, self._flags + self._reals * (1 + squashed), 0.1)
        if codec.reals and not squashed:
            self.log_deviation = nn.Parameter(torch.full((codec.reals,), FIRST_LOG_DEVIATION))
        # Parts of unequal size are padded to a table, [parts, values].
        values = np.arange(codec.sizes.max(initial=0))
        exists = values < codec.sizes[:, None]
        self.register_buffer("exists", torch.tensor(exists), persistent=False)
        self.register_buffer(
            "places", torch.tensor(codec.mask_starts[:, None] + values * exists), persistent=False
        )

    def forward(self, observation: Nested, mask: Tensor | None = None) -> Distribution:
        return self.distribution(self.torso(observation), mask)

    def distribution(self, features: Tensor, mask: Tensor | None) -> Distribution:
        output = in_float32(self.head, features)
        parts: dict[str, Categories | Gaussian] = {}
        if self._is_lone:
            parts["digits"] = Categories.of(
                output[:, None, : self._flags], None if mask is None else mask[:, None]
            )
        elif self._flags:
            legal = self.exists if mask is None else self.exists & mask[:, self.places]
            parts["digits"] = Categories.of(output[:, self.places], legal)
        if self._reals:
            mean = output[:, self._flags : self._flags + self._reals]
            spread = (
                output[:, self._flags + self._reals :]
                if self._squashed
                else self.log_deviation.expand_as(mean)
            )
            parts["reals"] = Gaussian(mean, spread.clamp(*LOG_DEVIATIONS))
        return Distribution(parts)

    def most_entropy(self, mask: Tensor | None) -> Tensor:
        """The mean over a batch, of the digits alone, if every legal one were equally likely."""
        legal = self.exists if mask is None else self.exists & mask[:, self.places]
        return legal.sum(-1).log().sum(-1).mean()

    def played(self, draw: Draw) -> Draw:
        return draw | {"reals": draw["reals"].tanh()} if self._squashed and self._reals else draw
