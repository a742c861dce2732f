"""From the name of an algorithm to its class, and from a game to the algorithm that suits it."""

import logging
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from gymnasium.spaces import Discrete

from sparring.algorithms.algorithm import Algorithm, Preset
from sparring.algorithms.spaces import has_large_pictures
from sparring.core.choices import Choices, is_finite
from sparring.core.errors import InputError, unknown
from sparring.core.imports import find_own
from sparring.core.types import EnvSpec
from sparring.networks.spec.description import Network
from sparring.networks.spec.wiring import POLICY, Q

log = logging.getLogger(__name__)

# To add an algorithm, add its line: where in this package its class, or its Preset, is.
PLACES = {
    "q-learning": "value.tabular:QLearning",
    "sarsa": "value.tabular:Sarsa",
    "dqn": "value.dqn:DQN",
    "rainbow": "value.rainbow:RAINBOW",
    "pqn": "value.pqn:PQN",
    "async-q": "distributed.async_q:AsyncQ",
    "apex": "distributed.apex:Apex",
    "ppo": "policy.ppo:PPO",
    "ddpg": "policy.ddpg:DDPG",
    "td3": "policy.ddpg:TD3",
    "sac": "policy.sac:SAC",
    "alphazero": "policy.alphazero:AlphaZero",
    "cfr": "policy.cfr:CFR",
    "bad": "cooperative.bad:BAD",
    "bc": "offline.bc:BC",
    "bc-ppo": "imitation.bc_ppo:BCPPO",
    "dagger": "imitation.dagger:DAgger",
    "dqfd": "imitation.dqfd:DQfD",
    "hdqfd": "hierarchy.hdqfd:HDQfD",
    "options": "hierarchy.options:Options",
    "mlsh": "hierarchy.mlsh:MLSH",
    "gail": "imitation.adversarial:GAIL",
    "airl": "imitation.adversarial:AIRL",
    "airl-sac": "imitation.adversarial:SoftAIRL",
    "iql": "offline.iql:IQL",
    "oac": "offline.oac:OAC",
    "eoac": "offline.oac:EMPHATIC_OAC",
    "mzs": "offline.muzero:MuZeroSupervised",
}
_passed: dict[str, type[Algorithm]] = {}


def register_class(algorithm: type[Algorithm]) -> str:
    """The name of a class that Python code passed, by which it is found even if it can't be imported."""
    name = f"{algorithm.__module__}:{algorithm.__qualname__}"
    _passed[name] = algorithm
    return name


def find_entry(name: str) -> type[Algorithm] | Preset:
    """A built-in one, or a user's own as `module:Class`."""
    if name.lower() in PLACES:
        return resolve_name(f"{__package__}.{PLACES[name.lower()]}")
    if ":" not in name:
        raise unknown("algorithm", name, PLACES)
    found = _passed.get(name) or find_own(name)
    if not (isinstance(found, type) and issubclass(found, Algorithm)):
        raise InputError(f"{name} is not a subclass of sparring.Algorithm.")
    return found


def find_algorithm(name: str) -> type[Algorithm]:
    return entry.algorithm if isinstance(entry := find_entry(name), Preset) else entry


ALGORITHMS = {name: find_algorithm(name) for name in PLACES}
BY_PLAY = [name for name, each in ALGORITHMS.items() if not (each.learns_from_data or each.has_teacher)]
TABLE_CELLS = 1_000_000  # a network could do no better on states that are only numbered
TABLE_CELLS_WITH_PARTS = 5000  # past this, learning what states share pays
FEW_ACTIONS, SEARCHED_ACTIONS = 32, 1000


def summary_of(name: str) -> str:
    entry = find_entry(name)
    return entry.summary if isinstance(entry, Preset) else (entry.__doc__ or "").partition("\n")[0]


def for_data(settings: Mapping[str, Any], network: Network | None, may_play: bool, may_improve: bool) -> str:
    """Of those that the data allows, the one that knows the settings given and can take the network."""
    names = ["bc-ppo"] * may_play + ["iql"] * may_improve + ["bc"]
    return "bc" if network and network.is_recurrent else _knowing_most(names, settings)


def guided(settings: Mapping[str, Any], has_demonstrations: bool, initial_kind: str | None) -> str | None:
    """PPO that is given demonstrations, or their clone, is bc-ppo."""
    is_guided = has_demonstrations or initial_kind in ALGORITHMS["bc-ppo"].starts_from
    usual = "alphazero" if initial_kind == "alphazero" else "ppo"
    if not is_guided or str(settings.get("name", usual)).lower() != "ppo":
        return None
    log.info("Picked bc-ppo, which is ppo from a clone.")
    return "bc-ppo"


def suitable(
    spec: EnvSpec,
    settings: Mapping[str, Any],
    network: Network | None,
    needs_memory: bool = False,
    initial_kind: str | None = None,
    has_others: bool = False,
) -> str:
    """The best guess of those that fit, know the settings given, and can take the network if it is named."""
    table = network and bool(network.table)
    first = ["ppo"] if needs_memory else _made_for(network)
    # PettingZoo does not say whether a copy of a game would give away secrets or chance.
    is_board_game = (
        spec.public_moves and not spec.has_chance and Choices(spec.action_space).count <= SEARCHED_ACTIONS
    )
    if initial_kind == "alphazero" or (
        is_board_game and not initial_kind and not (network and network.role == "whole")
    ):
        first.append("alphazero")
    if not (initial_kind or has_others or (network and network.role == "whole")):
        first.append("cfr")
    others = [name for name in BY_PLAY if name not in ("alphazero", "cfr")]
    names = [
        name
        for name in dict.fromkeys([*first, _favourite(spec), "ppo", "dqn", "sac", *others])
        if not unmet_need(name, spec, settings) and table in (None, ALGORITHMS[name].tabular)
    ]
    if not names:
        return "q-learning"  # only a table can leave none, and this says why
    return _knowing_most(names, settings)


def _knowing_most(names: list[str], settings: Mapping[str, Any]) -> str:
    return min(names, key=lambda name: len(settings.keys() - ALGORITHMS[name].Config.model_fields.keys()))


def check_fit(name: str, spec: EnvSpec, settings: Mapping[str, Any], game: str) -> None:
    if need := unmet_need(name, spec, settings):
        from_data = [other for other, each in ALGORITHMS.items() if each.learns_from_data]
        alike = from_data if find_algorithm(name).learns_from_data else BY_PLAY
        fitting = [other for other in alike if not unmet_need(other, spec, {})]
        raise InputError(
            f"{name} needs {need}. {game} has {spec.in_brief}. These algorithms fit it: {', '.join(fitting)}."
        )


def check_network(name: str, network: Network) -> None:
    if bool(network.table) != (tabular := find_algorithm(name).tabular):
        need = "needs the network 'table'" if tabular else "takes any network but 'table'"
        tables = " and ".join(f"'{other}'" for other, each in ALGORITHMS.items() if each.tabular)
        raise InputError(f"{name} {need}, which is for {tables} alone. For others, use 'dqn'.")


def unmet_need(name: str, spec: EnvSpec, settings: Mapping[str, Any]) -> str | None:
    algorithm = find_algorithm(name)
    if spec.roles and (algorithm.has_processes or algorithm.learns_from_data or algorithm.has_teacher):
        return "seats that all have the same spaces"
    return next(filter(None, (algorithm.unmet_need(role, settings) for role in spec.each_role)), None)


def _made_for(network: Network | None) -> list[str]:
    if network is None:
        return []
    if network.is_recurrent:
        return ["ppo"]
    outputs = network.outputs or {}
    if network.role == "whole" and list(outputs) == [POLICY]:
        return ["ddpg", "ppo"]
    return ["dqn"] if Q in outputs or (network.role == "whole" and POLICY not in outputs) else []


def _favourite(spec: EnvSpec) -> str:
    if spec.roles or (spec.zero_sum and spec.hidden_information):
        return "ppo"
    actions, observations = Choices(spec.action_space), spec.observation_space
    if actions.codec.n_continuous:
        return "ppo" if actions.codec.mask_width or has_large_pictures(spec) else "sac"
    most = TABLE_CELLS if isinstance(observations, Discrete) else TABLE_CELLS_WITH_PARTS
    if is_finite(observations) and Choices(observations).count * actions.count <= most:
        return "q-learning"
    return "dqn" if has_large_pictures(spec) and actions.count <= FEW_ACTIONS else "ppo"
