"""A run that is given only a game: what it finds out, how long it goes on, and what it says of itself."""

import json
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from tools import command, stop_at, train, weights

import sparring
from sparring.agents.pink_noise import CORRELATIONS, PinkSampler
from sparring.algorithms.novelty import CALIBRATION_STEPS, NoveltyBonus
from sparring.buffers.collector import PolicyRunner
from sparring.core.types import EnvSpec, Experience, Turn
from sparring.envs.config import EnvConfig
from sparring.ops.schedules import Schedule
from sparring.training.folder import read_recipe
from sparring.training.games import Games
from sparring.training.probe import Probe
from sparring.training.resolving import resolve
from sparring.training.verdict import has_levelled_off
from sparring.training.written import WrittenRecipe


class Recall(gymnasium.Env):
    """The last step pays for naming a bit, which only the first step shows unless it `stays`."""

    observation_space, action_space = Box(-1, 1, (2,)), Discrete(2)

    def __init__(self, length=20, stays=False, pays_anyhow=False):
        self.length, self.stays, self.pays_anyhow = length, stays, pays_anyhow

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.bit, self.time = self.np_random.integers(2), 0
        return self.seen(), {}

    def seen(self):
        return np.float32([(2 * self.bit - 1) * (self.stays or not self.time), self.time / self.length])

    def step(self, action):
        self.time += 1
        is_right = self.bit if self.pays_anyhow else action == self.bit
        return self.seen(), float(is_right and self.time == self.length), self.time == self.length, False, {}


class Ladder(gymnasium.Env):
    """Each rung has one action of three that climbs, and the others fall two rungs. Only the top pays."""

    observation_space, action_space = Discrete(13), Discrete(3)

    def reset(self, *, seed=None, options=None):
        self.rung = self.time = 0
        return 0, {}

    def step(self, action):
        self.rung, self.time = (
            self.rung + 1 if action == self.rung**2 % 3 else max(self.rung - 2, 0),
            self.time + 1,
        )
        return self.rung, float(self.rung == 12), self.rung == 12, self.time == 20, {}


class Fetch(gymnasium.Env):
    """Step towards the coin, 2, which lies in a line with the player, 1."""

    observation_space, action_space = Box(0, 2, (7, 7), np.uint8), Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        player, self.way = self.np_random.integers(1, 6, 2), self.np_random.integers(4)
        self.grid = np.zeros((7, 7), np.uint8)
        self.grid[*player], self.grid[*(player + [(0, 1), (1, 0), (0, -1), (-1, 0)][self.way])] = 1, 2
        return self.grid, {}

    def step(self, action):
        return self.grid, float(action == self.way), True, False, {}


def probe(game):
    return Probe.of(EnvConfig.of(game), Games(game if callable(game) else None, 0))


def positions_only():
    space = Box(-9, 9, (2,))
    return gymnasium.wrappers.TransformObservation(
        gymnasium.make("CartPole-v1"), lambda seen: seen[::2], space
    )


@pytest.mark.parametrize(
    ("game", "needs_memory", "is_sparse"),
    [
        (Recall, True, False),
        (partial(Recall, stays=True), False, False),
        (positions_only, True, False),
        ("CartPole-v1", False, False),
        ("Pendulum-v1", False, False),
        ("Blackjack-v1", False, False),
        ("MountainCarContinuous-v0", False, True),
        (Ladder, False, True),
    ],
)
def test_random_play_shows_what_a_game_needs(game, needs_memory, is_sparse):
    found = probe(game)
    assert (bool(found.need_for_memory), found.is_sparse) == (needs_memory, is_sparse)


def test_a_bit_is_remembered_unasked_for_longer_than_twenty_steps():
    run = train(
        env=partial(Recall, 24), steps=40_000, until=1, overrides={"eval.every": 2000, "eval.episodes": 30}
    )
    assert run.agent.config.network.name == "mlp+memory" and run.score == 1


def test_dqn_remembers_it_too():
    overrides = {"eval.every": 1000, "eval.episodes": 30}
    assert train(env=Recall, algo="dqn", steps=30_000, until=1, overrides=overrides).score == 1


def test_a_grid_of_codes_is_learned_cloned_and_exported(caplog):
    caplog.set_level("INFO", "sparring")
    run = train(env=Fetch, steps=2000, overrides={"eval.episodes": 50})
    assert run.score == 1 and "7×7 grid of the categories 0 to 2, seen from" in caplog.text
    game = Fetch()
    grids, ways = zip(*((game.reset(seed=seed)[0], game.way) for seed in range(40)), strict=True)
    clone = train(data=sparring.dataset(np.array(grids), np.array(ways)).path, steps=4000)
    assert sparring.evaluate(clone, env=Fetch, episodes=50).mean == 1  # in places that its log never had
    session = pytest.importorskip("onnxruntime").InferenceSession(sparring.export(run, out="it.onnx"))
    assert session.run(None, {"observation": np.float32(grids)})[0].tolist() == [*ways]


def test_novelty_finds_a_reward_that_dithering_does_not_and_resumes_exactly():
    settings = {"env": Ladder, "algo": "ppo", "steps": 30_000}
    assert train(**settings, overrides={"algo.novelty": 0}).score == 0
    whole = train(**settings)
    assert whole.score == 1
    with pytest.raises(KeyboardInterrupt):
        train(**settings, out="broken", callback=stop_at(3000))
    assert weights(sparring.resume("broken", env=Ladder, progress=False)) == weights(whole)


def test_the_bonus_is_for_first_visits_and_fades_with_counts_and_rewards():
    novelty = NoveltyBonus(EnvSpec(Discrete(9), Discrete(2)), Schedule.read(1.0))

    def bonus(place, ends=False, reward=0.0):
        one, flag = np.zeros(1, int), np.array([ends])
        step = Experience(one, flag, one, None, one, None, one + reward, one + place, None, flag, flag, one)
        return novelty.added_to(step, 0).reward.item() - reward

    assert {bonus(0) for _ in range(CALIBRATION_STEPS)} == {0}
    assert [bonus(1), bonus(1), bonus(2, ends=True), bonus(1)] == pytest.approx([1, 0, 1, 2**-0.5])
    bonus(2, ends=True, reward=1.0)
    assert 0 < sum(bonus(place) for place in range(10, 110)) < 1  # wandering on must pay less than winning
    for _ in range(300):
        bonus(2, ends=True, reward=1.0)
    assert bonus(3) < 1e-4


def test_pink_noise_holds_a_course_but_leaves_each_action_as_likely():
    run = train(env="Pendulum-v1", steps=4)
    sampler, runner = PinkSampler(run.agent, uniform=True), PolicyRunner(2000, 0)
    turns = (
        Turn(np.arange(2000), np.full(2000, not time), np.zeros((2000, 3), np.float32)) for time in range(11)
    )
    first, *_, last = (runner.act(sampler, turn)[0].ravel() / 2 for turn in turns)
    assert read_recipe(run.path).algo["noise"] == "pink" and last.var() == pytest.approx(1 / 3, abs=0.03)
    assert np.corrcoef(first, last)[0, 1] == pytest.approx(np.mean(CORRELATIONS**10), abs=0.06)


def test_with_no_budget_it_stops_once_level_and_at_the_same_step_each_time():
    runs = [
        train(env=partial(Recall, 1), overrides={"log_every": 1000, "eval.episodes": 20}) for _ in range(2)
    ]
    assert runs[0].steps < 40_000 and weights(runs[0]) == weights(runs[1])
    assert runs[0].verdict.better_than_random and "levelled off" in runs[0].verdict.advice
    more = runs[0].steps + 3000
    assert sparring.resume(runs[0], env=partial(Recall, 1), steps=more, progress=False).steps >= more


@pytest.mark.parametrize(
    ("scores", "is_level"),
    [([9] * 12, True), ([9] * 11, False), (range(40), False), ([1] * 40, False), ([9] * 32 + [5] * 8, False)],
)
def test_level_is_neither_rising_nor_falling_nor_random(scores, is_level):
    assert has_levelled_off([{"train_score": score} for score in scores], 1) == is_level


def test_a_run_does_not_stop_while_it_only_wins_by_exploring_or_still_creeps_up():
    level = [{"train_score": 9}] * 12
    assert has_levelled_off([*level, {"eval_low": 7, "eval_high": 9}], 1)
    assert not has_levelled_off([*level, {"eval_low": 1, "eval_high": 2}], 1)
    assert not has_levelled_off([{"train_score": score} for score in range(40)], -1e4)


def test_steady_evaluations_end_a_run_whose_training_scores_are_noisy():
    noisy, perfect = [{"train_score": score} for score in [7, 9] * 6], {"eval_low": 10, "eval_high": 10}
    assert [has_levelled_off(noisy + [perfect] * count, 1) for count in (2, 3)] == [False, True]


def test_a_table_that_is_never_rewarded_at_random_tries_what_it_has_tried_least():
    assert train(env=Ladder, steps=30_000).score == 1
    assert train(env=Ladder, steps=30_000, overrides={"algo.initial_value": 0}).score == 0


@pytest.mark.parametrize("seed", range(4))
def test_rewards_that_ignore_the_actions_are_no_better_than_random(seed, caplog):
    run = train(
        env=partial(Recall, 2, pays_anyhow=True), steps=600, seed=seed, overrides={"eval.episodes": 20}
    )
    assert run.report()["better_than_random"] is False and "no better than random" in str(run)
    assert "do not depend on the actions" in caplog.text and "+memory" in caplog.text


def test_minutes_alone_become_steps_that_the_schedules_follow(monkeypatch):
    monkeypatch.setattr("sparring.training.planning._speed", lambda *_: 2)
    recipe = read_recipe(train(env="CartPole-v1", minutes=10).path)
    assert (recipe.steps, recipe.algo["lr"]["steps"], recipe.minutes) == (1000, 1000, 10)


def test_a_slow_game_gets_fewer_steps(monkeypatch):
    monkeypatch.setattr(
        "numpy.median", lambda values, **_: 1.0 if isinstance(values, list) else np.quantile(values, 0.5)
    )
    assert read_recipe(train(env="CartPole-v1").path).steps == 400_000 // 1024


def test_check_reports_values_outside_their_space_and_a_seed_that_does_not_repeat():
    class Careless(Recall):
        def seen(self):
            return np.float32([np.random.rand(), self.time / 10])  # noqa: NPY002

    report = sparring.check(Careless)
    assert not report.seed_repeats and report.outside_space[0].startswith("observation held 1.1, at [1]")
    assert report.rewarded_episodes == pytest.approx(0.5, abs=0.1)
    fine = json.loads(command("check", "--env", "CartPole-v1", "--json").stdout)
    assert (fine["seed_repeats"], fine["outside_space"], fine["algorithm"]) == (True, [], "ppo")


@pytest.mark.parametrize(
    ("env", "network", "n_step"), [("Hopper-v5", "mlp", 2), ("HalfCheetah-v5", "wide", 1)]
)
def test_a_body_of_many_joints_gets_a_wider_actor_and_more_updates(env, network, n_step):
    recipe = resolve(WrittenRecipe.of(None, {"probe": False}, env=env))
    assert (recipe.network.name, recipe.algo["n_step"]) == (network, n_step)
    assert (recipe.algo["train_every"] < 1) == (network == "wide")


@pytest.mark.parametrize(
    ("env", "given", "expected"),
    [
        ("Hopper-v5", {}, (8, 5, 1)),
        ("HalfCheetah-v5", {"threads": 2}, (8, 1, 0)),
        ("Hopper-v5", {"env.wrappers": "gymnasium.wrappers:RecordEpisodeStatistics"}, (8, 5, 0)),
        ("Hopper-v5", {"steps": 100_000}, (1, 2, 0)),
        ("Hopper-v5", {"steps": 1_000_000}, (8, 5, 1)),
        ("Hopper-v5", {"algo.train_every": 2}, (2, 2, 0)),
    ],
)
def test_a_body_spends_steps_unless_few_are_named(env, given, expected, monkeypatch):
    monkeypatch.setattr("sparring.networks.compute.cores", lambda: 2)
    monkeypatch.setattr("sparring.training.resolving.CHEAP_STEP_SECONDS", 10)
    recipe = resolve(WrittenRecipe.of(None, given, env=env))
    assert (recipe.algo["train_every"], recipe.algo["n_step"], recipe.env.workers) == expected
    assert (recipe.steps > 100_000) == (expected[0] == 8)


def test_a_slow_body_makes_the_most_of_each_step(monkeypatch):
    monkeypatch.setattr("sparring.training.resolving.CHEAP_STEP_SECONDS", 0)
    recipe = resolve(WrittenRecipe.of(None, {}, env="Hopper-v5"))
    assert (recipe.steps, recipe.algo["train_every"]) == (50_000, 1)
