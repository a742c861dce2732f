"""The socket to one game, and the process of that game if it is ours to start."""

import json
import logging
import socket
import subprocess
import time
from contextlib import suppress
from typing import Any

import psutil

from sparring.core import limits
from sparring.core.errors import GameFailed, InputError

log = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
TIMEOUT, CLOSING_SECONDS, POLL_SECONDS = 60, 3, 0.1
ADVICE = "If it is only slow, raise env.timeout."
Message = dict[str, Any]


class Connection:
    """A message is its length in 4 bytes, the lowest first, and then that many bytes of JSON."""

    def __init__(self, port: int, timeout: float | None) -> None:
        """The port 0 takes any that is free."""
        try:
            self._listener = socket.create_server((LOOPBACK, port))
        except OSError as error:
            raise InputError(f"Cannot listen on the port {port}: {error.strerror}. Choose another.") from None
        self.port, self._timeout, self._given_timeout = (
            self._listener.getsockname()[1],
            timeout or TIMEOUT,
            timeout,
        )
        self._process: subprocess.Popen[bytes] | None = None
        self._socket: socket.socket | None = None

    def launch(self, words: list[str]) -> None:
        try:
            # What it prints goes to standard error. Ctrl-C must not reach it before the run has saved.
            self._process = subprocess.Popen(
                words, stdin=subprocess.DEVNULL, stdout=2, start_new_session=True
            )
        except (OSError, ValueError) as error:
            raise InputError(f"env.command cannot start {words[0]}: {error}.") from None

    def accept(self) -> None:
        """A person may take as long as they like to start a game, unless a timeout was given."""
        patience = self._timeout if self._process else self._given_timeout or float("inf")
        if not self._process:
            log.info(f"Waiting for a game on the port {self.port}. Start it now.")
        deadline = time.monotonic() + patience
        self._listener.settimeout(POLL_SECONDS)
        while not self._socket:
            with suppress(TimeoutError):
                self._socket = self._listener.accept()[0]
            # A launcher that has started the game may well end with 0.
            if self._process and (status := self._process.poll()) and not self._socket:
                raise GameFailed(f"env.command ended with the exit status {status} before it connected.")
            if time.monotonic() > deadline and not self._socket:
                raise GameFailed(f"No game connected to the port {self.port} in {patience:g} s. {ADVICE}")
        self._listener.close()
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)

    def send(self, message: Message) -> None:
        assert self._socket
        content = json.dumps(message, separators=(",", ":")).encode()
        self._socket.settimeout(self._timeout)
        with suppress(OSError):  # `receive` reports a game that has gone
            self._socket.sendall(len(content).to_bytes(4, "little") + content)

    def receive(self, kind: str) -> Message:
        deadline = time.monotonic() + self._timeout
        if (length := int.from_bytes(self._read(4, kind, deadline), "little")) > limits.REMOTE_BYTES:
            raise GameFailed(
                f"The game's '{kind}' message has the length {length:,}; the limit is "
                f"{limits.REMOTE_BYTES:,} bytes. A length is sent as 4 bytes, the lowest first."
            )
        content = self._read(length, kind, deadline)
        try:
            message = json.loads(content)
        except (ValueError, RecursionError) as error:
            near = content[max(0, (place := getattr(error, "pos", 0)) - 40) : place + 20]
            raise GameFailed(f"The game's '{kind}' message is not JSON, near {bytes(near)!r}.") from None
        if (found := message.get("type") if isinstance(message, dict) else None) != kind:
            raise GameFailed(f"The game sent a message whose type is {found!r:.40}, where '{kind}' was due.")
        return dict(message)

    def close(self) -> None:
        self._listener.close()
        family = []
        if self._process and self._process.poll() is None:
            with suppress(psutil.Error):
                family = [parent := psutil.Process(self._process.pid), *parent.children(recursive=True)]
        if self._socket:
            self._timeout = POLL_SECONDS
            self.send({"type": "close"})
            self._socket.close()
        if self._process:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(CLOSING_SECONDS if self._socket else 0)
            for process in family:
                with suppress(psutil.Error):
                    process.kill()
            self._process.wait()
        self._socket = None

    def _read(self, count: int, kind: str, deadline: float) -> bytearray:
        assert self._socket
        content, done = bytearray(count), 0
        try:
            while done < count:
                self._socket.settimeout(max(deadline - time.monotonic(), 1e-3))
                if not (received := self._socket.recv_into(memoryview(content)[done:])):
                    raise ConnectionError
                done += received
        except TimeoutError:
            raise GameFailed(
                f"The game sent no whole '{kind}' message in {self._timeout:g} s. {ADVICE}"
            ) from None
        except OSError:
            raise GameFailed(f"The game closed the connection where its '{kind}' message was due.") from None
        return content
