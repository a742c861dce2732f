"""Ape-X's settings, which its learner, actors and shards all read."""

from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator

from sparring.algorithms.distributed.spread import SpreadConfig
from sparring.algorithms.value.dqn import DQNConfig
from sparring.core import limits
from sparring.core.settings import Count, Share, lower_case


class ApexConfig(SpreadConfig, DQNConfig):
    priority_alpha: Share = 0.6
    priority: Annotated[Literal["error"], lower_case] = "error"  # the only one that an actor can work out
    actors: Annotated[Count, Field(le=limits.ACTORS)]
    shards: Count = 1
    send_every: Annotated[Count, Field(le=limits.BATCH_SIZE)]
    publish_every: Count = 400

    @field_validator("shards")
    @classmethod
    def _an_actor_for_each(cls, shards: int, info: ValidationInfo) -> int:
        if shards > info.data.get("actors", shards):
            raise ValueError("should be at most algo.actors")
        return shards
