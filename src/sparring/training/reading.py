"""How a default network reads a game's observations, in one sentence."""

from typing import Any

from gymnasium import Space

from sparring.networks.spec.categories import Coded, name_of
from sparring.networks.spec.description import Network
from sparring.networks.spec.links import Centre
from sparring.networks.spec.plan import Plan


def reading_in_words(network: Network, space: Space[Any], need_for_memory: str | None = None) -> str:
    """Empty if nothing was assumed."""
    if not network.all_chains:
        return ""
    plan, said = Plan(network, space), []
    categories = dict(network.categories or {}) if network.categories != "auto" else {}
    for reading in plan.readings.values():
        if reading.form == "rows":
            said.append(f"the observation as a set of {reading.shape[0]} rows")
        elif reading.form == "picture" and not network.name.startswith(("nature", "pixels")):
            name, (_, height, width) = name_of(reading.paths[0]), reading.shape
            codes = f" of the categories {_values(categories.pop(name))}" if name in categories else ""
            views = [each.link.on for each in plan.stages.values() if isinstance(each.link, Centre)]
            things = " and ".join(_thing(group, reading.space) for on in views for group in on)
            said.append(
                f"{name} as a {height}×{width} grid{codes}{f', seen from {things}' if things else ''}"
            )
    said += [f"{name} as the categories {_values(values)}" for name, values in categories.items()]
    reading_said = f"Read {'; '.join(said)}." if said else ""
    memory_said = f"Added memory, since {need_for_memory}." if need_for_memory else ""
    return f"{reading_said} {memory_said}".strip()


def _values(values: tuple[float, ...]) -> str:
    is_range = len(values) > 2 and [*values] == [values[0] + step for step in range(len(values))]
    return f"{values[0]:g} to {values[-1]:g}" if is_range else ", ".join(f"{value:g}" for value in values)


def _thing(channels: tuple[int, ...], part: Space[Any]) -> str:
    if isinstance(part, Coded) and len(part.shape) == 2 and part.flags > 1:
        return f"the cell of {' or '.join(f'{part.values[channel]:g}' for channel in channels)}"
    return f"the cell of plane {' or '.join(map(str, channels))}"
