import csv
import json
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import toys
from tools import finish, start, weights
from typer.testing import CliRunner

import sparring
from sparring import InputError
from sparring.cli.main import app
from sparring.experiments.comparing import EPISODES_SEED
from sparring.experiments.comparison import Comparison, Scores

GRID = {"envs": ["toys:Echo-v0", "FrozenLake-v1"], "algos": ["q-learning", "sarsa"], "steps": 60}


def compare(*recipes, **keywords):
    return sparring.compare(
        *recipes, **{"out": "grid", "seeds": 2, "episodes": 9, "progress": False, **keywords}
    )


def test_a_grid_is_scored_on_the_same_episodes_and_extends_without_training_again():
    first = compare(**GRID).results
    assert [(r["env"], r["name"], len(r["scores"])) for r in first] == [
        (env, algo, 2) for env in GRID["envs"] for algo in GRID["algos"]
    ]
    run = Path("grid/contenders/toys-Echo-v0/sarsa-seed1")
    assert first[1]["scores"][1] == sparring.evaluate(run, env=toys.Echo, episodes=9, seed=EPISODES_SEED).mean
    written, moved = (run / "summary.json").stat().st_mtime_ns, Path("grid").rename("grille d'été")
    more = compare(**GRID | {"envs": GRID["envs"][:1]}, seeds=3, out=moved).results
    assert [r["scores"][:2] for r in more] == [r["scores"] for r in first[:2]]
    moved.rename("grid")
    assert (run / "summary.json").stat().st_mtime_ns == written
    made = {path.name for path in Path("grid").iterdir()}
    assert made >= {"table.csv", "table.md", "table.tex", "curves.png", "curves.pdf"}
    with pytest.raises(InputError, match="steps was 60 and is 70"):
        compare(**GRID | {"steps": 70})
    with pytest.raises(InputError, match="map_name was None"):
        compare(**GRID | {"envs": ["FrozenLake-v1"]}, overrides={"env.kwargs.map_name": "8x8"})


def test_a_run_that_meets_nan_stays_in_the_table_without_a_score():
    wild = {
        "env": "toys:Counter-v0",
        "algo": {"name": "dqn", "optimizer": "sgd", "lr": 1e30, "max_grad_norm": None},
    }
    comparison = compare(wild, {"env": "toys:Counter-v0", "algo": "ppo"}, steps=200, seeds=1)
    assert [(result["name"], result["diverged"]) for result in comparison.results] == [("dqn", 1), ("ppo", 0)]
    assert [result["mean"] for result in comparison.results] == [None, 0]
    assert "0 (1 more met NaN)" in str(comparison)


def test_recipes_of_data_alone_are_compared_by_their_held_out_steps():
    seen = np.arange(200) % 2
    tame = {"data": str(sparring.dataset(seen, seen, episodes=np.arange(200) // 5, out="log").path)}
    wild = tame | {"algo": {"name": "bc", "optimizer": "sgd", "lr": 1e30, "max_grad_norm": None}}
    found = compare(tame, wild, steps=640, seeds=1).results
    assert [(r["env"], r["diverged"]) for r in found] == [("log", 0), ("log", 1)]
    assert [(r["scores"], r["measure"]) for r in found] == [([1], "held-out"), ([], "held-out")]


def test_contenders_get_equal_steps_and_names_of_their_own():
    for place, text in (("a", "steps: 30\nuntil: -9"), ("b", "steps: 50")):
        Path(place).mkdir()
        Path(place, "mine.yaml").write_text(f"env: toys:Echo-v0\n{text}")
    results = compare("a/mine.yaml", "b/mine.yaml", seeds=1).results
    assert [(r["name"], r["steps"]) for r in results] == [("mine", 50), ("mine (2)", 50)]
    assert {json.loads(path.read_text())["steps"] for path in Path("grid").rglob("summary.json")} == {50}


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"algos": ["sarsa", "td3"]}, "td3 needs"),
        ({"seeds": 10_000}, "limit"),
        ({"out": "."}, "not an empty"),
    ],
)
def test_a_fault_anywhere_is_refused_before_any_training(keywords, message):
    Path("mine.txt").write_text("")
    with pytest.raises(InputError, match=message):
        compare(**GRID | keywords)
    assert [path.name for path in Path().iterdir()] == ["mine.txt"]


@pytest.mark.skipif(sys.platform == "win32", reason="there is no SIGTERM to catch")
@pytest.mark.slow
def test_jobs_that_are_stopped_go_on_to_the_same_results():
    line = "compare --env FrozenLake-v1 --seeds 2 --steps 1500 --episodes 20 --jobs 2 --out jobs --json"
    line += " --set eval.every=0"
    process = start(*line.split())
    while not list(Path().glob("jobs/*/*/*/metrics.csv")) and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(signal.SIGTERM)
    assert finish(process).returncode == 130
    (result,) = json.loads(CliRunner().invoke(app, line).stdout)["results"]
    assert result.keys() >= {"name", "env", "scores", "mean", "iqm", "ci95"}
    alone = compare(envs=["FrozenLake-v1"], steps=1500, episodes=20, overrides={"eval.every": 0})
    assert result["scores"] == alone.results[0]["scores"]
    apart, together = ([*map(weights, sorted(Path(out).glob("*/*/*-seed*")))] for out in ("jobs", "grid"))
    assert apart == together and len(apart) == 2


def test_the_statistics_and_that_names_stay_text():
    entries = [Scores("base", "G", 9, [0, 2, 4, 100], [1]), Scores("=a|b_c&\\", "G", 9, [2, 5], [1])]
    comparison = Comparison(Path(), entries)
    base, other = comparison.results
    assert (base["mean"], base["iqm"], base["improvement"]) == (26.5, 3, None)
    assert other["improvement"] == (1.5 + 3) / 8
    assert other["ci95"] == pytest.approx((3.5 - 12.706 * 1.5, 3.5 + 12.706 * 1.5), abs=0.01)
    comparison.write_tables()
    assert list(csv.DictReader(Path("table.csv").read_text().splitlines()))[1]["name"] == "'=a|b_c&\\"
    assert r"=a\|b\_c\&\\" in Path("table.md").read_text()
    assert r"=a\textbar{}b\_c\&\textbackslash{}" in Path("table.tex").read_text()


@pytest.mark.parametrize("jobs", [1, 2])
def test_games_may_be_callables(jobs):
    games = [lambda paid=paid: toys.Counter((paid,)) for paid in (1, 2)]
    found = sparring.compare(
        envs=games, algos=["dqn"], seeds=1, steps=20, episodes=2, jobs=jobs, out="grid", progress=False
    )
    assert [each["scores"] for each in found.results] == [[1], [2]]
