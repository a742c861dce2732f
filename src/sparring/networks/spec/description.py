"""A network as data: the format of a network file. It knows nothing of PyTorch."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SerializeAsAny, model_validator

from sparring.core import documents, limits, plugins
from sparring.core.errors import InputError, check_format, unknown
from sparring.core.settings import Count, Real, Sparse, Whole, lower_case
from sparring.networks.spec.links import (
    Convolution,
    Dense,
    LayerNorm,
    Link,
    Listed,
    Merge,
    Name,
    RecurrentLink,
    read_link,
)
from sparring.networks.spec.stream_sizes import StreamSizes
from sparring.optim.config import OptimiserWithRate

FORMAT = 1
NETWORKS = documents.BuiltIn("network", plugins.NETWORKS, Path(__file__).parent / "builtin")
OBSERVATION, ACTION = "observation", "action"
WITH_MEMORY = "+memory"  # after the name of any network
Links = tuple[SerializeAsAny[Link], ...]


class Crop(Sparse):
    """How many pixels of a picture to leave out at each edge."""

    top: Whole = 0
    bottom: Whole = 0
    left: Whole = 0
    right: Whole = 0


def _readable(name: str) -> str:
    known = [OBSERVATION, ACTION, *(each for plugin in plugins.all_plugins() for each in plugin.features)]
    if name.partition(".")[0] not in known:
        raise unknown("input", name, known)
    return name


class Source(Sparse):
    """What an input reads: `observation`, a part as in `observation.map`, `action`, or a game's features."""

    reads: Annotated[str, Field(pattern=rf"^(\w+|{OBSERVATION}\..+)$"), AfterValidator(_readable)] = (
        OBSERVATION
    )
    crop: Crop | None = None
    # It stands in where no game is named.
    shape: Annotated[tuple[Count, ...] | None, Field(min_length=1, max_length=4), Listed] = None

    @classmethod
    def expand(cls, data: Any) -> Any:
        return {"reads": data} if isinstance(data, str) else {} if data is None else data


def _rising(values: tuple[float, ...]) -> tuple[float, ...]:
    if [*values] != sorted({*values}):
        raise ValueError("should rise from one value to the next")
    return tuple(int(value) if value % 1 == 0 else value for value in values)


Values = Annotated[
    tuple[int | Real, ...], Field(min_length=2, max_length=limits.CATEGORIES), AfterValidator(_rising)
]


class Chain(Sparse):
    """Each link takes the one before it, and the first takes the link that `from` names."""

    start: Name | None = Field(None, alias="from")
    links: Annotated[Links, Field(min_length=1)]


class Network(Sparse):
    """A network: `chains`, or `links` for a lone chain. Or else streams, a table, or users' own code."""

    format: int = FORMAT
    name: Name = "custom"
    role: Annotated[Literal["torso", "whole"], lower_case] = "torso"
    # By default there is one, which reads the observation.
    inputs: Annotated[dict[Name, Source], Field(max_length=limits.LINKS)] | None = None
    crop: Crop | None = None  # of that default input
    # The parts of the observation that are read one-hot, with their values. With auto, a run finds them.
    categories: Annotated[Literal["auto"], lower_case] | dict[str, Values] | None = None
    grid: Annotated[tuple[Count, ...] | None, Field(min_length=2, max_length=3)] = (
        None  # of a flat observation
    )
    channels_last: bool | None = None  # of its grids and pictures. By default, their shape tells
    links: Links | None = None
    chains: dict[Name, Chain] | None = None
    outputs: dict[Name, Name] | None = None  # by default, the link that feeds no other
    optimizer: OptimiserWithRate | None = None
    streams: StreamSizes | None = None
    table: Literal[True] | None = None
    module: str | None = None  # a user's own torso: `module:Class`, or a label if Python code passed it

    @classmethod
    def named(cls, given: Any) -> Self:
        """From a built-in name, a file, `module:Class`, or a network written in place."""
        if not isinstance(given, str | Path):
            return cls.read(given, "network")
        if str(given).partition(":")[2].isidentifier() and not Path(given).is_file():
            return cls(name=str(given)[-limits.NAME :], module=str(given))
        if str(given).lower().endswith(WITH_MEMORY) and not Path(given).is_file():
            return cls.named(str(given)[: -len(WITH_MEMORY)]).with_memory()
        path = NETWORKS.find(given)
        document = documents.read(path)
        try:
            return cls.read({"name": path.stem[: limits.NAME]} | cls.plain_keys(document))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    @classmethod
    def expand(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        check_format(data.get("format", FORMAT), FORMAT, "The network")
        data = _with_links(data, "")
        if isinstance(chains := data.get("chains"), dict):
            data["chains"] = {
                name: _with_links({"links": chain} if isinstance(chain, list) else chain, f"chains.{name}.")
                for name, chain in chains.items()
            }
        return data

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(map(bool, (self.links, self.chains, self.streams, self.table, self.module))) != 1:
            raise ValueError("should have exactly one of links, chains, streams, module and table")
        if self.crop and self.inputs is not None:
            raise ValueError("should have its crop within one of its inputs")
        if not self.all_chains and (self.inputs or self.outputs or self.categories or self.role == "whole"):
            raise ValueError("should have links, if it has inputs, outputs, categories or the role 'whole'")
        if (count := sum(len(chain.links) for chain in self.all_chains.values())) > limits.LINKS:
            raise InputError(f"The network '{self.name}' has {count} links; the limit is {limits.LINKS}.")
        return self

    @property
    def all_inputs(self) -> dict[str, Source]:
        return {OBSERVATION: Source(crop=self.crop)} if self.inputs is None else self.inputs

    @property
    def all_chains(self) -> dict[str, Chain]:
        return {"links": Chain(links=self.links)} if self.links else self.chains or {}

    def has(self, *kinds: type[Link]) -> bool:
        return any(isinstance(link, kinds) for chain in self.all_chains.values() for link in chain.links)

    @property
    def is_dense(self) -> bool:
        """It is made of links, and none is a convolution or recurrent."""
        return bool(self.all_chains) and not self.has(Convolution, RecurrentLink)

    @property
    def is_recurrent(self) -> bool:
        return bool(self.streams and self.streams.lstm) or self.has(RecurrentLink)

    @property
    def references(self) -> list[str]:
        chains = self.all_chains.values()
        merges = (link for chain in chains for link in chain.links if isinstance(link, Merge))
        starts = (chain.start for chain in chains if chain.start)
        return [*starts, *(name for merge in merges for name in merge.others), *(self.outputs or {}).values()]

    def text(self, comments: Iterable[str] = ()) -> str:
        """As a file, in which a link is one line and says only what is not the default."""
        opening = "".join(f"#{''.join(filter(str.isprintable, line))}\n" for line in comments)
        document = self.model_dump(mode="json", exclude_defaults=True)
        for chain in [document] if self.links else document.get("chains", {}).values():
            chain["links"] = [
                documents.OneLine(sorted(link.items(), key=lambda pair: pair[0] == "activation"))
                for link in chain["links"]
            ]
        if self.optimizer:
            document["optimizer"] = self.optimizer.model_dump(mode="json")
        return opening + documents.dump({"format": FORMAT, **document})

    def with_links(self, change: Callable[[Links], Links]) -> Self:
        """With those of every chain changed."""
        if self.links:
            return self.model_copy(update={"links": change(self.links)})
        chains = {
            name: chain.model_copy(update={"links": change(chain.links)})
            for name, chain in self.all_chains.items()
        }
        return self.model_copy(update={"chains": chains or None})

    def with_layer_norms(self) -> Self:
        """Every dense link is normalised before its activation."""
        return self.with_links(_normalised)

    def with_memory(self) -> Self:
        """An LSTM and a running maximum follow the last chain. A dense layer reads them, and the present."""
        if not self.all_chains or self.outputs or self.role == "whole":
            raise InputError(f"{WITH_MEMORY} is for a torso of links with one output, unlike '{self.name}'.")
        memory = [
            {"type": "lstm", "units": 64},
            {"type": "merge", "with": ["present", "ever"]},
            {"type": "dense", "units": 128},
            {"type": "layer_norm", "activation": "relu"},
        ]
        chains = self.all_chains | {
            "present": {"from": [*self.all_chains][-1], "links": ["flatten"]},
            "ever": {"from": "present", "links": ["running_max"]},
            "memory": {"from": "present", "links": memory},
        }
        name = (self.name + WITH_MEMORY)[-limits.NAME :]
        return self.read(dict(self) | {"name": name, "links": None, "chains": chains}, "network")


NamedNetwork = Annotated[Network, BeforeValidator(Network.named)]


def _with_links(holder: Any, within: str) -> Any:
    holder = Chain.plain_keys(holder)
    if not isinstance(holder, dict) or not isinstance(links := holder.get("links"), list | tuple):
        return holder
    read = [read_link(link, f"{within}links.{place}") for place, link in enumerate(links)]
    return {**holder, "links": read}


def _normalised(links: Links) -> Links:
    found: list[Link] = []
    for link in links:
        if isinstance(link, Dense) and link.activation != "linear":
            found += [
                link.model_copy(update={"activation": "linear", "name": None}),
                LayerNorm(type="layer_norm", activation=link.activation, name=link.name),
            ]
        else:
            found.append(link)
    return tuple(found)
