"""Players that follow rules written by hand, and learn nothing. A game's plug-in offers its own."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from sparring.agents.agent import Agent
from sparring.agents.own_bot import OwnBot
from sparring.core import limits
from sparring.core.errors import InputError, unknown
from sparring.core.imports import import_extra
from sparring.core.nested import Nested
from sparring.core.plugins import all_plugins
from sparring.core.types import EnvSpec, Turn
from sparring.envs.spiel import is_state

RANDOM, PREFIX = "random", "bot:"


class RandomAgent(Agent):
    """Any legal action, each equally likely. It plays every game."""

    kind, samples = RANDOM, True

    def choose(self, turn: Turn, hidden: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        return self.codec.random(len(turn), turn.mask, rng), None, None


class Bot(Agent):
    """The base of a bot that chooses for a whole batch at once, or has a hidden state."""

    kind = "bot"

    def __init__(self, spec: EnvSpec, name: str) -> None:
        super().__init__(spec)
        self.name = name

    def wrong_game(self, own: str) -> InputError:
        return InputError(f"{self.name} plays {own}, but this game has {self.spec.in_brief}.")


class MCTS(Bot):
    """OpenSpiel's tree search on random playouts, with that many simulations a move. Any number will do."""

    samples = True
    UCT_C, MEGABYTES = 2.0, 500

    def choose(self, turn: Turn, hidden: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        if turn.position is None or not is_state(turn.position[0]):
            raise InputError("bot:mcts plays OpenSpiel's games of perfect information.")
        pyspiel, actions = import_extra("pyspiel", "openspiel"), []
        simulations = int(self.name.rpartition("-")[2])
        for state in turn.position:
            playouts = pyspiel.RandomRolloutEvaluator(1, int(rng.integers(2**31)))
            seed = int(rng.integers(2**31))
            bot = pyspiel.MCTSBot(
                state.get_game(), playouts, self.UCT_C, simulations, self.MEGABYTES, True, seed, False
            )
            actions.append(bot.step(state))
        return np.array(actions), None, None


def listed_bots() -> dict[str, str]:
    """Each with the first line of its docstring."""
    about = {RANDOM: RandomAgent.__doc__, **{f"{PREFIX}mcts-{count}": MCTS.__doc__ for count in (100, 1000)}}
    for plugin in all_plugins():
        for name, bot in plugin.bots.items():
            try:
                about[PREFIX + name] = plugin.load(bot).__doc__
            except InputError as error:  # one broken plug-in must not hide the others
                about[PREFIX + name] = str(error)
    return {name: (text or "").partition("\n")[0] for name, text in about.items()}


def is_named(agent: object, name: str) -> bool:
    """A built-in name in any letter case, unless a folder is spelled so."""
    return isinstance(agent, str) and (agent == name or (agent.lower() == name and not Path(agent).exists()))


def is_built_in(agent: object) -> bool:
    return is_named(agent, RANDOM) or (isinstance(agent, str) and agent.lower().startswith(PREFIX))


def find_bot(name: str) -> Callable[[EnvSpec], Agent]:
    offered = {
        PREFIX + key: (plugin, lazy)
        for plugin in all_plugins()
        for key, lazy in (*plugin.bots.items(), *plugin.ladder.items())
    }
    if name not in offered:
        name = next((each for each in offered if each.lower() == name.lower()), name.lower())
    if name == RANDOM:
        return RandomAgent
    if found := re.fullmatch(rf"{PREFIX}mcts-(\d{{1,9}})", name):
        if not 2 <= int(found[1]) <= limits.PLAYOUTS:
            raise InputError(f"{name} should have from 2 to {limits.PLAYOUTS:,} simulations.")
        return partial(MCTS, name=name)
    if name not in offered:
        raise unknown("bot", name, [*listed_bots(), *offered])
    bot = offered[name][0].load(offered[name][1])
    is_agent = isinstance(bot, type) and issubclass(bot, Bot)
    return partial(bot, name=name) if is_agent else partial(OwnBot, name=name, bot=bot)
