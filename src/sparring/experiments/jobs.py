"""Finishing many prepared runs, in turn or side by side."""

import errno
import os
import pickle
import subprocess
import sys
from collections.abc import Generator, Mapping
from pathlib import Path
from tempfile import TemporaryFile

from sparring.core import files
from sparring.core.errors import InputError, Interrupted, NotFinite, WorkerDied, full_disk
from sparring.core.imports import same_imports
from sparring.core.interrupts import stop_requests
from sparring.core.workers import die_with, packed
from sparring.envs.catalogue import Maker
from sparring.training.folder import SUMMARY
from sparring.training.runs import resume

LOG, DIVERGED = "log.txt", "diverged.txt"
FULL_DISK_STATUS = 74  # of a job


def is_over(run: Path) -> bool:
    return (run / SUMMARY).exists() or (run / DIVERGED).exists()


def finish(run: Path, progress: bool = True, maker: Maker | None = None) -> Path:
    """Meeting a NaN is one of the ways in which a run can do badly, and no reason to stop the others."""
    try:
        resume(run, env=maker, progress=progress)
    except NotFinite as error:
        files.write(run / DIVERGED, f"{error}\n")
    except InputError as error:
        raise InputError(f"{run}: {error}") from None
    return run


def finish_all(runs: Mapping[Path, Maker | None], jobs: int, progress: bool) -> Generator[Path]:
    """Each run as it ends. Closing this stops the others, which then write a checkpoint."""
    if jobs == 1:
        yield from (finish(run, progress, maker) for run, maker in runs.items())
        return
    waiting, running = [*runs][::-1], dict[Path, subprocess.Popen[bytes]]()
    with stop_requests() as stop:
        try:
            while waiting or running:
                while waiting and len(running) < jobs:
                    run = waiting.pop()
                    with (run / LOG).open("wb") as log, TemporaryFile() as game:
                        game.write(packed(runs[run]))
                        game.seek(0)
                        command = [sys.executable, "-P", "-m", __name__, str(run), str(os.getpid())]
                        running[run] = subprocess.Popen(
                            command, stdin=game, stdout=log, stderr=log, env=same_imports()
                        )
                if stop.wait(0.1):
                    raise Interrupted
                for run in [run for run, process in running.items() if process.poll() is not None]:
                    _check(run, running.pop(run).returncode)
                    yield run
        finally:
            for process in running.values():
                process.terminate()
            for process in running.values():
                process.wait()


def _check(run: Path, status: int) -> None:
    if status == FULL_DISK_STATUS:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(run))
    if status or not is_over(run):
        last_words = (run / LOG).read_text(errors="replace").strip().rpartition("\n")[2]
        kind, _, message = last_words.partition(": ")
        if kind.endswith(InputError.__name__):
            raise InputError(message)
        raise WorkerDied(f"{run} ended with the exit status {status}; see its {LOG}. {last_words}")


if __name__ == "__main__":
    die_with(int(sys.argv[2]))
    try:
        finish(Path(sys.argv[1]), maker=pickle.load(sys.stdin.buffer))
    except Exception as error:
        if full_disk(error):  # which leaves no room to say so in the log
            sys.exit(FULL_DISK_STATUS)
        raise
