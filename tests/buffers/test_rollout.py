import numpy as np
import pytest
from tools import CPU, step

from sparring.buffers.rollout import RolloutBuffer, returns_of


def advantages(steps, gamma, trace):
    """Where an observation's value is the observation itself."""
    rollout = RolloutBuffer(batch_size=2, seed=0, device=CPU)
    for each in steps:
        rollout.add(each)
    taken = rollout.take()
    values, next_values = rollout.values(taken, lambda observation, mask, hidden: observation[:, 0])
    return (returns_of(taken, next_values, gamma, trace) - values).tolist()


@pytest.mark.parametrize(
    ("ending", "advantage"),
    [
        ({"truncated": True}, 3.5),
        ({"terminated": True}, -1),
        ({"terminated": True, "truncated": True}, -1),
        ({}, 3.5),  # the episode was abandoned
    ],
)
def test_no_trace_leaks_across_episodes(ending, advantage):
    steps = [step(2, 1, 5, first=True, **ending), step(100, 1000, 0, first=True, terminated=True)]
    assert advantages(steps, gamma=0.9, trace=1) == pytest.approx([advantage, 900])


@pytest.mark.parametrize(("trace", "first"), [(0, 1 + 0.5 * 4), (1, 1 + 0.5 * 2 + 0.25 * 16), (0.5, 4.5)])
def test_the_trace_follows_its_own_stream_from_one_step_to_the_whole_return(trace, first):
    steps = [step(0, 1, 4, first=True), step(0, 100, 6, stream=1, first=True), step(4, 2, 16)]
    assert advantages(steps, gamma=0.5, trace=trace) == pytest.approx([first, 103, 6])


def test_each_epoch_shows_every_row_in_batches_of_one_size():
    buffer = RolloutBuffer(4)
    for _ in range(7):
        buffer.add(step(0, 0, 0))
    batches = [
        each.row.tolist() for each in buffer.minibatches(buffer.take(), {"row": np.arange(7)}, epochs=2)
    ]
    assert [len(batch) for batch in batches] == [4] * 4
    assert {*batches[0], *batches[1]} == {*batches[2], *batches[3]} == set(range(7))
    assert batches[:2] != batches[2:]
