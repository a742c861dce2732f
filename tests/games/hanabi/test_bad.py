from collections import Counter
from dataclasses import replace
from itertools import permutations

import numpy as np
import pyspiel
import pytest
import torch
from tools import build, learning_state, rows, stop_at, train

import sparring
from sparring.agents.bad_agent import PublicState
from sparring.buffers.collector import PolicyRunner
from sparring.core.types import Clock
from sparring.games.hanabi import hindsight
from sparring.games.hanabi.game import Hanabi
from sparring.games.hanabi.rules import Rules
from sparring.ops import beliefs

SMALL = {"colors": 2, "ranks": 3, "hand_size": 2, "max_information_tokens": 3}
SMALL_GAME = "openspiel/hanabi(colors=2,ranks=3,hand_size=2,max_information_tokens=3)"


def opinionated(spec, **settings):
    """Untrained, but with moves that depend on the hand."""
    torch.manual_seed(0)
    algorithm = build("bad", spec, "hanabi", **settings)
    algorithm.agent.actor.scores.weights.weight.data *= 60
    return algorithm


def test_the_exact_update_equals_brute_force_bayes():
    rules, games = Rules.read(SMALL), 12
    game = Hanabi(rules, games)
    agent, turn, keys = opinionated(game.spec, hands=36).agent, game.start(0), np.zeros(games, np.uint64)
    before = agent.advance(
        PublicState(**agent.initial_hidden()).take(np.zeros(games, int)), turn.observation, keys
    )
    moves = agent.intended(before, agent.view(turn.observation, agent.belief_features(before)), turn.mask)[0]
    game.send(moves)
    after = agent.advance(replace(before, signal=moves), game.recv()[0].observation, keys)

    # Deal every pair of physical cards to the second seat in OpenSpiel, and see what the first then does.
    deck, deals = np.arange(rules.cards).repeat(rules.copies).tolist(), {}
    for hand, ways in Counter(permutations(deck, 2)).items():
        state, rest = pyspiel.load_game("hanabi", SMALL).new_initial_state(), Counter(deck) - Counter(hand)
        for card in [*list(rest.elements())[:2], *hand]:
            state.apply_action(card)
        deals[hand] = ways, sparring.spiel_bot(agent).step(state)
    assert len({move for _, move in deals.values()}) > 2

    _, possible = agent.private.public_counts(torch.tensor(after.observation))
    hints = np.flatnonzero(moves >= 2 * rules.hand_size)
    assert len(hints) > 2
    for row in hints:
        prior, posterior = np.zeros((2, 2, rules.cards))
        for hand, (ways, move) in deals.items():
            if possible[row, [0, 1], hand].all():
                prior[[0, 1], hand] += ways
                posterior[[0, 1], hand] += ways * (move == moves[row])
        ours = prior * after.likelihood[row, :2]
        assert ours / ours.sum(1, keepdims=True) == pytest.approx(
            posterior / posterior.sum(1, keepdims=True), abs=1e-5
        )
        assert (after.belief[row, :2][posterior > 0] > 0).all()


@pytest.mark.parametrize("parameters", [{}, SMALL, {"colors": 1}])
def test_each_seat_works_out_what_its_partner_saw_and_did(parameters):
    rules, rng = Rules.read(parameters), np.random.default_rng(0)
    game, seen, moved = Hanabi(rules, 16), [], []
    turn, public = game.start(0), slice(rules.layout["hands"].stop, None)
    for tick in range(150):
        if tick > 1:
            found = hindsight.partners_observation(rules, seen[-2], moved[-2], turn.observation, turn.first)
            later = rules.last_move(turn.observation, "kind").any(1)
            assert (found[later, public] == seen[-1][later, public]).all()
            assert (hindsight.last_action(rules, turn.observation) == moved[-1])[later].all()
        scores = rng.random(turn.mask.shape) * turn.mask
        scores[:, rules.hand_size : 2 * rules.hand_size] *= 0.7  # so that some games reach the last card
        seen, moved = [*seen, turn.observation], [*moved, scores.argmax(1)]
        game.send(moved[-1])
        turn, _ = game.recv()


def test_two_seats_that_see_only_their_own_turns_hold_the_beliefs_of_the_public_agent():
    game = Hanabi(Rules.read({}), 4)
    agent, player, turn = opinionated(game.spec, hands=16).agent, PolicyRunner(8, 0), game.start(0)
    public, sharpest = PublicState(**agent.initial_hidden()).take(np.zeros(4, int)), 0
    for _ in range(30):
        action = player.act(agent, turn)[0]
        own = PublicState(**player.hidden(agent, replace(turn, first=np.zeros(4, bool))))
        public = agent.advance(public, turn.observation, own.key)
        assert (public.key == own.key).all() and public.belief == pytest.approx(own.belief, abs=1e-6)
        assert (agent.private.legal(torch.tensor(turn.observation)).numpy() == turn.mask).all()
        public, sharpest = replace(public, signal=action), max(sharpest, np.ptp(own.likelihood, axis=2).max())
        game.send(action)
        turn, _ = game.recv()
    assert sharpest > 0.01


def test_its_moves_do_not_depend_on_its_own_cards_or_the_deck():
    rules, rng = Rules.read({}), np.random.default_rng(0)
    game = Hanabi(rules, 2)
    agent, deck = opinionated(game.spec, hands=16).agent, rng.permutation(np.arange(25).repeat(rules.copies))
    agent.actor.head.bias.data[:10] = -100  # a card that it gave up would show
    other, hidden = deck.copy(), np.r_[:5, 16:50]  # the partner is going to draw the six between
    other[hidden] = rng.permutation(deck[hidden])
    game.deal(np.arange(2), np.array([deck, other]))
    player, turn = PolicyRunner(4, 0), game.turn()
    for _ in range(6):
        mine = player.act(agent, turn)[0]
        assert mine[0] == mine[1]
        for action in (mine, np.zeros(2, int)):  # the partner discards
            game.send(action)
            turn, _ = game.recv()


@pytest.mark.parametrize("parameters, hands", [({}, 16), (SMALL, 36)])
def test_the_compiled_partial_policy_is_that_of_the_network(parameters, hands):
    game, rng = Hanabi(Rules.read(parameters), 16), np.random.default_rng(0)
    algorithm, turn, moves = opinionated(game.spec, hands=hands), game.start(0), set()
    agent, self_play = algorithm._explorer, algorithm.behaviour(Clock())
    for weights in agent.actor.scores.further.weight, agent.actor.scores.by_place.weight:
        weights.data.normal_(std=0.1)
    for _ in range(25):
        game.send(self_play.choose(turn, None, rng)[0])
        public, supposed = (
            self_play.public,
            rng.integers(agent.private.cards, size=(16, 20, agent.private.slots)),
        )
        logits = agent.policy_for_hands(public.observation, agent.belief_features(public), supposed).log_probs
        found = agent.partial_policy(public, supposed)
        assert (found == (logits + agent._gumbel(public, supposed)).argmax(2).numpy()).all()
        turn, moves = game.recv()[0], moves | {*found.flat}
    assert len(moves) == game.spec.action_space.n


def test_a_belief_that_sampling_empties_falls_back_to_counting():
    counts, possible = np.float32([[1, 3]]), np.ones((1, 1, 2), np.float32)
    v2 = beliefs.bayesian(beliefs.self_consistent, counts, possible, 0 * possible)
    assert v2 == pytest.approx(np.array([[[0.25, 0.75]]]))
    hands, weights = np.array([[[0], [1]]]), np.ones((1, 2), np.float32)
    assert beliefs.likelihood(hands, weights, weights < 0, counts, 0).tolist() == [[[1, 1]]]
    assert beliefs.likelihood(hands, 0 * weights, weights > 0, counts, 0).tolist() == [[[1, 1]]]


def test_a_sampled_likelihood_pools_cards_of_a_kind_and_ignores_what_chance_explains():
    hands, kinds = np.tile(np.arange(4), 10).reshape(1, 40, 1), np.array([[0, 0, 0, 1, 1]])

    def found(agrees):
        return beliefs.likelihood(
            hands, np.ones((1, 40), np.float32), agrees.reshape(1, 40), kinds, 1e6
        ).ravel()

    assert found(hands == 3)[4] > 0.85 and found(hands == 3)[:3].max() < 0.05  # card 4 was never tried
    assert found(np.arange(40) < 19).tolist() == pytest.approx([19 / 40] * 5, abs=1e-4)


def test_hands_are_drawn_in_their_shares_and_weighed_as_a_deal_without_replacement():
    hands = beliefs.sampled_hands(np.float32([[[0.25, 0, 0.75]]]), np.random.default_rng(0).random((1, 1, 8)))
    assert sorted(hands.flat) == [0] * 2 + [2] * 6
    pairs = np.array([[[0, 0], [1, 1], [0, 1]]])
    assert beliefs.without_replacement(np.float32([[1, 2]]), pairs).tolist() == [[0, 0.5, 1]]


def test_the_partner_decodes_the_greedy_move_and_the_critic_sees_the_hidden_hand():
    game = Hanabi(Rules.read({}), 32)
    self_play = opinionated(game.spec, hands=4, form="value", epsilon=1).behaviour(Clock())
    first, rng = game.start(0), np.random.default_rng(0)
    action = self_play.choose(first, None, rng)[0]
    assert (self_play.public.signal != action).mean() > 0.7
    game.send(action)
    central = self_play.choose(game.recv()[0], None, rng)[1]["central_features"]
    ranks = first.observation[:, :125].reshape(32, 5, 5, 5).sum(2)
    assert (central[:, -40:].reshape(32, 5, 8)[:, :, 3:] == ranks).all()


@pytest.mark.parametrize("form", ["policy", "value"])
def test_it_learns_to_signal_in_the_matrix_game(form):
    run = train("tiny-hanabi-bad", overrides={"algo.form": form, "eval.episodes": 200})
    assert run.score > 8.5
    assert float(rows(run)[-1]["cross_entropy_v2"]) <= float(rows(run)[-1]["cross_entropy_v0"])


@pytest.mark.parametrize("settings", [{"form": "value", "hands": 8}, {"counterfactual": True, "hands": 36}])
def test_it_resumes_exactly(settings):
    overrides = {"log_every": 1, **{f"algo.{key}": value for key, value in settings.items()}}
    given = {"env": SMALL_GAME, "algo": "bad", "steps": 300, "overrides": overrides}
    with pytest.raises(KeyboardInterrupt):
        train(**given, out="broken", callback=stop_at(130))
    assert learning_state(sparring.resume("broken", progress=False)) == learning_state(train(**given))


def test_it_starts_out_playing_as_the_self_play_agent_that_it_is_given():
    plain = train(env=SMALL_GAME, algo="ppo", steps=2000, overrides={"algo.shared_torso": True})
    run = train(env=SMALL_GAME, algo="bad", init=plain.path, steps=1, overrides={"algo.hands": 8})
    assert sparring.evaluate(run).facts == sparring.evaluate(plain).facts
    with pytest.raises(sparring.InputError, match="cannot be exported"):
        sparring.export(run, out="agent.onnx")


def test_other_games_are_refused():
    for game in ("openspiel/hanabi(players=3)", "CartPole-v1"):
        with pytest.raises(sparring.InputError, match="a game of two partners"):
            train(env=game, algo="bad")
