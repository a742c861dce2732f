"""Deep Q-learning (Mnih et al. 2015), with its later improvements as switches.

https://www.nature.com/articles/nature14236
"""

import copy
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor

from sparring.agents.agent import PlayOptions
from sparring.agents.q_agent import Explorer, Heads, QAgent, QAtoms
from sparring.algorithms.algorithm import Algorithm, Checkpointed, Defaults, Metrics, Setup, Task
from sparring.algorithms.config import (
    LR_RANGE,
    NORMALISING_PERIOD,
    NORMALISING_ROWS,
    SELF_PLAY_EPSILON,
    ExplorationConfig,
    NStep,
    ReplayConfig,
    TDConfig,
    linear_decay,
    novelty_for,
    uncountable_actions,
)
from sparring.algorithms.spaces import has_large_pictures
from sparring.buffers.replay import Batch, UpdateSchedule
from sparring.core import limits
from sparring.core.errors import InputError
from sparring.core.settings import Count, Positive, Share, Whole, lower_case
from sparring.core.types import Clock, EnvSpec, Experience
from sparring.networks.noisy import FIRST_NOISE, NoisyLinear
from sparring.networks.q_networks import QNetwork
from sparring.networks.shifts import RandomShifts
from sparring.networks.spec.description import WITH_MEMORY
from sparring.networks.targets import PolyakAverage, TargetNetwork
from sparring.networks.torso import normalise
from sparring.ops.losses import (
    best_action,
    expected_value,
    gaussian_histogram,
    of_action,
    q_measures,
    symexp,
    symlog,
    td_error,
    td_loss,
    td_target,
)
from sparring.ops.schedules import AS_GIVEN, NStepSchedule, ShareSchedule, or_schedule, value_at
from sparring.ops.tensors import to_arrays
from sparring.optim.matrices import leave_to_adam
from sparring.optim.optimiser import Loss

PRIORITY_FLOOR = 0.01  # keeps a transition that is predicted perfectly from never being drawn again


class QLearnerConfig(ExplorationConfig, TDConfig):
    target_period: Count = 400
    double: bool = True
    dueling: bool = True
    noisy: bool = False
    first_noise: Positive = FIRST_NOISE
    heads: Heads = 1
    loss: Annotated[Literal["huber", "squared"], lower_case] = "huber"
    average_over: Whole = 0
    atoms: QAtoms | None = None
    actions: tuple[int, ...] | None = None


class DQNConfig(QLearnerConfig, ReplayConfig):
    gamma: Annotated[Share, or_schedule(ShareSchedule), AS_GIVEN] = 0.99
    n_step: Annotated[NStep, or_schedule(NStepSchedule), AS_GIVEN] = 3
    soft_target: bool = False
    random_shift: Annotated[Whole, Field(le=limits.PICTURE_SIDE)] = 0
    priority_alpha: Share = 0.0
    priority_beta: ShareSchedule = Field(default=1.0)  # type: ignore[assignment]
    priority: Annotated[Literal["error", "divergence", "loss"], lower_case] = "error"

    def horizon(self, steps: int) -> tuple[float, int]:
        """γ and n after so many steps."""
        return value_at(self.gamma, steps), round(value_at(self.n_step, steps))

    def target_share(self, schedule: UpdateSchedule) -> float:
        """How far the target network moves to the online one, before the update that is due."""
        if self.soft_target and schedule.updates:
            return min(1, self.train_every / self.target_period)
        return float(schedule.once_in(self.target_period))


class QLearner(Checkpointed):
    """The online and target networks, and the update by `loss(learner, batch)`, wherever batches come from.

    With `average_over`, the saved `agent` has an exponential moving average (EMA) of the online weights.
    """

    def __init__(
        self, config: QLearnerConfig, setup: Setup, loss: Callable[..., Loss], agent: QAgent | None = None
    ) -> None:
        if config.actions and setup.spec.masked:
            raise InputError("algo.actions could leave nothing legal in a game with action masks. Remove it.")
        self.config, self.agent = config, agent or setup.q_agent(config)
        self.agent.options = PlayOptions(epsilon=config.eval_epsilon)
        for layer in self.agent.module.modules():
            if isinstance(layer, NoisyLinear):
                layer.start_at(config.first_noise)
        # EMA weights play better, but the jitter of the online ones explores better.
        self.online_agent = copy.deepcopy(self.agent) if config.average_over else self.agent
        assert isinstance(self.online_agent.module, QNetwork)
        self.online = self.online_agent.module
        if self.online.in_symlog:  # Muon's step for so many outputs would take longer than all else
            leave_to_adam(self.online.head)
        self.target = TargetNetwork(self.online, setup.compute, frozen=config.target_network)
        self._ema = PolyakAverage(self.agent.module, self.online)
        self.learning, self.precision = setup.learning(self.online), setup.compute.learning_precision
        self.update = setup.update(partial(loss, self), self.online.parameters(), config)
        online = self.online if config.average_over else None
        self.checkpointed = {"online": online, "target": self.target, "optimiser": self.update}

    def random_shifts(self, most: int, rows: int) -> RandomShifts:
        return RandomShifts([self.online, self.target.module], most, rows)

    def start_from_agent(self) -> None:
        """Its weights may be those of --init by now."""
        PolyakAverage(self.online, self.agent.module).polyak_update()

    def update_ema(self, steps: float) -> None:
        """By as much as is due after so many steps."""
        self._ema.polyak_update(min(1, steps / max(self.config.average_over, 1)))


@torch.no_grad()
def dqn_target(learner: QLearner, batch: Batch) -> Tensor:
    """r + γⁿ·Q′(s′, a*), where Q′ is the target network and a* the best legal action.

    In double Q-learning (van Hasselt et al. 2016) the online network chooses a*, and otherwise Q′ does.
    """
    online, is_double = learner.online, learner.config.double and learner.config.target_network
    with learner.precision():
        online_next_q = online(batch.next_observation, batch.next_hidden) if is_double else None
    next_q = learner.target(batch.next_observation, batch.next_hidden)
    best = best_action(
        expected_value(next_q if online_next_q is None else online_next_q, online.atoms), batch.next_mask
    )
    reward, next_q = batch.reward / online.value_scale.unit, of_action(next_q, best)
    if online.atoms is not None and online.in_symlog:
        return gaussian_histogram(
            symlog(td_target(reward, batch.discount, online.expected(next_q))), online.atoms
        )
    return td_target(reward, batch.discount, next_q, online.atoms)


def dqn_loss(learner: QLearner, batch: Batch) -> Loss:
    """The TD loss between Q(s, a) and its target, under the weights of importance sampling.

    Its measures include each row's "priority", which a prioritised replay buffer needs.
    """
    online, config = learner.online, learner.config
    with online.with_noise():
        with learner.learning():
            output = online(batch.observation, batch.hidden)  # [heads, batch, actions(, atoms)]
        q, target = of_action(output, batch.action), dqn_target(learner, batch)
    losses = td_loss(q, target, online.atoms, huber=config.loss == "huber")
    with torch.no_grad():
        measures = q_measures(online.values(output))
        if isinstance(config, DQNConfig) and config.priority_alpha:
            measures["priority"] = _priority(config.priority, q, target, losses, online).mean(0)
    return (losses * batch.weight).mean(), measures


def _priority(kind: str, q: Tensor, target: Tensor, losses: Tensor, online: QNetwork) -> Tensor:
    if kind == "divergence" and online.atoms is not None:
        return (losses + target.xlogy(target).sum(-1)).clamp(min=0)
    if kind == "loss":
        return losses
    if online.atoms is not None and online.in_symlog:
        return (online.expected(q) - symexp(target @ online.atoms)).abs()
    return td_error(q, target, online.atoms)


class DQN(Algorithm):
    """Q-learning with any network, from a replay buffer."""

    Config: ClassVar[type[DQNConfig]] = DQNConfig
    ranges = LR_RANGE | {"algo.n_step": [1, 3, 5, 10], "algo.target_period": [100, 400, 1600]}
    unmet_need, loss = staticmethod(uncountable_actions), staticmethod(dqn_loss)
    trains_memory, picture_network = True, "pixels"
    agent: QAgent

    def __init__(
        self, config: DQNConfig, setup: Setup, new_buffer: Callable[[QAgent], Any] | None = None
    ) -> None:
        self.config, self.learner = config, QLearner(config, setup, self.loss)
        self.agent = self.learner.agent
        self._update = self.learner.target.overlapped_with(self.learner.update)
        new_buffer = new_buffer or partial(config.new_buffer, setup, alpha=config.priority_alpha)
        self.buffer = new_buffer(self.agent)
        self.schedule = UpdateSchedule(config.learning_starts, config.train_every)
        sequences = config.batch_size // config.length_for(self.agent)
        self._shifts = self.learner.random_shifts(config.random_shift, sequences)
        self.checkpointed = {"learner": self.learner, "buffer": self.buffer, "schedule": self.schedule}

    def behaviour(self, clock: Clock) -> Explorer:
        agent = self.learner.online_agent if self.schedule.updates else self.agent
        return Explorer(agent, **self.config.exploration_at(clock.steps))

    def observe(self, experience: Experience, clock: Clock) -> None:
        self.buffer.add(self.agent.in_columns(experience))

    def learn(self, clock: Clock) -> Metrics:
        config, learner, buffer, schedule = self.config, self.learner, self.buffer, self.schedule
        gamma, n_step = config.horizon(clock.steps)
        beta, length = config.priority_beta.at(clock.steps), config.length_for(self.agent)
        sample = partial(buffer.sample, config.batch_size, gamma, n_step, beta=beta, length=length)
        for batch in schedule.due(clock.steps, sample):
            if not schedule.updates:
                learner.start_from_agent()
            if schedule.once_in(NORMALISING_PERIOD):
                rows = buffer.peek(NORMALISING_ROWS, gamma, n_step) or batch
                normalise(learner.online, rows, buffer.largest_reward, config.scales_values)
            if share := config.target_share(schedule):
                learner.target.polyak_update(share)
            with self._shifts():
                measures = self._update(batch, config.lr.at(clock.steps))
            if config.priority_alpha:
                buffer.prioritise(batch.slot, to_arrays(measures["priority"]) + PRIORITY_FLOOR)
            learner.update_ema(config.train_every)
        return learner.update.metrics() | config.exploration_at(clock.steps)

    @classmethod
    def defaults(cls, spec: EnvSpec, steps: int) -> Defaults:
        decay, spacing = min(steps // 5, 250_000), min(4, max(1, steps // 25_000))  # long runs update less
        algo = {
            **ExplorationConfig.schedules(decay, last_epsilon=0.02),
            **ReplayConfig.sizes(spec, steps),
            "lr": linear_decay(1e-3, steps),
            "n_step": 5,
            "train_every": 4 * spacing,
            "batch_size": 64 if spacing == 1 else 128,
            "target_period": min(400, max(steps // 50, 20)),
            "average_over": min(steps // 50, 4000),
        }
        if has_large_pictures(spec):
            algo |= {"lr": linear_decay(3e-4, steps, 0.3), "train_every": 16, "batch_size": 64}
            algo["target_period"] = min(2000, 1 + steps // 20)
        if spec.zero_sum:
            algo |= {**ExplorationConfig.schedules(decay, SELF_PLAY_EPSILON), "n_step": 1}
        return {"env": {"copies": 8}, "algo": algo}

    @classmethod
    def defaults_for(cls, task: Task, steps: int) -> Defaults:
        algo: Defaults = {"dueling": False} if task.network.role == "whole" else {}
        if task.network.is_recurrent and not has_large_pictures(task.spec):
            algo |= {"sequence_length": 128, "batch_size": 512, "train_every": min(32, max(4, steps // 2000))}
        algo |= novelty_for(task, steps)
        name, rule = task.network.name.removesuffix(WITH_MEMORY), task.network.optimizer
        if name == DQN.picture_network and rule and rule.type == "muon":  # a user's file may have that name
            return {"env": {"copies": 16}, "algo": algo | _for_pixels(task.settings, steps)}
        return {"algo": algo}


def _for_pixels(given: Mapping[str, Any], steps: int) -> dict[str, Any]:
    """The hyperparameters that go with the network `pixels`. Most are after BBF (Schwarzer et al. 2023)."""
    annealing = max(1, min(steps // 2, 50_000))
    algo = {
        "gamma": {"start": 0.97, "end": 0.99, "steps": annealing},
        "n_step": {"start": 10, "end": 3, "steps": annealing},
        "epsilon": {"start": 1, "end": 0.01, "steps": max(1, steps // 10)},
        "lr": linear_decay(1.5e-3, steps),
        "batch_size": 128,
        "train_every": 16,
        "learning_starts": min(steps // 10, 2000),
        "random_shift": 2,
        "double": False,
        "soft_target": True,
        "target_period": min(1000, 1 + steps // 50),
        "average_over": min(1000, steps // 50),
        "priority_alpha": 0.5,
        "priority_beta": 0.4,
    }
    if given.get("scale_rewards", True):
        return algo | {"atoms": {"hl_gauss": True}}
    # Rewards that are neither scaled nor clipped could outgrow any atoms.
    return algo | (
        {"atoms": {"low": -100, "high": 100, "hl_gauss": True}} if given.get("clip_rewards") else {}
    )
