"""An agent for a game whose seats differ: one member for each role."""

from collections.abc import Sequence
from typing import Any, NoReturn

from numpy.random import Generator
from torch import Tensor, nn

from sparring.agents.agent import Agent
from sparring.core.errors import InputError, unknown
from sparring.core.nested import Nested
from sparring.core.roles import Role, roles_of
from sparring.core.types import EnvSpec, Policy, Turn


class ByRole(Policy):
    """Each policy answers every row, and the game takes the answer of the one whose turn it is."""

    def __init__(self, roles: Sequence[Role], policies: Sequence[Policy]) -> None:
        self.roles, self.policies = roles, policies

    def initial_hidden(self) -> Nested:
        return tuple(policy.initial_hidden() for policy in self.policies)

    def choose(self, turn: Turn, hidden: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        parts = zip(self.roles, self.policies, hidden, strict=True)
        answers = [policy.choose(role.turn(turn), state, rng) for role, policy, state in parts]
        actions, extras, states = zip(*answers, strict=True)
        return actions, extras, states


class TeamAgent(ByRole, Agent):
    kind = "team"

    def __init__(self, spec: EnvSpec, members: Sequence[Agent]) -> None:
        ByRole.__init__(self, roles_of(spec), members)
        Agent.__init__(self, spec)
        self.members, self.module = members, nn.ModuleList(member.module for member in members)

    @property
    def samples(self) -> bool:
        return any(member.samples for member in self.members)

    def member(self, seat: str) -> Agent:
        if seat not in self.spec.cast:
            raise unknown("seat", seat, self.spec.cast)
        return self.members[self.spec.cast[seat]]

    def weights_from(self, source: Agent, name: str) -> dict[str, Tensor]:
        if not isinstance(source, TeamAgent):
            return super().weights_from(source, name)
        return {
            f"{number}.{key}": value
            for number, (ours, theirs) in enumerate(zip(self.members, source.members, strict=True))
            for key, value in ours.weights_from(theirs, name).items()
        }

    def decide(self, observation: Nested, *_: Any) -> NoReturn:
        self._lone_turn(observation, None, None)

    def to_json(self) -> dict[str, Any]:
        members = [member.to_json() for member in self.members]
        return {"kind": self.kind, "samples": self.samples, "cast": self.spec.cast, "members": members}

    def _lone_turn(self, observation: Any, mask: Any, seat: int | None) -> NoReturn:
        seats = list(self.spec.cast)
        raise InputError(
            f"This agent has a network for each kind of seat. Name one of {', '.join(seats)} after its "
            f"folder, as in RUN@seat={seats[0]}."
        )
