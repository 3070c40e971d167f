"""The steps of a count."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from autoseq._core.errors import AutoSeqError, counted, option, warn
from autoseq._core.progress import Progress
from autoseq._data.examples import Label
from autoseq._data.groups import NO_GROUP, GroupColumn, Groups, check_grouping, group_rows
from autoseq._model.estimates import CONFIDENCE
from autoseq._model.model import Model
from autoseq._trust.counting.checked import Checks
from autoseq._trust.counting.frame import without_reviewed_end
from autoseq._trust.counting.guesses import Calibration
from autoseq._trust.counting.parts import Rows, sum_parts
from autoseq._trust.counting.shares import KnownRows
from autoseq._trust.counting.table import TableCount
from autoseq._workflows.count.answers import TableAnswers, people_answers, with_model_answers
from autoseq._workflows.count.breakdowns import Breakdown
from autoseq._workflows.count.checked_file import CheckedFile
from autoseq._workflows.count.classifiers import Classifier, GivenModel
from autoseq._workflows.count.columns import Columns
from autoseq._workflows.count.result import Counted
from autoseq._workflows.count.sample import Sample, sample_in_table
from autoseq._workflows.count.tables import CountedRows, read_weights
from autoseq._workflows.count.wording import Evidence, warn_of_doubts
from autoseq._workflows.other import as_class
from autoseq._workflows.scoring import check_level


@dataclass(frozen=True)
class CountOptions:
    by: Sequence[GroupColumn] = ()
    period: str | None = None
    date_order: str | None = None
    weight: GroupColumn | None = None
    exclude: Sequence[Label] = ()
    rollup: str | None = None
    level: float = CONFIDENCE
    other: Label | None = None


def count(
    classifier: Classifier,
    table: CountedRows,
    checked: CountedRows | None,
    options: CountOptions,
    progress: Progress,
) -> Counted:
    """`checked` is a labelled random sample of the table, and overrules any checks inside it."""
    check_level(options.level)
    check_grouping([column.name for column in options.by], options.period, options.date_order)
    if not len(table):
        raise AutoSeqError("There are no rows with a text to count.")
    table, weights, by = _weighted(table, options)
    groups = group_rows(by, options.period, options.date_order) if by else None
    file = CheckedFile.of(table, groups, checked) if checked is not None else None
    sample = file.sample() if file else sample_in_table(table)
    table = replace(table, labels=table.labels | file.labels) if file else table
    other = None if options.other is None else as_class(options.other, classifier.classes)
    columns = _columns(classifier, table, other, options)

    found, model, is_labelled = people_answers(table, columns), None, table.mask(table.labels)
    nowhere = np.zeros(len(table), dtype=bool)
    sample = None if is_labelled.all() else sample
    if not is_labelled.all():
        model = classifier.model_for(table, sample.is_withheld if sample else nowhere)
        model.check_other(other)
        if file and isinstance(classifier, GivenModel):
            file.refuse_if_trained_on(model)
        in_frame = sample.in_frame if sample else nowhere
        found = with_model_answers(found, model, table, columns, in_frame, other, progress)

    checks, in_frame = None, nowhere
    if sample:
        if file:
            sample = file.weighted(sample, found.answers.chosen.argmax(1), found.confidence)
        use_model = bool(file) or not classifier.has_learnt_from(
            table, sample.rows, sample.in_frame
        )
        sample = _narrowed(sample, is_labelled, found) if use_model else sample
        checks, in_frame = _checks(sample, weights, is_labelled, found, use_model), sample.in_frame
    calibration = _calibration(model, columns, checks, found)

    def breakdown(grouping: Groups | None) -> Breakdown:
        of_row = np.array(grouping.of_row) if grouping else np.full(len(table), NO_GROUP)
        rows = Rows(weights, of_row, is_labelled, in_frame, found.is_apart)
        grouped = replace(checks, groups=of_row[sample.rows]) if sample and checks else None
        parts = sum_parts(rows, found.answers)
        return Breakdown(grouping, TableCount(parts, calibration, grouped, found.apart))

    main = breakdown(groups)
    if main.count.whole.base < 1e-9:
        raise AutoSeqError(f"{option('exclude')} leaves no row to count. Exclude fewer classes.")
    margins = [breakdown(margin) for margin in groups.margins] if groups else []
    evidence = Evidence(
        has_ranges=not model or bool(checks) or len(model.held_out.judged) > 0,
        from_file=bool(file),
        unused_checks=0 if checks or not model else len(table.checks),
        missing_classes=[
            name for name in columns.classes[len(classifier.classes) :] if name != other
        ],
        can_refit=isinstance(classifier, GivenModel),
    )
    weight = options.weight.name if options.weight else None
    result = Counted(table, columns, main, margins, evidence, options.level, weight, other)
    warn_of_doubts(main.count, evidence, other)
    return result


def _weighted(
    table: CountedRows, options: CountOptions
) -> tuple[CountedRows, np.ndarray, Sequence[GroupColumn]]:
    """The table and its columns to group by, less the rows with a weight of 0."""
    if options.weight is None:
        return table, np.ones(len(table)), options.by
    weights, by = read_weights(options.weight), options.by
    if not weights.all():
        kept = np.flatnonzero(weights).tolist()
        warn(f"{table.name}: left out {counted(len(table) - len(kept), 'row')} with a weight of 0.")
        table, weights = table.keeping(weights > 0), weights[kept]
        by = [replace(c, numbers=table.numbers, cells=[c.cells[row] for row in kept]) for c in by]
    return table, weights / weights.mean(), by


def _columns(
    classifier: Classifier, table: CountedRows, other: Label | None, options: CountOptions
) -> Columns:
    given = [label for labels in table.labels.values() for label in labels]
    given = given if other is None else [other, *given]
    one_label = not classifier.several_labels
    return Columns.of(classifier.classes, given, one_label, options.rollup, options.exclude)


def _narrowed(sample: Sample, is_labelled: np.ndarray, found: TableAnswers) -> Sample:
    is_check = np.isin(np.arange(len(is_labelled)), sample.rows)
    in_frame = without_reviewed_end(sample.in_frame, is_labelled, is_check, found.confidence)
    inside = in_frame[sample.rows]
    return Sample(sample.rows[inside], sample.weights[inside], in_frame, sample.is_withheld)


def _checks(
    sample: Sample,
    weights: np.ndarray,
    is_labelled: np.ndarray,
    found: TableAnswers,
    use_model: bool,
) -> Checks:
    rows, answers = sample.rows, found.answers
    known = KnownRows(np.array(answers.probabilities[rows], float), np.array(answers.truth[rows]))
    chosen, groups = np.array(answers.chosen[rows], float), np.full(len(rows), NO_GROUP)
    return Checks(
        known, chosen, sample.weights * weights[rows], groups, is_labelled[rows], use_model
    )


def _calibration(
    model: Model | None, columns: Columns, checks: Checks | None, found: TableAnswers
) -> Calibration:
    if model is None:
        nothing = np.zeros((0, columns.width))
        return Calibration(KnownRows(nothing, nothing), np.zeros(columns.width), columns.one_label)
    assumed = columns.from_classes(np.array(model.summary.prior_shares))
    if checks and checks.use_model:
        # The answer for rows that fit no class is one more class here.
        assumed = np.maximum(assumed, found.answers.chosen.mean(0))
        return Calibration(checks.rows[checks.is_answered], assumed, columns.one_label)
    # Rows that stand for no others give no ranges, but still show which classes are confused.
    held = model.held_out.judged if len(model.held_out.judged) else model.held_out
    probabilities = model.task.probabilities(held.logits)
    labelled = KnownRows(columns.from_classes(probabilities), columns.from_classes(held.targets))
    return Calibration(labelled, assumed, columns.one_label)
