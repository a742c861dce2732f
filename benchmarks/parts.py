"""Parts of an update against the plain way: the optimiser, batched critics, CPU graphs and convolutions.

Each figure is the median of interleaved rounds, on one thread.
"""

import subprocess
import sys
import time
from functools import partial
from statistics import median

import torch
from gymnasium.spaces import Box
from ledger import Ledger
from torch import nn

from sparring.core.codec import Codec
from sparring.networks.building import make_torso
from sparring.networks.compute import torch_settings
from sparring.networks.critics import ActionCritics
from sparring.networks.kernels.winograd import Conv3x3
from sparring.networks.spec.description import Network
from sparring.optim.optimiser import Optimiser, Update

ROUNDS, CALLS, BATCH = 15, 40, 128
OBSERVATIONS, ACTIONS, MLP = Box(-1, 1, (8,)), Box(-1, 1, (2,)), Network.named("mlp")
FIRST_ADAM = """
import time, torch
began = time.perf_counter()
torch.optim.Adam([torch.zeros(1, requires_grad=True)])
print(time.perf_counter() - began)
"""


def microseconds(**calls):
    times = {name: [] for name in calls}
    for _ in range(ROUNDS):
        for name, call in calls.items():
            began = time.perf_counter()
            for _ in range(CALLS):
                call()
            times[name].append((time.perf_counter() - began) / CALLS * 1e6)
    return {f"{name}_microseconds": round(median(each)) for name, each in times.items()}


def optimisers():
    weights = list(make_torso(MLP, OBSERVATIONS).parameters())
    for each in weights:
        each.grad = torch.randn_like(each) / 1000
    ours, theirs = Optimiser(weights, max_norm=10), torch.optim.Adam(weights, fused=True)
    start = subprocess.run([sys.executable, "-c", FIRST_ADAM], capture_output=True, check=True).stdout
    found = microseconds(
        ours=ours.step, torch=lambda: (torch.nn.utils.clip_grad_norm_(weights, 10), theirs.step())
    )
    return found | {"torch_start_seconds": round(float(start), 2)}


def critics(count):
    def forward_and_backward(network):
        ensemble = ActionCritics(
            network, partial(make_torso, space=OBSERVATIONS), Codec(ACTIONS), count, None
        )
        observation, action = torch.randn(BATCH, 8), {"continuous": torch.randn(BATCH, 2)}
        return lambda: ensemble(observation, action).sum().backward()

    as_a_chain = Network.named({"chains": {"only": list(MLP.links)}})  # which is not batched
    return microseconds(batched=forward_and_backward(MLP), in_turn=forward_and_backward(as_a_chain))


def updates(units):
    def update(graph):
        layers = nn.Linear(8, units), nn.Tanh(), nn.Linear(units, units), nn.Tanh(), nn.Linear(units, 1)
        network, batch = nn.Sequential(*layers), {"x": torch.randn(BATCH, 8), "y": torch.randn(BATCH, 1)}

        def loss(batch):
            return (network(batch["x"]) - batch["y"]).square().mean(), {}

        return partial(Update(loss, Optimiser(network.parameters(), max_norm=10), graph=graph), batch, 1e-4)

    return microseconds(graph=update(True), eager=update(False))


def convolutions():
    layer = Conv3x3(32, 32, 3, padding=1).to(memory_format=torch.channels_last).requires_grad_(False)
    x = torch.randn(BATCH, 32, 8, 8).to(memory_format=torch.channels_last)
    return microseconds(winograd=partial(layer, x), torch=partial(nn.Conv2d.forward, layer, x))


if __name__ == "__main__":
    ledger = Ledger("parts")
    with torch_settings(1, 0):
        ledger.row("adam", optimisers)
        for count in (2, 5):
            ledger.row(f"{count} critics", partial(critics, count))
        for units in (64, 256):
            ledger.row(f"an update of {units} units", partial(updates, units))
        ledger.row("a convolution", convolutions)
