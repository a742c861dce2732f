"""Opening a stored agent, of whatever kind. Nothing that its files name is imported."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from zlib import crc32

import torch
from safetensors import SafetensorError

from sparring import migrations
from sparring.agents.agent import Agent, AgentConfig, PlayOptions
from sparring.agents.alphazero_agent import AlphaZeroAgent
from sparring.agents.bad_agent import BADAgent
from sparring.agents.chain_agent import ChainAgent
from sparring.agents.clone_agent import CloneAgent
from sparring.agents.onnx_agent import OnnxAgent, is_export
from sparring.agents.policy_agent import PolicyAgent
from sparring.agents.q_agent import QAgent
from sparring.agents.reduced import ReducedAgent, in_full
from sparring.agents.storage import CARD, WEIGHTS, read_weights, spec_from_json
from sparring.agents.team import TeamAgent
from sparring.agents.tiered_agent import TieredAgent
from sparring.core import nested, roles, spaces
from sparring.core.errors import InputError, check_format
from sparring.core.plugins import all_plugins, plugin_of_space
from sparring.core.reduction import Reduction
from sparring.core.types import EnvSpec
from sparring.envs.config import EnvConfig
from sparring.networks.torso import OwnTorso
from sparring.ops.tensors import to_arrays

BUILT_IN = (QAgent, PolicyAgent, CloneAgent, AlphaZeroAgent, BADAgent, ChainAgent, TieredAgent)
Kind = TypeVar("Kind", bound=Agent)
KINDS: dict[str, type[Agent]] = {kind.kind: kind for kind in BUILT_IN}
_DAMAGE = (OSError, ValueError, LookupError, TypeError, AssertionError, AttributeError, RecursionError)


class Card(NamedTuple):
    """What agent.json says of an agent, which is known without making it."""

    path: str
    kind: str
    config: dict[str, Any]
    spec: EnvSpec  # with the game's own actions
    reduction: Reduction | None


def register_agent(kind: type[Kind]) -> type[Kind]:
    """Let `load`, and so the commands, open agents of your own class. It can be used as a decorator."""
    if kind not in BUILT_IN:
        name = getattr(kind, "kind", None)
        if not isinstance(name, str) or name in {each.kind for each in (*BUILT_IN, TeamAgent, ReducedAgent)}:
            raise InputError(f"Give {kind.__name__} a `kind` of its own, as in: kind = 'my-agent'.")
        KINDS[name] = kind
    return kind


def check_storable(spec: EnvSpec) -> None:
    for space in (spec.shown_space, spec.action_space):
        try:
            json.dumps(spaces.to_json(space))
        except TypeError:
            raise InputError(
                f"An agent cannot be saved with the keys of {spaces.brief(space)}. Use strings or numbers."
            ) from None


def load(
    path: str | PathLike[str], *, torso: OwnTorso | None = None, kind: type[Agent] | None = None
) -> Agent:
    """The agent in a run folder, an agent's folder or an export. Play options follow `@`: "a@epsilon=0.05".

    An agent that was trained with a torso of your own needs it passed again. One of your own class needs
    that as `kind`, unless it is registered.
    """
    if is_export(path):
        with _damage_of(Path(path)):
            return OnnxAgent(Path(path))
    folder, options = _locate(fspath(path))
    seat = options.pop("seat", None)
    with _reading(folder) as card:
        spec, reduction = _whole_spec(card), _reduction(card)
        game = card["game"] and EnvConfig.model_validate(card["game"]).stored()
        weights = read_weights(folder / WEIGHTS)
        stored = [_read_member(each, kind) for each in card.get("members", [card])]
    plugin, search = plugin_of_space(spec.shown_space), None
    if plugin.search and "search" not in stored[0][0].Options.model_fields:
        search = options.pop("search", card.get("search"))
    members = []  # made only now, so that a fault in a user's own code is not called damage
    for (its_kind, config, usual), role in zip(stored, spec.each_role, strict=True):
        with torch.random.fork_rng(devices=[]):  # making weights must not disturb the caller's generator
            members.append(its_kind(role, config, torso))
        members[-1].options = its_kind.Options.read({**dict(usual), **options}, "play options")
    agent = TeamAgent(spec, members) if spec.roles else members[0]
    if card["format"] < migrations.AGENT_FORMAT:
        weights = nested.apply(torch.tensor, migrations.weights(to_arrays(weights), agent))
    set_weights(agent, weights, f"The weights in {folder}")
    agent.game = game
    if seat is None:
        agent = in_full(agent, reduction)
        return agent if search is None else plugin.call(plugin.search, agent, search)
    if not isinstance(agent, TeamAgent):
        raise InputError(f"The agent in {folder} has one network for every seat. Leave out @seat=.")
    return agent.member(seat)


def card_of(path: str | PathLike[str]) -> Card:
    folder, options = _locate(fspath(path))
    with _reading(folder) as card:
        spec, reduction = _whole_spec(card), _reduction(card)
        if options.get("seat") in spec.cast:
            spec = spec.roles[spec.cast[options["seat"]]]
        spec = spec if reduction is None else replace(spec, action_space=reduction.space)
        return Card(fspath(path), card["kind"], dict(card.get("config", {})), spec, reduction)


def stamp_of_agent(name: str | PathLike[str]) -> int:
    """It changes with the weights."""
    return crc32((Path(name) if is_export(name) else _locate(fspath(name))[0] / WEIGHTS).read_bytes())


def set_weights(agent: Agent, weights: dict[str, torch.Tensor], source: str) -> None:
    own = agent.module.state_dict()
    for name in sorted(own.keys() | weights.keys()):
        mine, given = (tuple(each[name].shape) if name in each else "absent" for each in (own, weights))
        if mine != given:
            raise InputError(f"{source} do not fit the network: {name} is {given} there and {mine} here.")
    agent.module.load_state_dict(weights)


@contextmanager
def _reading(folder: Path) -> Iterator[dict[str, Any]]:
    """Gives the content of agent.json. Whatever goes wrong while that is being read is damage."""
    with _damage_of(folder):
        card = json.loads((folder / CARD).read_bytes())
        check_format(card["format"], migrations.AGENT_FORMAT, folder / CARD)
        yield migrations.card(card)


@contextmanager
def _damage_of(path: Path) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, SafetensorError) as error:
        raise InputError(f"The agent in {path} is damaged: {error!r}.") from None


def _whole_spec(card: dict[str, Any]) -> EnvSpec:
    members = [spec_from_json(each) for each in card.get("members", [card])]
    cast = {name: range(len(members))[role] for name, role in dict(card.get("cast", {})).items()}
    return roles.joined(members, cast)


def _reduction(card: dict[str, Any]) -> Reduction | None:
    if "reduction" not in card:
        return None
    reduction = Reduction.from_json(card["reduction"])
    if len(reduction) != card["action_space"]["n"]:
        raise ValueError("its reduced actions are not as many as its network's")
    return reduction


def _read_member(
    card: dict[str, Any], own: type[Agent] | None
) -> tuple[type[Agent], AgentConfig, PlayOptions]:
    if not own and card["kind"] not in KINDS:
        all_plugins()  # any of which may register it
    if not (kind := own or KINDS.get(card["kind"])):
        raise InputError(
            f"The agent is of the kind {card['kind']!r:.80}, which is not built in. Pass its class to "
            "sparring.load as kind=, or call sparring.register_agent. For the commands, a plug-in must do so."
        )
    return kind, kind.Config.model_validate(card["config"]), kind.Options.model_validate(card["options"])


def _locate(name: str) -> tuple[Path, dict[str, str]]:
    path, at, options = name.rpartition("@")
    if not at or Path(name).exists():
        path, options = name, ""
    if is_export(path):
        raise InputError(
            f"{path} is an export, which only plays, with the options that it was exported with. "
            "Name the run that it came from."
        )
    pairs = (option.partition("=") for option in options.split(",") if option)
    for folder in (Path(path) / "agent", Path(path)):
        if (folder / CARD).is_file():
            return folder, {key.strip(): value for key, _, value in pairs}
    raise InputError(
        f"There is no agent at {path}: expected a run folder, a folder with {CARD}, or an .onnx file."
    )
