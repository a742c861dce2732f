"""Supervised learning from a data set, with which every method that learns from recorded play can begin."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from gymnasium.spaces import Discrete
from pydantic import Field
from torch import Tensor

from sparring.agents.clone_agent import CloneAgent, CloneOptions
from sparring.algorithms.algorithm import Checkpointed, Defaults, Metrics, Setup, Task
from sparring.algorithms.config import GradientConfig, Weight, linear_decay
from sparring.algorithms.spaces import has_large_pictures
from sparring.buffers.rollout import Minibatch
from sparring.core.codec import Codec
from sparring.core.commands import Commands
from sparring.core.errors import InputError
from sparring.core.nested import Nested, take
from sparring.core.seeds import derive
from sparring.core.settings import Share
from sparring.core.types import EnvSpec, Phase
from sparring.datasets.loader import Loader, Steps
from sparring.networks.recurrent import refuse_recurrent
from sparring.networks.torso import Features
from sparring.ops.distributions import ILLEGAL
from sparring.ops.schedules import Schedule
from sparring.optim.optimiser import Loss

VALIDATION_STEPS, CALIBRATION_STEPS = 10_000, 1024
TICK_DISCOUNT = 0.9995


class CloningConfig(GradientConfig):
    gamma: Share
    value_weight: Weight = 0.5
    conditioned: bool = True  # on the player's rating
    held_out: Annotated[Share, Field(lt=1)] = 0.05
    augment: Share = 0.5  # the share of sequences that get a symmetry of the board
    eval_temperature: Weight = 0.0

    @staticmethod
    def defaults(spec: EnvSpec, steps: int, lr: float, **others: Any) -> Defaults:
        gamma = TICK_DISCOUNT if isinstance(spec.action_space, Commands) else 1 if spec.seats > 1 else 0.99
        algo = {
            "lr": linear_decay(lr, steps, 0.02),
            "batch_size": 256 if steps >= 100_000 else 64,
            "gamma": gamma,
        }
        return {"algo": algo | others, **network_for(spec)}


def cloning_rate(lr: float, steps: int) -> Schedule:
    """The learning rate of so many steps of pre-training."""
    return Schedule.read(linear_decay(lr, max(1, steps), 0.02))


def cloning_phases(steps: int, setup: Setup, loader: Loader) -> tuple[Phase, ...]:
    """To go before a method's own. An agent from --init needs none."""
    return (Phase("clone", steps, loader),) if steps and not setup.pretrained else ()


def network_for(spec: EnvSpec) -> Defaults:
    return {"network": "board"} if spec.board and spec.frame_space is None else {}


def cloning_defaults_for(task: Task) -> Defaults:
    algo: Defaults = {}
    if has_large_pictures(task.spec) and not (task.network.optimizer or task.network.module):
        algo["optimizer"] = "muon"
    if task.has_milestones and isinstance(task.spec.action_space, Discrete):
        algo["eval_temperature"] = 0.5  # in a long game, always taking the likeliest action walks in circles
    return algo


def clone_settings(spec: EnvSpec) -> dict[str, Any]:
    """What all clones of a game have in common, so that one can start from another's weights."""
    cells = spec.board and spec.board.has_cell_actions and (spec.observation_space.shape or ())[-2:]
    return {"shared_torso": True, "board": cells or None}


def continuous_actions(spec: EnvSpec, settings: Mapping[str, Any]) -> str | None:
    return "discrete actions" if Codec(spec.action_space).n_continuous else None


def unless_illegal(log_prob: Tensor) -> Tensor:
    """0 for a recorded action that its own mask forbids, which teaches nothing."""
    return log_prob * (log_prob > ILLEGAL / 10)


class Cloning(Checkpointed):
    """An agent, its data, and the supervised loss of both its policy and its value."""

    Agent: ClassVar[type[CloneAgent]] = CloneAgent
    takes_recurrent: ClassVar[bool] = False
    sequence_length = 1  # the consecutive steps that a minibatch draws together

    def __init__(
        self, config: CloningConfig, setup: Setup, *, needs_value: bool = False, **settings: Any
    ) -> None:
        assert setup.data
        data, spec, self.config = setup.data, setup.spec, config
        if needs_value and not data.flat.rewarded:
            raise InputError(f"{data.path} has no rewards, so nothing says what is better. Use --algo bc.")
        usual = clone_settings(spec) | {"critic": "state" if data.flat.rewarded else None}
        self.agent = setup.agent(self.Agent, config, **usual | settings)
        if not self.takes_recurrent:
            refuse_recurrent(self.agent.module)
        self.agent.options = CloneOptions(temperature=config.eval_temperature)
        loading = config.model_dump(include={"gamma", "held_out", "augment"})
        self.loader = Loader(data, spec, seed=derive(setup.seed, "loader"), **loading)
        if setup.make_vector_env is None and not len(self.loader.held_out):
            raise InputError(
                "With no game, only held-out steps can score the run. Raise algo.held_out, or add data."
            )
        self.precision, self.learning = setup.compute.learning_precision, setup.learning(self.agent.module)
        self.update = setup.update(self.loss, self.agent.module.parameters(), config)
        self.checkpointed = {"optimiser": self.update}
        if not setup.pretrained:
            self._normalise()

    def step(self, lr: float) -> Metrics:
        """One gradient step."""
        self.update(self.sample(), lr)
        return self.update.metrics()

    def sample(self) -> Minibatch:
        count, length = max(1, self.config.batch_size // self.sequence_length), self.sequence_length
        rows = self.loader.draw(count, length)
        return self.minibatch(self.loader.gather(rows, self.loader.symmetries(count, length)))

    def columns(self, steps: Steps) -> dict[str, Nested]:
        """What the policy is given, and the recorded action as a `draw` of its distribution."""
        rating = steps.rating if self.config.conditioned else np.full_like(steps.rating, np.nan)
        draw = self.agent.draw_of(steps.action)
        return {"observation": steps.observation, "mask": steps.mask, "rating": rating, "draw": draw}

    @torch.no_grad()
    def minibatch(self, steps: Steps, **others: Nested) -> Minibatch:
        """With the Monte Carlo returns. A truncated episode bootstraps from its last observation."""
        agent, returns = self.agent, steps.returns.copy()
        if agent.critic and (cut := steps.final_discount > 1e-3).any():
            last = self.loader.observations(self.loader.last_rows(steps.rows[cut]), take(steps.symmetry, cut))
            returns[cut] += steps.final_discount[cut] * agent.values_of(last)
        return Minibatch(**agent.tensors(self.columns(steps) | {"returns": returns}), **others)

    def loss(self, batch: Minibatch) -> Loss:
        """−ln π(a | s) of the recorded action, plus `value_weight` × the value's squared error."""
        with self.learning():
            features = self.features(batch)
        policy_loss = self.policy_losses(features, batch).mean()
        value_loss = self.value_losses(features, batch.returns).mean()
        loss = policy_loss + self.config.value_weight * value_loss
        return loss, {"policy_loss": policy_loss, "value_loss": value_loss}

    def features(self, batch: Minibatch) -> Features:
        return self.agent.actor.torso(batch.observation)

    def policy_losses(self, features: Features, batch: Minibatch) -> Tensor:
        return -unless_illegal(self.agent.policy(features, batch.mask, batch.rating).log_prob(batch.draw))

    def value_losses(self, features: Features, returns: Tensor) -> Tensor:
        if not (critic := self.agent.critic):
            return torch.zeros_like(returns)
        return (critic.of_features(features) - critic.standardised(returns)).square()

    @torch.no_grad()
    def assess(self) -> Metrics:
        """On held-out games. The score is the accuracy, less the squared error of any continuous part."""
        found = []
        for batch in self.validation_batches():
            features, draw, score = self.features(batch), batch.draw, torch.zeros_like(batch.returns)
            mode = self.agent.policy(features, batch.mask, batch.rating).mode()
            if "discrete" in draw:
                score += (mode["discrete"] == draw["discrete"]).all(1)
            if "continuous" in draw:
                score -= (mode["continuous"] - draw["continuous"]).square().mean(1)
            found.append({"held_out_loss": self.policy_losses(features, batch), "held_out_score": score})
            if self.agent.critic:
                found[-1]["held_out_value_loss"] = self.value_losses(features, batch.returns)
        return {name: torch.cat([each[name] for each in found]).mean().item() for name in (found or [{}])[0]}

    def validation_batches(self) -> Iterator[Minibatch]:
        for rows in self.loader.validation(VALIDATION_STEPS, self.config.batch_size):
            yield self.minibatch(self.loader.gather(rows))

    def calibration_steps(self) -> Steps:
        """Some of the training steps, always the same, from which networks take their statistics."""
        training, rng = self.loader.training, np.random.default_rng(0)
        return self.loader.gather(training[rng.integers(len(training), size=CALIBRATION_STEPS)])

    def _normalise(self) -> None:
        steps, agent = self.calibration_steps(), self.agent
        agent.actor.torso.update_statistics(agent.tensors(steps.observation))
        if self.config.conditioned:
            agent.film.fit(self.loader.flat.episodes["rating"])
        if agent.critic:
            agent.critic.returns.update(agent.tensors(steps.returns))
