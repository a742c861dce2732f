"""Time as an algorithm sees it: in steps, never in seconds, so that a run repeats."""

from dataclasses import dataclass

from sparring.core.protocols import Source


@dataclass(frozen=True)
class Phase:
    """A stretch of training. The last phase lasts for the run's `steps`; each other has its own."""

    name: str
    steps: int = 0
    source: Source | None = None  # None plays the game


@dataclass
class Clock:
    phase: int = 0
    steps: int = 0  # within the phase; schedules read this
    total: int = 0  # over all phases

    def advance(self, steps: int, phases: tuple[Phase, ...]) -> None:
        self.steps += steps
        self.total += steps
        while self.phase < len(phases) - 1 and self.steps >= phases[self.phase].steps:
            self.phase += 1
            self.steps = 0
