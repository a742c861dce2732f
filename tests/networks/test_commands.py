"""The three streams, and the seven heads."""

from itertools import product

import numpy as np
import pytest
import torch
from armies import ENEMY, FUNCTIONS, SOLDIER, WORKER, Drill, right_command, spaces
from tools import learning_state, stop_at, train

import sparring
from sparring.agents.clone_agent import CloneAgent, CloneAgentConfig
from sparring.core import nested
from sparring.core.codec import Codec
from sparring.core.types import EnvSpec
from sparring.datasets.dataset import Dataset
from sparring.datasets.episodes import DURATION, DatasetSchema, Episode
from sparring.datasets.filtering import without_noops
from sparring.datasets.writing import writing
from sparring.networks.spec.description import Network

TINY = {"streams": {"vector": 32, "units": 16, "channels": [8, 8], "key": 8}}


def opinionated(rows=4):
    """An agent whose chances are far from even."""
    torch.manual_seed(0)
    agent = CloneAgent(EnvSpec(*spaces(rows)), CloneAgentConfig(network=Network.named(TINY)))
    for weights in agent.module.parameters():
        weights.data += 0.1 * torch.randn_like(weights)
    return agent


def sight(kinds=(SOLDIER, 0, WORKER, ENEMY), functions=(1, 1, 1, 1)):
    seen = spaces(len(kinds))[0]
    seen.seed(1)
    kinds = np.array(kinds, np.int16)
    return seen.sample() | {
        "kinds": kinds,
        "selectable": np.isin(kinds, [SOLDIER, WORKER]),
        "functions": np.array(functions),
    }


def every_command(space):
    """As digits, each once: what its function does not use is left blank."""
    values = {"queued": (0, 1), "repeat": (0, 1), "target_unit": range(space.rows), "target_place": range(4)}
    values["units"] = [(), *product(range(space.rows)), *product(range(space.rows), repeat=2)]
    commands = [
        space.command(name, delay, **dict(zip(used, arguments, strict=True)))
        for (name, used), delay in product(FUNCTIONS.items(), (1, 2))
        for arguments in product(*(values[part] for part in used))
    ]
    return torch.tensor(Codec(space).split(nested.apply(lambda *each: np.array(each), *commands))[0])


@torch.no_grad()
def policy(agent, seen, count):
    batch = agent.tensors(nested.apply(lambda leaf: np.repeat(leaf[None], count, 0), seen))
    return agent.policy(agent.actor.torso(batch), None)


@torch.no_grad()
def probs(agent, seen, discrete):
    return policy(agent, seen, len(discrete)).log_prob({"discrete": discrete}).exp()


@pytest.mark.parametrize(
    "seen", [sight(), sight(functions=(1, 0, 1, 0)), sight((0, 0, 0, ENEMY)), sight((0, 0, 0, 0))]
)
def test_probabilities_sum_to_one(seen):
    agent = opinionated()
    assert probs(agent, seen, every_command(agent.action_space)).sum().item() == pytest.approx(1, abs=1e-5)


def test_sampling_and_scoring_agree():
    agent, count = opinionated(), 20_000
    discrete, drawn = every_command(agent.action_space), policy(agent, sight(), count)
    expected = probs(agent, sight(), discrete)
    with torch.no_grad():
        samples = drawn.sample(torch.Generator().manual_seed(0))["discrete"]
    found = (samples[:, None] == discrete).all(2).sum(0)
    assert found.sum() == count
    assert not found[expected == 0].any()
    assert ((found - count * expected).abs() <= 4.5 * (count * expected).sqrt() + 1).all()
    assert drawn.entropy().mean().item() == pytest.approx(-expected.xlogy(expected).sum().item(), rel=0.02)


def test_an_unused_part_adds_nothing():
    agent = opinionated()
    blank, filled = torch.tensor([[1, 0, 0, 1, 4, 4, 0, 0]]), torch.tensor([[1, 0, 1, 1, 2, 0, 3, 2]])
    assert probs(agent, sight(), blank) == probs(agent, sight(), filled) > 0
    batch = agent.tensors(nested.take(sight(), np.newaxis))
    agent.policy(agent.actor.torso(batch), None).log_prob({"discrete": filled}).backward()
    taught = {
        name for name, head in agent.actor.heads.items() if any(p.grad is not None for p in head.parameters())
    }
    assert taught == {"function", "delay", "repeat"}


def test_the_order_of_the_units_and_the_padding_change_nothing():
    agent, wider, seen = opinionated(), opinionated(rows=7), sight()
    wider.module.load_state_dict(agent.module.state_dict())
    discrete, new_row = every_command(agent.action_space), np.array([5, 1, 0, 3, 7])  # the last is `stop`
    moved = sight((0,) * 7) | {key: seen[key] for key in ("scalars", "planes")}  # its empty rows hold noise
    for key in ("units", "kinds", "places", "selectable"):
        moved[key][new_row[:4]] = seen[key]
    renamed = discrete.clone()
    renamed[:, 4:7] = torch.tensor(new_row)[discrete[:, 4:7]]
    assert torch.allclose(probs(agent, seen, discrete), probs(wider, moved, renamed), atol=1e-6)


def test_dropping_idle_steps_lengthens_the_delay_as_far_as_it_goes():
    space = spaces(delays=5)[1]
    steps = [("wait", 1), ("train", 2), ("wait", 3), ("wait", 1), ("wait", 2), ("train", 4)]
    actions = nested.apply(lambda *each: np.array(each), *(space.command(*step) for step in steps))
    episode = Episode(np.arange(7), actions, np.arange(6.0), True, {DURATION: np.append(actions["delay"], 1)})
    kept = without_noops(episode, Codec(space), np.zeros(8))
    assert kept.observations.tolist() == [0, 1, 3, 5, 6]
    assert kept.actions["delay"].tolist() == kept.infos[DURATION][:-1].tolist() == [1, 5, 3, 4]
    assert kept.rewards.tolist() == [0, 3, 7, 5]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"functions": {"go": ["units"]}}, "first function"),
        ({"functions": {"a": [], "b": ["unit"]}}, "units"),
        ({"rows": 10**6}, "4,096"),
    ],
)
def test_a_bad_declaration_is_explained(changes, message):
    with pytest.raises(sparring.InputError, match=message):
        sparring.Commands(
            **{"functions": FUNCTIONS, "rows": 4, "selected": 2, "grid": (2, 2), "delays": 2} | changes
        )


@pytest.fixture(scope="module")
def drilled(tmp_path_factory):
    """Play that is right two times in five, and otherwise mostly waits."""
    env, rng, path = Drill(), np.random.default_rng(0), tmp_path_factory.mktemp("drill") / "data"
    with writing(path) as writer:
        writer.begin(DatasetSchema(env.observation_space, env.action_space))
        for game in range(300):
            sights, actions, rewards = [env.reset(seed=game)[0]], [], []
            for _ in range(4):
                actions.append(
                    right_command(sights[-1]) if rng.random() < 0.4 else env.action_space.command("wait")
                )
                seen, reward, *_ = env.step(actions[-1])
                sights, rewards = [*sights, seen], [*rewards, reward]
            stacked = (nested.apply(lambda *each: np.array(each), *rows) for rows in (sights, actions))
            writer.add(Episode(*stacked, np.array(rewards), True, about={"game": game}))
    return Dataset(path)


def test_the_actor_critic_and_the_search_outdo_their_clone_on_a_users_game(drilled):
    given = {
        "env": "armies:Drill-v0",
        "data": drilled,
        "overrides": {"algo.gamma": 0.5, "algo.eval_temperature": 0},
    }
    clone = train(**given, algo="bc", network=TINY, steps=10_000)
    actor, model = (
        train(**given, algo=algo, init=clone, steps=steps)
        for algo, steps in (("eoac", 6000), ("mzs", 12_000))
    )
    scores = [
        sparring.evaluate(each, env=Drill, episodes=10).mean
        for each in (clone, actor, f"{model.path}@search=12,draws=10")
    ]
    assert scores[0] < 2
    assert min(scores[1:]) > 3
    reanalysing = given | {"overrides": {"algo.reanalyse": 0.5, "algo.simulations": 2}}
    assert train(**reanalysing, algo="mzs", init=model, steps=64).steps == 64
    assert clone.agent.act(Drill().reset(seed=0)[0]) in Drill.action_space
    exported = sparring.export(actor, out="actor.onnx")
    assert sparring.evaluate(exported, env=Drill, episodes=10).mean == scores[1]


@pytest.mark.parametrize(("temperature", "lstm"), [(0, 0), (1, 8)])
def test_an_export_gives_the_same_commands(temperature, lstm):
    network = {"streams": TINY["streams"] | {"lstm": lstm}}
    run = train(env="armies:Drill-v0", algo="ppo", network=network, steps=16)
    agent = sparring.load(f"{run.path}@temperature={temperature}")
    model = sparring.load(sparring.export(agent, out="a.onnx"))
    agent.observation_space.seed(0)
    for _ in range(5):
        seen, rows = agent.observation_space.sample(), np.zeros(2000, int)
        turn, hidden = agent._lone_turn(seen, None, None)[1][rows], nested.take(agent.initial_hidden(), rows)
        ours, theirs = (
            agent.codec.flat(each.choose(turn, hidden, np.random.default_rng(0))[0])
            for each in (agent, model)
        )
        for value in np.unique(ours):
            np.testing.assert_allclose(
                (theirs == value).mean(0), (ours == value).mean(0), atol=0.06 * temperature
            )
        assert model.value(seen) == pytest.approx(agent.value(seen), abs=1e-4)


@pytest.mark.parametrize("algo", ["bc", "ppo"])
def test_it_resumes_exactly_with_an_lstm(algo, drilled):
    given = {
        "env": "armies:Drill-v0",
        "algo": algo,
        "network": {"streams": TINY["streams"] | {"lstm": 8}},
        "steps": 384,
    }
    given |= {"data": drilled} if algo == "bc" else {"overrides": {"algo.rollout": 128, "algo.epochs": 1}}
    whole = train(**given)
    with pytest.raises(KeyboardInterrupt):
        train(**given, out="stopped", callback=stop_at(200))
    assert learning_state(sparring.resume("stopped", progress=False)) == learning_state(whole)


def test_it_is_refused_on_other_games():
    with pytest.raises(sparring.InputError, match="three_streams"):
        train(env="CartPole-v1", network="streams")
