"""MuZero Supervised (Mathieu et al. 2023). With reanalysis, MuZero Unplugged (Schrittwieser et al. 2021).

https://arxiv.org/abs/2308.03526
https://arxiv.org/abs/2104.06294
"""

import copy
import math
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from sparring.agents.clone_agent import CloneAgent, CloneOptions
from sparring.algorithms.algorithm import Defaults, Metrics, Setup, Wrapper
from sparring.algorithms.config import Weight
from sparring.algorithms.offline.bc import BC, AfterBCConfig
from sparring.algorithms.offline.cloning import Cloning, continuous_actions, unless_illegal
from sparring.buffers.rollout import Minibatch
from sparring.core import limits, nested
from sparring.core.errors import InputError
from sparring.core.nested import Array
from sparring.core.seeds import derive
from sparring.core.settings import Count, Share, Whole
from sparring.core.types import Clock, EnvSpec, Turn
from sparring.datasets.loader import Steps
from sparring.datasets.timeline import END, UNKNOWN
from sparring.networks.dynamics import OTHER_SIDE, OVER, SAME_SIDE, BoardDynamics
from sparring.networks.spec.wiring import POLICY
from sparring.networks.torso import Features
from sparring.ops.distributions import Categorical, Part
from sparring.optim.optimiser import Loss, Update
from sparring.search.policies import RootName


class MuZeroConfig(AfterBCConfig):
    unroll: Annotated[Count, Field(le=limits.UNROLL)] = 3
    n_step: Annotated[Count, Field(le=limits.N_STEP)] = 6
    consistency_weight: Weight = 1.0
    reanalyse: Share = 0.0  # the share of sequences whose policy targets come from a search
    reanalyse_after: Whole = 0  # the steps in which the model first learns, unless --init has one
    target_period: Count = 100_000  # for which the agent that searches stays as it is
    simulations: Annotated[Count, Field(le=limits.SIMULATIONS)] = 16  # of that search
    root: RootName = "gumbel"  # its root policy


class MuZeroSupervised(Wrapper):
    """MuZero Supervised: a clone with a model of the game, on which it can search when it plays."""

    Config, Inner, unmet_need = MuZeroConfig, BC, staticmethod(continuous_actions)
    learns_from_data, plays = True, False
    agent: CloneAgent

    def __init__(self, config: MuZeroConfig, setup: Setup) -> None:
        cloning = Cloning(config, setup, model=True, needs_value=True)
        super().__init__(self.Inner(config.for_cloning(), setup, cloning))
        self.config, self.cloning, self.loader, self._seed = config, cloning, cloning.loader, setup.seed
        self.phases = config.phases(setup, self.loader)
        self.update = Update(self.loss, cloning.update.optimiser, graph=cloning.update.graph)
        self._count = max(1, config.batch_size // (config.unroll + 1))  # sequences in a minibatch
        self.frozen = copy.deepcopy(self.agent) if config.reanalyse else None
        self._searches_from = 0 if (setup.inherited or {}).get("model") else config.reanalyse_after
        self.checkpointed = {"frozen": self.frozen and self.frozen.module}
        following = self.loader.following(self.loader.training.spread(1000))
        if self.loader.movers > 1 and (following == UNKNOWN).mean() > 0.8:
            raise InputError(
                "mzs needs the moves of every seat, which this data lacks. Give it the unfiltered games."
            )

    def learn(self, clock: Clock) -> Metrics:
        if clock.phase < len(self.phases) - 1:
            return self.inner.learn(clock)
        since, batch = clock.steps - self._searches_from, self._count * (self.config.unroll + 1)
        if self.frozen and since >= 0 and since % self.config.target_period < batch:
            self.frozen.module.load_state_dict(self.agent.module.state_dict())
        self.update(self.sample(clock), self.config.lr.at(clock.steps))
        return self.update.metrics()

    def sample(self, clock: Clock) -> Minibatch:
        """Sequences of successive plies, whichever seat makes them. Each column is [plies × sequences]."""
        loader, length = self.loader, self.config.unroll + 1
        plies, symmetry = loader.unroll(self._count, length).T, loader.symmetries(self._count)
        in_game, rows = (plies >= 0).ravel(), np.where(plies >= 0, plies, plies[0]).ravel()
        steps = loader.gather(rows, nested.apply(lambda each: np.tile(each, length), symmetry))
        following, mover, discount, sign = self._transitions(rows)
        # A seat's rewards include those of the others' plies. This ply's own is what the returns leave to it.
        reward = steps.returns - sign * discount * loader.returns[np.maximum(following, 0)]
        columns = self.cloning.columns(steps) | {"reward": reward, "mover": mover, "in_game": in_game}
        columns |= {"discount": discount, "has_outcome": in_game & (following != UNKNOWN)}
        targets = self.targets(steps, self._n_step_returns(steps, plies, symmetry), clock)
        return Minibatch(**self.agent.tensors(columns | targets))

    def targets(self, steps: Steps, returns: Array, clock: Clock) -> dict[str, Array]:
        """The policy target, which is a distribution over `candidates`, and the value target.

        Where a search reanalyses the position, the policy target is its own: see `sparring.search.policies`.
        Elsewhere it is the recorded action. The value target is the n-step return, which holds real outcomes.
        """
        config, rows = self.config, np.arange(len(returns))
        candidates, policy = self.agent.draw_of(steps.action)["discrete"][:, None], np.ones((len(rows), 1))
        if self.frozen and clock.steps >= self._searches_from:
            rows = rows[rows % self._count < math.ceil(config.reanalyse * self._count)]
            turn = Turn(rows, rows < 0, *nested.take((steps.observation, steps.mask), rows))
            options = CloneOptions(search=config.simulations, root=config.root, temperature=1)
            rng = np.random.default_rng(derive(self._seed, "reanalyse", clock.steps))
            found = self.frozen.search(turn, options, rng)
            width = found.policy.shape[1]
            candidates, policy = candidates.repeat(width, 1), policy * (np.arange(width) == 0)
            candidates[rows], policy[rows] = found.actions, found.policy
        return {"candidates": candidates, "policy_target": policy, "value_target": returns}

    def loss(self, batch: Minibatch) -> Loss:
        """The errors of the policy and the value against `targets`, in real and in imagined positions.

        The model also predicts each reward, discount and mover, and its latent states follow the real ones.
        """
        config, agent, model, count = self.config, self.agent, self.agent.model, self._count
        assert model is not None
        before, after = slice(-count), slice(count, None)  # the rows that a move leaves, and that it reaches
        with self.cloning.learning():
            # Where the states are features, those of the later real positions cost nothing more to train.
            real = None if isinstance(model, BoardDynamics) else agent.actor.torso(batch.observation)
            states = batch.observation if real is None else real[POLICY]
            latents = model.unroll(states[:count], batch.draw["discrete"][before].split(count))
            if real is None:  # one batch, with one set of statistics
                both = agent.features_of(torch.cat([states[:count], latents]))
                real, imagined = nested.take(both, slice(count)), nested.take(both, after)
            else:
                imagined = agent.features_of(latents)
            reward, discount, mover = model.outcome(imagined[POLICY])

        def prediction(features: Features, rows: slice, mask: Tensor | None) -> Tensor:
            policy = agent.policy(features, nested.take(mask, rows), batch.rating[rows]).parts["discrete"]
            policy_loss = cross_entropy(policy, batch.candidates[rows], batch.policy_target[rows])
            value_loss = self.cloning.value_losses(features, batch.value_target[rows])
            return (torch.stack([policy_loss, value_loss]) * batch.in_game[rows]).mean(1)

        losses: dict[str, Tensor] = {}
        losses["policy_loss"], losses["value_loss"] = prediction(real, slice(len(real[POLICY])), batch.mask)
        # An imagined position has no mask. Unless the model predicts one, the policy learns what is legal.
        mask = batch.mask if model.legality else None
        losses["imagined_policy_loss"], losses["imagined_value_loss"] = prediction(imagined, after, mask)
        errors = (reward - batch.reward[before] / agent.return_std).square()
        errors += (discount - batch.discount[before]).square()
        errors += functional.cross_entropy(mover, batch.mover[before], reduction="none")
        losses["outcome_loss"] = (errors * batch.has_outcome[before]).mean()
        errors = model.consistency_loss(latents, states[after].detach())
        losses["consistency_loss"] = (errors * batch.in_game[after]).mean()
        if model.legality and mask is not None:
            losses["legality_loss"] = model.legality.loss(states, mask)
        weights = dict.fromkeys(("value_loss", "imagined_value_loss"), config.value_weight)
        weights["consistency_loss"] = config.consistency_weight
        return torch.stack([weights.get(name, 1) * loss for name, loss in losses.items()]).sum(), losses

    def _transitions(self, rows: Array) -> tuple[Array, Array, Array, Array]:
        """The row after each ply, who moves there, the ply's share of a step's discount, and its sign."""
        loader, following = self.loader, self.loader.following(rows)
        changes = (loader.seats(np.maximum(following, 0)) != loader.seats(rows)) & self.agent.spec.zero_sum
        mover = np.where(following == END, OVER, np.where(changes, OTHER_SIDE, SAME_SIDE))
        return following, mover, loader.discounts(rows) ** (1 / loader.movers), np.choose(mover, [1, -1, 0])

    def _n_step_returns(self, steps: Steps, plies: Array, symmetry: Array | None) -> Array:
        """A whole sequence bootstraps from one ply, n after its last, or from the last that is known."""
        discounts, horizon = np.ones(plies.shape), plies[0]
        for step in range(self.config.unroll + self.config.n_step):
            following, _, discount, sign = self._transitions(horizon)
            discounts[: step + 1] *= np.where(following == UNKNOWN, 1, sign * discount)
            horizon = np.where(following >= 0, following, horizon)
        with self.cloning.precision():
            value = self.agent.values_of(self.loader.observations(horizon, symmetry))
        return np.asarray(steps.returns + (discounts * (value - self.loader.returns[horizon])).ravel())

    @classmethod
    def defaults(cls, spec: EnvSpec, steps: int) -> Defaults:
        searching = {"reanalyse_after": steps // 3, "target_period": max(1, steps // 10)}
        return cls.Config.defaults(spec, steps, lr=2e-3, clone_steps=steps // 2, **searching)


def cross_entropy(policy: Part, candidates: Tensor, target: Tensor) -> Tensor:
    """−Σ target(a)·ln π(a). candidates is [batch, k, parts], and target is [batch, k]; returns [batch]."""
    if isinstance(policy, Categorical):
        log_probs = policy.log_probs.gather(2, candidates.mT).sum(1)
    else:
        log_probs = torch.stack([policy.log_prob(each) for each in candidates.unbind(1)], 1)
    return -(target * unless_illegal(log_probs)).sum(1)
