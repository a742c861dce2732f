"""Saving play, an agent's or a person's, as a data set."""

import logging
from contextlib import ExitStack
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np

from sparring.agents.bots import is_bot
from sparring.core import limits, nested
from sparring.core.errors import InputError
from sparring.core.protocols import Game
from sparring.core.records import Turn
from sparring.core.seeds import derive
from sparring.datasets.dataset import Dataset
from sparring.datasets.episodes import AGENT, BOT, PEOPLE, Subject
from sparring.datasets.tape import Tape, newest_frames
from sparring.datasets.writing import destination, writing
from sparring.evaluation.episodes import AgentOrPath, Request, game_for, known_agent, partner, seated
from sparring.evaluation.keyboard import at_the_keyboard, purpose_for
from sparring.evaluation.table import Table
from sparring.games.catalogue import Maker
from sparring.games.history import History
from sparring.games.spiel import spiel_within
from sparring.networks.torso import OwnTorso

log = logging.getLogger(__name__)

HUMAN = "human"


def record(
    agent: AgentOrPath,
    *,
    out: str | PathLike[str],
    env: str | Maker | None = None,
    episodes: int = 20,
    seed: int = 0,
    torso: OwnTorso | None = None,
    with_: AgentOrPath | None = None,
) -> Dataset:
    """Play so many games, and save an episode for each seat. The agent "human" is a person at the keyboard.

    `with_` takes the other seats. If a person stops early, the games that they finished are kept.
    """
    request = Request.read({"episodes": episodes, "seed": seed})
    path = destination(out)
    is_person = agent == HUMAN
    known = known_agent("random" if is_person else agent, torso)
    settings = game_for(known, env)
    with ExitStack() as cleanup:
        purpose = purpose_for(settings) if is_person else "evaluation"
        player, game = cleanup.enter_context(seated(known, env, torso, purpose, copies=1))
        spec, other = game.spec, partner(with_, game, torso)
        if spec.roles:
            raise InputError(
                "The seats of this game differ in their spaces, and a data set has one pair of them."
            )
        policy = cleanup.enter_context(at_the_keyboard(game, settings, purpose)) if is_person else player
        table, writer = Table(spec, policy, other, request.seed), cleanup.enter_context(writing(path))
        alone = settings.model_copy(update={"copies": 1, "workers": 0})
        writer.begin(Subject.of(spec, alone))
        for number in range(request.episodes):
            start, own = derive(request.seed, "recording", number), number % spec.seats
            about = {"game": number} | ({} if spiel_within(game) else {"seed": History(start, 1).seed(0)})
            try:
                tape = _taped(game, table, start, own)
            except (KeyboardInterrupt, EOFError):
                if not (is_person and writer.episodes):
                    raise KeyboardInterrupt("Nothing was saved.") from None
                log.warning(f"Stopped after {number} of {request.episodes} games, which are kept.")
                break
            names = [agent if with_ is None or seat == own else with_ for seat in range(spec.seats)]
            for episode in tape.episodes([about | _who(name) for name in names]):
                writer.add(episode)
    return Dataset(path)


def _taped(game: Game, table: Table, seed: int, own_seat: int) -> Tape:
    tape, turn, spec = Tape(game.spec), game.start(seed), game.spec
    patience = spec.time_limit or limits.ENDLESS_EPISODE_STEPS

    def sights(turn: Turn) -> list[tuple[int, Any, Any]]:
        seen = newest_frames(spec, turn.observation)
        return [(seat, *nested.take((seen, turn.mask), row)) for row, seat in enumerate(turn.stream.tolist())]

    for _ in range(patience + 1):
        action = table.act(turn, np.array([own_seat]))
        for row, sight in enumerate(sights(turn)):
            tape.move(*sight, nested.take(action, row))
        game.send(action)
        turn, outcome = game.recv()
        tape.pay(outcome.reward)
        for sight in [] if outcome.final is None else sights(outcome.final):
            tape.end(*sight, bool(outcome.terminated[sight[0]]))
        if outcome.finished(spec.seats)[0]:
            return tape
    raise InputError(f"An episode went on for more than {patience:,} steps. Give the game a time limit.")


def _who(agent: AgentOrPath) -> dict[str, str]:
    name = Path(fspath(agent)).name if isinstance(agent, str | PathLike) else agent.kind
    return {"player": name, "source": source_of(agent)}


def source_of(agent: AgentOrPath) -> str:
    return PEOPLE if agent == HUMAN else BOT if is_bot(agent) else AGENT
