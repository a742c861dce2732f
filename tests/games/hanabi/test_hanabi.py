"""The compiled engine against OpenSpiel, and card counting against counting by hand."""

import gzip
import json
import os
from functools import partial

import numpy as np
import pyspiel
import pytest
import torch
from PIL import Image
from tools import learning_state, stop_at, train, weights

import sparring
from sparring.agents.spiel_bot import view_of
from sparring.evaluation import terminal
from sparring.games.hanabi.card_counting import CardCounting
from sparring.games.hanabi.game import Hanabi
from sparring.games.hanabi.information_states import of_states
from sparring.games.hanabi.rules import Rules
from sparring.networks.inputs import Inputs
from sparring.ops.beliefs import grounded, self_consistent

SMALL = {"colors": 2, "hand_size": 2, "max_information_tokens": 3, "max_life_tokens": 1}


def dealt(state, deck):
    while state.is_chance_node():
        state.apply_action(int(next(deck)))
    return state


def compare(parameters, deck, choose):
    """Play one game in both, and give OpenSpiel's last state."""
    rules, cards = Rules.read(parameters), iter(deck)
    ours, theirs = Hanabi(rules, 1), dealt(pyspiel.load_game("hanabi", parameters).new_initial_state(), cards)
    ours.deal(np.zeros(1, int), np.array([deck]))
    turn, score = ours.turn(), 0
    while not theirs.is_terminal():
        assert turn.stream.tolist() == [theirs.current_player()]
        assert turn.observation[0].tolist() == theirs.observation_tensor()
        replayed = of_states(ours.spec.information_space, [theirs], [theirs.current_player()])
        assert (turn.information_state == replayed).all()
        assert turn.mask[0].tolist() == theirs.legal_actions_mask()
        theirs.apply_action(action := choose(theirs))
        dealt(theirs, cards)
        ours.send(np.array([action]))
        turn, outcome = ours.recv()
        score += outcome.reward[0]
        assert (score, outcome.terminated[0]) == (theirs.returns()[0], theirs.is_terminal())
    assert outcome.final.observation.tolist() == [
        theirs.observation_tensor(seat) for seat in range(rules.players)
    ]
    seats = range(rules.players)
    assert (
        outcome.final.information_state
        == of_states(ours.spec.information_space, [theirs] * len(seats), seats)
    ).all()
    return theirs


def peeking(rng, slots):
    """Random play is over in a few moves, so this mostly plays a card only if that works."""
    rashness = rng.choice([0.02, 0.3])

    def choose(state):
        plays = [action for action in state.legal_actions() if slots <= action < 2 * slots]
        good = [action for action in plays if state.child(action).returns()[0] > state.returns()[0]]
        others = [action for action in state.legal_actions() if action not in plays]
        return int(rng.choice(plays if rng.random() < rashness else good or others))

    return choose


@pytest.mark.parametrize(
    "parameters", [*({"players": n} for n in (2, 3, 4, 5)), SMALL, SMALL | {"colors": 1}]
)
def test_the_engine_equals_openspiel_on_random_games(parameters):
    rules, rng = Rules.read(parameters), np.random.default_rng(0)
    decks = (rng.permutation(np.arange(rules.cards).repeat(rules.copies)) for _ in range(25))
    scores = [compare(parameters, deck, peeking(rng, rules.hand_size)).returns()[0] for deck in decks]
    assert min(scores) == 0 and max(scores) > 0.6 * rules.cards


@pytest.mark.skipif("HANABI_GAMES" not in os.environ, reason="HANABI_GAMES names no file of recorded games")
def test_the_engine_equals_openspiel_on_recorded_games():
    with gzip.open(os.environ["HANABI_GAMES"]) as file:
        for game in map(json.loads, file):
            moves, deck = iter(game["actions"]), (game["deck"] + [0] * 50)[:50]
            assert (
                compare({}, deck, lambda _, moves=moves: next(moves)).returns()[0] == game["openspiel_return"]
            )


def test_card_counting_on_a_position_worked_out_by_hand():
    # Of one colour there are 1 1 1 2 2 3 3 4 4 5. The first player plays a 1 and draws a 2.
    rules = Rules.read(SMALL | {"colors": 1})
    state = dealt(pyspiel.load_game("hanabi", rules.model_dump()).new_initial_state(), iter([0, 4, 0, 2]))
    state.apply_action(2)
    features = CardCounting(rules)(torch.tensor([dealt(state, iter([1])).observation_tensor()]))[0]
    assert len(features) == rules.features
    # The second sees a 5 and a 2, which leaves 1 1 2 3 3 4 4. Fates come one by one, and ranks slot by slot.
    own_fates, own_ranks, _, their_fates, their_ranks, common = features[:46].split([6, 10, 2, 6, 10, 12])
    assert own_fates[::2].tolist() == pytest.approx(np.array([1, 2, 0]) / 7)
    assert own_ranks[:5].tolist() == pytest.approx(np.array([2, 1, 2, 2, 0]) / 7)
    assert their_fates.view(3, 2).T.tolist() == [[0, 0, 1], [1, 0, 0]]
    assert their_ranks.view(2, 5).argmax(1).tolist() == [4, 1]
    assert common[::4].tolist() == pytest.approx([2 / 9, 2 / 9, 1 / 9])  # by what both know


def test_the_cards_above_a_lost_one_are_useless():
    rules = Rules.read(SMALL | {"colors": 1})
    bits = torch.zeros(1, rules.bits)
    bits[0, rules.layout["discards"]] = torch.tensor([0, 0, 0, 1, 0, 1, 1, 0, 0, 0])  # a 2 and both 3s
    assert CardCounting(rules).fates(bits)[0].T.tolist() == [
        [1, 0, 0, 0, 0],
        [0, 0, 1, 1, 1],
        [0, 1, 0, 0, 0],
    ]


@pytest.mark.parametrize("players", [2, 3, 5])
def test_card_counting_lists_hints_as_the_actions_do(players):
    rules = Rules.read({"players": players})
    turn, counting = Hanabi(rules, 20).start(0), CardCounting(rules)
    bits = torch.tensor(turn.observation).float()
    touches = counting.over_hints(counting.seen(bits) @ counting.traits) > 0
    assert touches.tolist() == turn.mask[:, 2 * rules.hand_size :].tolist()
    assert counting(bits).shape == (20, rules.features)


def test_v1_sees_that_a_last_copy_cannot_be_in_two_slots_and_an_empty_slot_stays_empty():
    counts, possible = np.float32([[1, 1]]), np.float32([[[1, 0], [1, 1], [0, 0]]])
    assert grounded(counts, possible).tolist() == [[[1, 0], [0.5, 0.5], [0, 0]]]
    assert self_consistent(counts, possible).flatten().tolist() == pytest.approx([1, 0, 0, 1, 0, 0], abs=0.01)


@pytest.mark.parametrize("algo", ["dqn", "rainbow", "pqn", "ppo"])
def test_an_action_does_not_depend_on_the_movers_own_cards_or_the_deck(algo):
    agent = sparring.load(train(env="openspiel/hanabi", algo=algo, steps=400))
    game, rng = pyspiel.load_game("hanabi"), np.random.default_rng(0)

    def answer(deck):
        state = dealt(game.new_initial_state(), iter(deck))
        return sparring.spiel_bot(agent).step(state), agent.value(view_of(agent, state)[0])

    deck, hidden = rng.permutation(np.arange(25).repeat(Rules.read({}).copies)), np.r_[:5, 10:50]
    first = answer(deck)
    deck[hidden] = rng.permutation(deck[hidden])
    assert answer(deck) == first != answer(rng.permutation(deck))


def test_it_resumes_exactly_and_reports_more_than_the_strict_score():
    settings = {"env": "openspiel/hanabi(players=3)", "steps": 400, "overrides": {"log_every": 1}}
    with pytest.raises(KeyboardInterrupt):
        train(**settings, out="broken", callback=stop_at(173))
    assert learning_state(sparring.resume("broken", progress=False)) == learning_state(train(**settings))
    found = sparring.evaluate("random", env="openspiel/hanabi", episodes=30)
    assert (found.mean, found.facts["lost_share"], found.facts["perfect_share"]) == (0, 1, 0)
    assert 0.5 < found.facts["cards_played"] < 3
    with pytest.raises(sparring.InputError, match=r"players=3.*players=2"):
        sparring.evaluate("broken", env="openspiel/hanabi")


def test_the_rule_bot_partners_any_agent_and_an_agent_exports():
    assert sparring.evaluate("bot:careful", env="openspiel/hanabi(players=3)").facts["cards_played"] > 10
    run = train(env="openspiel/hanabi", steps=400)
    assert len(sparring.evaluate(run, with_="bot:careful", episodes=4).returns) == 4
    assert sparring.export(run, out="agent.onnx").exists()
    with pytest.raises(sparring.InputError, match="plays openspiel/hanabi"):
        sparring.evaluate("bot:careful", env="CartPole-v1")
    with pytest.raises(sparring.InputError, match="Did you mean 'bot:careful'"):
        sparring.evaluate("bot:carefull", env="openspiel/hanabi")


def test_ppo_learns_the_same_from_cards_that_were_counted_once(monkeypatch):
    given = {"env": "openspiel/hanabi", "algo": "ppo", "steps": 512}
    given["overrides"] = {"algo.rollout": 256, "env.copies": 32, "algo.shared_torso": True}
    # Only the first run could be replayed as a graph, which rounds otherwise.
    monkeypatch.setattr("sparring.networks.compute.Compute.can_replay", lambda *_: False)
    digests, real = [], Inputs.precompute
    monkeypatch.setattr(Inputs, "precompute", lambda *each: digests.append(real(*each)) or digests[-1])
    once = weights(train(**given))
    monkeypatch.setattr(Inputs, "precompute", lambda *_: None)
    assert digests and all(digests) and weights(train(**given)) == once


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
    assert terminal.play("bot:careful", seat=0, env="openspiel/hanabi", seed=0, torso=None) == 0
    first_turn, *rest = capsys.readouterr().out.split("is not one of the numbers")
    assert len(rest) == 3 and first_turn.count("XX || XX") == 5 and "(Play 0)" in first_turn


@pytest.mark.parametrize(
    ("rules", "message"), [("players=9", "players"), ("colors=1,players=5", "too few cards")]
)
def test_rules_that_would_crash_openspiel_are_refused(rules, message):
    for use in (train, partial(sparring.evaluate, "random")):
        with pytest.raises(sparring.InputError, match=message):
            use(env=f"openspiel/hanabi({rules})")
