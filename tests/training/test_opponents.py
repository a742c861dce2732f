"""Training with given agents and past selves."""

from collections import Counter

import numpy as np
import pytest
import zoos
from tools import rows, stop_at, train, weights

import sparring
from sparring.agents.own_bot import OwnBot
from sparring.agents.players import at_game, known_agent
from sparring.buffers.collector import Collector
from sparring.envs.zoo import ZooVectorEnv
from sparring.training.opponents import Opponents
from sparring.training.written import PoolSettings

ALONE = {"size": 0, "self_play": 0}


def perfect(observation):
    return max(observation["observation"] % 3 - 1, 0)


def timid(observation):
    return 0


def played(bots, copies, ticks):
    game = ZooVectorEnv(zoos.Nim, "Nim", copies)
    given = {name: OwnBot(game.spec, name, bot) for name, bot in bots.items()}
    opponents = Opponents(game, given, PoolSettings.read(ALONE), 0)
    collector, policy = Collector(opponents, 0), at_game(known_agent(timid, None), game.spec, "Nim")
    return opponents, [collector.send(policy) or collector.recv() for _ in range(ticks)]


@pytest.mark.parametrize("copies", [1, 3])
def test_the_learner_gets_its_own_transitions_and_results_alone(copies):
    _, ticks = played({"timid": timid}, copies, 80)
    seen = Counter()
    for steps in (tick.experience for tick in ticks):
        stones = (each["observation"].tolist() for each in (steps.observation, steps.next_observation))
        seen.update(zip(*stones, steps.reward.tolist(), steps.terminated.tolist(), strict=True))
    first, second = {(7, 5, 0, 0), (5, 3, 0, 0), (3, 1, 0, 0), (1, 0, 1, 1)}, {(6, 4, 0, 0), (4, 2, 0, 0)}
    assert {*seen} == first | second | {(2, 0, -1, 1)}
    assert Counter(score for tick in ticks for score in tick.scores) == {
        1: seen[1, 0, 1, 1],
        -1: seen[2, 0, -1, 1],
    }
    assert sum(tick.steps for tick in ticks) - seen.total() <= copies


def test_one_that_it_loses_to_is_drawn_more_often():
    met = Counter()

    def counted(bot):
        return lambda seen: met.update([bot] * int(seen["observation"] >= 6)) or bot(seen)

    opponents, _ = played({"timid": counted(timid), "perfect": counted(perfect)}, 8, 500)
    found = opponents.metrics()
    assert found["win_rate_perfect"] < 0.05 < 0.35 < found["win_rate_timid"]
    assert met[perfect] > 2 * met[timid]


def test_it_learns_to_beat_a_bot():
    run = train(env=zoos.Nim, algo="ppo", with_=[timid, "random"], steps=4000)
    last = rows(run)[-1]
    assert (run.score, run.result.opponent) == (1, "<timid>")
    assert float(last["rating"]) > 0 and float(last["win_rate_<timid>"]) > 0.6


@pytest.mark.parametrize(
    ("game", "algo", "network", "other"),
    [
        (zoos.Nim, "dqn", "lstm", timid),
        (zoos.Relay, "ppo", None, "random@seat=caller"),
        ("openspiel/tic_tac_toe", "ppo", None, "bot:mcts-5"),
    ],
)
def test_it_resumes_exactly(game, algo, network, other):
    overrides = {"log_every": 20, "pool": {"size": 2, "every": 50}, "eval.random": False}
    settings = {"env": game, "algo": algo, "network": network, "with_": other, "overrides": overrides}
    whole = train(**settings, steps=300)
    with pytest.raises(KeyboardInterrupt):
        train(**settings, steps=300, out="broken", callback=stop_at(160))
    if callable(other):
        with pytest.raises(sparring.InputError, match="Pass it again, as with_="):
            sparring.resume("broken", env=game)
    resumed = sparring.resume("broken", env=game, with_=other, progress=False)
    assert (weights(resumed), rows(resumed)) == (weights(whole), rows(whole))


def test_a_past_self_stays_as_it_was():
    agent, game = train(env=zoos.Nim, algo="ppo", steps=8).agent, ZooVectorEnv(zoos.Nim, "Nim", 1)
    opponents = Opponents(game, {}, PoolSettings.read({"size": 2, "every": 10}), 0)
    name, weight = next(iter(agent.module.named_parameters()))
    for steps in range(25):
        weight.data.fill_(steps)
        opponents.follow(agent, steps)
    assert [np.unique(each[name]).item() for each in opponents.pool_state()["selves"]] == [20, 10]


@pytest.mark.parametrize(
    ("game", "algo", "said"), [("CartPole-v1", "ppo", "one seat"), (zoos.Nim, "async-q", "cannot train with")]
)
def test_what_cannot_be_is_refused(game, algo, said):
    with pytest.raises(sparring.InputError, match=said):
        train(env=game, algo=algo, with_="random", steps=10)
