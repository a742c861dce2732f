import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from gymnasium.wrappers import FrameStackObservation
from hypothesis import given
from hypothesis import strategies as st
from tools import experiences, step
from toys import Counter

from sparring.buffers.replay import ReplayBuffer
from sparring.buffers.sum_tree import SumTree
from sparring.core import nested
from sparring.core.types import EnvSpec, Experience
from sparring.envs.gym import GymVectorEnv
from sparring.ops.losses import n_step_return

SPEC = EnvSpec(Counter.observation_space, Discrete(2), copies=3)


def filled(steps, capacity=100, alpha=0.0, spec=SPEC):
    replay = ReplayBuffer(spec, capacity, alpha=alpha)
    for each in steps:
        replay.add(each)
    return replay


def contents(replay, gamma=1, n_step=1):
    """For each observation that can be drawn: the reward, the discount, and where it bootstraps."""
    if (batch := replay.sample(3000, gamma, n_step)) is None:
        return {}
    columns = (batch.observation[:, 0], batch.reward, batch.discount, batch.next_observation[:, 0])
    return {
        observation: tuple(rest) for observation, *rest in zip(*(c.tolist() for c in columns), strict=True)
    }


@pytest.mark.parametrize(
    ("trace", "ending", "returns"),
    [
        (0, "terminated", [4, 8, 50]),
        (1, "terminated", [1 + 0.5 * 2, 2, 50]),
        (0.5, "terminated", [2 + 0.5 * (1 + 0.5 * 5), 5, 50]),
        (0.5, "truncated", [2 + 0.5 * (1 + 0.5 * 8), 8, 50]),
    ],
)
def test_a_lambda_return_mixes_the_noted_values_of_its_own_episode(trace, ending, returns):
    four, eight, fifty = ({"value": np.array([value], np.float32)} for value in (4, 8, 50))
    steps = [step(0, 1, 1, first=True, extras=four), step(1, 2, 2, extras=eight, **{ending: True})]
    replay = ReplayBuffer(SPEC, 100)
    slots = np.concatenate([*map(replay.add, [*steps, step(5, 100, 6, first=True, extras=fifty)])])
    assert replay.lambda_returns(slots, 0.5, trace, "value").tolist() == returns


@pytest.mark.parametrize(("ending", "target"), [("truncated", 4), ("terminated", 2)])
def test_n_steps_stop_at_the_end_of_an_episode(ending, target):
    steps = [step(0, 1, 1, first=True), step(1, 2, 8, **{ending: True}), step(5, 100, 6, first=True)]
    reward, discount, value = contents(filled(steps), gamma=0.5, n_step=3)[0]
    assert reward + discount * value == target


def test_n_steps_never_cross_the_seam_of_the_ring():
    steps = [step(reward, reward, reward + 1, first=reward == 1) for reward in range(1, 7)]
    assert contents(filled(steps, capacity=4), n_step=3) == {4: (15, 1, 7), 5: (11, 1, 7), 6: (6, 1, 7)}


def test_an_abandoned_episode_keeps_its_steps_and_takes_none_from_the_next():
    steps = [step(0, 1, 1, first=True), step(1, 2, 2), step(5, 100, 6, first=True)]
    assert contents(filled(steps), n_step=3) == {0: (3, 1, 2), 1: (2, 1, 2), 5: (100, 1, 6)}


@given(
    st.lists(
        st.tuples(
            st.integers(0, 2), st.integers(-3, 3), st.sampled_from([None] * 4 + ["terminated", "truncated"])
        ),
        max_size=60,
    ),
    st.integers(1, 4),
    st.sampled_from([15, 23, 200]),
)
def test_interleaved_streams_agree_with_a_naive_twin(moves, n_step, capacity):
    steps, expected, episodes = [], {}, {stream: [] for stream in range(3)}
    for index, (stream, reward, ending) in enumerate(moves):
        episode = episodes[stream]
        here, there = episode[-1][3] if episode else -index - 1, index
        steps.append(
            step(here, reward, there, first=not episode, stream=stream, **({ending: True} if ending else {}))
        )
        episode.append((here, reward, 0.5 * (ending != "terminated"), there))
        for start in range(max(0, len(episode) - n_step), len(episode)):
            observations, rewards, discounts, _ = zip(*episode[start:], strict=True)
            expected[observations[0]] = (n_step_return(rewards, discounts, 0), np.prod(discounts), there)
        if ending:
            episode.clear()
    found = contents(filled(steps, capacity), gamma=0.5, n_step=n_step)
    assert found == expected if capacity == 200 else found.items() <= expected.items()


@pytest.mark.parametrize("wait", range(4, 12))
def test_a_stream_that_waits_while_the_ring_turns_spoils_no_other(wait):
    others = [step(10 + count, 1, 11 + count, first=count == 0, stream=1) for count in range(wait)]
    together = nested.apply(
        lambda *rows: np.concatenate(rows), vars(step(1, 5, 2)), vars(step(50, 7, 51, first=True, stream=2))
    )
    found = contents(filled([step(0, 3, 1, first=True), *others, Experience(**together)], capacity=9))
    assert found[50] == (7, 1, 51)
    assert found.get(1, (5, 1, 2)) == (5, 1, 2)


@pytest.mark.parametrize("capacity", [13, 14, 15, 100])
def test_stacks_are_rebuilt_whole_from_single_frames(capacity):
    game = GymVectorEnv(
        lambda: FrameStackObservation(Counter([0] * 9, first=1), 3, padding_type="zero"), "toy", range(2)
    )
    replay = filled([], capacity, spec=game.spec)
    for experience in experiences(game, 25):
        replay.add(experience)
        if (slots := replay.draw(50)) is not None:
            sample = replay.gather(slots, 1, 2)
            for stacks in (sample.observation[..., 0], sample.next_observation[..., 0]):
                assert stacks.tolist() == [
                    [max(last - 2, 0), last - 1, last] for last in stacks[:, -1].tolist()
                ]
    assert slots is not None


def test_a_million_atari_steps_fit_in_7_5_gb():
    spec = EnvSpec(Box(0, 255, (4, 84, 84), np.uint8), Discrete(18), frame_stack=4)
    assert 84 * 84 < ReplayBuffer.bytes_per_step(spec) < 7500


def test_priorities_set_probabilities_and_weights():
    replay = filled([step(0, 0, 1, first=True), step(1, 0, 2)], alpha=1)
    slots = np.array([0, 1])
    replay.prioritise(slots, np.array([1.0, 3.0]))
    assert (replay.draw(8000) == 1).mean() == pytest.approx(3 / 4, abs=0.02)
    assert replay.weights(slots, beta=1).tolist() == pytest.approx([1, 1 / 3])
    replay.add(step(2, 0, 3))
    assert replay.state()["priorities"][:3].tolist() == [1, 3, 3]
    replay.prioritise(slots, np.array([0.7, 0.7]))
    assert replay.weights(slots, beta=1).tolist() == [1, 1]


@pytest.mark.parametrize("point", [0.0, np.nextafter(1, 0)])
def test_rounding_never_draws_an_empty_slot(point):
    class Extreme:
        def random(self, shape):
            return np.full(shape, point)

    priorities, rng = SumTree(500), np.random.default_rng(0)
    for _ in range(1000):
        priorities.set(rng.integers(100, 200, size=8), rng.random(8) * 10.0 ** rng.integers(-6, 6))
    assert priorities.values[priorities.draw(1, Extreme())] > 0


def test_gamma_and_n_are_given_at_sampling():
    replay = filled([step(0, 1, 1, first=True), step(1, 2, 2), step(2, 4, 3)])
    assert [contents(replay, *each)[0] for each in ((1, 1), (0.5, 2), (0.5, 9))] == [
        (1, 1, 1),
        (2, 0.25, 2),
        (3, 0.125, 3),
    ]


def test_sequences_follow_their_stream_and_say_where_they_start_anew():
    def noting(number, **keywords):
        states = {
            "hidden": np.array([[number]]),
            "next_hidden": np.array([[number + 1]]),
            "other": np.array([-number]),
        }
        return step(number, 0, number + 1, extras=states, **keywords)

    steps = [
        noting(100 * stream + 10 * episode + time, stream=stream, first=not time, truncated=time == 3)
        for episode in range(3) for time in range(4) for stream in range(2)
    ]  # fmt: skip
    batch = filled(steps).sample(300, 1, n_step=2, length=3)
    assert batch.extras["other"].tolist() == (-batch.observation[:, 0]).tolist()
    for seen, (state, starts) in (
        (batch.observation, batch.hidden),
        (batch.next_observation, batch.next_hidden),
    ):
        assert state.tolist() == seen.tolist() and starts.shape == (3, 100)
        follows = seen.view(3, 100).diff(dim=0) == 1
        assert (follows | starts[1:]).all() and not starts[1:].all()
    assert batch.hidden[1][1:].tolist() == (batch.observation.view(3, 100)[:-1] % 10 == 3).tolist()
