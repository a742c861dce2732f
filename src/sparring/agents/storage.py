"""An agent's files: `agent.json` and `weights.safetensors`. Nothing is pickled."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
import safetensors.torch
import torch

from sparring import migrations
from sparring.core import files, nested, spaces
from sparring.core.errors import InputError
from sparring.core.types import EnvSpec
from sparring.envs.config import Preprocessing
from sparring.envs.frame_stack import stacked_spec

CARD, WEIGHTS = "agent.json", "weights.safetensors"


def write_agent(folder: Path, card: dict[str, Any], module: torch.nn.Module) -> None:
    """Into a new folder, or in another agent's place."""
    is_free = not folder.is_file() and all(
        CARD in each.name or WEIGHTS in each.name for each in folder.glob("*")
    )
    if not (is_free or (folder / CARD).is_file()):
        raise InputError(f"{folder} exists and holds no agent to replace. Choose a new folder.")
    # safetensors takes neither the channels-last layout nor tensors that share memory.
    weights = {
        name: tensor.to("cpu", memory_format=torch.contiguous_format, copy=True)
        for name, tensor in module.state_dict().items()
    }
    files.make_folder(folder)
    files.write(folder / WEIGHTS, safetensors.torch.save(weights, {"checksum": _checksum(weights)}))
    files.write(folder / CARD, json.dumps({"format": migrations.AGENT_FORMAT, **card}, indent=2) + "\n")


def read_weights(path: Path) -> dict[str, torch.Tensor]:
    """Weights of format 1 have no checksum."""
    content = path.read_bytes()
    weights = safetensors.torch.load(content)
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    if header.get("__metadata__", {}).get("checksum") not in (None, _checksum(weights)):
        raise ValueError(f"the checksum of {WEIGHTS} is wrong")
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise ValueError(f"{WEIGHTS} holds NaN or infinity")
    return weights


def spec_to_json(spec: EnvSpec) -> dict[str, Any]:
    """What an agent keeps of its game."""
    return {
        "observation_space": spaces.to_json(spec.shown_space),
        "action_space": spaces.to_json(spec.action_space),
        "masked": spec.masked,
        "frame_stack": None if spec.frame_space is None else spec.frame_stack,
        "simultaneous": spec.simultaneous,
        "inferred": spec.inferred,
        "origins": [spec.origins[path].tolist() if path in spec.origins else None for path in _paths(spec)],
        "names": spec.names,
    }


def spec_from_json(card: dict[str, Any]) -> EnvSpec:
    seen, actions = (spaces.from_json(card[key]) for key in ("observation_space", "action_space"))
    spec = EnvSpec(seen, actions, masked=bool(card["masked"]))
    origins = zip(_paths(spec), card["origins"], strict=False)
    spec = replace(
        spec,
        simultaneous=card["simultaneous"],
        inferred=card["inferred"],
        names={key: list(names) for key, names in card.get("names", {}).items() if names},
        origins={path: np.array(origin) for path, origin in origins if origin is not None},
    )
    frames = Preprocessing(frame_stack=card["frame_stack"]).frame_stack
    return stacked_spec(spec, frames) if frames else spec


def _paths(spec: EnvSpec) -> list[nested.Path]:
    return list(nested.by_path(spaces.parts(spec.shown_space)))


def _checksum(weights: dict[str, torch.Tensor]) -> str:
    running = 0
    for name in sorted(weights):
        running = crc32(weights[name].reshape(-1).view(torch.uint8).numpy().data, running)
    return f"{running:08x}"
