"""Where a step's time goes in the work of speed.py, and how near the processor's peak its products come."""

import time
from collections import Counter
from contextlib import ExitStack
from functools import partial
from statistics import median
from unittest.mock import patch

import torch
from ledger import Ledger
from speed import WORK, our_speed

from sparring.algorithms.policy.ppo import PPO
from sparring.algorithms.policy.sac import SAC
from sparring.buffers.collector import Collector, PolicyRunner
from sparring.buffers.stretch import Stretch
from sparring.envs.gym import GymVectorEnv
from sparring.envs.vector import GymBatch
from sparring.graphs.operations import Op
from sparring.graphs.program import Program
from sparring.graphs.stages import Stages
from sparring.networks.compute import torch_settings
from sparring.optim.optimiser import Optimiser, Update
from sparring.training.loop import Loop
from sparring.training.trainer import Trainer

# Each part's time leaves out that of any other that it calls.
PARTS = {
    "game": [(kind, name) for kind in (GymBatch, GymVectorEnv) for name in ("send", "recv")],
    "acting": [(PolicyRunner, "act")],
    "buffer": [(Collector, "send"), (Collector, "recv"), (Collector, "extend"), (Stretch, "joined")]
    + [(kind, name) for kind in (PPO, SAC) for name in ("observe", "learn")],
    "update": [(Update, "__call__")],
    "bookkeeping": [(Trainer, "advance"), (Loop, "_between_ticks")],
}


def seconds_of(call):
    def once():
        began = time.perf_counter()
        call()
        return time.perf_counter() - began

    return median(once() for _ in range(40))


def peak():
    """Multiply-adds a second of the quicker product, PyTorch's or a graph's, at its best size."""
    rates = []
    for side in (96, 192, 384, 768):
        a, b, program = torch.randn(side, side), torch.randn(side, side), Program()
        program.product(a, b)
        rates += [
            side**3 / seconds_of(call) for call in (partial(torch.mm, a, b), Stages(program.stages).run)
        ]
    return max(rates)


def breakdown(work):
    spent, inner, programs, marks = Counter(), [0.0], [], {}

    def timing(part, method):
        def timed(*arguments):
            began, _ = time.perf_counter(), inner.append(0.0)
            try:
                return method(*arguments)
            finally:
                seconds = time.perf_counter() - began
                spent[part] += seconds - inner.pop()
                inner[-1] += seconds

        return timed

    def marking(method):
        """Of the graph that is being recorded, where its next part begins."""

        def marked(*arguments, **keywords):
            marks.setdefault(programs[-1], []).append(len(programs[-1].stages))
            return method(*arguments, **keywords)

        return marked

    with ExitStack() as patches:
        replacements = [
            *(
                (kind, name, timing(part, getattr(kind, name)))
                for part in PARTS
                for kind, name in PARTS[part]
            ),
            (torch.Tensor, "backward", marking(torch.Tensor.backward)),
            (Optimiser, "step", marking(Optimiser.step)),
        ]
        for replacement in replacements:
            patches.enter_context(patch.object(*replacement))
        patches.enter_context(
            patch("sparring.graphs.cpu.Program", lambda: programs.append(Program()) or programs[-1])
        )
        speed = our_speed(work, when_warm=spent.clear)

    # A replay is one call, so its parts are timed afterwards.
    within, products = Counter(), []
    for program, (backward, step) in marks.items():
        parts = {
            "forward": slice(backward),
            "backward": slice(backward, step),
            "optimiser": slice(step, None),
        }
        within.update({name: seconds_of(Stages(program.stages[part]).run) for name, part in parts.items()})
        products += [each for each in program.stages if not callable(each) and each[0, 0, 0, 0] == Op.PRODUCT]
    update = spent.pop("update")
    spent.update({name: update * seconds / within.total() for name, seconds in within.items()})
    # Products with a zero count as done, so the rate can pass the peak.
    rate = sum(int(each[0, 0, 0, 1:5].prod()) for each in products) / seconds_of(Stages(products).run)
    shares = {name: round(seconds / spent.total(), 3) for name, seconds in spent.items()}
    most = peak()
    return {
        "speed": round(speed),
        **shares,
        "peak_gflops": round(2e-9 * most),
        "of_peak": round(rate / most, 2),
    }


if __name__ == "__main__":
    ledger = Ledger("breakdown")
    with torch_settings(1, 0):
        for work in WORK:
            ledger.row(work, partial(breakdown, work))
