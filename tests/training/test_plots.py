from pathlib import Path

import numpy as np
import pytest
from tools import command, train

import sparring
from sparring.training import loop
from sparring.training.curves import Curves, mean_and_band, mean_and_interval


def test_seeds_become_a_mean_and_a_band():
    steps, mean, low, high = mean_and_band([np.array([[0, 20], [0, 4]]), np.array([[10, 30], [0, 10]])])
    assert [list(each) for each in (steps, mean, low, high)] == [
        [10, 20, 30],
        [1, 4.5, 7],
        [0, 4, 4],
        [2, 5, 10],
    ]


def test_only_seeds_of_one_recipe_are_grouped_and_names_stay_text():
    runs = [train("four-states", steps=50, seed=seed) for seed in (0, 1)]
    other = train("four-states", steps=50, out=r"_$x^{$", overrides={"algo.gamma": 0.5})
    drawing = sparring.plot(*runs, other, out="curves.svg").read_text("utf-8")
    assert "four-states (2 seeds)" in drawing
    assert "_$x^{$" in drawing


@pytest.mark.draws
def test_the_curve_is_drawn_while_the_run_goes_on(monkeypatch):
    monkeypatch.setattr(loop, "PLOT_SECONDS", 0)
    drawn = []
    train(
        "four-states",
        steps=3,
        callback=lambda e: e.kind == "evaluating" and drawn.append((e.run / "scores.png").exists()),
    )
    assert drawn == [True]


def test_the_band_of_evaluations_is_students_interval_over_the_seeds():
    seeds = [np.array([[10, 20], [value, value]]) for value in (1, 2, 3)]
    _, mean, low, high = mean_and_interval(seeds)
    assert [*mean, *low, *high] == pytest.approx([2, 2, -0.484, -0.484, 4.484, 4.484], abs=1e-2)


def test_smoothing_shifts_nothing():
    found = [{"step": step, "loss": value} for step, value in enumerate([0, 3, "", 0, 9, 6])]
    assert Curves.of(None, None, found).points("step", "loss", 3).tolist() == [
        [0, 1, 3, 4, 5],
        [0, 1, 4, 5, 6],
    ]


def test_a_plot_for_a_paper():
    runs = [train("four-states", steps=50, seed=seed).path for seed in (0, 1)]
    flags = ["--metric", "eval_score", "--x", "Seconds", "--smooth", 3, "--label", "ours $1"]
    assert command("plot", *runs, *flags, "--out", "a.svg").returncode == 0
    assert all(f"<!-- {text} -->" in Path("a.svg").read_text("utf-8") for text in ("ours $1", "seconds"))
    paper = sparring.plot(*runs, out="a.pdf", labels=["a", "b"]).read_bytes()
    assert b"/Type3" not in paper and b"/FontFile2" in paper
    for keywords, said in [
        ({"metric": "scoer"}, "'score'"),
        ({"x": "days"}, "x is"),
        ({"labels": [*"abc"]}, "label"),
    ]:
        with pytest.raises(sparring.InputError, match=said):
            sparring.plot(*runs, **keywords)
