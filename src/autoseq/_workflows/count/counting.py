"""The steps of a count, and its result."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.stats import norm, rankdata

from autoseq._core.errors import AutoSeqError, counted, listing, option, warn
from autoseq._core.progress import Progress
from autoseq._data.examples import Label
from autoseq._data.groups import NO_GROUP, Groups, check_grouping, group_rows
from autoseq._model.estimates import CONFIDENCE
from autoseq._model.model import Model, only_classifiers
from autoseq._trust.counting.shares import Estimates, KnownRows
from autoseq._trust.counting.table import LEAST_CHECKED_ROWS, TableCount
from autoseq._workflows.count.answers import answer_table
from autoseq._workflows.count.tables import DRAW_AGAIN, NOT_RANDOM_P_VALUE, CheckedRows, CountedRows
from autoseq._workflows.scoring import check_level

GIVE_A_SAMPLE = "Label a random sample of 100 rows or so, and give it as {}."


@dataclass(frozen=True)
class CountOptions:
    period: str | None = None
    date_order: str | None = None
    level: float = CONFIDENCE
    other: Label | None = None


def count(
    model: Model,
    table: CountedRows,
    checked: CheckedRows | None,
    options: CountOptions,
    progress: Progress,
) -> dict[str, Any]:
    """Return what `count --json` prints, with the classes as keys in their own type."""
    _check(model, table, checked, options)
    groups = group_rows(table.by, options.period, options.date_order) if table.by else None
    group_of_row = np.array(groups.of_row) if groups else np.full(table.texts.count, NO_GROUP)
    positions = np.empty(0, int)
    if checked:
        positions = checked.positions_in(table, groups)
        checked.refuse_if_trained_on(model, table)
    answers = answer_table(model, table.texts, options.other, group_of_row, positions, progress)

    task, held, classes = model.task, model.held_out, model.classes
    labelled = KnownRows(task.probabilities(held.logits), held.targets)
    assumed = np.array(model.summary.prior_shares)
    if checked:
        _refuse_if_picked(checked, answers.confidence, positions, group_of_row)
        classes, assumed = checked.examples.classes, answers.whole.mean.clip(1e-6, 1 - 1e-6)
        labelled = KnownRows(answers.wanted, task.targets(checked.examples))
    found = TableCount(
        answers.whole,
        labelled,
        checked is not None,
        assumed,
        task.one_label,
        options.level,
        answers.groups,
        group_of_row[positions],
    )
    if not len(labelled):
        warn(
            "No labels have checked this model, so its counts are not corrected. "
            + GIVE_A_SAMPLE.format(option("checked"))
        )
    result = {
        "shares": _by_class(classes, found.shares, "share"),
        "rows": table.texts.count,
        "level": options.level,
        "covers_mistakes": len(labelled) > 0,
        "basis": _basis(found, classes),
    }
    if table.by and groups:
        result |= {"by": table.by.name, **_by_group(found, groups, classes)}
    return result


def records(result: dict[str, Any]) -> list[dict[str, Any]]:
    """A result as a table: a row for each class, or for each group and class."""
    if "groups" not in result:
        return [{"class": name, **figures} for name, figures in result["shares"].items()]
    is_taken = result["by"].casefold() in ("class", "share", "low", "high", "rows")
    by = "group" if is_taken else result["by"]
    return [
        {by: group, "class": name, **figures, "rows": result["group_rows"][group]}
        for group, shares in result["groups"].items()
        for name, figures in shares.items()
    ]


def _by_group(found: TableCount, groups: Groups, classes: list[Label]) -> dict[str, Any]:
    names = groups.names
    result: dict[str, Any] = {
        "period": groups.period,
        "groups": {
            name: _by_class(classes, found.group_shares(index), "share")
            for index, name in enumerate(names)
        },
        "group_rows": {name: part.rows for name, part in zip(names, found.groups, strict=True)},
    }
    if len(names) == 2:
        result["differences"] = _by_class(classes, found.difference(0, 1), "difference")
    if len(names) == 2 or (groups.period and len(names) > 2):
        # Among many classes, some would pass at the usual level by chance (Bonferroni).
        tests = 1 if found.one_label and len(classes) == 2 else len(classes)
        strict = replace(found, level=1 - (1 - found.level) / tests)
        gaps = strict.difference(0, len(names) - 1)
        is_clear = (gaps.low > 0) | (gaps.high < 0)
        largest_first = np.argsort(-np.abs(gaps.value), kind="stable")
        result["clear_differences"] = [classes[index] for index in largest_first if is_clear[index]]
        if len(names) > 2:
            result["peaks"] = {classes[index]: names[peak] for index, peak in _peaks(strict)}
    return result


def _peaks(found: TableCount) -> list[tuple[int, int]]:
    """Classes whose interval in one period lies above the first, the last and the usual one's.

    Each comes with that period, and the clearest come first.
    """
    periods = [found.group_shares(group) for group in range(len(found.groups))]
    lows, highs = np.array([[shares.low, shares.high] for shares in periods]).swapaxes(0, 1)
    leads = lows - np.max([highs[0], highs[-1], np.median(highs, 0)], 0)
    clearest_first = np.argsort(-leads.max(0), kind="stable").tolist()
    return [(c, int(leads[:, c].argmax())) for c in clearest_first if leads[:, c].max() > 0]


def _by_class(classes: list[Label], found: Estimates, key: str) -> dict[Label, dict[str, float]]:
    rows = (np.column_stack([found.value, found.low, found.high]).round(4) + 0.0).tolist()
    return {
        name: dict(zip((key, "low", "high"), row, strict=True))
        for name, row in zip(classes, rows, strict=True)
    }


def _basis(found: TableCount, classes: list[Label]) -> str:
    """What the intervals rest on, in words for the user."""
    if not len(found.labelled):
        return (
            "These are the model's own counts. The ranges allow for "
            "chance but not for its mistakes, which may be large."
        )
    if not found.is_checked:
        sizes = zip(classes, found.labelled.truth.sum(0), strict=True)
        unchecked = [name for name, size in sizes if not size]
        caveat = f" None of them is of {listing(unchecked)}." if unchecked else ""
        return (
            "The ranges allow for the model's mistakes, as far as "
            f"{counted(len(found.labelled), 'labelled row')} can show them.{caveat} They assume "
            "that this table's texts are like those rows. For narrower ranges, label about "
            f"100 of the table's rows at random, and give them as {option('checked')}."
        )
    basis = (
        f"Corrected for the model's mistakes by {counted(len(found.labelled), 'checked row')}. "
        "The ranges hold however good the model is, if those rows are a random sample of the table."
    )
    if few := sum(not found.has_enough_checked(group) for group in range(len(found.groups))):
        basis += (
            f" For the {counted(few, 'group')} with under {LEAST_CHECKED_ROWS} checked rows, they "
            "also assume that the model makes the same mistakes in every group."
        )
    return basis


def _check(
    model: Model, table: CountedRows, checked: CheckedRows | None, options: CountOptions
) -> None:
    only_classifiers(model.task, "Counting")
    model.check_other(options.other)
    check_level(options.level)
    check_grouping(table.by is not None, options.period, options.date_order)
    if not table.texts.count:
        raise AutoSeqError("There are no rows with a text to count.")
    if options.other is not None and not checked:
        raise AutoSeqError(
            f"No labelled row says how often {option('other')} is missed, so its count cannot be "
            "corrected. " + GIVE_A_SAMPLE.format(option("checked"))
        )


def _refuse_if_picked(
    checked: CheckedRows, confidence: np.ndarray, positions: np.ndarray, group_of_row: np.ndarray
) -> None:
    """Rows that were marked for review are the ones at hand, and are no random sample."""
    # Ranks within each group, since a sample may be drawn group by group.
    ranks = np.empty(len(confidence))
    for group in np.unique(group_of_row):
        members = group_of_row == group
        ranks[members] = (rankdata(confidence[members]) - 0.5) / members.sum()
    gap = ranks[positions].mean() - ranks.mean()
    if abs(gap) * len(positions) ** 0.5 > norm.isf(NOT_RANDOM_P_VALUE) * max(ranks.std(), 0.01):
        raise AutoSeqError(
            f"{checked.name} is not a random sample: the model is far "
            f"{'more' if gap > 0 else 'less'} sure of its rows than of the table's. {DRAW_AGAIN}"
        )
