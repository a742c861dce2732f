"""Each link against its twin in plain PyTorch, and what it claims to cost."""

from typing import get_args

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from sparring.networks.building import make_torso
from sparring.networks.recurrent import lay_out_hidden
from sparring.networks.spec.description import Network
from sparring.networks.spec.links import LINKS, ActivationName
from sparring.networks.spec.plan import Plan
from sparring.optim.config import DEFAULTS, OptimiserConfig
from sparring.optim.optimiser import Optimiser, Update

pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same'")
VECTOR, SEQUENCE, PICTURE, VOLUME = (6,), (7, 4), (3, 9, 8), (2, 5, 6, 7)


class Apply(nn.Module):
    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, x):
        return self.function(x, *self.layers)


def along(layer):
    return Apply(lambda x, layer: layer(x.mT).mT, layer)


TWINS = [
    ({"type": "dense", "units": 3}, VECTOR, nn.Linear(6, 3)),
    ({"type": "conv1d", "filters": 5, "kernel": 3, "stride": 2}, SEQUENCE, along(nn.Conv1d(4, 5, 3, 2))),
    (
        {"type": "conv2d", "filters": 5, "kernel": [3, 2], "stride": [2, 1]},
        PICTURE,
        nn.Conv2d(3, 5, (3, 2), (2, 1)),
    ),
    (
        {"type": "conv2d", "filters": 5, "kernel": [4, 3], "padding": "same"},
        PICTURE,
        nn.Conv2d(3, 5, (4, 3), padding="same"),
    ),
    ({"type": "conv3d", "filters": 5, "kernel": 2, "bias": False}, VOLUME, nn.Conv3d(2, 5, 2, bias=False)),
    ({"type": "pool", "kernel": 3, "stride": 2, "padding": "same"}, PICTURE, nn.MaxPool2d(3, 2, 1)),
    ({"type": "pool", "mode": "average"}, PICTURE, nn.AdaptiveAvgPool2d(1)),
    ({"type": "flatten"}, PICTURE, nn.Flatten()),
    ({"type": "reshape", "shape": [-1, 2]}, VECTOR, nn.Unflatten(1, (3, 2))),
    ({"type": "dropout", "rate": 0.5}, VECTOR, nn.Dropout(0.5)),
    ({"type": "batch_norm"}, PICTURE, nn.BatchNorm2d(3)),
    ({"type": "layer_norm"}, VECTOR, nn.LayerNorm(6)),
    ({"type": "scale", "scale": 2, "offset": -1}, VECTOR, Apply(lambda x: 2 * x - 1)),
    (
        {"type": "attention", "heads": 2},
        SEQUENCE,
        Apply(lambda x, layer: layer(x, x, x)[0], nn.MultiheadAttention(4, 2, batch_first=True)),
    ),
]
ACTIVATIONS = {
    **{"linear": nn.Identity(), "relu": nn.ReLU(), "elu": nn.ELU(), "selu": nn.SELU(), "gelu": nn.GELU()},
    **{"silu": nn.SiLU(), "leaky_relu": nn.LeakyReLU(), "tanh": nn.Tanh(), "sigmoid": nn.Sigmoid()},
    **{"hard_sigmoid": nn.Hardsigmoid(), "softplus": nn.Softplus(), "softsign": nn.Softsign()},
    "softmax": nn.Softmax(1),
}


def twinned(network, space, twin):
    """The torso, with its weights given to `twin`."""
    torso = make_torso(Network.named(network), space)
    with torch.no_grad():
        for ours, theirs in zip(torso.parameters(), twin.parameters(), strict=True):
            theirs.copy_(ours.normal_())
    assert Plan(Network.named(network), space).parameters == sum(each.numel() for each in twin.parameters())
    return lambda x: torso(x)["features"]


def test_no_link_or_activation_is_left_out():
    without_twins = {"input", "merge", "activation", "embedding", "lstm", "gru", "running_max"}
    assert {link["type"] for link, *_ in TWINS} == {*LINKS} - without_twins - {
        "centre",
        "coordinates",
        "egocentric",
        "position_embedding",
        "rows",
    }
    assert set(ACTIVATIONS) == set(get_args(ActivationName))


@pytest.mark.parametrize(
    ("link", "shape", "twin"),
    [
        *TWINS,
        *(({"type": "activation", "activation": name}, VECTOR, twin) for name, twin in ACTIVATIONS.items()),
    ],
)
def test_a_link_equals_its_twin(link, shape, twin):
    network, space, x = {"links": [link]}, Box(-9, 9, shape), torch.randn(5, *shape)
    ours = twinned(network, space, twin)
    torch.manual_seed(0)
    expected = twin(x)
    torch.manual_seed(0)
    torch.testing.assert_close(ours(x), expected.flatten(1), atol=1e-4, rtol=1e-4)
    assert Plan(Network.named(network), space).stages["links.0"].gives == expected.shape[1:]


@pytest.mark.parametrize(("shape", "order"), [((4, 3), (0, 1)), ((2, 3, 4), (1, 2, 0))])
def test_a_position_embedding_has_a_bias_for_each_number(shape, order):
    torso = make_torso(Network.named({"links": ["position_embedding"]}), Box(-9, 9, shape))
    (bias,), x = torso.parameters(), torch.randn(5, *shape)
    assert not bias.any()
    bias.data.normal_()
    for added in torso(x)["features"].view_as(x) - x:
        torch.testing.assert_close(added.permute(order).flatten(), bias)


def test_an_egocentric_board_has_the_movers_pieces_first():
    links = [{"type": "egocentric", "players": [2, 0]}]
    torso = make_torso(Network.named({"links": links, "channels_last": False}), Box(0, 1, (3, 5, 5)))
    boards = torch.zeros(2, 3, 5, 5)
    boards[:, 2, 0, 0] = boards[1, 0, 1, 1] = boards[:, 1, 4, 4] = 1
    second, first = torso(boards)["features"].view(2, 4, 5, 5)
    assert second[:3].equal(boards[0].flip(0)) and first[:3].equal(boards[1])
    assert (second[3] == 0.5).all() and (first[3] == -0.5).all()


def test_a_residual_network_with_two_inputs_equals_its_twin():
    network = {
        "inputs": {"body": "observation.body", "kinds": "observation.kinds"},
        "chains": {
            "cards": [{"type": "input", "input": "kinds"}, {"type": "embedding", "size": 3}, "flatten"],
            "stem": {
                "from": "body",
                "links": [{"type": "merge", "with": "cards"}, {"type": "dense", "units": 8, "name": "wide"}],
            },
            "block": {
                "from": "wide",
                "links": [
                    {"type": "dense", "units": 8, "activation": "relu"},
                    {"type": "merge", "mode": "add", "with": "stem"},
                ],
            },
        },
    }

    def forward(x, embedding, first, second):
        stem = first(torch.cat([x["body"], embedding(x["kinds"] - 1).flatten(1)], 1))
        return stem + second(stem).relu()

    twin = Apply(forward, nn.Embedding(5, 3), nn.Linear(10, 8), nn.Linear(8, 8))
    space = Dict(body=Box(-9, 9, (4,)), kinds=MultiDiscrete([5, 5], start=[1, 1]), unread=Discrete(2))
    x = {"body": torch.randn(2, 4), "kinds": torch.tensor([[1, 5], [3, 2]])}
    torch.testing.assert_close(twinned(network, space, twin)(x), twin(x))


def test_a_vector_is_added_at_every_place_of_a_picture():
    shift = ["flatten", {"type": "dense", "units": 2}, {"type": "reshape", "shape": [2, 1, 1]}]
    network = {
        "chains": {
            "shift": shift,
            "sum": [{"type": "input"}, {"type": "merge", "mode": "add", "with": "shift"}],
        }
    }
    twin = Apply(lambda x, dense: (x + dense(x.flatten(1))[..., None, None]).flatten(1), nn.Linear(50, 2))
    x = torch.randn(3, 2, 5, 5)
    torch.testing.assert_close(twinned(network, Box(-9, 9, (2, 5, 5)), twin)(x), twin(x))


@pytest.mark.parametrize(("link", "kind"), [("lstm", nn.LSTM), ("gru", nn.GRU)])
def test_a_recurrent_link_over_sequences_equals_its_twin_and_starts_afresh_where_told(link, kind):
    network, space, twin = (
        Network.named({"links": [{"type": link, "units": 3}]}),
        Box(-9, 9, (2,)),
        kind(2, 3),
    )
    torso = make_torso(network, space)
    assert Plan(network, space).parameters == sum(map(torch.numel, twin.parameters()))
    torch.nn.utils.vector_to_parameters(
        torch.nn.utils.parameters_to_vector(torso.parameters()), twin.parameters()
    )
    x, starts = torch.randn(5, 1, 2), torch.tensor([[True], [False], [False], [True], [False]])
    ours = torso(x[:, 0], hidden=(torch.zeros(5, lay_out_hidden(torso)), starts))["features"]
    torch.testing.assert_close(ours, torch.cat([twin(x[:3])[0], twin(x[3:])[0]])[:, 0])


@pytest.mark.parametrize("name", ["grid", "impala", "mlp", "nature", "residual"])
def test_the_plan_counts_what_pytorch_does(name):
    space = Box(0, 255, (2, 36, 36), np.uint8)
    plan, torso = Plan(Network.named(name), space), make_torso(Network.named(name), space)
    with FlopCounterMode(display=False) as counter:
        torso(torch.zeros(1, 2, 36, 36, dtype=torch.uint8))
    assert plan.multiply_adds == counter.get_total_flops() / 2
    assert plan.parameters == sum(each.numel() for each in torso.parameters())


OPTIMISERS = {
    "adam": lambda weights: torch.optim.Adam(weights, 0.1, eps=1e-5),
    "muon": lambda weights: torch.optim.Adam(weights, 0.1, eps=1e-5),  # for all but wide matrices
    "fsadagrad": lambda weights: torch.optim.Adam(weights, 0.1, eps=1e-5),
    "sgd": lambda weights: torch.optim.SGD(weights, 0.1),
    "momentum": lambda weights: torch.optim.SGD(weights, 0.1, 0.9),
    "nesterov": lambda weights: torch.optim.SGD(weights, 0.1, 0.9, nesterov=True),
    "adagrad": lambda weights: torch.optim.Adagrad(weights, 0.1),
    "rmsprop": lambda weights: torch.optim.RMSprop(weights, 0.1, 0.95),
    "adadelta": lambda weights: torch.optim.Adadelta(weights, 0.1, 0.95, 1e-8),
}


@pytest.mark.parametrize("kind", DEFAULTS)
def test_an_optimiser_equals_its_twin_across_a_checkpoint(kind):
    ours, theirs = (torch.tensor([1.0, -2.0], dtype=torch.float32, requires_grad=True) for _ in range(2))
    twin, state = OPTIMISERS[kind]([theirs]), None
    for _ in range(4):
        optimiser = Optimiser([ours], OptimiserConfig(type=kind), None)
        optimiser.restore(state or optimiser.state())
        optimiser.set_rate(0.1)
        optimiser.zero_grad()
        ours.sin().sum().backward()
        optimiser.step()
        state = optimiser.state()
        twin.zero_grad()
        theirs.sin().sum().backward()
        twin.step()
    torch.testing.assert_close(ours, theirs, atol=1e-6, rtol=0)


@pytest.mark.parametrize("bfloat16", [False, True])
@pytest.mark.parametrize("shape", [(16, 4, 3, 3), (40, 16), (16, 20)])
def test_muon_equals_its_twin_which_takes_only_matrices_and_works_in_bfloat16(shape, bfloat16):
    first = torch.randn(shape, generator=torch.Generator().manual_seed(0), dtype=torch.float32)
    ours, theirs = first.clone().requires_grad_(), first.flatten(1).clone().requires_grad_()
    optimiser = Optimiser([ours], OptimiserConfig(type="muon"), None, bfloat16)
    optimiser.set_rate(0.1)
    twin = torch.optim.Muon([theirs], 0.1, weight_decay=0, momentum=0.9, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        optimiser.zero_grad()
        ours.sin().sum().backward()
        optimiser.step()
        twin.zero_grad()
        theirs.sin().sum().backward()
        twin.step()
    torch.testing.assert_close(ours.flatten(1), theirs, atol=1e-2 if bfloat16 else 5e-3, rtol=0)


def test_weight_decay_is_adamws_and_spares_biases():
    ours, theirs = ([torch.ones(shape, requires_grad=True) for shape in ((2, 2), (2,))] for _ in range(2))
    update = Update(
        lambda batch: (sum(each.sin().sum() for each in ours), {}),
        Optimiser(ours, OptimiserConfig(weight_decay=0.5)),
    )
    twin = torch.optim.AdamW(
        [{"params": theirs[:1]}, {"params": theirs[1:], "weight_decay": 0}], 0.1, eps=1e-5, weight_decay=0.5
    )
    for _ in range(3):
        update(None, lr=0.1)
        twin.zero_grad()
        sum(each.sin().sum() for each in theirs).backward()
        twin.step()
    torch.testing.assert_close(ours, theirs)
