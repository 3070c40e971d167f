"""Agreement between two coders, corrected for chance. Either may be a model."""

import numpy as np

from autoseq._model.estimates import RESAMPLES, wilson_interval

Figures = dict[str, float | None]


def nominal_agreement(answers: np.ndarray, labels: np.ndarray, level: float) -> Figures:
    """Cohen's `kappa` and Krippendorff's `alpha`, each with its `_low` and `_high` end.

    `answers` and `labels` are [rows, classes] of booleans. Each distinct row of them is one
    category, so a set of labels agrees only as a whole.
    """
    codes = np.unique(np.packbits(np.vstack([answers, labels]), 1), axis=0, return_inverse=True)[1]
    return _chance_corrected(*np.unique(codes.reshape(2, -1), axis=1, return_counts=True), level)


def class_kappa(answers: np.ndarray, labels: np.ndarray, level: float) -> Figures:
    """Cohen's `kappa` on whether one class applies, from two [rows] of booleans."""
    counts = np.bincount(2 * answers + labels, minlength=4)
    figures = _chance_corrected(np.array([[0, 0, 1, 1], [0, 1, 0, 1]]), counts, level)
    return {name: value for name, value in figures.items() if name.startswith("kappa")}


def _chance_corrected(pairs: np.ndarray, counts: np.ndarray, level: float) -> Figures:
    """`pairs` is [2, kinds of row], the two coders' categories, and `counts` the rows of each kind.

    The intervals are bootstrap percentiles, widened to Wilson's on the raw agreement, since few
    mistakes leave nothing to resample.
    """
    rows, categories = int(counts.sum()), pairs.max() + 1

    # The first sample is the rows as they are.
    resamples = np.random.default_rng(0).multinomial(rows, counts / rows, RESAMPLES)
    samples = np.vstack([counts, resamples])
    agreed = samples[:, pairs[0] == pairs[1]].sum(1)
    first, second = (
        np.array([np.bincount(coder, sample, categories) for sample in samples]) for coder in pairs
    )
    both = first + second
    chances = {
        "kappa": (first * second).sum(1) / rows**2,
        "alpha": (both * (both - 1)).sum(1) / (2 * rows * (2 * rows - 1)),
    }
    figures: Figures = {}
    for name, chance in chances.items():
        expected_mistakes = np.where(chance < 1, 1 - chance, np.nan)
        values = 1 - (1 - agreed / rows) / expected_mistakes
        least = 1 - (1 - wilson_interval(agreed[0], rows, level)[0]) / expected_mistakes[0]
        figures |= _with_interval(name, values, level, max(-1, least))
    return figures


def interval_agreement(answers: np.ndarray, values: np.ndarray, level: float) -> Figures:
    """Krippendorff's `alpha` for numbers, with a bootstrap interval."""
    rng, rows, pairs = np.random.default_rng(0), len(values), np.stack([answers, values])

    def alpha(sample: np.ndarray) -> float:
        spread = 2 * sample.var(ddof=1)
        return 1 - np.mean((sample[0] - sample[1]) ** 2) / spread if spread else np.nan

    resampled = [alpha(pairs[:, rng.integers(rows, size=rows)]) for _ in range(RESAMPLES)]
    return _with_interval("alpha", np.array([alpha(pairs), *resampled]), level)


def _with_interval(name: str, values: np.ndarray, level: float, least: float = 1) -> Figures:
    """The first value is the figure. It is undefined if every answer and label is the same."""
    keys = name, f"{name}_low", f"{name}_high"
    if np.isnan(values[0]):
        return dict.fromkeys(keys)
    low, high = np.nanquantile(values, [(1 - level) / 2, (1 + level) / 2])
    ends = values[0], min(low, least, values[0]), max(high, values[0])
    return dict(zip(keys, map(float, ends), strict=True))
