"""The docs' examples run, and their tables keep up with the code."""

import re

import pytest
from tools import TESTS

from sparring.algorithms.catalogue import ALGORITHMS
from sparring.training.drafts import RECIPES
from sparring.training.recipe import Recipe

DOCS = TESTS.parent / "docs"


def page(name):
    return (DOCS / name).read_text("utf-8")


@pytest.mark.parametrize("name", ["tutorial.md", "commands.md", "several-seats.md", "data.md", "strategy.md"])
def test_the_examples_run(name):
    code = "\n".join(re.findall(r"```python\n(.*?)```", page(name), re.DOTALL))
    assert "assert" in code
    exec(compile(code, name, "exec"), {"__name__": "example"})


def test_every_setting_and_recipe_is_documented():
    settings = {key for algorithm in ALGORITHMS.values() for key in algorithm.Config.model_fields}
    pages = "".join(path.read_text("utf-8") for path in (DOCS / "algorithms").iterdir())
    assert not {key for key in settings if f"`{key}`" not in pages}
    assert not {name for name in ALGORITHMS if f"--algo {name}" not in pages}
    keys = {*Recipe.model_fields, *RECIPES.paths} - {"format"}
    assert not {key for key in keys if f"`{key}" not in page("recipes.md")}
