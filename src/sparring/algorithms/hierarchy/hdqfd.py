"""Hierarchical DQfD with forgetting (Skrynnik et al. 2021).

https://arxiv.org/abs/1912.08664
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import torch

from sparring.agents.chain_agent import ChainAgent
from sparring.algorithms.algorithm import Defaults, Setup, Wrapper
from sparring.algorithms.config import Weight, linear_decay
from sparring.algorithms.imitation.dqfd import DQfD, DQfDConfig, dqfd_loss
from sparring.algorithms.value.dqn import QLearner
from sparring.buffers.rollout import Minibatch
from sparring.core import inventory
from sparring.core.types import Clock, EnvSpec, Experience
from sparring.datasets.subtasks import Subtasks
from sparring.ops.schedules import ShareSchedule
from sparring.optim.optimiser import Loss


class HDQfDConfig(DQfDConfig):
    heads: Literal[1] = 1  # for each subtask
    noisy: Literal[False] = False
    shown_share: ShareSchedule
    augmentation: Weight = 0.25
    others_margin: Weight = 0.0


class HDQfD(Wrapper):
    """DQfD for each item that the demonstrations gain, in their order. It forgets them as it plays."""

    Config, Inner, learns_from_data = HDQfDConfig, DQfD, True
    agent: ChainAgent

    def __init__(self, config: HDQfDConfig, setup: Setup) -> None:
        assert setup.data
        self.config, found = config, Subtasks(setup.data.flat, inventory.items_of(setup.spec))
        heads = len(found.items) + 1  # the last finishes the game
        agent = setup.agent(ChainAgent, config, items=found.items, chain=found.chain, heads=heads)
        learner = QLearner(config, setup, self.loss, agent)
        super().__init__(self.Inner(config, setup, learner=learner, subtasks=found))

    def observe(self, experience: Experience, clock: Clock) -> None:
        """A subtask pays for each one gained, and is over once they are enough. The extras are its head."""
        agent, place = self.agent, experience.extras
        step, head = agent.in_columns(experience), agent.head_at[place]
        gained = agent.held(step.next_observation, place) - agent.held(step.observation, place)
        reward = np.where(head < len(agent.config.items), gained.clip(0), step.reward)
        terminated = step.terminated | (agent.moved_on(step.next_observation, place) > place)
        self.inner.buffer.add(replace(step, extras=head, reward=reward, terminated=terminated))

    def loss(self, learner: QLearner, batch: Minibatch) -> Loss:
        """DQfD's, for the head of each step's subtask.

        In pre-training, the other heads learn that the step pays them nothing.
        """
        head, heads = batch.one_step["extras"], self.agent.config.heads
        is_its = torch.arange(heads, device=head.device)[:, None] == head
        paid = {
            name: each | {"reward": each["reward"] * is_its}
            for name in ("one_step", "n_step")
            if (each := getattr(batch, name))
        }
        others = batch.is_pretraining * self.config.augmentation / (heads - 1)
        imitating = self.config.others_margin / (heads - 1)
        return dqfd_loss(
            learner,
            Minibatch(**vars(batch) | paid),
            (is_its + others * ~is_its, is_its + imitating * ~is_its),
        )

    @classmethod
    def unmet_need(cls, spec: EnvSpec, settings: Mapping[str, Any]) -> str | None:
        return super().unmet_need(spec, settings) if inventory.items_of(spec) else inventory.NEED

    @classmethod
    def defaults(cls, spec: EnvSpec, steps: int) -> Defaults:
        defaults = super().defaults(spec, steps)
        defaults["algo"] |= {
            "shown_share": linear_decay(1, steps, 0.5),
            "priority_alpha": 0.6,
            "others_margin": 1,
        }
        defaults["algo"]["priority_beta"]["start"] = 0.4
        return defaults
