"""What the one training loop asks of an algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import torch
from torch import Tensor, nn

from sparring.agents.agent import Agent
from sparring.agents.policy_agent import PolicyAgent
from sparring.agents.q_agent import QAgent
from sparring.agents.saving import Kind, register_agent
from sparring.core.settings import Positive, Settings
from sparring.core.types import Clock, EnvSpec, Experience, Phase, Policy, State, VectorEnv
from sparring.datasets.dataset import Dataset
from sparring.networks.compute import Compute
from sparring.networks.spec.description import Network
from sparring.networks.torso import Learning, OwnTorso
from sparring.networks.weights import restore_weights, weights_of
from sparring.optim.optimiser import Loss, Optimiser, Update

Metrics = dict[str, float]
Defaults = dict[str, Any]  # parts of a recipe


class ClusterSettings(Settings):
    """The `cluster` part of a recipe."""

    address: str | None = None  # of a Ray cluster's head; by default one is started on this machine
    actor_cpus: Positive = 1.0


@dataclass(frozen=True)
class Setup:
    """All that an algorithm is given besides its own settings."""

    spec: EnvSpec
    network: Network
    compute: Compute
    seed: int
    torso: OwnTorso | None = None
    inherited: Mapping[str, Any] | None = None  # the config of an agent whose weights will be taken over
    make_vector_env: Callable[[], VectorEnv] | None = None  # more copies, also in another process
    data: Dataset | None = None
    cluster: ClusterSettings = field(default_factory=ClusterSettings)
    teacher: Agent | None = None  # it takes observations without their origins taken off

    @property
    def pretrained(self) -> bool:
        return self.inherited is not None

    def on_cpu(self) -> Self:
        return replace(self, compute=Compute(torch.device("cpu")))

    def agent(self, kind: type[Kind], config: Settings | None = None, **settings: Any) -> Kind:
        """Built as the keywords say, and else as the settings of the same names in `config` do."""
        configured = {key: value for key, value in config or () if key in kind.Config.model_fields}
        own = kind.Config(**{"network": self.network, **configured, **settings})
        agent = register_agent(kind)(self.spec, own, self.torso)  # so that this process can load it again
        agent.module.to("cpu" if self.network.table else self.compute.device)
        return agent

    def q_agent(self, config: Settings | None = None, **settings: Any) -> QAgent:
        """An agent with a value for each action."""
        return self.agent(QAgent, config, **settings)

    def policy_agent(self, config: Settings | None = None, **settings: Any) -> PolicyAgent:
        """An agent with an actor and, if `critic` is "state" or "action", a critic of that."""
        return self.with_graphs(self.agent(PolicyAgent, config, **settings))

    def with_graphs(self, agent: PolicyAgent) -> PolicyAgent:
        """It explores by CPU graphs from now on, if this run can."""
        on_cpu = self.compute.device.type == "cpu"
        if on_cpu and self.compute.can_replay(self.network, agent.config.critic_network):
            agent.use_graphs()
        return agent

    def learning(self, network: nn.Module) -> Learning:
        return Learning(network, self.compute)

    def update(
        self,
        loss: Callable[[Any], Loss],
        parameters: Iterable[Tensor],
        config: Any,
        network: Network | None = None,
        *,
        static: bool = True,
        prefix: str = "",
    ) -> Update:
        """A gradient step on `loss`, by the optimiser of `config`, or else that of the network's file.

        A loss is `static` if it runs the same kernels whatever the data, as a graph needs.
        """
        network = network or self.network
        rule = config.optimizer or network.optimizer
        optimiser = Optimiser(parameters, rule, config.max_grad_norm, self.compute.bfloat16)
        graph = static and self.compute.can_replay(
            self.network, network, getattr(config, "critic_network", None)
        )
        return Update(loss, optimiser, graph=graph, prefix=prefix)


class Traits(NamedTuple):
    """What a run must know of an algorithm's hyperparameters before it makes the algorithm."""

    batch_size: int = 0  # with the size of the network, it settles the threads and the precision
    normalize: bool = False  # it standardises observations, so large ones may count from an origin
    clone_steps: int = 0  # of pre-training, which come before the run's own steps unless there is --init
    processes: int = 0  # that it plays in, each on a core of its own


class Task(NamedTuple):
    """What is known of a run before its hyperparameters are chosen."""

    spec: EnvSpec  # of one role. Its copies are those that the recipe or the game has fixed, or else 1
    network: Network
    settings: Mapping[str, Any]  # the hyperparameters that the user has given
    multiply_adds: int = 0  # of a forward pass
    is_sparse: bool = False  # random play is hardly ever rewarded
    has_data: bool = False
    episode_steps: int = 1000  # of all seats, in the longest episode of random play, or else at most
    has_cheap_steps: bool = False  # the game is quick, and the user has named no steps or plenty
    terminates: bool = False  # random play ends its episodes, as by falling over. Known if steps are cheap
    clone_steps: int = 0  # the samples that suit the size of its data
    has_milestones: bool = False  # its data is of one player, in long episodes that are seldom rewarded


class Checkpointed:
    """Its state is that of its parts: modules, tensors, and objects that have `state` and `restore`."""

    checkpointed: Mapping[str, Any] = {}  # the parts, by name. None is passed over

    def state(self) -> State:
        """All that a resumed run needs but the agent's weights, as arrays and JSON."""
        return {name: _state_of(part) for name, part in self.checkpointed.items() if part is not None}

    def restore(self, state: State) -> None:
        for name, part in self.checkpointed.items():
            if isinstance(part, nn.Module):
                restore_weights(part, state[name])
            elif isinstance(part, Tensor):
                part.data.copy_(torch.tensor(state[name], dtype=part.dtype))
            elif part is not None:
                part.restore(state[name])


def _state_of(part: Any) -> Any:
    if isinstance(part, nn.Module):
        return weights_of(part)
    return part.tolist() if isinstance(part, Tensor) else part.state()


class Algorithm(Checkpointed, ABC):
    """Each tick, the loop asks for `behaviour`, calls `learn` while the game runs, then `observe`."""

    Config: ClassVar[type[Settings]] = Settings  # its hyperparameters: the `algo` part of a recipe
    ranges: ClassVar[Mapping[str, Any]] = {}  # what `sparring tune` tries where a recipe names nothing
    defining_settings: ClassVar[tuple[str, ...]] = ()  # whose defaults set it apart from a method like it
    tabular: ClassVar[bool] = False
    learns_from_data: ClassVar[bool] = False
    has_teacher: ClassVar[bool] = False  # that it asks what to do
    starts_from: ClassVar[tuple[str, ...]] = ()  # the kinds of agent that, as --init, stand in for its data
    plays: ClassVar[bool] = True  # its `steps` are the game's
    trains_memory: ClassVar[bool] = False  # well enough to get a recurrent network unasked
    picture_network: ClassVar[str] = "nature"  # its default for large pictures
    has_processes: ClassVar[bool] = False  # it plays in processes of its own
    runs_on_cluster: ClassVar[bool] = False  # of Ray, as the recipe's `cluster` says
    needs_own_actions: ClassVar[bool] = False  # it reasons about the game's, so they cannot be reduced
    takes_others: ClassVar[bool] = True  # as opponents or partners, if it plays in the loop's own game
    agent: Agent
    baseline: Agent | None = None  # whose weights the run ends with, unless the agent has come to play better
    phases: tuple[Phase, ...] = (Phase("play"),)

    @abstractmethod
    def __init__(self, config: Any, setup: Setup) -> None: ...

    @classmethod
    def unmet_need(cls, spec: EnvSpec, settings: Mapping[str, Any]) -> str | None:
        """What it needs that this game lacks, if anything. The settings are as the user gave them."""
        return None

    @classmethod
    def budget(cls, task: Task) -> int:
        """The steps of a run that names none. They should take ten minutes at most."""
        return 100_000

    @classmethod
    def defaults(cls, spec: EnvSpec, steps: int) -> Defaults:
        """The parts of a recipe that suit this kind of game and budget, used where the recipe is silent."""
        return {}

    @classmethod
    def defaults_for(cls, task: Task, steps: int) -> Defaults:
        """The parts that suit the network and what a probe has found. They come before `defaults`."""
        return {}

    @classmethod
    def traits(cls, config: Any) -> Traits:
        """By default, those of its hyperparameters that have the same names."""
        return Traits(**{key: value for key, value in config if key in Traits._fields})

    @abstractmethod
    def behaviour(self, clock: Clock) -> Policy:
        """The policy that gathers the next experience."""

    def observe(self, experience: Experience, clock: Clock) -> None:
        """Called only if its source delivers experience."""

    def steps_to_gather(self) -> int:
        """Before it has more to learn. The loop may play them by one `behaviour`, for one `observe`."""
        return 0

    @abstractmethod
    def learn(self, clock: Clock) -> Metrics:
        """Learn from earlier ticks. The metrics are averaged over each row of metrics.csv."""

    def assess(self) -> Metrics:
        """What it can say of its agent without a game, at each evaluation."""
        return {}

    def close(self) -> None:
        """Let go of whatever it has started."""


class Wrapper(Algorithm):
    """An algorithm that is made of another, its `inner`, which does whatever this one does not."""

    Inner: ClassVar[Any]  # the class of that other

    def __init_subclass__(cls) -> None:
        cls.ranges = cls.ranges or cls.Inner.ranges
        cls.defining_settings = cls.defining_settings or cls.Inner.defining_settings

    def __init__(self, inner: Any) -> None:
        self.inner, self.agent, self.phases = inner, inner.agent, inner.phases

    @classmethod
    def unmet_need(cls, spec: EnvSpec, settings: Mapping[str, Any]) -> str | None:
        return cls.Inner.unmet_need(spec, settings)

    @classmethod
    def budget(cls, task: Task) -> int:
        return cls.Inner.budget(task)

    @classmethod
    def defaults(cls, spec: EnvSpec, steps: int) -> Defaults:
        return cls.Inner.defaults(spec, steps)

    @classmethod
    def defaults_for(cls, task: Task, steps: int) -> Defaults:
        return cls.Inner.defaults_for(task, steps)

    def behaviour(self, clock: Clock) -> Policy:
        return self.inner.behaviour(clock)

    def observe(self, experience: Experience, clock: Clock) -> None:
        self.inner.observe(experience, clock)

    def learn(self, clock: Clock) -> Metrics:
        return self.inner.learn(clock)

    def assess(self) -> Metrics:
        return self.inner.assess()

    def close(self) -> None:
        self.inner.close()

    def state(self) -> State:
        return self.inner.state() | super().state()

    def restore(self, state: State) -> None:
        self.inner.restore(state)
        super().restore(state)


@dataclass(frozen=True)
class Preset:
    """A method that is another with some hyperparameters changed."""

    algorithm: type[Algorithm]
    summary: str
    settings: Callable[[int], dict[str, Any]]  # for a budget of so many steps
    defining_settings: tuple[str, ...]  # those that make it what it is
    picture_network = Algorithm.picture_network

    def defaults(self, spec: EnvSpec, steps: int) -> Defaults:
        defaults = self.algorithm.defaults(spec, steps)
        return defaults | {"algo": defaults.get("algo", {}) | self.settings(steps)}
