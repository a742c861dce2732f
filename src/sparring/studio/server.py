"""Serving the studio, on loopback alone."""

import os
import secrets
import socket
import sys
import webbrowser
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn

from sparring.core import files
from sparring.core.errors import InputError
from sparring.studio.routes import make_app


def serve(folder: Path, port: int) -> None:
    """Until Ctrl-C or SIGTERM, which stop every run at a checkpoint."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Choose another --port."
        ) from None
    with listener, ExitStack() as cleanup:
        files.make_folder(folder)
        os.chdir(folder)  # where users' own games are looked for
        port, token = listener.getsockname()[1], secrets.token_hex(24)
        address = f"http://127.0.0.1:{port}/?token={token}"
        app = make_app(Path.cwd(), port, token)
        # Its own log_config would close every logging handler of the process.
        config = uvicorn.Config(app, log_config=None, log_level="warning", timeout_graceful_shutdown=3)
        print(f"The studio of {Path.cwd()} is at {address} until you press Ctrl-C.", flush=True)
        if sys.stdout.isatty():
            _open_in_browser(address, Path(cleanup.enter_context(TemporaryDirectory(prefix="sparring-"))))
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _open_in_browser(address: str, private: Path) -> None:
    """By way of a file, since other accounts can read the browser's command line."""
    page = private / "studio.html"
    page.write_text(f'<!doctype html><meta http-equiv="refresh" content="0; url={address}">\n', "utf-8")
    webbrowser.open(page.as_uri())
