"""How a run uses this machine: its device, its precision, its threads, and a process for its game."""

from sparring.algorithms.algorithm import Traits
from sparring.core import documents
from sparring.core.commands import Commands
from sparring.core.types import EnvSpec
from sparring.envs.making import registration_of
from sparring.networks import compute
from sparring.networks.spec.description import Network
from sparring.networks.spec.plan import Plan
from sparring.networks.spec.readings import is_pixels
from sparring.training.inputs import may_use_graphs
from sparring.training.written import WrittenRecipe


def may_take_a_worker(recipe: WrittenRecipe) -> bool:
    """Unasked. Only Gymnasium's own games are known to do no more in a process than they answer."""
    env = recipe.env
    if not env.is_gymnasiums or env.wrappers or env.shared or recipe.threads or compute.cores() == 1:
        return False
    registration = registration_of(env.name)
    is_bare = not (registration.additional_wrappers or registration.vector_entry_point)
    return is_bare and str(registration.entry_point).startswith("gymnasium.envs.")


def machine_settings(
    recipe: WrittenRecipe, traits: Traits, network: Network, spec: EnvSpec
) -> documents.Document:
    batches = max(1, traits.batch_size / compute.BATCH)
    work = round(batches * max(multiply_adds(network, role) for role in spec.each_role))
    device = compute.choose_device(recipe.device)
    suits_graphs = device == "cpu" and network.is_dense and may_use_graphs(recipe.algo_name, spec, device)
    precision: str = recipe.precision
    if precision == "auto":
        precision = compute.choose_precision(device, work, suits_graphs)
    # Threads that had to share a core with an actor would hold up the others.
    free = compute.cores() - (0 if recipe.cluster and recipe.cluster.address else traits.processes)
    if in_graphs := suits_graphs and precision == "float32":
        free -= recipe.env.workers or 0
    threads = recipe.threads or max(1, min(compute.choose_threads(device, work, in_graphs), free))
    return {"device": device, "precision": precision, "threads": threads}


def multiply_adds(network: Network, spec: EnvSpec) -> int:
    """Of a forward pass. A user's own torso is taken to be large if it reads pictures."""
    if network.module:
        return compute.LARGE if is_pixels(spec.observation_space) else 0
    if sizes := network.streams:
        rows = spec.action_space.rows if isinstance(spec.action_space, Commands) else 1
        return 6 * sizes.layers * sizes.units**2 * rows
    return 0 if network.table else Plan(network, spec.observation_space).multiply_adds
