"""Training and filming, each in a process of its own that stops at a checkpoint when the studio lets go."""

import multiprocessing
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Lock
from typing import Any

import sparring
from sparring.core.errors import InputError
from sparring.training.events import Event


class Job:
    """The process sends its run's folder once that has begun, and a message if it fails."""

    def __init__(self, folder: Path, work: Callable[..., object], **arguments: Any) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_do, args=(theirs, folder, work, arguments))
        self._process.start()
        theirs.close()
        self._lock, self._failure, self.is_stopping = Lock(), "", False

    def wait_for_folder(self) -> Path:
        try:
            if isinstance(message := self._pipe.recv(), Path):
                return message
        except (EOFError, OSError):
            message = "Its process ended early. The studio's terminal may say why."
        self._process.join()
        raise InputError(message)

    @property
    def is_running(self) -> bool:
        return self._process.is_alive()

    @property
    def failure(self) -> str:
        with self._lock, suppress(EOFError, OSError):
            if self._pipe.poll():
                self._failure = self._pipe.recv()
        return self._failure or ("Its process died." if self._process.exitcode else "")

    def stop(self) -> None:
        self.is_stopping = True
        with self._lock, suppress(OSError):
            self._pipe.send("stop")

    def join(self) -> None:
        self._process.join()


def train(pipe: Connection, **arguments: Any) -> None:
    sparring.train(**arguments, callback=lambda event: _heed(pipe, event), progress=False)


def resume(pipe: Connection, **arguments: Any) -> None:
    sparring.resume(**arguments, callback=lambda event: _heed(pipe, event), progress=False)


def film(pipe: Connection, **arguments: Any) -> None:
    pipe.send(sparring.watch(**arguments))


def _heed(pipe: Connection, event: Event) -> None:
    """The pipe has something to read also once the studio has died."""
    try:
        if event.kind == "start":
            pipe.send(event.run.resolve())
        if pipe.poll():
            raise KeyboardInterrupt
    except OSError:
        raise KeyboardInterrupt from None


def _do(pipe: Connection, folder: Path, work: Callable[..., object], arguments: dict[str, Any]) -> None:
    os.chdir(folder)
    try:
        work(pipe, **arguments)
    except KeyboardInterrupt:
        pass
    except InputError as error:
        pipe.send(str(error))
        sys.exit(2)
    except Exception as error:
        pipe.send(f"{type(error).__name__}: {error}")
        raise
