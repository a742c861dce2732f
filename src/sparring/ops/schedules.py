"""Values that change as training goes on."""

from typing import Annotated, Any, Self

from pydantic import Field, PlainSerializer, WrapValidator, model_serializer, model_validator

from sparring.core import limits
from sparring.core.settings import Count, Real, Settings


class Schedule(Settings):
    """A straight line from `start` to `end` over `steps`, level after that. A number is a constant."""

    start: Annotated[Real, Field(ge=0)]
    end: Annotated[Real, Field(ge=0)]
    steps: Count

    def at(self, step: int) -> float:
        return self.end + (self.start - self.end) * max(0.0, 1 - step / self.steps)

    @classmethod
    def expand(cls, data: Any) -> Any:
        if isinstance(data, dict | Schedule):
            return data
        if isinstance(data, bool | list | None) or not 0 <= float(data) < float("inf"):
            raise ValueError("should be a number from 0 up, or {start: …, end: …, steps: …}")
        return {"start": data, "end": data, "steps": 1}

    @model_serializer
    def _shortest(self) -> Any:
        return self.start if self.start == self.end else dict(self)


class ShareSchedule(Schedule):
    @model_validator(mode="after")
    def _at_most_one(self) -> Self:
        if max(self.start, self.end) > 1:
            raise ValueError("should stay between 0 and 1")
        return self


class NStepSchedule(Schedule):
    start: Annotated[Count, Field(le=limits.N_STEP)]
    end: Annotated[Count, Field(le=limits.N_STEP)]


def or_schedule(kind: type[Schedule]) -> WrapValidator:
    """Annotates a number that may be given as a schedule, and otherwise stays a number."""
    return WrapValidator(
        lambda given, number: (
            kind.model_validate(given) if isinstance(given, dict | Schedule) else number(given)
        )
    )


AS_GIVEN = PlainSerializer(lambda given: given.model_dump() if isinstance(given, Schedule) else given)


def value_at(setting: float | Schedule, step: int) -> float:
    return setting.at(step) if isinstance(setting, Schedule) else setting
