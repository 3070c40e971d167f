"""The random checks that `fill` drew in the table, as far as they are still a random sample."""

from dataclasses import dataclass

import numpy as np

from autoseq._data.examples import Examples, Fields
from autoseq._trust.counting.table import UNCOVERED_SHARE
from autoseq._trust.judging import ENOUGH_CHECKS
from autoseq._trust.sampled import random_sample
from autoseq._workflows.count.tables import CountedRows

# Checks are plain labels once this share of the unlabelled rows came after their draw.
MOST_UNCOVERED = 0.5


@dataclass(frozen=True)
class Sample:
    # The drawn rows, with any that were skipped, and the inverses of their chances.
    rows: np.ndarray
    weights: np.ndarray
    # For each row of the table: whether it could have been drawn, and whether a model that learnt
    # from it would flatter the sample.
    in_frame: np.ndarray
    is_withheld: np.ndarray


def sample_in_table(table: CountedRows) -> Sample | None:
    """Draws from the same rows are pooled. Of the pools, take the one that says the most."""
    is_check, is_open = table.mask(table.checks), ~table.mask(table.labels)
    draws = [found for draw in table.frames if (found := _usable(table, draw))]

    def pooled(first: Sample) -> Sample:
        alike = [
            draw
            for draw in draws
            if ((draw.in_frame != first.in_frame) & ~is_check).mean() <= UNCOVERED_SHARE
        ]
        rows, places = np.unique(np.concatenate([draw.rows for draw in alike]), return_index=True)
        weights = np.concatenate([draw.weights for draw in alike])[places]
        in_frame = first.in_frame | table.mask(rows)
        return Sample(rows, weights, in_frame, in_frame)

    def uncovered(sample: Sample) -> int:
        return int((is_open & ~sample.in_frame).sum())

    def weakness(sample: Sample) -> tuple[bool, float]:
        is_partial = uncovered(sample) > UNCOVERED_SHARE * len(table)
        return is_partial, float(sample.in_frame.sum()) ** 2 / len(sample.rows)

    samples = [
        sample
        for sample in map(pooled, draws)
        if (~is_open[sample.rows]).sum() >= ENOUGH_CHECKS
        and uncovered(sample) <= MOST_UNCOVERED * is_open.sum()
    ]
    return min(samples, key=weakness, default=None)


def _usable(table: CountedRows, draw: str) -> Sample | None:
    checks = {row: check for row, check in table.checks.items() if check.draw == draw}
    found = random_sample(Examples(Fields(()), [], [], [], checks=list(checks.values())))
    if not len(found):
        return None
    left = set(found.skipped)
    skipped = [row for row, check in checks.items() if check.example is None and check.text in left]
    rows = np.append(found.rows, skipped).astype(int)
    in_frame = table.mask([*table.frames[draw], *checks])
    return Sample(rows, np.append(found.weights, np.ones(len(skipped))), in_frame, in_frame)
