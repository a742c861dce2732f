"""The hyperparameters that several algorithms share. docs/algorithms/ explains each. Periods are in steps."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PlainSerializer

from sparring.agents.agent import Agent, Atoms
from sparring.agents.policy_agent import Critics
from sparring.agents.q_agent import ActionSteps
from sparring.algorithms.algorithm import Defaults, Setup, Task
from sparring.algorithms.spaces import has_large_pictures
from sparring.buffers.frames import frame_bytes
from sparring.buffers.replay import ReplayBuffer
from sparring.buffers.rollout import RolloutBuffer
from sparring.core import limits, spaces
from sparring.core.choices import Choices
from sparring.core.errors import InputError
from sparring.core.nested import Array
from sparring.core.seeds import derive
from sparring.core.settings import Count, Positive, Real, Settings, Share, Whole, lower_case
from sparring.core.types import EnvSpec, Experience
from sparring.networks.compute import free_memory
from sparring.networks.spec.description import NamedNetwork, Network
from sparring.ops.schedules import Schedule, ShareSchedule
from sparring.optim.config import OptimiserConfig

Weight = Annotated[Real, Field(ge=0)]
BatchSize = Annotated[Count, Field(le=limits.BATCH_SIZE)]
NStep = Annotated[Count, Field(le=limits.N_STEP)]
Period = Annotated[
    Real, Field(ge=1 / limits.EPOCHS), PlainSerializer(lambda steps: steps if steps % 1 else int(steps))
]
LR_RANGE = {"algo.lr": {"low": 1e-4, "high": 3e-3, "log": True}, "algo.gamma": [0.9, 0.98, 0.99, 0.995]}
SELF_PLAY_EPSILON = 0.3  # the last ε in a zero-sum game, or self-play would meet only its own lines of play
NOVELTY = 0.1
REPLAY_BYTES = 2_000_000_000  # by default
NORMALISING_ROWS, NORMALISING_PERIOD = 512, 500


class GradientConfig(Settings):
    lr: Schedule
    batch_size: BatchSize = 64
    optimizer: OptimiserConfig | None = None  # by default the network's, or else Adam
    max_grad_norm: Positive | None = 10.0
    normalize: bool = True


class RewardConfig(GradientConfig):
    """Reward shaping, which the loop applies before an algorithm observes. Scores stay the game's own."""

    clip_rewards: bool = False
    squash_rewards: bool = False
    reward_power: Annotated[Positive, Field(le=1)] = 1.0  # below 1, large rewards count for less
    end_at_lost_life: bool = False
    penalty_share: ShareSchedule = Field(default=1.0)  # type: ignore[assignment]
    novelty: Schedule | None = None  # the bonus for an observation that has never been seen

    @property
    def reshapes_rewards(self) -> bool:
        return self.clip_rewards or self.squash_rewards or self.reward_power < 1

    def shaped(self, experience: Experience, steps: int) -> Experience:
        if self.end_at_lost_life and experience.lost_life is not None:
            experience = replace(experience, terminated=experience.terminated | experience.lost_life)
        reward = self.shaped_reward(experience.reward, steps)
        return experience if reward is experience.reward else replace(experience, reward=reward)

    def shaped_reward(self, reward: Array, steps: int) -> Array:
        if self.reward_power < 1:
            reward = np.sign(reward) * np.abs(reward) ** self.reward_power
        if (share := self.penalty_share.at(steps)) < 1:
            reward = np.maximum(reward, share * reward)
        if self.squash_rewards:
            reward = np.sign(reward) * np.log1p(np.abs(reward))
        return np.clip(reward, -1, 1) if self.clip_rewards else reward


class RolloutConfig(RewardConfig):
    """Of the on-policy methods."""

    gamma: ShareSchedule = Field(default=0.99)  # type: ignore[assignment]
    rollout: Count
    batch_size: BatchSize
    epochs: Annotated[Count, Field(le=limits.EPOCHS)] = 4
    trace_decay: Share

    @staticmethod
    def sizes(steps: int, rollout: int, batch_size: int) -> dict[str, int]:
        """Those sizes, halved until a short run still has some fifty rollouts."""
        while rollout > 64 and steps < 50 * rollout:
            rollout //= 2
        return {"rollout": rollout, "batch_size": min(batch_size, rollout // 2)}

    @staticmethod
    def bytes_per_step(spec: EnvSpec) -> int:
        """Each observation and the one after it, and a second copy while they are joined."""
        return 4 * frame_bytes(spaces.blank(spec.observation_space, 1)) + 200

    def new_buffer(self, setup: Setup) -> RolloutBuffer:
        if self.rollout > (fits := int(0.9 * free_memory()) // self.bytes_per_step(setup.spec)):
            raise InputError(
                f"A rollout of {self.rollout:,} steps needs more memory than is free. At most {fits} fit."
            )
        return RolloutBuffer(self.batch_size, derive(setup.seed, "rollout"), setup.compute.device)


class TDConfig(RewardConfig):
    """Of the methods whose action values bootstrap from a target network."""

    gamma: Share = 0.99
    scale_rewards: bool = True
    target_network: bool = True
    atoms: Atoms | None = None

    @property
    def scales_values(self) -> bool:
        """Atoms with bounds are in the game's own rewards."""
        return self.scale_rewards and not (self.atoms and self.atoms.low is not None)


class ReplayConfig(TDConfig):
    """Of the off-policy methods."""

    n_step: NStep = 3
    replay_size: Count
    learning_starts: Whole
    train_every: Period = 4
    sequence_length: Count = 8  # the steps that a gradient flows back through a recurrent network

    @staticmethod
    def sizes(spec: EnvSpec, steps: int) -> dict[str, int]:
        """Defaults that suit the budget and the size of an observation."""
        fits = REPLAY_BYTES // ReplayBuffer.bytes_per_step(spec)
        return {
            "replay_size": min(max(steps, 100_000), 1_000_000, fits),
            "learning_starts": min(steps // 10, 1000),
        }

    def new_buffer(self, setup: Setup, agent: Agent, alpha: float = 0.0) -> ReplayBuffer:
        return new_replay_buffer(self.replay_size, setup, agent, alpha)

    def length_for(self, agent: Agent) -> int:
        """Of the sequences that it learns from."""
        return min(self.sequence_length, self.batch_size) if agent.hidden_size else 1


def new_replay_buffer(size: int, setup: Setup, agent: Agent, alpha: float = 0.0) -> ReplayBuffer:
    spec, device = setup.spec, setup.compute.device
    check_memory(size, ReplayBuffer.bytes_per_step(spec) + 8 * agent.hidden_size, free_memory(device))
    if size < (least := ReplayBuffer.least_capacity(spec)):
        raise InputError(f"algo.replay_size is {size}, but these copies need {least} or more.")
    return ReplayBuffer(spec, size, alpha=alpha, seed=derive(setup.seed, "replay"), device=device)


def check_memory(replay_size: int, step_bytes: int, free: int) -> None:
    if replay_size > (fits := int(0.9 * free) // step_bytes):
        raise InputError(
            f"A replay buffer of {replay_size:,} steps needs {replay_size * step_bytes / 1e9:,.1f} GB, "
            f"which is more memory than is free. "
            f"Free some, or give a new run at most algo.replay_size={fits}."
        )


class CriticConfig(ReplayConfig):
    """Of the off-policy actor-critics."""

    batch_size: BatchSize = 128
    train_every: Period = 2
    critics: Critics = 2
    tau: Annotated[Share, Field(gt=0)] = 0.02
    critic_network: NamedNetwork | None = None
    critic_lr: Schedule | None = None

    @staticmethod
    def defaults(spec: EnvSpec, steps: int) -> Defaults:
        algo = {**ReplayConfig.sizes(spec, steps), "lr": linear_decay(1e-3, steps, 0.2)}
        if has_large_pictures(spec):
            algo |= {"lr": linear_decay(3e-4, steps, 0.3), "batch_size": 64, "train_every": 8}
        return {"env": {"copies": 4}, "algo": algo}


class ExplorationConfig(Settings):
    """Of the methods that act by action values."""

    exploration: Annotated[Literal["epsilon-greedy", "softmax", "both"], lower_case] = "epsilon-greedy"
    epsilon: ShareSchedule
    temperature: Schedule
    eval_epsilon: Share = 0.0  # the saved agent's own probability of a random action
    action_steps: ActionSteps | None = None

    @staticmethod
    def schedules(steps: int, last_epsilon: float) -> dict[str, Any]:
        """Defaults for exploration that decays over `steps`."""
        return {
            "epsilon": {"start": 1, "end": last_epsilon, "steps": max(1, steps)},
            "temperature": {"start": 1, "end": 0.05, "steps": max(1, steps)},
        }

    def exploration_at(self, steps: int) -> dict[str, Any]:
        """The arguments of an Explorer, which are also metrics."""
        schedules = {"epsilon": self.epsilon, "temperature": self.temperature}
        unused = {"epsilon-greedy": "temperature", "softmax": "epsilon"}.get(self.exploration)
        return {name: schedule.at(steps) for name, schedule in schedules.items() if name != unused}


class _Discretisation(Settings):
    action_steps: ActionSteps | None


def uncountable_actions(spec: EnvSpec, settings: Mapping[str, Any]) -> str | None:
    """The unmet need of a method that keeps a value for each action."""
    steps = _Discretisation.read({"action_steps": settings.get("action_steps")}, "algo").action_steps
    choices = Choices(spec.action_space, steps)
    if not choices.codec.bounded.all():
        return "discrete actions"
    if choices.codec.n_continuous and not steps:
        return "discrete actions, or algo.action_steps to cut each number into that many"
    return f"at most {limits.CHOICES:,} joint actions" if choices.count > limits.CHOICES else None


def rates_of(network: Network, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The rates that the networks' files name. An `lr` among the user's `settings` comes before both."""
    critic = settings.get("critic_network")
    networks = {"lr": network, "critic_lr": Network.named(critic) if critic else None}
    return {
        key: each.optimizer.lr.model_dump()
        for key, each in networks.items()
        if each and each.optimizer and each.optimizer.lr and not settings.keys() & {"lr", key}
    }


def novelty_for(task: Task, steps: int) -> dict[str, Any]:
    """A bonus where rewards are sparse. It is gone in time for the agent to settle."""
    return {"novelty": linear_decay(NOVELTY, max(1, steps * 3 // 4), 0)} if task.is_sparse else {}


def linear_decay(lr: float, steps: int, to: float = 0.1) -> dict[str, float]:
    """A schedule that ends at the share `to` of its start."""
    return {"start": lr, "end": float(f"{lr * to:.3g}"), "steps": steps}
