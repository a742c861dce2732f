"""A network as data. It knows nothing of PyTorch, and no sizes that the game can supply."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from sparring.core import documents, limits
from sparring.core.errors import InputError, check_format, unknown
from sparring.core.settings import Count, Settings, Whole, lower_case

FORMAT = 1
NETWORKS = documents.Shelf("network", Path(__file__).parent / "builtin")

Shape = tuple[int, ...]
Pair = Annotated[tuple[Count, Count], BeforeValidator(lambda n: n if isinstance(n, list | tuple) else (n, n))]
ActivationName = Annotated[Literal["linear", "relu", "elu", "tanh", "sigmoid"], lower_case]


class Link(Settings):
    """One layer, then its activation. Pictures are (channels, height, width)."""

    type: Annotated[str, lower_case]
    activation: ActivationName = "linear"

    def output_shape(self, shape: Shape) -> Shape:
        """Raises ValueError, saying what is needed, if `shape` doesn't fit."""
        return shape

    def weights(self, shape: Shape) -> int:
        return 0

    def multiply_adds(self, shape: Shape) -> int:
        return self.weights(shape)


class Dense(Link):
    units: Count

    def output_shape(self, shape: Shape) -> Shape:
        if len(shape) != 1:
            raise ValueError("a vector; put a flatten link before it")
        return (self.units,)

    def weights(self, shape: Shape) -> int:
        return shape[0] * self.units


class Conv2d(Link):
    """Without padding. A kernel or a stride is [height, width], or one number for both."""

    filters: Count
    kernel: Pair
    stride: Pair = (1, 1)

    def output_shape(self, shape: Shape) -> Shape:
        if len(shape) != 3 or shape[1] < self.kernel[0] or shape[2] < self.kernel[1]:
            raise ValueError(f"a picture of at least {self.kernel[0]}×{self.kernel[1]}")
        sides = zip(shape[1:], self.kernel, self.stride, strict=True)
        return (self.filters, *((side - kernel) // stride + 1 for side, kernel, stride in sides))

    def weights(self, shape: Shape) -> int:
        return shape[0] * math.prod(self.kernel) * self.filters

    def multiply_adds(self, shape: Shape) -> int:
        return self.weights(shape) * math.prod(self.output_shape(shape)[1:])


class Flatten(Link):
    def output_shape(self, shape: Shape) -> Shape:
        return (math.prod(shape),)


class LayerNorm(Link):
    pass


LINKS: dict[str, type[Link]] = {"dense": Dense, "conv2d": Conv2d, "flatten": Flatten, "layer_norm": LayerNorm}


class Crop(Settings):
    """How many pixels of a picture to leave out at each edge."""

    top: Whole = 0
    bottom: Whole = 0
    left: Whole = 0
    right: Whole = 0


class Network(Settings):
    """A torso, to which the algorithm adds its head; or a table, which needs none."""

    format: int = FORMAT
    name: str = "custom"
    table: bool = False
    module: str | None = None  # a user's own torso: `module:Class`, or a label if Python code passed it
    crop: Crop | None = None
    links: Annotated[tuple[SerializeAsAny[Link], ...], Field(max_length=limits.LINKS)] = ()

    @classmethod
    def named(cls, given: Any) -> Self:
        """From a built-in name, a file, `module:Class`, or a network written in place."""
        if not isinstance(given, str | Path):
            return cls.read(given, "network")
        if str(given).partition(":")[2].isidentifier() and not Path(given).is_file():
            return cls(name=str(given), module=str(given))
        path = NETWORKS.find(given)
        document = documents.read(path)
        try:
            return cls.read({"name": path.stem, **document})
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    @classmethod
    def expand(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        check_format(data.get("format", FORMAT), FORMAT, "The network")
        if not isinstance(data.get("links"), list):
            return data
        return {
            **data,
            "links": [_read_link(link, f"links.{place}") for place, link in enumerate(data["links"])],
        }

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.table + bool(self.module) + bool(self.links) != 1:
            raise ValueError("should have exactly one of links, module and table")
        return self

    def shapes(self, shape: Shape, joining: int = 0) -> list[Shape]:
        """The input of each link, then the last one's output. `joining` numbers join the first vector."""
        shapes = [shape]
        for place, link in enumerate(self.links):
            if len(shapes[-1]) == 1:
                shapes[-1], joining = (shapes[-1][0] + joining,), 0
            try:
                shapes.append(link.output_shape(shapes[-1]))
            except ValueError as need:
                raise InputError(
                    f"The network '{self.name}' does not fit this game: link {place} ({link.type}) "
                    f"gets the shape {shapes[-1]}, but needs {need}."
                ) from None
        return [*shapes[:-1], (math.prod(shapes[-1]) + joining,)] if joining else shapes

    def with_layer_norms(self) -> Self:
        """Every dense link is normalised before its activation."""
        links: list[Link] = []
        for link in self.links:
            if isinstance(link, Dense) and link.activation != "linear":
                links += [
                    link.model_copy(update={"activation": "linear"}),
                    LayerNorm(type="layer_norm", activation=link.activation),
                ]
            else:
                links.append(link)
        return self.model_copy(update={"links": tuple(links)})


def _read_link(link: Any, within: str) -> Link:
    if not isinstance(link, dict) or "type" not in link:
        raise InputError(f"{within} should be a mapping with a type, as in {{type: dense, units: 64}}.")
    kind = str(link["type"]).lower()
    if kind not in LINKS:
        raise unknown(f"link type in {within}", link["type"], LINKS)
    return LINKS[kind].read(link, within)
