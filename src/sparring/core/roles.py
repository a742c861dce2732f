"""Games whose seats differ in their spaces. Seats with equal spaces have one *role*.

To everything but the agent and the algorithm of a role, such a game is an ordinary one: its observation
and its action are tuples with a part for each role, and the parts of the roles not moving are blank.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from gymnasium.spaces import Tuple

from sparring.core.codec import Codec
from sparring.core.nested import Array
from sparring.core.types import EnvSpec, Experience, Turn


def joined(roles: Sequence[EnvSpec], cast: dict[str, int]) -> EnvSpec:
    """`cast` has the name of each seat, in order, with the number of its role."""
    if len(roles) == 1:
        return roles[0]
    return replace(
        roles[0],
        observation_space=Tuple([role.observation_space for role in roles]),
        action_space=Tuple([role.action_space for role in roles]),
        frame_space=roles[0].frame_space and Tuple([role.frame_space for role in roles]),  # type: ignore[misc]
        masked=any(role.masked for role in roles),
        roles=tuple(roles),
        cast=cast,
        origins={(n, *path): origin for n, role in enumerate(roles) for path, origin in role.origins.items()},
    )


class Role:
    """One role's share of what passes between the game and all of them."""

    def __init__(self, spec: EnvSpec, number: int) -> None:
        self.spec, self.number = spec.roles[number], number
        self.name = next(seat for seat, role in spec.cast.items() if role == number)
        self.seats = np.array(list(spec.cast.values())) == number
        widths = [Codec(role.action_space).mask_width for role in spec.roles]
        self._flags = slice(sum(widths[:number]), sum(widths[: number + 1]))

    def turn(self, whole: Turn) -> Turn:
        """All the rows, the blank ones too."""
        return replace(whole, observation=whole.observation[self.number], mask=self._mask(whole.mask))

    def experience(self, whole: Experience) -> Experience:
        """The rows of its own seats alone."""
        names = ("observation", "action", "extras", "next_observation")
        parts = {name: getattr(whole, name)[self.number] for name in names}
        own = replace(whole, **parts, mask=self._mask(whole.mask), next_mask=self._mask(whole.next_mask))
        return own[self.seats[whole.stream % len(self.seats)]]

    def _mask(self, whole: Array | None) -> Array | None:
        return whole[:, self._flags] if whole is not None and self._flags.stop > self._flags.start else None


def roles_of(spec: EnvSpec) -> list[Role]:
    return [Role(spec, number) for number in range(len(spec.roles))]


def sides_of(spec: EnvSpec) -> dict[str, Array]:
    """Its roles or else its teams, if any, by the names of their first seats, with a flag for each seat."""
    teams = {name: np.isin(np.arange(spec.seats), seats) for name, seats in spec.teams.items()}
    return {role.name: role.seats for role in roles_of(spec)} or teams
