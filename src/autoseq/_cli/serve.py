"""`autoseq serve`."""

import os
import socket
from contextlib import suppress
from typing import Annotated

from typer import Option

from autoseq._cli import options
from autoseq._cli.models import open_model
from autoseq._core.errors import AutoSeqError
from autoseq._core.extras import require
from autoseq._core.terminal import TerminalProgress


def serve(
    model_dir: options.ModelFolder,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 picks a free one.")] = 8000,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. The server has no login.")
    ] = "127.0.0.1",
    device: options.Device = None,
) -> None:
    """Answer predictions over HTTP, with a page for trying a text."""
    model = open_model(model_dir, device)
    require("Serving", None, "fastapi", "uvicorn")

    import uvicorn

    from autoseq._serve.app import make_app

    app = make_app(model.load_backbones())
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", access_log=False))
    with _listen(host, port) as listener, suppress(KeyboardInterrupt):
        address = f"[{host}]" if ":" in host else host
        TerminalProgress().note(
            f"Serving on http://{address}:{listener.getsockname()[1]}/. Ctrl-C stops it."
        )
        server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise AutoSeqError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host."
        ) from error
