"""Rows in batches, and batches side by side on the processor's cores.

A graph runs on one thread. Its products are too small to share out well, so each core takes a
batch of its own, and none has to wait for another between two operators.
"""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

# Each thread holds a batch's states. OMP_NUM_THREADS may ask for more.
MOST_THREADS = 8

Batch = list[int]
Result = TypeVar("Result")


def asked_threads() -> int | None:
    """As NumPy and torch read it, so that a Ray worker keeps to its one core."""
    threads = os.environ.get("OMP_NUM_THREADS", "")
    return int(threads) if threads.isdecimal() and int(threads) else None


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return asked_threads() or min(cores or 1, MOST_THREADS)


def batches_of_one_length(lengths: Sequence[int], most_tokens: int) -> list[Batch]:
    """Indices of rows, the longest first. A row of over `most_tokens` is a batch of its own."""
    rows_by_length, batches = defaultdict(list), []
    for row, length in enumerate(lengths):
        rows_by_length[length].append(row)
    for length, rows in sorted(rows_by_length.items(), reverse=True):
        step = max(1, most_tokens // max(1, length))
        batches += [rows[start : start + step] for start in range(0, len(rows), step)]
    return batches


def side_by_side(
    work: Callable[[Batch], Result], batches: Sequence[Batch]
) -> Iterator[tuple[Batch, Result]]:
    """In order. Few batches are started ahead, so that memory stays flat and Ctrl-C is heard."""
    threads = min(thread_count(), len(batches))
    if threads <= 1:
        yield from zip(batches, map(work, batches), strict=True)
        return
    pool, started = ThreadPoolExecutor(threads), deque[Future[Result]]()
    try:
        ahead = iter(batches)
        for batch in batches:
            started.extend(pool.submit(work, b) for b in islice(ahead, 3 * threads - len(started)))
            yield batch, started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
