"""A target network's pass, begun early on a spare core. That changes when it is ready, and nothing else."""

from concurrent.futures import Future, ThreadPoolExecutor

import torch
from torch import Tensor

from sparring.core.nested import Nested
from sparring.networks.compute import Compute, cores
from sparring.networks.q_networks import QNetwork


class Foresight:
    def __init__(self, target: QNetwork, compute: Compute, holds_still: bool) -> None:
        """A target `holds_still` if it has no noise, and is not the network that learns."""
        self._target, self._precision = target, compute.learning_precision
        has_spare_core = compute.device.type == "cpu" and cores() > torch.get_num_threads()
        # Without pictures, a pass is mostly Python, which two threads cannot run at once.
        pays = has_spare_core and target.torso.reads_pixels and not target.torso.changeable
        self._thread = ThreadPoolExecutor(1) if pays and holds_still else None
        self._begun: Future[Tensor] | None = None

    @property
    def is_under_way(self) -> bool:
        return self._begun is not None

    def begin(self, observation: Nested) -> None:
        """On what the next call of `output` will be given."""
        if self._thread:
            self._begun = self._thread.submit(self._pass, observation)

    def output(self, observation: Nested) -> Tensor:
        begun, self._begun = self._begun, None
        return begun.result() if begun else self._target(observation)

    def _pass(self, observation: Nested) -> Tensor:
        with torch.no_grad(), self._precision():  # each thread has its own of these
            return self._target(observation)
