"""A model on a port."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from autoseq._core.terminal import TerminalProgress
from autoseq._data.examples import Label
from autoseq._model.model import Model

if TYPE_CHECKING:
    from autoseq._web.server import Running


def serve(
    model: Model, host: str, port: int, other: Label | None = None, shows_texts: bool = False
) -> None:
    with serving(model, host, port, other, shows_texts) as server:
        TerminalProgress().note(f"Serving on {server.address}. Ctrl-C stops it.")
        server.wait()


@contextmanager
def serving(
    model: Model, host: str, port: int, other: Label | None = None, shows_texts: bool = False
) -> Iterator["Running"]:

    from autoseq._web.serve.app import make_app
    from autoseq._web.serve.batcher import Batcher
    from autoseq._web.serve.shared_model import SharedModel
    from autoseq._web.server import listen, running

    model.check_other(other)
    with listen(host, port) as listener:
        shared = SharedModel(model.load_backbones(), shows_texts)
        queue = Batcher(shared.predict)

        def is_busy() -> bool:
            return queue.is_busy() or shared.waiting_explanations > 0

        with running(make_app(model, queue, shared, other), listener, is_busy) as server:
            yield server
