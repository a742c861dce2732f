"""Every pair of some agents plays, and all are rated: as a table, a CSV and a heat map."""

import hashlib
import json
import logging
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from matplotlib.figure import Figure
from pydantic import Field

from sparring.agents.agent import Agent
from sparring.agents.players import Player, is_bot, is_own_bot, name_of_player, names_of
from sparring.core import files, limits
from sparring.core.errors import InputError
from sparring.core.figures import save_figure
from sparring.core.nested import Array
from sparring.core.settings import Count, Settings, Whole
from sparring.envs.catalogue import Maker
from sparring.evaluation.matches import play_match, usual_opening
from sparring.experiments.duels import Duels, copies_for, open_duels
from sparring.experiments.tables import as_csv, markdown
from sparring.networks.torso import OwnTorso
from sparring.networks.weights import weights_of
from sparring.ops.ratings import rate_league
from sparring.training import folder

ANCHOR_RATING = 1000
log = logging.getLogger(__name__)

FORMAT, PAIRS = 1, "pairs"
SIGNS = {"won": 1, "drawn": 0, "lost": -1}


@dataclass(frozen=True)
class Standings:
    path: Path
    names: list[str]
    win_rate: Array  # of the row's agent against the column's; a draw counts half
    games: int  # of each pair
    anchor: int
    cut_games: int = 0  # that had not ended when their steps ran out, and went to whoever was ahead

    @cached_property
    def agents(self) -> list[dict[str, Any]]:
        """In the order given. Robustness is the win rate against the toughest opponent."""
        ratings, margins = rate_league(self.win_rate, self.games, self.anchor)
        robustness = (self.win_rate + np.eye(len(self.names))).min(1).tolist()
        return [
            {"name": name, "elo": elo, "elo_ci95": [elo - margin, elo + margin], "robustness": worst}
            for name, elo, margin, worst in zip(
                self.names, (ANCHOR_RATING + ratings).tolist(), margins.tolist(), robustness, strict=True
            )
        ]

    def __str__(self) -> str:
        rows = [["", "Agent", "Elo (95% interval)", "Robustness", *map(str, range(1, len(self.names) + 1))]]
        for rank, place in enumerate(self._order, 1):
            agent, rates = self.agents[place], self.win_rate[place]
            elo = f"{agent['elo']:.0f} ({' to '.join(f'{end:.0f}' for end in agent['elo_ci95'])})"
            against = ("" if other == place else f"{rates[other]:.1%}" for other in self._order)
            rows.append([str(rank), agent["name"], elo, f"{agent['robustness']:.1%}", *against])
        note = f"\n{self.cut_games:,} games were cut short, and went to whoever was ahead.\n"
        return markdown(rows) + (note if self.cut_games else "")

    def report(self) -> tuple[dict[str, Any], str]:
        """For a program, and for people."""
        found = {"agents": self.agents, "win_rate": self.win_rate.tolist(), "path": str(self.path)}
        found["cut_games"] = self.cut_games
        key = f"A numbered column holds the wins against that agent. CSV and heat map: {self.path}"
        return found, f"{self}\n{key}"

    def write(self) -> None:
        rows: list[list[Any]] = [["name", "elo", "elo_low", "elo_high", "robustness", *self.names]]
        for agent, rates in zip(self.agents, self.win_rate.tolist(), strict=True):
            rows.append([agent["name"], agent["elo"], *agent["elo_ci95"], agent["robustness"], *rates])
        files.write(self.path / "league.csv", as_csv(rows))
        files.write(self.path / "league.md", str(self))
        self._draw(self.path / "league.png")

    @property
    def _order(self) -> list[int]:
        return sorted(range(len(self.names)), key=lambda place: -self.agents[place]["elo"])

    def _draw(self, path: Path) -> None:
        rates, count = self.win_rate[self._order][:, self._order], len(self.names)
        figure = Figure((4 + 0.55 * count, 1.2 + 0.5 * count), 110, layout="constrained")
        axes = figure.add_subplot(
            title="Wins of the row's agent, in %", xticks=range(count), yticks=range(count)
        )
        axes.imshow(rates, cmap="RdBu", vmin=-0.2, vmax=1.2)
        axes.set_xticklabels([str(rank + 1) for rank in range(count)])
        labels = [f"{self.names[place][-40:]}  {rank}" for rank, place in enumerate(self._order, 1)]
        axes.set_yticklabels(labels, parse_math=False)
        for row, column in zip(*np.nonzero(1 - np.eye(count)), strict=True):
            axes.text(column, row, f"{100 * rates[row, column]:.0f}", ha="center", va="center")
        save_figure(figure, path)


class Request(Settings):
    games: Annotated[Count, Field(ge=2, le=limits.EPISODES)]
    opening: Annotated[Whole, Field(le=limits.OPENING)] | None
    seed: Whole


@dataclass(frozen=True)
class Entrant:
    name: str
    agent: Agent
    fingerprint: str  # which changes with anything that could change its play
    is_own_code: bool  # of which no fingerprint can be taken


def league(
    *agents: Player,
    env: str | Maker | None = None,
    games: int = 100,
    anchor: Player | None = None,
    opening: int | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    torso: OwnTorso | None = None,
) -> Standings:
    """Play `games` between each pair, half from each seat, after `opening` random moves.

    In a game of two teams, each of those is two legs, with the sides swapped.

    Results are kept in `out`, so that adding an agent plays only its games. But a game or a bot that is your
    own code may have changed, so it always plays again. The anchor is rated 1000.
    """
    request = Request.read({"games": games, "opening": opening, "seed": seed})
    names = names_of(agents)
    *places, anchored = (
        Path(each) if isinstance(each, str | PathLike) else each for each in (*agents, anchor)
    )
    if anchored is not None and anchored not in places:
        raise InputError(f"The anchor {name_of_player(anchored)} is not among the agents. Add it to them.")
    with open_duels(
        "league", agents, env, torso, copies_for(request.games), request.seed, takes_teams=True
    ) as duels:
        game, settings = duels.game, duels.settings
        path = Path("runs", files.safe_name(f"league-{settings.short_name}")) if out is None else Path(out)
        folder.check_ours(path, PAIRS)
        entrants = [*map(_entrant, agents, names, duels.agents)]
        plies = usual_opening(game.spec) if request.opening is None else request.opening
        rules = {"format": FORMAT, "env": settings.title, **dict(request), "opening": plies}
        files.make_folder(path / PAIRS)
        with folder.locked(path):
            win_rate, cut = np.full((len(names), len(names)), 0.5), 0
            for one, other in combinations(range(len(names)), 2):
                share, unended = _win_rate(entrants[one], entrants[other], duels, rules, path / PAIRS)
                win_rate[one, other], win_rate[other, one], cut = share, 1 - share, cut + unended
            first = 0 if anchored is None else places.index(anchored)
            standings = Standings(path, names, win_rate, request.games, first, cut)
            standings.write()
    return standings


def _entrant(player: Player, name: str, agent: Agent) -> Entrant:
    digest = hashlib.sha256((name if is_bot(player) else repr(agent.options)).encode())
    for weights in weights_of(agent.module).values():
        digest.update(weights.tobytes())
    return Entrant(name, agent, digest.hexdigest(), is_own_bot(player))


def _win_rate(
    one: Entrant, other: Entrant, duels: Duels, rules: dict[str, Any], kept: Path
) -> tuple[float, int]:
    """With the number of their games that were cut short."""
    if other.fingerprint < one.fingerprint:  # so that the order of the names changes nothing
        share, cut = _win_rate(other, one, duels, rules, kept)
        return 1 - share, cut
    key = hashlib.sha256(json.dumps([rules, one.fingerprint, other.fingerprint]).encode()).hexdigest()[:20]
    found = files.read_cache(path := kept / f"{key}.json") or {}
    may_have_changed = duels.settings.is_own_code or one.is_own_code or other.is_own_code
    if may_have_changed or sum(found.get(name, 0) for name in SIGNS) != rules["games"]:
        leads, cut = play_match(
            one.agent, other.agent, duels.game, rules["games"], rules["opening"], rules["seed"]
        )
        counts = {name: int((np.sign(leads) == sign).sum()) for name, sign in SIGNS.items()}
        files.write_cache(
            path, found := {**rules, "agent": one.name, "against": other.name, **counts, "cut": cut}
        )
        log.info(
            f"{one.name} against {other.name}: {', '.join(f'{name} {n}' for name, n in counts.items())}."
        )
    return (found["won"] + found["drawn"] / 2) / rules["games"], found.get("cut", 0)
