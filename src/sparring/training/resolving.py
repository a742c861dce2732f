"""From a recipe as written to a recipe resolved. Each step fills in only what is still open."""

import logging
from contextlib import closing, suppress

from sparring.agents.policy_agent import PolicyAgent
from sparring.agents.q_agent import QAgent
from sparring.algorithms import catalogue
from sparring.algorithms.algorithm import Algorithm, Task
from sparring.algorithms.config import rates_of
from sparring.algorithms.spaces import is_plain
from sparring.core import documents, limits
from sparring.core.errors import InputError
from sparring.core.imports import check_extra
from sparring.core.types import EnvSpec
from sparring.datasets.dataset import Dataset
from sparring.envs.catalogue import describe_game, plugin_of
from sparring.envs.config import OPENSPIEL
from sparring.envs.making import check_stored_wrappers, has_vector_entry_point
from sparring.networks.spec.description import Network
from sparring.training.inputs import RunInputs, data_spec, spec_with
from sparring.training.machine import machine_settings, may_take_a_worker
from sparring.training.recipe import Recipe
from sparring.training.task import need_for_memory, task_of
from sparring.training.written import WrittenRecipe, read_document

log = logging.getLogger(__name__)

INHERITED = ("shared_torso", "critic_network", "atoms")  # by a run with --init, like its network
ROWS, EVALUATIONS, SNAPSHOTS = 100, 10, 10  # in a run, by default
GOAL_PERIOD, PLENTY_OF_STEPS = 40_000, 500_000
CHEAP_STEP_SECONDS = 0.002  # a few times a simulated body's, so that the machine's speed seldom decides


def resolve(
    recipe: WrittenRecipe, inputs: RunInputs | None = None, are_steps_planned: bool = False
) -> Recipe:
    """Check a recipe, and fill in what it leaves open with what suits the game and this machine."""
    if inputs is None:
        with closing(RunInputs(recipe)) as inputs:
            return resolve(recipe, inputs, are_steps_planned)
    recipe = with_game_and_algorithm(recipe, inputs)
    name, algorithm = recipe.algo_name, catalogue.find_algorithm(recipe.algo_name)
    _check_needs(recipe, algorithm, inputs)
    spec = inputs.spec(recipe)
    if inputs.reduction and algorithm.needs_own_actions:
        raise InputError(f"{name} reasons about the game's own actions, so they cannot be reduced.")
    catalogue.check_fit(name, spec, recipe.algo, recipe.env.name)

    task, given = task_of(recipe, algorithm, spec, inputs), recipe.given
    are_plenty = are_steps_planned or recipe.steps is None or recipe.steps >= PLENTY_OF_STEPS
    if are_plenty and (probe := inputs.probe(recipe)):
        is_quick, terminates = probe.step_seconds < CHEAP_STEP_SECONDS, bool(probe.steps.terminated.any())
        task = task._replace(has_cheap_steps=is_quick, terminates=terminates)
    network, steps = task.network, recipe.steps or _usual_steps(algorithm, task)
    recipe = _with_algorithms_defaults(recipe, algorithm, task, steps, inputs).with_defaults(
        env=_as_found(recipe, inputs),
        steps=None if recipe.minutes else steps,
        eval=_against(recipe, spec),
    )
    config = recipe.hyperparameters()
    traits = algorithm.traits(config)
    steps += 0 if recipe.init else traits.clone_steps
    every, log_every = max(steps // EVALUATIONS, 1000), max(steps // ROWS, 10)
    if recipe.until is not None and "steps" not in given:  # a generous budget must not delay seeing the goal
        every = min(every, GOAL_PERIOD)
    recipe = recipe.with_defaults(eval={"every": every}, log_every=log_every)
    if recipe.others or recipe.pool:
        recipe = recipe.with_defaults(pool={"every": max(steps // SNAPSHOTS, 1)})

    algo = {"name": name if ":" in name else name.lower(), **config.model_dump(mode="json")}
    machine = machine_settings(recipe, traits, network, spec)
    resolved = Recipe.read(recipe.given | {"algo": algo, "network": network} | machine)
    # Going through its text proves that `resume` will be able to read it.
    return Recipe.read(documents.parse(documents.dump(resolved.document()).encode(), "The recipe"))


def with_game_and_algorithm(recipe: WrittenRecipe, inputs: RunInputs) -> WrittenRecipe:
    """The recipe with its game's defaults, and with an algorithm: if it named none, one that suits."""
    if recipe.teacher:
        recipe = recipe.with_defaults(algo={"name": "dagger"})
    if inputs.data:
        may_play = recipe.env.is_named  # the data's own game only scores the run
        recipe = _with_game_of(inputs.data, recipe).model_copy(update={"data": inputs.data_paths})
        recipe = _with_algorithm_for(inputs.data, recipe, may_play, inputs)
    elif not recipe.env.is_named:
        raise InputError(
            "Name a game: with --env, or with 'env:' in a recipe. `sparring list` shows both kinds."
        )
    has_demonstrations = bool(recipe.data and not recipe.reduce_actions)
    if name := catalogue.guided(recipe.algo, has_demonstrations, inputs.start and inputs.start.kind):
        recipe = recipe.model_copy(update={"algo": recipe.algo | {"name": name}})

    plugin = plugin_of(recipe.env)
    recipe = _with_sharing(recipe, is_direct=bool(plugin.vector_env) or recipe.env.name.startswith(OPENSPIEL))
    if plugin.recipe and "name" not in recipe.algo:
        inputs.say(f"Picked the game's own recipe, '{plugin.recipe}'. --algo or a recipe chooses otherwise.")
        own = WrittenRecipe.of(plugin.recipe, {"steps": None} if recipe.minutes else {})
        recipe = recipe.with_defaults(**own.given)
    defaults = read_document(plugin.defaults)
    settings = defaults.pop("algo", {})  # of which an algorithm gets those that it has
    recipe = recipe.with_defaults(**defaults)
    if plugin.preprocessing:
        recipe = recipe.with_defaults(env={"preprocessing": {**plugin.preprocessing}})

    is_free_to_choose = not (inputs.data or inputs.start or recipe.teacher)
    if recipe.env.is_named and recipe.env.information_state is None and is_free_to_choose:
        game = inputs.games.spec(recipe.env)
        if game.information_space is not None and game.frame_space is None:
            inputs.say(
                "The agent reads information states. --set env.information_state=false gives it observations."
            )
            recipe = recipe.with_defaults(env={"information_state": True})

    if "name" not in recipe.algo:
        spec = inputs.spec(recipe)
        network = Network.named(recipe.network) if recipe.network else None
        needs_memory = not (network or recipe.init) and bool(need_for_memory(recipe, spec, inputs))
        kind = inputs.start and inputs.start.kind
        name = catalogue.suitable(
            spec, recipe.algo, network, needs_memory, kind, bool(recipe.others or recipe.pool)
        )
        inputs.say(f"Picked {name}, for {spec.in_brief}. --algo chooses another.")
        recipe = recipe.with_defaults(algo={"name": name})
    known = catalogue.find_algorithm(recipe.algo_name).Config.model_fields
    return recipe.with_defaults(algo={key: value for key, value in settings.items() if key in known})


def _with_algorithm_for(
    data: Dataset, recipe: WrittenRecipe, may_play: bool, inputs: RunInputs
) -> WrittenRecipe:
    if "name" in recipe.algo:
        return recipe
    spec, inherited = data_spec(data), inputs.start and inputs.start.config.get("network")
    network = Network.named(named) if (named := recipe.network or inherited) else None
    is_for_iql = data.flat.rewarded and spec.seats == 1 and is_plain(spec) and not (network or recipe.init)
    name = catalogue.for_data(
        recipe.algo, network, may_play, is_for_iql and not catalogue.unmet_need("iql", spec, {})
    )
    if name != "bc":
        why = "by play" if name == "bc-ppo" else "by its rewards"
        inputs.say(f"Picked {name}, which improves on the data {why}. --algo bc only clones it.")
    return recipe.with_defaults(algo={"name": name})


def _with_sharing(recipe: WrittenRecipe, is_direct: bool) -> WrittenRecipe:
    """A user who asks for one copy may have no more, unless the game is one that is played directly."""
    env = recipe.env
    is_single = "copies" in env.model_fields_set and env.copies == 1 and not is_direct
    recipe = recipe.with_defaults(env={"shared": is_single or env.is_remote})
    return recipe.with_defaults(env={"copies": 1}) if recipe.env.shared else recipe


def _with_game_of(data: Dataset, recipe: WrittenRecipe) -> WrittenRecipe:
    """The data's own game is taken if it is no user's code, and still has the data's spaces."""
    game = data.schema.game
    if game and recipe.env.is_named and game.short_name == recipe.env.short_name:
        if recipe.env.wrappers is None:
            check_stored_wrappers(game.model_copy(update={"id": recipe.env.id}))
        return recipe.with_defaults(env=game.model_dump(exclude_defaults=True, exclude={"id", "made_by"}))
    if game and not recipe.env.is_named:
        with suppress(InputError):
            if not game.is_own_code:
                check_stored_wrappers(game)
                spec_with(data, describe_game(game, None), game)
                return recipe.with_defaults(env=game.model_dump(exclude_defaults=True))
        why = "is your own code" if game.is_own_code else "cannot be opened as it was recorded"
        log.warning(
            f"The data's game, {game.name}, {why}. Unless --env names it, the run plays nothing, "
            "and can only say how well it predicts held-out actions."
        )
    return recipe


def _check_needs(recipe: WrittenRecipe, algorithm: type[Algorithm], inputs: RunInputs) -> None:
    name = recipe.algo_name
    if "steps" in recipe.given and recipe.steps is None and recipe.minutes is None and recipe.until is None:
        raise InputError("The run would never end. Give it steps, minutes or until.")
    has_enough = recipe.data or (inputs.start and inputs.start.kind in algorithm.starts_from)
    if algorithm.learns_from_data and not has_enough:
        raise InputError(f"{name} learns from recorded play. Give it a data set, with --data.")
    if recipe.data and not (algorithm.learns_from_data or recipe.reduce_actions):
        others = ", ".join(other for other, each in catalogue.ALGORITHMS.items() if each.learns_from_data)
        raise InputError(
            f"{name} learns by playing, and takes no data. These do: {others}. With reduce_actions, any does."
        )
    if algorithm.has_teacher and not recipe.teacher:
        raise InputError(f"{name} imitates an agent or a bot that it can ask. Name one, with --teacher.")
    if recipe.teacher and not algorithm.has_teacher:
        raise InputError(f"{name} asks no teacher. Leave out --teacher, or choose dagger.")
    if algorithm.plays and recipe.steps != 0 and not recipe.env.is_named:
        raise InputError(f"{name} learns by playing, so it needs a game. Name one, with --env.")
    if algorithm.has_processes and recipe.algo.get("novelty"):
        raise InputError(f"{name} plays in several processes, which share no counts. Remove algo.novelty.")
    if algorithm.has_processes and recipe.env.is_remote and (recipe.env.port or not recipe.env.command):
        raise InputError(f"{name} starts a game in each of its processes. Give env.command, and no port.")
    has_own_play = algorithm.has_processes or not (algorithm.takes_others and algorithm.plays)
    if (recipe.others or recipe.pool) and has_own_play:
        raise InputError(f"{name} cannot train with others. Leave out --with and pool, or choose ppo or dqn.")
    if algorithm.runs_on_cluster:
        check_extra("ray", "ray")
    elif recipe.cluster:
        others = ", ".join(other for other, each in catalogue.ALGORITHMS.items() if each.runs_on_cluster)
        raise InputError(f"Only {others} runs on a cluster, and {name} does not. Remove the key 'cluster'.")


def _against(recipe: WrittenRecipe, spec: EnvSpec) -> documents.Document:
    """In self-play, one side's gain would cancel the other's."""
    other = recipe.others[0] if recipe.others else "random" if spec.zero_sum else None
    return {"with": other, "episodes": 100} if other else {}


def _as_found(recipe: WrittenRecipe, inputs: RunInputs) -> documents.Document:
    """The settings of `env` that opening the game has decided."""
    if not recipe.env.is_named:
        return {}
    game, found = inputs.games.spec(recipe.env), documents.Document()
    if text := [name for name in game.ignored if not recipe.env.ignore]:
        inputs.say(
            f"Left {', '.join(text)} out, since it is text. One of env.wrappers could make numbers of it."
        )
    may_batch = not (recipe.env.shared or plugin_of(recipe.env).vector_env)
    if game.batched or (may_batch and has_vector_entry_point(recipe.env)):
        found["batched"] = True
    elif recipe.env.copies > limits.COPIES:  # which is then refused
        found["batched"] = False
    return found


def _usual_steps(algorithm: type[Algorithm], task: Task) -> int:
    return task.clone_steps if task.has_data and not algorithm.plays else algorithm.budget(task)


def _with_algorithms_defaults(
    recipe: WrittenRecipe, algorithm: type[Algorithm], task: Task, steps: int, inputs: RunInputs
) -> WrittenRecipe:
    """First come the rates in a network's file, then what suits the task, then what suits the spaces."""
    rates = {
        key: rate
        for key, rate in rates_of(task.network, recipe.algo).items()
        if key in algorithm.Config.model_fields
    }
    for key, rate in rates.items():
        inputs.say(f"A network's file sets algo.{key} to {rate}. --set algo.lr=… chooses another.")
    entry = catalogue.find_entry(recipe.algo_name)
    defaults, suited = entry.defaults(task.spec, steps), algorithm.defaults_for(task, steps)
    open_keys = algorithm.Config.model_fields.keys() - entry.defining_settings
    known = {key: value for key, value in suited.get("algo", {}).items() if key in open_keys}
    settings = defaults.get("algo", {}) | known | rates
    if inputs.start and inputs.start.kind in (PolicyAgent.kind, QAgent.kind) and not inputs.data:
        config = inputs.start.config  # its weights must fit
        settings |= {key: config[key] for key in INHERITED if key in config and key in open_keys}
    env = defaults.get("env", {}) | suited.get("env", {})
    if "workers" in env and not may_take_a_worker(recipe):
        del env["workers"]
    if task.spec.copies > 1:
        env |= {"copies": task.spec.copies, **({"batched": True} if task.spec.batched else {})}
    return recipe.with_defaults(**defaults | {"algo": settings, "env": env})
