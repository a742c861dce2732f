import json
from pathlib import Path

import pytest
from tools import rows, train
from typer.testing import CliRunner

import sparring
from sparring import InputError
from sparring.cli.main import app
from sparring.experiments import study
from sparring.training.folder import read_recipe

RECIPE = {
    "env": "toys:Echo-v0",
    "algo": {"name": "sarsa", "gamma": 0, "lr": 0},
    "steps": 120,
    "eval": {"every": 30, "episodes": 3},
    "tune": {
        "algo.lr": [0, 0.5],
        "algo.n_step": {"low": 1, "high": 4},
        "algo.epsilon": {"low": 0, "high": 1},
    },
}


def tune(recipe=RECIPE, **keywords):
    return sparring.tune(recipe, **{"out": "study", "progress": False, **keywords})


def test_it_prunes_the_hopeless_and_writes_a_recipe_that_trains():
    found = tune(trials=9)
    assert (found.trials, found.score, found.settings["algo.lr"]) == (9, 7, 0.5)
    assert type(found.settings["algo.n_step"]) is int and 0 < found.settings["algo.epsilon"] < 1
    assert sum(int(rows(run)[-1]["step"]) < 120 for run in Path("study").glob("trial-*")) == found.pruned > 0
    assert train(found.recipe, seed=5).score == 7


def test_a_study_that_is_stopped_and_moved_finishes_its_trial_and_tries_what_an_unbroken_one_does(
    monkeypatch,
):
    def interrupt(trial, event):
        if event.run.name == "trial-1" and event.steps >= 50:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(study, "_report", interrupt)
        tune(trials=3)
    Path("study").rename(moved := "étude à 100% #1")
    assert tune(trials=3, out=moved).settings == tune(trials=3, out="unbroken").settings
    tried = [[read_recipe(Path(name, f"trial-{n}")).algo for n in range(3)] for name in (moved, "unbroken")]
    assert tried[0] == tried[1] and tried[0][0] != tried[0][2]
    with pytest.raises(InputError, match=r"another study: .* steps was 120"):
        tune(trials=4, steps=200, out=moved)


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        ({"algo.gama": [0.9]}, "Did you mean 'gamma'"),
        ({"algo.gamma": {"low": 0.5, "high": 2}}, "algo.gamma is 2"),
        ({"algo.lr": {"low": 0, "high": 1, "log": True}}, "above 0"),
        ({"algo.lr": 0.5}, "tune.algo.lr"),
        ({}, "Give the recipe ranges"),
    ],
)
def test_a_bad_range_is_refused_at_once(ranges, message):
    with pytest.raises(InputError, match=message):
        tune(RECIPE | {"tune": ranges}, trials=1)
    assert not Path("study").exists()


def test_settings_that_clash_cost_one_trial_and_another_folder_is_left_alone():
    recipe = {"env": "toys:Echo-v0", "algo": "dqn", "steps": 16, "tune": {"algo.replay_size": [5]}}
    found = tune(recipe, trials=2)
    assert (found.trials, found.pruned, found.settings) == (2, 1, {})
    with pytest.raises(InputError, match="not an empty folder"):
        tune(trials=1, out=".")


def test_the_command_falls_back_on_the_algorithms_own_ranges():
    found = json.loads(CliRunner().invoke(app, "tune four-states --trials 2 --steps 100 --json").stdout)
    plain, tuned = (read_recipe(Path(found["recipe"]).parent / f"trial-{n}").algo["lr"] for n in (0, 1))
    assert plain["start"] == 0.5 != tuned["start"] and plain["end"] == tuned["end"]
    assert Path(found["recipe"]).is_file()
