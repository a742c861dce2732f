import json
from pathlib import Path

import numpy as np
import pytest
import toys
from tools import command, train

import sparring
from sparring import InputError
from sparring.interop.onnx.levels import _temperature_for


@pytest.mark.parametrize(("scale", "steepness"), [(0.003, 1.5), (1, 0.7), (2, 10), (200, 4)])
@pytest.mark.parametrize("share", [0.25, 0.75])
def test_the_search_finds_its_share_through_the_luck_of_the_games(scale, steepness, share):
    rng = np.random.default_rng(0)

    def chance(temperature):
        return 1 / (1 + (temperature / scale) ** steepness)

    found = _temperature_for(share, lambda each, count: rng.binomial(count, chance(each)) / count, 400, 0, 1)
    assert chance(found) == pytest.approx(share, abs=0.04)


@pytest.fixture(scope="module")
def noughts(tmp_path_factory):
    return train(
        env="openspiel/tic_tac_toe",
        algo="ppo",
        steps=20_000,
        network="mlp",
        out=tmp_path_factory.mktemp("levels") / "run",
    )


def test_the_exports_win_their_shares_in_a_league(noughts):
    done = command(
        "levels", noughts.path, "--against", "random", "--win", "75%, 0.6", "--out", "easy", "--json"
    )
    assert json.loads(done.stdout)["levels"] == json.loads(Path("easy/levels.json").read_text())["levels"]
    for share in (60, 75):
        found = sparring.league(f"easy/win-{share}.onnx", "random", games=1000, seed=5)
        assert 100 * found.win_rate[0, 1] == pytest.approx(share, abs=6)


def test_what_has_no_such_level_is_refused_and_nothing_is_written(noughts):
    for agent, keywords, said in [
        (noughts, {"win": [0.6, 0.1]}, "no level for 10%"),
        (noughts, {"win": [50]}, "win.0 is 50"),
        (noughts, {"out": noughts.path}, "holds a run"),
        ("random", {}, "no network"),
        (train(env=toys.Echo, steps=20), {"against": None, "env": toys.Echo}, "is_success"),
    ]:
        with pytest.raises(InputError, match=said):
            sparring.levels(agent, **{"against": "random", "out": "easy", **keywords})
    assert not Path("easy").exists()
