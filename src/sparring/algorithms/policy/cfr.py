"""CFR+ (Tammelin 2014) solves a small game of hidden information, and a network learns the solution.

https://arxiv.org/abs/1407.5042
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import torch

from sparring.agents.policy_agent import PolicyAgent
from sparring.algorithms.algorithm import Algorithm, Defaults, Metrics, Setup, Task
from sparring.algorithms.config import GradientConfig, linear_decay
from sparring.buffers.rollout import Minibatch
from sparring.core import limits
from sparring.core.jit import compiled
from sparring.core.nested import Array
from sparring.core.seeds import derive
from sparring.core.settings import Count
from sparring.core.spaces import is_information_state
from sparring.core.types import Clock, EnvSpec, Phase, Policy, State, Tick
from sparring.envs.game_tree import CHANCE, GameTree, tree_of
from sparring.networks.critics import StateCritic
from sparring.networks.recurrent import refuse_recurrent
from sparring.networks.torso import normalise_observations
from sparring.ops.distributions import Categorical
from sparring.optim.optimiser import Loss

LEAST_STEPS, MOST_STEPS, EPOCHS = 500_000, 8_000_000, 3000


class CFRConfig(GradientConfig):
    iterations: Count = 1000  # of CFR+, one before each update until they are done


class Solver:
    """Its tables are [information states, actions]."""

    def __init__(self, tree: GameTree) -> None:
        self.tree, self.iterations = tree, 0
        self.regrets, self.played, self.earned, self.reached = np.zeros((4, *tree.mask.shape))

    def iterate(self) -> None:
        """Each seat in turn plays by regret matching. Later iterations count for more in the average."""
        tree, self.iterations = self.tree, self.iterations + 1
        for seat in (0, 1):
            moves = (tree.parent, tree.mover, tree.choice, tree.chance, tree.returns[:, seat].copy())
            sums = _traverse(seat, self.in_proportion(self.regrets).ravel(), *moves)
            regrets, played, earned, reached = sums.reshape(4, *tree.mask.shape)
            self.regrets = np.maximum(self.regrets + regrets, 0)
            self.played = self.played + self.iterations * played
            self.earned = self.earned + self.iterations * earned
            self.reached = self.reached + self.iterations * reached

    def in_proportion(self, table: Array) -> Array:
        """A strategy. Where a row is all zeros, it is uniform."""
        table = np.where(table.any(1, keepdims=True), table, self.tree.mask)
        return np.asarray(table / table.sum(1, keepdims=True))

    def state(self) -> State:
        return {name: value for name, value in vars(self).items() if name != "tree"}

    def restore(self, state: State) -> None:
        vars(self).update(state)


@compiled
def _traverse(
    seat: int, strategy: Array, parent: Array, mover: Array, choice: Array, chance: Array, value: Array
) -> Array:
    """For each choice of that seat: its regret, its reach, its value, and the weight of that."""
    probs, (own, others, luck) = chance.copy(), np.ones((3, len(parent)))
    for state in range(1, len(parent)):
        before, is_own = parent[state], mover[state] == seat
        if mover[state] != CHANCE:
            probs[state] = strategy[choice[state]]
        own[state] = own[before] * (probs[state] if is_own else 1)
        others[state] = others[before] * (1 if is_own else probs[state])
        luck[state] = luck[before] * chance[state]
    for state in range(len(parent) - 1, 0, -1):
        value[parent[state]] += probs[state] * value[state]
    sums = np.zeros((4, len(strategy)))
    for state in range(len(parent)):
        if mover[state] != seat:
            continue
        sums[0, choice[state]] += others[state] * (value[state] - value[parent[state]])
        sums[1, choice[state]] += own[state] * luck[state]
        sums[2, choice[state]] += others[state] * probs[state] * value[state]
        sums[3, choice[state]] += others[state] * probs[state]
    return sums


class Batches:
    """In the place of play. A step is one information state that the network learns from."""

    def __init__(self, size: int) -> None:
        self._size = size

    def send(self, policy: Policy) -> None:
        pass

    def recv(self) -> Tick:
        return Tick(steps=self._size)

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        pass


class CFR(Algorithm):
    """Counterfactual regret minimisation over the whole tree of a small card game, learned by a network."""

    Config: ClassVar[type[CFRConfig]] = CFRConfig
    ranges: ClassVar = {"algo.lr": {"low": 1e-3, "high": 3e-2, "log": True}}
    plays = False
    needs_own_actions = True
    agent: PolicyAgent

    def __init__(self, config: CFRConfig, setup: Setup) -> None:
        self.config, self.agent = config, setup.policy_agent(config, critic="state")
        self.agent.options = self.agent.Options(temperature=1)
        refuse_recurrent(self.agent.module)
        tree = tree_of(setup.spec)
        assert tree and isinstance(self.agent.critic, StateCritic)
        self.solver, self.critic, self._seed = Solver(tree), self.agent.critic, setup.seed
        self.learning = setup.learning(self.agent.module)
        self.update = setup.update(self.loss, self.agent.module.parameters(), config)
        self.phases = (Phase("solve", source=Batches(config.batch_size)),)
        self.checkpointed = {"solver": self.solver, "optimiser": self.update}

    def behaviour(self, clock: Clock) -> Policy:
        return self.agent

    def learn(self, clock: Clock) -> Metrics:
        if not clock.steps:
            tree = self.solver.tree
            normalise_observations(self.agent.module, tree.observation)
            self.critic.returns.update(self.agent.tensors(tree.returns[tree.returns != 0]))
        if self.solver.iterations < self.config.iterations:
            self.solver.iterate()
        self.update(self.sample(derive(self._seed, clock.steps)), self.config.lr.at(clock.steps))
        return self.update.metrics()

    def sample(self, seed: int) -> Minibatch:
        """An opponent may lead play anywhere, so even a state that is hardly reached is drawn at times."""
        solver, tree = self.solver, self.solver.tree
        weights = np.sqrt(solver.played.sum(1))
        rows = np.random.default_rng(seed).choice(
            len(weights), self.config.batch_size, p=weights / weights.sum()
        )
        columns = {
            "observation": tree.observation[rows],
            "mask": tree.mask[rows],
            "strategy": solver.played[rows] / solver.played[rows].sum(1, keepdims=True),
            "value": solver.earned[rows].sum(1) / solver.reached[rows].sum(1).clip(min=1e-30),
        }
        return Minibatch(**self.agent.tensors(columns))

    def loss(self, batch: Minibatch) -> Loss:
        """KL(average strategy ‖ policy), plus the value's squared error."""
        with self.learning():
            features = self.agent.actor.torso(batch.observation)
            value = self.critic(batch.observation, lambda: features, None)
        (policy,) = self.agent.policy(features, batch.mask).parts.values()
        assert isinstance(policy, Categorical)
        strategy = batch.strategy
        policy_loss = (torch.xlogy(strategy, strategy) - strategy * policy.log_probs[:, 0]).sum(1).mean()
        value_loss = (value - self.critic.standardised(batch.value)).square().mean()
        return policy_loss + value_loss, {"policy_loss": policy_loss, "value_loss": value_loss}

    @classmethod
    def unmet_need(cls, spec: EnvSpec, settings: Mapping[str, Any]) -> str | None:
        if not (spec.zero_sum and is_information_state(spec.observation_space)):
            return "a zero-sum game for two that gives information states, as OpenSpiel's card games do"
        return None if tree_of(spec) else f"a small game, of at most {limits.TREE_STATES:,} states"

    @classmethod
    def budget(cls, task: Task) -> int:
        tree = tree_of(task.spec)
        assert tree
        return min(max(round(EPOCHS * len(tree.mask), -5), LEAST_STEPS), MOST_STEPS)

    @classmethod
    def defaults(cls, spec: EnvSpec, steps: int) -> Defaults:
        batch_size = min(max(steps // 500, 16), 512)
        return {
            "algo": {"lr": linear_decay(1e-2, steps, 0.001), "batch_size": batch_size, "optimizer": "muon"}
        }
