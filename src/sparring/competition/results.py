"""What became of one entry."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from sparring.games.crafter.rules import FURTHEST
from sparring.maths.statistics import interval

OK, TIMEOUT, ERROR = "ok", "timeout", "error"


@dataclass
class Result:
    name: str
    team: str
    sha256: str | None = None
    removed: list[str] = field(default_factory=list)  # files, for their size
    status: str = OK
    reason: str | None = None
    frames: int = 0  # of training; with several seeds, the most of any
    seconds: float = 0.0
    returns: list[list[float]] = field(default_factory=list)  # [training seeds, episodes]
    furthest: list[int] = field(default_factory=list)  # in each episode, as a place in FURTHEST
    folder: str | None = None  # of its log, within the competition's

    def fail(self, status: str, reason: str) -> "Result":
        self.status, self.reason, self.returns, self.furthest = status, reason, [], []
        return self

    @property
    def score(self) -> float | None:
        return float(np.mean(self.returns)) if self.status == OK else None

    def ci95(self) -> tuple[float, float] | None:
        """Both the training seeds and the episodes are redrawn."""
        if self.status != OK:
            return None
        returns = np.array(self.returns)
        places = (range(size) for size in returns.shape)
        return interval(
            *places, of=lambda *drawn: returns[np.ix_(*(each.astype(int) for each in drawn))].mean()
        )

    def furthest_item(self) -> tuple[str, float] | None:
        """With the share of episodes that reached it."""
        if not self.furthest:
            return None
        item, times = max(Counter(self.furthest).items())
        return FURTHEST[item], times / len(self.furthest)
