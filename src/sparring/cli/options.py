"""What the commands share: arguments, options, and a standard output that holds only their result."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from sparring.core.errors import InputError, failing_on_exit

AgentName = Annotated[
    str,
    Argument(
        metavar="AGENT", help="A run folder, an export, 'random', bot:NAME, or your own bot as module:name."
    ),
]
Env = Annotated[
    str | None,
    Option(
        metavar="ID",
        help="A Gymnasium id, my_module:MyGame-v0, openspiel/NAME, pettingzoo/MODULE:env, gym/MODULE:ID "
        "or remote/PORT.",
    ),
]
RecipeName = Annotated[str | None, Argument(help="A built-in name, or a YAML file.")]
Algo = Annotated[str | None, Option(metavar="NAME", help="See `sparring list algos`.")]
Torso = Annotated[
    str | None, Option("--network", metavar="MODULE:CLASS", help="Your own torso, if it had one.")
]
Other = Annotated[str | None, Option("--with", metavar="AGENT", help="A partner, or an opponent.")]
Steps = Annotated[float | None, Option(metavar="N", help="How many steps to train for, in all.")]
Seed = Annotated[int, Option(metavar="S", help="The same seed gives the same episodes.")]
RunSeed = Annotated[int | None, Option(metavar="S", help="The seed of the whole run.")]
RunFolder = Annotated[
    Path | None, Option(metavar="DIR", help="A new folder for the run; by default under runs/.")
]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Set any key: algo.lr=3e-4.")
]
DatasetOut = Annotated[
    str, Option(metavar="DATASET", help="A new folder. A name such as maze-v0 goes under Minari's root.")
]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Result = Iterator[tuple[dict[str, Any], str]]  # for programs, and for people
INTERRUPTED = 130


def parsed(overrides: list[str] | None) -> dict[str, Any]:
    from sparring.core.documents import parse

    found = {}
    for override in overrides or []:
        key, equals, value = override.partition("=")
        if not (key and equals):
            raise InputError(f"--set {override} should be KEY=VALUE, as in --set algo.lr=3e-4.")
        is_command = key.strip() == "env.command" and not value.startswith("[")  # whose quotes are not YAML's
        found[key.strip()] = value if is_command else parse(value, f"--set {override}")
    return found


def command(app: Typer, name: str | None = None) -> Callable[[Callable[..., Result]], None]:
    """Add a command that yields its result, and give it --json. What a game prints goes to standard error."""

    def add(function: Callable[..., Result]) -> None:
        @wraps(function)
        def run(as_json: bool, **arguments: Any) -> None:
            stdout = sys.stdout
            try:
                with redirect_stdout(sys.stderr), failing_on_exit():
                    for data, text in function(**arguments):
                        print(json.dumps(data) if as_json else text, file=stdout, flush=True)
            except KeyboardInterrupt as interruption:
                print(f"Interrupted. {interruption}", file=sys.stderr)
                raise Exit(INTERRUPTED) from None

        flag = Parameter("as_json", Parameter.KEYWORD_ONLY, default=False, annotation=Json)
        run.__signature__ = Signature([*signature(function).parameters.values(), flag])  # type: ignore[attr-defined]
        app.command(name)(run)

    return add


def described(data: Any) -> Result:
    """The result of a command that makes a data set."""
    from sparring.datasets import summary

    yield (facts := summary.facts(data)), summary.in_words(facts)
