"""Search at play: the hands that it samples, what it may see, and what it gains."""

import itertools
from collections import Counter

import numpy as np
import pyspiel
import pytest
from tools import train

import sparring
from sparring.envs.spiel import tensors_of
from sparring.evaluation import terminal
from sparring.games.hanabi.bot import Careful
from sparring.games.hanabi.card_counting import CardCounting
from sparring.games.hanabi.game import Hanabi
from sparring.games.hanabi.hands import HandSampler
from sparring.games.hanabi.rules import Rules
from sparring.games.hanabi.search import searching
from sparring.games.hanabi.simulation import Simulator
from sparring.games.hanabi.view import tables_of

TWO_COLOURS = {"colors": 2, "hand_size": 2, "max_information_tokens": 3}


def careful(parameters):
    return Careful(Rules.read(parameters).spec(1), "careful")


def shuffled(rules, seed):
    return np.random.default_rng(seed).permutation(np.arange(rules.cards).repeat(rules.copies))


def first_seats_turns(parameters, deck, act, remembers=False):
    """Plays in OpenSpiel. At each turn of the first seat: what it sees, its move, and its cards' places."""
    rules, state = Rules.read(parameters), pyspiel.load_game("hanabi", parameters).new_initial_state()
    space = rules.spec(1).information_space if remembers else rules.spec(1).observation_space
    places, drawn, last_mover = [*range(rules.hand_size)], 0, None
    while not state.is_terminal():
        if state.is_chance_node():
            state.apply_action(int(deck[drawn]))
            places, drawn = places + [drawn] * (last_mover == 0), drawn + 1
            continue
        seen, last_mover = tensors_of(space, [state], [state.current_player()])[0], state.current_player()
        action = act(last_mover, seen, np.array(state.legal_actions_mask(), bool))
        if last_mover == 0:
            yield seen, action, [*places], drawn
            if action < 2 * rules.hand_size:
                del places[action % rules.hand_size]
        state.apply_action(action)


def by(agent):
    return lambda seat, seen, mask: agent.act(seen, mask)


def sampler_at(parameters, turns):
    rules, (seen, actions, *_) = Rules.read(parameters), zip(*turns, strict=True)
    simulator = Simulator(rules, careful(parameters), len(seen[0]))
    return HandSampler(simulator, CardCounting(rules), np.array(seen), np.array(actions[:-1], int))


@pytest.mark.parametrize("players", [2, 3])
def test_hands_come_as_often_as_the_deals_that_would_have_looked_the_same(players):
    parameters = TWO_COLOURS | {"players": players}
    rules, act = Rules.read(parameters), by(careful(parameters))
    deck = shuffled(rules, players)
    turns, ruled_out = [*first_seats_turns(parameters, deck, act)], 0
    for now in (1, 3):
        seen, _, places, drawn = turns[now]
        hidden, exact = [*places, *range(drawn, len(deck))], Counter()
        cards = Counter(deck[hidden].tolist())
        for hand in itertools.product(cards, repeat=2):
            if deals := cards[hand[0]] * (cards[hand[1]] - (hand[0] == hand[1])):
                other = deck.copy()
                other[hidden] = [*hand, *(cards - Counter(hand)).elements()]
                replay = [*itertools.islice(first_seats_turns(parameters, other, act), now + 1)]
                same = [np.array_equal(a[0], b[0]) for a, b in zip(replay, turns, strict=False)]
                exact[hand] = deals * (sum(same) == now + 1)
                allowed = seen[rules.layout["knowledge"]].reshape(rules.slots, -1)[[0, 1], hand].all()
                ruled_out += allowed and not exact[hand]
        tables = sampler_at(parameters, turns[: now + 1]).sample(4000, np.random.default_rng(0))
        found = Counter(map(tuple, tables.hands["card"][:, 0].tolist()))
        assert found.keys() == (+exact).keys()
        assert all(abs(found[hand] / 4000 - exact[hand] / exact.total()) < 0.025 for hand in found)
    assert ruled_out, "the partners' moves must say more than the hints do"


@pytest.mark.parametrize("remembers", [False, True])
@pytest.mark.parametrize("players", [2, 3, 5])
def test_sampled_tables_look_as_the_true_one_and_hold_every_card_once(players, remembers):
    parameters = {"players": players, "colors": 3, "hand_size": 2}
    rules, rng = Rules.read(parameters), np.random.default_rng(0)
    bot, bits = careful(parameters), rules.remembered_bits if remembers else rules.bits
    deck, simulator = shuffled(rules, 1), Simulator(rules, bot, bits)
    act = lambda seat, seen, mask: bot.act(seen[: rules.bits], mask)  # noqa: E731
    turns = [*first_seats_turns(parameters, deck, act, remembers)]
    for now, (seen, _, places, drawn) in enumerate(turns):
        tables = sampler_at(parameters, turns[: now + 1]).sample(20, rng)
        assert (simulator.seen(tables) == seen).all()
        hidden = np.c_[tables.hands["card"][:, 0], tables.deck[:, drawn:]]
        assert (np.sort(hidden) == np.sort([*deck[places], *deck[drawn:]])).all()
    assert drawn >= len(deck) - players, "the game must have reached its end"


def test_its_moves_do_not_depend_on_its_own_cards_or_the_deck():
    parameters = TWO_COLOURS | {"colors": 3}
    rules, partner = Rules.read(parameters), careful(parameters)
    searcher = searching(partner, 16)

    def game(deck):
        searcher.reset(0)
        act = lambda seat, seen, mask: (partner if seat else searcher).act(seen, mask)  # noqa: E731
        return [*itertools.islice(first_seats_turns(parameters, deck, act), 3)]

    deck, rng, compared = shuffled(rules, 0), np.random.default_rng(0), 0
    turns = game(deck)
    hidden = [*turns[-1][2], *range(turns[-1][3], len(deck))]
    for _ in range(15):
        other = deck.copy()
        other[hidden] = rng.permutation(deck[hidden])
        for ours, theirs in zip(turns, game(other), strict=False):
            if not np.array_equal(ours[0], theirs[0]):
                break
            assert ours[1] == theirs[1]
            compared += not np.array_equal(deck[ours[2]], other[theirs[2]])
    assert compared


def test_it_gains_on_the_policy_that_it_starts_from():
    env, bot = "openspiel/hanabi(colors=2,hand_size=2,max_information_tokens=3)", careful(TWO_COLOURS)
    plain, searched = (sparring.evaluate(each, env=env, episodes=20) for each in (bot, searching(bot, 32)))
    assert searched.mean > plain.mean + 0.5


def test_beside_a_partner_that_no_hand_explains_it_plays_the_policys_move():
    rules, bot, agreed = Rules.read({}), careful({}), []
    searcher = searching(bot, 4)

    def act(seat, seen, mask):
        if seat:
            return rules.hand_size  # the bot would not play a card that it knows nothing of
        agreed.append((action := searcher.act(seen, mask)) == bot.act(seen, mask))
        return action

    turns = [*first_seats_turns({}, shuffled(rules, 0), act)]
    assert sampler_at({}, turns).sample(4, np.random.default_rng(0)) is None
    assert len(agreed) > 2 and all(agreed[1:])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(env="openspiel/hanabi", algo="ppo", steps=400, out=tmp_path_factory.mktemp("run")).path


def test_the_simulator_moves_as_the_agent_does(run):
    agent, game = sparring.load(run), Hanabi(rules := Rules.read({}), 40)
    turn, simulator = game.start(0), Simulator(rules, agent, rules.remembered_bits)
    own = [*map(agent.act, turn.information_state, turn.mask)]
    assert simulator.choices(tables_of(rules, turn.information_state)).tolist() == own
    assert len({*own}) > 1


def test_it_is_a_play_option_that_repeats_from_a_seed_and_is_saved(run):
    sparring.load(f"{run}@search=8").save("searcher")
    assert sparring.load("searcher").options.search == 8 and sparring.load("searcher").samples
    assert not sparring.load("searcher@search=0").samples
    first, again = (sparring.evaluate(each, episodes=2, seed=1) for each in (f"{run}@search=8", "searcher"))
    assert first.episode_facts == again.episode_facts
    pages = []
    sparring.watch("searcher", out="game.gif", on_page=pages.append)
    assert "Seat 0 on its own hand, by the others' moves" in pages[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [("search=-1", "search"), ("search=many", "search"), ("search=4,epsilon=1", "epsilon=0")],
)
def test_bad_options_are_refused(run, options, message):
    with pytest.raises(sparring.InputError, match=message):
        sparring.load(f"{run}@{options}")


def test_a_person_is_shown_beliefs_that_do_not_give_their_cards_away(run, monkeypatch, capsys):
    monkeypatch.setattr("builtins.input", lambda prompt: "5")
    terminal.play(f"{run}@search=4", seat=1, env=None, seed=0, torso=None)
    before_the_first_move = capsys.readouterr().out.split("Seat 0: ")[0]
    assert "Seat 0 on its own hand, by the cards that all can see" in before_the_first_move
    assert before_the_first_move.count("playable  30%   R1   6%  Y1   6%  G1   6%") == 5
