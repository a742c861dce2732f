"""What can go wrong, in words that say how to mend it."""

import errno
import sqlite3
from collections.abc import Iterable
from contextlib import ContextDecorator
from difflib import get_close_matches

FULL_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class InputError(Exception):
    """The user's input is at fault. The message names the file, key or value, and the mend."""


class NotFinite(InputError):
    """A NaN or an infinity turned up in a reward, an observation or a loss."""


class GameFailed(InputError):
    """A game in another process has closed, hung or sent a wrong message. What was learned is sound."""


class BudgetSpent(Exception):
    """A competition's entry has used all its frames. It may still save what it has learned."""


class WorkerDied(RuntimeError):
    """A process that was working for us has gone."""


class StateLost(WorkerDied):
    """It went while its state was being copied, and has been replaced."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped a run, after a checkpoint."""


class failing_on_exit(ContextDecorator):
    """Around users' code, whose `sys.exit()` would otherwise end an unfinished job as a success."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, SystemExit):
            raise RuntimeError(
                f"Your code called sys.exit({error.code!r}) before the job was done."
            ) from error


def full_disk(error: BaseException | None) -> OSError | None:
    """The full disk behind an error, whatever the layers in between have called it."""
    while error is not None:
        if isinstance(error, OSError) and error.errno in FULL_DISK:
            return error
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            return OSError(errno.ENOSPC, "No space left on device")
        error = error.__cause__ or error.__context__
    return None


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that isn't among `known`, with the nearest one that is."""
    options = {option.lower(): option for option in known}
    likeness = 0.4 if len(options) > 1 else 0  # below which a guess would only mislead
    nearest = get_close_matches(str(name).lower(), options, n=1, cutoff=likeness)
    advice = f" Did you mean '{options[nearest[0]]}'?" if nearest else ""
    if 1 < len(options) <= 12:
        advice += f" The choices are: {', '.join(options.values())}."
    return InputError(f"Unknown {kind} '{name}'.{advice}")


def check_format(found: object, supported: int, source: object) -> None:
    """Refuse a stored file whose format version this release cannot read."""
    if type(found) is not int or found < 1:
        raise InputError(f"{source} is damaged: its format version is {found!r}.")
    if found > supported:
        raise InputError(
            f"{source} has format {found}, from a newer Sparring; this one reads up to "
            f"format {supported}. Upgrade Sparring to open it."
        )
