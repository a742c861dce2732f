"""An autoregressive policy over commands: their parts are chosen in order, each knowing those before it."""

from functools import partial

import torch
from torch import Tensor, nn

from sparring.core.codec import Codec
from sparring.core.commands import PARTS, Commands
from sparring.networks.actors import BaseActor
from sparring.networks.command_heads import CategoricalHead, Choose, PlaceHead, SelectionHead, TargetHead
from sparring.networks.spec.wiring import POLICY
from sparring.networks.streams import FUNCTIONS, PRESENT, SELECTABLE, UNITS, StreamsTorso
from sparring.networks.torso import Features
from sparring.ops.distributions import Categorical, Distribution, Randomness

LATENT_PARTS = 2  # those that need no units or planes, and so can be chosen in an imagined position
UNSET = -1  # the other parts there


class CommandActor(BaseActor):
    uses: Tensor
    blank: Tensor

    def __init__(self, torso: StreamsTorso, commands: Commands) -> None:
        super().__init__(torso)
        sizes, codec = torso.sizes, Codec(commands)
        counts = (len(commands.functions), commands.delays, 2, commands.repeats)
        categorical = zip(counts, sizes.head_blocks, (FUNCTIONS, None, None, None), strict=True)
        pointer = (sizes.vector, sizes.units, sizes.key)
        heads = [
            *(CategoricalHead(sizes.vector, count, blocks, legal) for count, blocks, legal in categorical),
            SelectionHead(*pointer, commands.selected),
            TargetHead(*pointer),
            PlaceHead(torso, commands),
        ]
        self.heads, self.spans = nn.ModuleDict(dict(zip(PARTS, heads, strict=True))), codec.spans
        blank = torch.zeros(len(codec.sizes), dtype=torch.long)
        blank[codec.spans[PARTS.index(UNITS)]] = commands.stop
        self.register_buffer("blank", blank, persistent=False)
        self.register_buffer("uses", torch.tensor(commands.uses), persistent=False)

    def distribution(self, features: Features, mask: Tensor | None) -> Distribution:
        return Distribution({"discrete": CommandDistribution(self, features)})


class CommandDistribution:
    """A part that the function does not use adds nothing to a probability, and is left blank in a draw."""

    def __init__(self, actor: CommandActor, features: Features) -> None:
        self._actor, self._is_imagined = actor, UNITS not in features
        self._features = features | {FUNCTIONS: self._allowed(features)}
        self._entropy: Tensor | None = None

    def sample(self, generator: Randomness, temperature: float = 1.0) -> Tensor:
        return self._decode(lambda policy: policy.sample(generator, temperature))[0]

    def mode(self) -> Tensor:
        """The likeliest value of each part in turn."""
        return self._decode(Categorical.mode)[0]

    def log_prob(self, discrete: Tensor) -> Tensor:
        return self._decode(discrete)[1]

    def entropy(self) -> Tensor:
        """An estimate: the sum of the parts' entropies, along the command that was last drawn or scored."""
        if self._entropy is None:
            self.sample(None)
        assert self._entropy is not None
        return self._entropy

    def is_finite(self) -> bool:
        return bool(self._features[POLICY].isfinite().all())

    def traced(self, generator: Randomness, temperature: float) -> tuple[Tensor, Categorical]:
        """A command, and its function's distribution. For an export, every row goes through every head."""

        def choose(policy: Categorical) -> Tensor:
            return policy.sample(generator, temperature) if temperature else policy.mode()

        actor, lookup = self._actor, self._features.__getitem__
        first, *heads = actor.heads.values()
        function, policy, _, vector = first(self._features[POLICY], lookup, choose)
        parts, uses = [function], actor.uses.float()[function[:, 0]] > 0
        for number, (head, span) in enumerate(zip(heads, actor.spans[1:], strict=True), 1):
            values, _, _, after = head(vector, lookup, choose)
            parts.append(values.where(uses[:, number, None], actor.blank[int(span.start) : int(span.stop)]))
            vector = after.where(uses[:, number, None], vector)
        return torch.cat(parts, 1), policy

    def _allowed(self, features: Features) -> Tensor:
        """A function is out if it has no unit to select, or to target. Doing nothing never is."""
        uses = self._actor.uses
        if self._is_imagined:
            return uses.new_ones(len(features[POLICY]), len(uses))
        allowed = features[FUNCTIONS]
        for part, needs in ((UNITS, SELECTABLE), ("target_unit", PRESENT)):
            allowed = allowed & (features[needs].any(1, keepdim=True) | ~uses[:, PARTS.index(part)])
        return allowed | (torch.arange(len(uses), device=uses.device) == 0)

    def _decode(self, answer: Tensor | Choose) -> tuple[Tensor, Tensor]:
        """The command, given or chosen, and its log-probability."""
        actor, vector = self._actor, self._features[POLICY]
        discrete, sums = actor.blank.repeat(len(vector), 1), vector.new_zeros(len(vector), 2)
        parts = list(zip(actor.heads.values(), actor.spans, strict=True))
        if self._is_imagined:
            parts, discrete[:, LATENT_PARTS:] = parts[:LATENT_PARTS], UNSET
        for number, (head, span) in enumerate(parts):
            if not len(rows := actor.uses[discrete[:, 0], number].nonzero()[:, 0]):
                continue
            given = answer[rows, span] if isinstance(answer, Tensor) else answer
            lookup = partial(self._lookup, rows)
            values, policy, valid, after = head(vector.index_select(0, rows), lookup, given)
            logs = policy.log_probs
            log_prob = logs.gather(2, values[:, : logs.shape[1], None])
            each = torch.cat([log_prob, -(logs.exp() * logs).sum(2, keepdim=True)], 2)
            sums = sums.index_add(0, rows, (each if valid is None else each * valid[:, :, None]).sum(1))
            discrete[rows, span], vector = values, vector.index_copy(0, rows, after)
        self._entropy = sums[:, 1]
        return discrete, sums[:, 0]

    def _lookup(self, rows: Tensor, name: str) -> Tensor:
        found = self._features[name].index_select(0, rows)
        return found.float() if found.is_floating_point() else found
