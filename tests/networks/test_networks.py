import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary
from torch.nn import functional

from sparring.networks import compute
from sparring.networks.building import make_torso
from sparring.networks.inputs import Inputs
from sparring.networks.normalisation import ValueScale
from sparring.networks.q_networks import QNetwork
from sparring.networks.spec.description import Network
from sparring.networks.spec.readings import Reading

ATARI = Box(0, 255, (4, 84, 84), np.uint8)


def test_nature_equals_its_twin_in_plain_pytorch():
    torso = make_torso(Network.named("nature"), ATARI)
    w1, b1, w2, b2, w3, b3, w4, b4 = torso.parameters()
    pixels = torch.randint(256, (2, 4, 84, 84), dtype=torch.uint8)
    x = pixels / 255
    for weight, bias, stride in ((w1, b1, 4), (w2, b2, 2), (w3, b3, 1)):
        x = functional.conv2d(x, weight.contiguous(), bias, stride).relu()
    twin = functional.linear(x.flatten(1), w4, b4).relu()
    assert sum(parameter.numel() for parameter in torso.parameters()) == 1_684_128
    assert w2.is_contiguous(memory_format=torch.channels_last)
    assert torso.inputs[0](pixels).is_contiguous(memory_format=torch.channels_last)
    torch.testing.assert_close(torso(pixels)["features"], twin)


def test_bfloat16_stays_inside_the_torso():
    network = QNetwork(
        make_torso(Network.named("mlp"), Box(-1, 1, (4,)), jobs=["q"]), 2, dueling=False, atoms=None
    )
    x = torch.rand(3, 4)
    with compute.Compute(torch.device("cpu"), bfloat16=True).learning_precision():
        rough = network(x)
    assert rough.dtype == torch.float32
    assert 0 < (rough - network(x)).abs().max() < 0.1


def test_nested_observations_become_one_vector():
    space = Dict([("a", Discrete(3, start=5)), ("b", Box(0, 255, (1,), np.uint8)), ("c", MultiBinary(1))])
    observation = {
        "c": torch.tensor([[0]], dtype=torch.int8),
        "a": torch.tensor([7]),
        "b": torch.tensor([[255]]),
    }
    assert Inputs(Reading.of(space))(observation).tolist() == [[0, 0, 1, 1, 1, 0]]


def test_a_crop_takes_the_pixels_that_it_names():
    crop = Network.named({"crop": {"top": 1, "right": 2}, "links": [{"type": "flatten"}]}).crop
    inputs, picture = Inputs(Reading.of(Box(0, 9, (3, 3)), crop=crop)), torch.arange(9.0).view(1, 3, 3)
    assert inputs(picture).flatten().tolist() == [3, 6]


def test_dueling_values_average_to_the_state_value():
    network = QNetwork(
        make_torso(Network.named("linear"), Box(-1, 1, (1,)), jobs=["q"]), 3, dueling=True, atoms=None
    )
    network.head.bias.data = torch.tensor([10.0, 1, 2, 6])
    assert network(torch.zeros(1, 1)).tolist() == [[[8, 9, 13]]]


@pytest.mark.parametrize(
    ("flags", "precision"), [({"avx2": True}, "float32"), ({"avx512_bf16": True}, "bfloat16")]
)
def test_bfloat16_is_chosen_only_where_it_is_native(monkeypatch, flags, precision):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: flags)
    assert compute.choose_precision("cpu", compute.LARGE, True) == precision
    assert compute.choose_precision("cpu", compute.SMALL, False) == precision
    assert compute.choose_precision("cpu", compute.SMALL, True) == "float32"
    assert compute.choose_precision("cpu", 1000, False) == "float32"


def test_standardising_merges_batches_and_leaves_categories_and_constants_alone():
    inputs = Inputs(Reading.of(Dict({"a": Box(-99, 99, (2,)), "b": Discrete(2)})), normalize=True)
    for number, count in ((8, 1), (12, 2), (8, 1)):
        inputs.update_statistics(
            {"a": torch.tensor([[number, 7.0]] * count), "b": torch.zeros(count, dtype=int)}
        )
    assert inputs({"a": torch.tensor([[14.0, 8]]), "b": torch.tensor([1])})[0].tolist() == pytest.approx(
        [2, 1, 0, 1]
    )


@pytest.mark.parametrize(
    ("reward", "discount", "size"),
    [([1, 1], [0.99, 0.99], 10), ([0] * 999 + [3], [0.99] * 999 + [0], 0.6), ([0, 0], [1, 1], 1)],
)
def test_the_unit_of_value_is_a_tenth_of_the_largest_return_in_sight(reward, discount, size):
    scale = ValueScale()
    scale.fit(torch.tensor(reward), torch.tensor(discount))
    assert scale.unit.item() == pytest.approx(size)


def test_the_unit_stays_until_a_reward_outgrows_it():
    scale, sizes = ValueScale(), []
    for reward, largest in [(0, 0), (-0.01, 0), (0.9, 0), (0, 100)]:
        scale.fit(torch.tensor([reward]), torch.tensor([0.99]), largest)
        sizes.append(scale.unit.item())
    assert sizes == pytest.approx([1, 0.1, 0.1, 20])


@pytest.mark.parametrize(
    ("shape", "read"),
    [
        ((210, 160, 12), (12, 210, 160)),
        ((8, 8, 119), (119, 8, 8)),
        ((17, 19, 19), (17, 19, 19)),
        ((2, 9, 8, 3), (6, 9, 8)),
    ],
)
def test_channels_are_found_at_either_end(shape, read):
    assert Reading.of(Box(0, 1, shape)).shape == read
