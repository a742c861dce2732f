"""The methods that learn from demonstrations and from their own play."""

import contextlib
from dataclasses import replace
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import torch
import toys
from gymnasium.wrappers import TransformReward
from tools import learning_state, rows, stop_at, train, weights

import sparring
from sparring import InputError
from sparring.agents.agent import Agent
from sparring.algorithms.catalogue import ALGORITHMS
from sparring.algorithms.imitation.asymmetric_critic import paid_so_far
from sparring.algorithms.imitation.bc_ppo import BCPPOConfig
from sparring.datasets.subtasks import Subtasks
from sparring.ops.losses import margin_loss
from sparring.training.checkpoints import Checkpoints
from sparring.training.resolving import resolve
from sparring.training.written import WrittenRecipe

DOOR = "sparring/KeyDoor-v0"
CLONING = ["bc-ppo", "dqfd", "hdqfd", "options", "mlsh"]
ADVERSARIAL = ["gail", "airl", "airl-sac"]
SMALL = {"links": [{"type": "flatten"}, {"type": "dense", "units": 64, "activation": "relu"}]}


class Leftward(Agent):
    kind = "bot"

    def choose(self, turn, hidden, rng):
        return np.zeros(len(turn), int), None, None


def guessing():
    return toys.Huge(False)


@pytest.fixture(scope="module")
def door(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("door")):
        return sparring.record("bot:locksmith", env=DOOR, episodes=200, out="data")


def quickly(data, algo, steps, settings=(), **keywords):
    hurried = {"clone_lr": 1e-2, "clone_batch_size": 128, "batch_size": 128, "train_every": 16, "tau": 0.3}
    chosen = hurried | dict(settings)
    fields = ALGORITHMS[algo].Config.model_fields
    overrides = {f"algo.{key}": value for key, value in chosen.items() if key in fields}
    overrides |= keywords.pop("overrides", {})
    return train(data=data, algo=algo, steps=steps, network=SMALL, overrides=overrides, **keywords)


def test_none_is_left_out():
    playing = {name for name, each in ALGORITHMS.items() if each.learns_from_data and each.plays}
    assert playing == {*CLONING, *ADVERSARIAL}


def test_the_margin_is_over_legal_rivals_and_vanishes_once_it_is_won():
    q, action = torch.tensor([[1.0, 3.0, 2.5]] * 3), torch.tensor([0, 1, 1])
    legal = torch.tensor([[1, 1, 1], [1, 1, 1], [1, 1, 0]], dtype=torch.bool)
    assert margin_loss(q, action, legal, 0.8).tolist() == pytest.approx([2.8, 0.3, 0])
    softly = torch.nn.functional.cross_entropy(
        q.masked_fill(~legal, -torch.inf) / 0.5, action, reduction="none"
    )
    assert margin_loss(q, action, legal, 0, softness=0.5).tolist() == pytest.approx(0.5 * softly, abs=1e-6)


def test_subtasks_come_from_what_the_inventory_gains(door):
    found = Subtasks(door.flat, ["treasure", "key"])
    assert found.chain == (("key", 1), ("treasure", 1))
    (episode,) = door.read([0])
    has_key = episode.observations["inventory"]["key"][:-1]
    assert found.served[: len(episode)].tolist() == (1 - has_key).tolist()
    assert np.flatnonzero(found.ends[: len(episode)]).tolist() == [has_key.argmax() - 1, len(episode) - 1]


def test_the_door_is_never_opened_by_chance_and_always_by_its_bot(door):
    assert sparring.evaluate("random", env=DOOR, episodes=300).mean == 0
    assert door.flat.episodes["return"].min() == 1


@pytest.mark.parametrize("algo", CLONING)
def test_it_opens_the_door_with_no_game_steps_and_still_does_after_some(door, algo):
    run = quickly(door, algo, 0, {"clone_steps": 50_000})
    assert run.steps == 0 and sparring.evaluate(run.path, episodes=40).mean >= 0.85
    more = quickly(door, algo, 600, init=run.path)
    assert weights(more) != weights(run) and sparring.evaluate(more.path, episodes=40).mean >= 0.8


@pytest.mark.parametrize(
    ("algo", "settings"),
    [*((each, {}) for each in CLONING + ADVERSARIAL), ("bc-ppo", {"shared_torso": False})],
)
def test_an_interrupted_run_ends_as_an_unbroken_one_does(door, algo, settings):
    given = {"settings": {"clone_steps": 256, "replay_size": 1000} | settings, "overrides": {"log_every": 1}}
    with pytest.raises(KeyboardInterrupt):
        quickly(door, algo, 320, **given, out="broken", callback=stop_at(128))
    with pytest.raises(KeyboardInterrupt):
        stop = stop_at(208)
        sparring.resume(
            "broken", progress=False, callback=lambda event: event.phase == "play" and stop(event)
        )
    unbroken = quickly(door, algo, 320, **given)
    assert learning_state(sparring.resume("broken", progress=False)) == learning_state(unbroken)


@pytest.mark.parametrize("algo", ["bc-ppo", "ppo"])
def test_play_mends_the_values_of_a_clone_of_episodes_that_were_all_cut_short(algo):
    def paying(truncates):
        return lambda: toys.Counter((1, 1, 1), truncates)

    data = sparring.record("random", env=paying(True), episodes=20, out="data")
    clone = quickly(data, "bc", 40_000, {"lr": 0.1}, env=paying(False))
    start = np.zeros(1, np.float32)
    assert sparring.load(clone.path).value(start) > 30
    run = quickly(None, algo, 1000, {"shared_torso": True}, env=paying(False), init=clone.path)
    assert sparring.load(run.path).value(start) == pytest.approx(3, abs=1)


def test_own_play_never_replaces_a_demonstration():
    data = sparring.record("random", env=guessing, episodes=20, out="data")
    before = {path: path.read_bytes() for path in data.path.rglob("*") if path.is_file()}
    run = quickly(data, "dqfd", 800, {"clone_steps": 256, "replay_size": 200}, env=guessing)
    assert float(rows(run)[-1]["shown_share"]) > 0.1
    assert {path: path.read_bytes() for path in before} == before


def test_hdqfd_forgets_on_its_schedule(door):
    share = {"start": 1, "end": 0, "steps": 160}
    run = quickly(door, "hdqfd", 320, {"clone_steps": 256, "shown_share": share}, overrides={"log_every": 80})
    shares = [float(row["shown_share"]) for row in rows(run) if row["shown_share"]]
    assert shares == sorted(shares, reverse=True) and shares[0] > 0.7 and shares[-1] == 0


@pytest.mark.parametrize("algo", ADVERSARIAL)
def test_an_imitator_of_falling_falls_early_too_whatever_the_game_pays(algo):
    data = sparring.record(Leftward, env="CartPole-v1", episodes=20, out="data")
    run = quickly(data, algo, 4000, {"lr": 3e-3})
    assert sparring.evaluate(f"{run.path}@temperature=1").mean < 14  # at random it is 22


@pytest.mark.parametrize("algo", ADVERSARIAL)
def test_it_never_reads_the_games_reward(algo):
    def paying(factor):
        return lambda: TransformReward(gymnasium.make("CartPole-v1"), lambda reward: factor * reward)

    data = sparring.record("random", env="CartPole-v1", episodes=3, out="data")
    assert len({weights(quickly(data, algo, 256, env=paying(factor))) for factor in (1, -3)}) == 1


def test_airl_with_sac_clones_first_and_keeps_the_clones_statistics():
    data = sparring.record(Leftward, env="CartPole-v1", episodes=20, out="data")
    settings = {"clone_steps": 10_000, "clone_weight": 1, "learning_starts": 0}
    clone, played = (quickly(data, "airl-sac", steps, settings) for steps in (0, 400))
    assert sparring.evaluate(f"{clone.path}@temperature=1").mean < 11
    assert weights(clone) != weights(played)
    assert all(map(torch.equal, *(each.agent.actor.buffers() for each in (clone, played))))


@pytest.mark.parametrize(("algo", "depends"), [("airl", True), ("airl-sac", False)])
def test_the_reward_pays_for_entropy_unless_sac_does(algo, depends):
    found = []

    class Asked(ALGORITHMS[algo]):
        def __init__(self, config, setup):
            super().__init__(config, setup)
            steps = self.discriminator.shown(16)
            for bias in (0, 2):
                self.agent.actor.head.bias.data[0] = bias
                found.append(self.discriminator.reward(steps).tolist())

    train(data=sparring.record("random", env="CartPole-v1", episodes=3, out="data"), algo=Asked, steps=8)
    assert (found[0] != found[1]) == depends


def test_ppo_from_a_clone_warms_its_critic_first_and_then_leaves_the_clone_as_far_as_the_pull_allows():
    data = sparring.record("random", env=guessing, episodes=200, out="data")
    clone = train(data=data, env=guessing, algo="bc", steps=2000, network=SMALL)

    def refined(**settings):
        overrides = {f"algo.{key}": value for key, value in (settings | {"lr": 3e-3}).items()}
        return train(env=guessing, algo="ppo", init=clone.path, steps=1000, overrides=overrides)

    before, warmed = clone.agent, refined(warm_up=2000).agent
    assert all(map(torch.equal, *(each.actor.state_dict().values() for each in (before, warmed))))
    assert not all(map(torch.equal, *(each.critic.head.parameters() for each in (before, warmed))))
    loose, tight = (
        sparring.evaluate(
            f"{refined(warm_up=0, pull=pull).path}@temperature=1", env=guessing, episodes=200
        ).mean
        for pull in (0.01, 30)
    )
    assert loose > 9000 and tight < 6500  # the clone guesses, and gets 5,000


@pytest.mark.parametrize(("squash", "value"), [(False, 5000), (True, 0)])
def test_the_clones_values_are_kept_only_for_the_same_rewards(squash, value):
    data = sparring.record("random", env=guessing, episodes=200, out="data")
    run = quickly(data, "bc-ppo", 8, {"clone_steps": 1000, "squash_rewards": squash}, env=guessing)
    assert run.agent.value([5100]) == pytest.approx(value, rel=0.3)


def test_data_and_a_game_are_enough_to_clone_and_then_to_improve():
    data = sparring.record("random", env=guessing, episodes=200, out="data")
    phases = []
    train(
        data=data, env=guessing, steps=64, callback=lambda event: phases.append((event.phase, event.planned))
    )
    assert [*dict.fromkeys(phases)] == [("clone", 100_000), ("play", 64)]


@pytest.mark.parametrize(
    ("given", "algo"),
    [
        ({}, "iql"),
        ({"env": "CartPole-v1"}, "bc-ppo"),
        ({"env": "CartPole-v1", "network": "mlp+memory"}, "bc"),
        ({"algo": {"rollout": 4}}, "bc"),
        ({"env": "CartPole-v1", "algo": {"conditioned": False}}, "iql"),
    ],
)
def test_the_default_for_data_is_the_best_that_fits(given, algo):
    data = sparring.record("random", env="CartPole-v1", episodes=3, out="data")
    assert resolve(WrittenRecipe.of({"data": str(data.path), **given})).algo_name == algo


def test_a_run_that_play_has_made_worse_ends_with_its_clone(door, caplog):
    class Perverse(ALGORITHMS["bc-ppo"]):
        def observe(self, experience, clock):
            super().observe(replace(experience, reward=-experience.reward), clock)

    settings = {"clone_steps": 30_000, "clone_lr": 1e-2, "clone_batch_size": 128, "lr": 0.03, "pull": 0}
    given = {"data": door, "algo": Perverse, "network": SMALL}
    given["overrides"] = {"eval.episodes": 20, **{f"algo.{key}": value for key, value in settings.items()}}
    clone, run = train(**given, steps=0), train(**given, steps=2000)
    assert float(rows(run)[-1]["eval_score"]) < 0.5 < run.score and "did not clearly improve" in caplog.text
    assert weights(run) == weights(clone) == weights(sparring.resume(run, progress=False))
    assert sparring.evaluate(run.path / "played").mean < 0.5


def test_a_finished_run_keeps_its_agent_when_it_is_resumed(door, monkeypatch):
    monkeypatch.setattr("sparring.training.final_checks.is_no_worse", lambda *_: True)
    before = weights(run := quickly(door, "bc-ppo", 256, {"clone_steps": 256}))
    monkeypatch.setattr("sparring.training.final_checks.is_no_worse", lambda *_: False)
    assert weights(sparring.resume(run, progress=False)) == before


def test_what_a_method_lacks_is_said_before_it_starts(door):
    pole = sparring.record("random", env="CartPole-v1", episodes=2, out="pole")
    for algo in (*CLONING, *ADVERSARIAL):
        with pytest.raises(InputError, match="Give it a data set"):
            train(env=DOOR, algo=algo)
    for algo in ("hdqfd", "options"):
        with pytest.raises(InputError, match="needs an inventory"):
            train(data=pole, algo=algo)
    with pytest.raises(InputError, match="learn nothing"):
        train(data=pole, algo="gail", steps=0)
    with pytest.raises(InputError, match="gain no item"):
        train(data=sparring.record(Leftward, env=DOOR, episodes=30, out="lost"), algo="options")


def test_with_no_game_a_hierarchy_is_cloned_and_scored_on_held_out_steps():
    data = sparring.dataset(np.arange(400) % 2, np.arange(400) % 2, episodes=np.arange(400) // 10)
    assert quickly(data, "mlsh", 0, {"clone_steps": 4000}).score == 1
    for algo, steps in (("mlsh", 100), ("dqfd", 0)):
        with pytest.raises(InputError, match="--env"):
            quickly(data, algo, steps)


def test_dqfd_refuses_demonstrated_actions_that_it_may_not_play(door):
    with pytest.raises(InputError, match=r"has the actions .*2.*leaves out"):
        quickly(door, "dqfd", 0, {"actions": [0, 1]})


def test_dqfd_pretrains_for_all_its_steps(door):
    run = quickly(door, "dqfd", 0, {"clone_steps": 640, "batch_size": 64})
    steps = Checkpoints(run.path / "checkpoint").load()["algorithm"]["learner"]["optimiser"]["moments"][0][2]
    assert steps == 10


def test_ppo_from_a_clone_takes_a_whole_network_but_no_recurrent_one():
    data = sparring.record("random", env="CartPole-v1", episodes=3, out="data")
    ends = {
        name: {"from": "stem", "links": [{"type": "dense", "units": units}]}
        for name, units in (("a", 2), ("b", 1))
    }
    network = {
        "role": "whole",
        "chains": {"stem": SMALL["links"], **ends},
        "outputs": {"policy": "a", "value": "b"},
    }
    run = train(data=data, algo="bc-ppo", network=network, steps=128, overrides={"algo.clone_steps": 256})
    assert 128 <= run.steps < 128 + 8
    with pytest.raises(InputError, match="is recurrent"):
        train(env="CartPole-v1", algo="ppo", init=train(data=data, network="lstm", steps=64).path)


def test_what_an_episode_has_paid_is_carried_over_rollouts_and_not_over_episodes():
    carried = np.zeros((2, 2), np.float32)

    def paid(stream, first, reward):
        rollout = SimpleNamespace(
            stream=np.array(stream), first=np.array(first, bool), reward=np.expm1(reward)
        )
        return [each.tolist() for each in paid_so_far(rollout, carried)]

    assert paid([0, 1, 0], [1, 1, 0], [2, 0, 3]) == [[[0, 0], [0, 0], [1, 2]], [[1, 2], [0, 0], [2, 5]]]
    assert paid([0, 0], [0, 1], [0, 1]) == [[[2, 5], [0, 0]], [[2, 5], [1, 1]]]


class PaysOnce(gymnasium.Env):
    """Of its four steps, which all look alike, one at random pays 1."""

    observation_space, action_space = gymnasium.spaces.Box(0, 1, (1,)), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left, self.prize = 4, self.np_random.integers(4)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.left -= 1
        return np.zeros(1, np.float32), float(self.left == self.prize), self.left == 0, False, {}


def test_the_asymmetric_critic_knows_that_a_prize_has_been_paid():
    seen = []

    class Watched(ALGORITHMS["bc-ppo"].Inner):
        def columns(self, rollout, clock):
            seen.append(rollout)
            return super().columns(rollout, clock)

    class Watching(ALGORITHMS["bc-ppo"]):
        Inner = Watched

    data = sparring.record("random", env=PaysOnce, episodes=50, out="data")
    settings = {"clone_steps": 256, "shared_torso": False, "gamma": 1, "critic_lr": 3e-3, "rollout": 256}
    overrides = {f"algo.{key}": value for key, value in settings.items()}
    train(data=data, env=PaysOnce, algo=Watching, network=SMALL, steps=5000, overrides=overrides)
    last = seen[-1]
    assert last.extras["value"][last.first] == pytest.approx(1, abs=0.15)
    assert last.extras["next_value"][(last.reward > 0) & ~last.terminated] == pytest.approx(0, abs=0.15)


def test_a_power_shrinks_rewards_and_keeps_their_sign():
    config = BCPPOConfig.read({"lr": 1, "rollout": 8, "batch_size": 8, "warm_up": 0, "reward_power": 0.5})
    assert config.shaped_reward(np.array([-4.0, 0, 1024]), 0).tolist() == [-2, 0, 32]
