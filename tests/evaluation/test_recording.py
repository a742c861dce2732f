import io
import signal
from contextlib import closing

import gymnasium
import minari
import numpy as np
import pytest
import toys
from built_in import needing
from gymnasium.spaces import Dict, Discrete
from tools import train

import sparring
from sparring import InputError
from sparring.core import nested
from sparring.datasets.dataset import Dataset
from sparring.envs.catalogue import make_vector_env
from sparring.envs.config import EnvConfig
from sparring.evaluation.keyboard import at_the_keyboard


def test_a_person_who_stops_keeps_the_games_that_they_finished(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("x\n" + "1\n" * 25))
    data = sparring.record("human", env="CartPole-v1", episodes=5, out="data")
    episodes = list(data.read(range(data.episodes)))
    assert [(each.about["source"], each.actions.all()) for each in episodes] == [("people", True)] * 2
    with pytest.raises(KeyboardInterrupt, match="Nothing was saved"):
        sparring.record("human", env="CartPole-v1", out="none")


def test_each_seat_says_who_played_it_and_a_stacked_agents_frames_are_kept_once():
    run = train(env="openspiel/tic_tac_toe", steps=200, overrides={"env.preprocessing.frame_stack": 2})
    data = sparring.record(run, with_="random", episodes=2, out="data")
    episodes = list(data.read(range(4)))
    assert [each.about["source"] for each in episodes] == ["agent", "bot", "bot", "agent"]
    assert episodes[0].observations.shape[1:] == (3, 3, 3)
    assert train(data=data, steps=64).agent.spec.frame_stack == 2


def test_a_person_plays_only_discrete_actions():
    with pytest.raises(InputError, match="Discrete"):
        sparring.record("human", env=toys.Aim, out="data")


@pytest.mark.parametrize(
    ("game", "keys", "actions"),
    [
        ("CartPole-v1", ["right", "0"], [1, 0]),
        needing(["atari"], "ALE/Pong-v5", ["", "left space", "space"], [0, 5, 1]),
        needing(["crafter"], "sparring/Crafter-v0", ["", "up", "tab", "t", "6"], [0, 3, 6, 8, 16]),
    ],
)
def test_keys_in_a_window_become_actions(game, keys, actions, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    import pygame

    settings = EnvConfig(id=game)
    with (
        closing(make_vector_env(settings, None, "video")) as game,
        at_the_keyboard(game, "video") as person,
    ):
        turn, chosen = game.start(0), []
        for held in [*keys, "escape"]:
            for kind in (pygame.KEYDOWN, pygame.KEYUP):
                for key in held.split():
                    pygame.event.post(pygame.event.Event(kind, key=pygame.key.key_code(key)))
            if held != "escape":
                chosen.append(person.choose(turn, None, np.random.default_rng())[0].item())
        assert chosen == actions
        with pytest.raises(KeyboardInterrupt):
            person.choose(turn, None, np.random.default_rng())


@pytest.mark.parametrize("player", ["human", "random"])
@pytest.mark.parametrize(
    ("fault", "raised"), [(ValueError, ValueError), (EOFError, EOFError), (SystemExit, Exception)]
)
def test_finished_games_survive_an_error_which_is_still_raised(player, fault, raised, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("1\n" * 9))
    with pytest.raises(raised):
        sparring.record(player, env=failing(fault), out="data")
    assert Dataset("data").flat.episodes["steps"].tolist() == [1, 1]


def test_ctrl_c_keeps_an_agents_finished_games_and_says_so():
    with pytest.raises(KeyboardInterrupt, match="2 of 20 games are kept"):
        sparring.record("random", env=failing(KeyboardInterrupt), out="data")
    assert Dataset("data").episodes == 2


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_to_stop_keeps_the_finished_games_too(number):
    before = signal.signal(number, signal.SIG_DFL)
    with pytest.raises(KeyboardInterrupt, match="2 of 20 games are kept"):
        sparring.record("random", env=failing(lambda: signal.raise_signal(number)), out="data")
    assert signal.signal(number, before) == signal.SIG_DFL and Dataset("data").episodes == 2


def failing(fault):
    class Failing(gymnasium.Env):
        observation_space, action_space, steps = Discrete(1), Discrete(2), 0

        def reset(self, *, seed=None, options=None):
            return 0, {}

        def step(self, action):
            self.steps += 1
            if self.steps == 3:
                raise fault()
            return 0, 0.0, True, False, {}

    return Failing


@pytest.mark.parametrize("keys", [("arm/goal", "arm%2Fgoal", "", "."), (1, 0), (0, "0", "b")])
def test_any_keys_are_recorded_read_by_minari_and_trained_from(keys):
    class Arm(gymnasium.Env):
        observation_space = action_space = Dict([(key, Discrete(4)) for key in keys])

        def reset(self, *, seed=None, options=None):
            return {key: place for place, key in enumerate(keys)}, {}

        def step(self, action):
            return self.reset()[0], 0.0, True, False, {}

    data = sparring.record("random", env=Arm, episodes=2, out="data")
    assert nested.take(next(data.read([1])).observations, 0) == Arm().reset()[0]
    assert len(minari.MinariDataset(data.path / "data")[0].observations) == len(keys)
    assert train(data=data, env=Arm, algo="bc", steps=64).agent.act(Arm().reset()[0]).keys() == {*keys}


def test_a_recording_holds_the_games_own_rewards():
    def scaled():
        counted = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make("CartPole-v1"))
        return gymnasium.wrappers.NormalizeReward(counted)

    data = sparring.record("random", env=scaled, episodes=2, out="data")
    assert {reward for episode in data.read([0, 1]) for reward in episode.rewards} == {1.0}
