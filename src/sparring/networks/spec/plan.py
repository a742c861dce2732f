"""How a network meets a game: every link's shapes and costs, worked out before any weight exists."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from gymnasium import Space
from gymnasium.spaces import Tuple

from sparring.core import limits
from sparring.core.codec import Codec
from sparring.core.errors import InputError
from sparring.core.types import EnvSpec
from sparring.networks.spec.categories import coded, find_categories
from sparring.networks.spec.description import ACTION, Network
from sparring.networks.spec.links import LSTM, Dense, Embedding, Form, Link, Misfit, Shape
from sparring.networks.spec.readings import Reading, declared, largest_picture, part_at, simple_parts
from sparring.networks.spec.wiring import Node, Wiring


@dataclass(frozen=True)
class Stage:
    """A node with its shapes. `takes` is empty for an input."""

    node: Node
    link: Link
    takes: tuple[Shape, ...]
    gives: Shape

    @property
    def parameters(self) -> int:
        return self.link.parameters(self.takes[0]) if self.takes else 0

    @property
    def multiply_adds(self) -> int:
        return self.link.multiply_adds(self.takes[0]) if self.takes else 0


class Plan:
    """`jobs` name the outputs that are wanted; a network's only output does any job.

    With no `space`, inputs have the shapes that the file declares. A convolution that is given a nested
    observation takes its largest picture. The other parts, and a critic's `actions` numbers if no input
    reads them, join the first dense or LSTM link that takes a vector, or else the outputs.
    """

    def __init__(
        self, network: Network, space: Space[Any] | None, actions: int = 0, jobs: Sequence[str] = ()
    ) -> None:
        self.network = network
        self.wiring = Wiring(network)
        self._space = space
        self.actions = actions
        self.faults = self.wiring.faults
        self.outputs = {job: self._output_for(job) for job in jobs} or self.wiring.outputs
        wanted = self.wiring.ancestors(self.outputs.values()) if jobs else self.wiring.nodes
        self._nodes = [node for node in self.wiring.nodes.values() if node.name in wanted]
        self.readings: dict[str, Reading] = {}  # by input, but for one that reads the action
        self.side: Reading | None = None
        self.stages: dict[str, Stage] = {}
        self.joins_action = bool(actions)
        self.joins: list[str] = []  # the links that take what no input reads
        self._joined: set[str] = set()  # those, and all that they feed
        for node in sorted(self._nodes, key=lambda node: not node.is_input):
            if all(name in self.stages for name in node.sources) and (node.sources or node.is_input):
                self._add(node)
        if self.parameters > limits.PARAMETERS:
            self.faults.setdefault("", too_many(self.parameters))

    @classmethod
    def on_its_own(cls, network: Network, spec: EnvSpec | None) -> Self:
        """For the first seat, with no algorithm in view. If it reads the action, it is a critic."""
        if not network.all_chains:
            kind = "a table" if network.table else "of three streams" if network.streams else "your own code"
            raise InputError(f"The network '{network.name}' is {kind}, and has no links.")
        if spec is None:
            return cls(network, None)
        spec = spec.each_role[0]
        is_critic = any(source.reads == ACTION for source in network.all_inputs.values())
        return cls(network, spec.observation_space, Codec(spec.action_space).n_continuous if is_critic else 0)

    def checked(self) -> Self:
        self.wiring.check()
        return self

    @property
    def parameters(self) -> int:
        return sum(stage.parameters for stage in self.stages.values())

    @property
    def multiply_adds(self) -> int:
        return sum(stage.multiply_adds for stage in self.stages.values())

    @property
    def joining(self) -> int:
        return self.actions * self.joins_action + (self.side.shape[0] if self.side else 0)

    def joins_output(self, name: str) -> bool:
        return bool(self.joining) and name not in self._joined

    def features(self, name: str) -> int:
        return math.prod(self.stages[name].gives) + self.joining * self.joins_output(name)

    def mixes_action(self, output: str) -> bool:
        """Whether the action and the observation meet in a dense link, and then pass a nonlinearity."""
        return any(
            getattr(self.stages[name].link, "activation", "linear") != "linear"
            and any(map(self._weighs_both, self.wiring.ancestors([name])))
            for name in self.wiring.ancestors([output])
        )

    def _weighs_both(self, name: str) -> bool:
        inputs, before = self.network.all_inputs, self.wiring.ancestors([name])
        reads_action = {inputs[each].reads == ACTION for each in before & inputs.keys()}
        has_both = name in self._joined if self.joins_action else len(reads_action) == 2
        return has_both and isinstance(self.stages[name].link, Dense)

    def _output_for(self, job: str) -> str:
        self.wiring.check()
        outputs = self.wiring.outputs
        if len(outputs) > 1 and job not in outputs:
            raise InputError(
                f"The network '{self.network.name}' has the outputs {', '.join(outputs)}, but this algorithm "
                f"needs one named '{job}', or else only one."
            )
        return outputs.get(job, next(iter(outputs.values())))

    def _add(self, node: Node) -> None:
        try:
            stage = self._read(node) if node.is_input else self._link(node)
            if (numbers := math.prod(stage.gives)) > limits.NUMBERS:
                raise InputError(
                    f"It gives {stage.gives}, {numbers:,} numbers; the limit is {limits.NUMBERS:,}."
                )
            self.stages[node.name] = stage
        except InputError as error:
            self.faults[node.name] = f"At {node}: {error}"

    def _read(self, node: Node) -> Stage:
        source, form = self.network.all_inputs[node.name], self._form_of(node)
        if self._space is None:
            if source.shape is None:
                raise InputError("Its shape comes from the game, so name one, as with --env.")
            return Stage(node, node.link, (), declared(source.shape, form, source.crop))
        if source.reads == ACTION:
            if not self.actions:
                raise InputError(
                    "It reads the action, which only the critic of ddpg, td3 or sac is given, and only a "
                    "continuous one. Pass this network as --critic-network to one of those."
                )
            self.joins_action = False
            return Stage(node, node.link, (), (self.actions,))
        if features := Reading.of_features(self._space, source.reads):
            self.readings[node.name] = features
            return Stage(node, node.link, (), features.shape)
        given = self.network.categories or {}
        categories = find_categories(self._space) if isinstance(given, str) else given
        path, space = part_at(
            coded(self._space, categories, self.network.grid, self.network.channels_last), source.reads
        )
        parts = simple_parts(space, path)
        if form == "picture" and (picture := largest_picture(parts)) is not None:
            path, space = picture, parts.pop(picture)
            if parts:
                self.side = Reading.of(Tuple(parts.values()), paths=tuple(parts))
        paths = tuple(simple_parts(space, path))
        reading = self.readings[node.name] = Reading.of(space, form, source.crop, paths)
        return Stage(node, node.link, (), reading.shape)

    def _form_of(self, start: Node) -> Form:
        """As the first link downstream that cares wants it."""
        takers = [node.link for node in self._nodes if start.name in node.sources]
        if len({isinstance(link, Embedding) for link in takers}) > 1:
            raise InputError(
                "It feeds an embedding and another link. Add a second input that reads the same."
            )
        reached, is_weighed = {start.name}, False
        for node in self._nodes:
            if reached.intersection(node.sources):
                if node.link.wants:
                    return "usual" if is_weighed and node.link.wants != "sequence" else node.link.wants
                reached.add(node.name)
                is_weighed |= isinstance(node.link, Dense)
        return "usual"

    def _link(self, node: Node) -> Stage:
        link, takes = node.link, tuple(self.stages[name].gives for name in node.sources)
        if self._joined.intersection(node.sources):
            self._joined.add(node.name)
        elif self.joining and isinstance(link, Dense | LSTM) and len(takes[0]) == 1:
            takes = ((takes[0][0] + self.joining,),)
            self.joins.append(node.name)
            self._joined.add(node.name)
        if isinstance(link, Embedding):
            link = link.model_copy(update={"categories": self._categories(link, node.sources[0])})
        try:
            return Stage(node, link, takes, link.output_shape(*takes))
        except Misfit as need:
            given = " and ".join(
                f"{shape} from '{name}'" for shape, name in zip(takes, node.sources, strict=True)
            )
            raise InputError(f"It gets {given}, but needs {need}.") from None

    def _categories(self, link: Embedding, source: str) -> int:
        reading = self.readings.get(source)
        if not self.wiring.nodes[source].is_input or (self._space and not (reading and reading.categories)):
            raise InputError(
                f"It should be the first link after an input of categories, but takes '{source}'."
            )
        if not (count := reading.categories if reading else link.categories):
            raise InputError("The number of its categories comes from the game, so name one, as with --env.")
        return count


def too_many(parameters: int) -> str:
    return f"It would have {parameters:,} weights for this game; the limit is {limits.PARAMETERS:,}."
