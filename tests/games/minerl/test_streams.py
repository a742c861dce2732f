import json
from pathlib import Path

import minecraft
import numpy as np
from minecraft import ObtainDiamond, played, write_stream, write_video
from tools import plain
from typer.testing import CliRunner

import sparring
from sparring import OldGym
from sparring.cli.main import app
from sparring.core import limits, spaces
from sparring.datasets.importing import import_games

DIAMOND = "root/MineRLObtainDiamond-v0"


def only_episode(source, out="data", **keywords):
    data, skipped = import_games([source], out, **keywords)
    assert not skipped and data.episodes == 1
    return data, next(data.read([0]))


def test_a_stream_is_aligned_at_its_end_and_has_the_spaces_of_the_game():
    arrays, frames = played(0)
    data, episode = only_episode(write_stream(f"{DIAMOND}/a", arrays, frames))
    game = OldGym(ObtainDiamond())
    for key in ("observation_space", "action_space"):
        assert spaces.to_json(getattr(data.schema, key)) == spaces.to_json(getattr(game, key))
    assert abs(episode.observations["pov"].astype(int) - frames).max() < 4
    assert episode.observations["inventory"]["log"][-3:].tolist() == [0, 1, 0]
    assert episode.actions["craft"][-2:].tolist() == [1, 2] and episode.rewards[-2:].tolist() == [1, 2]
    assert data.schema.game.id == "gym/minerl:MineRLObtainDiamond-v0"
    assert episode.about["source"] == "people" and not episode.terminated


def test_older_spellings_give_the_same_episode():
    arrays, frames = played(0)
    arrays["reward"][-1] = 1024
    dotted = {name.replace("$mainhand$", ".mainhand."): values for name, values in arrays.items()}
    dotted = {
        name: np.char.upper(each) if each.dtype.kind == "U" else each * 1.0 for name, each in dotted.items()
    }
    early = {"reward": arrays["reward"], "observation_type": np.ones(len(frames), int)}
    early |= {f"observation_{key}": np.zeros(len(frames), int) for key in ("damage", "maxDamage")}
    counts = [arrays[f"observation$inventory${item}"] for item in sorted(minecraft.ITEMS)]
    early["observation_inventory"] = np.column_stack(counts)
    for key in minecraft.IDLE:
        words, values = minecraft.MENUS.get(key), arrays[f"action${key}"]
        early[f"action_{key}"] = [*map(words.index, values)] if words else values
    found = [
        only_episode(write_stream(f"{DIAMOND}/{number}", each, frames), f"data{number}")[1]
        for number, each in enumerate((arrays, dotted, early))
    ]
    assert found[0].terminated and plain(vars(found[0])) == plain(vars(found[1])) == plain(vars(found[2]))


def test_env_chooses_among_a_roots_games_and_vectors_are_read():
    arrays, frames = played(0)
    vectors = np.random.default_rng(0).uniform(-1, 1, (len(frames), 64)).astype(np.float32)
    hidden = {"reward": arrays["reward"], "observation$vector": vectors, "action$vector": vectors[1:]}
    write_stream(f"{DIAMOND}/a", arrays, frames)
    write_stream("root/MineRLObtainDiamondDense-v0/a", arrays, frames)
    write_stream("root/MineRLTreechopVectorObf-v0/a", hidden, frames)
    Path("root/VERSION").write_text("4")
    data, skipped = import_games(["root"], "first")
    assert data.episodes == 1 and ["--env chooses" in each.reason for each in skipped] == [True, True]
    data, skipped = import_games(["root"], "third", env="MineRLTreechopVectorObf-v0")
    assert len(skipped) == 2 and np.array_equal(next(data.read([0])).actions["vector"], vectors[1:])


def test_a_faulty_stream_is_skipped_with_the_reason(monkeypatch):
    arrays, frames = played(0)
    steps = len(frames) - 1

    def stream(reason, changes=(), frames=frames, lead=3):
        folder = write_stream(f"{DIAMOND}/{len(reasons):02}", arrays | dict(changes), frames, lead)
        reasons.append(reason)
        return folder

    reasons = []
    (stream("video, recording.mp4, is missing") / "recording.mp4").unlink()
    stream(f"short: it has {steps} frames, and should have {steps + 1}", frames=frames[1:], lead=0)
    write_video(stream(f"should have {steps + 4}"), frames)  # long enough, but it has lost its end
    write_video(stream("not 64×64"), [np.zeros((32, 32, 3), np.uint8)] * 20)
    (stream("video is cut off") / "recording.mp4").write_bytes(b"\0" * 50)
    (stream("metadata.json is damaged") / "metadata.json").write_text("[")
    (stream("it is cut off") / "rendered.npz").write_bytes(b"PK\3\4")
    stream("unequal length: 'action$jump'", {"action$jump": np.zeros(steps + 1)})
    stream("allow_pickle", {"action$craft": arrays["action$craft"].astype(object)})
    stream("holds 'cake'", {"action$craft": np.full(steps, "cake")})
    stream("should hold 0 to 1", {"action$jump": np.full(steps, 2)})
    stream("finite numbers", {"action$camera": np.full((steps, 2), np.nan)})
    stream("holds 0.5, which the game's int64", {"observation$inventory$log": np.full(steps + 1, 0.5)})
    stream("holds 1e+30", {"observation$equipped_items$mainhand$damage": np.full(steps + 1, 1e30)})
    stream("holds 1e+300, which the game's float32", {"action$camera": np.full((steps, 2), 1e300)})
    stream("its 'reward' holds 1e+39", {"reward": np.full(steps, 1e39)})
    (stream("9.5 is no number") / "metadata.json").write_text('{"true_video_frame_count": 9.5}')
    stream("the limit is", {"reward": np.zeros(200_000)})
    (stream("rendered.npz") / "rendered.npz").unlink()
    write_stream(f"{DIAMOND}/whole", arrays, frames)
    monkeypatch.setattr(limits, "EPISODE_BYTES", 1_000_000)
    data, skipped = import_games([DIAMOND], "data")
    assert data.episodes == 1
    for reason, found in zip(reasons, skipped, strict=True):
        assert reason in found.reason


def test_from_recordings_to_an_agent_that_plays_the_game(caplog):
    def answer(line):
        return json.loads(CliRunner().invoke(app, f"{line} --json", catch_exceptions=False).stdout)

    caplog.set_level("INFO", "sparring")
    for seed in range(8):
        write_stream(f"{DIAMOND}/{seed}", *played(seed))
    assert answer("data import root --out data")["episodes"] == 8
    sparring.record("random", env=ObtainDiamond, episodes=1, out="noise")
    report = answer(
        "train --data data --data noise --env gym/minecraft:make --network mlp --steps 2000 --device cpu "
        "--set reduce_actions.step_share=0.05 --set reduce_actions.episode_share=0.5 "
        "--set algo.clone_steps=20000 --set eval.every=0 --set eval.episodes=4 --out run"
    )
    assert report["score"] == 3 and 0.4 < report["steps_kept"] < 0.8
    assert f"keep {report['steps_kept']:.1%}" in caplog.text
    game, agent = OldGym(ObtainDiamond()), sparring.load("run")
    assert 8 <= agent.act(game.reset(seed=0)[0])["camera"][1] <= 12
    assert sparring.watch(agent, env=ObtainDiamond, out="film.gif").exists()
    again = sparring.record("run", env=ObtainDiamond, episodes=1, out="again")
    assert again.schema.action_space == game.action_space
