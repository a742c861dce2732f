"""The game and the algorithm that a recipe describes."""

from contextlib import ExitStack, closing
from functools import cached_property

import torch

from sparring.agents import saving
from sparring.algorithms.algorithm import ClusterSettings, Setup
from sparring.algorithms.catalogue import find_algorithm
from sparring.algorithms.team import Team
from sparring.core.protocols import Game
from sparring.core.seeds import derive
from sparring.datasets.dataset import Dataset
from sparring.evaluation import episodes
from sparring.games.catalogue import open_game, opener
from sparring.networks import compute
from sparring.training.recipe import Recipe
from sparring.training.recorded import spec_with
from sparring.training.resolving import OwnCode, read_config


class Assembly:
    """The live objects of one run."""

    def __init__(self, recipe: Recipe, own: OwnCode, cleanup: ExitStack) -> None:
        self.recipe, self._own, self._cleanup = recipe, own, cleanup
        cleanup.enter_context(compute.torch_settings(recipe.threads, derive(recipe.seed, "torch")))
        spare_cores = compute.cores() - recipe.threads or compute.cores()
        self.game: Game | None = None  # a data set may be all there is
        if recipe.env.is_named:
            self.game = cleanup.enter_context(
                closing(open_game(recipe.env, own.env, "training", spare_cores))
            )
        data = None if recipe.data is None else Dataset(recipe.data)
        self.spec = spec_with(data, self.game.spec if self.game else None, recipe.env)
        device = torch.device(compute.choose_device(recipe.device))
        if device.type == "cuda":
            torch.cuda.manual_seed(derive(recipe.seed, "cuda"))
        module = recipe.network.module
        self.torso = module if own.torso is None and module and ":" in module else own.torso
        setup = Setup(
            self.spec,
            recipe.network,
            compute.Compute(device, recipe.precision == "bfloat16"),
            derive(recipe.seed, "algorithm"),
            self.torso,
            pretrained=recipe.init is not None,
            open_game=opener(recipe.env, own.env) if self.game else None,
            data=data,
            cluster=recipe.cluster or ClusterSettings(),
        )
        algorithm = find_algorithm(str(recipe.algo.get("name")))
        config = read_config(algorithm, recipe.algo)
        self.algorithm = Team(config, setup, algorithm) if setup.spec.roles else algorithm(config, setup)
        cleanup.callback(self.algorithm.close)
        self.other = episodes.partner(recipe.eval.other, self.game, self.torso) if self.game else None
        self.algorithm.agent.game = recipe.env if self.game else None

    def take_initial_weights(self) -> None:
        if self.recipe.init is not None:
            source = saving.load(self.recipe.init, torso=self.torso)
            source.check_fits(self.spec, self.recipe.title)
            saving.inherit(self.algorithm.agent, source, self.recipe.init)

    @cached_property
    def evaluation_game(self) -> Game:
        copies = min(self.recipe.eval.episodes, episodes.COPIES)
        settings = self.recipe.env.model_copy(update={"copies": copies})
        return self._cleanup.enter_context(closing(open_game(settings, self._own.env, "evaluation")))
