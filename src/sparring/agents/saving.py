"""An agent on disk: `agent.json` and `weights.safetensors`. Nothing is pickled or imported."""

import json
from os import PathLike, fspath
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError

from sparring.agents.agent import Agent, PlayOptions
from sparring.agents.q_agent import Blueprint, QAgent
from sparring.core import files, spaces
from sparring.core.errors import InputError, check_format
from sparring.games.settings import GameSettings
from sparring.networks.torso import OwnTorso

FORMAT = 1
CARD, WEIGHTS = "agent.json", "weights.safetensors"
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
        "blueprint": agent.blueprint(),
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
        if card["kind"] != QAgent.kind:
            raise ValueError(f"unknown kind of agent {card['kind']!r}")
        observations, actions = (spaces.from_json(card[key]) for key in ("observation_space", "action_space"))
        blueprint, usual = (
            Blueprint.model_validate(card["blueprint"]),
            PlayOptions.model_validate(card["options"]),
        )
        game = card["game"] and GameSettings.model_validate(card["game"])
        weights = safetensors.torch.load((folder / WEIGHTS).read_bytes())
    except _DAMAGE as error:
        raise InputError(f"The agent in {folder} is damaged: {error!r}.") from None
    with torch.random.fork_rng(devices=[]):  # making weights must not disturb the caller's generator
        agent = QAgent(observations, actions, blueprint, torso)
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


def _locate(name: str) -> tuple[Path, dict[str, str]]:
    path, at, options = name.rpartition("@")
    if not at or Path(name).exists():
        path, options = name, ""
    pairs = (option.partition("=") for option in options.split(",") if option)
    for folder in (Path(path) / "agent", Path(path)):
        if (folder / CARD).is_file():
            return folder, {key.strip(): value for key, _, value in pairs}
    raise InputError(f"There is no agent at {path}: expected a run folder, or a folder with {CARD}.")
