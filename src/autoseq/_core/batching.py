"""Batches of rows of like length."""

from collections.abc import Iterator, Sequence

Tokens = Sequence[int]


def batches_by_length(lengths: Sequence[int], tokens: int, rows: int) -> Iterator[list[int]]:
    """Indices of rows of like length, at most `rows` of them and `tokens` once padded."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) >= rows or (len(batch) + 1) * lengths[index] > tokens):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
