"""Logistic regression on a view of the rows."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from autoseq._methods.auto.folds import Folds
from autoseq._model.blend import Head, unit_length

# A feature is scaled by this much of its own variance, and by the mean variance for the rest.
OWN_VARIANCE = 0.7


@dataclass(frozen=True)
class Part:
    """A head, and the logits of the judged rows from heads that had not learnt from them.

    Where no row is judged, as with one row a class, they are the head's own on the training rows.
    """

    head: Head
    logits: np.ndarray


def cross_validated(
    view: np.ndarray, truth: np.ndarray, folds: Folds, anchors: np.ndarray | None = None
) -> Part:
    """Any `anchors` are one more row for each class, which always trains and is never judged."""
    extra = view[:0] if anchors is None else anchors
    extra_truth = np.eye(len(extra), truth.shape[1], dtype=truth.dtype)

    def learn(rows: list[int]) -> Head:
        return fit_head(np.vstack([view[rows], extra]), np.vstack([truth[rows], extra_truth]))

    head = learn(folds.train)
    if folds.has_dev_rows or not folds.judged:
        return Part(head, head(view[folds.judged or folds.train]))
    logits = np.zeros((len(folds.judged), truth.shape[1]), dtype=np.float32)
    for rest, left_out in folds.splits():
        logits[left_out] = learn(rest)(view[folds.judged][left_out])
    return Part(head, logits)


def fit_head(view: np.ndarray, truth: np.ndarray) -> Head:
    """`truth` is [rows, classes]. Classes weigh alike, whatever their size. Each needs a row."""
    features, classes = unit_length(view), truth.shape[1]
    mean, variance = features.mean(0), features.var(0)
    scale = (OWN_VARIANCE * variance + (1 - OWN_VARIANCE) * variance.mean() + 1e-12) ** -0.5
    scale /= np.sqrt((variance * scale**2).sum() + 1e-12)
    # In regression a row comes once for each pole, weighted by its share of it.
    rows, labels = truth.nonzero()
    weights = truth[rows, labels] / truth.sum(0)[labels] * len(truth) / classes
    # More classes need wider logits. Two share one weight vector, which halves its freedom.
    model = LogisticRegression(C=4 if classes == 2 else classes)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        model.fit(((features - mean) * scale)[rows], labels, sample_weight=weights)
    weight, bias = model.coef_, model.intercept_
    if classes == 2:
        weight, bias = np.concatenate([-weight, weight]) / 2, np.concatenate([-bias, bias]) / 2
    weight = weight * scale
    return Head(weight.astype(np.float32), (bias - weight @ mean).astype(np.float32))
