"""Any PettingZoo game as one whose seats take turns. Those of a parallel game choose unseen by each other."""

import warnings
from collections.abc import Collection
from typing import Any

from sparring.core.errors import InputError
from sparring.core.imports import import_extra

BySeat = dict[Any, Any]


def taking_turns(env: Any, name: str) -> Any:
    zoo = import_extra("pettingzoo", "pettingzoo")
    if not isinstance(env, zoo.AECEnv | zoo.ParallelEnv) or not getattr(env, "possible_agents", None):
        raise InputError(
            f"{name} made a {type(env).__name__}, but it must make an AECEnv or a ParallelEnv "
            "that has possible_agents."
        )
    if isinstance(env, zoo.ParallelEnv):
        with warnings.catch_warnings(action="ignore"):  # about attributes that are optional
            env = zoo.utils.conversions.parallel_to_aec_wrapper(Tidied(_with_defaults(env)))
    return _with_defaults(env)


def _with_defaults(env: Any) -> Any:
    for attribute, default in (("metadata", {}), ("render_mode", None)):
        if not hasattr(env, attribute):
            setattr(env, attribute, default)
    return env


def refuse_late_rewards(rewards: BySeat, present: Collection[Any]) -> None:
    """The episode of a seat that has left is over, so nothing could learn from such a reward."""
    for seat, reward in rewards.items():
        if seat not in present and reward:
            raise InputError(
                f"The game paid {reward} to {seat}, which has left it. Pay a seat in the step that ends its "
                "episode, or keep it in agents until the game is over."
            )


class Tidied:
    """A parallel game that reports on exactly the seats that were in it, or have just joined it."""

    def __init__(self, env: Any) -> None:
        self._env = env

    def __getattr__(self, name: str) -> Any:
        return getattr(self._env, name)

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[BySeat, BySeat]:
        observations, infos = self._env.reset(seed=seed, options=options)
        self.agents, self._known = list(self._env.agents), set(self._env.agents)
        self._observations = {seat: observations[seat] for seat in self.agents}
        return self._observations, {seat: infos.get(seat, {}) for seat in self.agents}

    def step(self, actions: BySeat) -> tuple[BySeat, ...]:
        observations, *reports = self._env.step(actions)
        seats = [*self.agents, *(seat for seat in self._env.agents if seat not in self._known)]
        refuse_late_rewards(reports[0], seats)
        rewards, terminated, truncated, infos = (
            {seat: report.get(seat, default) for seat in seats}
            for report, default in zip(reports, (0.0, False, False, {}), strict=True)
        )
        for seat in seats:
            terminated[seat] = terminated[seat] or not (truncated[seat] or seat in self._env.agents)
        self.agents = [seat for seat in seats if not (terminated[seat] or truncated[seat])]
        self._known = {*self.agents, *self._env.agents}
        seen = self._observations | observations  # a seat that leaves may be shown nothing new
        self._observations = {seat: seen[seat] for seat in seats}
        return self._observations, rewards, terminated, truncated, infos
