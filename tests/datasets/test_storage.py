import json
import os
import shutil
from pathlib import Path

import gymnasium
import h5py
import minari
import numpy as np
import pytest
import toys
from gymnasium.spaces import Dict, Discrete, MultiBinary
from minari.data_collector import EpisodeBuffer
from tools import plain, train
from typer.testing import CliRunner

import sparring
from sparring import InputError
from sparring.cli.main import app
from sparring.core import nested
from sparring.datasets import checksums
from sparring.datasets.dataset import Dataset, fingerprint_of, fingerprints_agree
from sparring.datasets.filtering import Filter, filtered

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:minari")


@pytest.fixture(autouse=True)
def own_root(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "root"))


def by_minari(name, **keywords):
    env, buffers = gymnasium.make("CartPole-v1", **keywords), []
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
        observation = env.reset(seed=about["seed"])[0]
        for step in range(len(episode) + 1):
            nested.apply(np.testing.assert_array_equal, nested.take(episode.observations, step), observation)
            if step < len(episode):
                observation, reward, ended, *_ = env.step(nested.take(episode.actions, step))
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


@pytest.mark.parametrize(("limit", "kwargs"), [(5, {"max_episode_steps": 5}), (500, {}), (-1, None)])
def test_data_keeps_its_time_limit_or_else_names_no_game(limit, kwargs):
    by_minari("pole-v0", max_episode_steps=limit)
    for data in (Dataset("pole-v0"), filtered(Dataset("pole-v0"), "copy", Filter())):
        assert (data.schema.game and data.schema.game.kwargs) == kwargs


def combine(*names):
    minari.combine_datasets([minari.load_dataset(name) for name in names], "both-v0")


def test_what_minari_combines_keeps_its_game_seats_games_and_ratings():
    options = {"env": "openspiel/tic_tac_toe", "games": 2}
    parts = [sparring.ladder("random", "bot:mcts-2", out=f"part-v{n}", seed=n, **options) for n in (0, 1)]
    schema, expected = parts[0].schema, np.concatenate([each.flat.episodes for each in parts])
    combine("part-v0", "part-v1")
    for each in parts:
        shutil.rmtree(each.path)
    both = Dataset("both-v0")
    assert (both.schema, both.flat.players) == (schema, 2)
    assert both.flat.episodes["game"].tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    for key in ("seat", "rating", "result"):
        assert both.flat.episodes[key].tolist() == expected[key].tolist()


def test_combined_data_from_before_needs_its_parts_for_its_seats():
    for seed in (0, 1):
        part = sparring.record(
            "random", env="openspiel/tic_tac_toe", episodes=1, seed=seed, out=f"part-v{seed}"
        )
        with h5py.File(part.path / "data" / "main_data.hdf5", "a") as file:
            del file["episode_0/infos/sparring"]
    combine("part-v0", "part-v1")
    assert [each.about["seat"] for each in Dataset("both-v0").read(range(4))] == [0, 1, 0, 1]
    shutil.rmtree(part.path)
    with pytest.raises(InputError, match="lost who sat where"):
        train(data="both-v0")


def test_logs_whose_words_differ_cannot_be_combined():
    for number, words in enumerate((["up", "down"], ["down", "up"])):
        sparring.dataset([0, 1], ["up", "down"], words=words, out=f"log-v{number}")
    combine("log-v0", "log-v1")
    with pytest.raises(InputError, match="differ in their action words"):
        Dataset("both-v0")


FLAGS = np.array([[0, 0, 1, 1, 0], [0, 1, 0, 0, 0], [0] * 5], np.int8)  # of move and then of fire


@pytest.mark.parametrize(
    ("infos", "within"),
    [
        ({"action_mask": {"move": FLAGS[:, :3], "fire": FLAGS[:, 3:]}}, {}),
        ({"action_mask": FLAGS}, {}),
        ({}, {"action_mask": FLAGS}),
    ],
)
def test_other_programs_masks_follow_their_keys_and_may_be_empty_where_nothing_is_chosen(infos, within):
    seen = {"x": np.zeros((3, 5), np.int8), **within}
    steps = {"observations": seen, "actions": {"move": np.array([2, 1]), "fire": np.array([0, 1])}}
    ends = {"rewards": [0.0, 1.0], "terminations": [False, False], "truncations": [False, True]}
    minari.create_dataset_from_buffers(
        "turret-v0",
        [EpisodeBuffer(**steps, **ends, infos=infos)],
        observation_space=Dict({key: MultiBinary(5) for key in seen}),
        action_space=Dict([("move", Discrete(3)), ("fire", Discrete(2))]),
    )
    data = Dataset("turret-v0")
    assert [*data.schema.action_space] == ["fire", "move"]
    assert data.flat.masks(np.arange(3)).tolist() == [[1, 0, 0, 0, 1], [0, 1, 0, 1, 0], [1] * 5]


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def test_a_flipped_bit_in_the_episodes_is_refused_but_an_episode_that_minari_adds_is_not():
    for name in ("a-v0", "b-v0"):
        path = sparring.dataset([0.123456, 1], [0, 1], out=name).path / "data" / "main_data.hdf5"
    value = np.float32(0.123456)
    path.write_bytes(path.read_bytes().replace(value.tobytes(), (value * 2).tobytes()))
    for use in (lambda data: data.flat, lambda data: [*data.read([0])]):
        with pytest.raises(InputError, match="not as it was written"):
            use(Dataset("b-v0"))
    one = {"observations": np.zeros((2, 1), np.float32), "actions": [0], "rewards": [0.0]}
    added = EpisodeBuffer(**one, terminations=[True], truncations=[False], infos={})
    minari.load_dataset("a-v0").update_dataset_from_buffer([added])
    assert Dataset("a-v0").flat.steps == 3


@pytest.mark.parametrize("always_read", [0, 10**9])
def test_a_damaged_cache_is_made_again(always_read, monkeypatch):
    monkeypatch.setattr(checksums, "ALWAYS_READ_BYTES", always_read)
    data = sparring.dataset(np.arange(40), np.arange(40) % 2, episodes=np.arange(40) // 10, out="data")
    before = plain([data.flat.columns, data.flat.episodes, data.flat.rewarded])
    index = Path("data/cache/index.json")
    for damage in (
        lambda: flip(Path("data/cache/0.bin")),
        lambda: flip(Path("data/cache/episodes.npy")),
        lambda: np.full(44, np.nan, np.float32).tofile("data/cache/3.bin"),
        lambda: index.write_text(index.read_text().replace('"rewarded": false', '"rewarded": true')),
    ):
        damage()
        flat = Dataset("data").flat
        assert plain([flat.columns, flat.episodes, flat.rewarded]) == before


def test_a_change_in_the_middle_changes_the_fingerprint_and_an_older_fingerprint_still_agrees(monkeypatch):
    monkeypatch.setattr(checksums, "ALWAYS_READ_BYTES", 0)
    Path("set/data").mkdir(parents=True)
    (path := Path("set/data/main_data.hdf5")).write_bytes(bytes(3_000_000))
    os.utime(path, (0, 0))
    before = fingerprint_of(Path("set"))
    with monkeypatch.context() as patch:
        patch.delattr(checksums, "of_bytes")  # a large file is not read twice
        assert fingerprint_of(Path("set")) == before
    assert fingerprints_agree("6fa5d2d3", before) and not fingerprints_agree("00000000", before)
    flip(path)
    assert not fingerprints_agree(before, fingerprint_of(Path("set")))


def test_a_run_resumes_with_the_shorter_fingerprint_that_format_1_stored(monkeypatch):
    monkeypatch.setattr("sparring.datasets.checksums.BLOCK_BYTES", 1000)
    data = sparring.record("random", env="CartPole-v1", episodes=4, out="data")
    with monkeypatch.context() as released:
        released.setattr(
            "sparring.training.resuming.fingerprint_of", lambda path: fingerprint_of(path).split("-")[0]
        )
        run = train(data=data, steps=64)
    assert "-" in fingerprint_of(data.path)
    assert sparring.resume(run, steps=1000, progress=False).steps >= 1000
