"""Writing an agent as an ONNX file, with a JSON file that says how to call it."""

import copy
import io
import json
import math
import warnings
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from gymnasium import Space
from pydantic import Field

from sparring.agents.agent import Agent, PlayOptions
from sparring.agents.alphazero_agent import AlphaZeroAgent
from sparring.agents.onnx_agent import FORMAT, FORMAT_KEY, OnnxAgent, open_session
from sparring.agents.players import is_bot
from sparring.agents.saving import load
from sparring.agents.storage import spec_to_json
from sparring.core import files, spaces
from sparring.core.errors import InputError
from sparring.core.imports import check_extra, import_extra
from sparring.core.nested import Array
from sparring.core.settings import Whole, checked
from sparring.interop.onnx.graph import EngineGraph
from sparring.networks.torso import OwnTorso

OPSET = 15  # game engines lag behind the newest
CHECKED_ROWS = 8
LISTED_COLUMNS = 1000  # a picture's pixels are not named one by one


def export(
    agent: Agent | str | PathLike[str], *, out: str | Path, opset: int = OPSET, torso: OwnTorso | None = None
) -> Path:
    """Write the agent to an .onnx file, from raw observations to the game's actions, and give its path."""
    player = exportable(agent, torso)
    path = files.destination(out, (".onnx",))
    guide = path.with_suffix(".json")
    if guide.exists() and not (guide.is_file() and FORMAT_KEY.encode() in guide.read_bytes()):
        raise InputError(
            f"The description would overwrite {guide}, which is no export. Choose another --out."
        )
    graph, model, inputs, outputs = translated(player, opset)
    training = {"copies", "workers", "batched"}
    game = player.game.stored().model_dump(exclude_none=True, exclude=training) if player.game else None
    description = {
        FORMAT_KEY: FORMAT,
        "model": path.name,
        "opset": int(opset),
        "game": game,
        **({"action_words": words} if (words := player.spec.names.get("action_words")) else {}),
        "inputs": [_describe(name, space, inputs[name], graph) for name, space in graph.inputs.items()],
        "outputs": [_describe(name, space, outputs[name], graph) for name, space in graph.outputs.items()],
        "example": {
            side: {name: values[:1].tolist() for name, values in arrays.items()}
            for side, arrays in (("inputs", inputs), ("outputs", outputs))
        },
    }
    files.write(path, _with_card(model, player, game))
    files.write(guide, _one_item_a_line(description))
    return path


def exportable(agent: Agent | str | PathLike[str], torso: OwnTorso | None) -> Agent:
    """A copy of it, on the CPU."""
    for module in ("onnx", "onnxruntime"):
        check_extra(module, "export")
    if is_bot(agent):
        raise InputError(f"The agent '{agent}' has no network to export.")
    known = agent if isinstance(agent, Agent) else load(agent, torso=torso)
    if isinstance(known, OnnxAgent):
        raise InputError("That is an export already. Name the run that it came from.")
    player = copy.deepcopy(known)
    player.module.cpu()
    if isinstance(player, AlphaZeroAgent):
        player.usual_simulations = 0
    return player


def _with_card(model: bytes, agent: Agent, game: dict[str, Any] | None) -> bytes:
    """So that the file is an agent by itself."""
    onnx = import_extra("onnx", "export")
    options = agent.options.model_dump(include={*PlayOptions.model_fields})
    card = {"format": FORMAT, "game": game, "options": options, **spec_to_json(agent.spec)}
    onnx.helper.set_model_props(parsed := onnx.load_from_string(model), {FORMAT_KEY: json.dumps(card)})
    return bytes(parsed.SerializeToString())


def translated(agent: Agent, opset: int) -> tuple[EngineGraph, bytes, dict[str, Array], dict[str, Array]]:
    """With the inputs and outputs that it is checked on, which are more rows than it is traced on."""
    opset = checked("opset", opset, Annotated[Whole, Field(ge=11, le=20)])
    graph, model = EngineGraph(agent).eval(), io.BytesIO()
    inputs = graph.examples(CHECKED_ROWS)
    tensors = tuple(map(torch.from_numpy, inputs.values()))
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        expected = graph(*tensors)
        try:
            torch.onnx.export(
                graph,
                tuple(tensor[:2] for tensor in tensors),
                model,  # type: ignore[arg-type]
                input_names=list(graph.inputs),
                output_names=list(graph.outputs),
                dynamic_axes={name: {0: "batch"} for name in graph.inputs | graph.outputs},
                opset_version=opset,
                dynamo=False,  # the newer exporter starts at opset 18
            )
            session = open_session(model.getvalue())
            outputs = dict(zip(graph.outputs, session.run(list(graph.outputs), inputs), strict=True))
        except Exception as error:  # neither library has a common base for its errors
            reason = str(error).strip().splitlines()[0]
            raise InputError(f"This agent cannot be written as ONNX of opset {opset}: {reason}") from None
    for found, wanted in zip(outputs.values(), expected, strict=True):
        # Rounding may settle one near tie the other way.
        if found.shape != wanted.shape or np.isclose(found, wanted, 1e-3, 1e-3).mean() < 1 - 1 / CHECKED_ROWS:
            raise InputError(
                "The ONNX model does not act as the agent does. A torso that branches on its input, "
                "or that leaves PyTorch, cannot be traced."
            )
    return graph, model.getvalue(), inputs, outputs


def _describe(name: str, space: Space[Any], example: Array, graph: EngineGraph) -> dict[str, Any]:
    shape = example.shape[1:]
    about = {
        "name": name,
        "type": str(example.dtype),
        "shape": ["batch", *shape],
        "space": spaces.to_json(space),
    }
    if name in ("mask", "probabilities"):
        about["columns"] = [
            f"{column} = {start + offset}"
            for action, part in graph.outputs.items()
            if action.startswith("action") and (ranges := spaces.ranges(part))
            for column, start, size in zip(_columns(action, part.shape or ()), *ranges, strict=True)
            for offset in range(size)
        ][: shape[0]]
    elif math.prod(shape) <= LISTED_COLUMNS:
        about["columns"] = _columns(name, shape)
    return about


def _columns(name: str, shape: tuple[int, ...]) -> list[str]:
    return [name + "".join(f"[{place}]" for place in index) for index in np.ndindex(shape)]


def _one_item_a_line(description: dict[str, Any]) -> str:
    """Indenting all the way down would give each pixel of the example a line."""

    def text(value: Any) -> str:
        if not isinstance(value, list):
            return json.dumps(value)
        return "[\n    " + ",\n    ".join(map(json.dumps, value)) + "\n  ]"

    return "{\n" + ",\n".join(f'  "{key}": {text(value)}' for key, value in description.items()) + "\n}\n"
