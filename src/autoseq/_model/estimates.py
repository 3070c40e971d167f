"""Scores with their intervals, from rows that a model did not learn from."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from autoseq._model.basis import Basis
from autoseq._model.basis import Estimate as Estimate
from autoseq._model.metrics import f1_scores

CONFIDENCE = 0.9
RESAMPLES = 1000
# Held-out rows that train each other's models err together (Bates et al. 2023).
HELD_OUT_ROW_WORTH = 2 / 3
# Part of that allowance is for chance among the new rows, which known blank rows get apart.
ROW_WORTH_FOR_BLANKS = 0.74


def wilson_interval(hits: float, rows: float, level: float = CONFIDENCE) -> tuple[float, float]:
    if not rows:
        return 0.0, 1.0
    z = NormalDist().inv_cdf((1 + level) / 2)
    low, high = _wilson_end(hits, rows, -z), _wilson_end(hits, rows, z)
    return low if hits else 0.0, high if hits < rows else 1.0


def _wilson_end(hits: float, rows: float, z: float) -> float:
    """The true share that lies `z` standard errors above the share that was seen."""
    half = z * (hits * (rows - hits) / rows + z**2 / 4) ** 0.5
    return float((hits + z**2 / 2 + half) / (rows + z**2))


def row_weights(
    labels: np.ndarray, shares: Sequence[float] | np.ndarray, votes: np.ndarray | None = None
) -> np.ndarray:
    """Weights that sum to one, under which these rows stand for data with those class shares."""
    votes = np.ones(len(labels)) if votes is None else votes
    weights = np.asarray(shares, dtype=float)[labels] * votes / np.bincount(labels, votes)[labels]
    return weights / weights.sum()


def effective_rows(weights: np.ndarray) -> float:
    """How many rows of equal weight would be as informative (Kish)."""
    return float(weights.sum() ** 2 / (weights**2).sum())


def estimate_accuracy(right: np.ndarray) -> Estimate:
    """Of test rows, with Wilson's interval."""
    return rounded("accuracy", right.mean(), *wilson_interval(right.sum(), len(right)))


def rounded(name: str, value: float, low: float, high: float) -> Estimate:
    ends = np.round([value, min(low, value), max(high, value)], 4).tolist()
    return dict(zip((name, "low", "high"), ends, strict=True))


def blank_rows_share(
    hits: np.ndarray, tries: np.ndarray, weights: np.ndarray, row_worth: float, basis: Basis
) -> tuple[float, float, float]:
    """The share of the tries that are hits on the blank rows, and its interval.

    The arrays are of held-out rows, with `weights` as `HeldOut` defines them. The positive ones
    give a share among the blank and the picked rows together, of which the picked part is known.
    """
    standing, picked = np.maximum(weights, 0), np.maximum(-weights, 0)
    total = max(float(standing @ tries), 1e-9)
    share = min(1.0, float(standing @ hits) / total)
    rows = row_worth * _effective_tries(hits, tries, standing, share)
    # The blank rows are a finite sample too.
    rows = 1 / (1 / max(rows, 1e-9) + (1 / basis.blank_rows if basis.blank_rows else 0))
    # The shares of the whole at which no blank row is right, and at which every one is.
    gone = min(float(picked @ tries) / total, 0.99)
    least = gone * float(picked @ hits) / max(float(picked @ tries), 1e-9)
    most = least + 1 - gone
    low, high = _wilson_within(share, rows, least, most)

    # Where hardly any answered check is wrong, the skipped ones probably are.
    skipped, wrong = basis.skipped, (1 - share) * (1 - basis.skipped)
    value = share * (1 - skipped + min(skipped, wrong))
    ends = np.array([value, low * (1 - skipped), high * (1 - skipped) + skipped])
    value, low, high = np.clip((ends * (1 - basis.unseen) - least) / (1 - gone), 0, 1).tolist()
    value = min(max(value, low), high) if gone else value
    # The picked rows' mistakes are gone, and no other row speaks against a perfect score.
    is_flawless = share > 1 - 1e-9 and not basis.unseen
    return value, low, 1.0 if is_flawless else high


def _effective_tries(
    hits: np.ndarray, tries: np.ndarray, weights: np.ndarray, share: float
) -> float:
    """How many independent tries would give the share as exactly. A row's tries err together."""
    total = max(float(weights @ tries), 1e-9)
    as_independent = total**2 / max(float(weights**2 @ tries), 1e-18)
    variance = float(weights**2 @ (hits - share * tries) ** 2) / total**2
    if tries.max() <= 1 or variance < 1e-12:
        return as_independent
    return min(as_independent, share * (1 - share) / variance)


def _wilson_within(share: float, rows: float, least: float, most: float) -> tuple[float, float]:
    """Wilson's interval, given that the truth lies between `least` and `most`."""
    normal = NormalDist()

    def below(truth: float) -> float:
        if not 1e-9 < truth < 1 - 1e-9:
            return round(truth)
        errors = (truth - share) * (rows / (truth * (1 - truth))) ** 0.5
        return normal.cdf(errors)

    def end(tail: float) -> float:
        level = below(least) + tail * (below(most) - below(least))
        return _wilson_end(share * rows, rows, normal.inv_cdf(min(max(level, 1e-12), 1 - 1e-12)))

    # A sample that contradicts the known limits says nothing of where between them the truth is.
    if below(most) - below(least) < 1e-3:
        return least, most
    return end((1 - CONFIDENCE) / 2), end((1 + CONFIDENCE) / 2)


def estimate_micro_f1(chosen: np.ndarray, truth: np.ndarray) -> Estimate:
    """Of test rows, with a bootstrap interval, widened to Wilson's where mistakes are few."""
    hits, sizes = (chosen & truth).sum(1), chosen.sum(1) + truth.sum(1)
    rng, rows = np.random.default_rng(0), len(truth)
    draws = (rng.integers(rows, size=rows) for _ in range(RESAMPLES))
    resampled = [2 * hits[draw].sum() / max(1, sizes[draw].sum()) for draw in draws]
    low, high = np.quantile(resampled, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    least, most = f1_interval(chosen, truth)
    score = float(f1_scores(chosen.ravel(), truth.ravel()))
    return rounded("micro_f1", score, min(float(low), least), max(float(high), most))


def f1_interval(
    chosen: np.ndarray, truth: np.ndarray, level: float = CONFIDENCE
) -> tuple[float, float]:
    """F1 rises with the Jaccard index, which is a plain proportion."""
    low, high = wilson_interval(int((chosen & truth).sum()), int((chosen | truth).sum()), level)
    return 2 * low / (1 + low), 2 * high / (1 + high)


def estimate_correlation(
    predicted: np.ndarray, truth: np.ndarray, weights: np.ndarray, rows: float
) -> Estimate | None:
    """Pearson's correlation with Fisher's interval, which needs four `rows` of equal weight."""
    if rows < 3.5 or not np.ptp(truth) or not np.ptp(predicted):
        return None
    covariance = np.cov(predicted, truth, aweights=weights)
    value = float(np.clip(covariance[0, 1] / np.sqrt(covariance.diagonal().prod()), -1, 1))
    half = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) / (rows - 3) ** 0.5
    centre = np.arctanh(np.clip(value, -1 + 1e-9, 1 - 1e-9))
    return rounded("pearson", value, np.tanh(centre - half), np.tanh(centre + half))
