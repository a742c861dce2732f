"""docs/api.md is held to the code. A name leaves it only with an upgrade step in CHANGELOG.md."""

import inspect
import json
import re
from dataclasses import fields, is_dataclass

import pytest
from tools import TESTS
from typer.main import get_command

import sparring
from sparring.agents.agent import Agent
from sparring.agents.policy_agent import PolicyAgent
from sparring.agents.q_agent import QAgent
from sparring.algorithms.algorithm import Setup
from sparring.algorithms.catalogue import ALGORITHMS
from sparring.cli.main import app
from sparring.competition.leaderboard import Leaderboard
from sparring.core.types import Clock, EnvSpec, Experience
from sparring.datasets.dataset import Dataset
from sparring.evaluation.rollouts import Evaluation
from sparring.experiments.comparison import Comparison
from sparring.experiments.league import Standings
from sparring.experiments.tuning import Tuning
from sparring.interop.onnx.levels import Levels
from sparring.training.events import Event
from sparring.training.summary import Run

PAGE = (TESTS.parent / "docs" / "api.md").read_text("utf-8")
SETTINGS = json.loads((TESTS / "stored" / "format-1" / "expected.json").read_text("utf-8"))["settings"]
OBJECTS = {
    "An agent": Agent,
    "A run": Run,
    "An event": Event,
    "An evaluation": Evaluation,
    "A data set": Dataset,
    "A tuning": Tuning,
    "A comparison": Comparison,
    "Standings": Standings,
    "Levels": Levels,
    "A leaderboard": Leaderboard,
    "`Algorithm`": sparring.Algorithm,
    "`Commands`": sparring.Commands,
    "`setup`": Setup,
    "`setup.spec`": EnvSpec,
    "`clock`": Clock,
    "`experience`": Experience,
    "`setup.q_agent()`": QAgent,
    "`setup.policy_agent()`": PolicyAgent,
}


def listed_under(heading):
    """The entries of the section's block. An indented line carries on the one before it."""
    block = re.search(rf"## {heading}\n.*?```text\n(.*?)```", PAGE, re.DOTALL)[1]
    return re.sub(r"\n +", " ", block).splitlines()


def call(name, function):
    bare = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name not in ("self", "cls")
    ]
    return name + re.sub(r"<function.*?0x\w+>", "…", str(inspect.Signature(bare)))


def usages(command, words):
    if hasattr(command, "commands"):
        return [line for name, each in command.commands.items() for line in usages(each, [*words, name])]
    parts = [
        each.opts[0] if each.param_type_name == "option" else each.name.upper() for each in command.params
    ]
    return [" ".join([*words, *parts])]


def test_the_page_lists_every_function_with_its_arguments():
    things = {name: getattr(sparring, name) for name in sparring.__all__}
    bare = {"Agent", "AgentConfig", "Algorithm", "BudgetSpent", "GamePlugin", "InputError", "Settings"}
    found = [name if name in bare else call(name, thing) for name, thing in things.items()]
    assert sorted(listed_under("Python")) == sorted(found)


def test_the_page_lists_every_command_with_its_flags():
    assert sorted(listed_under("Commands")) == sorted(usages(get_command(app), ["sparring"]))


@pytest.mark.parametrize("title", OBJECTS)
def test_an_object_has_what_the_page_says(title):
    kind, row = OBJECTS[title], re.search(rf"\n\| {re.escape(title)} \|.*\| (.*) \|\n", PAGE)[1]
    given = {each.name for each in fields(kind)} if is_dataclass(kind) else set()
    code = "".join(inspect.getsource(each) for each in kind.__mro__ if each.__module__.startswith("sparring"))
    members = re.findall(r"`(\w+)(\(.*?\))?`", row)
    assert members
    for name, arguments in members:
        if arguments:
            assert call(name, getattr(kind, name)) == name + arguments
        else:
            assert (
                name in given
                or hasattr(kind, name)
                or re.search(rf"self\.{name}\b.* = |\n    {name}: ", code)
            )


def test_no_setting_of_an_algorithm_is_taken_away():
    for name, settings in SETTINGS.items():
        assert set(settings.split()) <= ALGORITHMS[name].Config.model_fields.keys()
