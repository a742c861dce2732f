"""A data set made of part of another."""

from dataclasses import replace
from os import PathLike

import numpy as np
from gymnasium.spaces import Discrete

from sparring.core import nested
from sparring.core.codec import Codec
from sparring.core.commands import Commands
from sparring.core.errors import InputError
from sparring.core.nested import Array
from sparring.core.settings import Real, Settings, Share
from sparring.datasets.dataset import Dataset
from sparring.datasets.episodes import DURATION, PLY, Episode, Subject
from sparring.datasets.writing import destination, writing

IDLE_WORDS = ("noop", "no-op", "no_op", "none", "nothing", "idle", "wait")


class Filter(Settings):
    min_rating: Real | None = None
    top: Share | None = None  # of all episodes: by rating or, without ratings, by return
    wins_only: bool = False
    drop_noops: bool = False
    noop: str | None = None

    def chosen(self, data: Dataset) -> Array:
        episodes = data.flat.episodes
        rating, keep = episodes["rating"], np.ones(len(episodes), bool)
        is_rated = not np.isnan(rating).all()
        if self.min_rating is not None:
            if not is_rated:
                raise InputError(
                    f"{data.path} has no ratings. --top keeps the episodes with the best returns."
                )
            keep &= rating >= self.min_rating
        if self.top is not None:
            merit = rating if is_rated else episodes["return"]
            keep &= merit >= np.nanquantile(merit, 1 - self.top, method="higher")
        return keep & (episodes["result"] > 0) if self.wins_only else keep


def filtered(data: Dataset, out: str | PathLike[str], wanted: Filter) -> Dataset:
    path = destination(out)
    idle = _idle_action(data.subject, wanted.noop) if wanted.drop_noops or wanted.noop else None
    numbers, codec = np.flatnonzero(wanted.chosen(data)), Codec(data.subject.action_space)
    with writing(path) as writer:
        writer.begin(data.subject)
        for episode in data.read(numbers.tolist()):
            kept = episode if idle is None else without_idling(episode, codec, idle)
            if len(kept):
                writer.add(kept)
        if not writer.episodes:
            ratings = data.flat.episodes["rating"]
            best = "" if np.isnan(ratings).all() else f" The highest rating is {np.nanmax(ratings):.0f}."
            raise InputError(f"No episode of {data.path} passes that filter.{best}")
    return Dataset(path)


def without_idling(episode: Episode, codec: Codec, idle: Array) -> Episode:
    """A step takes on the rewards and the time of the idle ones after it; the first, of those before too."""
    steps, space = len(episode), codec.space
    infos = {
        PLY: np.arange(steps + 1, dtype=np.int32),
        DURATION: np.ones(steps + 1, np.int32),
        **episode.infos,
    }
    if isinstance(space, Commands):
        busy = _commanding(episode.actions["function"], infos[DURATION], space.delays)
    else:
        busy = np.flatnonzero((codec.flat(episode.actions) != idle).any(1))
    if not len(busy):
        return replace(episode, rewards=episode.rewards[:0])
    sights, delays = np.append(busy, steps), np.add.reduceat(infos[DURATION][:steps], busy)

    def kept(column: Array) -> Array:
        rows = {steps + 1: sights, steps: busy}.get(len(column) if np.ndim(column) else -1)
        return column if rows is None else column[rows]

    actions = nested.take(episode.actions, busy)
    if isinstance(space, Commands):  # the last step's delay is what was asked for, though the game ended
        actions["delay"] = np.add.reduceat(episode.actions["delay"], busy).clip(max=space.delays)
    return replace(
        episode,
        observations=nested.take(episode.observations, sights),
        actions=actions,
        rewards=np.add.reduceat(episode.rewards, np.append(0, busy[1:])),
        infos=nested.apply(kept, infos) | {DURATION: np.append(delays, 1).astype(np.int32)},
    )


def _commanding(functions: Array, durations: Array, longest: int) -> Array:
    """The steps that give a command, and those idle ones that no delay could have waited past."""
    kept, waited = [], longest
    for step, (function, duration) in enumerate(zip(functions.tolist(), durations.tolist(), strict=False)):
        waited += duration
        if function or waited > longest:
            kept.append(step)
            waited = duration
    return np.array(kept, int)


def _idle_action(subject: Subject, given: str | None) -> Array:
    """As a flat row. Unless it is named, every part is 0, or is a word such as "noop"."""
    space, words = subject.action_space, (subject.action_words or [None])[0]
    if given is not None:
        name = given.strip().lower()
        number = (
            words.index(name)
            if words and name in words
            else int(name)
            if name.lstrip("-").isdecimal()
            else None
        )
        if not isinstance(space, Discrete) or number is None or number not in space:
            raise InputError(f"--noop is '{given}', but should be one of the actions, {words or space}.")
        return np.array([number])
    if subject.game and subject.game.name.startswith("openspiel/"):
        raise InputError(
            f"In {subject.game.name}, action 0 is a move like any other. Name the idle one with --noop."
        )
    codec = Codec(space)
    idle = np.zeros(len(codec.is_real))
    for span, part in zip(codec.spans, subject.action_words or [], strict=False):
        if part:
            if not (found := [place for place, word in enumerate(part) if word in IDLE_WORDS]):
                raise InputError(f"None of the actions {part} is plainly idle. Name it with --noop.")
            idle[span] = found[0]
    return idle
