"""Imitating a teacher that can be asked."""

import gymnasium
import numpy as np
import pytest
import toys
from gymnasium.spaces import Box, Discrete
from tools import command, learning_state, rows, stop_at, train

import sparring
from sparring import InputError


class Fork(gymnasium.Env):
    """The first action decides which place comes second. Each place has its right action."""

    observation_space, action_space = Discrete(3), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return 0, {}

    def step(self, action):
        is_over, reward = self.place > 0, float(action == guide(self.place))
        self.place = self.place if is_over else 1 + int(action)
        return self.place, reward, is_over, False, {}


def guide(place):
    return int(place == 2)


class Clock(gymnasium.Env):
    """The right action is whether a large number is past its middle."""

    observation_space, action_space = Box(0, 2e9, (1,), np.float64), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = np.array([1.7e9 + self.np_random.choice([-1, 1])])
        return self.time, {}

    def step(self, action):
        return self.time, float(action == (self.time[0] > 1.7e9)), True, False, {}


class Alternating:
    def reset(self):
        self.moves = 0

    def act(self, observation):
        self.moves += 1
        return (self.moves - 1) % 2


def test_it_learns_what_to_do_where_the_teacher_never_goes():
    seen = {}
    for share in (0, 1):

        def noting(place, share=share):
            seen.setdefault(share, set()).add(int(place))
            return guide(place)

        run = train(env=Fork, teacher=noting, steps=2000, overrides={"algo.teacher_share": share})
        assert share or [run.agent.act(place) for place in range(3)] == [0, 0, 1]
    assert seen == {0: {0, 1, 2}, 1: {0, 1}}


def test_a_teacher_with_memory_is_asked_at_every_step():
    agent = train(env=Fork, teacher=Alternating, steps=2000, overrides={"algo.teacher_share": 0}).agent
    assert [agent.act(place) for place in range(3)] == [0, 1, 1]


def test_the_teacher_sees_large_numbers_as_the_game_gives_them():
    first = train(env=Clock, teacher=lambda time: int(time[0] > 1.7e9), steps=2000)
    assert first.agent.spec.origins
    for run in (first, train(env=Clock, teacher=first, steps=2000)):
        assert [run.agent.act(np.array([1.7e9 + change])) for change in (-1, 1)] == [0, 1]


def test_it_learns_continuous_actions():
    run = train(env="Pendulum-v1", teacher=lambda seen: np.float32([1.5 * seen[1]]), steps=4000)
    assert [run.agent.act([0.6, sine, 0])[0] for sine in (-0.8, 0.8)] == pytest.approx([-1.2, 1.2], abs=0.15)


def test_the_command_picks_it_and_ppo_can_go_on_from_its_agent():
    door = "--env sparring/KeyDoor-v0 --steps 64 --set eval.episodes=1"
    assert command(*f"train {door} --teacher bot:locksmith --out run".split()).returncode == 0
    assert "teacher_share" in rows("run")[-1]
    assert any(row["clone_kl"] for row in rows(train(env="sparring/KeyDoor-v0", init="run", steps=200)))


def test_a_run_resumes_exactly_if_it_is_given_its_teacher_again():
    settings = {"env": Fork, "teacher": guide, "steps": 640, "overrides": {"log_every": 16}}
    with pytest.raises(KeyboardInterrupt):
        train(**settings, out="broken", callback=stop_at(320))
    with pytest.raises(InputError, match="Pass it again, as teacher="):
        sparring.resume("broken", env=Fork)
    resumed = sparring.resume("broken", env=Fork, teacher=guide, progress=False)
    assert learning_state(resumed) == learning_state(train(**settings))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"algo": "dagger"}, "Name one, with --teacher"),
        ({"algo": "ppo", "teacher": "random"}, "ppo asks no teacher"),
        ({"teacher": lambda _: 7}, "chose 7, which is no legal action"),
        ({"teacher": "random", "network": "mlp+memory"}, "recurrent"),
    ],
)
def test_what_cannot_be_taught_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        train(env=toys.Echo, steps=64, **given)
