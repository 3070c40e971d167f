"""Work spread over a Ray cluster."""

import logging
import re
import socket
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from autoseq._core.errors import AutoSeqError, cause_of
from autoseq._core.extras import require_extra

# Times that a task is started again when its worker dies.
RETRIES = 3


class Cluster:
    """A task takes one GPU where the cluster has any, and otherwise one core."""

    def __init__(self, device: str | None) -> None:
        import ray

        resources = ray.cluster_resources()
        self._gpus = int(device != "cpu" and resources.get("GPU", 0) > 0)
        self._slots = max(1, int(resources.get("GPU" if self._gpus else "CPU", 1)))

    def in_order(self, work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """Yield the results in the order of `items`. Only a few are held at once."""
        task, pending = self._task(work), deque[Any]()
        for item in items:
            pending.append(task.remote(item))
            if len(pending) > 2 * self._slots:
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())

    def as_finished(
        self, work: Callable[[Any], Any], items: Iterable[Any]
    ) -> Iterator[tuple[int, Callable[[], Any]]]:
        """Yield each item's index, and a call that returns its result or raises its error."""
        import ray

        task = self._task(work)
        places = {task.remote(item): place for place, item in enumerate(items)}
        while places:
            (done,), _ = ray.wait(list(places), num_returns=1)
            yield places.pop(done), partial(_result, done)

    def _task(self, work: Callable[[Any], Any]) -> Any:
        import ray

        # With no limit on its calls a worker lives on, and so keeps the model that it loaded.
        return ray.remote(num_cpus=1, num_gpus=self._gpus, max_retries=RETRIES, max_calls=0)(work)


@contextmanager
def connected(address: str, device: str | None) -> Iterator[Cluster]:
    require_extra("--ray", "ray")
    import ray

    try:
        # Ray itself would go on retrying a wrong address for many minutes.
        if reachable := re.fullmatch(r"(?:ray://)?\[?(.+?)\]?:(\d{1,5})", address):
            socket.create_connection((reachable[1], int(reachable[2])), timeout=10).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, OverflowError, RuntimeError, ValueError) as error:
        cause = cause_of(error)
        raise AutoSeqError(
            f"Cannot reach a Ray cluster at {address!r}: {cause}. Start one with "
            "`ray start --head`, and give the address that it prints."
        ) from error
    try:
        yield Cluster(device)
    finally:
        ray.shutdown()


def _result(reference: Any) -> Any:
    import ray

    try:
        return ray.get(reference)
    except ray.exceptions.RayError as error:
        cause = str(getattr(error, "cause", None) or error).strip().splitlines()[0]
        raise AutoSeqError(f"A Ray worker failed: {cause}") from error
