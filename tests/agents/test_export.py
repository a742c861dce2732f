import json
from pathlib import Path

import gymnasium
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import toys
from gymnasium.spaces import Box
from tools import command, train

import sparring
from sparring import InputError
from sparring.agents.onnx_agent import named_parts
from sparring.core import nested


def exported(agent, **keywords):
    path = sparring.export(agent, out="model.onnx", **keywords)
    session = onnxruntime.InferenceSession(path)
    names = [output.name for output in session.get_outputs()]
    return lambda feed: dict(zip(names, session.run(None, feed), strict=True))


def columns(name, values):
    """A batch of nested values as named float32 arrays."""
    rows = [dict(named_parts(name, value)) for value in values]
    return {key: np.array([row[key] for row in rows], np.float32) for key in rows[0]}


def stirred(run):
    """Random weights give varied actions, which a moment's training would not."""
    agent, generator = sparring.load(run), torch.Generator().manual_seed(0)
    for name, tensor in agent.module.state_dict().items():
        if name.endswith(("weight", "q")):
            tensor += 0.2 * torch.randn(tensor.shape, generator=generator)
    return agent


@pytest.mark.parametrize(
    ("env", "algo", "settings", "opset"),
    [
        (toys.Echo, "q-learning", {}, 11),
        (toys.Orders, "sarsa", {}, 15),
        (toys.Orders, "rainbow", {"algo.heads": 3}, 11),
        (toys.Orders, "ppo", {}, 11),
        (toys.Orders, "sac", {}, 20),
        ("Pendulum-v1", "sac", {"algo.critic_network": "critic", "algo.atoms": {}}, 11),
        (toys.Mixed, "ppo", {}, 11),
        (toys.Scene, "pqn", {}, 11),
        (toys.Dots, "dqn", {"algo.actions": [0, 1]}, 17),
        (toys.Sides, "dqn", {}, 11),
        ("Pendulum-v1", "td3", {}, 15),
        ("Pendulum-v1", "dqn", {"algo.action_steps": 7}, 15),
        ("Pendulum-v1", "sac", {}, 15),
    ],
)
def test_it_acts_as_the_agent_does_on_100_raw_observations(env, algo, settings, opset):
    agent, rng = stirred(train(env=env, algo=algo, steps=80, overrides=settings)), np.random.default_rng(0)
    agent.observation_space.seed(0)
    observations = [agent.observation_space.sample() for _ in range(100)]
    feed, masks = columns("observation", observations), [None] * 100
    if agent.spec.masked:
        masks = rng.random((100, agent.codec.mask_width)) < 0.6
        masks[:, agent.codec.mask_starts] |= ~np.logical_or.reduceat(masks, agent.codec.mask_starts, axis=1)
        feed["mask"] = masks.astype(np.float32)
    wanted, found = columns("action", map(agent.act, observations, masks)), exported(agent, opset=opset)(feed)
    assert found.keys() - {"probabilities"} == {*wanted, "value"}
    assert any(len(np.unique(values)) > 1 for values in wanted.values())
    for name in wanted:
        np.testing.assert_allclose(found[name], wanted[name], atol=1e-5, rtol=0)
    np.testing.assert_allclose(
        found["value"], [*map(lambda seen, mask: agent.value(seen, mask), observations, masks)], 1e-3, 1e-4
    )
    assert onnx.load("model.onnx").opset_import[0].version == opset
    assert sorted(path.name for path in Path().glob("*model*")) == ["model.json", "model.onnx"]


@pytest.mark.parametrize(("algo", "link"), [("ppo", "lstm"), ("sac", "gru"), ("dqn", "gru")])
def test_a_graph_with_attention_is_exported_with_its_hidden_state(algo, link):
    links = [{"type": "embedding", "size": 4}, {"type": "reshape", "shape": [2, 2]}, {"type": "attention"}]
    network = {"links": [*links, "flatten", {"type": link, "units": 8}]}
    settings = {"algo.action_steps": 9} if algo == "dqn" else {}
    agent = stirred(train(env=toys.Aim, algo=algo, network=network, steps=80, overrides=settings))
    model, memory = exported(agent, opset=11), np.zeros((1, agent.hidden_size), np.float32)
    for cue in (0, 1, 1, 0):
        found = model({"observation": np.float32([cue]), "memory": memory})
        np.testing.assert_allclose(found["action"][0], agent.act(cue), atol=1e-5)
        memory = found["next_memory"]


def test_a_tanh_of_a_half_between_0_and_10_is_7_and_a_half_in_both():
    class Dial(toys.Aim):
        action_space = Box(0, 10, (1,))
        TARGETS = np.zeros((2, 1))

    agent = train(env=Dial, algo="ddpg", steps=8).agent
    agent.actor.head.weight.data.zero_()
    agent.actor.head.bias.data.fill_(np.arctanh(0.5))
    assert agent.act(0) == pytest.approx([7.5])
    assert exported(agent)({"observation": np.zeros(1, np.float32)})["action"] == pytest.approx(7.5)


@pytest.mark.parametrize("env", ["Pendulum-v1", toys.Scene])
def test_the_frame_stack_is_explicit_state(env):
    agent = stirred(train(env=env, algo="ppo", steps=70, overrides={"env.preprocessing.frame_stack": 3}))
    model = exported(agent)
    described = json.loads(Path("model.json").read_text())["inputs"]
    frames = {
        i["name"]: np.ones([1, *i["shape"][1:]], np.float32)
        for i in described
        if i["name"].startswith("frames")
    }
    for moment in range(20):
        if first := moment % 7 == 0:
            agent.reset()
        observation = agent.observation_space.sample()
        found = model({**columns("observation", [observation]), **frames, "first": np.float32([first])})
        frames = {name: found[f"next_{name}"] for name in frames}
        assert found["action"][0] == pytest.approx(agent.act(observation), abs=1e-5)


def test_the_command_writes_a_description_whose_example_works():
    done = command("export", train(env=toys.Orders, steps=50).path, "--out", "a/orders.onnx", "--json")
    description = json.loads(Path(json.loads(done.stdout)["description"]).read_text())
    example = description["example"]
    feed = {name: np.array(values, np.float32) for name, values in example["inputs"].items()}
    found = onnxruntime.InferenceSession("a/orders.onnx").run(list(example["outputs"]), feed)
    for values, wanted in zip(found, example["outputs"].values(), strict=True):
        np.testing.assert_allclose(values, wanted, 1e-5, 1e-6)
    assert description["inputs"][-1]["columns"][2:6] == [
        "action.place[0] = 2",
        "action.place[1] = 0",
        "action.place[1] = 1",
        "action.unit = 1",
    ]


class Untraceable(torch.nn.Linear):
    def __init__(self):
        super().__init__(3, 8)

    def forward(self, x):
        return 100 * super().forward(torch.tensor(x.tolist()))


def test_what_cannot_be_exported_is_refused_with_the_reason():
    run = train(env="Pendulum-v1", algo="ppo", steps=8, torso=Untraceable)
    card = run.path / "agent" / "agent.json"
    before = card.read_bytes()
    for agent, keywords, reason in [
        ("random", {}, "no network"),
        (run, {"opset": 7}, "opset is 7"),
        (run, {"out": "model.txt"}, r"ends in \.onnx"),
        (run, {"out": card.with_suffix(".onnx")}, "would overwrite"),
        (run, {}, "cannot be written as ONNX|cannot be traced"),
    ]:
        with pytest.raises(InputError, match=reason):
            sparring.export(agent, **{"out": "model.onnx", "torso": Untraceable, **keywords})
    assert not list(Path().glob("model*"))
    assert card.read_bytes() == before


def drawn(agent, observation, mask=None, rows=4000):
    """So many flat actions for the one observation."""
    turn, seen = np.zeros(rows, int), agent._lone_turn(observation, mask, None)[1]
    hidden = nested.take(agent.initial_hidden(), turn)
    return agent.codec.flat(agent.choose(seen[turn], hidden, np.random.default_rng(0))[0])


@pytest.mark.parametrize("options", ["epsilon=0.3", "temperature=2", "epsilon=0.2,temperature=0.5"])
@pytest.mark.parametrize(
    ("env", "algo"),
    [(toys.Echo, "q-learning"), (toys.Orders, "dqn"), (toys.Orders, "ppo"), (toys.Mixed, "ppo")],
)
def test_one_that_samples_is_exported_as_it_plays(env, algo, options):
    agent = sparring.load(f"{stirred(train(env=env, algo=algo, steps=80)).save('agent')}@{options}")
    model = sparring.load(sparring.export(agent, out="model.onnx", opset=11))
    observation, _ = env().reset(seed=0)
    mask = np.arange(agent.codec.mask_width) != 1 if agent.spec.masked else None
    ours, theirs = (drawn(each, observation, mask) for each in (agent, model))
    assert theirs.std(0).all()
    for cut in np.quantile(ours, [0.1, 0.3, 0.5, 0.7, 0.9], axis=0) + 1e-4:
        np.testing.assert_allclose((theirs < cut).mean(0), (ours < cut).mean(0), atol=0.04)
    flags = theirs[:, ~agent.codec.is_continuous].astype(int) - agent.codec.starts + agent.codec.mask_starts
    shares = np.bincount(flags.ravel(), minlength=agent.codec.mask_width) / len(flags)
    given = model._run(model._lone_turn(observation, mask, None)[1], None, np.random.default_rng(0))
    np.testing.assert_allclose(given["probabilities"][0], shares, atol=0.03)
    assert mask is None or not shares[1]
    if env is toys.Echo:
        assert model.probabilities(observation, mask) == pytest.approx(
            agent.probabilities(observation, mask), abs=1e-6
        )


def test_the_ends_of_the_random_input_choose_no_illegal_action():
    agent = sparring.load(f"{train(env='openspiel/tic_tac_toe', algo='ppo', steps=50).path}@temperature=1")
    model, seen = exported(agent), np.zeros((2, *agent.observation_space.shape), np.float32)
    mask = np.float32([[0, 0, 0, 1, 1, 0, 0, 0, 0]] * 2)
    assert {*model({"observation": seen, "mask": mask, "random": np.float32([[0], [1]])})["action"]} == {3, 4}


@pytest.mark.parametrize("given", [{"network": "lstm"}, {"overrides": {"env.preprocessing.frame_stack": 3}}])
def test_an_export_is_an_agent_with_no_other_file(given):
    agent = stirred(train(env="CartPole-v1", algo="ppo", steps=64, **given))
    sparring.export(agent, out="Model.ONNX").with_suffix(".json").unlink()
    done = command("eval", "Model.ONNX", "--episodes", 5, "--json")
    assert json.loads(done.stdout)["returns"] == sparring.evaluate(agent, episodes=5).returns


def test_a_league_tells_exports_apart():
    runs = [train(env="openspiel/tic_tac_toe", algo="ppo", steps=50, seed=seed) for seed in (0, 1)]
    wanted = sparring.league(*runs, games=40, out="a").win_rate
    models = [sparring.export(run, out=f"{number}.onnx") for number, run in enumerate(runs)]
    found = sparring.league(*models, "random", games=40, out="b")
    assert found.win_rate[0, 1] == wanted[0, 1] and len([*Path("b/pairs").iterdir()]) == 3


def test_a_file_that_is_no_export_of_ours_is_refused():
    model = onnx.load(sparring.export(train(env=toys.Echo, steps=20), out="ours.onnx"))
    del model.metadata_props[:]
    onnx.save(model, "theirs.onnx")
    Path("cut.onnx").write_bytes(Path("ours.onnx").read_bytes()[:200])
    for name, reason in [
        ("theirs.onnx", "which game"),
        ("cut.onnx", "damaged"),
        ("ours.onnx@epsilon=1", "options"),
    ]:
        with pytest.raises(InputError, match=reason):
            sparring.load(name)
    with pytest.raises(InputError, match="only plays"):
        train(env=toys.Echo, init="ours.onnx")


@pytest.mark.parametrize("algo", ["hdqfd", "options", "mlsh"])
def test_a_hierarchy_is_exported_with_its_place_in_it(algo):
    data = sparring.record("bot:locksmith", env="sparring/KeyDoor-v0", episodes=20, out="data")
    agent = stirred(train(data=data, algo=algo, steps=64, overrides={"algo.clone_steps": 256}))
    agent.options = agent.Options()
    model, game, memories = (
        sparring.load(sparring.export(agent, out="a.onnx")),
        gymnasium.make(data.schema.game.id),
        set(),
    )
    game.action_space.seed(0)
    observation, _ = game.reset(seed=0)
    for _ in range(300):
        assert model.act(observation) == agent.act(observation)
        assert model._runner._hidden.ravel().tolist() == agent._runner._hidden.ravel().tolist()
        memories.add(model._runner._hidden.tobytes())
        observation, _, *ends, _ = game.step(game.action_space.sample())
        if any(ends):
            observation, _ = game.reset()
            model.reset(), agent.reset()
    assert len(memories) > 1


def test_an_agent_is_saved_with_its_options_and_over_nothing_else():
    run = train(env=toys.Echo, algo="ppo", steps=50)
    sparring.load(f"{run.path}@epsilon=0.25").save("kept/easy")
    assert sparring.load("kept/easy").options.epsilon == 0.25
    assert sparring.load(run.agent.save("kept/easy")).options.epsilon == 0
    for taken in (run.path, "kept", run.path / "recipe.yaml"):
        with pytest.raises(InputError, match="holds no agent"):
            run.agent.save(taken)
