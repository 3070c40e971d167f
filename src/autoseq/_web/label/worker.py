"""The one thread that loads and uses the models, so that no answer in the page waits for them.

Loading a model is not safe in two threads at once. The command gives this job to its main thread,
so that Ctrl-C interrupts a fit there as it does in any other command.
"""

import contextvars
import queue
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from autoseq._core.errors import AutoSeqError, cause_of

# On Windows, Ctrl-C does not interrupt a wait that has no timeout.
TICK_SECONDS = 0.1

Result = TypeVar("Result")


class Worker:
    def __init__(self, step: Callable[[], bool]) -> None:
        """`step` is called until it returns false, and again after each `wake`."""
        self._step = step
        self._tasks = queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]]]()
        self._awake = threading.Event()
        # Why the last step failed. Labelling goes on without the model.
        self.problem = ""

    def wake(self) -> None:
        self._awake.set()

    def submit(self, work: Callable[[], Result]) -> Future[Result]:
        """It runs before the next step."""
        future = Future[Result]()
        self._tasks.put((future, work))
        self.wake()
        return future

    def run(self, until: threading.Event) -> None:
        """Work in the calling thread."""
        while not until.is_set():
            self._awake.clear()
            self.run_tasks()
            if not self._try_step():
                while not (self._awake.wait(TICK_SECONDS) or until.is_set()):
                    pass

    def run_tasks(self) -> None:
        """Tasks that come meanwhile wait a round, so that they cannot stop the learning."""
        for _ in range(self._tasks.qsize()):
            _fulfil(*self._tasks.get())

    def _try_step(self) -> bool:
        try:
            has_more, self.problem = self._step(), ""
        except Exception as error:
            has_more, self.problem = False, f"The model is not learning. {explained(error)}"
        return has_more


def explained(error: BaseException) -> str:
    """For the page. A fault of our own also goes to the terminal, whole."""
    if isinstance(error, AutoSeqError | OSError):
        return str(error)
    traceback.print_exception(error)
    return f"autoseq failed ({cause_of(Exception(error))}). The terminal has the details."


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """A daemon thread, since Python waits for an executor's at exit, even through a download."""
    future = Future[Result]()
    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=[_fulfil, future, work], daemon=True).start()
    return future


def _fulfil(future: Future[Result], work: Callable[[], Result]) -> None:
    if not future.set_running_or_notify_cancel():
        return
    try:
        future.set_result(work())
    except Exception as error:
        future.set_exception(error)
