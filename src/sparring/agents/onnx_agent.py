"""An exported agent, played from its ONNX file as a game engine would play it."""

import hashlib
import json
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator

from sparring.agents.agent import Agent
from sparring.agents.storage import spec_from_json
from sparring.core import nested, spaces
from sparring.core.errors import InputError, check_format
from sparring.core.imports import import_extra
from sparring.core.nested import Array, Nested
from sparring.core.types import Turn
from sparring.envs.config import EnvConfig

FORMAT = 2  # of an export
FORMAT_KEY = "sparring_export"  # in its JSON file, and in the model's own metadata


def is_export(path: str | PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".onnx" and Path(path).is_file()


def named_parts(name: str, parts: Nested) -> dict[str, Any]:
    """Each leaf under its path, such as observation.unit.0."""
    return {".".join(map(str, (name, *path))): part for path, part in nested.by_path(parts).items()}


def open_session(model: bytes) -> Any:
    """On one thread, like every agent that plays."""
    runtime = import_extra("onnxruntime", "export")
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4  # its errors are raised too
    return runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class OnnxAgent(Agent):
    kind = "onnx"

    def __init__(self, path: Path) -> None:
        model = path.read_bytes()
        try:
            self._session = open_session(model)
        except InputError:
            raise
        except Exception as error:  # ONNX Runtime's errors have no other base
            raise ValueError(str(error)) from None
        if (written := self._session.get_modelmeta().custom_metadata_map.get(FORMAT_KEY)) is None:
            raise InputError(
                f"{path} does not say which game it plays. Write it again, with `sparring export`."
            )
        card = json.loads(written)
        check_format(card["format"], FORMAT, path)
        super().__init__(spec_from_json(card | {"origins": []}))  # the model takes them off itself
        self.game = card["game"] and EnvConfig.model_validate(card["game"]).stored()
        self.options = self.Options.model_validate(card["options"])
        self._inputs = {each.name: each for each in self._session.get_inputs()}
        self._outputs = [each.name for each in self._session.get_outputs()]
        # A league tells agents apart by their weights.
        self.module.register_buffer("digest", torch.tensor([*hashlib.sha256(model).digest()]))

    def initial_hidden(self) -> Array | None:
        return (
            np.zeros((1, self._inputs["memory"].shape[1]), np.float32) if "memory" in self._inputs else None
        )

    def choose(self, turn: Turn, hidden: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        found, parts = self._run(turn, hidden, rng), named_parts("action", self.codec.parts)
        leaves = [found[name].astype(part.dtype) for name, part in parts.items()]
        return nested.with_leaves(self.codec.parts, leaves), None, found.get("next_memory")

    def action_probs(self, turn: Turn, hidden: Nested) -> Array:
        return np.asarray(self._run(turn, hidden, np.random.default_rng(0))["probabilities"][0], float)

    def expected(self, turn: Turn, hidden: Nested) -> float:
        if "value" not in self._outputs:
            return super().expected(turn, hidden)
        return float(self._run(turn, hidden, np.random.default_rng(0))["value"][0])

    def _run(self, turn: Turn, hidden: Nested, rng: Generator) -> dict[str, Array]:
        seen = nested.apply(lambda _, leaf: leaf, spaces.parts(self.observation_space), turn.observation)
        mask = np.ones((len(turn), self.codec.mask_width)) if turn.mask is None else turn.mask
        given = {"mask": mask, "memory": hidden, "first": np.zeros(len(turn))}
        if self.spec.frame_space is not None:  # the model drops the oldest frame, and adds the newest
            given |= named_parts("frames", nested.apply(lambda stack: np.roll(stack, 1, 1), seen))
            seen = nested.take(seen, np.s_[:, -1])
        if "random" in self._inputs:
            given["random"] = rng.random((len(turn), self._inputs["random"].shape[1]), np.float32)
        given |= named_parts("observation", seen)
        feed = {
            name: np.asarray(given[name], np.float64 if each.type == "tensor(double)" else np.float32)
            for name, each in self._inputs.items()
        }
        return dict(zip(self._outputs, self._session.run(self._outputs, feed), strict=True))
