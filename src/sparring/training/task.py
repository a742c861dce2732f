"""What a run finds out about its game, its data and its network, for its algorithm's defaults."""

from dataclasses import replace

import numpy as np

from sparring.algorithms import catalogue
from sparring.algorithms.algorithm import Algorithm, Task
from sparring.algorithms.spaces import is_plain, usual_network
from sparring.core.types import EnvSpec
from sparring.datasets.dataset import Dataset
from sparring.networks.fitting import FITTED, fitted
from sparring.networks.spec.description import Network
from sparring.training.inputs import RunInputs
from sparring.training.machine import multiply_adds
from sparring.training.reading import reading_in_words
from sparring.training.written import WrittenRecipe

EPOCHS, LEAST_STEPS, MOST_STEPS = 20, 100_000, 2_000_000  # of an offline run that names no steps
LONG_EPISODE, SELDOM, SAMPLED_REWARDS = 200, 0.05, 50_000  # steps on average, and the share that is rewarded


def task_of(recipe: WrittenRecipe, algorithm: type[Algorithm], spec: EnvSpec, inputs: RunInputs) -> Task:
    role = spec.each_role[0]
    entry = catalogue.find_entry(recipe.algo_name)
    own = entry.defaults(role, recipe.steps or LEAST_STEPS).get("network")
    inherited = inputs.start and inputs.start.config.get("network")
    if inherited and bool(inherited.get("table")) != algorithm.tabular:
        inherited = None
    if named := recipe.network or inherited or own:
        network = Network.named(named)
        if network.categories == "auto" or network.has(*FITTED):
            network = fitted(network, role.observation_space, inputs.observations(recipe))
    else:
        columns = inputs.data.schema.observation_names if inputs.data else None
        network = usual_network(spec, inputs.observations(recipe), columns, entry.picture_network)
        need = need_for_memory(recipe, spec, inputs) if algorithm.trains_memory else None
        network = network.with_memory() if need else network
        if said := reading_in_words(network, role.observation_space, need):
            inputs.say(f"{said} --network chooses otherwise: mlp takes the numbers as they are.")
    catalogue.check_network(recipe.algo_name, network)
    is_sparse = _is_sparse(recipe, algorithm, inputs)
    work = max(multiply_adds(network, each) for each in spec.each_role)
    return Task(
        replace(role, copies=max(role.copies, recipe.env.copies)),
        network,
        recipe.algo,
        work,
        is_sparse,
        bool(inputs.data),
        _episode_steps(recipe, spec, inputs),
        clone_steps=min(max(EPOCHS * inputs.data.steps, LEAST_STEPS), MOST_STEPS) if inputs.data else 0,
        has_milestones=inputs.data is not None and spec.seats == 1 and _has_milestones(inputs.data),
    )


def _has_milestones(data: Dataset) -> bool:
    flat = data.flat
    if flat.steps < LONG_EPISODE * len(flat.episodes):
        return False
    rewards = flat.columns["reward"][np.random.default_rng(0).integers(flat.rows, size=SAMPLED_REWARDS)]
    return bool(flat.rewarded and np.count_nonzero(rewards) <= SELDOM * SAMPLED_REWARDS)


def need_for_memory(recipe: WrittenRecipe, spec: EnvSpec, inputs: RunInputs) -> str | None:
    """The evidence, in words."""
    has_secrets = spec.zero_sum and spec.hidden_information and not spec.simultaneous
    if has_secrets and all(map(is_plain, spec.each_role)) and not inputs.data:
        return None if recipe.env.information_state else "it may hide things from a player"
    return probe.need_for_memory if (probe := inputs.probe(recipe)) else None


def _episode_steps(recipe: WrittenRecipe, spec: EnvSpec, inputs: RunInputs) -> int:
    """Only self-play's defaults go by it, so no other run is probed for it."""
    probe = inputs.probe(recipe) if spec.seats > 1 and not spec.time_limit else None
    return (
        int(probe.age.max() + 1) * spec.seats
        if probe
        else spec.time_limit or Task._field_defaults["episode_steps"]
    )


def _is_sparse(recipe: WrittenRecipe, algorithm: type[Algorithm], inputs: RunInputs) -> bool:
    """It is asked only if the algorithm can do something about it, and the user has not."""
    key = "initial_value" if algorithm.tabular else "novelty"
    can_explore = key in algorithm.Config.model_fields.keys() - recipe.algo and not algorithm.has_processes
    if not (can_explore and (probe := inputs.probe(recipe)) and probe.is_sparse):
        return False
    # A table needs to be rewarded but once, and where steps cost, its zeros are optimistic already.
    if algorithm.tabular and not probe.steps.reward.max() == np.median(probe.steps.reward) == 0:
        return False
    inputs.say(f"Random play is hardly ever rewarded, so novelty is. --set algo.{key}=0 turns that off.")
    return True
