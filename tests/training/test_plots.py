import numpy as np
import pytest
from tools import train

import sparring
from sparring.training import loop
from sparring.training.curves import mean_and_band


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
