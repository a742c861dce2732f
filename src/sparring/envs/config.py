"""The `env` part of a recipe."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, model_validator

from sparring.core import limits
from sparring.core.errors import InputError
from sparring.core.imports import name_of
from sparring.core.settings import Count, Positive, Settings, Whole

OLD_GYM, OPENSPIEL, PETTINGZOO = "gym/", "openspiel/", "pettingzoo/"  # what their ids begin with
SEVERAL_SEATS = (OPENSPIEL, PETTINGZOO)
REMOTE = re.compile(r"remote(/(?!.*-v\d+$)(?P<port>.*))?", re.IGNORECASE)  # but for an id of Gymnasium's
Purpose = Literal["training", "evaluation", "video"]
Side = Annotated[Count, Field(le=limits.PICTURE_SIDE)]
# Our prefixes and OpenSpiel's names take any letter case. Gymnasium's ids and modules have their own.
ANY_CASE = re.compile(rf"^({OPENSPIEL}\w*|({OLD_GYM}|{PETTINGZOO})(?=.*:))", re.IGNORECASE)
GameId = Annotated[str, AfterValidator(lambda name: ANY_CASE.sub(lambda found: found[0].lower(), name))]


Reference = Annotated[str, Field(pattern=r"^[\w.]+:\w+$")]  # module:Class
Arguments = dict[str, JsonValue]
Wrapping = Reference | Annotated[dict[Reference, Arguments | None], Field(min_length=1, max_length=1)]
OneOrMore = BeforeValidator(lambda given: given if isinstance(given, list | None) else [given])


class Preprocessing(Settings):
    """Any game's frames can be stacked. The other keys are for a game that preprocesses its screens."""

    frame_stack: Annotated[Count, Field(le=limits.FRAME_STACK)] | None = None
    height: Side | None = None
    width: Side | None = None
    frame_skip: Annotated[Count, Field(le=limits.FRAME_SKIP)] | None = None
    noop_max: Annotated[Whole, Field(le=limits.NOOPS)] | None = None

    def given(self) -> dict[str, int]:
        return self.model_dump(exclude_none=True)


class EnvConfig(Settings):
    id: GameId | None = None
    made_by: str | None = None  # in place of an id: a label for the callable that Python code passed
    copies: Annotated[Count, Field(le=limits.BATCHED_COPIES)] = 1
    batched: bool | None = (
        None  # whether training plays a Gymnasium VectorEnv. A new run does, if there is one
    )
    workers: Annotated[Whole, Field(le=limits.WORKERS)] = 0
    kwargs: dict[str, JsonValue] = Field(default_factory=dict)
    preprocessing: Preprocessing | None = None
    wrappers: Annotated[list[Wrapping] | None, OneOrMore] = None  # the innermost first
    ignore: Annotated[list[str] | None, OneOrMore] = None  # parts of the observation
    information_state: bool | None = None  # whether the agent reads OpenSpiel's, in the observation's place
    shared: bool = False  # evaluations borrow the copies that train. A new run does if it is given one copy
    command: str | list[str] | None = None  # that starts a game in another process
    timeout: Annotated[Positive, Field(le=limits.ANSWER_SECONDS)] | None = None  # for its answers, in seconds

    @model_validator(mode="after")
    def _few_enough(self) -> Self:
        if self.batched is False:
            self.check_single_copies()
        if self.is_named and not self.is_remote and (self.command or self.timeout):
            raise InputError("env.command and env.timeout are for a game in another process: --env remote.")
        if self.port == 0:
            raise InputError(f"{self.id} should end in a port from 1 to 65535, as in remote/11008.")
        return self

    def check_single_copies(self) -> None:
        if self.copies > limits.COPIES:
            raise InputError(f"env.copies is {self.copies:,}, but should be at most {limits.COPIES}.")

    @property
    def is_remote(self) -> bool:
        return bool(self.id and REMOTE.fullmatch(self.id))

    @property
    def port(self) -> int | None:
        """Of a game in another process, if its id has one. It is 0 if that is no port."""
        if not (found := REMOTE.fullmatch(self.id or "")) or (port := found["port"]) is None:
            return None
        return int(port) if re.fullmatch(r"[0-9]{1,5}", port) and int(port) + self.copies <= 2**16 else 0

    @property
    def is_gymnasiums(self) -> bool:
        return bool(self.id) and not (self.name.startswith((*SEVERAL_SEATS, OLD_GYM)) or self.is_remote)

    def stored(self) -> Self:
        """As an agent or a data set has it. No program is started on a file's say-so."""
        return self.model_copy(update={"command": None, "timeout": None})

    @property
    def wrappings(self) -> list[tuple[str, Arguments]]:
        mappings = ({each: None} if isinstance(each, str) else each for each in self.wrappers or ())
        return [(name, arguments or {}) for each in mappings for name, arguments in each.items()]

    @classmethod
    def expand(cls, data: Any) -> Any:
        return {"id": data} if isinstance(data, str) else data

    @property
    def name(self) -> str:
        return self.id or self.made_by or "the game"

    @property
    def is_named(self) -> bool:
        return bool(self.id or self.made_by)

    @property
    def is_own_code(self) -> bool:
        return self.id is None or ":" in self.id or self.is_remote

    @property
    def short_name(self) -> str:
        """Without the module that registers it, but for a function's name, which may well be `env`."""
        short = "remote" if self.is_remote else self.name.rpartition(":")[2]
        return self.name if self.name.startswith((PETTINGZOO, OLD_GYM)) and short.isidentifier() else short

    @property
    def title(self) -> str:
        """With its kwargs, since other ones make another game."""
        arguments = ", ".join(f"{key}={value}" for key, value in sorted(self.kwargs.items()))
        return f"{self.name}({arguments})" if arguments else self.name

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
