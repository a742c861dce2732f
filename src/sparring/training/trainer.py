"""An algorithm with its game: the ticks of playing and learning, and their part of a checkpoint."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

import torch

from sparring.agents.agent import Agent
from sparring.agents.players import at_game, known_agent
from sparring.agents.reduced import in_full
from sparring.algorithms.algorithm import Metrics
from sparring.algorithms.catalogue import find_algorithm
from sparring.algorithms.config import RewardConfig
from sparring.algorithms.novelty import NoveltyBonus
from sparring.algorithms.team import Team
from sparring.buffers.collector import Collector
from sparring.core.errors import InputError
from sparring.core.seeds import derive, globals_state, restore_globals
from sparring.core.types import Clock, Profiled, Source, State, Tick, VectorEnv
from sparring.networks import compute
from sparring.networks.weights import restore_weights, weights_of
from sparring.training.inputs import RunInputs
from sparring.training.opponents import Opponents
from sparring.training.recipe import Recipe

STRETCH_SECONDS = 0.05  # so that a run still stops and reports promptly. Its results do not depend on this
Report = Callable[[Tick, Metrics], None]


class Trainer:
    def __init__(self, recipe: Recipe, inputs: RunInputs, cleanup: ExitStack) -> None:
        """Open the game and make the algorithm."""
        cleanup.enter_context(compute.torch_settings(recipe.threads, derive(recipe.seed, "torch")))
        game: VectorEnv | None = None  # a data set may be all there is
        if recipe.env.is_named:
            spare_cores = compute.cores() - recipe.threads or compute.cores()
            game = cleanup.enter_context(inputs.games.opened(recipe.env, "training", spare_cores))
        self._opponents, self._inputs = None, inputs
        if game and recipe.pool:
            given = {name: known_agent(inputs.player(name), inputs.torso) for name in recipe.others or ()}
            seated = {name: at_game(known, game.spec, recipe.title) for name, known in given.items()}
            game = self._opponents = Opponents(game, seated, recipe.pool, derive(recipe.seed, "opponents"))
        kind, config = find_algorithm(recipe.algo_name), recipe.hyperparameters()
        setup, self.game = inputs.setup(recipe, kind.traits(config), game)
        self.full_game = game  # with its own actions, where those of `game` are reduced
        self.algorithm = Team(config, setup, kind) if setup.spec.roles else kind(config, setup)
        cleanup.callback(self.algorithm.close)
        self._shaping = shaping = config if isinstance(config, RewardConfig) else None
        self._novelty = NoveltyBonus(setup.spec, shaping.novelty) if shaping and shaping.novelty else None
        if recipe.steps == 0 and len(self.algorithm.phases) == 1:
            raise InputError("With 0 steps, this run would learn nothing. Give it more.")
        self.algorithm.agent.game = recipe.env if game else None
        collector: Any = self.game and Collector(self.game, derive(recipe.seed, "play"))
        self.collector = collector
        self.phase_sources: list[Source] = [phase.source or collector for phase in self.algorithm.phases]
        self._sources = list({id(source): source for source in self.phase_sources if source}.values())
        self._profiled = [source for source in self._sources if isinstance(source, Profiled)]
        follows_ticks = self._opponents or self._novelty or (shaping and shaping.penalty_share.steps > 1)
        self.clock, self._may_stretch = Clock(), setup.spec.seats == 1 and not follows_ticks

    @property
    def agent(self) -> Agent:
        """The algorithm's, as it plays the game itself."""
        return in_full(self.algorithm.agent, self._inputs.reduction)

    @property
    def in_last_phase(self) -> bool:
        return self.clock.phase == len(self.phase_sources) - 1

    @property
    def baseline(self) -> Agent | None:
        """The algorithm's, likewise, once its last phase has begun."""
        baseline = self.algorithm.baseline if self.in_last_phase and self.clock.steps else None
        return baseline and in_full(baseline, self._inputs.reduction)

    @property
    def seeks_novelty(self) -> bool:
        return bool(self._novelty and self._novelty.is_searching(self.clock.steps))

    def advance(self, report: Report, most_steps: float) -> None:
        """By a tick or, while there is nothing to learn, by several. It starts none after `most_steps`."""
        if self._may_stretch and (wanted := self.algorithm.steps_to_gather()) > 0:
            self._gather(report, min(wanted, most_steps))
        else:
            self.tick(report)

    def tick(self, report: Report | None = None) -> Metrics:
        """One step of every copy, and the learning that is due."""
        source = self.phase_sources[self.clock.phase]
        if self._opponents and self.in_last_phase:
            self._opponents.follow(self.agent, self.clock.steps)
        source.send(self.algorithm.behaviour(self.clock))
        metrics = self.algorithm.learn(self.clock)  # on earlier ticks, while the game runs
        self._observe(tick := source.recv())
        if report:
            report(tick, metrics)
        return metrics

    def _gather(self, report: Report, steps: float) -> None:
        policy, stretch = self.algorithm.behaviour(self.clock), self.collector.stretch()
        deadline = time.monotonic() + STRETCH_SECONDS
        try:
            while not stretch.steps or (stretch.steps < steps and time.monotonic() < deadline):
                self.collector.extend(stretch, policy)
        finally:  # a run is saved when its game fails
            self._observe(tick := stretch.joined())
            report(tick, {})

    def _observe(self, tick: Tick) -> None:
        if (experience := tick.experience) is not None:
            if self._shaping:
                experience = self._shaping.shaped(experience, self.clock.steps)
            if self._novelty:
                experience = self._novelty.added_to(experience, self.clock.steps)
            self.algorithm.observe(experience, self.clock)
        self.clock.advance(tick.steps, self.algorithm.phases)

    def readings(self) -> Metrics:
        """For a row of metrics: the standing against any opponents, and the sources' timings."""
        timings = {name: value for each in self._profiled for name, value in each.timings().items()}
        return (self._opponents.metrics() if self._opponents else {}) | timings

    def summary(self) -> dict[str, Any]:
        return {name: value for each in self._profiled for name, value in each.summary().items()}

    def state(self) -> State:
        return {
            "clock": asdict(self.clock),
            "agent": weights_of(self.algorithm.agent.module),
            "algorithm": self.algorithm.state(),
            "novelty": self._novelty and self._novelty.state(),
            "opponents": self._opponents and self._opponents.pool_state(),
            "sources": [source.state() for source in self._sources],
            "torch_rng": torch.get_rng_state().numpy(),
            "globals": globals_state(),
        }

    def restore(self, state: State) -> None:
        vars(self.clock).update(state["clock"])
        restore_weights(self.algorithm.agent.module, state["agent"])
        self.algorithm.restore(state["algorithm"])
        if self._novelty:
            self._novelty.restore(state["novelty"])
        if self._opponents:
            self._opponents.restore_pool(state["opponents"], self.agent)
        for source, saved in zip(self._sources, state["sources"], strict=True):
            source.restore(saved)
        torch.set_rng_state(torch.tensor(state["torch_rng"]))
        restore_globals(state["globals"])
