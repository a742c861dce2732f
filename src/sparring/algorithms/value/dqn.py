"""Deep Q-learning (Mnih et al. 2015), with its later improvements as switches."""

import copy
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import torch
from gymnasium.spaces import Discrete
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from sparring.agents.agent import PlayOptions
from sparring.agents.q_agent import Atoms, Heads, QAgent
from sparring.algorithms.algorithm import Algorithm, Defaults, Metrics, Setup
from sparring.algorithms.descent import LR_RANGE, Measures, Update, falling
from sparring.algorithms.rehearsal import Rehearsal, ReplayConfig
from sparring.algorithms.spaces import has_large_pictures
from sparring.algorithms.value.exploration import AGAINST_ITSELF, Explorer, ValueConfig, uncountable_actions
from sparring.core.clock import Clock
from sparring.core.errors import InputError
from sparring.core.records import Experience, Spec
from sparring.core.settings import Count, Share, Whole, lower_case
from sparring.core.state import State
from sparring.experience.replay import Sample
from sparring.experience.tensors import to_arrays
from sparring.maths.distributions import project
from sparring.maths.returns import best_action
from sparring.maths.schedules import ShareSchedule
from sparring.networks.description import Network
from sparring.networks.q_networks import QNetwork
from sparring.networks.torso import Learning
from sparring.networks.weights import Follower, restore_weights, weights_of

ERROR_FLOOR = 0.01  # keeps a transition that is predicted perfectly from never being drawn again


class DQNConfig(ValueConfig, ReplayConfig):
    target_network: bool = True
    target_period: Count = 400
    double: bool = True
    dueling: bool = True
    atoms: Atoms | None = None
    noisy: bool = False
    heads: Heads = 1
    priority_alpha: Share = 0.0
    priority_beta: ShareSchedule = Field(default=1.0)  # type: ignore[assignment]
    priority: Annotated[Literal["error", "divergence", "loss"], lower_case] = "error"
    loss: Annotated[Literal["huber", "squared"], lower_case] = "huber"
    average_over: Whole = 0
    actions: tuple[int, ...] | None = None


class DQN(Algorithm):
    """Q-learning with any network, from a replay of past steps."""

    Config = DQNConfig
    ranges = LR_RANGE | {"algo.n_step": [1, 3, 5, 10], "algo.target_period": [100, 400, 1600]}
    misfit = staticmethod(uncountable_actions)
    agent: QAgent

    @classmethod
    def defaults(cls, spec: Spec, steps: int) -> Defaults:
        algo = {
            **ValueConfig.schedules(min(steps // 5, 250_000), last_epsilon=0.02),
            **ReplayConfig.sizes(spec, steps),
            "lr": falling(1e-3, steps),
            "n_step": 5,
            "train_every": 4 * (thrift := min(4, max(1, steps // 25_000))),
            "batch_size": 64 if thrift == 1 else 128,
            "target_period": min(400, max(steps // 50, 20)),
            "average_over": min(steps // 50, 4000),
        }
        if has_large_pictures(spec):
            algo |= {
                "lr": falling(3e-4, steps, 0.3),
                "train_every": 16,
                "batch_size": 64,
                "target_period": min(2000, 1 + steps // 20),
            }
        if spec.zero_sum:
            algo |= {**ValueConfig.schedules(min(steps // 5, 250_000), AGAINST_ITSELF), "n_step": 1}
        return {"env": {"copies": 8}, "algo": algo}

    @classmethod
    def defaults_for(cls, network: Network, settings: Mapping[str, Any]) -> Defaults:
        return {"dueling": False} if network.role == "whole" else {}

    def __init__(self, config: DQNConfig, setup: Setup) -> None:
        if config.actions and setup.spec.masked:
            raise InputError("algo.actions could leave nothing legal in a game with action masks. Remove it.")
        self.config, self.agent = config, setup.q_agent(config)
        self.agent.options = PlayOptions(epsilon=config.eval_epsilon)
        # Averaged weights play better, but the jitter of the newest ones explores better.
        self._learner = copy.deepcopy(self.agent) if config.average_over else self.agent
        assert isinstance(self.agent.module, QNetwork) and isinstance(self._learner.module, QNetwork)
        self.played, self.online = self.agent.module, self._learner.module
        self.target = copy.deepcopy(self.played) if config.target_network else self.online
        self.optimiser = config.optimiser(self.online.parameters(), setup.network)
        self.rehearsal = Rehearsal(config, setup, Discrete(len(self.agent.columns)), config.priority_alpha)
        self.replay = self.rehearsal.replay
        self._precision, self._learning = setup.compute.learning_precision, Learning(self.online)
        self._target_follows = Follower(self.target, self.online)
        self._played_follows = Follower(self.played, self.online)
        # Atoms with bounds of their own are in the game's units.
        scales = config.scale_rewards and not (config.atoms and config.atoms.low is not None)
        self._unit = self.online.unit if scales else None
        self._update = Update(self._descend, setup)

    def behaviour(self, clock: Clock) -> Explorer:
        agent = self._learner if self.rehearsal.updates else self.agent
        return Explorer(agent, **self.config.exploration_at(clock.steps))

    def observe(self, experience: Experience, clock: Clock) -> None:
        self.replay.add(self.agent.in_columns(self.config.as_learned(experience, clock.steps)))

    def learn(self, clock: Clock) -> Metrics:
        config, rehearsal = self.config, self.rehearsal
        for slots in rehearsal.due(clock):
            if rehearsal.updates == 1:  # the agent may have been given another's weights
                Follower(self.online, self.played).follow()
            rehearsal.calibrate(self.online, self._unit)
            if rehearsal.updates == 1:
                self._target_follows.follow()
            self.optimiser.set_rate(config.lr.at(clock.steps))
            measures = self._update(**vars(self.replay.gather(slots, config.priority_beta.at(clock.steps))))
            if config.priority_alpha:
                self.replay.prioritise(slots, to_arrays(measures["errors"]) + ERROR_FLOOR)
            if config.average_over:
                self._played_follows.follow(min(1, config.train_every / config.average_over))
            if config.target_network and rehearsal.once_in(config.target_period):
                self._target_follows.follow()
        return self._update.metrics() | config.exploration_at(clock.steps)

    def targets(self, sample: Sample) -> Tensor:
        """r + γⁿ·Q(s′, a*) for each head: [heads, batch] of values, or [heads, batch, atoms] of chances."""
        output = self.target(sample.next_observation)
        double = self.config.double and self.config.target_network
        choice = self.online.values(self.online(sample.next_observation) if double else output)
        following = of_action(output, best_action(choice, sample.next_mask))
        reward, atoms = sample.reward / self.online.unit.size, self.online.atoms
        if atoms is None:
            return reward + sample.discount * following
        return project(reward[:, None] + sample.discount[:, None] * atoms, following.softmax(-1), atoms)

    def _descend(self, **columns: Any) -> Measures:
        sample, atoms = Sample(**columns), self.online.atoms
        with self.online.shaken(), self.target.shaken(), self._precision():
            with torch.no_grad():
                targets = self.targets(sample)
            with self._learning():
                output = self.online(sample.observation)
        predicted = of_action(output, sample.action[None])
        if atoms is not None:
            losses = -(targets * predicted.log_softmax(-1)).sum(-1)
        elif self.config.loss == "huber":
            losses = functional.huber_loss(predicted, targets, reduction="none")
        else:
            losses = (predicted - targets) ** 2
        loss = (losses * sample.weight).mean()
        norm = self.optimiser.step(loss)
        with torch.no_grad():
            measures = {"loss": loss, "grad_norm": norm, **spread_of(self.online, output)}
            if self.config.priority_alpha:
                measures["errors"] = self._errors(predicted, targets, losses).mean(0)
        return measures

    def _errors(self, predicted: Tensor, targets: Tensor, losses: Tensor) -> Tensor:
        if self.config.priority == "loss":
            return losses
        if self.online.atoms is None:
            return (predicted - targets).abs()
        if self.config.priority == "divergence":
            return (losses + targets.xlogy(targets).sum(-1)).clamp(min=0)
        return (self.online.values(predicted) - targets @ self.online.atoms).abs()

    def state(self) -> State:
        networks = {name: weights_of(network) for name, network in self._unplayed().items()}
        return {**networks, "optimiser": self.optimiser.state(), **self.rehearsal.state()}

    def restore(self, state: State) -> None:
        for name, network in self._unplayed().items():
            restore_weights(network, state[name])
        self.optimiser.restore(state["optimiser"])
        self.rehearsal.restore(state)

    def _unplayed(self) -> dict[str, QNetwork]:
        networks = {"online": self.online, "target": self.target}
        return {name: network for name, network in networks.items() if network is not self.played}


def of_action(output: Tensor, action: Tensor) -> Tensor:
    """output is [heads, batch, actions, …], and action can be broadcast to [heads, batch]."""
    return output.take_along_dim(action.view(*action.shape, *[1] * (output.ndim - 2)), 2).squeeze(2)


def spread_of(network: QNetwork, output: Tensor) -> Measures:
    """The largest value should rise, and their spread should not collapse."""
    q = network.values(output.detach()) * network.unit.size
    return {"q_max": q.max(), "q_spread": q.std(correction=0)}
