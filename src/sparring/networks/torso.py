"""The torso: the part of a network that turns observations into features, for an algorithm's heads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from sparring.buffers.replay import Batch
from sparring.core import limits, nested
from sparring.core.errors import InputError
from sparring.core.nested import Nested
from sparring.networks.compute import Compute
from sparring.networks.heads import in_float32, make_head
from sparring.networks.normalisation import ValueScale
from sparring.networks.spec.description import Network
from sparring.networks.spec.links import Shape
from sparring.networks.spec.plan import too_many
from sparring.ops.tensors import to_tensors

OwnTorso = nn.Module | Callable[[], nn.Module] | str  # a module, its class, or `module:Class`
STATISTICS_ROWS = 1024
Features = dict[str, Tensor]
INPUTS, FURTHER = "inputs", "further"  # the keys of what action scores read, beside a job's features


class Torso(nn.Module):
    """For each of its jobs, such as POLICY, it gives [batch, features] of float32 whatever the precision.

    A recurrent one is also given a `Hidden`, and gives its layers' new state under the key HIDDEN.
    """

    inputs: nn.ModuleList
    features: dict[str, int]
    mixes_action = False  # with the observation
    planes: Shape | None = None  # of its features, if it has one output and that is a picture
    leading_planes: Shape | None = None  # the same, even if the observation's other parts follow them
    has_train_mode = False  # it may have dropout or batch statistics

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        self.activations: dict[str, str] = {}  # that each job's output ends in, as far as that is known

    @property
    def device(self) -> torch.device:
        return next(self.inputs.buffers()).device

    @property
    def is_normalising(self) -> bool:
        return any(inputs.is_normalising for inputs in self.inputs)

    @property
    def reads_pixels(self) -> bool:
        return any(inputs.reading.is_pixels for inputs in self.inputs)  # type: ignore[union-attr]

    def update_statistics(self, observations: Nested) -> None:
        for inputs in self.inputs:
            inputs.update_statistics(observations)  # type: ignore[operator]

    def precompute(self, observations: Nested) -> Nested:
        """From arrays, any costly features that need no weights, or None. They stand for the observations."""
        return self.inputs[0].precompute(observations) if len(self.inputs) == 1 else None  # type: ignore[operator]

    def head(self, job: str, outputs: int, what: str, dense: type[nn.Linear] = nn.Linear) -> nn.Module:
        """The algorithm's last layer, which a whole network already has. `what` explains the outputs."""
        features, name = self.features[job], self.network.name
        if self.network.role == "torso":
            check_weights(features * outputs, self.network)
            return make_head(features, outputs, 0.1, dense)
        if features != outputs:
            raise InputError(
                f"The network '{name}' is a whole one and gives ({features},), but this game and algorithm "
                f"need ({outputs},): {what}. Change its last link, or give it the role 'torso'."
            )
        return nn.Identity()

    def action_scores(self, job: str, actions: int, dense: type[nn.Linear] = nn.Linear) -> nn.Module | None:
        """A game's own part of a head, if its features bring one. `scored` calls it."""
        return None

    def scored_inputs(self, observation: Nested) -> Tensor:
        """What those scores read, which a forward pass also gives as INPUTS."""
        raise NotImplementedError


def scored(scores: nn.Module, features: Features, job: str) -> Tensor:
    """[batch, actions], to be added to a head's outputs."""
    return in_float32(lambda own: scores(own, features[INPUTS], features.get(FURTHER)), features[job])


def torsos(network: nn.Module) -> list[Torso]:
    return [module for module in network.modules() if isinstance(module, Torso)]


def normalise_observations(network: nn.Module, observations: Nested) -> None:
    """Update its running statistics from arrays or tensors. A sample bounds the memory that pictures take."""
    every = max(1, len(nested.leaves(observations)[0]) // STATISTICS_ROWS)
    for torso in (each for each in torsos(network) if each.is_normalising):
        torso.update_statistics(to_tensors(nested.take(observations, slice(None, None, every)), torso.device))


def normalise(network: nn.Module, batch: Batch, largest_reward: float, scale_values: bool) -> None:
    """Fit a network of action values to the sizes of a batch's observations and, if asked, of its returns."""
    normalise_observations(network, batch.observation)
    for scale in (each for each in network.modules() if scale_values and isinstance(each, ValueScale)):
        scale.fit(batch.reward, batch.discount, largest_reward)


class Learning:
    """`with learning():` surrounds a pass that gradients flow through.

    It has any mixed precision, and train mode: dropout and batch statistics apply there alone.
    """

    def __init__(self, network: nn.Module, compute: Compute) -> None:
        self._torsos = [each for each in network.modules() if getattr(each, "has_train_mode", False)]
        self._precision = compute.learning_precision

    @contextmanager
    def __call__(self) -> Iterator[None]:
        for torso in self._torsos:
            torso.train()
        with self._precision():
            yield
        for torso in self._torsos:
            torso.eval()


def check_weights(count: int, network: Network) -> None:
    if count > limits.PARAMETERS:
        raise InputError(f"The network '{network.name}' has a fault. {too_many(count)}")
