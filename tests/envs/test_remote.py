"""A game in another process."""

import json
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import remote_games
from gymnasium.spaces import Box, Dict, Discrete
from remote_games import SPACES, Parrot, framed, started
from tools import command, rows, train, workers_left

import sparring
from sparring import InputError
from sparring.envs.catalogue import make_vector_env
from sparring.envs.config import EnvConfig

COMMAND = [sys.executable, remote_games.__file__]
SAY = {"say": np.zeros(2, int)}


def opened(answer, **settings):
    return closing(make_vector_env(EnvConfig(id=started(answer), **settings), None, "training"))


def changed(kind, change, after=0):
    """A Parrot whose messages of that type go through `change`, once it has made so many steps."""
    game = Parrot()

    def answer(message):
        reply = game(message)
        return change(reply) if reply and reply["type"] == kind and game.steps >= after else reply

    return answer


def stepped(game):
    game.start(0)
    game.send(SAY)
    return game.recv()


def test_one_connection_serves_the_probe_the_training_and_the_evaluations():
    run = train(env=started(game := Parrot(4)), steps=3000, overrides={"eval.every": 1000})
    assert run.score == 3 and run.verdict.better_than_random
    assert [each["type"] for each in game.heard[:3]] == ["handshake", "env_info", "reset"]
    assert len({each["seed"] for each in game.heard if each["type"] == "reset"}) > 5
    assert sparring.evaluate(run, env=started(Parrot(1)), episodes=3).returns == [3, 3, 3]


def test_a_command_starts_each_copy_once_and_no_agent_or_data_set_keeps_it():
    overrides = {"env.command": COMMAND, "env.copies": 2, "env.kwargs.agents": 3}
    run = train(env="remote", steps=600, overrides=overrides)
    given = [json.loads(line) for line in Path("started.txt").read_text().splitlines()]
    assert len(given) == len({each["env_seed"] for each in given}) == 2 and not workers_left()
    assert int(rows(run)[0]["step"]) % 6 == 0
    data = sparring.record(run, env="remote", episodes=2, out="data", overrides={"env.command": COMMAND})
    assert data.steps == 6
    for stored in (*Path("data").rglob("*.json"), run.path / "agent" / "agent.json"):
        assert "remote_games" not in stored.read_text()
    assert "file's say-so" in command("eval", run.path).stderr
    done = command("eval", run.path, "--env", "remote", "--set", f'env.command="{COMMAND[0]}" "{COMMAND[1]}"')
    assert "Mean score" in done.stdout


def test_a_command_in_an_agents_file_is_never_run():
    card = train(env=started(Parrot()), steps=10).path / "agent" / "agent.json"
    written = json.loads(card.read_text())
    written["game"]["command"] = COMMAND
    card.write_text(json.dumps(written))
    with pytest.raises(InputError, match="No game connected"):
        sparring.evaluate(
            card.parent, env=f"remote/{remote_games.free_port()}", overrides={"env.timeout": 0.3}
        )
    assert not Path("started.txt").exists()


def test_pictures_categories_and_lists_of_spaces_are_read():
    seen = {"eye_2d": {"space": "box", "size": [1, 2, 2]}, "room": {"space": "discrete", "size": 3}}
    seen["map"] = {"space": "box", "size": [2, 2], "later": "key"}
    shown = [{"eye_2d": "0001feFF", "room": 2.0, "map": each} for each in ([1, 2, 3, 4], [[1, 2], [3, 4]])]

    def answer(message):
        info = {"n_agents": 2, "observation_space": [seen] * 2, "action_space": [SPACES["action_space"]] * 2}
        return {"env_info": message | info, "reset": {"type": "reset", "obs": shown}}.get(message["type"])

    with opened(answer) as game:
        assert game.spec.observation_space == Dict(
            eye_2d=Box(0, 255, (1, 2, 2), np.uint8), room=Discrete(3), map=Box(-1, 1, (2, 2))
        )
        assert {name: part.tolist() for name, part in game.start(0).observation.items()} == {
            "eye_2d": [[[[0, 1], [254, 255]]]] * 2,
            "room": [2, 2],
            "map": [[[1, 2], [3, 4]]] * 2,
        }


def test_a_time_limit_is_no_end_and_the_last_observation_is_not_the_next_episodes():
    infos = [{"truncated": True, "final_obs": {"obs": [7, 8]}, "coins": 2, "name": "x"}, {}]
    with opened(changed("step", lambda reply: reply | {"done": [1, True], "info": infos})) as game:
        turn, outcome = stepped(game)
    assert (outcome.truncated.tolist(), outcome.terminated.tolist()) == ([True, False], [False, True])
    assert outcome.final.observation["obs"].tolist() == [[7, 8], [0, 0]] and turn.first.all()
    assert outcome.facts == ({"coins": 2}, {})


def test_the_end_with_which_godot_answers_a_reset_is_no_episode():
    answer = changed("step", lambda reply: reply | {"done": [True, True], "reward": [-5, -5]})

    def godot(message):
        reply = answer(message)
        return (
            reply | {"agent_policy_names": ["shared_policy"] * 2} if message["type"] == "env_info" else reply
        )

    with opened(godot) as game:
        outcome = stepped(game)[1]
        assert not (outcome.terminated.any() or outcome.reward.any())
        game.send(SAY)
        assert game.recv()[1].terminated.all()


def test_masks_are_obeyed():
    game = Parrot()

    def answer(message):
        reply = game(message)
        return reply and reply | {"info": [{"action_mask": [0, 1]}, {"action_mask": {"say": [True, False]}}]}

    train(env=started(answer), steps=200)
    said = {
        tuple(each["say"] for each in heard["action"]) for heard in game.heard if heard["type"] == "action"
    }
    assert said == {(1, 0)}


def closes(_):
    raise ConnectionError


FAULTS = [
    (closes, "closed the connection where its 'step'"),
    (lambda reply: None, "no whole 'step' message in 0.5 s"),
    (lambda reply: framed(reply)[:-3], "no whole 'step' message"),
    (lambda reply: b"\xff\xff\xff\xff", "the length 4,294,967,295"),
    (lambda reply: framed(b'{"type": "step", "reward": [nan]}'), "not JSON, near .*nan"),
    (lambda reply: framed(b"[" * 100_000), "not JSON"),
    (lambda reply: [reply], "type is None"),
    (lambda reply: reply | {"type": "reset"}, "type is 'reset', where 'step'"),
    (lambda reply: reply | {"obs": reply["obs"][:1]}, "obs is a list of 1"),
    (
        lambda reply: reply | {"obs": [{"obs": [0, 0]}, {"obs": [0]}]},
        r"obs\[1\].obs is \[0\], but should be 2 finite",
    ),
    (lambda reply: reply | {"obs": [{"obs": [0, "1"]}] * 2}, r"obs\[0\].obs"),
    (lambda reply: reply | {"obs": [{"obs": [0, 1e39]}] * 2}, r"obs\[0\].obs"),
    (lambda reply: reply | {"obs": [{"other": [0, 0]}] * 2}, r"obs\[0\].obs is missing"),
    (lambda reply: reply | {"obs": [[0, 0]] * 2}, r"obs\[0\] is .* an object"),
    (lambda reply: reply | {"reward": [0, float("nan")]}, r"reward\[1\] is nan"),
    (lambda reply: reply | {"reward": [None, 10**400]}, r"reward\[0\] is missing"),
    (lambda reply: reply | {"done": "no"}, "done is no list"),
    (lambda reply: reply | {"info": [{"action_mask": [1, 1]}] * 2}, "had none after a reset"),
    (lambda reply: reply | {"done": [1, 1], "info": [{"final_obs": 3}] * 2}, r"info\[0\].final_obs.obs"),
]


@pytest.mark.parametrize(("change", "said"), FAULTS)
def test_a_fault_is_named(change, said):
    with opened(changed("step", change), timeout=0.5) as game, pytest.raises(InputError, match=said):
        stepped(game)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"n_agents": 10**9}, "n_agents"),
        (
            {"observation_space": {"obs": {"space": "box", "size": [10**6, 10**6]}}},
            "observation_space.obs.size",
        ),
        ({"observation_space": {"obs": {"space": "text", "size": 1}}}, "observation_space.obs.space"),
        ({"action_space": {"say": {"size": 2}}}, "action_space.say.action_type is missing"),
        ({"action_space": [SPACES["action_space"], {}]}, "action_space differs"),
        ({"action_space": None}, "action_space should be"),
    ],
)
def test_a_wrong_description_is_refused_before_anything_is_written(change, said):
    with pytest.raises(InputError, match=said):
        train(env=started(changed("env_info", lambda reply: reply | change)), out="run")
    assert not Path("run").exists()


@pytest.mark.parametrize("change", [closes, FAULTS[1][0], FAULTS[9][0]])
@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_a_run_whose_game_fails_is_saved_and_goes_on_when_it_is_back(change, algo):
    game = started(changed("step", change, after=300))
    done = command(
        "train", "--env", game, "--algo", algo, "--steps", 1000, "--set", "env.timeout=1", "--out", "run"
    )
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert 100 < int(done.stderr.split("Saved at step ")[1].split(".")[0]) < 600
    started(Parrot(agents=3), port := int(game.split("/")[1]))
    with pytest.raises(InputError, match="had 2 agents or copies, and now has 3"):
        sparring.resume("run")
    started(Parrot(), port)
    assert sparring.resume("run", progress=False).steps == 1000


@pytest.mark.parametrize(
    ("env", "overrides", "said"),
    [
        ("remote/80000", {}, "port from 1"),
        ("remote/example:80", {}, "port from 1"),
        ("remote/5000", {"env.copies": 2}, "needs env.command"),
        ("remote", {"env.command": "no-such-game"}, "cannot start no-such-game"),
        ("remote", {"env.command": "a 'b"}, "split into words"),
        ("remote", {"env.command": [sys.executable, "-c", "exit(3)"]}, "exit status 3"),
        (
            "remote",
            {"env.command": [sys.executable, "-c", "import time; time.sleep(99)"], "env.timeout": 0.3},
            "No game",
        ),
        ("CartPole-v1", {"env.command": "node"}, "--env remote"),
    ],
)
def test_a_game_that_cannot_be_reached_is_refused(env, overrides, said):
    with pytest.raises(InputError, match=said):
        train(env=env, overrides=overrides)
    assert not workers_left()


def test_filming_is_refused_without_waiting_for_the_game():
    with pytest.raises(InputError, match="draws itself"):
        sparring.watch("random", env=f"remote/{remote_games.free_port()}")
