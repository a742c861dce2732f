"""Each example runs as a script and learns, and the commands in its docstring work."""

import re
import runpy
import shutil
import sys

import gymnasium
import pytest
from tools import TESTS
from typer.testing import CliRunner

from sparring.cli.main import app

EXAMPLES = TESTS.parent / "examples"
LEAST_SCORES = {
    "batched_game.py": 400,
    "own_game.py": 1,
    "own_torso.py": 200,
    "own_algorithm.py": 3.9,
    "own_surrogate.py": 100,
}
each_example = pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)


@pytest.fixture(autouse=True)
def forgetting_the_game():
    yield
    for name in ("Catch-v0", "Poles-v0"):
        gymnasium.registry.pop(name, None)


@each_example
def test_it_learns(path, capsys):
    runpy.run_path(str(path), run_name="__main__")
    assert float(re.search(r"Score (\S+)", capsys.readouterr().out)[1]) >= LEAST_SCORES[path.name]


@each_example
def test_its_commands_work(path, monkeypatch):
    shutil.copy(path, ".")
    monkeypatch.setattr(sys, "path", list(sys.path))
    lines = re.findall(r"sparring (.*)", path.read_text("utf-8").split('"""')[1])
    assert lines
    for line in lines:
        budget = " --steps 64 --set eval.episodes=2" * line.startswith("train")
        done = CliRunner().invoke(app, line + budget, catch_exceptions=False)
        assert done.exit_code == 0, done.output


def test_an_algorithm_takes_under_60_lines():
    assert len((EXAMPLES / "own_algorithm.py").read_text("utf-8").splitlines()) < 60
