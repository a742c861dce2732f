"""The `sparring` command: how it ends, and with which exit status."""

import errno
import logging
import sys

from sparring.cli.commands import app
from sparring.core.errors import InputError, WorkerDied

INPUT_AT_FAULT, FAILED = 2, 1


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("sparring").setLevel(logging.INFO)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="sparring")
    except InputError as error:
        _fail(str(error), INPUT_AT_FAULT)
    except WorkerDied as error:
        _fail(str(error), FAILED)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            _fail(
                f"{error.strerror}. A run keeps its last whole checkpoint: make room, then resume it.",
                FAILED,
            )
        raise


def _fail(message: str, status: int) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(status)
