"""Filling in what a network file leaves to the game: its categories, and the channels that links look at."""

from itertools import permutations
from typing import Any

import numpy as np
import torch
from gymnasium import Space

from sparring.core import nested
from sparring.core.nested import Array, Nested
from sparring.networks.inputs import Inputs
from sparring.networks.spec.categories import find_categories
from sparring.networks.spec.description import Network
from sparring.networks.spec.links import Centre, Egocentric, Link
from sparring.networks.spec.plan import Plan
from sparring.ops.tensors import to_tensors

FITTED = Centre, Egocentric
ROWS, MOST_VIEWS = 1024, 3
PRESENT = 0.9  # the share of observations that must show a thing, for a view to be centred on it
LARGEST_SIDE = 4  # of that thing, in cells


def fitted(network: Network, space: Space[Any], observations: Nested = None) -> Network:
    """`observations` is a batch in the order of play, if there is one."""
    if network.categories == "auto":
        found = find_categories(space, observations) or None
        is_last = _channels_last(observations) if network.channels_last is None else network.channels_last
        network = Network.read(dict(network) | {"categories": found, "channels_last": is_last}, "network")
    if observations is None or not network.has(*FITTED):
        return network
    plan, filled = Plan(network, space).checked(), dict[int, Link]()
    sample = to_tensors(nested.take(observations, slice(ROWS)), torch.device("cpu"))
    for stage in (each for each in plan.stages.values() if isinstance(each.link, FITTED)):
        key, find = (
            ("on", lone_things) if isinstance(link := stage.link, Centre) else ("players", players_channels)
        )
        if not getattr(link, key) and (reading := plan.readings.get(stage.node.sources[0])):
            filled[id(link)] = link.model_copy(update={key: find(Inputs(reading)(sample).numpy() > 0)})
    return network.with_links(lambda links: tuple(filled.get(id(link), link) for link in links))


def _channels_last(observations: Nested) -> bool | None:
    """A cube's shape cannot tell. Things share a row or a column more often than they share a cell."""
    for cube in (
        leaf for leaf in nested.leaves(observations) if leaf.ndim == 4 and len({*leaf.shape[1:]}) == 1
    ):
        return bool((cube.mean(3) ** 2).mean() < (cube.mean(1) ** 2).mean())
    return None


def lone_things(planes: Array) -> tuple[tuple[int, ...], ...]:
    """The channels that show one small thing each, with the one that moves most first.

    planes is [steps, channels, height, width] of flags. Channels that take turns to show a thing, such as
    the ways that a player can face, go together.
    """
    shown, rows, columns = (np.asarray(planes.any(axes)) for axes in ((2, 3), 3, 2))
    is_small = np.maximum(_extent(rows), _extent(columns)) <= LARGEST_SIDE
    is_alone = np.ptp(np.where(shown, planes.sum((2, 3)), planes.sum((2, 3)).max(0)), 0) == 0
    free = [*np.flatnonzero(is_small.all(0) & is_alone & shown.any(0))]
    free.sort(key=lambda channel: (shown[:, channel].sum(), channel))
    moves = {}
    while free:
        group = [free.pop()]
        for channel in free[::-1]:
            if not (shown[:, channel] & shown[:, group].any(1)).any():
                group.append(channel)
                free.remove(channel)
        cells = planes[:, group].any(1).reshape(len(planes), -1).argmax(1)
        if shown[:, group].any(1).mean() >= PRESENT and (count := np.count_nonzero(np.diff(cells))):
            moves[tuple(sorted(map(int, group)))] = count
    return tuple(sorted(moves, key=lambda group: -moves[group])[:MOST_VIEWS])


def players_channels(planes: Array) -> tuple[int, int] | None:
    """Those of the first and the second player, if the two place pieces in turn and see the same board.

    planes is [steps, channels, height, width] of flags, from both seats of some games.
    """
    counts = planes.sum((2, 3))
    for first, second in permutations(np.flatnonzero(np.ptp(counts, 0) > 1).tolist(), 2):
        if {*(lead := counts[:, first] - counts[:, second])} == {0, 1}:
            # Early positions follow from one another by chance.
            is_late = counts[:, first] >= np.median(counts[:, first])
            before, after = planes[is_late & (lead == 1)], planes[lead == 0][:, [first, second]]
            kept, swapped = (
                _followed(before[:, order], after) for order in ([first, second], [second, first])
            )
            return (first, second) if kept > 1.5 * swapped else None
    return None


def _followed(before: Array, after: Array) -> int:
    """How many of those positions become one of these, by one more piece."""
    before, after = (each.reshape(-1, after[0].size).astype(np.float32) for each in (before, after))
    pieces = before.sum(1)[:, None]
    return int(((before @ after.T == pieces) & (after.sum(1) == pieces + 1)).any(1).sum())


def _extent(flags: Array) -> Array:
    """From the first to the last of the last axis, or 0."""
    return np.asarray((flags.shape[-1] - flags[..., ::-1].argmax(-1) - flags.argmax(-1)) * flags.any(-1))
