"""The links that a network is made of: what each needs, what it gives, and what it costs.

A shape leaves out the batch. A vector is (features,), a sequence (length, features), a picture
(channels, height, width) and a volume (channels, depth, height, width).
"""

import math
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from sparring.core import limits
from sparring.core.errors import InputError, unknown
from sparring.core.settings import Count, Real, Sparse, Whole, any_spelling, lower_case, spelled

Shape = tuple[int, ...]
# In which an input is read.
Form = Literal["usual", "picture", "array", "sequence", "rows", "categories", "counted"]
Name = Annotated[
    str,
    Field(min_length=1, max_length=limits.NAME, pattern=r"^[^\x00-\x1f\x7f]*$"),
    BeforeValidator(lambda name: str(name) if type(name) is int else name),
]
Listed = BeforeValidator(lambda given: given if isinstance(given, list | tuple | None) else [given])
Sides = Annotated[
    tuple[Annotated[Count, Field(le=limits.NUMBERS)], ...], Field(min_length=1, max_length=3), Listed
]
ActivationName = Literal[
    "linear", "relu", "elu", "selu", "gelu", "silu", "leaky_relu", "tanh",
    "sigmoid", "hard_sigmoid", "softplus", "softsign", "softmax",
]  # fmt: skip
Activation = Annotated[ActivationName, any_spelling(ActivationName)]
KINDS = {1: "a vector", 2: "a sequence", 3: "a picture", 4: "a volume"}


class Misfit(ValueError):
    """A link cannot take its input. The message says what it needs."""


def feature_axis(shape: Shape) -> int:
    return int(len(shape) == 2)


class Link(Sparse):
    wants: ClassVar[Form | None] = None  # of an input; None leaves it to the links that follow

    type: str
    name: Name | None = None

    def output_shape(self, shape: Shape, *others: Shape) -> Shape:
        return shape

    def parameters(self, shape: Shape) -> int:
        return 0

    def multiply_adds(self, shape: Shape) -> int:
        return 0


class Activated(Link):
    activation: Activation = "linear"


class Input(Link):
    """Begins a chain with one of the network's inputs."""

    input: Name = "observation"


class Dense(Activated):
    """Every output is a weighted sum of all features. On a sequence, at each place alike."""

    units: Count
    bias: bool = True

    def output_shape(self, shape: Shape, *others: Shape) -> Shape:
        if len(shape) > 2:
            raise Misfit(f"a vector, ({math.prod(shape)},); put a flatten link before it")
        return (*shape[:-1], self.units)

    def parameters(self, shape: Shape) -> int:
        return (shape[-1] + self.bias) * self.units

    def multiply_adds(self, shape: Shape) -> int:
        return math.prod(shape) * self.units


class Sliding(Link):
    """A kernel or a stride is a number for each side, or one for all. Padding `same` keeps side ÷ stride."""

    kernel: Sides | None
    stride: Sides | None
    padding: Annotated[Literal["valid", "same"], lower_case] = "valid"

    def window(self, sides: Shape) -> tuple[Shape, Shape]:
        """The kernel and the stride, for each of `sides`."""
        kernel = self.kernel or sides
        for given in (kernel, self.stride or kernel):
            if len(given) not in (1, len(sides)):
                raise Misfit(f"{len(given)} sides, for {list(given)}")
        kernel, stride = (each * (len(sides) // len(each)) for each in (kernel, self.stride or kernel))
        return kernel, stride

    def slid(self, shape: Shape, channels: int) -> Shape:
        sides = sides_of(shape)
        kernel, stride = self.window(sides)
        if self.padding == "valid":
            if any(side < size for side, size in zip(sides, kernel, strict=True)):
                raise Misfit(f"sides of at least {kernel}; try a smaller kernel")
            sides = tuple(side - size + 1 for side, size in zip(sides, kernel, strict=True))
        sides = tuple(-(-side // step) for side, step in zip(sides, stride, strict=True))
        return (*sides, channels) if len(shape) == 2 else (channels, *sides)


def sides_of(shape: Shape) -> Shape:
    return shape[:1] if len(shape) == 2 else shape[1:]


class Convolution(Sliding, Activated):
    sides: ClassVar[int]

    filters: Count
    kernel: Sides
    stride: Sides = (1,)
    bias: bool = True
    near_identity: bool = False  # at first each filter passes a channel on, much as in a residual block

    def with_channels(self, shape: Shape) -> Shape:
        """A shape that has only the sides is taken to have one channel."""
        if len(shape) == self.sides:
            return (*shape, 1) if self.sides == 1 else (1, *shape)
        if len(shape) != self.sides + 1:
            raise Misfit(f"{KINDS[self.sides + 1]}, of {self.sides + 1} axes")
        return shape

    def output_shape(self, shape: Shape, *others: Shape) -> Shape:
        return self.slid(self.with_channels(shape), self.filters)

    def parameters(self, shape: Shape) -> int:
        return (self._seen(shape) + self.bias) * self.filters

    def multiply_adds(self, shape: Shape) -> int:
        return self._seen(shape) * math.prod(self.output_shape(shape))

    def _seen(self, shape: Shape) -> int:
        shape = self.with_channels(shape)
        return shape[feature_axis(shape)] * math.prod(self.window(sides_of(shape))[0])


class Conv1d(Convolution):
    """Slides filters along a sequence."""

    sides, wants = 1, "sequence"


class Conv2d(Convolution):
    """Slides filters over a picture."""

    sides, wants = 2, "picture"


class Conv3d(Convolution):
    """Slides filters through a volume."""

    sides, wants = 3, "array"


class Pool(Sliding):
    """The largest or the mean of each window. The stride defaults to the kernel, and that to everything."""

    mode: Annotated[Literal["max", "average"], lower_case] = "max"
    kernel: Sides | None = None
    stride: Sides | None = None

    @model_validator(mode="after")
    def _has_a_centre(self) -> Self:
        if self.padding == "same" and not (self.kernel and all(size % 2 for size in self.kernel)):
            raise ValueError("should have an odd kernel, with padding: same")
        return self

    def output_shape(self, shape: Shape, *others: Shape) -> Shape:
        if len(shape) < 2:
            raise Misfit("a sequence, a picture or a volume, of 2 to 4 axes")
        if len(shape) == 4 and self.mode == "average":  # PyTorch's takes no padding into account
            self.model_copy(update={"padding": "valid"}).slid(shape, 1)
        return self.slid(shape, shape[feature_axis(shape)])


class Centre(Link):
    """Views of a grid, each centred on the cell where the channels of one entry of `on` are largest.

    A view is exact within `radius`, and its outermost ring sums all that lies further out that way. It has
    one more channel, which marks what lies outside the grid.
    """

    wants = "picture"

    # By default, what a run finds to be one moving thing, such as the player.
    on: Annotated[tuple[Annotated[tuple[Whole, ...], Field(min_length=1), Listed], ...], Listed] = ()
    radius: Annotated[Whole, Field(le=limits.PICTURE_SIDE)] = 3

    def groups(self, shape: Shape) -> tuple[tuple[int, ...], ...]:
        return self.on or (tuple(range(shape[0])),)

    def output_shape(self, shape: Shape, *others: Shape) -> Shape:
        if len(shape) != 3 or max(map(max, self.groups(shape))) >= shape[0]:
            raise Misfit("a picture that has every channel of `on`, counted from 0")
        return (len(self.groups(shape)) * (shape[0] + 1), *[2 * self.radius + 3] * 2)

    def multiply_adds(self, shape: Shape) -> int:
        channels, side, _ = self.output_shape(shape)
        return channels * side * shape[2] * (shape[1] + side)


class Coordinates(Link):
    """Adds three channels to a picture: ones, so that padding shows its edges, and each row and column."""

    wants = "picture"

    def output_shape(self, shape: Shape, *others: Shape) -> Shape:
        if len(shape) != 3:
            raise Misfit("a picture, of 3 axes")
        return (shape[0] + 3, *shape[1:])


class Egocentric(Link):
    """Shows a board as its mover sees it, in a game where each move places a piece.

    If the first player has more pieces, the two players' channels change places. One more says whether so.
    """

    wants = "picture"

    # The channels of the first and the second player. By default, any that a run finds to be those.
    players: Annotated[tuple[Whole, ...], Field(min_length=2, max_length=2)] | None = None

    def output_shape(self, shape: Shape, *others: Shape) -> Shape:
        if len(shape) != 3 or max(self.players or [0]) >= shape[0]:
            raise Misfit("a picture that has the channels of `players`, counted from 0")
        return (shape[0] + bool(self.players), *shape[1:])


class PositionEmbedding(Activated):
    """Adds a learned vector to each place of a picture or a sequence. After a convolution: untied biases."""

    def output_shape(self, shape: Shape, *others: Shape) -> Shape:
        if len(shape) not in (2, 3):
            raise Misfit("a sequence or a picture, of 2 or 3 axes")
        return shape

    def parameters(self, shape: Shape) -> int:
        return math.prod(shape)


class Rows(Link):
    """Reads an input as a sequence of entities: the rows of all its tables, each beside the other parts."""

    wants = "rows"

    def output_shape(self, shape: Shape, *others: Shape) -> Shape:
        if len(shape) != 2:
            raise Misfit("a table, (rows, features)")
        return shape


class ActivationLink(Activated):
    """An activation alone."""

    activation: Activation


class Flatten(Link):
    """Makes a vector of anything."""

    wants = "usual"

    def output_shape(self, shape: Shape, *others: Shape) -> Shape:
        return (math.prod(shape),)


class Reshape(Link):
    """The same numbers in another shape, of which one side may be -1 for whatever is left."""

    wants = "array"

    shape: Annotated[tuple[Count | Literal[-1], ...], Field(min_length=1, max_length=4), Listed]

    def output_shape(self, shape: Shape, *others: Shape) -> Shape:
        rest = math.prod(shape) // abs(math.prod(self.shape))
        wanted = tuple(rest if side == -1 else side for side in self.shape)
        if math.prod(wanted) != math.prod(shape) or self.shape.count(-1) > 1:
            raise Misfit(f"numbers that fill {self.shape} exactly")
        return wanted


class Dropout(Link):
    """Zeroes a share of the numbers while learning. Acting and targets see them all."""

    rate: Annotated[Real, Field(ge=0, lt=1)] = 0.1


class BatchNorm(Activated):
    """Standardises each feature over the batch while learning, and else by its running statistics."""

    def parameters(self, shape: Shape) -> int:
        return 2 * shape[feature_axis(shape)]


class LayerNorm(Activated):
    """Standardises each sample over all its numbers. A sequence, at each place."""

    def parameters(self, shape: Shape) -> int:
        return 2 * math.prod(shape[feature_axis(shape) :])


class Scale(Link):
    """scale × x + offset, which are not trained."""

    scale: Real = 1.0
    offset: Real = 0.0


class Embedding(Link):
    """A learned vector for each category of an input. The game says how many there are."""

    wants = "categories"

    size: Count
    categories: Count | None = None

    def output_shape(self, shape: Shape, *others: Shape) -> Shape:
        return (self.size,) if shape == (1,) else (math.prod(shape), self.size)

    def parameters(self, shape: Shape) -> int:
        return (self.categories or 0) * self.size


class Attention(Link):
    """Multi-head self-attention: each place of a sequence looks at all the others."""

    wants = "sequence"

    heads: Count = 1

    def output_shape(self, shape: Shape, *others: Shape) -> Shape:
        if len(shape) != 2 or shape[1] % self.heads:
            raise Misfit(f"a sequence, (length, a multiple of {self.heads})")
        return shape

    def parameters(self, shape: Shape) -> int:
        return 4 * (shape[1] + 1) * shape[1]

    def multiply_adds(self, shape: Shape) -> int:
        return math.prod(shape) * (4 * shape[1] + 2 * shape[0])


class RecurrentLink(Link):
    wants = "usual"

    def output_shape(self, shape: Shape, *others: Shape) -> Shape:
        if len(shape) != 1:
            raise Misfit(f"a vector, ({math.prod(shape)},); put a flatten link before it")
        return (getattr(self, "units", shape[0]),)


class RunningMax(RecurrentLink):
    """The largest that each feature has been in this episode, or 0. It never forgets (Beck et al. 2020)."""


class LSTM(RecurrentLink):
    """A recurrent layer, whose hidden state lasts from one step of an episode to the next."""

    units: Count

    def parameters(self, shape: Shape) -> int:
        return self.multiply_adds(shape) + 8 * self.units

    def multiply_adds(self, shape: Shape) -> int:
        return 4 * (shape[0] + self.units) * self.units


class GRU(LSTM):
    """A recurrent layer like the LSTM, with three gates in place of four."""

    def parameters(self, shape: Shape) -> int:
        return self.multiply_adds(shape) + 6 * self.units

    def multiply_adds(self, shape: Shape) -> int:
        return 3 * (shape[0] + self.units) * self.units


class Merge(Activated):
    """Joins several links: end to end along the features, or by adding them."""

    mode: Annotated[Literal["concatenate", "add"], lower_case] = "concatenate"
    others: Annotated[tuple[Name, ...], Listed] = Field((), alias="with")
    axis: Whole | None = None

    def axis_of(self, shape: Shape) -> int:
        return feature_axis(shape) if self.axis is None else self.axis

    def output_shape(self, shape: Shape, *others: Shape) -> Shape:
        if self.mode == "add":
            for_each_channel = (shape[0], *[1] * (len(shape) - 1)) if len(shape) > 2 else shape
            if any(other not in (shape, for_each_channel) for other in others):
                raise Misfit("equal shapes to add")
            return shape
        if (axis := self.axis_of(shape)) >= len(shape):
            raise Misfit(f"shapes that have an axis {axis}, counted from 0")
        before, after = shape[:axis], shape[axis + 1 :]
        if any(
            (len(other), other[:axis], other[axis + 1 :]) != (len(shape), before, after) for other in others
        ):
            raise Misfit(f"shapes that differ in axis {axis} alone")
        return (*before, sum(each[axis] for each in (shape, *others)), *after)


LINKS: dict[str, type[Link]] = {
    "input": Input,
    "dense": Dense,
    "conv1d": Conv1d,
    "conv2d": Conv2d,
    "conv3d": Conv3d,
    "pool": Pool,
    "centre": Centre,
    "coordinates": Coordinates,
    "egocentric": Egocentric,
    "position_embedding": PositionEmbedding,
    "rows": Rows,
    "activation": ActivationLink,
    "flatten": Flatten,
    "reshape": Reshape,
    "dropout": Dropout,
    "batch_norm": BatchNorm,
    "layer_norm": LayerNorm,
    "scale": Scale,
    "embedding": Embedding,
    "attention": Attention,
    "lstm": LSTM,
    "gru": GRU,
    "running_max": RunningMax,
    "merge": Merge,
}


def read_link(link: Any, within: str) -> Link:
    if isinstance(link, Link):
        return link
    link = Link.plain_keys({"type": link} if isinstance(link, str) else link)
    if not isinstance(link, dict) or "type" not in link:
        raise InputError(f"{within} should be a mapping with a type, as in {{type: dense, units: 64}}.")
    kind = spelled(link["type"], LINKS)
    if kind not in LINKS:
        raise unknown(f"link type in {within}", link["type"], LINKS)
    return LINKS[kind].read({**link, "type": kind}, within)
