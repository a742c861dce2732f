"""The docs are held to the product: their code, commands, files and links."""

import operator
import re
import shlex
import sys
import textwrap
import tomllib
from importlib import import_module
from pathlib import Path

import gymnasium
import pytest
import typer
from built_in import games_in, is_possible, needing
from tools import TESTS
from typer.testing import CliRunner

from sparring.agents import saving
from sparring.algorithms.catalogue import ALGORITHMS
from sparring.cli.main import app
from sparring.competition.rules import RULES, Rules
from sparring.core import documents
from sparring.envs.catalogue import game_ids
from sparring.envs.toys.four_states import FourStates
from sparring.networks.spec.description import NETWORKS, Network
from sparring.training.recipe import Recipe
from sparring.training.resolving import resolve
from sparring.training.written import RECIPES, WrittenRecipe

ROOT = TESTS.parent
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in [*sorted(ROOT.glob("[A-Z]*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
}
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
NEED_THEIR_GAME = {"docs/games/minerl.md", "docs/games/starcraft.md"}
QUICK_PAGES = ["docs/quick-start.md", "docs/guides/two-players.md", "docs/algorithms/hdqfd.md"]
ENDLESS = {"demo", "studio", "play"}  # or waiting for a person
BUDGETS = {
    "train": ["--steps", "100", "--set", "eval.episodes=2", "--set", "eval.every=0"],
    "eval": ["--episodes", "2"],
    "record": ["--episodes", "10"],
}
CLI = typer.main.get_command(app)
GAMES = ROOT / "src" / "sparring" / "games"


@pytest.fixture(autouse=True)
def readers_folder(monkeypatch, plugins):
    """It has the module that the pages leave to the reader, and a Minari root of its own."""
    Path("my_module.py").write_text("import gymnasium, toys\ngymnasium.register('MyGame-v0', toys.Echo)")
    gymnasium.register("Screen-v0", FourStates, kwargs={"observation": "picture"})
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("minari").resolve()))
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(saving, "KINDS", dict(saving.KINDS))
    yield
    sys.modules.pop("my_module", None)
    for name in ("MyGame-v0", "Screen-v0"):
        gymnasium.registry.pop(name, None)


def blocks(page, language):
    return [textwrap.dedent(text) for found, text in FENCE.findall(PAGES[page]) if found == language]


def pages_with(language):
    return [page for page in PAGES if blocks(page, language)]


def commands(page):
    """The words after `sparring`, of each such line in the page's shell blocks whose game is there."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    typed = [shlex.split(line, comments=True) for line in lines]
    return [words[1:] for words in typed if words[:1] == ["sparring"] and is_possible(" ".join(words))]


def prose(page):
    return FENCE.sub("", PAGES[page])


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_of_a_deleted_game(path):
    return path.is_relative_to(GAMES) and not (GAMES / path.relative_to(GAMES).parts[0]).exists()


def command_of(words):
    """The command that the words name, and the rest of them."""
    command = CLI
    while words and hasattr(command, "commands") and words[0].islower() and not words[0].startswith("-"):
        assert words[0] in command.commands, f"There is no command {words[0]}"
        command, words = command.commands[words[0]], words[1:]
    return command, words


def parsed(words):
    """The command's name, and the value of each flag and argument that was given."""
    command, rest = command_of(words)
    values = command.make_context(command.name, list(rest)).params
    given = {param.opts[0]: values.get(param.name) for param in command.params}
    return command.name, {flag: value for flag, value in given.items() if value not in (None, ())}


def listed(value):
    return list(value) if isinstance(value, tuple | list) else [value] * (value is not None)


def check_names(given):
    """Names with an ending or a folder are the reader's own files."""
    shelves = {"recipe": RECIPES, "recipes": RECIPES, "--network": NETWORKS, "--rules": RULES}
    for flag, shelf in shelves.items():
        for name in (str(each).removesuffix("+memory") for each in listed(given.get(flag))):
            assert name in shelf.paths or re.search("[./:]", name), name
    assert set(listed(given.get("--algo"))) <= ALGORITHMS.keys()
    for game in listed(given.get("--env")):
        assert game in game_ids() or re.match("remote|openspiel/|gym/|pettingzoo/|my_module:", game), game


def check_training(given):
    """What `train` checks before it starts. Without the reader's own files, that is the keys alone."""
    flags = {key: given.get(f"--{key}") for key in ("env", "algo", "network", "teacher", "steps")}
    settings = dict(setting.split("=", 1) for setting in given.get("--set", ()))
    overrides = {key: documents.parse(text, key) for key, text in settings.items()}
    recipe = WrittenRecipe.of(given.get("recipe"), overrides, **flags)
    needs_files = "--data" in given or "--init" in given or str(flags["network"]).endswith(".yaml")
    if needs_files or flags["env"] in ("LunarLander-v3", "remote"):  # Box2D or the engine may be missing
        algo = recipe.algo
        assert algo.keys() - {"name"} <= ALGORITHMS[algo.get("name", "bc")].Config.model_fields.keys()
    else:
        resolve(recipe)


def run(words):
    """Of a flag that is given twice, the last counts."""
    budget = BUDGETS.get(words[0], []) + ["--set", "algo.clone_steps=256"] * ("--data" in words)
    done = CliRunner().invoke(app, [*words, *budget], catch_exceptions=False)
    assert done.exit_code == 0, done.output


@pytest.mark.parametrize(
    "page", [needing(games_in("".join(blocks(page, "python"))), page) for page in pages_with("python")]
)
def test_the_python_runs(page):
    text = "\n".join(blocks(page, "python"))
    if "assert" not in text:  # it claims nothing that takes learning
        text = re.sub(r"\bsteps=[\d_]+", "steps=100", text)
    code = compile(text, page, "exec")
    if page not in NEED_THEIR_GAME:
        exec(code, {"__name__": "example"})


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_the_commands_are_understood(page):
    for words in commands(page):
        print("sparring", *words)  # to be shown on a failure
        name, given = parsed(words)
        check_names(given)
        if name == "train":
            check_training(given)


@pytest.mark.parametrize("page", PAGES)
def test_commands_in_the_text_have_the_flags_that_it_gives_them(page):
    for span in re.findall(r"`sparring ([^`]+)`", prose(page)):
        command, rest = command_of(span.split())
        flags = {flag for param in command.params for flag in param.opts + param.secondary_opts}
        assert set(re.findall(r"--[a-z][\w-]*", " ".join(rest))) <= flags | {"--help"}, span


@pytest.mark.parametrize("page", QUICK_PAGES)
def test_the_quick_commands_run(page):
    quick = [words for words in commands(page) if words[0] not in ENDLESS]
    assert quick
    for words in quick:
        run(words)
        if out := parsed(words)[1].get("--out"):
            assert Path(out).exists() or Path("minari", out).exists()


@pytest.mark.parametrize("page", pages_with("yaml"))
def test_the_files_are_read(page):
    for text in filter(is_possible, blocks(page, "yaml")):
        Path("block.yaml").write_text(text, "utf-8")
        content = documents.read(Path("block.yaml"))
        if "frames" in content:
            Rules.from_file("block.yaml", {})
        elif "env" in content:
            resolve(WrittenRecipe.of("block.yaml"))
            for key, choices in content.get("tune", {}).items():
                value = choices["high"] if isinstance(choices, dict) else choices[0]
                resolve(WrittenRecipe.of("block.yaml", {key: value}))
        else:
            Network.named("block.yaml")
            run(
                [
                    "net",
                    "show",
                    "block.yaml",
                    "--env",
                    "Blackjack-v1" if "inputs" in content else "Screen-v0",
                ]
            )


def test_the_extras_that_the_pages_install_exist():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    named = ",".join(re.findall(r'pip install "\.\[(.*?)\]"', "".join(PAGES.values())))
    assert set(named.split(",")) <= extras.keys()


def test_the_toml_is_read():
    assert all(tomllib.loads(text) for page in PAGES for text in blocks(page, "toml"))


def test_every_block_is_of_a_kind_that_is_checked():
    languages = {language for text in PAGES.values() for language, _ in FENCE.findall(text)}
    assert languages <= {"python", "sh", "yaml", "toml", "text"}


@pytest.mark.parametrize("page", PAGES)
def test_the_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)]+)\)", prose(page)) + re.findall(r'(?:src|href)="([^"]+)"', prose(page))
    for link in links:
        if "://" not in link:
            name, _, anchor = link.partition("#")
            target = ((ROOT / page).parent / name).resolve() if name else ROOT / page
            assert target.exists() or is_of_a_deleted_game(target), link
            assert not anchor or anchor in anchors(target.relative_to(ROOT).as_posix()), link


@pytest.mark.parametrize("page", PAGES)
def test_a_name_that_links_to_a_module_is_in_it(page):
    for name, module in re.findall(r"\[`([\w.]+)`\]\([./]*src/([\w/]+)\.py\)", prose(page)):
        operator.attrgetter(name)(import_module(module.replace("/", ".")))


@pytest.mark.parametrize("name", ALGORITHMS)
def test_an_algorithm_has_a_page_with_its_paper_command_curve_and_loss(name):
    text = PAGES[f"docs/algorithms/{name}.md"]
    assert re.search(r"\]\(http.*sparring train [^\n]*--algo " + name + r"\s.*!\[", text, re.DOTALL)
    assert re.search(r"## Loss\n.*\.py\).*## Hyperparameters\n.*## Differences from", text, re.DOTALL)
    assert f"({name}.md)" in PAGES["docs/algorithms/README.md"]


def test_every_setting_and_recipe_is_documented():
    settings = {key for algorithm in ALGORITHMS.values() for key in algorithm.Config.model_fields}
    pages = "".join(text for page, text in PAGES.items() if page.startswith("docs/algorithms/"))
    assert not {key for key in settings if f"`{key}`" not in pages}
    keys = {field.alias or key for key, field in Recipe.model_fields.items()} - {"format"} | {*RECIPES.paths}
    assert not {key for key in keys if f"`{key}" not in PAGES["docs/reference/recipes.md"]}
