"""PPO's defaults for a game of two sides, which both learn."""

import math
from typing import Any

from sparring.algorithms.algorithm import Defaults, Task
from sparring.algorithms.config import RolloutConfig, linear_decay
from sparring.algorithms.spaces import is_plain
from sparring.core.spaces import is_information_state

# In multiply-adds of a forward pass: ten minutes of a core, and a step of a game in Python or OpenSpiel.
WORK, PYTHON_STEP, SPIEL_STEP = 7_500_000_000_000, 1_100_000, 370_000
SPIEL_NUMBER = 1000  # of a tensor, which comes as a list


def is_contest(task: Task) -> bool:
    """Large pictures and commands have defaults of their own."""
    return (task.spec.zero_sum or bool(task.spec.teams)) and is_plain(task.spec) and not task.has_data


def budget(task: Task) -> int:
    """A small game needs less: by the size of its information state, or else of its episodes."""
    if is_information_state(seen := task.spec.observation_space):
        size = math.prod(seen.shape or ())
        enough, overhead = 30_000 * size**2, SPIEL_STEP + SPIEL_NUMBER * size
    else:
        enough, overhead = max(400_000, 5000 * task.episode_steps**2), PYTHON_STEP
    work = (overhead + task.multiply_adds) * (2 if task.network.is_recurrent else 1)
    return min(enough, round(WORK // work, -5) or 100_000)


def defaults(task: Task, steps: int) -> Defaults:
    network, spec = task.network, task.spec
    algo: dict[str, Any] = RolloutConfig.sizes(steps // 5, rollout=4096, batch_size=512)
    algo |= {"epochs": 1, "gamma": 0.99, "trace_decay": 0.9, "value_weight": 1.0}
    if not spec.zero_sum:
        rate, entropy, own = 3e-3, linear_decay(0.03, steps, 0.1), dict[str, Any](epochs=2)
    elif spec.hidden_information:  # large steps would circle round the equilibrium
        rate, entropy = 7e-4, linear_decay(0.12, steps, 0.15)
        own = {"magnet_weight": 1.5, "magnet_steps": max(steps // 100, 1), "gamma": 1, "eval_temperature": 1}
    else:  # with less entropy, self-play would meet only its own lines of play
        rate, entropy = 4e-3, linear_decay(0.3, steps, 0.4)
        is_torso = network.role == "torso" and not network.outputs
        own = {"trace_decay": 0.7, "board_heads": True, "shared_torso": is_torso}
        own["negamax_share"] = 0.5 if spec.has_positions else 0
        # An agent that is in no hurry sets no traps, and lets weaker players hold on for a draw.
        own["gamma"] = round(min(max(1 - 3.4 / task.episode_steps, 0.9), 0.99), 3)
    algo |= own | {"lr": linear_decay(rate, steps, 0.01), "entropy_weight": entropy}
    if not network.optimizer:
        algo["optimizer"] = "muon"
    if network.is_recurrent:
        algo["sequence_length"] = 32
    return {"algo": algo, "env": {"copies": max(4, algo["rollout"] // (64 if network.is_recurrent else 16))}}
