"""Which predictions can be left to the model, if they are to reach a given precision."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np
from scipy.stats import beta

from autoseq._core.errors import AutoSeqError, counted, listing, warn
from autoseq._data.examples import Span, only_classifiers
from autoseq._model.blend import softmax
from autoseq._model.classifier import Classifier
from autoseq._trust.estimate import CONFIDENCE, row_weights

# The lower end of an interval as wide as the estimate's.
RISK = (1 - CONFIDENCE) / 2
# Those that reports and benchmarks show.
PRECISIONS = (0.9, 0.95)


@dataclass(frozen=True)
class Curve:
    """The held-out rows, accepted down to each of their confidences in turn."""

    thresholds: np.ndarray
    coverage: np.ndarray
    precision: np.ndarray
    rows: np.ndarray  # the effective number accepted

    @classmethod
    def of(cls, confidence: np.ndarray, right: np.ndarray, weights: np.ndarray) -> "Curve":
        order = np.argsort(-confidence)
        confidence, right, weights = confidence[order], right[order], weights[order]
        last_of_equals = np.diff(confidence, append=-1) != 0
        coverage = weights.cumsum()
        precision = np.minimum((weights * right).cumsum() / coverage, 1)
        columns = confidence, coverage, precision, coverage**2 / (weights**2).cumsum()
        return cls(*(column[last_of_equals] for column in columns))


@dataclass(frozen=True)
class Rule:
    precision: float
    # Accept at this confidence or above. Infinite where nothing can be accepted.
    threshold: float
    # None where the labels support the promise.
    more_labels: int | None


def check_precision(precision: object, span: Span | None) -> None:
    only_classifiers(span, "A precision")
    if not isinstance(precision, Real) or not 0 < float(precision) < 1:
        raise AutoSeqError(
            f"The precision needs a number between 0 and 1, as in 0.95, not {listing([precision])}."
        )


def held_out_curve(model: Classifier) -> Curve:
    held = model.held_out
    if not len(held.labels):
        return Curve(*[np.empty(0)] * 4)
    probabilities = softmax(held.logits)
    weights = row_weights(held.labels, model.summary.class_shares)
    return Curve.of(probabilities.max(1), probabilities.argmax(1) == held.labels, weights)


def acceptance_rule(model: Classifier, precision: float) -> Rule:
    check_precision(precision, model.span)
    curve, labelled = held_out_curve(model), model.summary.training_rows
    proven = _lower_bound(curve.precision, curve.rows) >= precision
    if proven.any():
        return Rule(precision, float(curve.thresholds[proven].min()), None)

    # Unproven, so lean on calibration: each row must itself be as sure as the whole is promised to
    # be, and the held-out rows that were as sure must bear that out.
    sure = np.flatnonzero(curve.thresholds >= precision)
    if not len(sure):
        return Rule(precision, math.inf, _rounded(max(labelled, _rows_to_prove(1, precision))))
    # A run of right answers overstates the truth, so expect no more than the model itself does.
    expected = min(curve.precision[sure[-1]], curve.thresholds[sure].mean())
    growth = _rows_to_prove(max(expected, (1 + precision) / 2), precision) / curve.rows[sure[-1]]
    borne_out = curve.thresholds[sure][curve.precision[sure] >= precision]
    all_borne_out = curve.precision[sure[-1]] >= precision
    threshold = precision if all_borne_out else float(borne_out.min(initial=math.inf))
    return Rule(precision, threshold, _rounded(labelled * (growth - 1)))


def warn_if_unproven(rule: Rule) -> None:
    if rule.more_labels is None:
        return
    action = (
        "No row is accepted, since the held-out rows did not reach it at any confidence."
        if math.isinf(rule.threshold)
        else f"Rows at a confidence of {rule.threshold:.4g} or more are accepted, as a best guess."
    )
    warn(
        f"Too few labels to promise a precision of {rule.precision:g}. {action} "
        f"Mend any labels that `audit` lists, label about {counted(rule.more_labels, 'more row')} "
        "and fit again."
    )


def _lower_bound(precision: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Clopper and Pearson's."""
    return np.nan_to_num(beta.ppf(RISK, precision * rows, (1 - precision) * rows + 1))


def _rows_to_prove(expected: float, promised: float) -> float:
    rows = np.geomspace(1, 1e9, 1000)
    proven = _lower_bound(np.full_like(rows, expected), rows) >= promised
    return float(rows[proven][0] if proven.any() else rows[-1])


def _rounded(rows: float) -> int:
    """To two figures and at least ten, since it is no more exact than that."""
    return int(float(f"{max(10, rows):.2g}"))
