"""An agent on disk: `agent.json` and `weights.safetensors`. Nothing is pickled or imported."""

import json
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError

from sparring.agents.agent import Agent, PlayOptions
from sparring.agents.policy_agent import PolicyAgent, PolicyBlueprint
from sparring.agents.q_agent import QAgent, QBlueprint
from sparring.core import files, spaces
from sparring.core.errors import InputError, check_format
from sparring.core.records import Spec
from sparring.games.settings import GameSettings, Preprocessing
from sparring.games.stacks import stacked_space
from sparring.networks.torso import OwnTorso

FORMAT = 1
CARD, WEIGHTS = "agent.json", "weights.safetensors"
KINDS: dict[str, Any] = {QAgent.kind: (QAgent, QBlueprint), PolicyAgent.kind: (PolicyAgent, PolicyBlueprint)}
_DAMAGE = (OSError, ValueError, KeyError, TypeError, AssertionError, RecursionError, SafetensorError)


def save(agent: Agent, folder: Path) -> None:
    card = {
        "format": FORMAT,
        "kind": agent.kind,
        "samples": agent.samples,
        "options": agent.options.model_dump(),
        "game": agent.game and agent.game.model_dump(exclude_none=True),
        "observation_space": spaces.to_json(agent.observation_space),
        "action_space": spaces.to_json(agent.action_space),
        "masked": agent.spec.masked,
        "frame_stack": None if agent.spec.frame_space is None else agent.spec.frame_stack,
        "blueprint": agent.blueprint.model_dump(mode="json", exclude_none=True),
    }
    # safetensors takes neither the channels-last layout nor tensors that share memory.
    weights = {
        name: tensor.to("cpu", memory_format=torch.contiguous_format, copy=True)
        for name, tensor in agent.module.state_dict().items()
    }
    folder.mkdir(exist_ok=True)
    files.write(folder / WEIGHTS, safetensors.torch.save(weights))
    files.write(folder / CARD, json.dumps(card, indent=2) + "\n")


def load(path: str | PathLike[str], *, torso: OwnTorso | None = None) -> Agent:
    """The agent in a run folder or an `agent/` folder. Play options follow `@`: "runs/a@epsilon=0.05".

    An agent that was trained with a torso of your own needs it passed again.
    """
    folder, options = _locate(fspath(path))
    try:
        card = json.loads((folder / CARD).read_bytes())
        check_format(card["format"], FORMAT, folder / CARD)
        kind, plan = KINDS[card["kind"]]
        spec, blueprint = _spec(card), plan.model_validate(card["blueprint"])
        usual = PlayOptions.model_validate(card["options"])
        game = card["game"] and GameSettings.model_validate(card["game"])
        weights = safetensors.torch.load((folder / WEIGHTS).read_bytes())
    except _DAMAGE as error:
        raise InputError(f"The agent in {folder} is damaged: {error!r}.") from None
    with torch.random.fork_rng(devices=[]):  # making weights must not disturb the caller's generator
        agent: Agent = kind(spec, blueprint, torso)
    set_weights(agent, weights, f"The weights in {folder}")
    agent.game, agent.options = game, PlayOptions.read({**dict(usual), **options}, "play options")
    return agent


def set_weights(agent: Agent, weights: dict[str, torch.Tensor], source: str) -> None:
    own = agent.module.state_dict()
    for name in sorted(own.keys() | weights.keys()):
        mine, given = (tuple(each[name].shape) if name in each else "absent" for each in (own, weights))
        if mine != given:
            raise InputError(f"{source} do not fit the network: {name} is {given} there and {mine} here.")
    agent.module.load_state_dict(weights)


def _spec(card: dict[str, Any]) -> Spec:
    seen, actions = (spaces.from_json(card[key]) for key in ("observation_space", "action_space"))
    if not (frames := Preprocessing(frame_stack=card["frame_stack"]).frame_stack):
        return Spec(seen, actions, masked=bool(card["masked"]))
    return Spec(
        stacked_space(seen, frames),
        actions,
        masked=bool(card["masked"]),
        frame_stack=frames,
        frame_space=seen,
    )


def _locate(name: str) -> tuple[Path, dict[str, str]]:
    path, at, options = name.rpartition("@")
    if not at or Path(name).exists():
        path, options = name, ""
    pairs = (option.partition("=") for option in options.split(",") if option)
    for folder in (Path(path) / "agent", Path(path)):
        if (folder / CARD).is_file():
            return folder, {key.strip(): value for key, _, value in pairs}
    raise InputError(f"There is no agent at {path}: expected a run folder, or a folder with {CARD}.")
