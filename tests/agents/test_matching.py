"""An agent meets a game, or a data set, by names and bounds, and no cast destroys what it sees."""

import json
from functools import partial

import gymnasium
import numpy as np
import onnxruntime
import pyspiel
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from tools import stop_at, train, weights

import sparring
from sparring import InputError
from sparring.envs.catalogue import describe_game
from sparring.envs.config import EnvConfig

LEGAL = {"move": [0, 0, 1], "fire": [1, 0]}
SMALL = {"links": [{"type": "flatten"}, {"type": "dense", "units": 16, "activation": "tanh"}]}


class Turret(gymnasium.Env):
    """It has one legal action, and its keys come in the order that it is given."""

    def __init__(self, order=("move", "fire")):
        self.action_space = Dict([(key, Discrete(len(LEGAL[key]))) for key in order])
        self.observation_space = Dict([(key, Box(0, 1, (len(LEGAL[key]),))) for key in order])
        self.seen = {key: np.float32(flags) for key, flags in LEGAL.items()}

    def reset(self, *, seed=None, options=None):
        return self.seen, {}

    def step(self, action):
        assert action == {"move": 2, "fire": 0}
        return self.seen, 1.0, True, False, {}

    def action_masks(self):
        return LEGAL


Reversed = partial(Turret, ("fire", "move"))


class Spaces(gymnasium.Env):
    def __init__(self, observations, actions):
        self.observation_space, self.action_space = observations, actions

    def reset(self, *, seed=None, options=None):
        return np.zeros(self.observation_space.shape, self.observation_space.dtype), {}

    def step(self, action):
        assert action in self.action_space
        return self.reset()[0], 0.0, True, False, {}


class Clock(gymnasium.Env):
    """Pays for saying whether the clock is a little late."""

    action_space = Discrete(2)

    def __init__(self, origin=1.7e9, delay=30, dtype=np.float64):
        self.observation_space = Dict(time=Box(0, 4e9, (1,), dtype), hand=Discrete(2))
        self.times = np.array([[origin], [origin + delay]], dtype)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.is_late = int(self.np_random.integers(2))
        return {"time": self.times[self.is_late], "hand": 0}, {}

    def step(self, action):
        return {"time": self.times[0], "hand": 0}, float(action == self.is_late), True, False, {}


@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_masks_follow_their_parts_into_a_game_with_its_keys_in_another_order(algo):
    run = train(env=Turret, algo=algo, network=SMALL, steps=8)
    assert sparring.evaluate(run, env=Reversed, episodes=3).mean == 1


def test_inherited_weights_keep_their_own_order_of_keys():
    first, seen = train(env=Turret, algo="ppo", network=SMALL, steps=8), Turret().seen
    second = train(env=Reversed, algo="ppo", network=SMALL, steps=8, init=first)
    assert second.agent.value(seen) == first.agent.value(seen)


def test_recorded_masks_follow_their_parts():
    data = sparring.record("random", env=Turret, episodes=20, out="data")
    seen = []
    train(
        data=data,
        env=Reversed,
        algo="bc",
        network=SMALL,
        steps=64,
        callback=lambda event: seen.append(event.metrics),
    )
    assert seen[-1]["held_out_score"] == 1


@pytest.mark.parametrize(
    ("observations", "actions"),
    [
        (Box(0, 1, (2,)), Box(-2, 2, (1,))),
        (Box(0, 1, (2,)), Box(-0.5, 0.5, (1,))),
        (Box(0, 1, (2,)), Box(-1, 1, (1,), int)),
        (Box(0, 255, (2,)), Box(-1, 1, (1,))),
    ],
)
def test_other_bounds_are_refused_wherever_an_agent_or_its_data_meets_a_game(observations, actions):
    own, other = partial(Spaces, Box(0, 1, (2,)), Box(-1, 1, (1,))), partial(Spaces, observations, actions)
    run, data = train(env=own, algo="ppo", steps=4), sparring.record("random", env=own, episodes=3, out="d")
    for meet in (
        partial(sparring.evaluate, run),
        partial(train, algo="ppo", init=run, steps=4),
        partial(train, data=data, steps=4),
        partial(sparring.resume, run, steps=8),
    ):
        with pytest.raises(InputError, match="but those of"):
            meet(env=other)


def test_a_clone_of_a_log_plays_any_game_that_holds_the_actions_it_saw():
    actions = np.linspace(0.2, 0.7, 40)[:, None]
    clone = train(data=sparring.dataset(np.zeros((40, 2)), actions), steps=64)
    wide = partial(Spaces, Box(0, 1, (2,)), Box(-5, 5, (1,)))
    tuned = train(env=wide, init=clone, steps=4)
    assert tuned.agent.act([0, 0]) == pytest.approx(clone.agent.act([0, 0]), abs=1e-3)
    assert sparring.evaluate(tuned, env=wide, episodes=1).mean == 0
    with pytest.raises(InputError, match="actions are Box"):
        sparring.evaluate(clone, env=partial(Spaces, Box(0, 1, (2,)), Box(0, 0.5, (1,))))


def test_a_clone_of_pictures_from_0_to_1_is_not_shown_bytes():
    pictures = np.random.default_rng(0).random((40, 6, 6, 1), np.float32)
    clone = train(data=sparring.dataset(pictures, np.arange(40) % 2), network=SMALL, steps=64)
    with pytest.raises(InputError, match="observations are Box"):
        sparring.evaluate(clone, env=partial(Spaces, Box(0, 255, (6, 6, 1), np.uint8), Discrete(2)))


@pytest.mark.parametrize(
    ("algo", "clock", "frames"),
    [("ppo", Clock, 1), ("dqn", partial(Clock, dtype=np.uint32), 2), ("ppo", partial(Clock, 48.85, 1e-6), 1)],
)
def test_a_small_change_in_a_large_number_is_learned_saved_and_exported(algo, clock, frames):
    settings = {"env.preprocessing.frame_stack": frames, "eval.episodes": 20, "algo.lr": 0.01}
    run = train(env=clock, algo=algo, network=SMALL, steps=400, overrides=settings)
    assert run.score == sparring.evaluate(run, env=clock).mean == 1
    for is_late, time in enumerate(times := clock().times):
        run.agent.reset()
        assert run.agent.act({"time": time, "hand": 0}) == is_late
    session = onnxruntime.InferenceSession(sparring.export(run, out="a.onnx"))
    given = {"observation.time": times.astype(float), "observation.hand": np.zeros(2, np.float32)}
    if frames > 1:
        stacks = {"frames.time": np.zeros((2, 2, 1)), "frames.hand": np.zeros((2, 2), np.float32)}
        given |= stacks | {"first": np.ones(2, np.float32)}
    assert session.run(["action"], given)[0].tolist() == [0, 1]


def test_a_run_with_a_clock_resumes_exactly_and_is_cloned():
    settings = {"env": Clock, "algo": "ppo", "network": SMALL, "steps": 400, "overrides": {"algo.lr": 0.01}}
    whole = train(**settings)
    with pytest.raises(KeyboardInterrupt):
        train(**settings, out="cut", callback=stop_at(150))
    assert weights(sparring.resume("cut", env=Clock, progress=False)) == weights(whole)
    data = sparring.record(whole, env=Clock, episodes=40, out="data")
    clone = train(data=data, env=Clock, network=SMALL, steps=2000, overrides={"algo.lr": 0.01})
    assert sparring.evaluate(clone, env=Clock).mean == 1


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        *((name, 1) for name in ("checkers", "breakthrough", "oware", "pig", "backgammon", "phantom_ttt")),
        *((name, 0) for name in ("tic_tac_toe", "connect_four", "othello", "chess", "kuhn_poker", "nim")),
    ],
)
def test_a_seat_is_flagged_only_where_the_tensor_leaves_it_out(name, flags):
    space = describe_game(EnvConfig(id=f"openspiel/{name}"), None).observation_space
    assert np.prod(space.tensor_shape) == pyspiel.load_game(name).observation_tensor_size()
    assert space.shape[0] - space.tensor_shape[0] == flags


def test_the_same_position_has_another_value_for_each_seat():
    run = train(env="openspiel/oware", algo="ppo", network=SMALL, steps=8, overrides={"eval.episodes": 1})
    agent, state = run.agent, pyspiel.load_game("oware").new_initial_state()
    sight = state.observation_tensor(), state.legal_actions_mask()
    assert agent.value(*sight, seat=0) != agent.value(*sight, seat=1)
    assert agent.act(*sight, state=state) == agent.act(*sight, seat=0) == sparring.spiel_bot(run).step(state)
    with pytest.raises(InputError, match=r"seat=state\.current_player"):
        agent.act(*sight)
    assert json.loads((run.path / "agent" / "agent.json").read_text())["observation_space"]["shape"] == [15]
