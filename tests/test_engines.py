"""The sample games in Node, C# and Godot, by the commands of their guide."""

import json
import shlex
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from remote_games import free_port, started
from tools import PATIENCE, TESTS, command

import sparring
from sparring.envs.catalogue import make_vector_env
from sparring.envs.config import EnvConfig
from sparring.envs.remote.connection import Connection

ENGINES = TESTS.parent / "examples" / "engines"
GUIDE = (TESTS.parent / "docs" / "guides" / "game-engine.md").read_text("utf-8")
CARTPOLE = ["node", str(ENGINES / "node" / "cartpole.js")]


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"It needs {programs}.")


def follow_the_guide(word):
    """Its commands that have that word, from a copy of the clone's examples. Gives what each printed."""
    Path("examples").symlink_to(ENGINES.parent, target_is_directory=True)
    blocks = [block.partition("```")[0] for block in GUIDE.replace("\\\n", " ").split("```sh\n")[1:]]
    printed = {}
    for words in (shlex.split(line, comments=True) for block in blocks for line in block.splitlines()):
        if word in " ".join(words).lower():
            is_ours = words[0] == "sparring"
            done = (
                command(*words[1:], "--json")
                if is_ours
                else subprocess.run(words, capture_output=True, timeout=PATIENCE)
            )
            assert done.returncode == 0, done.stderr
            printed[words[is_ours]] = json.loads(done.stdout or "{}")
    return printed


def drive(choose, seed, agents):
    """The replies of the game in Node, until its first agent's episode ends."""
    with closing(Connection(0, None)) as line:
        line.launch([*CARTPOLE, f"--port={line.port}", f"--agents={agents}"])
        line.accept()
        line.send({"type": "env_info"})
        line.send({"type": "reset", "seed": seed})
        replies = [line.receive("env_info"), line.receive("reset")]
        while not replies[-1].get("done", [False])[0]:
            line.send({"type": "action", "action": [*map(choose, replies[-1]["obs"])]})
            replies.append(line.receive("step"))
    return replies


@needs("node")
@pytest.mark.skipif(not (ENGINES / "node" / "node_modules").exists(), reason="It needs `npm install`.")
def test_the_game_in_node_is_learned_and_its_export_plays_the_same_moves_there():
    printed = follow_the_guide("cartpole")
    assert printed["eval"]["mean"] > 10 * printed["train"]["random_score"]
    assert [each["win_rate"] for each in printed["levels"]["levels"]] == pytest.approx([0.5], abs=0.2)
    agent, moves = sparring.load("runs/cartpole/best"), []

    def choose(observation):
        moves.append((action := agent.act(observation))["push"])
        return action

    drive(choose, seed=0, agents=1)
    assert printed["node"] == {"score": len(moves), "moves": "".join(map(str, moves))}
    easy = ["node", ENGINES / "node" / "play.js", "--model=easier/win-50.onnx"]
    assert json.loads(subprocess.check_output(easy, timeout=PATIENCE))["score"] > 8


@needs("mcs", "mono")
def test_the_game_in_c_sharp_is_learned():
    trained = follow_the_guide("courier")["train"]
    assert trained["score"] > 0.9 and trained["random_score"] < 0.5


@needs("godot3-server")
def test_the_game_in_godot_is_learned():
    trained = follow_the_guide("chase")["train"]
    assert trained["score"] > 1 and trained["random_score"] < 0.3


@needs("node")
def test_godot_rls_server_and_ours_read_a_recorded_exchange_alike():
    theirs = pytest.importorskip("godot_rl.core.godot_env")
    recorded, heard = drive(lambda _: {"push": 1}, seed=3, agents=3), ([], [])

    def replaying(notes):
        steps = iter(recorded[2:])

        def answer(message):
            notes.append({key: value for key, value in message.items() if key != "seed"})
            return (
                next(steps)
                if message["type"] == "action"
                else dict(zip(("env_info", "reset"), recorded, strict=False)).get(message["type"])
            )

        return answer

    started(replaying(heard[0]), port := free_port())
    with (
        closing(theirs.GodotEnv(port=port)) as peer,
        closing(make_vector_env(EnvConfig(id=started(replaying(heard[1]))), None, "training")) as ours,
    ):
        spec = ours.spec
        assert (spec.observation_space, spec.action_space) == (peer.observation_space, peer.action_spaces[0])
        assert spec.copies == peer.num_envs == 3
        peer.reset()  # as ours has, to look for masks
        turn, (seen, _) = ours.start(0), peer.reset()
        for _ in recorded[2:]:
            assert turn.observation["obs"].tolist() == np.float32([each["obs"] for each in seen]).tolist()
            ours.send({"push": np.ones(3, int)})
            (turn, outcome), (seen, reward, done, *_) = ours.recv(), peer.step([[1, 1, 1]])
            assert (outcome.reward.tolist(), outcome.finished(1).tolist()) == (reward, done)
        assert heard[0] == heard[1] and done[0]
