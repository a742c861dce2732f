"""Any folder under sparring/games may be deleted, and the tests about that game then skip."""

import re
from pathlib import Path

import pytest

import sparring

FOLDER = Path(sparring.__file__).parent / "games"
PRESENT = sorted(path.parent.name for path in FOLDER.glob("*/__init__.py"))
# How a command, a recipe or a program in the docs shows that it needs a game.
MENTIONS = {
    "atari": r"ALE/|\bpong\b|\batari\b|\bdemo\b",
    "boards": r"\.pgn|\.\./games",
    "crafter": r"crafter|\bdiamond-|bot:miner|classroom|minerl-2019",
    "hanabi": r"hanab|bot:careful|card_counting|card_features",
    "minatar": r"MinAtar/",
    "minigrid": r"MiniGrid-",
    "popgym": r"popgym-",
    "minerl": r"MineRL\w+-v",
    "skirmish": r"skirmish|bot:(easy|medium|hard|very)",
    "starcraft": r"starcraft|sc2",
}


def games_in(text):
    return [game for game, pattern in MENTIONS.items() if re.search(pattern, text, re.IGNORECASE)]


def is_possible(text):
    return {*games_in(text)} <= {*PRESENT}


def needing(games, *values):
    """A parameter of a test, which is skipped without those games."""
    return pytest.param(*values, marks=pytest.mark.game(*games))
