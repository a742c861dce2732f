"""Settings that users type: frozen, checked, and with the nearest match for an unknown key."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from sparring.core.errors import InputError, unknown


def _number(value: object) -> object:
    """Let `5e4` be a whole number even as text, and keep `true` from passing for 1."""
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return float(value) if isinstance(value, str) and not value.isdecimal() else value


Whole = Annotated[int, Field(ge=0, lt=2**63), BeforeValidator(_number)]
Count = Annotated[Whole, Field(ge=1)]
Real = Annotated[float, BeforeValidator(_number)]
Positive = Annotated[Real, Field(gt=0)]
Share = Annotated[Real, Field(ge=0, le=1)]
lower_case = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)

    @classmethod
    def read(cls, data: object, within: str = "") -> Self:
        """Check `data`, which stands under the key `within`. Faults become one InputError."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise InputError(" ".join(_explain(fault, within) for fault in error.errors()[:3])) from None

    @classmethod
    def expand(cls, data: Any) -> Any:
        """Turn a short spelling, such as a lone number, into the mapping that it stands for."""
        return data

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        data = cls.expand(data)
        if isinstance(data, Mapping):
            for key in data:
                if key not in cls.model_fields:
                    message = str(unknown("key", key, cls.model_fields))
                    raise PydanticCustomError("unknown_key", "{message}", {"message": message})
        return data


def _explain(fault: ErrorDetails, within: str) -> str:
    key = ".".join(str(part) for part in (within, *fault["loc"]) if part != "")
    if fault["type"] == "unknown_key":
        return f"In {key}: {fault['msg']}" if key else fault["msg"]
    if fault["type"] == "missing":
        return f"{key} is missing."
    problem = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if fault["type"] == "model_type":
        problem = "should be a mapping of keys to values"
    elif "convert string to float" in problem:
        problem = "should be a number, such as 0.5 or 1e-4"
    return f"{key or 'The value'} is {fault['input']!r:.80}, but {problem}."
