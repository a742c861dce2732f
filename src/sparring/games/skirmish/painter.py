"""A game as a spectator sees it: every unit, and how far each side's sight reaches."""

from collections import defaultdict
from functools import cache
from math import cos, sin, tau

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sparring.core.nested import Array
from sparring.games.skirmish import maps, rules
from sparring.games.skirmish.battles import Battles
from sparring.games.skirmish.maps import SIDE
from sparring.games.skirmish.rules import ARCHER, BARRACKS, BASE, MINE, RIDER, SPEAR, TOWER, WORKER
from sparring.games.skirmish.state import FIRST_MINE, OWN_SLOTS, Record

FPS = 12  # ticks a second
CELL, PANEL, LINE = 40, 220, 22
BOARD = SIDE * CELL
TEAMS = {"Blue": (50, 120, 255), "Red": (235, 60, 50)}
GOLD, INK, PAPER, STONE, HEALTHY = (250, 200, 40), (15, 15, 20), (235, 235, 235), (92, 80, 68), (60, 220, 80)
# The ground as seen by nobody, by Blue, by Red and by both.
GROUND = np.array([(42, 48, 46), (140, 165, 175), (178, 155, 140), (175, 190, 150)], np.uint8)
# For each kind: the corners of its shape, their turn in degrees, and its radius.
SHAPES = {
    BASE: (6, 0, 21),
    BARRACKS: (4, 0, 21),
    TOWER: (5, 0, 16),
    SPEAR: (3, 0, 13),
    ARCHER: (4, 45, 12),
    RIDER: (16, 0, 11),
    WORKER: (16, 0, 5),
    MINE: (8, 0, 15),
}
LETTERS = {BASE: "HQ", BARRACKS: "B", TOWER: "T", SPEAR: "S", ARCHER: "A", RIDER: "R"}

Colour = tuple[int, int, int]
Point = tuple[float, float]


def paint(battles: Battles, copy: int) -> Array:
    match, sides, units, _ = (column[copy] for column in battles.world)
    image = Image.new("RGB", (BOARD + PANEL, BOARD), INK)
    image.paste(_ground(match, sides))
    pen = ImageDraw.Draw(image)
    spots = _spots(units)
    colours = [*TEAMS.values(), GOLD]
    for slot, spot in spots.items():
        unit, owner = units[slot], slot // OWN_SLOTS
        _figure(pen, unit["kind"], spot, colours[owner], is_hollow=unit["unbuilt"] > 0)
        if unit["kind"] == MINE:
            pen.text(spot, str(unit["health"]), INK, _font(12), "mm")
        elif (share := unit["health"] / sides[owner]["health"][unit["kind"]]) < 1:
            _health_bar(pen, spot, SHAPES[unit["kind"]][2], share)
    for slot, spot in spots.items():
        if units[slot]["fighting"] and units[slot]["struck_at"] == match["clock"]:
            pen.line([spot, _centre(units[slot]["victim"])], "white", 2)
    _panel(pen, battles, copy)
    return np.asarray(image)


@cache
def _font(size: int) -> ImageFont.ImageFont | ImageFont.FreeTypeFont:
    return ImageFont.load_default(size)


def _ground(match: Record, sides: Array) -> Image.Image:
    blue, red = sides["visible"][:, :, None] >> np.arange(SIDE) & 1
    cells = GROUND[blue + 2 * red]
    cells[maps.ROCK[match["map"]].reshape(SIDE, SIDE)] = STONE
    return Image.fromarray(cells).resize((BOARD, BOARD), Image.Resampling.NEAREST)


def _centre(cell: int) -> Point:
    return (cell % SIDE + 0.5) * CELL, (cell // SIDE + 0.5) * CELL


def _spots(units: Array) -> dict[int, Point]:
    """Where each slot is drawn, those that stand still first. Units that share a cell form a ring."""
    spots, crowds = {}, defaultdict[int, list[int]](list)
    for slot in np.flatnonzero(units["kind"]).tolist():
        if units[slot]["kind"] <= TOWER or slot >= FIRST_MINE:
            spots[slot] = _centre(units[slot]["cell"])
        else:
            crowds[units[slot]["cell"]].append(slot)
    for cell, crowd in crowds.items():
        (x, y), radius = _centre(cell), min(7 + 2 * len(crowd), CELL / 2) * (len(crowd) > 1)
        for place, slot in enumerate(crowd):
            angle = tau * place / len(crowd)
            spots[slot] = x + radius * cos(angle), y + radius * sin(angle)
    return spots


def _figure(
    pen: ImageDraw.ImageDraw, kind: int, spot: Point, colour: Colour, is_hollow: bool = False
) -> None:
    corners, turn, radius = SHAPES[kind]
    red, green, blue = colour
    if kind <= TOWER:  # darker, so that those who stand on it show
        fill, outline = None if is_hollow else (red // 2, green // 2, blue // 2), colour
    else:
        fill, outline = colour, INK
    pen.regular_polygon((*spot, radius), corners, turn, fill, outline)
    if kind in LETTERS:
        pen.text(spot, LETTERS[kind], "white", _font(12), "mm")


def _health_bar(pen: ImageDraw.ImageDraw, spot: Point, radius: int, share: float) -> None:
    half = max(radius, 8)
    left, top = spot[0] - half, spot[1] - radius - 4
    pen.rectangle((left, top, left + 2 * half, top + 3), INK)
    pen.rectangle((left, top, left + 2 * half * share, top + 3), HEALTHY)


def _panel(pen: ImageDraw.ImageDraw, battles: Battles, copy: int) -> None:
    match, sides, units, _ = (column[copy] for column in battles.world)
    left, font, worth = BOARD + 14, _font(16), battles.worth(copy)
    title = f"{[*maps.QUARTERS][match['map']].title()}, tick {match['clock']} of {rules.TICKS}"
    pen.text((left, 10), title, PAPER, _font(14))
    for seat, (team, colour) in enumerate(TEAMS.items()):
        side, top = sides[seat], 44 + 270 * seat
        counts = np.bincount(units["kind"][seat * OWN_SLOTS :][:OWN_SLOTS], minlength=len(rules.KINDS))
        pen.text((left, top), f"{team}: the {[*rules.FACTIONS][side['faction']]}", colour, font)
        pen.text((left, top + LINE), f"Ore {side['ore']}, worth {worth[seat]}", GOLD, font)
        for line, kind in enumerate((WORKER, SPEAR, ARCHER, RIDER, BARRACKS, TOWER)):
            middle = top + 3 * LINE + 32 * line
            _figure(pen, kind, (left + 16, middle), colour)
            pen.text((left + 44, middle), f"{rules.KINDS[kind].title()}: {counts[kind]}", PAPER, font, "lm")
    if match["is_over"]:
        winners = [team for team, result in zip(TEAMS, battles.results(copy), strict=True) if result > 0]
        pen.text((left, BOARD - 46), f"{winners[0]} wins" if winners else "A draw", PAPER, _font(26))
