"""CPU graphs against PyTorch itself."""

import copy
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete
from tools import train
from torch import nn
from torch.nn import functional

from sparring.algorithms.algorithm import Setup
from sparring.algorithms.catalogue import register_class
from sparring.algorithms.policy.ppo import PPO
from sparring.core.types import EnvSpec, Turn
from sparring.graphs.cpu import CpuGraph, Recording, RowGraph
from sparring.graphs.cuda import _Inspector
from sparring.graphs.lowering import RULES
from sparring.graphs.operations import REGISTERS, Op
from sparring.graphs.program import Program
from sparring.graphs.stages import Stages
from sparring.networks.compute import Compute, torch_settings
from sparring.networks.spec.description import Network
from sparring.optim.config import OptimiserConfig
from sparring.optim.optimiser import Optimiser, Update
from sparring.training.inputs import may_use_graphs

SHAPES = [(7,), (5, 1), (33, 2), (3, 64), (70, 20), (45, 37), (2100, 3), (2, 1100), (2, 5, 32), (2, 3, 4, 5)]
FUNCTIONS = {
    "arithmetic": lambda a, b: (
        torch.addcmul(2 - a, a, b, value=3).add(b, alpha=2).sub(a, alpha=3) / (b.abs() + 1)
    ),
    "curves": lambda a, b: (
        (3 * a).tanh() + (-b).exp() + a.square().log1p() + (b * b + 1).sqrt().log() + a.expm1()
    ),
    "rare": lambda a, b: a.cos() + (b * b + 1).reciprocal() + a.lerp(b, 0.3) + functional.softplus(a) + b**3,
    "bounds": lambda a, b: a.clamp(-0.5, 0.7) + a.maximum(b) * b.minimum(-a) + b.relu() + a.clamp(max=0),
    "flags": lambda a, b: (
        a.where((a > b) & ~(b >= 1), b).masked_fill(a <= -1, 2) * (a < 0) + (b > 0).sum(-1, True)
    ),
    "sums": lambda a, b: (
        a.sum(0) + b.mean(-1, True) * a.sum() + a.cumsum(-1) + b.cumsum(0) + b.norm() + a.mean(0)
    ),
    "extremes": lambda a, b: a.amax(-1, True) + b.amin(0) + a.max() + b,
    "softmax": lambda a, b: a.softmax(-1) * b.log_softmax(0) + b.log_softmax(-1) + a.softmax(0),
    "gather": lambda a, b: a.gather(-1, b.argmax(-1, True)) + a.gather(0, b.argsort(0)) * b,
    "views": lambda a, b: (
        torch.stack([a, b])[1] + torch.cat([a, b], -1)[..., 1:][..., ::2] * a.transpose(0, -1).sum()
    ),
    "in place": lambda a, b: (
        a.clone().mul_(2).add_(b).relu_() + torch.zeros_like(b).fill_(2).unsqueeze_(0)[0]
    ),
    "many axes": lambda a, b: (a[None] + b[:2, None].flip(-1)).transpose(0, -1) * 2,
}


def with_gradients(function):
    def both(inputs):
        inputs = [each.detach().requires_grad_() for each in inputs]
        found = function(*inputs)
        return found, *torch.autograd.grad(found.sin().sum(), inputs)

    return both


def check(function, *shapes):
    """The replay has other numbers than the recording had."""
    torch.manual_seed(0)
    inputs = tuple(map(torch.randn, shapes))
    recording = Recording(with_gradients(function), inputs)
    for _ in range(2):
        for found, expected in zip(recording.outputs, with_gradients(function)(inputs), strict=True):
            torch.testing.assert_close(
                found, expected.detach(), rtol=1e-3, atol=1e-3 * expected.abs().max().item()
            )
        for each in inputs:
            each.normal_()
        recording.replay()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_values_and_gradients_equal_pytorchs(name):
    for shape in SHAPES:
        check(FUNCTIONS[name], shape, shape)


@pytest.mark.parametrize(
    ("rows", "inner", "columns"),
    [(1, 1, 1), (7, 4, 2), (3, 70, 140), (140, 70, 2), (13, 64, 32), (64, 5, 70), (300, 270, 150)],
)
def test_products_equal_pytorchs(rows, inner, columns):
    check(functional.linear, (rows, inner), (columns, inner), (columns,))
    check(torch.baddbmm, (2, 1, columns), (2, rows, inner), (2, inner, columns))
    check(lambda c, a, b: c.addmm(a.T, b, beta=-2, alpha=3), (rows, columns), (inner, rows), (inner, columns))


@pytest.mark.parametrize(("rows", "inner", "columns"), [(32, 200, 128), (270, 77, 300), (140, 19, 257)])
@pytest.mark.parametrize("flipped", ["neither", "first", "second"])
def test_passing_over_zeros_changes_no_number(rows, inner, columns, flipped):
    """A graph that is recorded again on resuming may choose otherwise, from the batch that it then sees."""
    torch.manual_seed(0)
    a, b, tiny = torch.randn(rows, inner).relu(), torch.randn(inner, columns).relu(), 1e-38
    a, b = a.T.contiguous().T if flipped == "first" else a, b.T.contiguous().T if flipped == "second" else b
    found = [Program().product(a + one, b + other) for one, other in [(0, 0), (tiny, 0), (tiny, tiny)]]
    torch.testing.assert_close(found[0], a @ b)
    assert all(torch.equal(found[0] + 1e-20, each + 1e-20) for each in found[1:])


def test_nan_is_not_taken_for_a_zero():
    a = torch.zeros(40, 70)
    a[3, 5] = a[9, 69] = torch.nan
    for each in (a, a.T.contiguous().T):
        assert Program().product(each, torch.ones(70, 128)).isnan().all(1).nonzero().tolist() == [[3], [9]]


@pytest.mark.parametrize("shape", [(9, 5), (40, 64), (3, 4, 33)])
@pytest.mark.parametrize("is_training", [True, False])
def test_norms_equal_pytorchs(shape, is_training):
    features = shape[1:2]

    def batch_norm(x, *affine):
        mean, variance = torch.ones(features), torch.ones(features) + 2
        found = functional.batch_norm(x, mean, variance, *affine, training=is_training)
        return found + (mean * variance).mean()  # which it has moved

    check(batch_norm, shape, features, features)
    check(lambda x, *affine: functional.layer_norm(x, shape[1:], *affine), shape, shape[1:], shape[1:])
    check(lambda x: functional.layer_norm(x, shape[-1:]) * batch_norm(x).cos(), shape)


def test_an_expression_may_need_more_registers_than_there_are():
    x = expression = torch.arange(40.0)
    for _ in range(2 * REGISTERS):
        expression = Op.ADD, (Op.MUL, x, 2), expression
    assert Program().evaluate(expression).equal((4 * REGISTERS + 1) * x)


@pytest.mark.parametrize("threads", [2, 3])
def test_threads_change_no_number(threads):
    def function(x, weights):
        return functional.layer_norm(x @ weights, (200,)).relu() - (x.T @ x).sum(0)[:200]

    def replayed(count):
        with torch_settings(count, seed=0):
            recording = Recording(with_gradients(function), (torch.randn(500, 300), torch.randn(300, 200)))
            recording.inputs[0].normal_()
            recording.replay()
        return recording.outputs, max(len(each) for each in recording._program.stages if not callable(each))

    (found, parts), (expected, _) = replayed(threads), replayed(1)
    assert parts == threads and all(map(torch.equal, found[:1], expected[:1]))
    torch.testing.assert_close(
        found, expected
    )  # through a sine of PyTorch's, whose threads may round otherwise


def test_helpers_leave_a_replay_that_is_interrupted():
    def interrupt():
        raise KeyboardInterrupt

    with torch_settings(2, seed=0):
        (program := Program()).call(interrupt)
        program.product(torch.ones(256, 256), torch.ones(256, 256))
    with ThreadPoolExecutor(1) as helper, patch("sparring.graphs.stages._HELPERS", helper):
        with pytest.raises(KeyboardInterrupt):
            Stages(program.stages).run()
        assert helper.submit(int).result(timeout=60) == 0


def test_every_rule_is_for_an_operator():
    assert [name for name in RULES if not hasattr(torch.ops.aten, name)] == []


@pytest.mark.parametrize("function", [torch.exp, torch.tanh, torch.relu, lambda x: x.clamp(-1, 1)])
def test_curves_are_accurate_and_keep_nan(function):
    x = torch.cat([torch.linspace(-80, 80, 2001), torch.linspace(-1, 1, 201)])
    x = torch.cat([x, torch.tensor([-1e9, 1e9, torch.inf, -torch.inf, torch.nan])])
    torch.testing.assert_close(
        Recording(function, x).outputs, function(x), rtol=1e-6, atol=2e-7, equal_nan=True
    )


def test_memory_is_used_again_only_once_no_view_of_it_is_left():
    program = Program()
    view = program.empty((4, 4))[0]
    address = view.data_ptr()
    assert (other := program.empty((4, 4))).data_ptr() != address
    del view
    assert program.empty((4, 4)).data_ptr() == address != other.data_ptr()


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * x.sum().item(),
        lambda x: x[x > 0],
        lambda x: torch.from_numpy(x.numpy() * 2),
        lambda x: x if x.sum() > 0 else -x,
    ],
)
def test_what_depends_on_the_data_is_left_to_pytorch_with_the_same_random_numbers(function):
    def noisy(batch):
        return function(batch["x"] + torch.randn(9))

    graph, found = CpuGraph(noisy, noisy), []
    for each in (graph, noisy):
        torch.manual_seed(0)
        found.append(torch.cat([each({"x": torch.arange(9.0) * sign}) for sign in (1, -1)]))
    assert graph.is_refused and found[0].equal(found[1])


def test_a_batch_norm_counts_a_refused_call_once():
    def running_statistics(call):
        norm = nn.BatchNorm1d(2)
        call(lambda batch: norm(batch["x"]).sum().item())({"x": torch.arange(8.0).view(4, 2)})
        return [*norm.buffers()]

    found = running_statistics(lambda function: CpuGraph(function, function))
    torch.testing.assert_close(found, running_statistics(lambda function: function))


def test_a_row_gives_the_same_in_a_batch_of_any_size():
    layer, x = nn.Linear(3, 2), np.random.default_rng(0).random((600, 3), np.float32)
    graph = RowGraph(layer)
    assert copy.deepcopy(graph) is None
    found = [graph(x[:rows]) for rows in (20, 17, 1, 3, 600, 513)]
    for each in found:
        np.testing.assert_allclose(each, layer(torch.tensor(x[: len(each)])).detach(), atol=1e-6)


@pytest.mark.parametrize(
    "settings", [{"type": "adam"}, {"type": "muon"}, {"type": "adam", "weight_decay": 0.5}]
)
def test_updates_equal_pytorchs(settings):
    def trained(graph):
        torch.manual_seed(0)
        network = nn.Sequential(
            nn.Linear(20, 32), nn.LayerNorm(32), nn.Tanh(), nn.Dropout(), nn.Linear(32, 1)
        )
        optimiser = Optimiser(network.parameters(), OptimiserConfig.read(settings), max_norm=1)
        update = Update(lambda batch: ((network(batch["x"]) - 1).square().mean(), {}), optimiser, graph=graph)
        for step in range(1, 9):
            update({"x": torch.randn(40 + step % 2, 20)}, 0.03 / step)
        assert not graph or not update._run.is_refused
        return [*network.parameters()], update.metrics()

    torch.testing.assert_close(trained(True), trained(False), rtol=1e-3, atol=1e-4)


def test_a_parameter_may_have_no_numbers():
    weights = nn.Parameter(torch.ones(3)), nn.Parameter(torch.ones(4, 0))
    update = Update(lambda _: (sum(map(torch.sum, weights)), {}), Optimiser(weights, max_norm=1), graph=True)
    for _ in range(2):
        update({"x": torch.zeros(1)}, 0.25)
    assert weights[0].tolist() == pytest.approx([0.5] * 3, abs=1e-3) and not update._run.is_refused


@pytest.mark.parametrize(
    ("function", "is_refused"),
    [
        (lambda x: x[x.argsort()].where(x > 0, 0).sum(), False),
        (lambda x: x * x.sum().item(), True),
        (lambda x: x[x > 0], True),
        (lambda x: x.index_put_((x > 0,), x[0].clone()), True),
        (lambda x: x.to("meta"), True),
    ],
)
def test_a_cuda_graph_is_not_recorded_of_what_needs_the_cpu(function, is_refused):
    x = torch.randn(5)
    with _Inspector() as inspector:
        function(x)
    assert bool(inspector.obstacles) == is_refused


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_only_built_in_algorithms_are_replayed(device):
    class Own(PPO): ...

    spec = EnvSpec(Box(0, 1, (3,)), Discrete(2))
    assert may_use_graphs("ppo", spec, device) and not may_use_graphs(register_class(Own), spec, device)


def test_a_users_own_loss_may_read_numbers_that_change():
    class Counting(PPO):
        calls = 0

        def loss(self, batch):
            Counting.calls += 1
            return super().loss(batch)

    train(env="CartPole-v1", algo=Counting, steps=300, overrides={"threads": 1})
    assert Counting.calls > 10


def test_play_follows_the_observation_through_a_convolution_with_its_own_kernel():
    convolution = {"type": "conv2d", "filters": 32, "kernel": 3, "padding": "same"}
    spec, rows = EnvSpec(Box(0, 1, (32, 8, 8)), Discrete(2)), np.arange(32)
    network = Network.named({"links": [convolution, "flatten"], "channels_last": False})
    setup = Setup(spec, network, Compute(torch.device("cpu"), graphs=True), seed=0)
    agent, rng = setup.policy_agent(critic="state", shared_torso=True), np.random.default_rng(0)
    for seen in rng.random((2, 32, 32, 8, 8), np.float32):
        found = agent.explore(Turn(rows, rows < 0, seen), None, rng)[1]["value"]
        np.testing.assert_allclose(found, agent._state_values(torch.tensor(seen)), atol=1e-5)


def test_a_batchs_parts_are_matched_by_name():
    graph = CpuGraph(lambda batch: batch["seen"]["a"] - batch["seen"]["b"], otherwise=None)
    graph({"seen": {"a": torch.zeros(2), "b": torch.zeros(2)}})
    assert graph({"seen": {"b": torch.ones(2), "a": torch.zeros(2)}}).tolist() == [-1, -1]
