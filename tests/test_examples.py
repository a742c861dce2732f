"""Each example runs as a script, and learns."""

import re
import runpy

import pytest
from tools import TESTS

EXAMPLES = TESTS.parent / "examples"
LEAST_SCORES = {"own_game.py": 1, "own_torso.py": 200, "own_algorithm.py": 3.9}


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_it_learns(path, capsys):
    runpy.run_path(str(path), run_name="__main__")
    assert float(re.search(r"Score (\S+)", capsys.readouterr().out)[1]) >= LEAST_SCORES[path.name]


def test_an_algorithm_takes_under_60_lines():
    assert len((EXAMPLES / "own_algorithm.py").read_text("utf-8").splitlines()) < 60
