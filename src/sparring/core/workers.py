"""An object that lives in another process, and answers calls.

A worker is a fresh interpreter that runs this module. Unlike one from `multiprocessing`, it never runs
the user's script again, so scripts need no guard and notebooks work.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import cloudpickle
import psutil

from sparring.core.errors import InputError, WorkerDied, full_disk
from sparring.core.imports import same_imports

CLOSING_SECONDS = 5
WATCH_SECONDS = 0.25
ORPHAN_SECONDS = 2  # that a process gets to close its game, or to save, once its parent has gone


def packed(make: Callable[..., object] | None) -> bytes:
    """What makes the object, ready for an ObjectServer's `open`."""
    try:
        return bytes(cloudpickle.dumps(make))
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"The game cannot be sent to a worker process: {error}. Pass a class or a function that "
            "makes all that it needs."
        ) from None


def unpacked(answer: Any) -> Any:
    if isinstance(answer, Exception):
        raise answer
    return answer


class ObjectServer:
    """The far end. An error is answered, not raised, so that its traceback is shown only once."""

    served: Any = None

    def call(self, name: str, *arguments: Any) -> Any:
        """Of "open", or of one of its object's methods."""
        try:
            return self._open(*arguments) if name == "open" else getattr(self.served, name)(*arguments)
        except InputError as error:
            return error
        except Exception as error:
            return full_disk(error) or RuntimeError(f"A worker process failed.\n\n{traceback.format_exc()}")

    def _open(self, make: bytes, *arguments: Any) -> None:
        try:
            self.served = pickle.loads(make)(*arguments)
        except ImportError as error:
            raise InputError(
                f"A worker cannot import what the run needs: {error}. Install it where the workers run."
            ) from None


class Subprocess:
    """Each `ask` must be followed by one `answer`."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=same_imports(),
            start_new_session=True,  # out of reach of the terminal's Ctrl-C, even while it starts
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._answers = self._process.stdin, self._process.stdout

    def ask(self, *call: Any) -> None:
        with suppress(OSError):  # `answer` reports a worker that has died
            pickle.dump(call, self._requests)
            self._requests.flush()

    def answer(self) -> Any:
        try:
            answer = pickle.load(self._answers)
        except (EOFError, pickle.UnpicklingError):
            self.close()
            status = self._process.returncode
            raise WorkerDied(f"A worker process of the game died, with the exit status {status}.") from None
        return unpacked(answer)

    def close(self) -> None:
        with suppress(OSError):
            self._requests.close()
        with suppress(OSError):
            self._answers.close()
        try:
            self._process.wait(CLOSING_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def kill(self) -> None:
        """Unlike `close`, this may be called while another thread waits for an answer."""
        self._process.kill()


def die_with(parent: int, grace: float = ORPHAN_SECONDS) -> None:
    """End this process once that one has gone, even if it is stuck in a game. SIGTERM asks it first."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(WATCH_SECONDS)
        signal.raise_signal(signal.SIGTERM)
        time.sleep(grace)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _serve(parent: int) -> None:
    # The pipes are ours alone: whatever the game prints goes to standard error, and it reads nothing.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if hasattr(os, "register_at_fork"):  # a child of the game that held the pipe open would hide our death
        os.register_at_fork(after_in_child=answers.close)
    for stop in (signal.SIGINT, signal.SIGTERM):  # the run still needs us for its last checkpoint
        signal.signal(stop, lambda *_: None)
    die_with(parent)
    server = ObjectServer()
    with suppress(EOFError, OSError), answers:  # the run has ended, or died
        while True:
            cloudpickle.dump(server.call(*pickle.load(requests)), answers)
            answers.flush()
    server.call("close")


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
