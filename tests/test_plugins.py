"""Games are plug-ins: a package can add one, any built-in one can be deleted, and none is loaded unasked."""

import json
import os
import pkgutil
import re
import shlex
import subprocess
import sys
import textwrap
import tomllib
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import gymnasium
import pytest
from built_in import FOLDER, PRESENT
from tools import TESTS, command, in_a_child, train

import sparring
from sparring import GamePlugin, InputError
from sparring.core import plugins as registry
from sparring.datasets.dataset import Dataset
from sparring.datasets.importing import import_games
from sparring.envs.catalogue import describe_game
from sparring.envs.config import EnvConfig

EXAMPLE = TESTS.parent / "examples" / "game_package"
QUICK = ["--steps", 64, "--set", "eval.episodes=2"]


@pytest.fixture
def install(plugins, monkeypatch):
    """Puts a package's metadata on the path, as pip would."""

    def install(name, entry_points, modules=()):
        Path(f"site/{name}-1.dist-info").mkdir(parents=True)
        Path(f"site/{name}-1.dist-info/METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        lines = "".join(f"{key} = {module}\n" for key, module in entry_points.items())
        Path(f"site/{name}-1.dist-info/entry_points.txt").write_text(f"[sparring.games]\n{lines}")
        for path, text in dict(modules).items():
            Path("site", path).parent.mkdir(exist_ok=True)
            Path("site", path).write_text(textwrap.dedent(text))
        monkeypatch.syspath_prepend(Path("site").resolve())
        registry._discover.cache_clear()

    yield install
    for name, module in [*sys.modules.items()]:
        if str(Path("site").resolve()) in (vars(module).get("__file__") or ""):
            del sys.modules[name]


def test_the_example_adds_a_game_and_a_bot_through_its_entry_point(install):
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text("utf-8"))["project"]
    code = (EXAMPLE / "guessing_game.py").read_text("utf-8")
    install("guessing_game", project["entry-points"]["sparring.games"], {"guessing_game.py": code})
    said = {}
    for words in map(shlex.split, re.findall(r"^sparring (.*)", code, re.MULTILINE)):
        done = command(*words, *QUICK * (words[0] == "train"), "--json")
        assert done.returncode == 0, done.stderr
        said[words[0]] = json.loads(done.stdout)
    assert "bot:halver" in said["list"]["bots"]
    assert min(said["eval"]["returns"]) == -3
    assert "gamma: 1" in Path(said["train"]["run"], "recipe.yaml").read_text()


MAZE = {
    "maze/__init__.py": """
        import gymnasium, sparring
        gymnasium.register("example/Maze-v0", "toys:Echo")
        sparring.GamePlugin(
            __name__,
            envs=["example/Maze-v0"],
            describe=".parts:describe",
            recipe="maze",
            bots={"last": ".parts:last"},
            features={"twice": (".parts:size", ".parts:Twice")},
            importer=".parts:Logs",
        ).register()
    """,
    "maze/parts.py": """
        from dataclasses import replace
        import numpy as np, torch
        from gymnasium.spaces import Discrete
        from sparring.datasets.episodes import PEOPLE, Episode, DatasetSchema, anonymous
        from sparring.datasets.importers.importer import Importer
        from sparring.datasets.matches import Match

        def describe(spec):
            return replace(spec, fps=3)

        def last(observation, mask):
            return np.flatnonzero(mask)[-1]

        def size(space):
            return 2 * space.shape[0]

        class Twice(torch.nn.Module):
            def __init__(self, space):
                super().__init__()

            def forward(self, observation):
                return observation.float().repeat(1, 2)

        class Logs(Importer):
            format = "a log of the maze"

            def recognises(self, file):
                return file.opening[:1] == ['{"maze": 1}']

            def read(self, path):
                episode = Episode(np.array([0, 1]), np.array([1]), np.ones(1), True, about=anonymous(PEOPLE))
                return Match(DatasetSchema(Discrete(2), Discrete(2)), [episode])
    """,
    "maze/recipes/maze.yaml": "# For the maze.\nalgo: pqn\n",
    "maze/networks/double.yaml": "inputs: {both: twice}\nlinks: [{type: input, input: both}, flatten]\n",
}


def test_a_package_offers_what_a_built_in_game_does_and_is_imported_only_when_needed(install):
    install("maze", {"maze": "maze"}, MAZE)
    train(env="CartPole-v1", steps=8)
    assert "maze" in sys.modules and "maze.parts" not in sys.modules
    assert describe_game(EnvConfig(id="example/Maze-v0"), None).fps == 3
    assert "name: pqn" in (train(env="example/Maze-v0", steps=8).path / "recipe.yaml").read_text()
    assert train(env="CartPole-v1", algo="ppo", network="double", steps=8).agent.actor.head.in_features == 8
    data = sparring.record("bot:last", env="openspiel/tic_tac_toe", episodes=1, out="played")
    assert next(data.read([0])).actions.tolist() == [8, 6, 4, 2]
    Path("log.json").write_text('{"maze": 1}')
    assert import_games(["log.json"], "imported")[0].steps == 1


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("import no_such_thing", "No module named 'no_such_thing'"),
        ("raise SystemExit", "sys.exit"),
        ("import sparring\nsparring.GamePlugin(__name__, bot={})", "unexpected keyword argument 'bot'"),
        ("import sparring\nsparring.GamePlugin(__name__, bots={'locksmith': id}).register()", "Rename it"),
    ],
)
def test_a_broken_package_is_named_and_left_out(code, reason, install, caplog):
    install("broken_games", {"broken": "broken"}, {"broken.py": code})
    assert sparring.evaluate("bot:locksmith", env="sparring/KeyDoor-v0", episodes=2).mean == 1
    assert reason in caplog.text and "the package broken_games" in caplog.text


def test_a_part_that_cannot_be_loaded_names_its_plug_in(plugins):
    GamePlugin(__name__, bots={"lost": "toys:nowhere"}).register()
    with pytest.raises(InputError, match="test_plugins cannot load 'toys:nowhere'"):
        sparring.evaluate("bot:lost", env="CartPole-v1")
    assert "cannot load 'toys:nowhere'" in command("list", "bots").stdout


def test_every_part_of_every_built_in_game_loads():
    for plugin in registry.all_plugins():
        hooks = plugin.vector_env, plugin.describe, plugin.importer, plugin.private_information
        pairs = (each for pair in plugin.features.values() for each in pair)
        parts = [
            *hooks,
            plugin.search,
            plugin.commentary,
            *plugin.bots.values(),
            *plugin.ladder.values(),
            *pairs,
        ]
        assert all(callable(plugin.load(each)) for each in parts if each)


def test_a_data_set_by_minari_names_its_game_though_the_module_has_moved():
    path = (
        sparring.record("random", env="sparring/KeyDoor-v0", episodes=1, out="set").path
        / "data/metadata.json"
    )
    stored = replace(gymnasium.spec("sparring/KeyDoor-v0"), entry_point="sparring.games.key_door:KeyDoor")
    metadata = json.loads(path.read_text())
    del metadata["sparring"]
    path.write_text(json.dumps(metadata | {"env_spec": stored.to_json()}))
    assert Dataset("set").schema.game.id == "sparring/KeyDoor-v0"


def test_help_loads_no_game_and_cartpole_only_their_declarations():
    script = """
        import contextlib, sys, sparring
        from sparring.cli.main import app
        with contextlib.suppress(SystemExit):
            app(["--help"])
        assert not {"sparring.games", "gymnasium", "torch"} & sys.modules.keys()
        sparring.train(env="CartPole-v1", steps=8, overrides={"eval.episodes": 1}, progress=False)
        loaded = {name for name in sys.modules if name.startswith("sparring.games.") and name.count(".") > 2}
        assert loaded <= {"sparring.games.skirmish.styles"} and "ale_py" not in sys.modules, loaded
    """
    environment = os.environ | {"PYTHONPATH": str(TESTS.parent / "src")}
    subprocess.run([sys.executable, "-c", textwrap.dedent(script)], env=environment, check=True)


def import_everything():
    for module in pkgutil.walk_packages(import_module("sparring").__path__, "sparring."):
        if module.name != "sparring.__main__":
            import_module(module.name)


def live_without(game):
    """In a child, which imports the package afresh from a copy that lacks that folder."""
    for folder in (FOLDER.parent, FOLDER):
        (copy := Path("site", folder.relative_to(FOLDER.parents[1]))).mkdir(parents=True)
        for path in {*folder.iterdir()} - {FOLDER, FOLDER / game}:
            (copy / path.name).symlink_to(path)
    for name in [name for name in sys.modules if name.partition(".")[0] == "sparring"]:
        del sys.modules[name]
    for name in [name for name in gymnasium.registry if name.startswith("sparring/")]:
        del gymnasium.registry[name]
    sys.path.insert(0, str(Path("site").resolve()))
    import_everything()
    assert f"sparring.games.{game}" not in sys.modules
    assert "cartpole" in import_module("sparring.cli.listing").listing(None)[0]["recipes"]
    others = {"boards": "openspiel/tic_tac_toe", "atari": "ALE/Pong-v5"}
    env = next((others[name] for name in others if name != game and name in PRESENT), "CartPole-v1")
    import_module("sparring.training.loop").draw = lambda *_: None
    settings = {"eval.episodes": 1, "threads": 1}
    if env == others["atari"]:
        settings |= {"env.copies": 1, "env.kwargs.max_num_frames_per_episode": 100, "algo.replay_size": 5000}
    import_module("sparring").train(env=env, steps=16, device="cpu", overrides=settings, progress=False)


@pytest.mark.skipif(sys.platform != "linux", reason="forks, to spare each child its imports")
@pytest.mark.parametrize("game", PRESENT)
def test_without_a_games_folder_all_else_imports_is_listed_and_trains(game):
    import_everything()  # so that the children need not import the libraries
    assert in_a_child(live_without, game) == 0
