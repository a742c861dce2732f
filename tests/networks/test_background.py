"""The shortcut for static backgrounds, against the ordinary layers."""

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box

from sparring.networks import compute
from sparring.networks.building import make_torso
from sparring.networks.kernels import background, tables
from sparring.networks.spec.description import Network


def conv(filters, kernel, stride=1, activation="relu", **others):
    sides = {"kernel": kernel, "stride": stride}
    return {"type": "conv2d", "filters": filters, "activation": activation, **sides, **others}


PLACES, POOL = {"type": "position_embedding", "activation": "relu"}, {"type": "pool"}
LINKS = {
    "pixels that go unseen": [conv(5, [4, 3], [3, 2]), conv(4, 3, 2, "tanh"), conv(3, 1)],
    "patches": [conv(32, [8, 6], [4, 3]), conv(80, 3, 2, "linear"), PLACES, conv(112, 1, 1, "linear"), POOL],
    "padding": [
        conv(16, 4, 4, bias=False),
        conv(48, 3, padding="same"),
        conv(130, [5, 1], 2, padding="same"),
    ],
    "gaps between windows": [conv(7, 2, 4), PLACES, PLACES, POOL, conv(3, 1)],
}


def scenes(shape, dots, count=20):
    """One noisy background, with a few other pixels in each picture."""
    rng = np.random.default_rng(0)
    pictures = np.repeat(rng.integers(256, size=(1, *shape), dtype=np.uint8), count, 0)
    for picture in pictures:
        picture.flat[rng.integers(picture.size, size=dots)] = rng.integers(256, size=dots)
    return torch.from_numpy(pictures)


def torso_for(shape, links="patches", normalize=False):
    torch.manual_seed(0)
    network = {"crop": {"top": 3, "bottom": 1, "left": 2}, "links": [*LINKS[links], "flatten"]}
    torso = make_torso(Network.named(network), Box(0, 255, shape, np.uint8), normalize=normalize)
    torso.update_statistics(scenes(shape, 100)[:3])
    for weights in torso.parameters():
        weights.data += 0.05 * torch.randn_like(weights)
    return torso


def takes_the_shortcut(torso, pictures):
    return background.first_table(pictures, torso.inputs[0], torso.layers[0].core) is not None


def assert_as_ordinary(torso, pictures):
    assert takes_the_shortcut(torso, pictures)
    outputs = torso(pictures)["features"], torch.nn.Sequential(*torso.layers)(torso.inputs[0](pictures))
    signs = torch.randn_like(outputs[0])
    short, ordinary = ([y, *torch.autograd.grad(y, list(torso.parameters()), signs)] for y in outputs)
    torch.testing.assert_close(short, ordinary, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("links", LINKS)
@pytest.mark.parametrize("shape", [(2, 33, 30), (33, 30, 3), (33, 30), (2, 33, 30, 3)])
@pytest.mark.parametrize("dots", [0, 9])
@pytest.mark.parametrize("normalised", [False, True])
def test_outputs_and_gradients_are_those_of_the_ordinary_way(links, shape, dots, normalised):
    assert_as_ordinary(torso_for(shape, links, normalised), scenes(shape, dots))


@pytest.mark.parametrize("links", LINKS)
@pytest.mark.parametrize("rows", [3, 20, 25])
def test_so_are_they_under_random_shifts(links, rows):
    torso = torso_for((2, 33, 30), links, normalize=True)
    torso.inputs[0].offsets = torch.randint(-6, 7, (rows, 2))
    assert_as_ordinary(torso, scenes((2, 33, 30), 15))


def test_and_with_several_threads(monkeypatch):
    monkeypatch.setattr(tables, "THREAD_MULTIPLY_ADDS", 1)
    with compute.torch_settings(threads=3, seed=0):
        assert_as_ordinary(torso_for((2, 33, 30)), scenes((2, 33, 30), 9))


def test_it_stays_in_float32_beside_bfloat16():
    torso, pictures = torso_for((2, 33, 30)), scenes((2, 33, 30), 9)
    with compute.Compute(torch.device("cpu"), bfloat16=True).learning_precision():
        mixed = torso(pictures)["features"]
    assert torch.equal(mixed, torso(pictures)["features"])


@pytest.mark.parametrize("layer", [0, 2, 3])
def test_weights_that_are_not_numbers_show(layer):
    torso = torso_for((33, 30))
    torso.layers[layer].core.bias.data[0] = torch.nan
    assert torso(scenes((33, 30), 9))["features"].isnan().any(1).all()


def test_pictures_with_changes_in_most_patches_go_the_ordinary_way():
    assert not takes_the_shortcut(torso_for((33, 30)), scenes((33, 30), 100))


def test_so_does_a_background_that_a_shift_would_move():
    torso = torso_for((33, 30))
    torso.inputs[0].offsets = torch.tensor([[1, 0]])
    assert not takes_the_shortcut(torso, scenes((33, 30), 9))
