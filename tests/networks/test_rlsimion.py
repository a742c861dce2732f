import json
import os
from pathlib import Path

import pytest
import toys
from simions import DDPG, DQN, dense, experiment, link, listed, merge, problem, reading, sides
from tools import command, train

from sparring import InputError
from sparring.networks.description import Network
from sparring.networks.plan import Plan
from sparring.networks.rlsimion.importing import import_file

# Worked out by hand from SimionZoo's own experiments, which are not part of this project.
REAL = {
    "balancing-pole-dqn": [803],
    "mountaincar-ddpg": [242_301, 41],
    "mountaincar-ddqn": [603],
    "mountaincar-dqn": [603],
    "rain-car-dqn": [603],
    "raincar-dqn-newformat": [11_511],
    "robot-control-dqn": [242_901],
    "robot-control-dqn-v2": [30_700],
}


def imported(text, encoding="utf-8"):
    Path("test.simion.exp").write_bytes(text.encode(encoding))
    return import_file(Path("test.simion.exp"), Path("out"))


def plans(found):
    return [Plan(Network.named(path), None).checked() for path in found]


@pytest.mark.skipif(
    "RLSIMION_FILES" not in os.environ, reason="RLSIMION_FILES names no folder of experiments"
)
@pytest.mark.parametrize("name", REAL)
def test_real_experiments_have_the_right_counts(name):
    found = import_file(Path(os.environ["RLSIMION_FILES"], f"{name}.simion.exp"), Path("out"))
    assert [plan.parameters for plan in plans(found)] == REAL[name]


def test_a_dqn_is_as_wide_as_its_variables_and_learns():
    Path("my.simion.exp").write_text(DQN)
    done = json.loads(command("net", "import", "my.simion.exp", "--out", "out", "--json").stdout)
    (path,) = done["networks"]
    assert "declared as 5 wide" in done["notes"][path][0]
    assert json.loads(command("net", "show", path, "--json").stdout)["parameters"] == 502
    assert (
        train(env=lambda: toys.Huge(False), network=path, steps=1500, overrides={"eval.episodes": 20}).score
        == 1e4
    )


def test_a_ddpg_pair_ignores_stale_copies_and_learns():
    found = imported(DDPG)
    assert [plan.parameters for plan in plans(found)] == [48 + 48 + 33 * 32 + 33, 30 + 22]
    critic, actor = found
    assert (critic.name, actor.name) == ("test-critic.yaml", "test-actor.yaml")
    assert "tanh and the scaling" in found[actor].notes[0]
    assert train(env=toys.Aim, network=actor, critic_network=critic, steps=3000).score > -0.15


def test_pictures_have_their_channels_moved_first_and_dead_links_are_left_out():
    chain = [
        reading("a"),
        link("Convolution2D", "b", Filters=4, Kernel_Size=sides(3, 2), Stride=sides(2, 1), Activation="ELU"),
        merge("c", "b", "b", axis=2),
        link("Reshape", "d", **{"4D_Shape": sides(5, 2, 24, 0)}),
        link("Flatten", "e"),
        link("BatchNormalization", "f"),
        link("Dropout", "g", Rate=20),
        link("Activation", "h", Activation="softsign"),
        dense("dead", 7),
    ]
    found = imported(problem("h", chain, declared=[9, 6, 3], optimizer="RMSProp", Gamma=0.9, Inc=2))
    ((plan,), (each,)) = plans(found), found.values()
    assert [stage.gives for stage in plan.stages.values()][:5] == [
        (3, 6, 9),
        (4, 6, 5),
        (8, 6, 5),
        (24, 2, 5),
        (240,),
    ]
    assert plan.parameters == 4 * 3 * 3 * 2 + 2 * 240
    assert plan.network.optimizer.constants()["variance_momentum"] == 0.9
    assert all(word in " ".join(each.notes) for word in ("(dead)", "percentage", "'Inc'"))


@pytest.mark.parametrize(
    ("lists", "job", "parameters"),
    [
        (listed("Output-Action", 2) + "<Num-Action-Steps>3</Num-Action-Steps>", "q", 20 + 6 * 9),
        (listed("Output-Action", 2), "policy", 20 + 6 * 2),
        (listed("Input-Action", 2), "value", 30 + 6),
    ],
)
def test_the_later_format_gets_the_output_layer_that_its_runtime_adds(lists, job, parameters):
    layers = "<Layers><Num-Units>5</Num-Units><Activation>SoftPlus</Activation></Layers>"
    (plan,) = plans(imported(f"<RLSimion><Net>{listed('Input-State', 3)}{lists}{layers}</Net></RLSimion>"))
    assert (list(plan.outputs), plan.parameters) == ([job], parameters)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_same_experiment_saved_another_way_gives_the_same_file(encoding):
    assert imported(DQN) == imported(DQN.replace("\n", "\r\n").replace("relu", " ReLU "), encoding)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<a>\n<b>\n</a>", "line 3.*mismatched tag"),
        ('<a>\n<?xml version="1.0"?></a>', "line 2"),
        ('<!DOCTYPE a [<!ENTITY e "text">]><a>&e;</a>', "entities"),
        ("<a/>", "holds no network"),
        (" " * 5_000_001, "limit of 5,000,000 bytes"),
        (problem("z", [reading("a")]), "output refers to the link 'z'"),
        (problem("b", [merge("a", "b"), dense("b", 2)]), r"cycle.*'Merge' \(a\)"),
        (problem("a", [dense("a", 2)]), r"'Dense' \(a\) begins a chain"),
        (problem("b", [reading("a"), link("Pooling", "b")]), r"Unknown type of link 'Pooling' \(b\)"),
        (problem("b", [reading("a"), dense("b", "1,5")]), r"'Units' of link 'Dense' \(b\) is '1,5'"),
        (problem("b", [reading("a"), dense("b", 4e7)], declared=[9]), "the limit is 200,000,000"),
        (experiment(1, 1, a=problem("a", [reading("a")]), b=problem("z", [])), "network 2 of 2"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_experiment_is_explained_and_nothing_is_written(text, message):
    with pytest.raises(InputError, match=message):
        imported(text)
    assert not Path("out").exists()


def test_a_file_that_was_edited_is_not_overwritten():
    critic, actor = imported(DDPG)
    critic.unlink()
    actor.write_text("mine")
    with pytest.raises(InputError, match="exists, and differs"):
        imported(DDPG)
    assert (actor.read_text(), critic.exists()) == ("mine", False)
