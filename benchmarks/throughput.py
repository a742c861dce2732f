"""Steps a second against Stable-Baselines3, on identical work: Pong at 84×84 with the Nature network.

DQN makes an update of 32 every 4 steps. PPO makes 4 epochs of batches of 256 over 8 games × 128 steps.
Name `dqn` or `ppo` to run only that.
"""

import sys
from functools import partial
from statistics import median

from ledger import HERE, Ledger, timed, training_speed

PAIRS = 5
PLAIN_DQN = {
    **{"n_step": 1, "double": False, "dueling": False, "average_over": 0, "epsilon": 0.05},
    **{
        "batch_size": 32,
        "train_every": 4,
        "target_period": 10_000,
        "replay_size": 10_000,
        "learning_starts": 100,
    },
}
# For each algorithm: games, settings, steps of warming up, and steps timed.
WORK = {
    "dqn": (4, PLAIN_DQN, 200, 1000),
    "ppo": (8, {"rollout": 1024, "batch_size": 256, "epochs": 4}, 1536, 3072),
}


def our_speed(algo):
    copies, settings, *steps = WORK[algo]
    env = {"id": "PongNoFrameskip-v4", "copies": copies}
    algo = {"name": algo, "normalize": False, "lr": 1e-4, **settings}
    return training_speed({"env": env, "algo": algo, "network": "nature"}, *steps)


def pair(algo):
    ours, peer = our_speed(algo), timed(sys.executable, HERE / "peer.py", algo, *WORK[algo][2:])["speed"]
    return {"sparring": round(ours, 1), "stable_baselines3": round(peer, 1), "ratio": round(ours / peer, 2)}


if __name__ == "__main__":
    ledger = Ledger("throughput")
    for algo in sys.argv[1:] or WORK:
        rows = [ledger.row(f"{algo}, pair {number}", partial(pair, algo)) for number in range(PAIRS)]
        print(f"Median ratio: {median(row['ratio'] for row in rows)}")
