"""The `env` part of a recipe."""

from typing import Annotated, Any, Self

from pydantic import Field, JsonValue

from sparring.core import limits
from sparring.core.errors import InputError
from sparring.core.imports import name_of
from sparring.core.settings import Count, Settings, Whole

Side = Annotated[Count, Field(le=limits.PICTURE_SIDE)]


class Preprocessing(Settings):
    """How an Atari screen becomes an observation."""

    height: Side = 84
    width: Side = 84
    frame_stack: Annotated[Count, Field(le=limits.FRAME_STACK)] = 4
    frame_skip: Annotated[Count, Field(le=60)] = 4
    noop_max: Annotated[Whole, Field(le=1000)] = 30


class GameSettings(Settings):
    id: str | None = None
    made_by: str | None = None  # in place of an id: a label for the callable that Python code passed
    copies: Annotated[Count, Field(le=limits.COPIES)] = 1
    kwargs: dict[str, JsonValue] = Field(default_factory=dict)
    preprocessing: Preprocessing | None = None

    @classmethod
    def expand(cls, data: Any) -> Any:
        return {"id": data} if isinstance(data, str) else data

    @property
    def name(self) -> str:
        return self.id or self.made_by or "the game"

    @classmethod
    def of(cls, env: object) -> Self:
        """From what Python code passes as `env`: an id, or a callable that makes the game."""
        if isinstance(env, str):
            return cls(id=env)
        if not callable(env):
            raise InputError(
                f"env is a {type(env).__name__}, but should be an id, or a callable that makes a game."
            )
        return cls(made_by=name_of(env))
