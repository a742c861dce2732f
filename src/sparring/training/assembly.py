"""From a draft to a resolved recipe, and the game and algorithm that it describes."""

from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property

import torch

from sparring.agents import saving
from sparring.algorithms.algorithm import Algorithm, Setup
from sparring.algorithms.catalogue import find_algorithm
from sparring.core import documents
from sparring.core.errors import InputError
from sparring.core.protocols import Game
from sparring.core.records import Spec
from sparring.core.seeds import derive
from sparring.core.settings import Settings
from sparring.evaluation import episodes
from sparring.games.catalogue import Maker, describe_game, is_atari, open_game
from sparring.games.settings import Preprocessing
from sparring.networks import compute
from sparring.networks.description import Network
from sparring.networks.inputs import is_pixels
from sparring.networks.torso import OwnTorso, multiply_adds
from sparring.training.drafts import Draft, with_defaults
from sparring.training.recipe import Outline, Recipe

DEFAULT_STEPS = 100_000
ROWS, EVALUATIONS = 100, 10  # in a run, by default


@dataclass(frozen=True)
class OwnCode:
    """What Python code passed as objects, and a recipe can therefore only label."""

    env: Maker | None = None
    torso: OwnTorso | None = None


def resolve(draft: Draft, own: OwnCode) -> Recipe:
    """Check a draft, and fill in what it leaves open with what suits the game and this machine."""
    steps = None if draft.get("minutes") else DEFAULT_STEPS
    draft = {"steps": steps, **draft, "algo": {"name": "dqn", **draft.get("algo", {})}}
    outline = Outline.read({"env": {}, **draft})
    if outline.env.id is None and outline.env.made_by is None:
        raise InputError(
            "Name a game: with --env, or with 'env:' in a recipe. `sparring list` shows both kinds."
        )
    if outline.steps is None and outline.minutes is None and outline.until is None:
        raise InputError("The run would never end. Give it steps, minutes or until.")
    name = str(outline.algo["name"])
    algorithm = find_algorithm(name)
    spec = describe_game(outline.env, own.env)

    horizon = outline.steps or DEFAULT_STEPS
    defaults: Draft = {
        "eval": {"every": max(horizon // EVALUATIONS, 1000)},
        "log_every": max(horizon // ROWS, 10),
    }
    if is_atari(outline.env):
        defaults |= {"env": {"preprocessing": dict(Preprocessing())}, "eval": {"every": 250_000}}
    draft = with_defaults(with_defaults(draft, algorithm.defaults(spec, horizon)), defaults)

    network = Network.named(draft["network"] or "mlp")
    work = _work(network, spec)
    device = compute.choose_device(str(draft.get("device", "auto")).lower())
    chosen = {
        "algo": {
            "name": name if ":" in name else name.lower(),
            **_config(algorithm, draft["algo"]).model_dump(mode="json"),
        },
        "network": network,
        "device": device,
        "precision": compute.choose_precision(device, work)
        if outline.precision == "auto"
        else outline.precision,
        "threads": outline.threads or compute.choose_threads(device, work),
    }
    # Going through its text proves that `resume` will be able to read it.
    text = documents.dump(Recipe.read(draft | chosen).document())
    return Recipe.read(documents.parse(text.encode(), "The recipe"))


class Assembly:
    """The live objects of one run."""

    def __init__(self, recipe: Recipe, own: OwnCode, cleanup: ExitStack) -> None:
        self.recipe, self._own, self._cleanup = recipe, own, cleanup
        cleanup.enter_context(compute.torch_settings(recipe.threads, derive(recipe.seed, "torch")))
        spare_cores = max(1, compute.cores() - recipe.threads)
        self.game = cleanup.enter_context(closing(open_game(recipe.env, own.env, "training", spare_cores)))
        device = torch.device(compute.choose_device(recipe.device))
        module = recipe.network.module
        self.torso = module if own.torso is None and module and ":" in module else own.torso
        setup = Setup(
            self.game.spec,
            recipe.network,
            compute.Compute(device, recipe.precision == "bfloat16"),
            derive(recipe.seed, "algorithm"),
            self.torso,
        )
        algorithm = find_algorithm(str(recipe.algo.get("name")))
        self.algorithm = algorithm(_config(algorithm, recipe.algo), setup)
        self.algorithm.agent.game = recipe.env

    def take_initial_weights(self) -> None:
        if self.recipe.init is not None:
            source = saving.load(self.recipe.init, torso=self.torso)
            theirs, ours = (agent.blueprint() | {"network": None} for agent in (source, self.algorithm.agent))
            if differing := [key for key in theirs | ours if theirs.get(key) != ours.get(key)]:
                key = differing[0]
                raise InputError(
                    f"{self.recipe.init} has algo.{key} {theirs.get(key)}, but this run has {ours.get(key)}."
                )
            source.check_fits(self.game.spec, self.recipe.env.name)
            saving.set_weights(
                self.algorithm.agent, source.module.state_dict(), f"The weights of {self.recipe.init}"
            )

    @cached_property
    def evaluation_game(self) -> Game:
        copies = min(self.recipe.eval.episodes, episodes.COPIES)
        settings = self.recipe.env.model_copy(update={"copies": copies})
        return self._cleanup.enter_context(closing(open_game(settings, self._own.env, "evaluation")))


def _config(algorithm: type[Algorithm], algo: Draft) -> Settings:
    return algorithm.Config.read({key: value for key, value in algo.items() if key != "name"}, "algo")


def _work(network: Network, spec: Spec) -> int:
    """Multiply-adds of a forward pass. A user's own torso is taken to be large if it reads pictures."""
    if network.module:
        return compute.LARGE if is_pixels(spec.observation_space) else 0
    return multiply_adds(network, spec.observation_space)
