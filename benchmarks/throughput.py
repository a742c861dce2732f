"""Steps a second on identical work: the Nature network at 84×84, and a batch of 32 every 4 steps."""

import sys
import tempfile
from contextlib import suppress
from statistics import median

from ledger import HERE, Ledger, timed

import sparring

WARM_UP, STEPS, PAIRS = 200, 800, 5
RECIPE = {
    "env": {"id": "PongNoFrameskip-v4", "copies": 4},
    "network": "nature",
    "algo": {
        **{"n_step": 1, "double": False, "dueling": False, "normalize": False, "epsilon": 0.05, "lr": 1e-4},
        **{"batch_size": 32, "train_every": 4, "target_period": 10_000},
        **{"replay_size": 10_000, "learning_starts": WARM_UP // 2},
    },
    "log_every": WARM_UP,
}


def our_speed():
    """Timed through the whole loop, with its metrics and plots."""
    seconds = {}

    def note(event):
        if event.kind == "metrics":
            seconds[event.steps] = event.seconds
        if WARM_UP + STEPS in seconds:  # before the last evaluation, which is no part of this
            raise KeyboardInterrupt

    with tempfile.TemporaryDirectory() as folder, suppress(KeyboardInterrupt):
        sparring.train(RECIPE, out=folder, callback=note, progress=False)
    return STEPS / (seconds[WARM_UP + STEPS] - seconds[WARM_UP])


def pair():
    ours, peer = our_speed(), timed(sys.executable, HERE / "peer.py", "speed", WARM_UP, STEPS)["speed"]
    return {"sparring": round(ours, 1), "stable_baselines3": round(peer, 1), "ratio": round(ours / peer, 2)}


if __name__ == "__main__":
    ledger = Ledger("throughput")
    rows = [ledger.row(f"pair {number}", pair) for number in range(PAIRS)]
    print(f"Median ratio: {median(row['ratio'] for row in rows)}")
