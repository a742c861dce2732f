import io
from contextlib import closing

import numpy as np
import pytest
import toys
from tools import train

import sparring
from sparring import InputError
from sparring.evaluation.keyboard import at_the_keyboard
from sparring.games.catalogue import open_game
from sparring.games.settings import GameSettings


def test_a_person_who_stops_keeps_the_games_that_they_finished(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("x\n" + "1\n" * 25))
    data = sparring.record("human", env="CartPole-v1", episodes=5, out="data")
    episodes = list(data.read(range(data.episodes)))
    assert [(each.about["source"], each.actions.all()) for each in episodes] == [("people", True)] * 2
    with pytest.raises(KeyboardInterrupt, match="Nothing was saved"):
        sparring.record("human", env="CartPole-v1", out="none")


def test_each_seat_says_who_played_it_and_a_stacked_agents_frames_are_kept_once():
    run = train(env="openspiel/tic_tac_toe", steps=200, overrides={"env.preprocessing.frame_stack": 2})
    data = sparring.record(run, with_="random", episodes=2, out="data")
    episodes = list(data.read(range(4)))
    assert [each.about["source"] for each in episodes] == ["agent", "bot", "bot", "agent"]
    assert episodes[0].observations.shape[1:] == (3, 3, 3)
    assert train(data=data, steps=64).agent.spec.frame_stack == 2


def test_a_person_plays_only_discrete_actions():
    with pytest.raises(InputError, match="Discrete"):
        sparring.record("human", env=toys.Aim, out="data")


@pytest.mark.parametrize(
    ("game", "keys", "actions"),
    [
        ("CartPole-v1", ["right", "0"], [1, 0]),
        ("ALE/Pong-v5", ["", "left space", "space"], [0, 5, 1]),
        ("sparring/Crafter-v0", ["", "up", "tab", "t", "6"], [0, 3, 6, 8, 16]),
    ],
)
def test_keys_in_a_window_become_actions(game, keys, actions, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    import pygame

    settings = GameSettings(id=game)
    with (
        closing(open_game(settings, None, "video")) as game,
        at_the_keyboard(game, settings, "video") as person,
    ):
        turn, chosen = game.start(0), []
        for held in [*keys, "escape"]:
            for kind in (pygame.KEYDOWN, pygame.KEYUP):
                for key in held.split():
                    pygame.event.post(pygame.event.Event(kind, key=pygame.key.key_code(key)))
            if held != "escape":
                chosen.append(person.choose(turn, None, np.random.default_rng())[0].item())
        assert chosen == actions
        with pytest.raises(KeyboardInterrupt):
            person.choose(turn, None, np.random.default_rng())
