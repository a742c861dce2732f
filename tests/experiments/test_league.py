import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import zoos
from built_in import needing
from tools import Always, train
from typer.testing import CliRunner
from written import othello

import sparring
from sparring import InputError
from sparring.cli.main import app
from sparring.envs.spiel import open_spiel
from sparring.evaluation.matches import play_match
from sparring.experiments import league
from sparring.experiments.unplugged import unplugged

GAME = "openspiel/tic_tac_toe"


class First(Always):
    """Plays the first legal move, and notes the positions in which it was asked."""

    def __init__(self):
        self.seen = []

    def choose(self, turn, hidden, rng):
        self.seen += [tuple(state.history()) for state in turn.position]
        return turn.mask.argmax(1), None, None


def test_each_opening_is_played_from_both_seats():
    one, other = First(), First()
    results = play_match(one, other, open_spiel(GAME, {}, 8), 20, opening=2, seed=0)[0]
    openings = [sorted(moves for moves in each.seen if len(moves) == 2) for each in (one, other)]
    assert openings[0] == openings[1] and len(openings[0]) == 10 and len({*openings[0]}) > 6
    assert (results[:10] == -results[10:]).all() and results[:10].mean() != 0


def test_an_opening_must_leave_games_to_play():
    assert sparring.league("random", "random", env="openspiel/kuhn_poker").games == 100
    with pytest.raises(InputError, match="Lower --opening"):
        sparring.league("random", "random", env="openspiel/kuhn_poker", opening=2)


def test_a_league_is_kept_so_that_only_new_or_changed_agents_play(monkeypatch):
    played = []
    monkeypatch.setattr(league, "play_match", lambda *given: played.append(1) or play_match(*given))
    rules = {"env": GAME, "games": 30, "out": "league"}
    first = sparring.league("random", "bot:mcts-200", **rules)
    weak, strong = first.agents
    assert (weak["elo"], weak["elo_ci95"]) == (1000, [1000, 1000]) and strong["elo_ci95"][0] > 1100
    assert strong["robustness"] == first.win_rate[1, 0] == pytest.approx(1 - weak["robustness"])

    rules["out"] = moved = Path("league").rename("ligue d'été")
    train(env=GAME, steps=200, out="=1+1")
    names = ["bot:mcts-200", "=1+1", "random"]
    more = sparring.league(*names, **rules, anchor="random")
    assert (len(played), more.agents[2]["elo"]) == (3, 1000)
    assert more.win_rate[0, 2] == pytest.approx(first.win_rate[1, 0])
    assert more.win_rate + more.win_rate.T == pytest.approx(np.ones((3, 3)))
    table = list(csv.reader((moved / "league.csv").read_text().splitlines()))
    assert table[2][0] == table[0][6] == "'=1+1" and (moved / "league.png").exists()

    shutil.rmtree("=1+1")
    train(env=GAME, steps=200, seed=1, out="=1+1")
    sparring.league(*names, **rules)
    assert len(played) == 5


@pytest.mark.parametrize("env", [zoos.Nim, "pettingzoo/zoos:Nim"])
def test_no_result_is_reused_in_a_game_that_is_ones_own_code(env, monkeypatch):
    played = []
    monkeypatch.setattr(league, "play_match", lambda *given: played.append(1) or play_match(*given))
    monkeypatch.setattr(league.Standings, "write", lambda _: None)
    for _ in range(2):
        sparring.league("random", "random", env=env, games=2, opening=0)
    assert len(played) == 2


@pytest.mark.game("boards")
@pytest.mark.parametrize("source", ["games.pgn", "."])
def test_unplugged_refuses_to_go_on_from_games_that_have_changed(source):
    for games, message in ((1, "Unknown bot"), (1, "Unknown bot"), (2, "has changed since")):
        Path("games.pgn").write_text(othello(0) * games)
        with pytest.raises(InputError, match=message):
            unplugged([Path(source)], Path("all"), anchor="bot:misspelt")


def test_an_agent_that_stacks_frames_plays_in_a_league_and_a_ladder_records_single_frames():
    train(env=GAME, steps=16, overrides={"env.preprocessing.frame_stack": 2}, out="stacked")
    assert sparring.league("bot:mcts-200", "stacked", games=10).win_rate[0, 1] > 0.5
    data = sparring.ladder("random", "stacked", games=2, out="data")
    for episode in data.read(range(4)):
        stones = 9 - episode.observations[:, 0].sum((1, 2))
        assert stones.tolist() == episode.infos["ply"].tolist()
    train(env=GAME, steps=16, out="plain")
    with pytest.raises(InputError, match="plain: The agent's stacks"):
        sparring.league("stacked", "plain")


@pytest.mark.parametrize(
    ("agents", "keywords", "message"),
    [
        (["random"], {}, "from 2 to"),
        (["random", "bot:mcts-9"], {"anchor": "bot:mcts-8"}, "not among"),
        (["random", "bot:mcts-1"], {}, "from 2 to"),
        (["random", "random"], {"env": "CartPole-v1"}, "zero-sum game of two seats"),
        (["random", "random"], {"games": 0}, "games is 0"),
        needing(["hanabi"], ["random", "bot:careful"], {}, "plays openspiel/hanabi"),
    ],
)
def test_bad_leagues_are_refused(agents, keywords, message):
    with pytest.raises(InputError, match=message):
        sparring.league(*agents, **{"env": GAME, **keywords})
    assert not list(Path().iterdir())


@pytest.mark.game("boards")
def test_one_command_goes_from_games_to_six_agents_and_their_league(caplog):
    Path("games").mkdir()
    Path("games/a.pgn").write_text("".join(othello(seed, *"PQR"[seed % 2 :][:2]) for seed in range(6)))
    small = "--steps 256 --games 2 --search 3 --set eval.episodes=1 --set network=mlp"
    found = json.loads(CliRunner().invoke(app, f"unplugged games --out all {small} --json").stdout)
    names = [Path(agent["name"]).name for agent in found["agents"]]
    assert names == ["bc", "ft-bc", "oac", "eoac", "mzs", "mzs@search=3"] and len(found["win_rate"]) == 6
    with pytest.raises(InputError, match="begun with other steps"):
        unplugged([Path("games")], Path("all"), steps=512)
    caplog.clear()
    caplog.set_level("INFO", "sparring")
    agents = [agent["name"] for agent in found["agents"]]
    again = CliRunner().invoke(app, ["league", *agents, "--games", "2", "--out", "all/league"])
    assert "Robustness" in again.stdout and " against " not in caplog.text


def test_teams_play_two_legs_and_are_ranked_by_both():
    def bidding(bid):
        return lambda observation: bid

    found = sparring.league(bidding(2), bidding(1), "random", env=zoos.Tug, games=20, opening=0)
    assert found.win_rate[0, 1] == 1 and found.agents[0]["elo"] > found.agents[2]["elo"]
    alike = sparring.league(bidding(1), bidding(1), env=zoos.Tug, games=4, opening=0)
    assert alike.win_rate[0, 1] == 0.5  # though the larger team wins every leg
    assert sparring.evaluate(bidding(1), env=zoos.Tug, episodes=2).facts == {
        "score_red_0": 1,
        "score_blue_0": -1,
    }
    with pytest.raises(InputError, match="plays one side"):
        sparring.league("random", "random@seat=caller", env=zoos.Relay)
    with pytest.raises(InputError, match="two teams"):
        sparring.league("random", "random", env=zoos.Together)
    with pytest.raises(InputError, match="ladder needs a zero-sum game of two seats,"):
        sparring.ladder("random", bidding(1), env=zoos.Tug, out="games")
