"""Self-play in games for two: search, hidden information and ratings."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyspiel
import pytest
import torch
import zoos
from tools import build, rows, stop_at, train, weights

import sparring
from sparring import InputError
from sparring.agents.bots import RandomAgent
from sparring.algorithms.policy.cfr import Solver
from sparring.buffers.collector import Collector
from sparring.buffers.rollout import RolloutBuffer, replies
from sparring.core.types import Clock
from sparring.envs import spiel, zoo_copies
from sparring.envs.game_tree import tree_of
from sparring.envs.zoo import ZooVectorEnv
from sparring.networks.boards import CellHead
from sparring.training.rating import _wins
from sparring.training.resolving import resolve
from sparring.training.written import WrittenRecipe

NOUGHTS, KUHN = "openspiel/tic_tac_toe", "openspiel/kuhn_poker"
TINY = {"links": [{"type": "flatten"}, {"type": "dense", "units": 32, "activation": "relu"}]}


def resolved(env, **flags):
    return resolve(WrittenRecipe.of(env=env, **flags))


@pytest.mark.parametrize(
    ("env", "flags", "algo"),
    [
        ("openspiel/connect_four", {}, "alphazero"),
        ("openspiel/connect_four", {"network": "lstm"}, "ppo"),
        ("openspiel/connect_four", {"algo": {"clip": 0.1}}, "ppo"),
        ("openspiel/pig", {}, "ppo"),
        (KUHN, {}, "cfr"),
        (KUHN, {"with": "random"}, "ppo"),
        (KUHN, {"network": "lstm"}, "ppo"),
        ("pettingzoo/zoos:Nim", {}, "q-learning"),
        ("pettingzoo/zoos:Blind", {}, "ppo"),
    ],
)
def test_search_is_the_default_only_where_a_copy_is_known_to_give_nothing_away(env, flags, algo):
    assert resolved(env, **flags).algo_name == algo


@pytest.mark.parametrize("game", [zoos.Nim, zoos.Pickled])
def test_alphazero_learns_a_pettingzoo_game_and_searches_in_it(game):
    run = train(env=game, algo="alphazero", network=TINY, steps=1500, overrides={"algo.simulations": 6})
    env, searcher = game(), sparring.load(f"{run.path}@search=20")
    env.reset()
    for env.stones in (2, 4, 5, 7):
        seen = env.observe("first")
        assert run.agent.act(seen) == searcher.act(seen, state=env) == env.stones % 3 - 1
    assert run.agent.value(seen) > 0.1 and env.stones == 7


def test_a_saved_agent_searches_unasked_wherever_it_has_the_position():
    run = train(env=NOUGHTS, network=TINY, steps=8)
    assert sparring.league(run, f"{run.path}@search=0", games=40).win_rate[0, 1] > 0.7
    for last, winning in ((1, 2), (2, 1)):
        state = pyspiel.load_game("tic_tac_toe").new_initial_state().child(0).child(7).child(last).child(5)
        seen, alone = (state.observation_tensor(), state.legal_actions_mask()), f"{run.path}@search=0"
        assert run.agent.act(*seen, state=state) == sparring.spiel_bot(run).step(state) == winning
        assert run.agent.act(*seen) == sparring.load(alone).act(*seen, state=state)


def test_a_prior_temperature_spreads_a_search():
    game = spiel.open_spiel(NOUGHTS, {}, 1)
    agent = build("alphazero", game.spec, TINY).agent
    agent.actor.head.bias.data[4] = 12
    options = (agent.Options(search=30, prior_temperature=each) for each in (1, 12))
    sure, spread = (agent.search(game.start(0), each, np.random.default_rng(0)).policy for each in options)
    assert np.count_nonzero(sure) < 3 < np.count_nonzero(spread)


def test_a_position_keeps_its_targets_under_every_symmetry():
    game = spiel.open_spiel(NOUGHTS, {}, 8)
    algorithm = build("alphazero", game.spec, TINY)
    collector = Collector(game, 0)
    for _ in range(12):
        collector.send(algorithm.behaviour(Clock()))
        algorithm.observe(collector.recv().experience, Clock())
    batch = algorithm.sample()
    is_empty = batch.observation[:, 0].flatten(1) == 1
    assert (is_empty == batch.mask).all() and not is_empty.all()
    assert torch.allclose((batch.policy * is_empty.gather(1, batch.candidates)).sum(1), torch.ones(1))


def test_a_move_in_a_copy_pays_its_mover_and_leaves_the_game_alone():
    game = ZooVectorEnv(zoos.Nim, "Nim", 1)
    (env,) = game.start(0).position
    env.stones = 2
    moves = zoo_copies.play_on(game.spec, [env, env], [0, 1])
    assert (moves.reward.tolist(), moves.sign.tolist(), env.stones) == ([0, 1], [-1, 0], 2)
    assert moves.observation["observation"][0] == 1 and moves.mask[0].tolist() == [True, False]


@pytest.mark.parametrize(
    ("env", "complaint"),
    [
        (KUHN, "no hidden information.*These algorithms fit it: .*ppo"),
        ("CartPole-v1", "zero-sum"),
        (zoos.Locked, "deepcopy fails.*lock.*ppo"),
        (zoos.Shallow, "lose its state or share it.*ppo"),
    ],
)
def test_alphazero_is_refused_before_training(env, complaint):
    with pytest.raises(InputError, match=complaint):
        train(env=env, algo="alphazero", steps=100, out="run")
    assert not Path("run").exists()


def test_only_alphazero_may_search_a_game_that_seems_to_have_secrets_and_none_a_shared_one(caplog):
    clone = train(
        data=sparring.record("random", env=zoos.Dealt, episodes=10, out="games"), steps=64, network=TINY
    )
    with pytest.raises(InputError, match=r"chance or secrets.*rules=true"):
        sparring.evaluate(f"{clone.path}@search=4,rules=true", env=zoos.Dealt)
    zero = train(env=zoos.Nim, algo="alphazero", steps=32)
    sparring.evaluate(f"{zero.path}@search=4", env=zoos.Dealt, episodes=1)
    assert "chance or secrets" in caplog.text
    with pytest.raises(InputError, match="share it"):
        sparring.evaluate(f"{zero.path}@search=4", env=zoos.Shallow)


def test_an_agent_never_searches_unasked_in_a_game_that_seemed_to_have_secrets():
    assert train(env=zoos.Dealt, algo="alphazero", steps=32).agent.options.search == 0


def test_init_goes_on_with_the_algorithm_that_fits_the_agent():
    for algo in ("ppo", "alphazero"):
        first = train(env=NOUGHTS, algo=algo, steps=32)
        assert resolved(NOUGHTS, init=str(first.path)).algo_name == algo
        assert train(env=NOUGHTS, init=first.path, steps=32).agent.kind == first.agent.kind
    assert train(env=NOUGHTS, algo="ppo", init=first.path, steps=32).agent.kind == "clone"


@pytest.mark.parametrize(
    ("game", "players"),
    [
        ("connect_four", (0, 1)),
        ("mnk(m=5,n=5,k=4)", (2, 1)),
        ("tic_tac_toe", (2, 1)),
        ("connect_four(egocentric_obs_tensor=True)", None),
        ("connect_four(egocentric_obs_tensor=True,rows=3,columns=3,x_in_row=3)", None),
        ("othello", None),
        ("breakthrough", None),
    ],
)
def test_a_board_that_both_players_see_alike_is_turned_to_the_mover(game, players):
    network = resolved(f"openspiel/{game}", algo="ppo", network="tower").network
    assert network.chains["stem"].links[0].players == players


def test_a_move_is_paired_with_its_answer_unless_its_seat_moves_again():
    game, made = spiel.open_spiel("openspiel/dots_and_boxes", {}, 3), []

    class Counting(RandomAgent):
        def choose(self, turn, hidden, rng):
            made.append(turn.stream)
            return super().choose(turn, hidden, rng)[0], np.full(len(turn), len(made)), None

    collector, buffer = Collector(game, 0), RolloutBuffer(1)
    for _ in range(60):
        collector.send(Counting(game.spec))
        buffer.add(collector.recv().experience)
    rollout = buffer.take()
    answer = replies(rollout)
    moves, answers = rollout[answer >= 0], rollout[answer[answer >= 0]]
    assert (answers.stream == moves.stream ^ 1).all() and (answers.extras > moves.extras).all()
    assert not moves.ended.any() and 0.4 < len(moves) / len(rollout) < 0.9


def test_the_luck_of_an_answer_is_taken_out_of_a_return(monkeypatch):
    game = spiel.open_spiel(NOUGHTS, {}, 1)
    algorithm, collector = build("ppo", game.spec, TINY, negamax_share=0.5), Collector(game, 0)
    for _ in range(4):
        collector.send(algorithm.behaviour(Clock()))
        algorithm.observe(collector.recv().experience, Clock())
    monkeypatch.setattr(algorithm, "returns", lambda *_: (np.array([0, 0.5, 0]), np.array([1, -1.5, 1])))
    assert algorithm.columns(algorithm.buffer.take(), Clock())["returns"].tolist() == [0, -1, 1]
    with pytest.raises(InputError, match="take turns"):
        train(env="CartPole-v1", algo="ppo", overrides={"algo.negamax_share": 0.5})


def test_a_column_has_the_logits_of_its_cells():
    head = CellHead((1, 2, 3), 7, 3)
    with torch.no_grad():
        head.cell.weight.fill_(1), head.board[-1].weight.zero_()
    assert head(torch.arange(7.0)[None]).tolist() == [[3, 5, 7]]


@pytest.mark.parametrize(("game", "hides"), [(zoos.Nim, False), (zoos.Dealt, True), (zoos.Blind, True)])
def test_an_agent_samples_and_remembers_where_a_pettingzoo_game_may_have_secrets(game, hides):
    agent = train(env=game, algo="ppo", steps=100).agent
    assert agent.samples == bool(agent.hidden_size) == hides


@pytest.fixture(scope="module")
def poker(tmp_path_factory):
    return train(env=KUHN, steps=150_000, out=tmp_path_factory.mktemp("poker") / "run")


def test_the_default_bluffs(poker):
    """No agent that never samples is below 0.167."""
    assert sparring.evaluate(poker).facts["exploitability"] < 0.02 and poker.verdict.better_than_random
    state = pyspiel.load_game("kuhn_poker").new_initial_state().child(1).child(0).child(0)
    assert 0.1 < poker.agent.probabilities(state.information_state_tensor(), [1, 1])[1] < 0.7
    with pytest.raises(InputError, match="information_state_tensor"):
        poker.agent.act(state.observation_tensor(), [1, 1])


def test_one_that_reads_information_states_meets_those_that_read_observations(poker):
    def caller(observation):
        assert len(observation) == 7
        return 1

    plain = train(env=KUHN, steps=100, with_=[poker.path, caller], overrides={"env.information_state": False})
    assert (plain.agent.observation_space.shape, poker.agent.observation_space.shape) == ((7,), (11,))
    assert len(sparring.league(plain, poker, caller, games=10).agents) == 3
    state, bots = (
        pyspiel.load_game("kuhn_poker").new_initial_state(),
        [*map(sparring.spiel_bot, (poker, plain))],
    )
    assert sum(pyspiel.evaluate_bots(state, bots, 0)) == 0
    assert sparring.record(poker, episodes=2, out="hands").schema.observation_space.shape == (7,)
    assert train(data="hands", steps=64).agent.observation_space.shape == (7,)
    with pytest.raises(InputError, match="reads information states"):
        train(env=KUHN, init=poker.path, overrides={"env.information_state": False})
    with pytest.raises(InputError, match=r"env\.information_state is for"):
        train(env=NOUGHTS, overrides={"env.information_state": True})


def test_a_run_shows_its_exploitability(poker):
    curve = [float(row["exploitability"]) for row in rows(poker) if row["exploitability"]]
    assert curve[-1] == pytest.approx(sparring.evaluate(poker).facts["exploitability"], abs=1e-6)


def test_cfr_finds_the_average_strategy_of_openspiels_solver():
    game, spec = pyspiel.load_game("leduc_poker"), spiel.open_spiel("openspiel/leduc_poker", {}, 1).spec
    tree = tree_of(replace(spec, observation_space=spec.information_space))
    ours, theirs = Solver(tree), pyspiel.CFRPlusSolver(game)
    for _ in range(10):
        ours.iterate()
        theirs.evaluate_and_update_policy()
    assert (len(tree.parent), len(tree.mask)) == (9457, 936)
    found = dict(zip(map(tuple, tree.observation.tolist()), ours.in_proportion(ours.played), strict=True))
    rng, average = np.random.default_rng(0), theirs.average_policy()
    for _ in range(50):
        state = game.new_initial_state()
        while not spiel.roll(state, rng).is_terminal():
            wanted = average.action_probabilities(state)
            assert found[(*state.information_state_tensor(),)][[*wanted]] == pytest.approx([*wanted.values()])
            state.apply_action(rng.choice(state.legal_actions()))


def test_the_solved_game_knows_what_a_king_that_is_bet_into_is_worth(poker):
    state = pyspiel.load_game("kuhn_poker").new_initial_state().child(0).child(2).child(1)
    assert poker.agent.value(state.information_state_tensor()) == pytest.approx(2, abs=0.05)


def test_ppo_takes_over_where_cfr_cannot_go(poker):
    again = train(env=KUHN, init=poker.path, steps=500)
    assert "name: ppo" in (again.path / "recipe.yaml").read_text()
    assert sparring.evaluate(again).facts["exploitability"] < 0.15
    with pytest.raises(InputError, match=r"cfr needs a small game.*fit it: .*ppo"):
        train(env="openspiel/phantom_ttt", algo="cfr")


def test_ppo_with_its_magnet_bluffs():
    assert sparring.evaluate(train(env=KUHN, algo="ppo", steps=150_000)).facts["exploitability"] < 0.15


@pytest.mark.parametrize("algo", ["ppo", "cfr"])
def test_the_magnet_the_regrets_and_the_rating_resume_exactly(algo):
    given = {"env": KUHN, "algo": algo, "steps": 3000, "overrides": {"eval.every": 500, "eval.episodes": 20}}
    whole = train(**given)
    with pytest.raises(KeyboardInterrupt):
        train(**given, out="cut", callback=stop_at(1700))
    resumed = sparring.resume("cut", progress=False)
    assert weights(resumed) == weights(whole) and rows(resumed) == rows(whole)


def test_the_rating_rises_and_is_shown_in_place_of_the_return(capsys):
    overrides = {"eval.every": 1000, "eval.episodes": 100}
    run = train(env=NOUGHTS, algo="ppo", steps=20_000, seed=1, overrides=overrides, progress=True)
    ratings = [float(row["rating"]) for row in rows(run) if row["rating"]]
    assert np.mean(ratings[-3:]) > max(np.mean(ratings[:3]), 0) + 50
    shown = capsys.readouterr().err
    assert f"rating {ratings[-1]:+.0f}" in shown and "recent return" not in shown


def test_a_game_counts_by_its_stake():
    assert _wins(np.array([1, 1, 0, -1])) == 2.5 and _wins(np.zeros(4)) == 2
    assert _wins(np.array([3, -1, -1, -1])) == 2
