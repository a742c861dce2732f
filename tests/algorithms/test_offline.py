"""The methods that learn from a data set."""

import contextlib
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import numpy as np
import pyspiel
import pytest
import torch
import toys
from gymnasium.spaces import Discrete
from tools import learning_state, rows, stop_at, train
from written import othello

import sparring
from sparring import InputError
from sparring.algorithms.catalogue import ALGORITHMS
from sparring.algorithms.offline.muzero import cross_entropy
from sparring.datasets.filtering import Filter, filtered
from sparring.datasets.importing import import_games
from sparring.datasets.writing import writing
from sparring.ops.distributions import Categorical

OFFLINE = ["bc", "iql", "oac", "eoac", "mzs"]
SMALL = {"links": [{"type": "flatten"}, {"type": "dense", "units": 64, "activation": "relu"}]}


@pytest.fixture(scope="module")
def nim(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("nim")):
        return sparring.record("random", env="pettingzoo/zoos:Nim", episodes=400, out="data")


def on_nim(data, algo, steps, overrides=(), **keywords):
    overrides = {"algo.batch_size": 128, **dict(overrides)}
    return train(
        data=data,
        env="pettingzoo/zoos:Nim",
        algo=algo,
        steps=steps,
        network=SMALL,
        overrides=overrides,
        **keywords,
    )


def heap(stones):
    return {"observation": stones, "action_mask": [1, 1]}


def best_moves(agent):
    return [1 + agent.act(heap(stones)) for stones in (2, 4, 5, 7)]


def test_none_is_left_out():
    assert {*OFFLINE, "cfr"} == {name for name, each in ALGORITHMS.items() if not each.plays}


@pytest.mark.parametrize("algo", ["oac", "eoac"])
def test_an_actor_critic_finds_the_best_play_in_random_play(nim, algo):
    run = on_nim(nim, algo, 15_000, {"algo.lr": 3e-3})
    assert best_moves(run.agent) == [2, 1, 2, 1]
    assert run.agent.value(heap(2)) == pytest.approx(0, abs=0.25)  # of the data's play, and not of its own


def test_iql_finds_the_best_play_in_random_play():
    data = sparring.record("random", env="sparring/FourStates-v0", episodes=500, out="data")
    assert train(data=data, steps=30_000, overrides={"eval.episodes": 20}).score > 3.5  # random play has 0.2


class Once(gymnasium.Env):
    """One step, which pays its action: 0 or 10."""

    observation_space = action_space = Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 1, 10.0 * action, True, False, {}


@pytest.mark.parametrize("expectile", [0.5, 0.9])
def test_iql_values_a_state_at_the_expectile_of_its_actions(expectile):
    data = sparring.dataset([0] * 400, [0, 1] * 200, [0, 10] * 200, episodes=range(400), env=Once)
    run = train(data=data, algo="iql", steps=30_000, overrides={"algo.expectile": expectile})
    assert run.agent.value(0) == pytest.approx(10 * expectile, abs=0.5) and run.agent.act(0) == 1


def test_muzero_finds_it_by_searching_its_model(nim):
    run = on_nim(nim, "mzs", 16_000, {"algo.lr": 5e-3, "algo.clone_steps": 2000})
    for root in ("puct", "gumbel"):
        assert best_moves(sparring.load(f"{run.path}@search=80,root={root}")) == [2, 1, 2, 1]
    assert float(rows(run)[-1]["held_out_loss"]) < 0.7  # the data's is at most ln 2
    with pytest.raises(InputError, match=r"root is 'ucb', but should be 'puct', 'lcb' or 'gumbel'"):
        sparring.load(f"{run.path}@search=80,root=ucb")


@pytest.mark.parametrize("root", ["puct", "gumbel"])
def test_with_reanalysis_it_finds_it_without_a_search(nim, root):
    settings = {"algo.reanalyse": 1, "algo.root": root, "algo.lr": 5e-3, "algo.clone_steps": 2000}
    run = on_nim(nim, "mzs", 16_000, settings)
    assert best_moves(run.agent) == [2, 1, 2, 1] and float(rows(run)[-1]["held_out_loss"]) > 0.7


def test_reanalysis_waits_for_the_model_and_leaves_the_value_target_alone(nim):
    searched = []

    class Noting(ALGORITHMS["mzs"]):
        def targets(self, steps, returns, clock):
            found = super().targets(steps, returns.copy(), clock)
            assert (found["value_target"] == returns).all()
            searched.append(found["policy_target"].shape[1] > 1)
            return found

    on_nim(nim, Noting, 256, {"algo.reanalyse": 1, "algo.reanalyse_after": 128, "algo.clone_steps": 64})
    assert searched == [False, True]


def test_the_policy_loss_is_the_cross_entropy_and_an_illegal_action_teaches_nothing():
    policy = Categorical.of(torch.tensor([[[0.2, 0.8, 1]]]).log(), torch.tensor([[[True, True, False]]]))
    candidates, target = torch.tensor([[[1], [0], [2]]]), torch.tensor([[0.5, 0.25, 0.25]])
    for part in (policy, SimpleNamespace(log_prob=policy.log_prob)):  # the second, as that of commands
        found = cross_entropy(part, candidates, target).item()
        assert found == pytest.approx(-0.5 * np.log(0.8) - 0.25 * np.log(0.2))


@pytest.mark.parametrize("algo", ["bc", "iql", "oac", "mzs"])
def test_each_loss_can_be_replaced(nim, algo):
    class Own(ALGORITHMS[algo]):
        def loss(self, batch):
            loss, measures = super().loss(batch)
            return 0 * loss, measures

    assert ALGORITHMS[algo].__base__ not in ALGORITHMS.values()
    assert float(rows(on_nim(nim, Own, 256))[-1]["loss"]) == 0


@pytest.mark.parametrize("algo", OFFLINE)
def test_an_interrupted_run_ends_as_an_unbroken_one_does(nim, algo):
    overrides = {"log_every": 1} | ({"algo.reanalyse": 0.5} if algo == "mzs" else {})
    with pytest.raises(KeyboardInterrupt):
        stop = stop_at(384)
        on_nim(
            nim,
            algo,
            1024,
            overrides,
            out="broken",
            callback=lambda event: (algo == "bc" or event.phase == "improve") and stop(event),
        )
    assert learning_state(sparring.resume("broken", progress=False)) == learning_state(
        on_nim(nim, algo, 1024, overrides)
    )


def test_training_never_steps_the_game_and_a_time_limit_is_not_the_end():
    stepped = []

    class Watched(toys.Treadmill):
        def __init__(self):
            super().__init__(False, True)

        def step(self, action):
            stepped.append(action)
            return super().step(action)

    def unplayed(event):
        assert event.kind != "evaluating" or not stepped

    data = sparring.record("random", env=Watched, episodes=30, out="data")
    for algo in OFFLINE:
        stepped.clear()
        overrides = {"algo.gamma": 0.5, "algo.lr": 3e-3}
        run = train(
            data=data,
            env=Watched,
            algo=algo,
            steps=8000,
            network=SMALL,
            overrides=overrides,
            callback=unplayed,
        )
        assert run.agent.value(0) == pytest.approx(2, abs=0.15)


def test_a_clone_plays_as_the_rating_that_it_is_asked_for():
    plain = sparring.dataset(np.zeros(400), np.arange(400) % 4 == 0, episodes=np.arange(400))
    with writing(Path("rated")) as writer:
        writer.begin(plain.schema)
        for episode in plain.read(range(400)):
            writer.add(episode)
        writer.rate(np.where(np.arange(400) % 4 == 0, 2000.0, 1000.0))
    run = train(data="rated", steps=10_000, network=SMALL)
    assert [sparring.load(f"{run.path}{options}").act([0]) for options in ("", "@rating=1000")] == [1, 0]
    blind = train(data="rated", steps=10_000, network=SMALL, overrides={"algo.conditioned": False})
    for temperature, share in ((0, 0), (0.5, 0.1), (1, 0.25)):
        agent = sparring.load(f"{blind.path}@temperature={temperature}")
        agent.reset(seed=0)
        assert np.mean([agent.act([0]) for _ in range(400)]) == pytest.approx(share, abs=0.06)


def test_it_clones_continuous_actions():
    seen = np.random.default_rng(0).uniform(-1, 1, (2000, 2))
    run = train(
        data=sparring.dataset(seen, 5 + 3 * seen[:, ::-1], episodes=np.arange(2000) // 20), steps=30_000
    )
    assert run.agent.act([0.5, -0.5]) == pytest.approx([3.5, 6.5], abs=0.15) and -0.01 < run.score <= 0
    with pytest.raises(InputError, match=r"mzs needs discrete actions.* fit it: bc, bc-ppo"):
        train(data="runs/dataset", algo="mzs")


@pytest.mark.parametrize(("algo", "options"), [("oac", ""), ("mzs", "@search=30")])
def test_they_improve_a_nested_masked_action(algo, options):
    data = sparring.record("random", env=toys.Orders, episodes=500, out="data")
    run = train(
        data=data, env=toys.Orders, algo=algo, steps=12_000, network=SMALL, overrides={"algo.lr": 5e-3}
    )
    assert sparring.evaluate(f"{run.path}{options}", env=toys.Orders, episodes=60).mean > 0.9


@pytest.mark.game("hanabi")
def test_search_by_the_true_rules_needs_perfect_information():
    data = sparring.record("random", env="openspiel/tic_tac_toe", episodes=50, out="data")
    run = train(data=data, steps=640, network=SMALL)
    state = pyspiel.load_game("tic_tac_toe").new_initial_state()
    for move in (0, 4, 1):
        state.apply_action(move)
    searching, view = (
        sparring.load(f"{run.path}@search=200"),
        (state.observation_tensor(), state.legal_actions_mask()),
    )
    assert searching.act(*view, state=state) == 2
    with pytest.raises(InputError, match="no learned model"):
        searching.act(*view)
    for root in ("puct", "gumbel"):
        assert sparring.spiel_bot(f"{run.path}@search=200,rules=true,root={root}").step(state) == 2
    assert sparring.evaluate(f"{run.path}@search=50,rules=true", with_="random").mean > 0.6

    hidden = train(
        data=sparring.record("bot:careful", env="openspiel/hanabi", episodes=2, out="cards"), steps=64
    )
    with pytest.raises(InputError, match="perfect information"):
        sparring.evaluate(f"{hidden.path}@search=5,rules=true")
    with pytest.raises(InputError, match="perfect information"):
        hidden.agent.act(np.zeros(658), state=pyspiel.load_game("hanabi").new_initial_state())


@pytest.mark.game("boards")
def test_on_a_board_each_method_starts_from_the_clone_and_its_network():
    Path("games.pgn").write_text("".join(othello(seed) for seed in range(4)))
    data = import_games(["games.pgn"], Path("data"))[0]
    clone, start = (
        train(data=data, steps=128, overrides={"threads": 1}),
        pyspiel.load_game("othello").new_initial_state().observation_tensor(),
    )
    assert clone.agent.config.network.name == "board"
    for algo in ("oac", "mzs"):
        seen = []
        run = train(
            data=data,
            algo=algo,
            init=clone,
            steps=64,
            overrides={"threads": 1},
            callback=lambda event, seen=seen: seen.append(event.agent.value(start)),
        )
        assert seen[0] == clone.agent.value(start) and rows(run)[-1]["step"] == "64"
    assert len(sparring.evaluate(f"{run.path}@search=4", episodes=2).returns) == 2
    assert sparring.export(run, out="agent.onnx").exists()


def test_data_and_algorithms_must_go_together(nim):
    with pytest.raises(InputError, match="Give it a data set"):
        train(env="CartPole-v1", algo="bc")
    with pytest.raises(InputError, match=r"takes no data. These do: bc, .*oac, eoac, mzs"):
        train(data=nim, algo="dqn")
    won = filtered(
        sparring.record("random", env="openspiel/connect_four", out="all"), "won", Filter(wins_only=True)
    )
    with pytest.raises(InputError, match="moves of every seat"):
        train(data=won, algo="mzs")


def test_a_clone_with_an_lstm_carries_its_hidden_state_across_batches():
    rng = np.random.default_rng(0)
    cues = rng.integers(2, size=200)
    seen = np.zeros((200, 3, 2), np.float32)
    seen[np.arange(200), 0, cues] = 1
    data = sparring.dataset(
        seen.reshape(-1, 2), cues.repeat(3), episodes=np.arange(200).repeat(3), out="cues"
    )
    scores = [
        train(data=data, network=name, steps=8000, overrides={"algo.rollout": 4}).score
        for name in ("mlp", "lstm")
    ]
    assert scores[0] < 0.9 < 0.99 < scores[1]


def test_an_lstm_that_nothing_would_train_is_refused():
    chains = {"acting": SMALL["links"], "valuing": [{"type": "flatten"}, {"type": "lstm", "units": 4}]}
    network = {"chains": chains, "outputs": {"policy": "acting", "value": "valuing"}}
    data = sparring.dataset(np.arange(40) % 2, np.arange(40) % 2, episodes=np.arange(40) // 4)
    with pytest.raises(InputError, match="serves only its value"):
        train(data=data, network=network, steps=64)
