import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import toys
from gymnasium.spaces import Box, Dict, Discrete
from tools import learning_state, stop_at, train

import sparring
from sparring import InputError
from sparring.core import nested
from sparring.datasets.reducing import ReductionSettings, learn_reduction, relabelled

REDUCE = {"reduce_actions": True}


def reduced(actions, space=None, masks=None, episodes=None, **settings):
    """The listed actions, each step's action afterwards, and the share that is kept."""
    steps = len(actions if isinstance(actions, np.ndarray) else next(iter(actions.values())))
    data = sparring.dataset(np.zeros(steps), actions, masks=masks, episodes=episodes)
    reduction = learn_reduction(data, space or data.schema.action_space, ReductionSettings(**settings))
    view, kept = relabelled(data, reduction)
    labels = np.concatenate([episode.actions for episode in view.read(range(view.episodes))])
    return reduction.expanded(np.arange(len(reduction))), reduction.expanded(labels), kept


def test_a_rare_action_is_dropped_for_the_commonest_that_is_legal():
    actions, masks = np.array([2] * 10 + [0] * 8 + [1, 3]), np.ones((20, 4))
    masks[-1, 2] = 0
    listed, played, kept = reduced(actions, masks=masks, step_share=0.1, episode_share=None)
    assert (listed.tolist(), played[-3:].tolist(), kept) == ([2, 0], [0, 2, 0], 0.9)


def test_a_rare_value_that_most_episodes_use_keeps_one_action():
    craft, walk = np.zeros(400, int), np.arange(400) % 2
    craft[[0, 100, 200, 301]], craft[50] = 1, 2
    actions, episodes = {"craft": craft, "walk": walk}, np.arange(400) // 100
    listed, played, kept = reduced(actions, episodes=episodes, step_share=0.1, episode_share=0.5)
    assert {*zip(listed["craft"], listed["walk"], strict=True)} == {(0, 0), (0, 1), (1, 0)}
    assert (played["craft"][301], played["craft"][50], kept) == (1, 0, 398 / 400)


def test_opposites_cancel_and_a_camera_gets_levels_with_an_exact_zero():
    rng = np.random.default_rng(0)
    turn = rng.choice([-10, 0, 0, 0, 10], 600) * rng.uniform(0.8, 1.2, 600)
    turn[:3] = 170, 0.3, -0.2
    keys = {name: rng.integers(2, size=600) for name in ("forward", "back")}
    space = Dict(camera=Box(-180, 180, (1,)), forward=Discrete(2), back=Discrete(2))
    listed, played, kept = reduced(keys | {"camera": turn[:, None]}, space)
    levels = np.unique(listed["camera"])
    assert len(listed["camera"]) == 9 and levels[1] == 0 and np.allclose(levels, [-10, 0, 10], atol=0.5)
    assert played["camera"][:3, 0].tolist() == [levels[2], 0, 0] and kept == 1
    assert np.array_equal(played["forward"], keys["forward"] > keys["back"])
    assert len(reduced(keys, opposites=())[0]["back"]) == 4


def test_vectors_are_clustered():
    rng = np.random.default_rng(0)
    true = rng.uniform(-1, 1, (5, 64))[rng.integers(5, size=300)]
    listed, played, _ = reduced({"vector": true + rng.normal(0, 0.02, true.shape)}, clusters=5)
    assert len(listed["vector"]) == 5 and abs(played["vector"] - true).max() < 0.02


@pytest.fixture
def orders():
    """Every demonstration has the same place, which the game forbids in a third of its episodes."""
    seen = {"unit": np.arange(40) % 2, "place": (np.zeros((40, 1), int), np.zeros((40, 1), int))}
    actions = {"unit": seen["unit"] + 1, "place": np.zeros((40, 2), int)}
    return sparring.dataset(seen, actions, episodes=np.arange(40), env=toys.Orders, out="orders")


@pytest.mark.parametrize("algo", ["bc", "ppo", "rainbow"])
def test_an_agent_answers_legally_in_the_games_own_actions_also_when_exported(orders, algo):
    run = train(env=toys.Orders, data=orders, algo=algo, steps=100, overrides=REDUCE)
    summary = json.loads((run.path / "summary.json").read_text())
    assert (summary["reduced_actions"], summary["steps_kept"]) == (2, 1)
    session, game = onnxruntime.InferenceSession(sparring.export(run, out="model.onnx")), toys.Orders()
    for seed in range(8):
        seen, mask = game.reset(seed=seed)[0], game.action_masks()
        action = run.agent.act(seen, mask)
        game.step(action)
        assert action["place"].tolist() == [game.place[0] == 2, 0]
        given = [*seen["place"], seen["unit"], run.agent.codec.flat_mask(mask)]
        feed = {
            each.name: np.float32([value]) for each, value in zip(session.get_inputs(), given, strict=True)
        }
        place, unit, probs, *_ = session.run(None, feed)
        flags = run.agent.codec.split(nested.apply(lambda part: np.array([part]), action))[0][0]
        assert np.flatnonzero(probs[0]).tolist() == (flags + run.agent.codec.mask_starts).tolist()
        assert (place[0].tolist(), unit[0]) == (action["place"].tolist(), action["unit"])


def test_a_run_resumes_exactly_and_another_inherits_its_actions():
    data = sparring.record("random", env=toys.Aim, episodes=60, out="aims")
    given = {"env": toys.Aim, "algo": "dqn", "data": data, "steps": 120}
    whole = train(**given, overrides={"reduce_actions.levels": 2, "reduce_actions.episode_share": None})
    with pytest.raises(KeyboardInterrupt):
        train(whole.path / "recipe.yaml", env=toys.Aim, out="cut", callback=stop_at(60))
    assert learning_state(sparring.resume("cut", env=toys.Aim, progress=False)) == learning_state(whole)
    heir = train(env=toys.Aim, algo="dqn", init=whole, steps=10)
    assert (heir.reduced_actions, heir.steps_kept) == (4, None)
    assert heir.agent.reduction.to_json() == whole.agent.reduction.to_json()
    assert heir.agent.value(0) == heir.agent.chooser.value(0)

    card = Path("cut/agent/agent.json")
    damaged = json.loads(card.read_text())
    damaged["reduction"]["codes"][0][0] = -1
    card.write_text(json.dumps(damaged))
    with pytest.raises(InputError, match="is damaged"):
        sparring.load("cut")


def test_a_reduction_that_cannot_be_made_is_explained(orders):
    plain = train(env=toys.Orders, data=orders, algo="bc", steps=64)
    for keywords, settings, message in (
        ({"data": None}, True, "Give it a data set"),
        ({"env": None, "algo": "ppo"}, True, "needs a game"),
        ({"init": plain}, True, "has all of its game's actions"),
        ({}, {"step_share": 1, "episode_share": None}, "would keep 0 of the data's 2"),
        ({}, {"opposites": [["place.1", "unit"]]}, "Did you mean 'place.1'"),
        ({}, {"clusters": 5000}, "reduce_actions.clusters is 5000"),
    ):
        with pytest.raises(InputError, match=message):
            train(**{"env": toys.Orders, "data": orders} | keywords, overrides={"reduce_actions": settings})


def test_reduced_actions_cannot_be_searched_by_the_true_rules():
    data = sparring.record("random", env="openspiel/tic_tac_toe", episodes=20, out="games")
    run = train(data=data, steps=64, overrides=REDUCE)
    with pytest.raises(InputError, match="true rules"):
        sparring.evaluate(f"{run.path}@search=2,rules=true", episodes=1)
