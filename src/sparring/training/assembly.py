"""The game and the algorithm that a recipe describes."""

from contextlib import ExitStack, closing
from functools import cached_property

import torch

from sparring.agents import saving
from sparring.algorithms.algorithm import Setup
from sparring.algorithms.catalogue import find_algorithm
from sparring.core.errors import InputError
from sparring.core.protocols import Game
from sparring.core.seeds import derive
from sparring.evaluation import episodes
from sparring.games.catalogue import open_game
from sparring.networks import compute
from sparring.training.recipe import Recipe
from sparring.training.resolving import OwnCode, read_config


class Assembly:
    """The live objects of one run."""

    def __init__(self, recipe: Recipe, own: OwnCode, cleanup: ExitStack) -> None:
        self.recipe, self._own, self._cleanup = recipe, own, cleanup
        cleanup.enter_context(compute.torch_settings(recipe.threads, derive(recipe.seed, "torch")))
        spare_cores = max(1, compute.cores() - recipe.threads)
        self.game = cleanup.enter_context(closing(open_game(recipe.env, own.env, "training", spare_cores)))
        device = torch.device(compute.choose_device(recipe.device))
        if device.type == "cuda":
            torch.cuda.manual_seed(derive(recipe.seed, "cuda"))
        module = recipe.network.module
        self.torso = module if own.torso is None and module and ":" in module else own.torso
        setup = Setup(
            self.game.spec,
            recipe.network,
            compute.Compute(device, recipe.precision == "bfloat16"),
            derive(recipe.seed, "algorithm"),
            self.torso,
            pretrained=recipe.init is not None,
        )
        algorithm = find_algorithm(str(recipe.algo.get("name")))
        self.algorithm = algorithm(read_config(algorithm, recipe.algo), setup)
        self.algorithm.agent.game = recipe.env

    def take_initial_weights(self) -> None:
        if self.recipe.init is not None:
            source = saving.load(self.recipe.init, torso=self.torso)
            theirs, ours = (
                {
                    "kind": agent.kind,
                    **agent.blueprint.model_dump(mode="json", exclude={"network", "critic_network"}),
                }
                for agent in (source, self.algorithm.agent)
            )
            if differing := [key for key in theirs | ours if theirs.get(key) != ours.get(key)]:
                key = differing[0]
                raise InputError(
                    f"The agent {self.recipe.init} has {key}: {theirs.get(key)}, but this run's has "
                    f"{ours.get(key)}. Give this run the same algorithm and settings as that one."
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
