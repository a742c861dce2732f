"""Networks that value what an actor does."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from sparring.core.codec import Codec
from sparring.core.nested import Nested
from sparring.networks.ensembles import ALL, Ensemble, is_dense_stack
from sparring.networks.heads import in_float32, make_head
from sparring.networks.normalisation import RunningMeanStd, ValueScale
from sparring.networks.recurrent import Hidden
from sparring.networks.spec.description import Network
from sparring.networks.spec.links import BatchNorm, Dense
from sparring.networks.spec.wiring import VALUE
from sparring.networks.torso import Features, Torso
from sparring.ops.distributions import ActionTensors
from sparring.ops.losses import expected_value, of_action

# Without a layer in which they meet, the best action could not depend on the observation.
MIXING = Dense.read({"type": "dense", "units": 256, "activation": "relu"})


class StateCritic(nn.Module):
    """V(s), standardised by the returns that it has seen. A `shared` torso stays the actor's."""

    def __init__(self, torso: Torso, shared: bool) -> None:
        super().__init__()
        self.torso, self.returns = None if shared else torso, RunningMeanStd()
        self.head = torso.head(VALUE, 1, "the critic's value")

    def forward(
        self, observation: Nested, shared: Callable[[], Features], hidden: Hidden | None = None
    ) -> Tensor:
        return self.of_features(shared() if self.torso is None else self.torso(observation, hidden=hidden))

    def of_features(self, features: Features) -> Tensor:
        return in_float32(self.head, features[VALUE])[:, 0]

    def forget(self) -> None:
        """Expect nothing anywhere."""
        for numbers in (*list(self.head.parameters())[-2:], self.returns.count, self.returns.mean):
            numbers.data.zero_()

    def in_rewards(self, standard: Tensor) -> Tensor:
        return self.returns.unstandardised(standard)

    def standardised(self, returns: Tensor) -> Tensor:
        return self.returns.standardised(returns)


class ActionCritics(nn.Module):
    """An ensemble of estimates of Q(s, a), in the unit of `value_scale` or, with `atoms`, as their logits.

    A continuous action is an input, and a discrete one chooses an output. Several stacks of dense layers run
    as one batched product. So do the heads on a recurrent torso, which they share. Others run in turn.
    """

    strides: Tensor
    atoms: Tensor | None

    def __init__(
        self, network: Network, make: Callable[..., Torso], codec: Codec, count: int, atoms: Tensor | None
    ) -> None:
        super().__init__()
        sizes, actions, self.value_scale = codec.sizes.tolist(), codec.n_continuous, ValueScale()
        strides = [math.prod(sizes[part + 1 :]) for part in range(len(sizes))]
        self.register_buffer("strides", torch.tensor(strides), persistent=False)
        self.register_buffer("atoms", atoms, persistent=False)
        self._shape = (math.prod(sizes), *(() if atoms is None else atoms.shape))
        outputs, self.torso, self.has_batch_norms = math.prod(self._shape), None, network.has(BatchNorm)
        if network.is_recurrent or (count > 1 and is_dense_stack(network)):
            links = [] if network.is_recurrent else list(network.links or ())[1:]
            flattening = network.model_copy(update={"links": (network.links or ())[:1]})
            self.torso = make(network if network.is_recurrent else flattening, jobs=[VALUE])
            links += [MIXING] * (actions > 0 and not any(isinstance(link, Dense) for link in links))
            self.ensemble = Ensemble(count, self.torso.features[VALUE] + actions, links, outputs, network)
        else:
            torsos = [make(network, jobs=[VALUE], actions=actions) for _ in range(count)]
            self.torsos = nn.ModuleList(torsos)
            self.heads = nn.ModuleList(_head(torso, outputs, actions) for torso in torsos)

    def forward(
        self,
        observation: Nested,
        action: ActionTensors,
        hidden: Hidden | None = None,
        count: int | None = None,
        rows: slice = ALL,
    ) -> Tensor:
        """[critics, batch(, atoms)], from the first `count` of them. Only `rows` of the batch are given."""
        q = self.of_all_actions(observation, hidden, action.get("continuous"), count, rows)
        if "discrete" not in action:
            return q[:, :, 0]
        return of_action(q, (action["discrete"] * self.strides).sum(1))

    def of_all_actions(
        self,
        observation: Nested,
        hidden: Hidden | None = None,
        continuous: Tensor | None = None,
        count: int | None = None,
        rows: slice = ALL,
    ) -> Tensor:
        """[critics, batch, joint discrete actions(, atoms)]."""
        if self.torso:
            features = self.torso(observation, hidden=hidden)[VALUE]
            q = self.ensemble(
                features if continuous is None else torch.cat([features, continuous], 1), count, rows
            )
        else:
            pairs = list(zip(self.torsos, self.heads, strict=True))[:count]
            q = torch.stack([in_float32(head, of(observation, continuous)[VALUE]) for of, head in pairs])[
                :, rows
            ]
        return q.reshape(q.shape[0], q.shape[1], *self._shape)

    def project_weights(self) -> None:
        if self.torso:
            self.ensemble.project_weights()

    def values(self, output: Tensor) -> Tensor:
        """The expected returns, in rewards."""
        return expected_value(output, self.atoms) * self.value_scale.unit


def _head(torso: Torso, outputs: int, actions: int) -> nn.Module:
    if not actions or torso.mixes_action or torso.network.role == "whole":
        return torso.head(VALUE, outputs, "the critic's value" + " of each action" * (outputs > 1))
    mixing = nn.Linear(torso.features[VALUE], MIXING.units)
    return nn.Sequential(mixing, nn.ReLU(), make_head(MIXING.units, outputs, 0.1))
