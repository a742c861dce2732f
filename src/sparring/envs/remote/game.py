"""The agents of one or more processes, as one batch."""

import os
import random
import shlex
from contextlib import ExitStack
from typing import cast

import numpy as np
from gymnasium.spaces import Dict

from sparring.core import nested
from sparring.core.errors import GameFailed, InputError
from sparring.core.nested import Array, Nested
from sparring.core.seeds import derive
from sparring.core.types import MASK, EnvSpec, Outcome, State, Turn, shows_mask
from sparring.envs.checked import checked_actions
from sparring.envs.config import EnvConfig
from sparring.envs.facts import numbers_in
from sparring.envs.ignoring import without
from sparring.envs.remote.connection import Connection
from sparring.envs.remote.messages import EnvInfo, Reply

HANDSHAKE = {"type": "handshake", "major_version": "0", "minor_version": "7"}
DEFAULT_PORT = 11008
SEEDS = 2**31  # every language has whole numbers up to this
NO_PICTURES = "A game in another process draws itself. Run `sparring eval`, and watch its window."
TRUNCATED, FINAL = "truncated", "final_obs"  # keys of an agent's info, beside its mask


class RemoteGame:
    """The observation that comes with `done` is the first of that agent's next episode."""

    def __init__(self, settings: EnvConfig) -> None:
        with ExitStack() as cleanup:
            self._connections = _connect(settings, cleanup)
            infos = [EnvInfo.of(each.receive("env_info")) for each in self._connections]
            if any(each != infos[0] for each in infos):
                raise GameFailed("The copies of the game differ in their 'env_info' messages.")
            self._info = info = infos[0]
            seen, ignored = without(info.observation_space, settings.ignore)
            self._space = cast(Dict, seen)
            self._actions = checked_actions(info.action_space, settings.name)
            is_masked = shows_mask(self._space) or any(MASK in each for each in self._reset(0)[0].infos)
            self.spec = EnvSpec(
                self._space,
                info.action_space,
                info.agents * len(infos),
                masked=is_masked and self._actions.mask_width > 0,
                ignored=ignored,
                batched=True,
            )
            self.close = cleanup.pop_all().close

    def start(self, seed: int) -> Turn:
        self._seed, self._steps = seed, 0
        return self._show(self._reset(seed), np.ones(self.spec.copies, bool))

    def send(self, action: Nested) -> None:
        columns = (action[name].tolist() for name in self._info.action_space)
        rows = [dict(zip(self._info.action_space, each, strict=True)) for each in zip(*columns, strict=True)]
        for number, connection in enumerate(self._connections):
            first = number * self._info.agents
            connection.send({"type": "action", "action": rows[first : first + self._info.agents]})

    def recv(self) -> tuple[Turn, Outcome]:
        replies, before = self._replies("step"), self._shown
        reward, done = (np.concatenate([each.numbers(key) for each in replies]) for key in ("reward", "done"))
        if self._info.is_godots and not self._steps and done.all():
            reward = done = np.zeros_like(done)  # many such games answer a reset by ending the old episode
        ended, self._steps = done != 0, self._steps + 1
        turn, truncated = self._show(replies, ended), np.zeros_like(ended)
        if not ended.any():
            return turn, Outcome(reward, ended, truncated)
        final, facts = before[ended], []  # the observation before the last is the nearest that is known
        final.first[:] = False
        for row, stream in enumerate(final.stream.tolist()):
            reply, agent = replies[stream // self._info.agents], stream % self._info.agents
            info = reply.infos[agent]
            truncated[stream] = info.get(TRUNCATED) in (True, 1)
            facts.append(numbers_in({key: value for key, value in info.items() if key != TRUNCATED}))
            if info.get(FINAL):
                last = reply.batch([info[FINAL]], self._space, f"info[{agent}].{FINAL}".format)
                nested.put(final.observation, [row], last)
        return turn, Outcome(reward, ended & ~truncated, truncated, final, facts=tuple(facts))

    def state(self) -> State:
        return {"seed": derive(self._seed, self._steps)}

    def restore(self, state: State) -> Turn:
        return self.start(state["seed"])

    def picture(self) -> Array:
        raise InputError(NO_PICTURES)

    def _reset(self, seed: int) -> list[Reply]:
        for number, connection in enumerate(self._connections):
            connection.send({"type": "reset", "seed": derive(seed, number) % SEEDS})
        return self._replies("reset")

    def _replies(self, kind: str) -> list[Reply]:
        return [Reply(each.receive(kind), self._info.agents) for each in self._connections]

    def _show(self, replies: list[Reply], first: Array) -> Turn:
        seen = [each.observations(self._space) for each in replies]
        mask = np.concatenate([*map(self._masks, replies, seen)]) if self.spec.masked else None
        if mask is None and self._actions.mask_width:
            for reply in (reply for reply in replies if any(MASK in each for each in reply.infos)):
                raise reply.fault("info", f"has an {MASK}, but had none after a reset. Send one there too")
        self._shown = Turn(np.arange(len(first)), first, nested.concatenate(seen), mask)
        return self._shown

    def _masks(self, reply: Reply, seen: dict[str, Array]) -> Array:
        masks = []
        for agent, info in enumerate(reply.infos):
            place = f"info[{agent}].{MASK}" if MASK in info or MASK not in seen else f"obs[{agent}].{MASK}"
            if (given := info.get(MASK, seen[MASK][agent] if MASK in seen else None)) is None:
                raise reply.fault(place, "is missing")
            try:
                masks.append(self._actions.flat_mask(given))
            except InputError as error:
                raise reply.fault(place, f"is wrong. {str(error).rstrip('.')}") from None
            if not (masks[-1].any() or self._actions.n_continuous):
                raise reply.fault(place, "allows no action")
        return self._actions.playable(np.array(masks))


def _connect(settings: EnvConfig, cleanup: ExitStack) -> list[Connection]:
    """The arguments are those that Godot RL Agents gives a game."""
    words, connections = _words_of(settings.command), []
    if settings.wrappers:
        raise InputError(f"env.wrappers are for games in Python, and {settings.name} is none. Remove them.")
    if not words and settings.copies > 1:
        raise InputError(
            "env.copies counts the processes to start, so it needs env.command. Or add agents to one."
        )
    for number in range(settings.copies):
        port = settings.port + number if settings.port else 0 if words else DEFAULT_PORT
        connections.append(connection := Connection(port, settings.timeout))
        cleanup.callback(connection.close)
        if words:
            arguments = {"port": connection.port, "env_seed": random.randrange(SEEDS), **settings.kwargs}
            connection.launch([*words, *(f"--{key}={value}" for key, value in arguments.items())])
    for connection in connections:
        connection.accept()
        connection.send(HANDSHAKE)
        connection.send({"type": "env_info"})
    return connections


def _words_of(command: str | list[str] | None) -> list[str]:
    if not isinstance(command, str):
        return command or []
    try:  # on Windows a backslash is part of a path
        return shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise InputError(f"env.command cannot be split into words: {error}.") from None
