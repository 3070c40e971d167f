"""Which predictions can be left to the model, if they are to reach a given precision."""

import math
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from autoseq._core.errors import AutoSeqError, counted, listing, option, warn
from autoseq._data.examples import Label
from autoseq._model.model import Model, only_classifiers
from autoseq._model.predictions import Predictions
from autoseq._model.tasks import Task

# The largest chance that a precision is called proven when it does not hold.
RISK = 0.05
# The precisions that reports and benchmarks show.
PRECISIONS = (0.9, 0.95)
USUAL_PRECISION = 0.95
# Fewer held-out rows than this say nothing about a class.
LEAST_ROWS_A_CLASS = 2
MOST_TESTS = 30
# The tests start where a model with this many times its expected mistakes would best pass.
OVERCONFIDENCE = 4


@dataclass(frozen=True)
class Curve:
    """Coverage and precision at each threshold, from the highest threshold down."""

    thresholds: np.ndarray
    coverage: np.ndarray
    precision: np.ndarray
    # The precision that the model's own confidences predict.
    expected: np.ndarray
    rows: np.ndarray
    # One weight for each row, the most confident row first.
    weights: np.ndarray

    @classmethod
    def of(cls, confidence: np.ndarray, right: np.ndarray, weights: np.ndarray) -> "Curve":
        order = np.argsort(-confidence)
        confidence, right, weights = confidence[order], right[order], weights[order]
        ends, coverage = np.flatnonzero(np.diff(confidence, append=-1)), weights.cumsum()

        def running_mean(values: np.ndarray) -> np.ndarray:
            return np.minimum((weights * values).cumsum() / coverage, 1)[ends]

        precision, expected = running_mean(right), running_mean(confidence)
        return cls(confidence[ends], coverage[ends], precision, expected, ends + 1, weights)

    def effective_rows(self, point: int, precision: float) -> float:
        """How many rows of equal weight are as much evidence as the rows down to this point.

        A model that just misses `precision` is hardest to catch if its mistakes fall on the
        heaviest rows. The count is set so that all rows being right is as unlikely in that case.
        """
        weights = np.sort(self.weights[: self.rows[point]]) / self.coverage[point]
        mass_if_capped = weights.cumsum() + weights * np.arange(len(weights))[::-1]
        cap = np.interp(precision, np.r_[0, mass_if_capped], np.r_[0, weights])
        return float(np.log(np.minimum(1, cap / weights)).sum() / np.log(precision))


@dataclass(frozen=True)
class Rule:
    precision: float
    # Accept at this confidence or above. Infinite where nothing can be accepted.
    threshold: float
    # Whether the precision holds with 95% confidence on the rows that the estimate is about.
    proven: bool
    # About how many more labels would prove it. None where that cannot be told.
    more_labels: int | None = None
    # Classes with too few held-out rows. With any, the threshold promises nothing.
    unchecked_classes: tuple[Label, ...] = ()


def check_precision(precision: object, task: Task) -> None:
    only_classifiers(task, "A precision")
    if not isinstance(precision, Real) or not 0 < float(precision) < 1:
        raise AutoSeqError(
            f"The precision needs a number between 0 and 1, as in 0.95, not {listing([precision])}."
        )


def threshold_for(model: Model, precision: float | None, cut_off: float | None) -> float:
    """The confidence at which to accept rows: `cut_off`, or else the one for `precision`."""
    if cut_off is not None:
        only_classifiers(model.task, "A cut-off")
        if precision is not None:
            raise AutoSeqError(f"Give {option('precision')} or {option('cut_off')}, not both.")
        if not isinstance(cut_off, Real) or not 0 <= float(cut_off) <= 1:
            raise AutoSeqError(
                f"{option('cut_off')} needs a number from 0 to 1, not {listing([cut_off])}."
            )
        return cut_off
    rule = acceptance_rule(model, USUAL_PRECISION if precision is None else precision)
    if model.summary.estimate is None and len(model.held_out):
        warn(f"No row is accepted. {model.summary.estimate_in_words()}")
    else:
        _warn_if_unproven(rule)
    return rule.threshold


def acceptance_rule(model: Model, precision: float) -> Rule:
    """The threshold at which `precision` of the accepted rows are right, by the held-out rows."""
    held, task = model.held_out, model.task
    check_precision(precision, task)
    predictions = Predictions.of(task, held.logits)
    if not len(held.judged) or predictions.confidence is None:
        return Rule(precision, math.inf, proven=False)
    right = task.agree(predictions.probabilities, held.targets)
    weights = task.row_weights(held, model.summary.class_shares)
    return _rule_for(model, predictions.confidence, right, weights, precision, precision)


def label_rule(model: Model, precision: float) -> tuple[Rule, float]:
    """With several labels a row: the rule for each label that is given, by its probability.

    Also the probability under which a label is surely absent. As many of the true labels lie under
    it as the precision allows the accepted ones to be wrong.
    """
    held, task = model.held_out, model.task
    check_precision(precision, task)
    if not len(held.judged):
        return Rule(precision, math.inf, proven=False), 0.0
    # A label at the edge may be twice as likely to be wrong as the accepted ones are on average.
    most_doubt = min(0.5, 2 * (1 - precision))
    probabilities, truth = task.probabilities(held.logits), held.targets == 1
    weights = np.broadcast_to(
        task.row_weights(held, model.summary.class_shares)[:, None], truth.shape
    )
    is_true = truth & (weights > 0)
    absent_below = 0.0
    if is_true.any():
        least_likely = np.quantile(
            probabilities[is_true], 1 - precision, weights=weights[is_true], method="inverted_cdf"
        )
        absent_below = min(most_doubt, float(least_likely))
    given = task.decisions(probabilities)
    if not (given & (weights > 0)).any():
        return Rule(precision, math.inf, proven=False), absent_below
    found = probabilities[given], truth[given], weights[given]
    return _rule_for(model, *found, precision, 1 - most_doubt), absent_below


def _rule_for(
    model: Model,
    confidence: np.ndarray,
    right: np.ndarray,
    weights: np.ndarray,
    precision: float,
    floor: float,
) -> Rule:
    """The arrays are of held-out answers, with `weights` as `HeldOut` defines them."""
    summary, standing, picked = model.summary, weights > 0, weights < 0
    curve = Curve.of(
        confidence[standing], right[standing], weights[standing] / weights[standing].sum()
    )
    # Right answers that were confirmed have left the blank rows, so the whole must do better.
    surplus = -weights[picked] * (right[picked] - precision) / weights[standing].sum()
    order = np.argsort(-confidence[picked])
    above = np.searchsorted(-confidence[picked][order], -curve.thresholds, "right")
    owed = np.maximum(np.r_[0, surplus[order].cumsum()][above], 0)
    # A skipped check, or a row of an unknown class, may be a confident mistake.
    owed += precision * (summary.basis.skipped + summary.basis.unseen if summary.basis else 0)
    is_checks = summary.basis is not None and summary.basis.kind == "checks"
    labelled = summary.basis.rows if summary.basis and is_checks else summary.training_rows
    rule = rule_from(curve, precision, labelled, floor, precision + owed / curve.coverage)
    sizes = zip(model.classes, model.held_out.targets.sum(0), strict=True)
    unchecked = tuple(name for name, size in sizes if size < LEAST_ROWS_A_CLASS)
    if unchecked and not is_checks:
        return replace(rule, proven=False, more_labels=None, unchecked_classes=unchecked)
    return rule


def rule_from(
    curve: Curve,
    precision: float,
    labelled: int,
    floor: float | None = None,
    needed: np.ndarray | None = None,
) -> Rule:
    """A proven threshold if there is one, and otherwise a best guess.

    No threshold is below `floor`, by default the precision. Otherwise a model that is mostly right
    would pass its coin tosses along with the rest. `labelled` is the number of labels behind the
    curve, and `needed` what each of its points must reach, if that is more than the precision.
    """
    floor = precision if floor is None else floor
    needed = np.full(len(curve.rows), precision) if needed is None else needed
    points = int((curve.thresholds >= floor).sum())

    def threshold(point: int) -> float:
        return floor if point == points - 1 else float(curve.thresholds[point])

    if (proven := _last_proven(curve, points, precision, needed)) is not None:
        return Rule(precision, threshold(proven), proven=True)
    reached = np.flatnonzero((curve.precision >= needed)[:points])
    if not len(reached):
        return Rule(precision, math.inf, proven=False)
    last = int(reached[-1])
    # A run of right answers overstates the truth, so expect no more than the model itself does.
    expected = max(min(curve.precision[last], curve.expected[last]), (1 + precision) / 2)
    growth = _rows_to_prove(expected, precision) / curve.effective_rows(last, precision)
    return Rule(precision, threshold(last), False, more_labels=_rounded(labelled * (growth - 1)))


def _last_proven(curve: Curve, points: int, precision: float, needed: np.ndarray) -> int | None:
    """Fixed-sequence testing, as in Learn then Test (Angelopoulos et al. 2021).

    The sequence depends on the confidences alone and stops at its first failure, so that all its
    tests together carry one `RISK`.
    """
    if not points:
        return None
    sequence, proven = np.unique(np.linspace(points - 1, 0, MOST_TESTS).astype(int)), None
    cautious = np.maximum(1 - OVERCONFIDENCE * (1 - curve.expected[sequence]), 0)
    start = _lower_bound(cautious, curve.rows[sequence]).argmax()
    for point in sequence[start:].tolist():
        rows = curve.effective_rows(point, precision)
        if _lower_bound(curve.precision[point], rows) < needed[point]:
            break
        proven = point
    return proven


def is_proven(right: int, rows: int, precision: float) -> bool:
    """Whether test rows, which had no say in the threshold, prove the precision."""
    return bool(_lower_bound(right / rows, rows) >= precision)


def _warn_if_unproven(rule: Rule) -> None:
    if rule.proven:
        return
    accepted = f"Rows at a confidence of {rule.threshold:.4g} or more are accepted, as a guess."
    if math.isinf(rule.threshold):
        accepted = "No row is accepted."
    if rule.unchecked_classes:
        warn(
            f"Too few labels to promise a precision of {rule.precision:g}: the model could not be "
            f"checked on {listing(rule.unchecked_classes)}. {accepted} Label a few more rows of "
            "each class named, and fit again."
        )
    elif rule.more_labels is None:
        warn(
            f"Too few labels, or too many mistakes, to promise a precision of {rule.precision:g}. "
            f"{accepted} Mend any labels that `audit` lists, label more rows and fit again."
        )
    else:
        warn(
            f"Too few labels to promise a precision of {rule.precision:g}. {accepted} Mend any "
            f"labels that `audit` lists, label about {counted(rule.more_labels, 'more row')} and "
            "fit again."
        )


def _lower_bound(precision: np.ndarray | float, rows: np.ndarray | float) -> np.ndarray:
    """The one-sided Clopper-Pearson bound."""
    # Imported here, since SciPy would double the start-up time of a prediction.
    from scipy.special import betaincinv

    return np.nan_to_num(betaincinv(precision * rows, (1 - precision) * rows + 1, RISK))


def _rows_to_prove(expected: float, promised: float) -> float:
    rows = np.geomspace(1, 1e7, 200)
    proven = _lower_bound(expected, rows) >= promised
    return float(rows[proven][0] if proven.any() else rows[-1])


def _rounded(rows: float) -> int:
    """Round to two figures and at least ten, since the forecast is no more exact than that."""
    return int(float(f"{max(10, rows):.2g}"))
