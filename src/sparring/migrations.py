"""Bringing what earlier formats stored up to date. Nothing else knows their names and layouts.

tests/stored has files of format 1. Agents of format 2 and checkpoints with global generators differ from
format 1 only in what they add.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from sparring.core.matching import looks_inferred
from sparring.core.nested import Array
from sparring.core.seeds import globals_state
from sparring.core.spaces import from_json
from sparring.core.types import State

AGENT_FORMAT, CHECKPOINT_FORMAT = 3, 2
OURS = r"^((?:\d+\.)?(?:critic\.)?)"  # what comes before a name, in a team or not. Users' torsos lie deeper
RENAMED_WEIGHTS = {
    OURS + r"unit\.size$": r"\1value_scale.unit",
    OURS + r"unit\.reach$": r"\1value_scale.largest_return",
    r"^((?:\d+\.)?actor\.)log_deviation$": r"\1log_std",
    r"^((?:\d+\.)?(?:head|torso\.layers\.\d+\.core)\.(?:weight|bias))_deviation$": r"\1_sigma",
    r"^skill\.scale$": "film.statistics",
    r"^skill\.(?=gain$|shift$)": "film.",
    r"^actor\.head\.overview\.": "actor.head.board.",
    r"^model\.usual\.": "model.per_cell.",
    r"^conditioning\.seen\.": "conditioning.features.",
}
RENAMED_LAYERS = {  # of the streams and of the command heads, wherever they lie. Each is known by a weight
    "scaled.planes.bounded": {"overseer": "scalar_token", "ground": "stem", "think": "mlp"}
    | {"ask": "attention.inward", "mix": "attention.outward"},
    "target_place.laid.0.bias": {"ask": "hidden", "back": "embed", "so_far": "picked"}
    | {"read": "mlp", "laid": "to_planes"},
}
RENAMED_DRAWS = {"digits": "discrete", "reals": "continuous"}
RENAMED_EXTRAS = {"digest": "inputs", "memory": "hidden", "later": "next_hidden"}
RENAMED_IN_BAD = {"outlook": "belief_features", "insight": "central_features", "drawn": "draw"}
USERS_OWN = ("observation", "next_observation", "action", "game", "recipe")  # whose keys are not ours
Q_LEARNERS = ("dqn", "rainbow", "apex", "async-q", "dqfd", "hdqfd")
CRITICS = ("sac", "airl-sac", "ddpg", "td3")


def card(stored: dict[str, Any]) -> dict[str, Any]:
    """The content of agent.json, or of a member of it."""
    if stored.get("format", 1) >= 3:
        return stored
    if "members" in stored:
        return stored | {"members": [*map(card, stored["members"])]}
    is_inferred = stored.get("game", {}) is None and looks_inferred(from_json(stored["observation_space"]))
    return {
        "simultaneous": False,
        "inferred": is_inferred,
        "origins": [],
        "names": {"action_words": stored["blueprint"].pop("action_words", None)},
        "config": stored["blueprint"],  # which no longer holds them
    } | stored


def weights(stored: dict[str, Array], agent: Any) -> dict[str, Array]:
    """Under today's names. `agent` will take them: a name that it has, as in a user's torso, stays."""
    kept = agent.module.state_dict()
    for old, new in RENAMED_WEIGHTS.items():
        stored = {name if name in kept else re.sub(old, new, name): each for name, each in stored.items()}
    for mark, names in RENAMED_LAYERS.items():
        within = tuple(name.removesuffix(mark) for name in stored if name.endswith(mark))
        for name in [name for name in stored if name.startswith(within)]:
            stored[".".join(names.get(word, word) for word in name.split("."))] = stored.pop(name)
    return _stacked_critics(stored) if _has_ensemble(agent) else stored


def checkpoint(state: State, agent: Any) -> State:
    if state.get("format", 1) >= 2:
        return state
    algo, state = state["recipe"]["algo"], _renamed(state, agent)
    sources = [_collector(each, algo, agent) if "player" in each else each for each in state["sources"]]
    for balance in (each["balance"] for each in sources if "balance" in each):
        balance["chunks"] = balance.pop("parcels", 0)
    algorithm = _algorithm(state["algorithm"], algo, agent)
    if algo["name"] == "mzs":  # it searched with the agent itself
        algorithm |= {"frozen": state["agent"]}
    return {"globals": globals_state()} | state | {"sources": sources, "algorithm": algorithm}


def _has_ensemble(agent: Any) -> bool:
    return any(re.match(OURS + r"ensemble\.", name) for name in agent.module.state_dict())


def _stacked(members: Sequence[Array]) -> Array:
    return np.stack([np.atleast_2d(each.T) for each in members]) if members[0].ndim else members[0]


def _stacked_critics(stored: dict[str, Array]) -> dict[str, Array]:
    """Each critic had a torso and a head of its own. Now a layer holds the weights of all, stacked."""
    found, layers = {}, defaultdict[str, Any](lambda: defaultdict(dict))
    for name, value in stored.items():
        if not (match := re.match(OURS + r"(torsos|heads)\.(\d+)\.(.+)", name)):
            found[name] = value
            continue
        within, part, member, rest = match.groups()
        if rest.startswith("inputs."):  # their statistics are all alike
            found[f"{within}torso.{rest}"] = value
        else:
            place = (part == "heads", *map(int, re.findall(r"\d+", rest)))
            layers[within][place].setdefault(rest.rpartition(".")[2], {})[int(member)] = value
    for within, places in layers.items():
        for number, place in enumerate(sorted(places)):
            for kind, members in places[place].items():
                joined = _stacked([members[member] for member in sorted(members)])
                found[f"{within}ensemble.layers.{number}.{kind}"] = joined
    return found


def _renamed(state: Any, agent: Any) -> Any:
    """Weights, draws and extras, wherever they lie: users' own algorithms may hold them too."""
    if isinstance(state, list | tuple):
        return type(state)(_renamed(part, agent) for part in state)
    if not isinstance(state, dict):
        return state
    if any("." in str(key) for key in state) and all(isinstance(each, np.ndarray) for each in state.values()):
        return weights(state, agent)
    if state.keys() <= {*RENAMED_DRAWS, "option", "chooses"}:
        return {RENAMED_DRAWS.get(key, key): value for key, value in state.items()}
    names = RENAMED_EXTRAS if state.keys() >= {"draw", *RENAMED_EXTRAS} else {}
    names = RENAMED_IN_BAD if state.keys() >= RENAMED_IN_BAD.keys() else names
    if agent.spec.masked and state.get("ticks") and state["ticks"][0]["mask"] is None:
        state = state | {"ticks": [], "size": 0}  # a rollout that was played without the observation's mask
    return {
        names.get(key, key): each if key in USERS_OWN else _renamed(each, agent)
        for key, each in state.items()
    }


def _collector(state: State, algo: dict[str, Any], agent: Any) -> State:
    hidden, streams = state["player"]["memory"], state["streams"]
    if hidden is not None and (algo["name"] in ("ddpg", "td3") or algo.get("heads", 1) > 1):
        hidden = tuple((each, None) for each in hidden) if agent.spec.roles else (hidden, None)
    if agent.spec.masked and (opening := streams["opening"]) and opening["mask"] is None:
        opening["mask"] = np.ones((len(opening["stream"]), agent.codec.mask_width), bool)
    runner = {"hidden": hidden, "rng": state["player"]["rng"]}
    is_open = (streams["is_open"], streams["opening"], streams["reward"])
    return state | {"runner": runner, "open": is_open, "game": _game(state["game"])}


def _game(state: Any) -> Any:
    """Hanabi's tables, within any wrappers, had no notes and no latest moves."""
    if not isinstance(state, dict):
        return state
    if state.keys() == {"tables", "moves", "rng"}:
        return state | {"tables": [*state["tables"], 0, 0]}
    return {key: _game(each) for key, each in state.items()}


def _algorithm(state: State, algo: dict[str, Any], agent: Any) -> State:
    if agent.spec.roles:
        members = zip(state["members"], agent.members, strict=True)
        return {"members": [_algorithm(each, algo, member) for each, member in members]}
    if algo["name"] in Q_LEARNERS:
        state = state | {"learner": {"target": {}} | state, "demonstrations": state.get("shown")}
    elif algo["name"] in CRITICS:
        critics = state["critics"]
        parts = {
            "actor": state["optimiser"],
            "alpha": state.get("warmth"),
            "returns": {"sums": np.zeros(agent.spec.streams), "size": 0.0},
        }
        state = state | critics | parts | {"critics": _stacked_moments(critics["optimiser"], agent)}
    elif algo["name"] == "bad":
        state["common"]["observation"] = state["common"].pop("sight")
        return state | {"self_play": state | {"public": state["common"]}}
    elif algo["name"] in ("bc", "oac", "eoac"):
        return state | dict.fromkeys(("hidden", "traces"), state.get("carried"))
    elif "optimisers" in state and ":" not in algo["name"]:
        whole, warm_up, *cloning = state["optimisers"]
        clone = cloning and {"optimiser": cloning[0]}
        return state | {"optimiser": whole, "warm_up": warm_up, "cloning": clone}
    if "replay" not in state or ":" in algo["name"]:
        return state
    buffer = state["replay"]
    for shard in buffer.get("shards", [{0: buffer}]):
        for each in shard.values():
            each["rows"] = _single_steps(each, algo, agent)
    return state | {"buffer": buffer, "schedule": {"updates": state["updates"]}}


def _stacked_moments(optimiser: State, agent: Any) -> State:
    """They were in the order of the weights: each critic's torso, and then each one's head."""
    if not _has_ensemble(agent):
        return optimiser
    moments, count = optimiser["moments"], agent.config.critics
    in_torsos = len(moments) - 2 * count if len(agent.config.for_critic.links) > 1 else 0
    joined = []
    for part in (moments[:in_torsos], moments[in_torsos:]):
        size = len(part) // count
        for same in (part[place::size] for place in range(size)):
            joined.append(tuple(map(_stacked, zip(*same, strict=True))))
    return {"moments": joined}


def _single_steps(buffer: State, algo: dict[str, Any], agent: Any) -> State:
    """A row held the sum of n steps. It becomes one step that lasts as long, and so gives the same target."""
    rows, priorities, gamma = buffer["rows"], buffer["priorities"], algo["gamma"]
    if not len(priorities):
        return {}
    waiting = buffer["unfinished"][buffer["unfinished"] >= buffer["frames"].start]
    priorities[waiting % len(priorities)] = buffer["top_priority"]
    step = rows.get("first_step", rows)
    duration = np.full(len(priorities), 1 if "first_step" in rows else algo["n_step"], np.int32)
    if 0 < gamma < 1:
        goes_on = step["discount"] > 0
        duration[goes_on] = np.round(np.log(step["discount"][goes_on]) / np.log(gamma)).clip(min=1)
    action, extras, mask = rows["action"], None, rows["mask"]
    if algo["name"] == "hdqfd":
        extras, action = np.divmod(action, len(agent.columns))
    elif algo["name"] in CRITICS:
        action = {"continuous" if action.dtype.kind == "f" else "discrete": action}
    if agent.spec.masked and mask is None:  # format 1 took no notice of a mask in a Gymnasium observation
        width = agent.codec.mask_width if algo["name"] in CRITICS else len(agent.columns)
        mask = np.ones((len(priorities), width), bool)
    columns = {"frames": rows["frames"], "mask": mask, "action": action, "extras": extras}
    columns |= {"reward": step["reward"], "duration": duration, "terminated": step["discount"] == 0}
    unknown = np.full(len(priorities), -1)
    return columns | {"next": np.where(priorities > 0, step["next"], -1), "first": unknown}
