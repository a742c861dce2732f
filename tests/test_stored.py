"""What was stored still opens: agents play the same moves, runs resume, and no finished work is done again.

No file in tests/stored may change. The folder only grows.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import minari
import numpy as np
import pytest
import torch
from built_in import games_in
from tools import TESTS, rows, train
from typer.testing import CliRunner

import sparring
from sparring import migrations
from sparring.agents.saving import KINDS
from sparring.algorithms.catalogue import ALGORITHMS
from sparring.buffers.replay import ReplayBuffer
from sparring.cli.main import app
from sparring.training.checkpoints import Checkpoints

STORED = TESTS / "stored" / "format-1"
FIRST, SECOND = (
    json.loads((STORED / name).read_text("utf-8")) for name in ("expected.json", "expected-2.json")
)
# Of each run: `env` if that is not built in, its `data`, the `steps` of the phase that it stopped in, the
# `returns` of two episodes, and its `moves`, under what follows the folder in the name of each of its agents.
RUNS = SECOND["runs"] | {
    name: {
        "env": None,
        "data": "data" if name in ("bc", "dqfd") else None,
        "steps": run["steps"],
        "returns": None,
        "moves": {"": [{"mask": None, **run}]},
    }
    for name, run in FIRST["runs"].items()
}
WITH_PROCESSES = ("apex", "async-q")


def each_run(slow=()):
    def marks(name):
        card = (STORED / "trained" / name / "agent" / "agent.json").read_text("utf-8")
        games = games_in(card) + ["boards"] * ('"board": [' in card)  # whose heads are those of a board
        return [pytest.mark.game(*games), *[pytest.mark.slow] * (name in slow)]

    return [pytest.param(name, marks=marks(name)) for name in RUNS]


def copied(name):
    """Opening a run or a data set may write to it."""
    return Path(shutil.copytree(STORED / name, name))


def close_to(expected):
    if isinstance(expected, dict):
        return {key: close_to(part) for key, part in expected.items()}
    return pytest.approx(np.array(expected), rel=1e-4, abs=2e-5)


def check_moves(agent, moves):
    """In order, since an agent may have an LSTM, a stack of frames or a place in a plan."""
    agent.reset(seed=0)
    for move in moves:
        if move["value"] is not None:
            assert agent.value(move["observation"], move["mask"]) == close_to(move["value"])
        assert agent.act(move["observation"], move["mask"]) == close_to(move["action"])


def check_returns(agent, expected):
    played = sparring.evaluate(agent, env=expected["env"], episodes=2, seed=0)
    assert np.array(played.returns) == close_to(expected["returns"])


def weights_of(agent):
    return [each.tolist() for each in agent.module.state_dict().values()]


def resumed(name, steps=None):
    """Checks that it starts as the stored agent, at the stored step, keeps its metrics and learns more."""
    run, expected, weights = copied(f"trained/{name}"), RUNS[name], {}
    data, before = expected["data"] and copied(expected["data"]), rows(run)

    def check(event):
        if event.kind == "start":
            assert event.steps == expected["steps"]
            if "" in expected["moves"]:
                check_moves(event.agent, expected["moves"][""])
            else:  # a team acts only in its game
                check_returns(event.agent, expected)
        weights[event.kind] = weights_of(event.agent)

    found = sparring.resume(run, steps=steps, data=data, callback=check, progress=False)
    assert weights_of(sparring.load(STORED / run)) == weights["start"] != weights["end"]
    assert [{key: row[key] for key in before[0]} for row in rows(run)[: len(before)]] == before
    assert len(rows(run)) > len(before)
    return found


def written(folder, pattern):
    """When each file was last written, which changes if its work is done again."""
    times = {path: path.stat().st_mtime_ns for path in folder.glob(pattern)}
    assert times
    return times


def output(*arguments):
    done = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def episodes_in(data):
    """As Minari reads them: their steps, and what is said of each."""
    storage = minari.MinariDataset(Path(data, "data")).storage
    numbers = range(storage.total_episodes)
    names = ("player", "rating", "result", "source", "game", "seat", "seed")
    facts = [{name: each.get(name) for name in names} for each in storage.get_episode_metadata(numbers)]
    episodes = [steps | about for steps, about in zip(storage.get_episodes(numbers), facts, strict=True)]
    episodes[0]["infos"].pop("sparring", None)  # a new data set's copy of its metadata
    return episodes


def test_every_algorithm_of_the_release_has_a_stored_run():
    recipes = [(STORED / "trained" / name / "recipe.yaml").read_text("utf-8") for name in RUNS]
    stored = {name for name in ALGORITHMS if any(f"algo:\n  name: {name}\n" in each for each in recipes)}
    assert len(stored) == 24


def test_every_kind_of_agent_of_the_release_is_stored():
    cards = [json.loads((STORED / "trained" / name / "agent" / "agent.json").read_bytes()) for name in RUNS]
    stored = {"reduced" if "reduction" in card else card["kind"] for card in cards}
    assert stored == {*KINDS, "team", "reduced"} - {"alphazero"}  # which the release lacked


@pytest.mark.parametrize("name", each_run())
def test_an_agent_plays_as_it_did(name):
    run, expected = STORED / "trained" / name, RUNS[name]
    for seat, moves in expected["moves"].items():
        check_moves(sparring.load(f"{run}{seat}"), moves)
    if expected["returns"]:
        check_returns(run, expected)


def test_an_agent_plays_away_from_its_run():
    assert sparring.evaluate(STORED / "agent", episodes=2).returns == pytest.approx([4.1, 4.1])


@pytest.mark.parametrize("name", each_run(slow=WITH_PROCESSES))
def test_a_run_is_extended_from_its_checkpoint(name):
    steps = RUNS[name]["steps"] + 64
    assert resumed(name, steps).steps >= steps


@pytest.mark.parametrize("name", ["dqn-interrupted", "bc-ppo-interrupted"])
def test_an_interrupted_run_goes_on_to_its_end(name):
    assert resumed(name).steps == 64


def test_a_run_that_reached_its_goal_trains_no_further():
    assert sparring.resume(copied("trained/ppo-until"), progress=False).steps == RUNS["ppo-until"]["steps"]


def test_a_recipe_trains_again():
    run = train(STORED / "trained" / "ppo" / "recipe.yaml", overrides={"env.batched": False})
    assert run.steps == RUNS["ppo"]["steps"]


def test_a_network_has_its_weights_and_trains():
    run = train(env="CartPole-v1", algo="ppo", network=STORED / "network.yaml", steps=64)
    assert sum(map(len, (each.flatten() for each in run.agent.actor.torso.parameters()))) == 128


@pytest.mark.parametrize("name", SECOND["datasets"])
def test_a_data_set_has_all_its_steps_and_ratings(name):
    data, expected = copied(f"datasets/{name}"), SECOND["datasets"][name]
    facts = output("data", "info", data)
    for key, value in expected.items():
        assert facts[key] == (pytest.approx(value) if key in ("ratings", "returns") and value else value)
    output("data", "filter", data, "--top", 1, "--out", "all")
    np.testing.assert_equal(episodes_in("all"), episodes_in(data))


def test_a_data_set_of_a_built_in_game_has_its_actions_and_names_the_game():
    output("data", "filter", copied("data"), "--top", 1, "--out", "all")
    episodes = episodes_in("all")
    assert [episode["actions"].tolist() for episode in episodes] == FIRST["data"]["actions"]
    assert [episode["rewards"].sum() for episode in episodes] == FIRST["data"]["returns"]
    assert output("data", "info", "all")["env"] == "CartPole-v1"


def test_a_comparison_trains_nothing_again():
    out, recipes = (
        copied("comparison"),
        [STORED / "trained" / name / "recipe.yaml" for name in ("sarsa", "ddpg")],
    )
    before = written(out, "contenders/*/*/metrics.csv")
    found = sparring.compare(*recipes, seeds=2, episodes=2, out=out, progress=False)
    assert np.array([each["scores"] for each in found.results]) == close_to(SECOND["comparison"])
    assert written(out, "contenders/*/*/metrics.csv") == before


def test_a_study_keeps_its_trials_and_goes_on():
    out, recipe = copied("study"), STORED / "trained" / "ddpg" / "recipe.yaml"
    before, ranges = written(out, "trial-*/metrics.csv"), {"tune": {"algo.gamma": {"low": 0.5, "high": 0.9}}}
    found = sparring.tune(recipe, trials=2, out=out, overrides=ranges, progress=False)
    assert {"score": found.score, "settings": found.settings} == SECOND["study"]
    assert sparring.tune(recipe, trials=3, out=out, overrides=ranges, progress=False).trials == 3
    assert written(out, "trial-[01]/metrics.csv") == before


def test_a_league_plays_no_pair_again():
    out, agents = (
        copied("league"),
        [f"{STORED}/trained/{name}" for name in ("ppo-tic-tac-toe", "oac@temperature=0.5")],
    )
    before = written(out, "pairs/*")
    assert sparring.league(*agents, "random", games=4, out=out).win_rate.tolist() == SECOND["league"]
    assert written(out, "pairs/*") == before


def test_a_competition_retrains_no_entry():
    out, expected = copied("competition"), SECOND["competition"]
    before = written(out, "entries/*/log.txt")
    board = sparring.compete(copied("entries"), rules=STORED / "rules.yaml", out=out, isolation=False)
    assert [{key: each[key] for key in expected["entries"][0]} for each in board.entries] == expected[
        "entries"
    ]
    assert board.advancing == expected["advancing"]
    assert written(out, "entries/*/log.txt") == before


@pytest.mark.parametrize(
    "name", ["dqn-pictures", "dqn-interrupted", "rainbow", "td3", "sac", "dqfd", "hdqfd"]
)
def test_a_replay_buffer_gives_the_targets_that_it_gave(name):
    run = STORED / "trained" / name
    old, agent = Checkpoints(run / "checkpoint").load(), sparring.load(run)
    algo, stored = old["recipe"]["algo"], old["algorithm"].get("critics", old["algorithm"])["replay"]
    slots, rows = np.flatnonzero(stored["priorities"]), stored["rows"]
    saved = migrations.checkpoint(old, agent)["algorithm"]["buffer"]
    spec = replace(
        agent.spec,
        copies=len(saved["latest"]),
        frame_stack=rows["frames"].shape[1] * (rows["frames"].shape[1] > 1),
    )
    (buffer := ReplayBuffer(spec, algo["replay_size"])).restore(saved)
    batch = buffer.gather(slots, algo["gamma"], algo["n_step"])
    assert len(slots) > 10
    assert batch.reward.numpy() == close_to(rows["reward"][slots])
    assert batch.discount.numpy() == close_to(rows["discount"][slots])
    following = buffer._observations(rows["next"][slots] % buffer.capacity)
    torch.testing.assert_close(batch.next_observation, following)
