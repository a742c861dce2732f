"""What the form of Train… asks for, as arguments of `sparring.train`."""

from functools import lru_cache
from pathlib import PurePath
from typing import Any

from sparring.algorithms.catalogue import ALGORITHMS, BY_PLAY, check_fit, suitable, unmet_need
from sparring.core import limits
from sparring.core.errors import InputError, unknown
from sparring.core.settings import Count, Positive, Settings, Whole
from sparring.core.types import EnvSpec
from sparring.envs.catalogue import describe_game
from sparring.envs.config import EnvConfig
from sparring.networks.spec.description import Network
from sparring.studio.drawing import Drawing
from sparring.studio.forms import with_numbers
from sparring.studio.workspace import Workspace

FIELDS: list[dict[str, Any]] = [
    {"key": "steps", "kind": "integer", "default": "the algorithm's"},
    {"key": "seed", "kind": "integer", "default": 0},
    {"key": "lr", "kind": "number", "default": "the network's, or else the algorithm's"},
]


@lru_cache
def spec_of(env: str) -> EnvSpec:
    if EnvConfig.of(env).is_remote:  # the page would hang until it was started
        raise InputError("A game in another process is trained from the command line.")
    try:
        return describe_game(EnvConfig.of(env), None)
    except InputError:
        raise
    except (Exception, SystemExit) as error:  # from the user's own code
        raise InputError(
            f"{env} could not be made: {type(error).__name__}: {error}. Mend it, or choose another game."
        ) from None


class Drawn(Settings):
    """The network on the canvas, saved or not."""

    drawing: Drawing
    path: str = ""


class TrainingForm(Settings):
    """What is left out gets its default, as on the command line."""

    env: str
    algo: str | None = None
    network: Drawn | str | None = None
    critic_network: Drawn | str | None = None
    steps: Count | None = None
    seed: Whole | None = None
    lr: Positive | None = None

    @classmethod
    def expand(cls, data: Any) -> Any:
        return with_numbers(data, FIELDS)

    def arguments(self, workspace: Workspace) -> dict[str, Any]:
        if self.algo not in (None, *BY_PLAY):
            raise unknown("algorithm", self.algo, BY_PLAY)
        network, critic = (_network(each, workspace) for each in (self.network, self.critic_network))
        env, algo = self.env.strip(), self.algo
        # The run's own process is slow to refuse, but it alone sees the user's game as that is now.
        spec = None if EnvConfig.of(env).is_own_code else spec_of(env)
        if algo:
            _check_networks(algo, env, network, critic)
            if spec:
                check_fit(algo, spec, {}, env)
        elif critic:  # or a game might get its own recipe, which has no critic
            algo = suitable(spec_of(env), {"critic_network": None}, network)
        return {
            "env": env,
            "algo": algo,
            "network": network and network.model_dump(mode="json"),
            "critic_network": critic and critic.model_dump(mode="json"),
            "steps": self.steps,
            "seed": self.seed,
            "overrides": {"algo.lr": self.lr} if self.lr else {},
        }


def _network(given: Drawn | str | None, workspace: Workspace) -> Network | None:
    if given is None:
        return None
    if isinstance(given, Drawn):
        name = given.drawing.name or PurePath(given.path.strip()).stem[: limits.NAME] or "untitled"
        return given.drawing.model_copy(update={"name": name}).network()
    if (network := Network.named(workspace.network_file(given))).module:
        raise InputError(f"The network '{network.name}' is your own code, and has no links. Choose another.")
    return network


def _check_networks(algo: str, env: str, network: Network | None, critic: Network | None) -> None:
    if network and not network.table and ALGORITHMS[algo].tabular:
        other_way = ", or set the network to 'whichever suits'" if _fits(algo, env) else ""
        raise InputError(
            f"{algo} learns a table, and takes no network. "
            f"Set the algorithm to 'whichever suits' to train this network{other_way}."
        )
    if critic and not _has_critic(algo):
        others = ", ".join(name for name in BY_PLAY if _has_critic(name) and _fits(name, env))
        raise InputError(
            f"{algo} has no critic. Set the critic's network to 'the same, if it has a critic', "
            f"or choose an algorithm that has one: {others}."
        )


def _has_critic(algo: str) -> bool:
    return "critic_network" in ALGORITHMS[algo].Config.model_fields


def _fits(algo: str, env: str) -> bool:
    return not unmet_need(algo, spec_of(env), {})
