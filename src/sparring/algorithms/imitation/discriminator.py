"""A reward that is learned by telling the demonstrations from the agent's own play."""

import math
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from sparring.agents.policy_agent import PolicyAgent
from sparring.algorithms.algorithm import Checkpointed, Setup
from sparring.algorithms.config import GradientConfig, Weight
from sparring.core import nested
from sparring.core.nested import Array, Nested
from sparring.core.seeds import derive
from sparring.core.settings import Positive
from sparring.datasets.loader import Loader
from sparring.networks.building import make_torso
from sparring.networks.compute import Compute
from sparring.networks.heads import make_head
from sparring.networks.recurrent import refuse_recurrent
from sparring.networks.spec.description import NamedNetwork
from sparring.networks.spec.wiring import VALUE
from sparring.networks.torso import Learning
from sparring.optim.optimiser import Loss

Steps = dict[str, Nested]  # tensors of observation, mask, action, next_observation and discount
UNITS, NORMALISING_ROWS = 128, 1024
RECENT_STEPS = 10_000  # over which the agent's episodes are seen to end
LONGEST_HORIZON = 1000  # steps that the end of a game is paid for, when nothing discounts them
LEAST_LOG_PROB = -20.0  # or a recorded action that its own mask forbids would rule a batch


class DiscriminatorConfig(GradientConfig):
    discriminator_network: NamedNetwork | None = None  # by default the run's
    discriminator_lr: Positive = 1e-3
    discriminator_entropy: Weight = 1e-3


class Discriminator(Checkpointed):
    """Its logit says how much likelier a move is in the demonstrations than in the agent's play.

    If `shaped`, that is AIRL's g(s, a) + γ·h(s′) − h(s) − ln π(a | s), and otherwise GAIL's g(s, a).
    """

    def __init__(
        self, config: DiscriminatorConfig, setup: Setup, agent: PolicyAgent, gamma: float, shaped: bool
    ) -> None:
        assert setup.data
        self._config, self._agent, self._shaped = config, agent, shaped
        self._pays_entropy = agent.config.critic != "action"  # SAC's critics add it themselves
        self._after_end = gamma / max(1 - gamma, 1 / LONGEST_HORIZON)
        seed = derive(setup.seed, "shown")
        self.loader = loader = Loader(setup.data, setup.spec, gamma=gamma, held_out=0, augment=0, seed=seed)
        network, codec = config.discriminator_network or setup.network, agent.codec
        self._torso = make_torso(
            network, setup.spec.observation_space, setup.torso, jobs=[VALUE], normalize=config.normalize
        )
        refuse_recurrent(self._torso)
        refuse_recurrent(agent.module)
        features = self._torso.features[VALUE]
        inputs = features + codec.mask_width + codec.n_continuous
        self._reward = nn.Sequential(nn.Linear(inputs, UNITS), nn.ReLU(), make_head(UNITS, 1, 0.1))
        self._potential = make_head(features, 1, 0.1)
        self._module = nn.ModuleList([self._torso, self._reward, self._potential])
        self._module.to(setup.compute.device).eval()
        self._torso.update_statistics(agent.tensors(loader.observations(loader.draw(NORMALISING_ROWS))))
        self._learning = Learning(self._module, Compute(setup.compute.device))  # always in float32
        update = partial(setup.update, network=network, static=False, prefix="discriminator_")
        self.update = update(self.loss, self._module.parameters(), config)
        self._expert_ends = (loader.flat.episodes["terminated"].sum() + 1) / (len(loader.training) + 1)
        self._recent = torch.zeros(2, dtype=torch.float64)  # the agent's ends of games, and its steps
        self.checkpointed = {"weights": self._module, "optimiser": self.update}
        self.checkpointed |= {"loader": loader, "ends": self._recent}

    def count(self, terminated: Array) -> None:
        """Note how often the agent's own play ends the game."""
        kept = math.exp(-len(terminated) / RECENT_STEPS)
        self._recent.numpy()[:] = kept * self._recent.numpy() + (terminated.sum(), len(terminated))

    def shown(self, count: int) -> Steps:
        """So many of the demonstrations' steps."""
        drawn = self.loader.gather(self.loader.draw(count))
        steps = {name: getattr(drawn, name) for name in ("observation", "mask", "discount")}
        steps["action"] = self._agent.draw_of(drawn.action)
        steps["next_observation"] = self.loader.observations(drawn.rows + 1) if self._shaped else None
        return self._agent.tensors(steps)

    def learn(self, own: Steps) -> None:
        """From the agent's steps, and as many of the demonstrations'."""
        both = nested.apply(lambda *leaves: torch.cat(leaves), self.shown(len(own["discount"])), own)
        self.update(both, self._config.discriminator_lr)

    @torch.no_grad()
    def reward(self, steps: Steps) -> Tensor:
        """The end of a game is a state too, which is paid for ever after (Kostrikov et al. 2019).

        Otherwise the sign of the reward would decide whether to live. That state's logit is known exactly.
        """
        logit = self._logit(steps) if self._pays_entropy else self._score(steps)
        ends, played = self._recent.tolist()
        end = torch.full_like(logit, math.log(self._expert_ends * (played + 1) / (ends + 1)))
        paid, at_the_end = (each if self._shaped else functional.softplus(each) for each in (logit, end))
        return paid + self._after_end * at_the_end * (steps["discount"] == 0)

    def _logit(self, steps: Steps) -> Tensor:
        if not self._shaped:
            return self._score(steps)
        with torch.no_grad():
            policy = self._agent.policy(self._agent.actor.torso(steps["observation"]), steps["mask"])
        return self._score(steps) - policy.log_prob(steps["action"]).clamp(min=LEAST_LOG_PROB)

    def _score(self, steps: Steps) -> Tensor:
        """The learned part of the logit."""
        agent, features = self._agent, self._torso(steps["observation"])[VALUE]
        flags = features.new_zeros(len(features), agent.codec.mask_width)
        if "discrete" in steps["action"]:
            flags.scatter_(1, steps["action"]["discrete"] + agent.tensors(agent.codec.mask_starts), 1)
        continuous = steps["action"].get("continuous", flags[:, :0])
        logit = self._reward(torch.cat([features, flags, continuous], 1))[:, 0]
        if not self._shaped:
            return logit
        now = self._potential(features)[:, 0]
        later = self._potential(self._torso(steps["next_observation"])[VALUE])[:, 0]
        return logit + steps["discount"] * later - now

    def loss(self, steps: Steps) -> Loss:
        """Cross-entropy, less an entropy bonus. The first half of the steps are the demonstrations'."""
        with self._learning():
            logit = self._logit(steps)
        is_expert = torch.arange(len(logit), device=logit.device) < len(logit) // 2
        loss = functional.binary_cross_entropy_with_logits(logit, is_expert.float())
        entropy = functional.binary_cross_entropy_with_logits(logit, logit.sigmoid())
        measures = {
            "discriminator_loss": loss,
            "discriminator_accuracy": ((logit > 0) == is_expert).float().mean(),
        }
        return loss - self._config.discriminator_entropy * entropy, measures
