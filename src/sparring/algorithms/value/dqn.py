"""Deep Q-learning (Mnih et al. 2015), with its later improvements as switches."""

import copy
import math
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
import torch
from gymnasium.spaces import Discrete
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from sparring.agents.agent import PlayOptions
from sparring.agents.q_agent import Atoms, Blueprint, QAgent
from sparring.algorithms.algorithm import Algorithm, Metrics, Setup
from sparring.algorithms.value.exploration import Explorer, ValueConfig
from sparring.core import limits
from sparring.core.clock import Clock
from sparring.core.errors import InputError, NotFinite
from sparring.core.nested import Nested
from sparring.core.records import Experience, Spec
from sparring.core.seeds import derive
from sparring.core.settings import Count, Positive, Share, Whole, lower_case
from sparring.core.state import State
from sparring.experience.replay import Replay, Sample
from sparring.experience.tensors import to_arrays
from sparring.maths.distributions import project
from sparring.maths.returns import best_action
from sparring.maths.schedules import Schedule, ShareSchedule
from sparring.networks.compute import free_memory
from sparring.networks.graphs import Graphed
from sparring.networks.inputs import input_shape, is_pixels
from sparring.networks.optimiser import Optimiser, OptimiserName
from sparring.networks.q_networks import QNetwork
from sparring.networks.weights import Follower, restore_weights, weights_of

METRICS = ("loss", "grad_norm", "q_max", "q_spread")
ERROR_FLOOR = 0.01  # keeps a transition that is predicted perfectly from never being drawn again
NATURE_LEAST_SIDE = 36
NORMALIZE_FROM = 512  # observations


class DQNConfig(ValueConfig):
    """docs/algorithms.md explains each setting. Every period is in steps."""

    lr: Schedule
    batch_size: Annotated[Count, Field(le=limits.BATCH_SIZE)] = 64
    n_step: Annotated[Count, Field(le=limits.N_STEP)] = 3
    replay_size: Count = 100_000
    learning_starts: Whole = 1000
    train_every: Count = 4
    target_network: bool = True
    target_period: Count = 400
    double: bool = True
    dueling: bool = True
    atoms: Atoms | None = None
    priority_alpha: Share = 0.0
    priority_beta: ShareSchedule = Field(default=1.0)  # type: ignore[assignment]
    loss: Annotated[Literal["huber", "squared"], lower_case] = "huber"
    optimizer: Annotated[OptimiserName, lower_case] = "adam"
    adam_epsilon: Positive = 1e-5
    max_grad_norm: Positive | None = 10.0
    average_over: Whole = 0
    normalize: bool = False
    clip_rewards: bool = False
    actions: tuple[int, ...] | None = None


class DQN(Algorithm):
    """Q-learning with any network, from a replay of past steps."""

    Config = DQNConfig
    agent: QAgent

    @classmethod
    def defaults(cls, spec: Spec, steps: int) -> dict[str, Any]:
        algo = {
            **ValueConfig.schedules(min(steps // 5, 250_000), last_epsilon=0.02),
            "lr": {"start": 1e-3, "end": 1e-4, "steps": steps},
            "learning_starts": min(steps // 10, 1000),
        }
        if not is_pixels(spec.observation_space):
            return {"env": {"copies": 4}, "network": "mlp", "algo": algo}
        algo |= {"lr": 2.5e-4, "train_every": 16, "target_period": 2000, "normalize": True}
        large = min(input_shape(spec.observation_space, None)[1:]) >= NATURE_LEAST_SIDE
        return {"env": {"copies": 8}, "network": "nature" if large else "mlp", "algo": algo}

    def __init__(self, config: DQNConfig, setup: Setup) -> None:
        _check(config, setup)
        self.config, spec, device = config, setup.spec, setup.compute.device
        blueprint = Blueprint(
            network=setup.network, dueling=config.dueling, atoms=config.atoms, actions=config.actions
        )
        self.agent = QAgent(spec.observation_space, spec.action_space, blueprint, setup.torso)
        self.agent.options = PlayOptions(epsilon=config.eval_epsilon)
        self.agent.module.to(device)
        # Averaged weights play better, but the jitter of the newest ones explores better.
        self._learner = copy.deepcopy(self.agent) if config.average_over else self.agent
        assert isinstance(self.agent.module, QNetwork) and isinstance(self._learner.module, QNetwork)
        self.played, self.online = self.agent.module, self._learner.module
        self.target = copy.deepcopy(self.played) if config.target_network else self.online
        self._precision = setup.compute.learning_precision
        self.optimiser = Optimiser(self.online, config.optimizer, config.adam_epsilon, config.max_grad_norm)
        self.replay = _replay_for(config, setup, len(self.agent.columns))
        self.updates = 0
        self._target_follows = Follower(self.target, self.online)
        self._played_follows = Follower(self.played, self.online)
        graphed = device.type == "cuda" and not setup.network.module  # a user's code may not bear capture
        self._update = Graphed(self._descend) if graphed else self._descend

    def behaviour(self, clock: Clock) -> Explorer:
        return Explorer(
            self._learner if self.updates else self.agent, **self.config.exploration_at(clock.steps)
        )

    def observe(self, experience: Experience, clock: Clock) -> None:
        self.replay.add(
            replace(
                experience,
                action=self.agent.column_of(experience.action),
                next_mask=None if experience.next_mask is None else self.agent.legal(experience.next_mask),
                reward=np.clip(experience.reward, -1, 1) if self.config.clip_rewards else experience.reward,
            )
        )

    def learn(self, clock: Clock) -> Metrics:
        config, measured = self.config, []
        while config.learning_starts + self.updates * config.train_every <= clock.steps:
            slots = self.replay.draw(config.batch_size)
            if slots is None:
                break
            if self.updates == 0:
                self._begin()
            self.optimiser.set_rate(config.lr.at(clock.steps))
            errors, metrics = self._update(
                vars(self.replay.gather(slots, config.priority_beta.at(clock.steps)))
            )
            measured.append(metrics.tolist())
            if not all(map(math.isfinite, measured[-1])):
                raise NotFinite(
                    "The loss or its gradient is NaN or infinite. Try a lower algo.lr, or smaller rewards."
                )
            if config.priority_alpha:
                self.replay.prioritise(slots, to_arrays(errors) + ERROR_FLOOR)
            self.updates += 1
            if config.average_over:
                self._played_follows.follow(min(1, config.train_every / config.average_over))
            if (
                config.target_network
                and self.updates * config.train_every % config.target_period < config.train_every
            ):
                self._target_follows.follow()
        means = dict(zip(METRICS, np.mean(measured, 0).tolist(), strict=True)) if measured else {}
        return means | config.exploration_at(clock.steps)

    def targets(self, sample: Sample) -> Tensor:
        """r + γⁿ·Q(s′, a*): [batch] of values, or [batch, atoms] of chances."""
        output = self.target(sample.next_observation)
        chooser = (
            self.online(sample.next_observation)
            if self.config.double and self.config.target_network
            else output
        )
        following = _of_action(output, best_action(self.online.values(chooser), sample.next_mask))
        atoms = self.online.atoms
        if atoms is None:
            return sample.reward + sample.discount * following
        return project(sample.reward[:, None] + sample.discount[:, None] * atoms, following.softmax(1), atoms)

    def _descend(self, columns: dict[str, Nested]) -> tuple[Tensor, Tensor]:
        """One gradient step. Gives each row's absolute error, and the METRICS."""
        sample, atoms = Sample(**columns), self.online.atoms
        with torch.no_grad(), self._precision():
            targets = self.targets(sample)
        with self.online.learning(), self._precision():
            output = self.online(sample.observation)
        predicted = _of_action(output, sample.action)
        if atoms is not None:
            losses = functional.cross_entropy(predicted, targets, reduction="none")
        elif self.config.loss == "huber":
            losses = functional.huber_loss(predicted, targets, reduction="none")
        else:
            losses = (predicted - targets) ** 2
        loss = (losses * sample.weight).mean()
        norm = self.optimiser.step(loss)
        with torch.no_grad():
            q = self.online.values(output)
            errors = _of_action(q, sample.action) - (targets if atoms is None else targets @ atoms)
            return errors.abs(), torch.stack([loss, norm, q.max(), q.std(correction=0)])

    def _begin(self) -> None:
        """The agent may have been given another's weights, and its normalising with them."""
        inputs = self.played.torso.inputs
        if (
            self.config.normalize
            and not inputs.fitted
            and (slots := self.replay.draw(NORMALIZE_FROM)) is not None
        ):
            inputs.fit(self.replay.gather(slots).observation)
        inputs.fitted.fill_(True)  # weights are about to depend on the inputs as they are now
        Follower(self.online, self.played).follow()
        self._target_follows.follow()

    def state(self) -> State:
        return {
            "updates": self.updates,
            "online": weights_of(self.online),
            "target": weights_of(self.target),
            "optimiser": self.optimiser.state(),
            "replay": self.replay.state(),
        }

    def restore(self, state: State) -> None:
        self.updates = state["updates"]
        restore_weights(self.online, state["online"])
        restore_weights(self.target, state["target"])
        self.optimiser.restore(state["optimiser"])
        self.replay.restore(state["replay"])


def _of_action(output: Tensor, action: Tensor) -> Tensor:
    return output.take_along_dim(action.view(-1, *[1] * (output.ndim - 1)), 1).squeeze(1)


def _check(config: DQNConfig, setup: Setup) -> None:
    if setup.network.table:
        raise InputError(
            "The network 'table' is for the algorithms 'q-learning' and 'sarsa'. DQN takes any other."
        )
    if config.actions and setup.spec.masked:
        raise InputError("algo.actions could leave nothing legal in a game with action masks. Remove it.")


def _replay_for(config: DQNConfig, setup: Setup, columns: int) -> Replay:
    """A replay whose actions and masks are in terms of the agent's columns."""
    spec, device = replace(setup.spec, action_space=Discrete(columns)), setup.compute.device
    least, each = Replay.least_capacity(spec, config.n_step), Replay.bytes_per_step(spec)
    fits = int(0.9 * free_memory(device)) // each
    if config.replay_size > fits:
        raise InputError(
            f"A replay of {config.replay_size:,} steps needs {config.replay_size * each / 1e9:,.1f} GB, "
            f"which is more memory than is free. Free some, or give a new run at most "
            f"algo.replay_size={fits}."
        )
    if config.replay_size < least:
        raise InputError(
            f"algo.replay_size is {config.replay_size}, but these copies and n_step need {least} or more."
        )
    seed = derive(setup.seed, "replay")
    return Replay(
        spec,
        config.replay_size,
        gamma=config.gamma,
        n_step=config.n_step,
        alpha=config.priority_alpha,
        seed=seed,
        device=device,
    )
