"""A person who plays by typing, at a game of several seats or of one."""

import secrets
import sys
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from numpy.random import Generator
from PIL import Image
from rich.console import Console
from rich.text import Text

from sparring.agents.players import Player
from sparring.buffers.collector import PolicyRunner
from sparring.core import nested
from sparring.core.errors import InputError
from sparring.core.nested import Array, Nested
from sparring.core.plugins import plugin_of_space
from sparring.core.seeds import derive
from sparring.core.types import Policy, Turn, VectorEnv
from sparring.envs.catalogue import Maker
from sparring.envs.spiel import spiel_within
from sparring.envs.zoo import zoo_within
from sparring.evaluation.episodes import Request, seated
from sparring.evaluation.rollouts import Seating
from sparring.networks.torso import OwnTorso

HINT = "hint"
PICTURE_SIDE = 64  # in characters across, each of which shows two pixels, one above the other


class Person(Policy):
    """Asks at the terminal. It is shown the game's own rendering, or else its own seat's view."""

    def __init__(self, game: VectorEnv, adviser: Policy | None = None) -> None:
        self._spiel, self._zoo, self._space = spiel_within(game), zoo_within(game), game.spec.action_space
        self._adviser, self._advice = adviser, PolicyRunner(game.spec.streams, 0)

    def choose(self, turn: Turn, hidden: Nested, rng: Generator) -> tuple[Nested, Nested, Nested]:
        lowest, count = int(self._space.start), int(self._space.n)  # type: ignore[attr-defined]
        legal = lowest + np.flatnonzero(np.ones(count) if turn.mask is None else turn.mask[0])
        state = self._spiel and self._spiel.states[0]
        names = {str(each): state.action_to_string(each) if state else "" for each in legal.tolist()}
        _show(self._view(state, turn))
        if state:
            print(*(f"{number:>4}  {name}".rstrip() for number, name in names.items()), sep="\n")
        else:
            print(f"Legal moves: {' '.join(names)}")
        prompt = f"Your move, or '{HINT}': " if self._adviser else "Your move: "
        while (answer := input(prompt).strip()) not in names:
            if self._adviser and answer.lower() == HINT:
                advice = str(self._advice.act(self._adviser, turn)[0].item())
                print(f"The agent would play {advice} {names[advice]}".rstrip())
            else:
                print(f"'{answer}' is not one of the numbers above.")
        return np.array([int(answer)]), None, None

    def _view(self, state: Any, turn: Turn) -> str | Array:
        if state and (kind := state.get_game().get_type()).provides_observation_string:
            return state.observation_string()
        if state and kind.provides_information_state_string:
            return state.information_state_string()
        rendering = self._zoo.rendering() if self._zoo else None
        return str(nested.take(turn.observation, 0)) if rendering is None else rendering


def _show(view: str | Array) -> None:
    if isinstance(view, str):
        print("", view.strip("\n"), sep="\n")
        return
    picture = Image.fromarray(view).convert("RGB")
    picture.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
    colours = [[f"#{bytes(pixel).hex()}" for pixel in row] for row in np.asarray(picture)]
    console = Console()
    for above, below in zip(colours[::2], colours[1::2], strict=False):
        console.print(Text.assemble(*(("▀", f"{a} on {b}") for a, b in zip(above, below, strict=True))))


def play(
    agent: Player, *, seat: int, env: str | Maker | None, seed: int | None, torso: OwnTorso | None
) -> float:
    """The person takes `seat`, and the agent all the others. Gives the person's score."""
    seed = Request.read({"seed": secrets.randbits(31) if seed is None else seed}).seed
    with seated(agent, env, torso, "evaluation", copies=1, seed=seed) as (other, game):
        seats, spiel, zoo = game.spec.seats, spiel_within(game), zoo_within(game)
        if seats == 1 or not isinstance(game.spec.action_space, Discrete):
            raise InputError(
                "A person can join a game of several seats that share one Discrete action space."
            )
        if not 0 <= seat < seats:
            raise InputError(f"--seat is {seat}, but this game's seats are 0 to {seats - 1}.")
        if zoo:
            zoo.render_as(["ansi", "rgb_array"] if sys.stdout.isatty() else ["ansi"])
        are_public = game.spec.public_moves or bool(zoo and zoo.shows_moves)
        seating = Seating(game.spec, (Person(game, adviser=other), other), seed)
        turn, score = game.start(derive(seed, "play")), 0.0
        state, withheld = spiel and spiel.states[0], []
        plugin = plugin_of_space(game.spec.shown_space)
        while True:
            try:
                action = seating.act(turn, np.arange(seats) != seat)
            except EOFError:
                raise InputError("The input ended before the game did.") from None
            if (mover := turn.stream.item()) != seat and spiel and plugin.commentary:
                lines = plugin.call(plugin.commentary, state, spiel.spec, seating.hidden(1, turn), seat)
                print("", *lines, sep="\n")
            move = f"Seat {mover}: {state.action_to_string(mover, action.item()) if state else action.item()}"
            if mover == seat or are_public:
                print(move)
            else:
                print(f"Seat {mover} has moved.")
                withheld.append(move)
            game.send(action)
            turn, outcome = game.recv()
            score += outcome.raw_reward[seat]
            if outcome.finished(seats)[0]:
                print("", *withheld, sep="\n")
                if (last := zoo.rendering() if zoo else str(state) if state else None) is not None:
                    _show(last)
                return float(score)
