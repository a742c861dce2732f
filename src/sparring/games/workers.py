"""A slow game's copies, shared out among processes.

A worker is a fresh interpreter that runs this module. Unlike one from `multiprocessing`, it never runs
the user's script again, so scripts need no guard and notebooks work.
"""

import os
import pickle
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import cloudpickle
import numpy as np

from sparring.core import nested
from sparring.core.errors import InputError, WorkerDied
from sparring.core.imports import same_imports
from sparring.core.nested import Array, Nested
from sparring.core.protocols import Game
from sparring.core.records import Outcome, Turn
from sparring.core.state import State

CLOSING_SECONDS = 5


class Worker:
    """Each `ask` must be followed by one `answer`."""

    def __init__(self, copies: range) -> None:
        self.copies = copies
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=same_imports(),
            start_new_session=True,  # out of reach of the terminal's Ctrl-C, even while it starts
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._answers = self._process.stdin, self._process.stdout

    def ask(self, method: str, *arguments: Any) -> None:
        with suppress(OSError):  # `answer` reports a worker that has died
            pickle.dump((method, arguments), self._requests)
            self._requests.flush()

    def answer(self) -> Any:
        try:
            answer = pickle.load(self._answers)
        except (EOFError, pickle.UnpicklingError):
            self.close()
            status = self._process.returncode
            raise WorkerDied(f"A worker process of the game died, with the exit status {status}.") from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        for pipe in (self._requests, self._answers):
            with suppress(OSError):
                pipe.close()
        try:
            self._process.wait(CLOSING_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


class Workers:
    """Plays just as `open_copies(range(copies))` would. The game runs between `send` and `recv`."""

    def __init__(self, open_copies: Callable[[range], Game], copies: int, workers: int) -> None:
        try:
            opener = cloudpickle.dumps(open_copies)
        except (TypeError, pickle.PicklingError) as error:
            raise InputError(
                f"The game cannot be sent to a worker process: {error}. Pass a class or a function that "
                "makes all that it needs, or remove env.workers."
            ) from None
        shares = np.array_split(range(copies), min(workers, copies))
        self._workers = [Worker(range(share[0], share[-1] + 1)) for share in shares]
        try:
            self.spec = replace(self._all("open", lambda each: (opener, each.copies))[0], copies=copies)
        except BaseException:
            self.close()
            raise

    def start(self, seed: int) -> Turn:
        return _together(self._all("start", lambda _: (seed,)))

    def send(self, action: Nested) -> None:
        for worker in self._workers:
            worker.ask("step", nested.take(action, worker.copies))

    def recv(self) -> tuple[Turn, Outcome]:
        turns, outcomes = zip(*(worker.answer() for worker in self._workers), strict=True)
        finals = [outcome.final for outcome in outcomes if outcome.final is not None]
        columns = nested.concatenate([vars(outcome) | {"final": None} for outcome in outcomes])
        return _together(turns), Outcome(**columns | {"final": _together(finals) if finals else None})

    def state(self) -> State:
        return {"workers": self._all("state", lambda _: ())}

    def restore(self, state: State) -> Turn:
        states = dict(zip(self._workers, state["workers"], strict=True))
        return _together(self._all("restore", lambda each: (states[each],)))

    def picture(self) -> Array:
        self._workers[0].ask("picture")
        return self._workers[0].answer()

    def close(self) -> None:
        for worker in self._workers:
            worker.close()

    def _all(self, method: str, arguments: Callable[[Worker], tuple[Any, ...]]) -> list[Any]:
        for worker in self._workers:
            worker.ask(method, *arguments(worker))
        return [worker.answer() for worker in self._workers]


def _together(turns: Any) -> Turn:
    return Turn(**nested.concatenate([vars(turn) for turn in turns]))


def _serve() -> None:
    # The pipes are ours alone: whatever the game prints goes to standard error, and it reads nothing.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if hasattr(os, "register_at_fork"):  # a child of the game that held the pipe open would hide our death
        os.register_at_fork(after_in_child=answers.close)
    for stop in (signal.SIGINT, signal.SIGTERM):  # the run still needs us for its last checkpoint
        signal.signal(stop, lambda *_: None)
    game: Any = None
    with suppress(EOFError, OSError), answers:  # the run has ended, or died
        while True:
            method, arguments = pickle.load(requests)
            try:
                if method == "open":
                    game = pickle.loads(arguments[0])(arguments[1])
                    answer = game.spec
                elif method == "step":
                    game.send(*arguments)
                    answer = game.recv()
                else:
                    answer = getattr(game, method)(*arguments)
            except InputError as error:
                answer = error
            except Exception:
                answer = RuntimeError(f"The game failed in a worker process.\n\n{traceback.format_exc()}")
            cloudpickle.dump(answer, answers)
            answers.flush()
    if game is not None:
        game.close()


if __name__ == "__main__":
    _serve()
