"""From a network's description to its torso: of links, of streams, or around a user's own module."""

import copy
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from gymnasium import Space
from torch import Tensor, nn

from sparring.core.commands import has_streams
from sparring.core.errors import InputError
from sparring.core.imports import find_own
from sparring.core.nested import Nested
from sparring.networks.heads import in_float32
from sparring.networks.inputs import Inputs
from sparring.networks.kernels import background
from sparring.networks.kernels.sparse import SparseLinear
from sparring.networks.layers import Layer
from sparring.networks.recurrent import HIDDEN, Hidden, Recurrent
from sparring.networks.spec.description import Network
from sparring.networks.spec.links import Activated, BatchNorm, Convolution, Dense, Dropout
from sparring.networks.spec.plan import Plan
from sparring.networks.spec.readings import Reading
from sparring.networks.spec.wiring import FEATURES
from sparring.networks.streams import StreamsTorso
from sparring.networks.torso import FURTHER, INPUTS, Features, OwnTorso, Torso, check_weights


def make_torso(
    network: Network,
    space: Space[Any],
    own: OwnTorso | None = None,
    *,
    jobs: Sequence[str] = (FEATURES,),
    normalize: bool = False,
    actions: int = 0,
    dense: type[nn.Linear] = nn.Linear,
) -> Torso:
    """`jobs` name the outputs that are wanted. A critic is also given `actions` numbers."""
    if network.module:
        inputs = Inputs(Reading.of(space, "picture", network.crop), normalize)
        return _Own(network, _own_module(network.module, own), inputs, jobs, actions)
    if not network.streams:
        return _Linked(Plan(network, space, actions, jobs).checked(), normalize, dense)
    if actions or not has_streams(space):
        raise InputError(
            f"The network '{network.name}' reads the observations of sparring.three_streams, with no frame "
            "stack and no action. Choose another network."
        )
    with torch.device("meta"):  # allocates nothing
        check_weights(sum(map(torch.numel, StreamsTorso(network, space, jobs, False).parameters())), network)
    return StreamsTorso(network, space, jobs, normalize)


class _Linked(Torso):
    def __init__(self, plan: Plan, normalize: bool, dense: type[nn.Linear]) -> None:
        super().__init__(plan.network)
        readings = [*plan.readings.values(), *filter(None, [plan.side])]
        if not readings:
            raise InputError(f"The network '{plan.network.name}' reads nothing of the observation.")
        stages = [stage for stage in plan.stages.values() if stage.takes]
        self.inputs = nn.ModuleList(Inputs(reading, normalize) for reading in readings)
        dense = SparseLinear if dense is nn.Linear and plan.network.has(Convolution) else dense
        self.layers = nn.ModuleList(Layer(stage, dense) for stage in stages)
        self.features = {job: plan.features(name) for job, name in plan.outputs.items()}
        [end, *more] = {*plan.outputs.values()}
        if not more and plan.network.role == "torso" and len(shape := plan.stages[end].gives) == 3:
            self.leading_planes, self.planes = shape, None if plan.joins_output(end) else shape
        self.mixes_action = all(map(plan.mixes_action, plan.outputs.values()))
        self.has_train_mode = any(isinstance(stage.link, BatchNorm | Dropout) for stage in stages)

        layers: dict[str, Any] = {
            stage.node.name: layer for stage, layer in zip(stages, self.layers, strict=True)
        }
        for name in {*plan.outputs.values()} if plan.network.role == "whole" else ():
            if name in layers and isinstance(plan.stages[name].link, Dense):  # it stands for a head
                layers[name].steps[0] = partial(in_float32, layers[name].core)
        self._plan, self._side = plan, [self.inputs[-1]] if plan.side else []
        self._actions = [
            name for name, stage in plan.stages.items() if not (stage.takes or name in plan.readings)
        ]
        self._entries = []  # for each input: the name of what it gives, and the links that see its pixels
        for name, inputs in zip(plan.readings, self.inputs, strict=False):
            run = _shortcut_links(plan, name)
            self._entries.append(([name, *run][-1], inputs, [layers.pop(each) for each in run]))
        self._route = [
            (name, layer.steps, plan.stages[name].node.sources, name in plan.joins)
            for name, layer in layers.items()
        ]
        self._cells = {
            name: layer.core for name, layer in layers.items() if isinstance(layer.core, Recurrent)
        }
        last = {job: plan.stages[name].link for job, name in plan.outputs.items()}
        self.activations = {job: link.activation for job, link in last.items() if isinstance(link, Activated)}
        self._ends = [(job, name, plan.joins_output(name)) for job, name in plan.outputs.items()]
        self._scoring: Any = None  # the first input whose features score actions: its name and module
        for name, inputs, _ in self._entries:
            if not self._scoring and hasattr(inputs.extractor, "action_scores"):
                self._scoring = name, inputs

    def action_scores(self, job: str, actions: int, dense: type[nn.Linear] = nn.Linear) -> nn.Module | None:
        if not self._scoring or self.network.role == "whole":
            return None
        scores = self._scoring[1].extractor.action_scores(self.features[job], self._plan.actions, dense)
        return scores if scores.actions == actions else None  # a run may have dropped some

    def scored_inputs(self, observation: Nested) -> Tensor:
        return self._scoring[1](observation)

    def forward(
        self, observation: Nested, action: Tensor | None = None, hidden: Hidden | None = None
    ) -> Features:
        found: dict[str, Any] = dict.fromkeys(self._actions, action)
        for name, inputs, convolutions in self._entries:
            found[name] = background.convolve(observation, inputs, convolutions)  # type: ignore[arg-type]
        joining = [side(observation) for side in self._side] + [action] * self._plan.joins_action
        states = []
        for name, steps, sources, joins in self._route:
            x: Any = found[sources[0]] if len(sources) == 1 else [found[source] for source in sources]
            x = torch.cat([x, *joining], 1) if joins else x
            if name in self._cells:
                x, state = self._cells[name].unroll(x, hidden)
                states.append(state)
            else:
                for step in steps:
                    x = step(x)
            found[name] = x
        features = {HIDDEN: torch.cat(states, 1)} if states else {}
        if self._scoring:
            features |= {INPUTS: found[self._scoring[0]]} | ({} if action is None else {FURTHER: action})
        for job, name, joins in self._ends:
            x = found[name].flatten(1).float()
            features[job] = torch.cat([x, *joining], 1) if joins else x
        return features


def _shortcut_links(plan: Plan, name: str) -> list[str]:
    """Those that follow an input of pixels and suit the background shortcut, up to where the graph forks."""
    users = Counter(
        [*plan.outputs.values(), *(s for stage in plan.stages.values() for s in stage.node.sources)]
    )
    run: list[str] = []
    for stage in plan.stages.values() if plan.readings[name].is_pixels else ():
        last = [name, *run][-1]
        if background.suits(stage.link, not run) and stage.node.sources == (last,) and users[last] == 1:
            run.append(stage.node.name)
    return run


class _Own(Torso):
    has_train_mode = True

    def __init__(self, network: Network, own: nn.Module, inputs: Inputs, jobs: Sequence[str], actions: int):
        super().__init__(network)
        self.inputs, self.layers = nn.ModuleList([inputs]), own.eval()
        try:
            with torch.no_grad():
                self.features = dict.fromkeys(jobs, own(torch.zeros(2, *inputs.shape))[0].numel() + actions)
        except RuntimeError as error:
            raise InputError(
                f"The torso {network.name} cannot take a batch of inputs of the shape {inputs.shape}: {error}"
            ) from None

    def forward(
        self, observation: Nested, action: Tensor | None = None, hidden: Hidden | None = None
    ) -> Features:
        # Users' modules may work in place, or call .view, which fails on the channels-last layout.
        x = self.inputs[0](observation).clone(memory_format=torch.contiguous_format)
        x = self.layers(x).flatten(1).float()
        return dict.fromkeys(self.features, x if action is None else torch.cat([x, action], 1))


def _own_module(label: str, own: OwnTorso | None) -> nn.Module:
    if own is None:
        raise InputError(
            f"The torso is your own code ({label}), which is never imported on a file's say-so. "
            "Pass it again, as torso= in Python or --network module:Class."
        )
    found = find_own(own) if isinstance(own, str) else own
    module = copy.deepcopy(found) if isinstance(found, nn.Module) else found()
    if not isinstance(module, nn.Module):
        raise InputError(f"The torso {label} is a {type(module).__name__}, but must be a torch.nn.Module.")
    return module
