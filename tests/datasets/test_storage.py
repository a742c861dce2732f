import json
import shutil
from pathlib import Path

import gymnasium
import minari
import numpy as np
import pytest
import toys
from minari.data_collector import EpisodeBuffer
from tools import plain, train
from typer.testing import CliRunner

import sparring
from sparring import InputError
from sparring.cli.main import app
from sparring.core import nested
from sparring.datasets.dataset import Dataset
from sparring.datasets.filtering import Filter, filtered

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:minari")


@pytest.fixture(autouse=True)
def own_root(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "root"))


def by_minari(name):
    env, buffers = gymnasium.make("CartPole-v1"), []
    for seed in range(4):
        seen = [env.reset(seed=seed)[0], *(env.step(1)[0] for _ in range(5))]
        ends = {"terminations": [False] * 5, "truncations": [False] * 4 + [True]}
        steps = {"observations": np.array(seen), "actions": np.ones(5, int), "rewards": [1.0] * 5}
        buffers.append(EpisodeBuffer(seed=seed, **steps, **ends, infos={"wind": np.arange(6.0)}))
    return minari.create_dataset_from_buffers(name, buffers, env=env)


@pytest.mark.parametrize("game", [toys.Orders, toys.Scene, toys.Mixed])
def test_minari_reads_what_we_record_and_its_seed_repeats_each_episode(game):
    sparring.record("random", env=game, episodes=3, out="tests/toy-v0")
    theirs, env = minari.load_dataset("tests/toy-v0"), game()
    assert (theirs.action_space, list(minari.list_local_datasets())) == (env.action_space, ["tests/toy-v0"])
    for episode, about in zip(theirs, theirs.storage.get_episode_metadata(range(3)), strict=True):
        assert (about["source"], about["player"], about["result"]) == ("bot", "random", episode.rewards.sum())
        sight = env.reset(seed=about["seed"])[0]
        for step in range(len(episode) + 1):
            nested.apply(np.testing.assert_array_equal, nested.take(episode.observations, step), sight)
            if step < len(episode):
                sight, reward, ended, *_ = env.step(nested.take(episode.actions, step))
                assert (reward, ended) == (episode.rewards[step], episode.terminations[step])


def test_we_train_on_what_minari_wrote_and_filtering_loses_nothing_of_it():
    theirs = by_minari("pole-v0")
    run = train(data="pole-v0", steps=2000)
    assert run.agent.act(np.zeros(4)) == 1 and run.agent.game.id == "CartPole-v1"
    copy = minari.MinariDataset(filtered(Dataset("pole-v0"), Path("copy"), Filter()).path / "data")
    assert plain([vars(each) for each in copy]) == plain([vars(each) for each in theirs])


def test_a_data_set_never_imports_code(caplog):
    Path("trap.py").write_text("open('sprung', 'w')")
    path = by_minari("pole-v0").storage.data_path / "metadata.json"
    metadata = json.loads(path.read_text())
    metadata["env_spec"] = metadata["env_spec"].replace("gymnasium.envs.classic_control.cartpole", "trap")
    path.write_text(json.dumps(metadata))
    assert train(data="pole-v0", steps=64).agent.game is None
    path.write_text(json.dumps({key: value for key, value in metadata.items() if key != "action_space"}))
    with pytest.raises(InputError, match="does not state its spaces"):
        Dataset("pole-v0")
    path = (
        sparring.record("random", env="CartPole-v1", episodes=3, out="ours").path / "data" / "metadata.json"
    )
    path.write_text(path.read_text().replace("CartPole-v1", "trap:CartPole-v1"))
    assert train(data="ours", steps=64).agent.game is None and "Unless --env names it" in caplog.text
    assert not Path("sprung").exists()


def test_the_cache_is_made_again_the_same_and_follows_the_data():
    data = sparring.record("random", env="openspiel/tic_tac_toe", episodes=5, out="data")
    before = plain([data.flat.columns, data.flat.episodes])
    shutil.copytree("data", "copy", ignore=shutil.ignore_patterns("cache"))
    again = Dataset("copy").flat
    assert plain([again.columns, again.episodes]) == before
    by_minari("pole-v0")
    assert Dataset("pole-v0").flat.steps == 20
    theirs = minari.load_dataset("pole-v0")
    one = {"observations": np.zeros((2, 4)), "actions": [0], "rewards": [0.0]}
    theirs.update_dataset_from_buffer(
        [EpisodeBuffer(**one, terminations=[True], truncations=[False], infos={})]
    )
    assert Dataset("pole-v0").flat.steps == 21


def test_damage_a_newer_format_and_a_taken_folder_are_input_errors():
    data = sparring.record("random", env="CartPole-v1", episodes=2, out="data")
    with pytest.raises(InputError, match="not an empty folder"):
        sparring.record("random", env="CartPole-v1", out="data")
    (data.path / "data" / "main_data.hdf5").write_bytes(b"nonsense")
    with pytest.raises(InputError, match="damaged"):
        train(data="data")
    path = data.path / "data" / "metadata.json"
    path.write_text(path.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(InputError, match="newer Sparring"):
        Dataset("data")
    with pytest.raises(InputError, match="no data set at nowhere"):
        train(data="nowhere")


def test_dropping_idle_steps_keeps_their_rewards_and_their_time():
    actions = ["wait", "jump", "wait", "wait", "run", "wait", "wait"]
    data = sparring.dataset(np.arange(7), actions, [1, 2, 4, 8, 16, 32, 64], episodes=[0] * 6 + [1])
    [episode] = (kept := filtered(data, "kept", Filter(drop_noops=True))).read([0])
    assert (kept.episodes, episode.observations[:2, 0].tolist(), episode.actions.tolist()) == (
        1,
        [1, 4],
        [0, 1],
    )
    assert (episode.rewards.tolist(), episode.infos["duration"][:2].tolist()) == ([15, 48], [3, 2])
    assert episode.infos["ply"].tolist() == [1, 4, 6]


def test_filters_by_rating_share_and_result():
    data = sparring.record("random", env="openspiel/tic_tac_toe", episodes=10, out="data")
    with pytest.raises(InputError, match="has no ratings"):
        Filter(min_rating=0).chosen(data)
    with pytest.raises(InputError, match="a move like any other"):
        filtered(data, "none", Filter(drop_noops=True))
    episodes = data.flat.episodes
    episodes["rating"] = [*range(19), np.nan]
    assert np.flatnonzero(Filter(min_rating=16).chosen(data)).tolist() == [16, 17, 18]
    assert np.flatnonzero(Filter(top=0.2).chosen(data)).tolist() == [15, 16, 17, 18]
    with pytest.raises(InputError, match=r"No episode .* highest rating is 18"):
        filtered(data, "none", Filter(min_rating=99))
    won = json.loads(CliRunner().invoke(app, "data filter data --wins-only --out won --json").stdout)
    assert (won["episodes"], won["returns"]["lowest"]) == ((episodes["return"] == 1).sum(), 1)
    shown = CliRunner().invoke(app, "data info won").stdout
    assert "Sources: bot" in shown and Path("won/info.png").exists()
