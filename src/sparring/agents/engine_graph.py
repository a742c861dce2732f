"""An agent as one function of named float32 tensors, which is all that a game engine can call."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from gymnasium import Space
from gymnasium.spaces import Box
from torch import Tensor, nn

from sparring.agents.agent import Agent
from sparring.core import nested, spaces
from sparring.core.codec import Codec
from sparring.core.nested import Nested
from sparring.networks.memory import Memory


def named_parts(name: str, parts: Nested) -> Iterator[tuple[str, Space[Any]]]:
    """Each simple space with its path, such as observation.unit.0."""
    if not isinstance(parts, dict | tuple):
        yield name, parts
        return
    for key, part in parts.items() if isinstance(parts, dict) else enumerate(parts):
        yield from named_parts(f"{name}.{key}", part)


class EngineGraph(nn.Module):
    """It takes `inputs` and gives `outputs`, in their order and each with a batch axis first."""

    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self.weights, self._agent = agent.module, agent
        self._parts = spaces.parts(agent.observation_space)
        self.inputs = dict(named_parts("observation", self._parts))
        self.outputs = dict(named_parts("action", agent.codec.parts))
        self._count = len(self.inputs)
        if agent.spec.masked:
            self.inputs["mask"] = Box(0, 1, (agent.codec.mask_width,))
        self._memory = Memory(agent.module)
        if self._memory.width:
            self.inputs["memory"] = self.outputs["next_memory"] = Box(-np.inf, np.inf, (self._memory.width,))
        if agent.spec.frame_space is not None:
            stacks = spaces.parts(agent.spec.observation_space)
            self.inputs |= {"first": Box(0, 1, ()), **dict(named_parts("frames", stacks))}
            self.outputs |= dict(named_parts("next_frames", stacks))

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        given = dict(zip(self.inputs, tensors, strict=True))
        seen, stacks = list(tensors[: self._count]), []
        if "first" in given:
            pairs = zip(tensors[-self._count :], seen, strict=True)
            seen = stacks = [_pushed(stack, frame, given["first"]) for stack, frame in pairs]
        mask = given["mask"] > 0.5 if "mask" in given else None
        with self._memory.recalling(given.get("memory")):
            decision = self._agent.decide(nested.with_leaves(self._parts, seen), mask)
            memory = nested.leaves(self._memory.now())
        return (*_in_the_games_terms(self._agent.codec, decision), *memory, *stacks)


def _pushed(stack: Tensor, frame: Tensor, first: Tensor) -> Tensor:
    starting = first.reshape(-1, *[1] * (stack.ndim - 1)) > 0.5
    return torch.where(starting, frame[:, None], torch.cat([stack[:, 1:], frame[:, None]], 1))


def _in_the_games_terms(codec: Codec, decision: dict[str, Tensor]) -> Iterator[Tensor]:
    """What Codec.join does. Whole numbers are int64."""
    digits, reals = 0, 0  # the columns used so far
    for part, span in zip(nested.leaves(codec.parts), codec.spans, strict=True):
        width = int(span.stop - span.start)
        if isinstance(part, Box):
            columns, reals = slice(reals, reals + width), reals + width
            centre, radius, low, high = (
                torch.tensor(each[columns]).float()
                for each in (codec.centre, codec.radius, codec.low, codec.high)
            )
            values = torch.min(torch.max(centre + radius * decision["reals"][:, columns], low), high)
            values = values if np.issubdtype(part.dtype, np.floating) else values.round().long()
        else:
            columns, digits = slice(digits, digits + width), digits + width
            values = decision["digits"][:, columns] + torch.tensor(codec.starts[columns])
        yield values.reshape(-1, *(part.shape or ()))
