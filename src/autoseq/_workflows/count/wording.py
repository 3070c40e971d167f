"""What a count found and what it rests on, in sentences for the terminal and the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from autoseq._core.errors import counted, listing, option, warn
from autoseq._data.examples import Label
from autoseq._trust.counting.table import LEAST_CHECKED_ROWS, UNCOVERED_SHARE, TableCount
from autoseq._workflows.count.breakdowns import Result

NO_CLASS = "(fits no class)"


@dataclass(frozen=True)
class Evidence:
    # Whether any label has checked the model, or no model was needed.
    has_ranges: bool
    # Whether the checks are a table of their own.
    from_file: bool
    # The table's random checks, if too few of them are usable.
    unused_checks: int
    # People's labels that the model has no class for.
    missing_classes: Sequence[Label]
    # Whether the model was given, so that one could be learnt from the table instead.
    can_refit: bool


class Statement(NamedTuple):
    """A sentence after its first words, which are a class's name."""

    # A few words on what happened, and where or when.
    change: str
    place: str


def statement(result: Result) -> Statement:
    finding = result.finding
    share, baseline = _distinct(finding.share, finding.baseline_share)
    is_higher, end = finding.share > finding.baseline_share, "."
    if result.within:
        end = f", among the rows of {result.within}."
    may = "" if result.is_clear else "probably "
    if finding.kind != "outlier":
        return Statement(
            f"{may}{'rose' if is_higher else 'fell'} from {baseline} to {share}",
            f"between {result.baseline} and {result.subject}{end}",
        )
    if result.factor.period:
        return Statement(
            f"{'peaked at' if is_higher else 'dipped to'} {share} in {result.subject}",
            f"from {baseline} at other times{end}",
        )
    return Statement(
        f"is {may}{'more' if is_higher else 'less'} common in {result.subject}",
        f"({share}) than in {result.baseline or 'the other groups'} ({baseline}){end}",
    )


def _distinct(first: float, second: float) -> tuple[str, str]:
    decimals = 1 if f"{first:.0%}" == f"{second:.0%}" else 0
    return f"{first:.{decimals}%}", f"{second:.{decimals}%}"


def advice() -> str:
    return (
        "Run `autoseq fill` with `--check 100`, answer every row that it draws, and count again. "
        f"Or label a random sample of 100 rows or so, and give it as {option('checked')}."
    )


def basis(count: TableCount, evidence: Evidence, names: Sequence[Label]) -> str:
    """What the figures and their ranges rest on."""
    parts = count.whole.parts
    if not parts.open_rows:
        return (
            "People labelled every row, so no model was used. The ranges allow for the chance in "
            "which rows came in."
        )
    sentences = []
    if parts.labelled.rows:
        sentences.append(
            f"People labelled {counted(parts.labelled.rows, 'row')}, and a model answered the "
            f"other {parts.open_rows:,}."
        )
    if count.checks:
        sentences += _on_checks(count, evidence)
    elif evidence.has_ranges:
        sentences += _on_labels(count, names)
    else:
        sentences.append(
            "No label stands for the model's rows, so there are no ranges, and its mistakes may be "
            "large."
        )
    if evidence.unused_checks:
        sentences.append(
            f"The table's {counted(evidence.unused_checks, 'random check')} cannot correct the "
            "counts yet. That takes 20 or more, answered whether they are right or wrong."
        )
    elif not count.checks:
        sentences.append(f"Random checks would correct the counts. {advice()}")
    return " ".join(sentences)


def _on_labels(count: TableCount, names: Sequence[Label]) -> list[str]:
    labelled, assumed = count.calibration.labelled, count.calibration.assumed
    sentences = [
        f"The ranges allow for the model's mistakes, as far as "
        f"{counted(len(labelled), 'labelled row')} can show them, and assume that each class's "
        "texts are like those rows."
    ]
    sizes = zip(names, labelled.truth.sum(0), assumed, strict=False)
    if unseen := [name for name, size, share in sizes if share and not size]:
        sentences.append(f"None of those rows is of {listing(unseen)}.")
    return sentences


def _on_checks(count: TableCount, evidence: Evidence) -> list[str]:
    checks, parts = count.checks, count.whole.parts
    assert checks is not None
    rows = counted(len(checks), "checked row" if evidence.from_file else "random check")
    sentences = [f"The counts are corrected for the model's mistakes by {rows}."]
    outside = parts.guessed.rows + parts.apart.rows - parts.frame.rows
    if outside > UNCOVERED_SHARE * parts.rows:
        sentences.append(
            f"The ranges assume that the model makes the same mistakes in the "
            f"{counted(outside, 'row')} that came after those were drawn."
        )
    elif evidence.from_file:
        sentences.append(
            "The ranges hold however good the model is, if those rows are a random sample of the "
            "table and the model did not learn from them."
        )
    else:
        sentences.append("The ranges hold however good the model is.")
    if few := sum(group.draws is not None for group in count.groups):
        sentences.append(
            f"For the {counted(few, 'group')} with under {LEAST_CHECKED_ROWS} of those rows, they "
            "assume that the model makes the same mistakes in every group."
        )
    if skipped := int((~checks.is_answered).sum()):
        sentences.append(f"Answer the {counted(skipped, 'skipped check')} to narrow them.")
    if not checks.use_model:
        sentences.append(
            "This model may have learnt from the checks, so they count alone. For narrower ranges, "
            "count with no model."
        )
    return sentences


def warn_of_doubts(count: TableCount, evidence: Evidence, other: Label | None) -> None:
    parts = count.whole.parts
    if not evidence.has_ranges:
        warn(f"No labels have checked this model, so its counts have no ranges. {advice()}")
    if evidence.missing_classes and evidence.can_refit and parts.open_rows and not count.checks:
        warn(
            f"The model has no class for the labels {listing(evidence.missing_classes)}. They are "
            "counted where people gave them, and missed in the other rows. To learn them too, "
            "count with no model."
        )
    if parts.apart.rows and count.apart and count.apart.missed and other is None:
        warn(
            f"Found {counted(parts.apart.rows, 'row')} of a kind that the model has no class for, "
            f"and counted them apart. To see them, run discover with {option('model')}."
        )
