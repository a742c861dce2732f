"""Serving the studio, on loopback alone."""

import os
import socket
import sys
import webbrowser
from contextlib import suppress
from pathlib import Path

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
    with listener:
        files.make_folder(folder)
        os.chdir(folder)  # where users' own games are looked for
        port = listener.getsockname()[1]
        address = f"http://127.0.0.1:{port}/"
        config = uvicorn.Config(make_app(Path.cwd(), port), log_level="warning", timeout_graceful_shutdown=3)
        print(f"The studio of {Path.cwd()} is at {address} until you press Ctrl-C.", flush=True)
        if sys.stdout.isatty():
            webbrowser.open(address)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
