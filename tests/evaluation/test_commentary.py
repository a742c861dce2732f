from itertools import cycle

import pytest
from PIL import Image
from tools import train

import sparring
from sparring.evaluation import duel


@pytest.mark.parametrize(("algo", "source"), [("ppo", "counting cards"), ("bad", "the public belief")])
def test_hanabi_is_shown_move_by_move_with_each_players_beliefs(algo, source):
    pages, run = [], train(env="openspiel/hanabi", algo=algo, steps=10)
    film = sparring.watch(run, out="game.gif", on_page=pages.append)
    assert Image.open(film).n_frames == len(pages) > 3
    for move, page in enumerate(pages[:-1], 1):
        assert f"Move {move}, seat {(move - 1) % 2}" in page and page.count(f"own hand, by {source}") == 2
    assert "Returns" in pages[-1]


def test_a_person_plays_without_seeing_their_own_cards_and_may_mistype(monkeypatch, capsys):
    answers = iter(["", "play", "99", " 5 ", *["5"] * 50])
    monkeypatch.setattr("builtins.input", lambda prompt: next(answers))
    assert duel.play("bot:careful", seat=0, env="openspiel/hanabi", seed=0, torso=None) == 0
    first_turn, *rest = capsys.readouterr().out.split("is not one of the numbers")
    assert len(rest) == 3 and first_turn.count("XX || XX") == 5 and "(Play 0)" in first_turn


def test_a_seat_that_is_not_there_and_input_that_ends_are_explained(monkeypatch):
    def end(prompt):
        raise EOFError

    monkeypatch.setattr("builtins.input", end)
    for seat, message in ((2, "0 to 1"), (1, "input ended")):
        with pytest.raises(sparring.InputError, match=message):
            duel.play("random", seat=seat, env="pettingzoo/zoos:Nim", seed=0, torso=None)


@pytest.mark.parametrize("game", ["turn_based_simultaneous_game(game=matrix_rps())", "liars_dice"])
def test_a_move_that_may_be_secret_is_told_only_at_the_end(game, monkeypatch, capsys):
    answers, asked = cycle(["12", "0"]), []
    monkeypatch.setattr(
        "builtins.input", lambda prompt: asked.append(capsys.readouterr().out) or next(answers)
    )
    duel.play("random", seat=1, env=f"openspiel/{game}", seed=0, torso=None)
    assert "Seat 0 has moved" in asked[0] and "Seat 0:" not in "".join(asked)
    assert "Seat 0:" in capsys.readouterr().out
