"""From the name of an algorithm to its class."""

from sparring.algorithms.algorithm import Algorithm
from sparring.algorithms.value.dqn import DQN
from sparring.algorithms.value.tabular import QLearning, Sarsa
from sparring.core.errors import InputError, unknown
from sparring.core.imports import find_own

ALGORITHMS: dict[str, type[Algorithm]] = {"q-learning": QLearning, "sarsa": Sarsa, "dqn": DQN}


def find_algorithm(name: str) -> type[Algorithm]:
    """A built-in one, or a user's own as `module:Class`."""
    if name.lower() in ALGORITHMS:
        return ALGORITHMS[name.lower()]
    if ":" not in name:
        raise unknown("algorithm", name, ALGORITHMS)
    found = find_own(name)
    if not (isinstance(found, type) and issubclass(found, Algorithm)):
        raise InputError(f"{name} is not a subclass of sparring.algorithms.algorithm.Algorithm.")
    return found
