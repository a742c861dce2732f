"""What an information state remembers, the features of each card, and the head that scores moves by them."""

import numpy as np
import pyspiel
import pytest
import torch
from tools import train

import sparring
from sparring.games.hanabi import card_features_kernel as columns
from sparring.games.hanabi.card_features import CardFeatures
from sparring.games.hanabi.game import Hanabi
from sparring.games.hanabi.rules import CARD_FEATURES, SLOT_UNIT, Note, Rules
from sparring.ops.distributions import sample

THREE = Rules.read({"players": 3, "hand_size": 2, "colors": 2})
R1, R2, R3, R5, Y1, Y2, Y4 = 0, 1, 2, 4, 5, 6, 8
DISCARD, PLAY, COLOUR, RANK = 0, 2, 4, 8  # the first action of each kind


def after(hands, *actions, rules=THREE):
    """The turn that follows. The deck is in order."""
    game, copies = Hanabi(rules, 1), rules.copies - np.bincount(hands, minlength=rules.cards)
    game.deal(np.zeros(1, int), np.array([[*hands, *np.arange(rules.cards).repeat(copies)]]))
    turn = game.turn()
    for action in actions:
        game.send(np.array([action]))
        turn = game.recv()[0]
    return turn


def notes(turn):
    bits = turn.information_state[0, THREE.layout["notes"]].reshape(THREE.slots, len(Note))
    return [{Note(bit).name for bit in np.flatnonzero(slot)} for slot in bits]


def random_turns(rules, games, ticks=70):
    game, rng = Hanabi(rules, games), np.random.default_rng(0)
    turn, liking = game.start(0), np.where(np.arange(rules.actions) // rules.hand_size == 1, 0.03, 1)
    for _ in range(ticks):  # with few plays, so that games are long
        yield turn
        game.send(sample(turn.mask * liking, rng))
        turn, _ = game.recv()


def test_a_hint_is_remembered_after_the_next_move_and_its_notes_follow_the_card():
    hands, ones_to_the_third = [R3, Y4, R2, Y2, R1, Y1], RANK + 5
    turn = after(hands, ones_to_the_third, DISCARD)
    fresh = {"FRESH_RANK", "PASSED"}
    assert notes(turn)[:4] == [
        fresh | {"WAS_CHOP"},
        fresh | {"FRESH_FOCUS", "RANK_FOCUS"},
        {"PASSED"},
        {"PASSED"},
    ]
    assert notes(turn)[4:] == [set(), set()]
    assert not THREE.last_move(turn.observation, "touched").any()
    # For each player from the mover: a play, a discard, a colour, a rank; a misplay; who was hinted.
    moves = turn.information_state[0, THREE.layout["latest_moves"]].reshape(3, -1)
    assert moves.tolist() == [[0] * 7, [0, 0, 0, 1, 0, 0, 1], [0, 1, 0, 0, 0, 0, 0]]
    assert notes(after(hands, ones_to_the_third, DISCARD, PLAY))[4:] == [{"RANK_FOCUS", "PASSED"}, set()]


def test_a_focus_may_be_playable_and_is_new():
    hands = [R3, Y4, R2, Y2, R1, Y1]
    assert not any("RANK_FOCUS" in each for each in notes(after(hands, RANK + 1)))  # no 2 is playable
    assert ["RANK_FOCUS" in each for each in notes(after(hands, RANK + 5, RANK))[:2]] == [True, True]


def test_the_features_of_a_position_worked_out_by_hand():
    turn = after([Y4, Y2, R1, R5, R2, R1], COLOUR, RANK + 1)  # the second is told red, and the third its 2
    found = CardFeatures(THREE).compiled(turn.information_state)[0]
    own_two, _, four, _, one, five = found[: THREE.slots * CARD_FEATURES].reshape(-1, CARD_FEATURES)
    # Playable, useless, a last copy, next but one, due after hinted cards, and hinted elsewhere.
    traits = slice(columns.TRAITS, columns.RANKS)
    assert own_two[traits].tolist() == pytest.approx([0, 0, 0, 1, 2 / 3, 0])  # two red 2s and a yellow one
    assert one[traits].tolist() == [1, 0, 0, 0, 0, 0] and five[traits].tolist() == [0, 0, 1, 0, 0, 0]
    assert one[columns.COMMON + columns.PLAYABLE] == pytest.approx(0.3) and four[columns.CHOP] == 1
    assert one[columns.SURER + 1] == pytest.approx(0.7)  # a hint of its rank would make it certain
    # Red again would make a focus of the 1, since the 5 is one already.
    assert (found[-THREE.hints :] / SLOT_UNIT).tolist() == [0, 2, 1, 0, 0, 2, 0, 1, 0, 1, 0, 0, 0, 2]


@pytest.mark.parametrize("parameters", [{}, {"players": 4}, {"colors": 2, "ranks": 3, "hand_size": 2}])
def test_the_compiled_features_equal_the_module_even_on_hands_that_are_only_supposed(parameters):
    features = CardFeatures(rules := Rules.read(parameters))
    for turn in random_turns(rules, 40):
        for seen in map(torch.tensor, (turn.information_state, turn.observation)):
            seen[:10, rules.layout["hands"]] = seen[10:20, rules.layout["hands"]]
            assert torch.allclose(features(seen), features(seen.float()), atol=1e-5)


@pytest.mark.parametrize("players", [2, 5])
def test_each_move_is_scored_by_a_card_that_it_is_about(players):
    features = CardFeatures(rules := Rules.read({"players": players}))
    scores, own = features.action_scores(1, 0, torch.nn.Linear), rules.hand_size
    for weights in scores.parameters():
        weights.data.zero_()
    scores.weights.bias.data.view(4, -1)[:, columns.RANKS : columns.RANKS + 5] = torch.arange(1.0, 6)
    for turn in random_turns(rules, 8, 20):
        inputs = features(torch.tensor(turn.information_state))
        found = scores(torch.zeros(8, 1), inputs, None).detach().numpy()[:, 2 * own :]
        by_colour, by_rank = found.reshape(8, 2, players - 1, 5).swapaxes(0, 1)
        legal = turn.mask[:, 2 * own :].reshape(8, 2, players - 1, 5).swapaxes(0, 1)
        assert (by_rank == np.arange(1, 6))[legal[1]].all()
        held = turn.observation[:, rules.layout["hands"]].reshape(8, players - 1, own, 5, 5).any(2)
        assert np.take_along_axis(held, by_colour[..., None].astype(int) - 1, 3)[legal[0]].all()


def test_the_features_name_no_colour_but_in_the_slots_of_the_hints():
    hands = np.array([R1, Y2, Y1, R5, R2, Y4])
    one, other = after(hands, COLOUR, COLOUR + 1), after((hands + 5) % 10, COLOUR + 1, COLOUR)
    one, other = (CardFeatures(THREE).compiled(turn.information_state)[0] for turn in (one, other))
    (same, hints), (its, its_hints) = (np.split(each, [-THREE.hints]) for each in (one, other))
    assert np.array_equal(same, its)
    assert hints[:4].tolist() == its_hints[[1, 0, 3, 2]].tolist() != its_hints[:4].tolist()


def test_an_agent_says_what_it_reads_and_can_be_trained_on_plain_observations():
    state = pyspiel.load_game("hanabi").new_initial_state()
    for card in range(10):
        state.apply_action(card)
    given = {"env": "openspiel/hanabi", "algo": "ppo", "steps": 200}
    with pytest.raises(sparring.InputError, match="spiel_bot"):
        train(**given).agent.act(state.observation_tensor(), state.legal_actions_mask())
    plain = train(**given, overrides={"env.information_state": False}).agent
    assert plain.act(state.observation_tensor(), state.legal_actions_mask()) in state.legal_actions()


def test_ppo_learns_to_play_most_cards_in_a_few_seconds():
    overrides = {"algo.batch_size": 512, "eval.episodes": 100}  # many, since a lost game scores 0
    assert train("hanabi", steps=400_000, overrides=overrides).score > 15


def test_its_information_states_do_not_make_it_a_game_for_cfr():
    with pytest.raises(sparring.InputError, match="a zero-sum game"):
        train(env="openspiel/hanabi(colors=1,ranks=2,hand_size=1)", algo="cfr")
