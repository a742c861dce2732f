"""An agent as one function of named tensors, which is all that a game engine can call."""

from collections.abc import Iterator

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from sparring.agents.agent import Agent
from sparring.agents.decisions import Decision
from sparring.agents.onnx_agent import named_parts
from sparring.core import nested, spaces
from sparring.core.codec import Codec
from sparring.core.nested import Array, Nested
from sparring.core.types import MASK, shows_mask
from sparring.networks.recurrent import HIDDEN
from sparring.ops.distributions import Noise


class EngineGraph(nn.Module):
    """It takes `inputs` and gives `outputs`, in their order and each with a batch axis first."""

    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self.weights, self._agent = agent.module, agent
        self._parts = spaces.parts(agent.observation_space)
        self.inputs = named_parts("observation", self._parts)
        self.outputs = named_parts("action", agent.codec.parts)
        self._count = len(self.inputs)
        self._origins = [agent.spec.origins.get(path) for path in nested.by_path(self._parts)]
        # An input that has an origin is float64, since float32 would round its changes away.
        named = [*self.inputs, *named_parts("frames", self._parts)]
        self.origins = dict(zip(named, 2 * self._origins, strict=True))
        self._shows_mask = shows_mask(agent.observation_space) and agent.codec.mask_width > 0
        if agent.spec.masked and not self._shows_mask:
            self.inputs["mask"] = Box(0, 1, (agent.codec.mask_width,))
        if agent.samples:  # more than enough, until a trial has shown how many it uses
            self.inputs["random"] = Box(0, 1, (5 * len(agent.codec.is_continuous) + 3,))
        if agent.memory_size:
            self.inputs["memory"] = self.outputs["next_memory"] = Box(-np.inf, np.inf, (agent.memory_size,))
        if agent.spec.frame_space is not None:
            stacks = spaces.parts(agent.spec.observation_space)
            self.inputs |= {"first": Box(0, 1, ()), **named_parts("frames", stacks)}
            self.outputs |= named_parts("next_frames", stacks)
        with torch.no_grad():
            decision, _, used = self._decide(*map(torch.from_numpy, self.examples(1).values()))
        if agent.samples:
            self.inputs["random"] = Box(0, 1, (used,))
        if "probabilities" in decision:
            self.outputs["probabilities"] = Box(0, 1, decision["probabilities"].shape[1:])
        if "value" in decision:
            self.outputs["value"] = Box(-np.inf, np.inf, ())

    def examples(self, rows: int) -> dict[str, Array]:
        """Values of each input, no wilder than its space demands. The first row is in mid-episode."""
        examples, rng = {}, np.random.default_rng(0)
        for name, space in self.inputs.items():
            values, origin = Codec(space).random(rows, None, rng), self.origins.get(name)
            if origin is None:
                examples[name] = values.astype(np.float32)
            else:
                examples[name] = np.where(origin, origin + rng.random(values.shape).round(), values)
            if name == "mask" or name.startswith(f"observation.{MASK}"):
                examples[name].fill(1)
        if "memory" in examples:
            examples["memory"].fill(0)
        if "first" in examples:
            examples["first"] = np.arange(rows, dtype=np.float32) % 2
        return examples

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        decision, stacks, _ = self._decide(*tensors)
        actions = _in_the_games_terms(self._agent.codec, decision)
        return (
            *actions,
            *nested.leaves((decision.get(HIDDEN), *stacks, *map(decision.get, ("probabilities", "value")))),
        )

    def _decide(self, *tensors: Tensor) -> tuple[Decision, list[Tensor], int]:
        """With the new stacks of frames, and the count of the random numbers that it used."""
        given = dict(zip(self.inputs, tensors, strict=True))
        seen, stacks = list(tensors[: self._count]), []
        mask = given.get("mask")
        if self._shows_mask:
            shown = nested.with_leaves(self._parts, seen)[MASK]
            if sum(leaf[0].numel() for leaf in nested.leaves(shown)) > self._agent.codec.mask_width:
                shown = nested.take(shown, np.s_[:, -1])  # Gymnasium has stacked it with the frames
            mask = _joined_mask(self._agent.codec.parts, shown)
        if "first" in given:
            pairs = zip(tensors[-self._count :], seen, strict=True)
            seen = stacks = [_pushed(stack, frame, given["first"]) for stack, frame in pairs]
        seen = [
            leaf if origin is None else (leaf - torch.tensor(origin).double()).float()
            for leaf, origin in zip(seen, self._origins, strict=True)
        ]
        mask = None if mask is None else _playable(self._agent.codec, mask)
        hidden = (given["memory"], None) if "memory" in given else None
        noise = Noise(given.get("random", torch.zeros(1, 0)))
        decision = self._agent.decide(nested.with_leaves(self._parts, seen), mask, hidden, noise)
        return decision, stacks, noise.used


def _joined_mask(parts: Nested, mask: Nested) -> Tensor:
    if isinstance(mask, dict):
        return torch.cat([_joined_mask(parts[key], mask[key]) for key in parts if key in mask], 1)
    return torch.cat([leaf.flatten(1) for leaf in nested.leaves(mask)], 1)


def _playable(codec: Codec, mask: Tensor) -> Tensor:
    """As Codec.playable: a part that is not in use gets its first value."""
    sizes = codec.sizes.tolist()
    firsts = [
        (part.sum(1, keepdim=True) < 0.5).float() * torch.tensor(np.eye(1, size, dtype=np.float32))
        for part, size in zip(mask.split(sizes, 1), sizes, strict=True)
    ]
    return mask + torch.cat(firsts, 1) > 0.5


def _pushed(stack: Tensor, frame: Tensor, first: Tensor) -> Tensor:
    starting = first.reshape(-1, *[1] * (stack.ndim - 1)) > 0.5
    return torch.where(starting, frame[:, None], torch.cat([stack[:, 1:], frame[:, None]], 1))


def _in_the_games_terms(codec: Codec, decision: dict[str, Tensor]) -> Iterator[Tensor]:
    """What Codec.join does. Whole numbers are int64."""
    discrete, continuous = 0, 0  # the columns used so far
    for part, span in zip(nested.leaves(codec.parts), codec.spans, strict=True):
        width = int(span.stop - span.start)
        if isinstance(part, Box):
            columns, continuous = slice(continuous, continuous + width), continuous + width
            ranges = (codec.centre, codec.radius, codec.low, codec.high)
            centre, radius, low, high = (torch.tensor(each[columns]).float() for each in ranges)
            values = torch.min(torch.max(centre + radius * decision["continuous"][:, columns], low), high)
            values = values if np.issubdtype(part.dtype, np.floating) else values.round().long()
        else:
            columns, discrete = slice(discrete, discrete + width), discrete + width
            values = decision["discrete"][:, columns] + torch.tensor(codec.starts[columns])
        yield values.reshape(-1, *(part.shape or ()))
