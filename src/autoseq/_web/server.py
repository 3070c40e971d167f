"""An app on a port, until the user stops it."""

import asyncio
import contextvars
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import uvicorn
from fastapi import FastAPI

from autoseq._core.errors import AutoSeqError, option

# On stopping, how long clients may take to send or fetch once there is nothing left to compute.
GRACE_SECONDS = 2.0
_TICK_SECONDS = 0.1


@dataclass(frozen=True)
class Running:
    address: str
    stopped: threading.Event

    def wait(self) -> None:
        """Until Ctrl-C, which on Windows does not interrupt a wait with no timeout."""
        with suppress(KeyboardInterrupt):
            while not self.stopped.wait(_TICK_SECONDS):
                pass


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        bound = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else getattr(error, "strerror", error)
        raise AutoSeqError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another {option('port')}."
        ) from error
    # asyncio turns Nagle's algorithm off only where the protocol is named. With it on, every
    # answer on a kept-alive connection waits 40 ms.
    return socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP, bound.detach())


@contextmanager
def running(
    app: FastAPI, listener: socket.socket, is_busy: Callable[[], bool] = lambda: False
) -> Iterator[Running]:
    """In a thread of its own, since a notebook's already has an event loop."""
    server, stopped = _Server(app, is_busy), threading.Event()

    def run() -> None:
        try:
            server.run([listener])
        finally:
            stopped.set()

    host, port = listener.getsockname()[:2]
    address = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
    with listener:
        threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
        try:
            yield Running(address, stopped)
        finally:
            server.should_exit = True
            Running(address, stopped).wait()


class _Server(uvicorn.Server):
    """uvicorn's own limit on stopping would cut long predictions short with the stalled clients."""

    def __init__(self, app: FastAPI, is_busy: Callable[[], bool]) -> None:
        super().__init__(uvicorn.Config(app, log_level="error", access_log=False, ws="none"))
        self._is_busy = is_busy

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        dropping = asyncio.create_task(self._drop_stalled_clients())
        await super().shutdown(sockets)
        dropping.cancel()

    async def _drop_stalled_clients(self) -> None:
        idle = 0.0
        while idle < GRACE_SECONDS:
            await asyncio.sleep(_TICK_SECONDS)
            idle = 0 if self._is_busy() else idle + _TICK_SECONDS
        for connection in list(self.server_state.connections):
            connection.transport.abort()
