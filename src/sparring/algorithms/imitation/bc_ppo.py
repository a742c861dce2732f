"""PPO that starts from a clone of the demonstrations, and is pulled towards it by a KL penalty."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, ClassVar

import torch
from pydantic import Field
from torch import nn

from sparring.agents.alphazero_agent import AlphaZeroAgent
from sparring.agents.clone_agent import CloneAgent
from sparring.algorithms.algorithm import Defaults, Metrics, Setup, Task, Wrapper
from sparring.algorithms.config import BatchSize, linear_decay
from sparring.algorithms.imitation.asymmetric_critic import AsymmetricCritic
from sparring.algorithms.offline.cloning import (
    Cloning,
    CloningConfig,
    cloning_defaults_for,
    cloning_phases,
    cloning_rate,
    network_for,
)
from sparring.algorithms.policy.ppo import OVERHEAD, PPO, WORK, PPOConfig
from sparring.buffers.rollout import Minibatch
from sparring.core import nested
from sparring.core.nested import Array, Nested
from sparring.core.settings import Positive, Share, Whole
from sparring.core.types import Clock, EnvSpec, Experience
from sparring.networks.recurrent import refuse_recurrent
from sparring.networks.targets import PolyakAverage
from sparring.networks.torso import normalise_observations
from sparring.ops.losses import kl_penalty
from sparring.ops.schedules import Schedule
from sparring.ops.tensors import to_arrays
from sparring.optim.optimiser import Loss, Update

Columns = Callable[[PPO, Experience, Clock], dict[str, Nested]]  # in place of PPO.columns
Rewards = Callable[[PPO, Experience], Array]  # in place of the game's

MOST_STEPS, LONG_ROLLOUT, ROLLOUT_BYTES = 2_000_000, 12_288, 1_000_000_000  # by default, for milestones


class BCPPOConfig(PPOConfig):
    shared_torso: bool = True
    critic_network: None = None
    clone_steps: Whole = 200_000  # without --init
    clone_lr: Positive = 3e-3
    clone_batch_size: BatchSize = 256
    held_out: Annotated[Share, Field(lt=1)] = 0.05
    warm_up: Whole  # the first steps of play, in which the actor stays as it is
    warm_up_lr: Positive = 1e-3
    pull: Schedule = Field(default=1.0)  # type: ignore[assignment]
    critic_lr: Schedule = Field(default=7e-4)  # type: ignore[assignment]
    critic_trace_decay: Share = 0.97

    def for_cloning(self) -> CloningConfig:
        shared = {key: value for key, value in self if key in CloningConfig.model_fields}
        own = {"lr": cloning_rate(self.clone_lr, self.clone_steps), "gamma": self.gamma.at(0)}
        return CloningConfig.read(shared | own | {"batch_size": self.clone_batch_size})


class BCPPO(Wrapper):
    """Behaviour cloning, and then PPO, which first warms its critic up and is pulled towards the clone."""

    Config: ClassVar[type[BCPPOConfig]] = BCPPOConfig
    Inner, learns_from_data = PPO, True
    starts_from = (CloneAgent.kind, AlphaZeroAgent.kind)
    inner: PPO

    def __init__(
        self,
        config: BCPPOConfig,
        setup: Setup,
        cloning: Cloning | None = None,
        *,
        columns: Columns | None = None,
        also_warmed: Sequence[nn.Module] = (),
        rewards: Rewards | None = None,
    ) -> None:
        if setup.data:
            cloning = cloning or Cloning(config.for_cloning(), setup, critic="state")
            agent = cloning.agent
        else:
            own = {"network": setup.network, "critic": "state", "model": False, "gamma": config.gamma.at(0)}
            agent = setup.agent(CloneAgent, **{**(setup.inherited or {}), **own})
        self._has_pull = bool(config.pull.start or config.pull.end)
        if self._has_pull or not config.shared_torso:  # each would need hidden states of its own
            refuse_recurrent(agent.module)
        super().__init__(ppo := self.Inner(config, setup, agent))
        self.config, self.cloning, self._columns = config, cloning, columns or self.Inner.columns
        self._cloning_rate = config.for_cloning().lr
        self._rewards, self.critic = rewards, None
        if not config.shared_torso:
            self.critic = AsymmetricCritic(config, setup, ppo.actor.torso, ppo.buffer)
        if cloning:
            self.phases = cloning_phases(config.clone_steps, setup, cloning.loader) + self.phases
        self.clone = copy.deepcopy(agent) if config.clone_steps or setup.pretrained else None
        self.baseline = self.clone
        if self.clone:  # batch statistics stay as they are, or the policy would change with no gradient's say
            ppo.learning = ppo.precision  # type: ignore[assignment]
        warmed = [*nn.ModuleList([ppo.critic.head, *also_warmed]).parameters()]
        self.pull = torch.tensor(
            config.pull.start, device=ppo.actor.torso.device
        )  # a graph would freeze a number
        is_static = type(agent) is CloneAgent
        self.update = Update(self.loss, ppo.update.optimiser, graph=is_static and ppo.update.graph)
        if is_static:
            setup.with_graphs(agent)
        self.warm_up = setup.update(self.loss, warmed, config, static=False) if warmed else None
        clone = self.clone and self.clone.module
        self.checkpointed = {
            "warm_up": self.warm_up,
            "cloning": cloning,
            "clone": clone,
            "critic": self.critic,
        }

    def learn(self, clock: Clock) -> Metrics:
        config, ppo, clone = self.config, self.inner, self.clone
        if self.cloning and clock.phase < len(self.phases) - 1:
            return self.cloning.step(self._cloning_rate.at(clock.steps))
        if not clock.steps:
            self._begin_play()
        if ppo.buffer.size < config.rollout:
            return {}
        rollout = ppo.take_rollout(clock)
        warm_up = self.warm_up if clone and clock.steps < config.warm_up else None
        if not clone:
            normalise_observations(self.agent.module, rollout.observation)
        if self._rewards:
            rollout = replace(rollout, reward=self._rewards(ppo, rollout))
        if self.critic:
            rollout = self.critic.valued(rollout, clock)
        columns = self._columns(ppo, rollout, clock) | {"clone_log_prob": self._clone_log_probs(rollout)}
        update = warm_up or self.update
        self.pull.fill_(config.pull.at(clock.steps))
        lr = config.warm_up_lr if warm_up else config.lr.at(clock.steps)
        for batch in ppo.buffer.minibatches(rollout, columns, config.epochs, config.sequence_length):
            update(batch, lr)
        return update.metrics() | (self.critic.update.metrics() if self.critic else {})

    def loss(self, batch: Minibatch) -> Loss:
        """PPO's, plus `pull` × an estimator that has the gradient of KL(clone ‖ policy)."""
        loss, measures = self.inner.loss(batch)
        if batch.clone_log_prob is None:
            return loss, measures
        kl = kl_penalty(batch.clone_log_prob - measures["log_prob"])
        return loss + self.pull * kl, measures | {"clone_kl": kl}

    def assess(self) -> Metrics:
        found = self.cloning.assess() if self.cloning else {}
        return {name: found[name] for name in ("held_out_loss", "held_out_score") if name in found}

    def _begin_play(self) -> None:
        if self.clone:
            PolyakAverage(self.clone.module, self.agent.module).polyak_update()
        if self.critic:
            self.critic.network.torso.load_state_dict(self.inner.actor.torso.state_dict())
        # By the clone's values of other rewards, gaining a prize would look like a loss.
        if self._rewards or self.config.reshapes_rewards:
            self.inner.critic.forget()

    @torch.no_grad()
    def _clone_log_probs(self, rollout: Experience) -> Array | None:
        if not (self._has_pull and (clone := self.clone)):
            return None
        inputs = (rollout.observation, rollout.mask, rollout.extras["draw"])
        size, found = self.config.batch_size, []
        for start in range(0, len(rollout), size):
            observation, mask, draw = clone.tensors(nested.take(inputs, slice(start, start + size)))
            found.append(clone.likelihood(clone.actor.torso(observation), mask, draw)[0])
        return to_arrays(torch.cat(found))

    @classmethod
    def defaults(cls, spec: EnvSpec, steps: int) -> Defaults:
        defaults = super().defaults(spec, steps)
        defaults["algo"] |= {"lr": linear_decay(2e-4, steps), "warm_up": steps // 10, "entropy_weight": 0}
        if spec.seats == 1:  # with several, the pull keeps to the conventions and the openings of the data
            defaults["algo"] |= {
                "lr": linear_decay(5e-4, steps, 0.04),
                "warm_up": min(steps // 10, 30_000),
                "pull": linear_decay(0.1, max(1, steps // 2), 0),
            }
        return defaults | network_for(spec)

    @classmethod
    def budget(cls, task: Task) -> int:
        usual = super().budget(_as_for_ppo(task))
        if not _suits_own_critic(task):
            return usual
        return max(usual, min(MOST_STEPS, round(3 * WORK // (OVERHEAD + task.multiply_adds), -5)))

    @classmethod
    def defaults_for(cls, task: Task, steps: int) -> Defaults:
        defaults = super().defaults_for(_as_for_ppo(task), steps)
        defaults["algo"] |= {"shared_torso": True, "clone_steps": task.clone_steps}
        defaults["algo"] |= cloning_defaults_for(task)
        if _suits_own_critic(task):
            defaults["algo"] |= _for_milestones(task.spec, steps)
        if _suits_own_critic(task) or task.settings.get("shared_torso") is False:
            defaults["algo"] |= {
                "lr": linear_decay(2.5e-4, steps, 0),
                "critic_lr": linear_decay(7e-4, steps, 2 / 7),
                "warm_up": min(steps // 10, 150_000),
                "value_weight": 0.01,  # the agent's own critic only follows
            }
        return defaults


def _suits_own_critic(task: Task) -> bool:
    return task.has_milestones and not (task.network.is_recurrent or task.settings.get("shared_torso"))


def _for_milestones(spec: EnvSpec, steps: int) -> Defaults:
    """Advantages are mostly luck there, so it takes few and large steps, and stays near the clone."""
    rollout = min(LONG_ROLLOUT, max(1024, ROLLOUT_BYTES // PPOConfig.bytes_per_step(spec)))
    return PPOConfig.sizes(steps, rollout, batch_size=1024) | {
        "shared_torso": False,
        "epochs": 1,
        "gamma": 0.997,
        "trace_decay": 0.93,
        "reward_power": 0.5,  # or a rare prize would drown out all else
        "pull": 0.05,
    }


def _as_for_ppo(task: Task) -> Task:
    """PPO's defaults for one player suit a clone too. Those for two sides would undo it."""
    return task._replace(has_data=task.spec.seats > 1, is_sparse=False)
