"""Masks as people write them."""

import gymnasium
import numpy as np
import onnxruntime
import pytest
import toys
import zoos
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete
from pettingzoo import ParallelEnv
from tools import experiences, train

import sparring
from sparring import InputError
from sparring.agents.bots import RandomAgent
from sparring.core.codec import Codec
from sparring.envs.gym import GymVectorEnv


class Doors(gymnasium.Env):
    """One door of three is open, as its observation says. The third step is its last, and closes them all."""

    observation_space = Dict(action_mask=MultiBinary(3), light=Box(0, 1, (1,)))
    action_space = Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.look(), {}

    def look(self):
        self.open = np.eye(3, dtype=np.int8)[self.np_random.integers(3)] * (self.steps < 3)
        return {"action_mask": self.open, "light": np.zeros(1, np.float32)}

    def step(self, action):
        assert self.open[action]
        self.steps += 1
        return self.look(), 1.0, False, self.steps == 3, {}


class Unarmed(toys.OneMove):
    """There is nobody to aim at, so that part of the action is not in use."""

    action_space = Dict(aim=Discrete(3), move=Discrete(2))

    def action_masks(self):
        return {"aim": [0, 0, 0], "move": [0, 1]}

    def pay(self, action):
        assert action["move"] == 1
        return 1


class Waiting(ParallelEnv):
    """Its seats take turns, and the one that waits has no legal action."""

    possible_agents = ("a", "b")

    def observation_space(self, agent):
        return Dict(action_mask=MultiBinary(2))

    def action_space(self, agent):
        return Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.steps = list(self.possible_agents), 0
        return self.observations(), {}

    def observations(self):
        return {seat: {"action_mask": np.int8([0, n == self.steps % 2])} for n, seat in enumerate("ab")}

    def step(self, actions):
        assert actions["ab"[self.steps % 2]] == 1
        self.steps += 1
        self.agents = self.agents if self.steps < 4 else []
        ended = dict.fromkeys("ab", self.steps == 4)
        return self.observations(), dict.fromkeys("ab", 1), ended, dict.fromkeys("ab", False), {}


@pytest.mark.parametrize("algo", ["ppo", "dqn", "sac", "pqn"])
@pytest.mark.parametrize(("game", "score"), [(Doors, 3), (Unarmed, 1), (Waiting, 4)])
def test_an_empty_mask_is_fine_where_nothing_is_chosen_from_it(algo, game, score):
    assert train(env=game, algo=algo, network="linear", steps=80).score == score


def test_the_value_at_a_time_limit_may_use_any_action():
    game = GymVectorEnv(Doors, "toy", range(1))
    assert experiences(game, 3, RandomAgent(game.spec))[-1].next_mask.all()


def test_a_seat_whose_turn_it_is_needs_a_legal_action():
    class Stuck(zoos.Nim):
        def observe(self, agent):
            return super().observe(agent) | {"action_mask": np.zeros(2, np.int8)}

    with pytest.raises(InputError, match="no legal action"):
        sparring.evaluate("random", env=Stuck)


def test_act_finds_a_mask_in_the_observation_and_so_does_the_export():
    run, light = train(env=Doors, algo="dqn", network="linear", steps=8), np.zeros((3, 1), np.float32)
    masks = np.eye(3, dtype=np.float32)
    assert [run.agent.act({"action_mask": mask, "light": light[0]}) for mask in masks] == [0, 1, 2]
    session = onnxruntime.InferenceSession(sparring.export(run, out="a.onnx"))
    found = session.run(None, {"observation.action_mask": masks, "observation.light": light})
    assert found[0].tolist() == [0, 1, 2]


def test_under_gymnasiums_frame_stack_the_newest_mask_counts():
    def stacked():
        return gymnasium.wrappers.FrameStackObservation(Doors(), 2)

    run = train(env=stacked, algo="dqn", network="linear", steps=8)
    masks, light = np.eye(3, dtype=np.float32)[[[2, 0], [0, 1], [1, 2]]], np.zeros((3, 2, 1), np.float32)
    assert [run.agent.act({"action_mask": mask, "light": light[0]}) for mask in masks] == [0, 1, 2]
    session = onnxruntime.InferenceSession(sparring.export(run, out="a.onnx"))
    found = session.run(None, {"observation.action_mask": masks, "observation.light": light})
    assert (run.score, found[0].tolist()) == (3, [0, 1, 2])


def test_act_needs_a_mask_with_a_choice_in_it_but_value_does_not():
    agent = train(env=Unarmed, algo="dqn", network="linear", steps=8).agent
    assert agent.act(0, Unarmed().action_masks()) == {"aim": 0, "move": 1}
    assert agent.value(0, [0] * 5) == agent.value(0)
    for mask, message in ((None, "Pass the legal actions"), ([0] * 5, "no legal action")):
        with pytest.raises(InputError, match=message):
            agent.act(0, mask)
    session = onnxruntime.InferenceSession(sparring.export(agent, out="a.onnx"))
    found = session.run(None, {"observation": np.float32([0]), "mask": np.float32([[0, 0, 0, 0, 1]])})
    assert np.ravel(found[:2]).tolist() == [0, 1]


def test_a_waiting_seat_may_be_asked_to_act():
    agent = train(env=Waiting, algo="ppo", network="linear", steps=8).agent
    assert agent.act({"action_mask": [0, 0]}) in (0, 1)


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        ({"aim": [1, 1], "move": [1, 1, 1]}, "2 flags where they need 3"),
        ({"aim": [1, 1, 1]}, "lacks the part 'move'"),
        ({"aim": [1, 1, 1], "mvoe": [1, 1]}, "mvoe"),
        ([0, -np.inf, 0, 0, -1e9], "1 for a legal value"),
    ],
)
def test_a_mask_that_could_be_misread_is_refused(mask, message):
    with pytest.raises(InputError, match=message):
        Codec(Unarmed.action_space).flat_mask(mask)


def test_none_allows_a_whole_part():
    assert Codec(Unarmed.action_space).flat_mask({"aim": None, "move": [0, 1]}).tolist() == [1, 1, 1, 0, 1]


def test_a_part_that_is_not_in_use_gets_its_first_value():
    masks = np.array([[1, 1, 0, 0], [0, 0, 0, 0]], bool)
    found = Codec(MultiDiscrete([2, 2])).playable(masks, must_choose=False)
    assert found.tolist() == [[1, 1, 1, 0], [1, 1, 1, 1]]


def test_copies_that_share_their_info_keep_their_own_masks():
    class Sharing(gymnasium.Env):
        observation_space = action_space = Discrete(9)
        info = {}  # noqa: RUF012

        def reset(self, seed=None, options=None):
            super().reset(seed=seed)
            return self.step(0)[::4]

        def step(self, action):
            self.info["action_mask"] = np.arange(9) == (legal := self.np_random.integers(9))
            return legal, 0, False, False, self.info

    game = GymVectorEnv(Sharing, "toy", range(5))
    game.send(game.start(0).observation)
    turn = game.recv()[0]
    assert turn.mask.argmax(1).tolist() == turn.observation.tolist() and np.ptp(turn.observation)
