"""Train game-playing agents in minutes on the computer you already have."""

import os
import re
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sparring.core.errors import BudgetSpent as BudgetSpent
from sparring.core.errors import InputError as InputError

# PyTorch's threads otherwise spin for milliseconds, on the very core that a sibling needs once another
# program has taken the second. It is read when PyTorch is first imported.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "300")

# Imported at first use, so that `sparring --help` doesn't wait for PyTorch.
if TYPE_CHECKING:
    from sparring.agents.agent import Agent as Agent
    from sparring.agents.agent import AgentConfig as AgentConfig
    from sparring.agents.saving import load as load
    from sparring.agents.saving import register_agent as register_agent
    from sparring.agents.spiel_bot import spiel_bot as spiel_bot
    from sparring.agents.spiel_policy import spiel_policy as spiel_policy
    from sparring.algorithms.algorithm import Algorithm as Algorithm
    from sparring.competition.competing import compete as compete
    from sparring.core.commands import Commands as Commands
    from sparring.core.commands import three_streams as three_streams
    from sparring.core.plugins import GamePlugin as GamePlugin
    from sparring.core.settings import Settings as Settings
    from sparring.datasets.arrays import dataset as dataset
    from sparring.envs.old_gym import OldGym as OldGym
    from sparring.evaluation.episodes import evaluate as evaluate
    from sparring.evaluation.recording import record as record
    from sparring.evaluation.video import watch as watch
    from sparring.experiments.comparing import compare as compare
    from sparring.experiments.ladder import ladder as ladder
    from sparring.experiments.league import league as league
    from sparring.experiments.tuning import tune as tune
    from sparring.interop.onnx.export import export as export
    from sparring.interop.onnx.levels import levels as levels
    from sparring.training.checking import check as check
    from sparring.training.plots import plot as plot
    from sparring.training.runs import resume as resume
    from sparring.training.runs import train as train

    __version__: str

# The imports above are the one list of public names.
_IMPORTS = re.findall(r"from (sparring\S+) import (\w+) as", Path(__file__).read_text("utf-8"))
_MODULES = {name: module for module, name in _IMPORTS}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)  # which is that of pyproject.toml
    if name not in _MODULES:
        raise AttributeError(f"module 'sparring' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
