"""Saving play, an agent's or a person's, as a data set."""

import logging
from collections.abc import Mapping
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any

from sparring.agents.agent import Agent
from sparring.agents.bots import is_named
from sparring.agents.players import Player, is_bot, known_agent, name_of_player
from sparring.core import interrupts
from sparring.core.nested import Array
from sparring.core.seeds import derive
from sparring.core.types import VectorEnv
from sparring.datasets.dataset import Dataset, locate
from sparring.datasets.episodes import AGENT, BOT, PEOPLE, DatasetSchema
from sparring.datasets.recorder import EpisodeRecorder, record_step
from sparring.datasets.writing import destination, writing
from sparring.envs.catalogue import Maker
from sparring.envs.history import History
from sparring.envs.spiel import spiel_within
from sparring.evaluation.episodes import Request, game_for, partner, seated
from sparring.evaluation.keyboard import at_the_keyboard, purpose_for
from sparring.evaluation.rollouts import Seating, seats_of
from sparring.networks.torso import OwnTorso

log = logging.getLogger(__name__)

HUMAN = "human"


def record(
    agent: Player,
    *,
    out: str | PathLike[str],
    env: str | Maker | None = None,
    episodes: int = 20,
    seed: int = 0,
    torso: OwnTorso | None = None,
    with_: Player | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Dataset:
    """Play so many games, and save an episode for each seat. The agent "human" is a person at the keyboard.

    `with_` takes the other seats. Whatever stops it early, the games that are finished are kept.
    `overrides` is as for `evaluate`.
    """
    request = Request.read({"episodes": episodes, "seed": seed})
    path = destination(out)
    is_person = is_named(agent, HUMAN)
    known = known_agent("random" if is_person else agent, torso)
    settings = game_for(known, env, overrides)
    with interrupts.as_ctrl_c(), ExitStack() as cleanup:
        purpose = purpose_for(settings) if is_person else "evaluation"
        table = seated(known, env, torso, purpose, 1, request.seed, with_ not in (None, agent), overrides)
        player, game = cleanup.enter_context(table)
        spec, other = game.spec, partner(with_, game, torso)
        schema = DatasetSchema.of(
            spec, settings.model_copy(update={"copies": 1, "workers": 0, "batched": None})
        )
        policy = cleanup.enter_context(at_the_keyboard(game, purpose)) if is_person else player
        seating, writer = Seating(spec, (policy, other), request.seed), None
        try:
            with writing(path) as writer:
                writer.begin(schema)
                for number in range(request.episodes):
                    start = derive(request.seed, "recording", number)
                    own = seats_of(player, other, spec.seats, number)
                    seeded = {} if spiel_within(game) or spec.batched else {"seed": History(start, 1).seed(0)}
                    recorder = _recorded(game, seating, start, own)
                    names = [agent if with_ is None or is_own else with_ for is_own in own]
                    with interrupts.deferred():
                        for episode in recorder.episodes(
                            [{"game": number} | seeded | _who(each) for each in names]
                        ):
                            writer.add(episode)
                        writer.commit()
        except BaseException as error:
            finished = len(writer.commits) if writer and locate(path) else 0
            kept = f"{finished} of {request.episodes} games are kept in {path}." if finished else ""
            if isinstance(error, KeyboardInterrupt) and not (is_person and kept):
                raise KeyboardInterrupt(kept or "Nothing was saved.") from None
            if kept:
                log.warning(f"Stopped early. {kept}")
            if isinstance(error, SystemExit):
                raise RuntimeError(f"{settings.name} called sys.exit({error.code!r}) in a game.") from error
            if not isinstance(error, KeyboardInterrupt):
                raise
    return Dataset(path)


def _recorded(game: VectorEnv, seating: Seating, seed: int, own: Array) -> EpisodeRecorder:
    recorder, turn = EpisodeRecorder(game.spec), game.start(seed)
    while True:
        try:
            action = seating.act(turn, ~own)
        except EOFError:  # a person's typing has ended
            raise KeyboardInterrupt from None
        turn, outcome = record_step(game, turn, action, {0: recorder})
        if outcome.finished(game.spec.seats)[0]:
            return recorder


def _who(agent: Player) -> dict[str, str]:
    name = agent.kind if isinstance(agent, Agent) else Path(name_of_player(agent)).name
    return {"player": name, "source": source_of(agent)}


def source_of(agent: Player) -> str:
    return PEOPLE if is_named(agent, HUMAN) else BOT if is_bot(agent) else AGENT
