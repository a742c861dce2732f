import json

import numpy as np
import pyspiel
import pytest
from tools import experiences, learning_state, stop_at, train
from typer.testing import CliRunner

import sparring
from sparring import InputError
from sparring.agents.bots import RandomAgent
from sparring.cli.main import app
from sparring.envs.spiel import open_spiel

NOUGHTS = "openspiel/tic_tac_toe"


def test_a_seats_transition_runs_to_its_own_next_turn_and_both_are_paid_at_the_end():
    game = open_spiel(NOUGHTS, {}, 1)
    ticks = experiences(game, 60, RandomAgent(game.spec))
    for tick in ticks:
        empty_before, empty_after = (
            seen[:, 0].sum((1, 2)) for seen in (tick.observation, tick.next_observation)
        )
        assert (empty_before - empty_after)[~tick.terminated].tolist() in ([], [2])
    assert {tuple(sorted(tick.reward)) for tick in ticks if tick.terminated.any()} - {(0, 0)} == {(-1, 1)}


@pytest.mark.parametrize("algo", ["dqn", "rainbow", "pqn", "ppo"])
def test_a_game_of_chance_and_hidden_cards_resumes_exactly(algo):
    settings = {"env": "openspiel/leduc_poker", "algo": algo, "steps": 120, "overrides": {"log_every": 1}}
    with pytest.raises(KeyboardInterrupt):
        train(**settings, out="broken", callback=stop_at(73))
    assert learning_state(sparring.resume("broken", progress=False)) == learning_state(train(**settings))


def test_self_play_beats_random_from_both_seats_also_as_openspiels_own_bot():
    quick = {"algo.lr": 3e-3, "algo.train_every": 16, "algo.batch_size": 128}
    run = train(env=NOUGHTS, algo="dqn", steps=8000, overrides=quick, out="run")
    done = json.loads(CliRunner().invoke(app, "eval run --with random --episodes 400 --json").stdout)
    as_first, as_second = (np.mean(done["returns"][seat::2]) for seat in (0, 1))
    assert as_first > 0.6 and as_second > 0  # random play itself scores 0.3 and −0.3
    bots = [sparring.spiel_bot(run.agent), pyspiel.make_uniform_random_bot(1, 0)]
    game = pyspiel.load_game("tic_tac_toe")
    returns = [pyspiel.evaluate_bots(game.new_initial_state(), bots, seed)[0] for seed in range(50)]
    assert np.mean(returns) > 0.6
    with pytest.raises(InputError, match=r"tic_tac_toe.*connect_four"):
        sparring.evaluate(run, env="openspiel/connect_four")


@pytest.mark.parametrize("frames", [1, 2])
def test_an_agent_refuses_other_rules_however_alike_they_look(frames):
    run = train(env="openspiel/nim", steps=50, overrides={"env.preprocessing.frame_stack": frames})
    usual, opposite = (pyspiel.load_game("nim", {"is_misere": each}) for each in (True, False))
    assert (
        sparring.spiel_bot(run).step(usual.new_initial_state()) in usual.new_initial_state().legal_actions()
    )
    with pytest.raises(InputError, match="is_misere=False"):
        sparring.spiel_bot(run).step(opposite.new_initial_state())
    with pytest.raises(InputError, match="is_misere=False"):
        sparring.evaluate(run, env="openspiel/nim(is_misere=false)")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("othelo", "Did you mean 'othello'"),
        ("matrix_rps", "don't take turns"),
        ("kuhn_poker(players=3)", "neither cooperative nor"),
        ("othello(size=3)", "Unknown parameter"),
        ("go(board_size=30)", "cannot make"),
    ],
)
def test_an_unsupported_game_is_explained(name, message):
    with pytest.raises(InputError, match=message):
        train(env=f"openspiel/{name}")


def test_a_game_of_one_seat_has_nobody_to_play_with():
    with pytest.raises(InputError, match="one seat"):
        sparring.evaluate("random", env="CartPole-v1", with_="random")


@pytest.mark.parametrize("name", ["hex", "havannah"])
def test_the_swap_rule_makes_a_game_say_whose_turn_it_is(name):
    games = (open_spiel(f"openspiel/{name}", {"swap": swap}, 1) for swap in (False, True))
    assert [game.spec.observation_space.seat_flags for game in games] == [0, 1]
