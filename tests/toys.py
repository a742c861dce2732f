"""Tiny games, each with one awkward property."""

import itertools
import os

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from torch import nn

from sparring.core.types import EnvSpec, Outcome, Turn


class Counter(gymnasium.Env):
    """Shows `first`, `first` + 1, … in one array that it changes in place, and pays `rewards` in turn."""

    observation_space = Box(-1000, 1000, (1,), np.float32)
    action_space = Discrete(2)

    def __init__(self, rewards=(0, 0, 0), truncates=False, first=0):
        self.rewards, self.truncates, self.first = rewards, truncates, first
        self.shown = np.zeros(1, np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.moves = 0
        self.shown[0] = self.first
        return self.shown, {}

    def step(self, action):
        self.moves += 1
        self.shown += 1
        over = self.moves == len(self.rewards)
        return (
            self.shown,
            self.rewards[self.moves - 1],
            over and not self.truncates,
            over and self.truncates,
            {},
        )


class Treadmill(gymnasium.Env):
    """One state that pays 1 a step. With γ = 0.5 it is worth 2 under a time limit, and 1 if it ends."""

    observation_space = Discrete(1)
    action_space = Discrete(1)

    def __init__(self, terminated=False, truncated=True, continuous=False):
        self.ending = terminated, truncated
        if continuous:
            self.action_space = Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, 1.0, *self.ending, {}


class Echo(gymnasium.Env):
    """Pays 1 for naming the cue, in spaces that start at -1. One wrong answer is illegal, and raises."""

    observation_space = Discrete(3, start=-1)
    action_space = Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.moves = 0
        return self.deal()

    def deal(self):
        self.cue = int(self.np_random.integers(-1, 2))
        self.mask = np.arange(3) != (self.cue + 2) % 3
        return self.cue, {"action_mask": self.mask.astype(np.int8)}

    def step(self, action):
        assert action in self.action_space and self.mask[action + 1], f"illegal action {action}"
        reward = float(action == self.cue)
        self.moves += 1
        cue, info = self.deal()
        return cue, reward, False, self.moves == 7, info


class Orders(gymnasium.Env):
    """Nested observations and a nested, masked action. The right order pays 1 in all."""

    observation_space = Dict({"unit": Discrete(2), "place": Tuple([MultiDiscrete([3]), MultiBinary(1)])})
    action_space = Dict({"unit": Discrete(3, start=1), "place": MultiDiscrete([3, 2])})

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.unit, *self.place = self.np_random.integers([2, 3, 2]).tolist()
        return self.observe(), {}

    def observe(self):
        return {"unit": self.unit, "place": (np.array(self.place[:1]), np.array(self.place[1:], np.int8))}

    def action_masks(self):
        return {"unit": [1, 1, 0], "place": (np.arange(3) != (self.place[0] + 1) % 3, np.ones(2))}

    def step(self, action):
        assert (
            action in self.action_space
            and action["unit"] != 3
            and self.action_masks()["place"][0][action["place"][0]]
        )
        reward = (action["unit"] == self.unit + 1) / 2 + (action["place"].tolist() == self.place) / 2
        return self.observe(), float(reward), True, False, {}


class Dots(gymnasium.Env):
    """A colour picture, channels last, with a bright half. Naming the half pays 1."""

    observation_space = Box(0, 255, (12, 12, 3), np.uint8)
    action_space = Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.moves = 0
        return self.deal(), {}

    def deal(self):
        self.half = self.np_random.integers(2)
        picture = self.np_random.integers(50, size=(12, 12, 3), dtype=np.uint8)
        picture[:, 6 * self.half : 6 * self.half + 6] += 200
        return picture

    def step(self, action):
        reward = float(action == self.half)
        self.moves += 1
        return self.deal(), reward, self.moves == 5, False, {}


class Sides(gymnasium.Env):
    """Say whether the bright square is left or right of the dim one, for 50 points."""

    observation_space, action_space = Box(0, 255, (40, 40, 3), np.uint8), Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.side, (y, x) = self.np_random.integers(2), self.np_random.integers(10, 26, size=2)
        self.picture = np.full((40, 40, 3), 60, np.uint8)
        self.picture[y : y + 3, x : x + 3] = 0
        self.picture[y : y + 3, x + 12 * self.side - 6 :][:, :3] = 255
        return self.picture, {}

    def step(self, action):
        return self.picture, 50.0 * (action == self.side), True, False, {}


class Scene(gymnasium.Env):
    """Dots, beside a switch that says whether the bright half or the dark one is to be named."""

    observation_space = Dict({"switch": Discrete(2), "view": Dots.observation_space})

    def __init__(self, continuous=False):
        self.dots, self.action_space = Dots(), Box(0, 1, ()) if continuous else Discrete(2)

    def reset(self, *, seed=None, options=None):
        return self.beside(self.dots.reset(seed=seed)[0]), {}

    def beside(self, view):
        self.switch = int(self.dots.np_random.integers(2))
        return {"view": view, "switch": self.switch}

    def step(self, action):
        view, *rest = self.dots.step(int(action > 0.5) ^ self.switch)
        return self.beside(view), *rest


class OneMove(gymnasium.Env):
    """Shows one of two cues, and pays for one action."""

    observation_space = Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = int(self.np_random.integers(2))
        return self.observe(), {}

    def observe(self):
        return self.cue

    def step(self, action):
        assert action in self.action_space
        return self.observe(), float(self.pay(action)), True, False, {}


class Aim(OneMove):
    action_space = Box(np.float32([0, -3]), np.float32([10, 1]))
    TARGETS = np.array([[7.5, -2], [2.5, 0]])

    def pay(self, action):
        return -abs((action - self.TARGETS[self.cue]) / [10, 4]).sum()


class Huge(OneMove):
    """Its observations have the mean 5,000 and the deviation 100."""

    observation_space = Box(0, 1e4, (1,))

    def __init__(self, continuous):
        self.action_space = Box(0, 1, ()) if continuous else Discrete(2)

    def observe(self):
        return np.float32([4900 + 200 * self.cue])

    def pay(self, action):
        return 1e4 * (1 - abs(action - self.cue))


class Mixed(OneMove):
    observation_space = Box(0, 1, (1,))
    action_space = Dict(
        {
            "gear": Discrete(3, start=1),
            "lights": MultiBinary(2),
            "seats": Box(0, 4, (1,), int),
            "steer": Box(-2, 4, (1,)),
        }
    )

    def observe(self):
        return np.float32([self.cue])

    def action_masks(self):
        return {"gear": [1, 1, 0], "lights": np.ones(4)}

    def pay(self, action):
        assert action["gear"] != 3
        misses = [
            action["gear"] - 2,
            *(action["lights"] - [1, 0]),
            *(action["seats"] - 3),
            *(action["steer"] - 1),
        ]
        return -np.abs(misses).sum()


class Recall(OneMove):
    """The cue has given way to a blank, 2, by the time that it must be named."""

    observation_space = Discrete(3)

    def __init__(self, continuous=False):
        self.action_space = Box(0, 1, ()) if continuous else Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.waited = False
        return super().reset(seed=seed)

    def step(self, action):
        due, self.waited = self.waited, True
        return 2, float(due * (1 - abs(action - self.cue))), due, False, {}


class Lure(OneMove):
    """In state 1, action 0 pays 1 and action 1 pays 9. State 0 leads there, but with action 1 forbidden."""

    action_space = Discrete(2)

    def reset(self, *, seed=None, options=None):
        observation, _ = super().reset(seed=seed)
        return observation, {"action_mask": [1, self.cue]}

    def step(self, action):
        if self.cue:
            return 1, 1.0 + 8 * action, True, False, {}
        return 1, 0.0, False, True, {"action_mask": [1, 0]}


DOTS_NETWORK = {
    "links": [
        {"type": "conv2d", "filters": 4, "kernel": 3, "stride": 2, "activation": "relu"},
        {"type": "conv2d", "filters": 4, "kernel": 3, "activation": "elu"},
        {"type": "flatten"},
    ]
}


class Unrepeatable(Counter):
    """Takes no notice of its seed."""

    def __init__(self):
        super().__init__(rewards=[1] * 50)

    def reset(self, *, seed=None, options=None):
        self.first = int.from_bytes(os.urandom(3)) / 2**24
        return super().reset(seed=seed)


class Spoiled(Counter):
    """Goes wrong, in the way that `fault` names, on that step."""

    def __init__(self, fault, step=300):
        super().__init__()
        self.fault, self.countdown = fault, itertools.count(step - 1, -1)

    def step(self, action):
        observation, reward, *rest = super().step(action)
        if next(self.countdown) == 0:
            if self.fault == "crash":
                raise ZeroDivisionError("a bug in the game")
            if self.fault == "exit":
                os._exit(7)
            observation = {"observation": np.array([np.nan]), "shape": np.zeros(2)}.get(
                self.fault, observation
            )
            reward = {"reward": np.nan, "huge": 1e30}.get(self.fault, reward)
        return observation, reward, *rest


class Chatty(Counter):
    def step(self, action):
        print("a step")
        return super().step(action)


class Nim:
    """Two seats take turns to remove 1 or 2 of 7 stones, and whoever takes the last one wins.

    It is a batched game in its own right. The first seat wins by always leaving a multiple of 3.
    """

    def __init__(self, copies):
        self.spec = EnvSpec(Discrete(8), Discrete(2, start=1), copies, seats=2, masked=True, time_limit=7)
        self.copies = np.arange(copies)

    def start(self, seed):
        self.stones, self.moves = np.full(len(self.copies), 7), np.zeros(len(self.copies), int)
        return self.turn()

    def turn(self):
        mask = self.stones[:, None] >= [1, 2]
        return Turn(2 * self.copies + self.moves % 2, self.moves < 2, self.stones.copy(), mask)

    def send(self, action):
        assert (action <= self.stones).all()
        self.stones -= action

    def recv(self):
        over = self.stones == 0
        ended = over.repeat(2)
        won = np.arange(len(ended)) % 2 == (self.moves % 2).repeat(2)
        streams = np.flatnonzero(ended)
        final = Turn(streams, streams < 0, np.zeros_like(streams), np.zeros((len(streams), 2), bool))
        self.stones, self.moves = np.where(over, 7, self.stones), np.where(over, 0, self.moves + 1)
        return self.turn(), Outcome(np.where(won, 1.0, -1.0) * ended, ended, np.zeros_like(ended), final)

    def state(self):
        return {"stones": self.stones, "moves": self.moves}

    def restore(self, state):
        self.stones, self.moves = state["stones"], state["moves"]
        return self.turn()

    def close(self):
        pass


class NoisyTorso(nn.Sequential):
    """For CartPole. It has running statistics, and draws on PyTorch's global generator."""

    def __init__(self):
        super().__init__(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Dropout(0.2))


for game in (Counter, Treadmill, Echo, Orders, Dots, Unrepeatable, Spoiled, Chatty):
    gymnasium.register(f"{game.__name__}-v0", entry_point=game)


class Errand(gymnasium.Env):
    """Three paid steps round a ring, with a coin on the way. One action is illegal at each place."""

    observation_space = Dict(place=Discrete(3), inventory=Dict(coin=Discrete(2)))

    def __init__(self, ending="truncated", continuous=False):
        self.ending, self.action_space = ending, Box(-1, 1, (1,)) if continuous else Discrete(3)

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return self.seen()

    def seen(self):
        info = {"action_mask": np.arange(3) != self.place} if isinstance(self.action_space, Discrete) else {}
        return {"place": self.place, "inventory": {"coin": int(self.place == 2)}}, info

    def step(self, action):
        assert action in self.action_space and (np.ndim(action) or action != self.place)
        self.place = (self.place + 1) % 3
        flags = (not self.place and self.ending in (each, "both") for each in ("terminated", "truncated"))
        return self.seen()[0], 1.0, *flags, self.seen()[1]


class Telling(Counter):
    def step(self, action):
        info = {
            "is_success": np.bool_(True),
            "moves": self.moves + 1,
            "score": 7,
            "=1+1": 1,
            "nan": np.nan,
            "word": "a",
        }
        return *super().step(action)[:4], info
