"""A tiny game of units, declared as a user would."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box

import sparring

FUNCTIONS = {
    "wait": [],
    "train": ["repeat"],
    "move": ["queued", "units", "target_place"],
    "attack": ["units", "target_unit"],
}
SOLDIER, WORKER, ENEMY = 1, 2, 3


def spaces(rows=4, selected=2, side=2, delays=2):
    commands = sparring.Commands(
        FUNCTIONS, rows=rows, selected=selected, grid=(side, side), delays=delays, repeats=2
    )
    seen = sparring.three_streams(
        commands,
        scalars=Box(0, 9, (2,)),
        unit=Box(0, 9, (1,), np.uint8),
        kinds=3,
        planes=Box(0, 1, (1, side, side), np.uint8),
    )
    return seen, commands


class Drill(gymnasium.Env):
    """Four orders. The soldier should attack any enemy, and otherwise the worker go to the flag."""

    observation_space, action_space = spaces(side=4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = 4
        return self._next(), {}

    def step(self, action):
        wanted = right_command(self.seen)
        used = ["function", *self.action_space.functions[list(FUNCTIONS)[wanted["function"]]]]
        self.left -= 1
        return (
            self._next(),
            float(all(np.array_equal(action[part], wanted[part]) for part in used)),
            not self.left,
            False,
            {},
        )

    def _next(self):
        rng, flag = self.np_random, np.zeros(16, np.uint8)
        kinds = rng.permutation([SOLDIER, WORKER, rng.choice([0, ENEMY]), 0]).astype(np.int16)
        flag[rng.integers(16)] = 1
        self.seen = {
            "scalars": np.array([self.left, 0], np.float32),
            "units": rng.integers(10, size=(4, 1), dtype=np.uint8),
            "kinds": kinds,
            "places": rng.integers(4, size=(4, 2), dtype=np.int16),
            "selectable": np.isin(kinds, [SOLDIER, WORKER]).astype(np.int8),
            "planes": flag.reshape(1, 4, 4),
            "functions": np.ones(4, np.int8),
        }
        return self.seen


def right_command(seen):
    row, command = seen["kinds"].tolist().index, Drill.action_space.command
    if ENEMY in seen["kinds"]:
        return command("attack", 2, [row(SOLDIER)], target_unit=row(ENEMY))
    return command("move", 1, [row(WORKER)], target_place=seen["planes"].argmax())


gymnasium.register("Drill-v0", entry_point=Drill)
