"""The training loop's own records of how far it has come, and of what is due."""

import time
from dataclasses import dataclass, field

from sparring.core.types import State
from sparring.training.metrics import Row


@dataclass
class Progress:
    """What the loop itself must remember."""

    rows: list[Row] = field(default_factory=list)
    recent_scores: list[float] = field(default_factory=list)
    episodes: int = 0
    seconds: float = 0.0
    checkpoint_seconds: float = 0.0
    retest: Row = field(default_factory=dict)  # of an agent that reached `until`, on new episodes
    random: Row = field(default_factory=dict)  # the evaluation of random play
    best: State = field(default_factory=dict)  # see training.best


class Timer:
    """For periodic work, which is put off so that it never takes more than a share of the time."""

    def __init__(self, period: float, share: float) -> None:
        self._period, self._share = period, share
        self._next = time.monotonic() + period

    def is_due(self) -> bool:
        return time.monotonic() >= self._next

    def restart(self, cost: float = 0.0) -> None:
        self._next = time.monotonic() + (max(self._period, cost / self._share) if self._period else 0)
