"""`sparring studio` and `sparring list`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from sparring.cli.options import (
    Json,
)
from sparring.cli.output import result

app = Typer()


@app.command()
def studio(
    folder: Annotated[Path, Argument(help="Where its networks and runs are kept.")] = Path(),
    port: Annotated[int, Option(metavar="P", min=0, max=65_535, help="0 takes any that is free.")] = 8765,
) -> None:
    """Draw a network, train it and watch it learn, in your browser."""
    from sparring.core.imports import import_extra

    for module in ("fastapi", "uvicorn"):
        import_extra(module, "studio")
    from sparring.studio.server import serve

    serve(folder, port)


@app.command("list")
def list_(
    kind: Annotated[str | None, Argument(metavar="[recipes|algos|games|networks|rules|bots]")] = None,
    as_json: Json = False,
) -> None:
    """Show what is built in."""
    from sparring.cli.listing import listing

    with result(as_json) as show:
        show(*listing(kind))
