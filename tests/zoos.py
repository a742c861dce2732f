"""Small PettingZoo games."""

import threading

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary
from gymnasium.utils import EzPickle
from pettingzoo import AECEnv, ParallelEnv


class Nim(AECEnv):
    """Take 1 or 2 of 7 stones; whoever takes the last one wins. The mask is in the observation."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    possible_agents = ("first", "second")

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def observation_space(self, agent):
        return Dict({"observation": Discrete(8), "action_mask": MultiBinary(2)})

    def action_space(self, agent):
        return Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.stones = list(self.possible_agents), "first", 7
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self.infos = {agent: {} for agent in self.agents}

    def observe(self, agent):
        return {"observation": self.stones, "action_mask": (self.stones >= np.array([1, 2])).astype(np.int8)}

    def step(self, action):
        if self.terminations[mover := self.agent_selection]:
            return self._was_dead_step(action)
        assert action < self.stones
        self.stones -= action + 1
        self.agent_selection = self.agents[mover == "first"]
        if not self.stones:
            self.rewards = {mover: 1, self.agent_selection: -1}
            self.terminations = dict.fromkeys(self.agents, True)
            self._accumulate_rewards()
        return None

    def render(self):
        return np.full((8, 8, 3), 30 * self.stones, np.uint8)


class Abrupt(Nim):
    def step(self, action):
        super().step(action)
        self.agents = self.agents if self.stones else []


class Relay(ParallelEnv):
    """A caller sees a colour, calls, and leaves. Two runners hear it, and then earn 1 each by going there.

    The caller is paid for a true call. The runners may never go to place 2, which is masked in their info.
    """

    possible_agents = ("caller", "runner_0", "runner_1")

    def observation_space(self, agent):
        return Discrete(2) if agent == "caller" else Box(0, 1, (2,))

    def action_space(self, agent):
        return Discrete(2 if agent == "caller" else 3)

    def reset(self, seed=None, options=None):
        self.agents, self.heard = list(self.possible_agents), np.zeros(2, np.float32)
        self.colour = int(np.random.default_rng(seed).integers(2))
        return self.sights(self.agents), self.masks(self.agents)

    def step(self, actions):
        assert 2 not in actions.values()
        is_call = "caller" in actions
        paid = {
            name: float(action == self.colour and is_call == (name == "caller"))
            for name, action in actions.items()
        }
        ended = {name: name == "caller" or not is_call for name in actions}
        if is_call:
            self.heard[actions["caller"]] = 1  # in place, as games do
        self.agents = [name for name in actions if not ended[name]]
        return self.sights(actions), paid, ended, dict.fromkeys(actions, False), self.masks(actions)

    def sights(self, names):
        return {name: self.colour if name == "caller" else self.heard for name in names}

    def masks(self, names):
        return {name: {} if name == "caller" else {"action_mask": np.array([1, 1, 0])} for name in names}


class Sloppy(Relay):
    """It goes on reporting the caller's end, shows a leaver nothing, and gives no masks or infos."""

    def step(self, actions):
        seen, paid, ended, cut, _ = super().step({name: action % 2 for name, action in actions.items()})
        return {name: seen[name] for name in self.agents}, paid, ended | {"caller": True}, cut, {}

    def masks(self, names):
        return {}


class LateMasks(Relay):
    def reset(self, seed=None, options=None):
        return super().reset(seed)[0], {}

    def step(self, actions):
        return super().step({name: action % 2 for name, action in actions.items()})


class Tug(ParallelEnv):
    """Two against one, with the same spaces. Each pulls once, and is paid its team's lead."""

    possible_agents = ("red_0", "red_1", "blue_0")

    def observation_space(self, agent):
        return Discrete(1)

    def action_space(self, agent):
        return Discrete(3)

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return dict.fromkeys(self.agents, 0), {}

    def step(self, actions):
        lead, self.agents = actions["red_0"] + actions["red_1"] - actions["blue_0"], []
        paid = {name: lead if "red" in name else -lead for name in actions}
        return dict.fromkeys(actions, 0), paid, dict.fromkeys(actions, True), {}, {}


class Dealt(Nim):
    """Chance deals from 5 to 7 stones."""

    def reset(self, seed=None, options=None):
        super().reset()
        self.stones = int(np.random.default_rng(seed).integers(5, 8))


class Blind(Nim):
    """Nobody sees how many stones are left, until there is only one."""

    def observe(self, agent):
        return super().observe(agent) | {"observation": 0}


class Pickled(Nim, EzPickle):
    """As PettingZoo's own games are: copy.deepcopy makes a new game of it."""

    def __init__(self):
        EzPickle.__init__(self)
        Nim.__init__(self)


class Locked(Nim):
    def __init__(self):
        super().__init__()
        self.lock = threading.Lock()


class Shallow(Nim):
    def __deepcopy__(self, memo):
        return self


class Together(Tug):
    def step(self, actions):
        seen, paid, *others = super().step(actions)
        return seen, dict.fromkeys(paid, paid["red_0"]), *others
