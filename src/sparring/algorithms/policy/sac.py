"""Soft actor-critic with a learned temperature (Haarnoja et al. 2018). Discrete actions: Christodoulou 2019.

https://arxiv.org/abs/1812.05905. For continuous actions, the default critics are those of CrossQ (Bhatt et
al. 2024) and XQC (Palenicek et al. 2025): batch norms, weights of a fixed length, a categorical loss.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

import torch
from gymnasium.spaces import Box
from torch import Tensor

from sparring.agents.pink_noise import PinkSampler
from sparring.agents.policy_agent import PolicyAgent, Sampler
from sparring.algorithms.algorithm import Algorithm, Defaults, Metrics, Setup, Task, Traits
from sparring.algorithms.config import (
    LR_RANGE,
    NORMALISING_PERIOD,
    NORMALISING_ROWS,
    CriticConfig,
    Weight,
    linear_decay,
    novelty_for,
    uncountable_actions,
)
from sparring.buffers.replay import Batch, UpdateSchedule
from sparring.core import nested
from sparring.core.codec import Codec
from sparring.core.nested import Nested
from sparring.core.settings import Count, Positive, Real, lower_case
from sparring.core.types import Clock, EnvSpec, Experience, Policy
from sparring.networks.actors import Actor
from sparring.networks.critics import ActionCritics
from sparring.networks.normalisation import LargestReturn
from sparring.networks.spec.links import Centre, Conv2d, RecurrentLink
from sparring.networks.targets import TargetNetwork
from sparring.networks.torso import normalise
from sparring.ops.distributions import Categorical
from sparring.ops.losses import expected_value, lowest_critic, mixture, q_measures, td_loss, td_target
from sparring.optim.optimiser import Loss

BODY_ACTIONS, MANY_JOINTS = 2, 5
ALPHA_LR_FACTOR = 3.0  # ln α has far to go, so it moves this much faster than a weight


class SACConfig(CriticConfig):
    first_temperature: Positive  # α
    target_entropy: Real  # for each continuous number, or else as a share of the most that is possible
    actor_every: Count = 1
    project_weights: bool = False  # of the critics, to the length 1
    noise: Annotated[Literal["white", "pink"], lower_case] = "white"  # of continuous actions in play
    eval_temperature: Weight = 0.0


class SAC(Algorithm):
    """An off-policy actor that seeks both reward and entropy. For continuous or discrete actions."""

    Config: ClassVar[type[SACConfig]] = SACConfig
    ranges = LR_RANGE | {"algo.n_step": [1, 3, 5], "algo.tau": [0.005, 0.02, 0.05]}
    agent: PolicyAgent

    def __init__(
        self,
        config: SACConfig,
        setup: Setup,
        relabel: Callable[[Batch], Batch] | None = None,
        is_cloned: bool = False,
    ) -> None:
        """An actor that `is_cloned` keeps its statistics: others would change it with no gradient's say."""
        self.config, self.agent = config, setup.policy_agent(config, critic="action", squashed=True)
        self.agent.options = self.agent.Options(temperature=config.eval_temperature)
        assert isinstance(self.agent.actor, Actor) and isinstance(self.agent.critic, ActionCritics)
        self.actor, self.critics, self._relabel = self.agent.actor, self.agent.critic, relabel
        self.target = TargetNetwork(self.critics, setup.compute, frozen=config.target_network)
        self._alpha_parameter = torch.zeros((), device=setup.compute.device, requires_grad=True)
        self.buffer, self.is_pretrained = config.new_buffer(setup, self.agent), setup.pretrained or is_cloned
        self.schedule = UpdateSchedule(config.learning_starts, config.train_every)
        self.critics_learning = setup.learning(self.critics)
        self.precision, network = setup.compute.learning_precision, self.agent.config.for_critic
        self.actor_learning: Callable[[], Any] = self.precision if is_cloned else setup.learning(self.actor)
        self.update_critics = setup.update(self.critic_loss, self.critics.parameters(), config, network)
        weights = [*self.actor.parameters(), self._alpha_parameter]
        self.update_actor = setup.update(self.actor_loss, weights, config, prefix="actor_")
        self._normalised = self.critics if is_cloned else self.agent.module  # by the replay buffer
        self.target_learning = setup.learning(self.target.module)
        fits_atoms = config.atoms and config.scales_values and not relabel
        self.largest_return = LargestReturn(setup.spec.streams, config.gamma) if fits_atoms else None
        self.checkpointed = {"buffer": self.buffer, "schedule": self.schedule, "target": self.target}
        self.checkpointed |= {"critics": self.update_critics, "actor": self.update_actor}
        self.checkpointed |= {"alpha": self._alpha_parameter, "returns": self.largest_return}

    @property
    def log_alpha(self) -> Tensor:
        return math.log(self.config.first_temperature) + ALPHA_LR_FACTOR * self._alpha_parameter

    def behaviour(self, clock: Clock) -> Policy:
        uniform = not (self.schedule.updates or self.is_pretrained)
        if self.config.noise == "pink" and self.agent.codec.n_continuous:
            return PinkSampler(self.agent, uniform)
        return Sampler(self.agent, on_policy=False, uniform=uniform)

    def observe(self, experience: Experience, clock: Clock) -> None:
        self.buffer.add(replace(experience, action=self.agent.draw_of(experience.action)))
        if self.largest_return:
            self.largest_return.observe(experience)

    def learn(self, clock: Clock) -> Metrics:
        config, buffer, schedule = self.config, self.buffer, self.schedule
        length = config.length_for(self.agent)
        sample = partial(buffer.sample, gamma=config.gamma, n_step=config.n_step)
        for batch in schedule.due(clock.steps, partial(sample, config.batch_size, length=length)):
            if schedule.once_in(NORMALISING_PERIOD) and (rows := sample(NORMALISING_ROWS)):
                normalise(
                    self._normalised,
                    rows,
                    buffer.largest_reward,
                    config.scales_values and not self.largest_return,
                )
                if self.largest_return:
                    self.critics.value_scale.cover(self.largest_return.size)
            self.target.polyak_update(config.tau if schedule.updates else 1)  # at first, those of any --init
            batch = self._relabel(batch) if self._relabel else batch
            self.update_critics(batch, (config.critic_lr or config.lr).at(clock.steps))
            if config.project_weights:
                self.critics.project_weights()
            if (schedule.updates + 1) % config.actor_every == 0:
                self.update_actor(batch, config.lr.at(clock.steps))
        return self.update_critics.metrics() | self.update_actor.metrics()

    def critic_loss(self, batch: Batch) -> Loss:
        """The TD loss of every critic against the soft target, r + γⁿ·(min Q′(s′, a′) − α·ln π(a′ | s′))."""
        critics = self.critics
        if critics.has_batch_norms and not batch.hidden and self.agent.codec.n_continuous:
            q, next_q, entropy = self._in_one_batch(batch)
        else:
            with torch.no_grad(), self.precision():
                following = (batch.next_observation, batch.next_mask, batch.next_hidden)
                next_q, entropy = self._q_of_policy(self.target.module, *following)
            with self.critics_learning():
                q = critics(batch.observation, batch.action, batch.hidden)
        with torch.no_grad():
            reward = batch.reward / critics.value_scale.unit + batch.discount * self.log_alpha.exp() * entropy
            target = td_target(reward, batch.discount, next_q, critics.atoms)
        return td_loss(q, target, critics.atoms).mean(), q_measures(critics.values(q.detach()))

    def actor_loss(self, batch: Batch) -> Loss:
        """α·ln π(a | s) − min Q(s, a), and a term that moves α until the entropy is at its target."""
        with self.actor_learning():
            q, entropies = self._q_of_policy(self.critics, batch.observation, batch.mask, batch.hidden)
        log_alpha, entropy = self.log_alpha, entropies.mean()
        loss = -(expected_value(q, self.critics.atoms).mean() + log_alpha.detach().exp() * entropy)
        scale = self.agent.codec.n_continuous or self.actor.max_entropy(batch.mask)
        # Dividing keeps this term from outweighing the actor's own when the gradient is clipped.
        alpha_loss = log_alpha * (entropy.detach() - self.config.target_entropy * scale) / ALPHA_LR_FACTOR
        return loss + alpha_loss, {"actor_loss": loss, "entropy": entropy, "alpha": log_alpha.exp()}

    def _in_one_batch(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Q(s, a), min Q′(s′, a′) and the entropy at s′. Batch norms must see both actions at once."""
        with torch.no_grad(), self.precision():
            (policy,) = self.actor(batch.next_observation).parts.values()
            unsquashed, size = policy.sample(None), len(batch.reward)
        pairs = (batch.observation, batch.action), (batch.next_observation, {"continuous": unsquashed.tanh()})
        both = nested.apply(lambda *halves: torch.cat(halves), *pairs)
        with torch.no_grad(), self.target_learning():
            next_q = lowest_critic(self.target.module(*both, rows=slice(size, None)), self.critics.atoms)
        with self.critics_learning():
            return self.critics(*both, rows=slice(size)), next_q, -policy.squashed_log_prob(unsquashed)

    def _q_of_policy(
        self, critics: ActionCritics, observation: Nested, mask: Tensor | None, hidden: Nested
    ) -> tuple[Tensor, Tensor]:
        """The lowest critic's value of the actor's play, and its entropy: exact if discrete, else sampled."""
        (policy,) = self.actor(observation, mask, hidden).parts.values()
        if isinstance(policy, Categorical):
            with torch.no_grad():
                q = lowest_critic(critics.of_all_actions(observation, hidden), critics.atoms)
            return mixture(q, policy.joint(self.agent.codec.sizes.tolist()), critics.atoms), policy.entropy()
        unsquashed = policy.sample(None)
        q = critics(observation, {"continuous": unsquashed.tanh()}, hidden)
        return lowest_critic(q, critics.atoms), -policy.squashed_log_prob(unsquashed)

    @classmethod
    def unmet_need(cls, spec: EnvSpec, settings: Mapping[str, Any]) -> str | None:
        codec = Codec(spec.action_space)
        if not codec.n_continuous:
            return uncountable_actions(spec, {})
        mixed = codec.mask_width or not codec.bounded.all()
        return "actions that are all discrete, or all continuous with bounds" if mixed else None

    @classmethod
    def defaults(cls, spec: EnvSpec, steps: int) -> Defaults:
        defaults = CriticConfig.defaults(spec, steps)
        if Codec(spec.action_space).n_continuous:
            defaults["algo"] |= {"first_temperature": 0.02, "target_entropy": -0.5, "noise": "pink"}
        else:  # a softmax that settles before its critic has learned has no gradient left to recover with
            defaults["algo"] |= {"first_temperature": 1, "target_entropy": 0.3}
        return defaults | ({"network": "wide"} if _has_many_joints(spec) else {})

    @classmethod
    def budget(cls, task: Task) -> int:
        if not _is_a_body(task):
            return 100_000
        if _spends_steps(task):
            return 800_000
        return 40_000 if _has_many_joints(task.spec) else 50_000

    @classmethod
    def defaults_for(cls, task: Task, steps: int) -> Defaults:
        algo, env = novelty_for(task, steps), {}
        if _is_a_body(task):  # which correlated noise would topple, so that it learned to crawl
            algo |= {"atoms": {}, "actor_every": 2, "noise": "white"}
        if _spends_steps(task):
            algo |= {"critic_network": "small-critic", "critics": 1, "train_every": 8, "tau": 0.1}
            # Long returns bring early news of a fall. Without falls, they settle on the first gait found.
            algo["n_step"] = 5 if task.terminates else 1
            algo |= {"lr": linear_decay(3e-3, steps, 0.02), "replay_size": 100_000}
            algo, env = algo | {"learning_starts": min(steps // 10, 8000)}, {"copies": 16, "workers": 1}
        elif _is_a_body(task):
            algo |= {"critic_network": "critic", "project_weights": True, "train_every": 1, "n_step": 2}
            algo |= {"lr": linear_decay(1e-3, steps, 0.05), "learning_starts": min(steps // 10, 2000)}
            env = {"copies": 2}  # few copies start afresh more often
            if _has_many_joints(task.spec):
                algo |= {"train_every": 2 / 3, "n_step": 1}
        if task.is_sparse:
            algo |= {"learning_starts": steps // 10, "noise": "pink"}
        return {"algo": algo, "env": env}

    @classmethod
    def traits(cls, config: SACConfig) -> Traits:
        """Critics of their own are most of the work: each, like its target, sees two batches."""
        passes = 1 + 4 * config.critics if config.critic_network else 1
        return Traits(passes * config.batch_size, config.normalize)


def _has_many_joints(spec: EnvSpec) -> bool:
    seen = spec.observation_space
    is_vector = isinstance(seen, Box) and len(seen.shape) == 1
    return is_vector and Codec(spec.action_space).n_continuous >= MANY_JOINTS


def _spends_steps(task: Task) -> bool:
    """Many steps for each update learn sooner, though they learn less from a step."""
    is_free = task.has_cheap_steps and "train_every" not in task.settings
    return is_free and _is_a_body(task) and not task.is_sparse


def _is_a_body(task: Task) -> bool:
    """Several continuous actions, and a vector of numbers to go by: larger critics pay there."""
    is_plain = task.network.role == "torso" and not task.network.has(Conv2d, Centre, RecurrentLink)
    return is_plain and not task.network.module and Codec(task.spec.action_space).n_continuous >= BODY_ACTIONS
