"""The Bayesian Action Decoder (Foerster et al. 2019), by policy gradient or by action values.

https://arxiv.org/abs/1811.01458
"""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field

from sparring.agents.agent import PlayOptions
from sparring.agents.bad_agent import BADAgent, Form, Hands, PublicState, Smoothing, View
from sparring.agents.private_information import private_information
from sparring.algorithms.algorithm import Algorithm, Defaults, Metrics, Setup, Task
from sparring.algorithms.config import LR_RANGE, RolloutConfig, Weight, linear_decay
from sparring.buffers.rollout import Minibatch, successors
from sparring.core.codec import Codec
from sparring.core.errors import InputError
from sparring.core.nested import Nested
from sparring.core.settings import Positive, Share
from sparring.core.types import Clock, EnvSpec, Experience, Policy, State, Turn
from sparring.networks.building import make_torso
from sparring.networks.spec.wiring import POLICY
from sparring.ops.losses import clipped_surrogate, lambda_returns, standardised
from sparring.ops.schedules import Schedule, ShareSchedule
from sparring.ops.tensors import to_arrays
from sparring.optim.optimiser import Loss

FEW_HANDS = 10


class BADConfig(RolloutConfig):
    form: Form = "policy"
    hands: Hands = 48
    smoothing: Smoothing = 20.0
    counterfactual: bool = False
    trace_decay: Share = 0.8
    clip: Positive = 0.2
    entropy_weight: Schedule = Field(default=0.01)  # type: ignore[assignment]
    value_weight: Weight = 0.5
    epsilon: ShareSchedule
    temperature: Weight = 0.0
    advantage_unit: Positive = 1.0
    max_grad_norm: Positive | None = 1.0
    normalize: bool = False


class PublicAgent(Policy):
    """Self-play, with one public state for each game, since both seats' would be the same."""

    def __init__(self, agent: BADAgent, spec: EnvSpec, counterfactual: bool) -> None:
        self._agent, self._counterfactual = agent, counterfactual
        self.public = PublicState(**agent.initial_hidden()).take(np.zeros(spec.copies, int))
        self.values = np.zeros(spec.streams, np.float32)  # at each stream's latest turn

    @torch.no_grad()
    def choose(self, turn: Turn, hidden: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        agent, private, last = self._agent, self._agent.private, self.public
        public = agent.advance(last, turn.observation, rng.integers(2**63, size=len(turn), dtype=np.uint64))
        view = agent.view(turn.observation, agent.belief_features(public))
        signal, policy = agent.intended(public, view, turn.mask)
        # The partner decodes the move that was meant, even if exploration makes another.
        self.public, action = replace(public, signal=signal), agent.with_epsilon(signal, turn.mask, rng)

        observation, partners = agent.tensors((turn.observation, last.observation))
        goes_on = agent.tensors(~private.is_opening(turn.observation))
        own_hand = private.private_hand(partners) * goes_on[:, None, None]
        central = torch.cat([view.belief, private.belief_features(observation, own_hand).flatten(1)], 1)
        draw = agent.tensors(action[:, None])
        if self._counterfactual:
            draw = agent.tensors(agent.partial_policy(public, hands := agent.every_hand(len(turn))))
            policy = agent.policy_for_hands(turn.observation, view.belief, hands)
        value = agent.critic.in_rewards(agent.central_value(view.private, central))
        self.values[turn.stream] = to_arrays(value)
        extras = {"belief_features": view.belief, "central_features": central, "value": value, "draw": draw}
        return action, to_arrays(extras | {"log_prob": policy.log_prob(draw)}), None

    def state(self) -> State:
        return {"public": vars(self.public), "values": self.values}

    def restore(self, state: State) -> None:
        self.public, self.values = PublicState(**state["public"]), state["values"]


class BAD(Algorithm):
    """The Bayesian Action Decoder: two partners read hidden cards from each other's moves."""

    Config = BADConfig
    ranges = LR_RANGE
    agent: BADAgent
    needs_own_actions, takes_others = True, False

    def __init__(self, config: BADConfig, setup: Setup) -> None:
        self.config, self.agent = config, setup.agent(BADAgent, config, public_torso=_has_public_torso(setup))
        self._is_counterfactual = config.counterfactual and config.form == "policy"
        if self._is_counterfactual and not self.agent.is_exact:
            raise InputError(
                "algo.counterfactual needs algo.hands to be enough for every hand that there is."
            )
        self._explorer = copy.copy(self.agent)  # the same weights, with the play options of training
        self._explorer.precision = setup.compute.learning_precision
        self.self_play = PublicAgent(self._explorer, setup.spec, self._is_counterfactual)
        self.buffer, self._learning = config.new_buffer(setup), setup.learning(self.agent.module)
        self.update = setup.update(
            self.loss, self.agent.module.parameters(), config, static=not self._is_counterfactual
        )
        self.entropy_weight = torch.zeros((), device=setup.compute.device)  # a graph would freeze a number
        self.checkpointed = {"optimiser": self.update, "rollout": self.buffer, "self_play": self.self_play}

    def behaviour(self, clock: Clock) -> PublicAgent:
        greedy = PlayOptions(temperature=self.config.temperature, epsilon=self.config.epsilon.at(clock.steps))
        self._explorer.options = greedy if self.config.form == "value" else PlayOptions(temperature=1)
        return self.self_play

    def observe(self, experience: Experience, clock: Clock) -> None:
        self.buffer.add(experience)

    def learn(self, clock: Clock) -> Metrics:
        config = self.config
        if self.buffer.size < config.rollout:
            return {}
        rollout = self.buffer.take()
        columns, later = dict(rollout.extras), successors(rollout)
        values = columns.pop("value")
        next_values = np.where(later >= 0, values[later], self.self_play.values[rollout.stream])
        discount = rollout.discount(config.gamma.at(clock.steps))
        returns = lambda_returns(rollout.reward, discount, next_values, later, config.trace_decay)
        self.agent.critic.returns.update(self.agent.tensors(returns))
        self.entropy_weight.fill_(config.entropy_weight.at(clock.steps))
        columns |= self.agent.view(rollout.observation, columns.pop("belief_features"))._asdict()
        columns |= {
            "observation": rollout.observation if self._is_counterfactual else None,
            "mask": rollout.mask,
        }
        columns |= {"returns": returns, "advantage": standardised(returns - values)}
        for batch in self.buffer.minibatches(rollout, columns, config.epochs):
            self.update(batch, config.lr.at(clock.steps))
        found = self.agent.cross_entropies(self.self_play.public)
        return self.update.metrics() | {f"cross_entropy_{name}": nats for name, nats in found.items()}

    def loss(self, batch: Minibatch) -> Loss:
        """PPO's, on the public belief. In the form "value", the squared error of Q against the λ-return."""
        config, agent = self.config, self.agent
        with self._learning():
            value = agent.central_value(batch.private, batch.central_features)
            if self._is_counterfactual:
                hands = agent.every_hand(len(value))
                policy = agent.policy_for_hands(to_arrays(batch.observation), batch.belief, hands)
            else:
                policy = agent.policy(
                    agent.features(View(batch.private, batch.public, batch.belief)), batch.mask
                )
        log_prob, entropy, objective = policy.log_prob(batch.draw), policy.entropy().mean(), torch.zeros(())
        if config.form == "value":  # Q = V + A, where the best move's advantage is 0
            value = value + config.advantage_unit * (log_prob - policy.log_prob(policy.mode()))
        else:
            objective = clipped_surrogate(log_prob - batch.log_prob, batch.advantage, config.clip).mean()
            objective = objective + self.entropy_weight * entropy
        value_loss = (value - agent.critic.standardised(batch.returns)).square().mean()
        return config.value_weight * value_loss - objective, {"value_loss": value_loss, "entropy": entropy}

    @classmethod
    def unmet_need(cls, spec: EnvSpec, settings: Mapping[str, Any]) -> str | None:
        return None if private_information(spec) else "a game of two partners that says what is private"

    @classmethod
    def budget(cls, task: Task) -> int:
        return 40_000 if _has_few_hands(task.spec) else 5_000_000

    @classmethod
    def defaults(cls, spec: EnvSpec, steps: int) -> Defaults:
        algo: dict[str, Any]
        if _has_few_hands(spec):
            algo = {"lr": 0.01, "epochs": 1, "counterfactual": True, "entropy_weight": 0.45, "epsilon": 0.05}
            algo |= {"temperature": 0.8} | RolloutConfig.sizes(steps, rollout=256, batch_size=64)
            return {"env": {"copies": algo["rollout"] // 2}, "algo": algo}
        rows, most = RolloutConfig.sizes(steps, 16_384, 2048)["rollout"], max(1, steps * 2 // 3)
        algo = {
            "optimizer": "muon",
            "lr": linear_decay(4e-3, steps, 0.025),
            "gamma": {"start": 0.98, "end": 0.995, "steps": most},
            "entropy_weight": {"start": 0.07, "end": 0.005, "steps": most},
            "penalty_share": {"start": 0, "end": 0.3, "steps": steps},
            "epsilon": linear_decay(0.02, steps),
            "advantage_unit": 0.02,
            "value_weight": 1.5,
            "epochs": 1,
            "rollout": rows * 27 // 28,  # with the rest of its last tick, it fills eight batches
            "batch_size": rows // 8,
        }
        return {"env": {"copies": rows // 32}, "algo": algo}


def _has_public_torso(setup: Setup) -> bool:
    """Wherever the game's features score its actions, unless --init gives a torso that reads the hand."""
    if setup.inherited:
        return bool(setup.inherited.get("public_torso"))
    with torch.random.fork_rng(devices=[]):
        torso = make_torso(setup.network, setup.spec.observation_space, setup.torso, jobs=[POLICY])
        return torso.action_scores(POLICY, Codec(setup.spec.action_space).mask_width) is not None


def _has_few_hands(spec: EnvSpec) -> bool:
    return (private := private_information(spec)) is not None and private.hands <= FEW_HANDS
