"""An agent that plays by its action values, and how it explores."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from gymnasium.spaces import Discrete
from numpy.random import Generator
from pydantic import Field
from torch import Tensor, nn

from sparring.agents.agent import NOT_FINITE, Agent, AgentConfig, Atoms
from sparring.agents.decisions import Decision, one_hot
from sparring.core import limits, nested
from sparring.core.choices import Choices
from sparring.core.errors import InputError, NotFinite
from sparring.core.nested import Array, Nested
from sparring.core.settings import Count, Whole
from sparring.core.types import EnvSpec, Experience, Policy, Turn
from sparring.networks.building import make_torso
from sparring.networks.noisy import NoisyLinear
from sparring.networks.normalisation import HORIZON
from sparring.networks.q_networks import QNetwork, QTable
from sparring.networks.recurrent import HIDDEN, Hidden, lay_out_hidden
from sparring.networks.spec.wiring import Q
from sparring.networks.torso import OwnTorso
from sparring.ops.distributions import Noise, inverse_cdf, sample
from sparring.ops.losses import best_action, symlog
from sparring.ops.tensors import to_arrays, to_tensors

ActionSteps = Annotated[Whole, Field(ge=2, le=limits.CHOICES)]
Heads = Annotated[Count, Field(le=limits.HEADS)]
UNCHOSEN = -1  # in place of the head that plays an episode


class QAtoms(Atoms):
    hl_gauss: bool = False  # they lie evenly in symlog, and learn a Gaussian around the expected return

    def support(self) -> Tensor:
        if not self.hl_gauss:
            return super().support()
        # Their spacing leaves room for the largest reward at every step.
        low, high = symlog(super().support()[[0, -1]] * (HORIZON if self.low is None else 1)).tolist()
        return torch.linspace(low, high, self.count)


class QAgentConfig(AgentConfig):
    dueling: bool = False
    atoms: QAtoms | None = None
    noisy: bool = False
    heads: Heads = 1
    actions: tuple[int, ...] | None = None  # the only ones it plays, if the game's are Discrete
    action_steps: ActionSteps | None = None  # into which each continuous number is cut


class QAgent(Agent):
    """Its values have one *column* for each action that it plays."""

    kind = "q"
    Config: ClassVar[type[QAgentConfig]] = QAgentConfig
    config: QAgentConfig
    module: QNetwork | QTable

    def __init__(self, spec: EnvSpec, config: QAgentConfig, torso: OwnTorso | None = None) -> None:
        super().__init__(spec)
        self.config, self.choices = config, Choices(spec.action_space, config.action_steps)
        self.columns = self._columns(config.actions)  # the index of each column's action
        self._column_of = np.zeros(self.choices.count, np.int64)
        self._column_of[self.columns] = np.arange(len(self.columns))
        if config.network.table:
            self.module = QTable(config.network, spec.observation_space, len(self.columns))
        else:
            self.module = _network(spec, config, torso, len(self.columns))
        self.hidden_size = lay_out_hidden(self.module.eval())

    def initial_hidden(self) -> Nested:
        head = np.array([UNCHOSEN]) if self.config.heads > 1 else None
        state = np.zeros((1, self.hidden_size), np.float32) if self.hidden_size else None
        return None if head is None and state is None else (head, state)

    def estimate(self, observation: Nested) -> Tensor:
        """From a batch of arrays to the network's values, with their gradients: [heads, batch, columns]."""
        assert isinstance(self.module, QNetwork)
        return self.module.values(self.module(to_tensors(observation, self.module.torso.device)))

    def q_values(self, observation: Nested, mask: Array | None, head: Array | None = None) -> Array:
        """[batch, columns], with -inf for an illegal action: of each row's `head`, or else their mean."""
        return self.step(observation, mask, head)[0]

    def step(
        self, observation: Nested, mask: Array | None, head: Array | None = None, state: Array | None = None
    ) -> tuple[Array, Array | None]:
        """`q_values` from a recurrent network's `state`, and its new state."""
        if isinstance(network := self.module, QTable):
            q = network.q.numpy()[network.states.index(observation)]
        else:
            with torch.inference_mode():
                seen, before = to_tensors((observation, state), network.torso.device)
                features = network.torso(seen, hidden=None if state is None else (before, None))
                q, state = to_arrays((network.values(network.of_features(features)), features.get(HIDDEN)))
            q = q.mean(0) if head is None else q[head, np.arange(len(head))]
        if not np.isfinite(q).all():
            raise NotFinite(NOT_FINITE)
        return q if mask is None else np.where(self.legal(mask), q, -np.inf), state

    def legal(self, mask: Array) -> Array:
        return self.choices.legal(mask)[:, self.columns]

    def action_of(self, column: Array) -> Nested:
        return self.choices.value(self.columns[column])

    def column_of(self, action: Nested) -> Array:
        return self._column_of[self.choices.index(action)]

    def in_columns(self, experience: Experience) -> Experience:
        """With a column for each action, and a flag for each column in each mask."""
        mask, next_mask = nested.apply(self.legal, (experience.mask, experience.next_mask))
        return replace(experience, action=self.column_of(experience.action), mask=mask, next_mask=next_mask)

    def choose(self, turn: Turn, hidden: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        head, state = hidden or (None, None)
        q, state = self.step(turn.observation, turn.mask, None, state)
        return self.action_of(self.pick(q, rng)), None, hidden and (head, state)

    def action_probs(self, turn: Turn, hidden: Nested) -> Array:
        q, _ = self.step(turn.observation, turn.mask, None, hidden and hidden[1])
        probs = np.zeros(self.choices.count)
        if self.samples:
            probs[self.columns] = action_probs(q, self.options.epsilon, self.options.temperature)[0]
        else:
            probs[self.columns[q.argmax()]] = 1
        return probs

    def pick(self, q: Array, rng: Generator) -> Array:
        """A column for each row, by its play options."""
        if not self.samples:
            return np.asarray(q.argmax(1))
        return sample(action_probs(q, self.options.epsilon, self.options.temperature), rng)

    def explore(self, turn: Turn, hidden: Nested, rng: Generator) -> tuple[Array, Nested, Nested]:
        """The values that it explores by, extras for the learner, and the new hidden state.

        Noisy layers have new noise at each step. Of several heads, one plays each whole episode.
        """
        head, state = hidden or (None, None)
        if head is not None:
            head = np.where(head == UNCHOSEN, rng.integers(self.config.heads, size=len(head)), head)
        with self.module.with_noise() if isinstance(self.module, QNetwork) else nullcontext():
            q, following = self.step(turn.observation, turn.mask, head, state)
        extras = None if state is None else {"hidden": state, "next_hidden": following}
        return q, extras, hidden and (head, following)

    def expected(self, turn: Turn, hidden: Nested) -> float:
        return float(self.step(turn.observation, turn.mask, None, hidden and hidden[1])[0].max())

    def decide(
        self, observation: Nested, mask: Tensor | None, hidden: Hidden | None, noise: Noise
    ) -> Decision:
        if isinstance(self.module, QTable):
            q, ranks = self.module.look_up(observation)
            return self.decide_by(q, mask, noise, ranks)
        features = self.module.torso(observation, hidden=hidden)
        decision = self.decide_by(self.module.values(self.module.of_features(features)).mean(0), mask, noise)
        return decision | {HIDDEN: features[HIDDEN]} if hidden else decision

    def decide_by(
        self, q: Tensor, mask: Tensor | None, noise: Noise, ranks: Tensor | None = None
    ) -> Decision:
        """What `pick` does. `ranks` tell apart values that float32 cannot."""
        flags = torch.tensor(self.choices.flags[self.columns])
        legal = torch.ones_like(q) if mask is None else mask.float()[:, flags].amin(2)
        column = best_action(q if ranks is None else ranks, legal > 0)
        best, (epsilon, temperature) = (
            q.gather(1, column[:, None]),
            (self.options.epsilon, self.options.temperature),
        )
        probs = one_hot(column[:, None], [len(self.columns)])
        if self.samples:
            weights = legal * (
                ((q - best).clamp(max=0) / temperature).exp() if temperature else (q >= best).float()
            )
            greedy, uniform = (each / each.sum(1, keepdim=True) for each in (weights, legal))
            probs = (1 - epsilon) * greedy + epsilon * uniform
            column = inverse_cdf(probs, noise.uniform(1))
        discrete, continuous = self.codec.split(self.action_of(np.arange(len(self.columns))))
        tables = to_tensors({"discrete": discrete, "continuous": continuous}, torch.device("cpu"))
        decision = {name: table[column] for name, table in tables.items() if table.numel()}
        if self.codec.mask_width:
            decision["probabilities"] = probs @ one_hot(tables["discrete"], self.codec.sizes.tolist())
        return decision | {"value": best[:, 0]}

    def _columns(self, actions: tuple[int, ...] | None) -> Array:
        if self.choices.count > limits.CHOICES:
            raise InputError(
                f"{self.action_space} has more than the limit of {limits.CHOICES:,} joint actions."
            )
        if actions is None:  # steps that come to the same action, as among a few integers, share a column
            return np.unique(self.choices.index(self.choices.value(np.arange(self.choices.count))))
        space = self.action_space
        if not (isinstance(space, Discrete) and actions and all(action in space for action in actions)):
            raise InputError(
                f"algo.actions is {list(actions)}, but should list some of the game's actions, {space}."
            )
        return np.unique(self.choices.index(np.array(actions)))


@dataclass(frozen=True)
class Explorer(Policy):
    """ε-greedy play, or softmax at a `temperature`, or both."""

    agent: QAgent
    epsilon: float | Array = 0.0  # for all, or for each stream
    temperature: float = 0.0
    notes_values: bool = False  # as its extras: that of the action taken, and the best

    def initial_hidden(self) -> Nested:
        return self.agent.initial_hidden()

    def choose(self, turn: Turn, hidden: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        q, extras, hidden = self.agent.explore(turn, hidden, rng)
        epsilon = self.epsilon[turn.stream, None] if isinstance(self.epsilon, np.ndarray) else self.epsilon
        column = sample(action_probs(q, epsilon, self.temperature), rng)
        extras = (q[np.arange(len(q)), column], q.max(1)) if self.notes_values else extras
        return self.agent.action_of(column), extras, hidden


def action_probs(q: Array, epsilon: float | Array = 0.0, temperature: float = 0.0) -> Array:
    """With probability `epsilon` any legal action; otherwise softmax(q / temperature), greedy at 0.

    q is [batch, actions], with -inf for an illegal action. Equally good actions are equally likely.
    """
    shortfall, legal = q.astype(np.float64) - q.max(1, keepdims=True), q > -np.inf
    weights = np.exp(shortfall / temperature) if temperature else shortfall == 0
    greedy, uniform = (each / each.sum(1, keepdims=True) for each in (weights, legal))
    return (1 - epsilon) * greedy + epsilon * uniform


def _network(spec: EnvSpec, config: QAgentConfig, own: OwnTorso | None, columns: int) -> QNetwork:
    atoms, dense = config.atoms, NoisyLinear if config.noisy else nn.Linear
    torso = make_torso(
        config.network, spec.observation_space, own, jobs=[Q], normalize=config.normalize, dense=dense
    )
    head: Any = {"atoms": atoms.support(), "in_symlog": atoms.hl_gauss} if atoms else {}
    return QNetwork(torso, columns, heads=config.heads, dueling=config.dueling, dense=dense, **head)
