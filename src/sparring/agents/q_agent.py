"""An agent that plays by its action values."""

from typing import Annotated, Any, Self

import numpy as np
import torch
from gymnasium import Space
from gymnasium.spaces import Discrete
from numpy.random import Generator
from pydantic import Field, model_validator

from sparring.agents.agent import Agent
from sparring.core import limits
from sparring.core.errors import InputError, NotFinite
from sparring.core.nested import Array, Nested
from sparring.core.records import Turn
from sparring.core.settings import Real, Settings, Whole
from sparring.experience.tensors import to_arrays, to_tensors
from sparring.maths.choosing import action_chances, sample
from sparring.networks.description import Network
from sparring.networks.q_networks import QNetwork, QTable
from sparring.networks.torso import OwnTorso, Torso, check_weights


class Atoms(Settings):
    """The returns that a distribution can take: `count` of them, evenly spaced."""

    low: Real
    high: Real
    count: Annotated[Whole, Field(ge=2, le=limits.ATOMS)]

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low >= self.high:
            raise ValueError("should have low below high")
        return self


class Blueprint(Settings):
    network: Network
    dueling: bool = False
    atoms: Atoms | None = None
    actions: tuple[int, ...] | None = None  # the only ones it plays, if the game's are Discrete


class QAgent(Agent):
    """Its values have one *column* for each action that it plays."""

    kind = "q"
    module: QNetwork | QTable

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        blueprint: Blueprint,
        torso: OwnTorso | None = None,
    ) -> None:
        super().__init__(observation_space, action_space)
        self._blueprint = blueprint
        self.columns = self._columns(blueprint.actions)  # the index of each column's action
        self._column_of = np.zeros(self.choices.count, np.int64)
        self._column_of[self.columns] = np.arange(len(self.columns))
        if blueprint.network.table:
            self.module = QTable(blueprint.network, observation_space, len(self.columns))
        else:
            atoms = blueprint.atoms
            support = torch.linspace(atoms.low, atoms.high, atoms.count) if atoms else None
            body = Torso(blueprint.network, observation_space, torso)
            check_weights(
                body.features * len(self.columns) * (atoms.count if atoms else 1), blueprint.network
            )
            self.module = QNetwork(body, len(self.columns), blueprint.dueling, support)
        self.module.eval()

    def q_values(self, observation: Nested, mask: Array | None) -> Array:
        """[batch, columns], with -inf for an illegal action."""
        q: Array
        if isinstance(self.module, QTable):
            q = self.module.q.numpy()[self.module.states.index(observation)]
        else:
            with torch.inference_mode():
                output = self.module(to_tensors(observation, self.module.head.weight.device))
                q = to_arrays(self.module.values(output))
        if not np.isfinite(q).all():
            raise NotFinite(
                "The network's values are NaN or infinite. Try a lower algo.lr, or smaller rewards."
            )
        return q if mask is None else np.where(self.legal(mask), q, -np.inf)

    def legal(self, mask: Array) -> Array:
        return self.choices.legal(mask)[:, self.columns]

    def action_of(self, column: Array) -> Nested:
        return self.choices.value(self.columns[column])

    def column_of(self, action: Nested) -> Array:
        return self._column_of[self.choices.index(action)]

    def choose(self, turn: Turn, memory: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        q = self.q_values(turn.observation, turn.mask)
        if not self.samples:
            return self.action_of(q.argmax(1)), None, None
        chances = action_chances(q, self.options.epsilon, self.options.temperature)
        return self.action_of(sample(chances, rng)), None, None

    def value(self, observation: Any, mask: Any = None) -> float:
        turn = self._lone_turn(observation, mask)
        return float(self.q_values(turn.observation, turn.mask).max())

    def blueprint(self) -> dict[str, Any]:
        return self._blueprint.model_dump(mode="json", exclude_none=True)

    def _columns(self, actions: tuple[int, ...] | None) -> Array:
        if actions is None:
            return np.arange(self.choices.count)
        space = self.action_space
        if not (isinstance(space, Discrete) and actions and all(action in space for action in actions)):
            raise InputError(
                f"algo.actions is {list(actions)}, but should list some of the game's actions, {space}."
            )
        return np.unique(self.choices.index(np.array(actions)))
