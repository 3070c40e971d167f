"""What `fill` did, in figures and in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from autoseq._core.errors import counted, listing, option
from autoseq._data.carry_over import CarryOver
from autoseq._data.source import earlier_option
from autoseq._model.model import Model
from autoseq._tables.added_columns import NEEDS_REVIEW, REVIEW_REASON
from autoseq._trust.review import Review
from autoseq._workflows.new_kinds import Noticed
from autoseq._workflows.opinion.consulting import Consultation
from autoseq._workflows.opinion.outcome import SecondOpinion


@dataclass(frozen=True)
class Comparison:
    """On the rows that the user has reviewed since the last run."""

    rows: int
    # The shares that the last run got right, and that this model does without learning from them.
    before: float
    after: float


@dataclass(frozen=True)
class Filled:
    """One label column's outcome."""

    model: Model
    marking: Review
    # Every row is one of these five. A person's label is in the table, or comes from an earlier
    # table, or is copied from another row with the same text.
    kept: int
    carried: int
    copied: int
    guessed: int
    # With no text, or none that the model can read.
    left_blank: int
    # The rows whose text stands in an earlier row too.
    repeated: int
    # Whether rows were added to a filled table that repeat its texts.
    overlaps: bool
    needs_review: int
    unmarked: int
    # The rows that were drawn at random, and await an answer.
    open_checks: int
    comparison: Comparison | None
    carry_over: CarryOver | None
    # As the filled table names them.
    label_columns: list[str]
    added_columns: dict[str, str]
    new_kinds: Noticed | None = None
    # What --ask and --hint add to the summary.
    remarks: Sequence[Consultation | SecondOpinion] = ()

    @property
    def labelled(self) -> int:
        return self.kept + self.carried

    @property
    def filled(self) -> int:
        return self.guessed + self.copied

    @property
    def review_column(self) -> str:
        return self.added_columns[NEEDS_REVIEW]

    def lines(self) -> list[str]:
        """Say what was done and how good it is."""
        lines = [self._headline(), *self._whereabouts()]
        if not self.guessed:
            return [*lines, self._why_no_guesses()]
        lines.append(self.model.summary.estimate_in_words())
        lines += [line for part in self.remarks for line in part.lines()]
        if reviewed := self.comparison:
            lines.append(
                f"Of the {counted(reviewed.rows, 'row')} that you reviewed, the last run had "
                f"{round(reviewed.before * reviewed.rows)} right. Tested without your answers, "
                f"the new model gets {round(reviewed.after * reviewed.rows)}."
            )
        if self.new_kinds:
            lines.append(
                f"{self.new_kinds.in_words()} They are marked for review. Label about ten of "
                "them, with a new class or an old one."
            )
        lines.append(self.review())
        if self.open_checks:
            lines.append(
                f"The marked rows include {counted(self.open_checks, 'random check')}, named in "
                f"{self.added_columns[REVIEW_REASON]}. Answer every one, right or wrong: they "
                "measure how good the other new labels are."
            )
        return lines

    def review(self) -> str:
        """Say how many rows are marked for review, and how far the others can be trusted."""
        return self.marking.in_words(self.needs_review, self.unmarked)

    def as_record(self) -> dict[str, Any]:
        earlier = self.carry_over
        return {
            "labelled": self.labelled,
            "filled": self.filled,
            "needs_review": self.needs_review,
            "left_blank": self.left_blank,
            "carried": self.carried,
            "new": earlier.new if earlier else None,
            "repeated": self.repeated,
            "copied": self.copied,
            "conflicts": [
                [{"table": str(s.path), "row": s.row.number, "label": s.label} for s in rivals]
                for rivals in (earlier.conflicts if earlier else [])
            ],
            "checks": self.open_checks,
            "estimate": self.model.summary.estimate if self.guessed else None,
            "precision_proven": bool(self.guessed) and self.marking.proven,
            "new_kinds": len(self.new_kinds.shares) if self.new_kinds else 0,
            "comparison": self.comparison and vars(self.comparison),
            **{key: value for part in self.remarks for key, value in part.as_record().items()},
        }

    def _headline(self) -> str:
        if not self.kept:
            return f"Filled {counted(self.filled, 'row')}."
        return (
            f"Filled {counted(self.filled, 'row')}, and left your {counted(self.kept, 'label')} "
            "unchanged."
        )

    def _whereabouts(self) -> list[str]:
        lines = []
        if earlier := self.carry_over:
            lines.append(
                f"Carried {counted(self.carried, 'label')} over. New rows: {earlier.new:,}. Rows "
                f"that were there before with no label of yours: {earlier.seen_before:,}."
            )
        if self.repeated:
            lines.append(f"Rows that repeat the text of another row: {self.repeated:,}.")
        if self.overlaps:
            lines.append(
                "If you pasted an export under an earlier one, their shared rows count twice. To "
                f"avoid that, fill the new export and give the old table to {earlier_option()}."
            )
        if self.copied:
            lines.append(
                f"Copied your label to {counted(self.copied, 'row')} with the same text as one "
                "that you labelled."
            )
        if self.left_blank:
            lines.append(f"Left {counted(self.left_blank, 'row')} blank, with no text to read.")
        return lines

    def _why_no_guesses(self) -> str:
        if self.left_blank:
            return (
                "The model had nothing to guess, since no unlabelled row has a text that it can "
                f"read. If the text is in another column, name that with {option('text')}."
            )
        return (
            f"The model had nothing to guess, since every row has a label in "
            f"{listing(self.label_columns, 3)}. To have rows filled, add them, or clear their "
            "label cells. A word such as 'none' or 'todo' counts as a label."
        )


def summary_of(results: Sequence[Filled]) -> dict[str, Any]:
    """What `--json` prints, and `autoseq.fill` returns."""
    if len(results) == 1:
        return results[0].as_record()
    return {"columns": {filled.label_columns[0]: filled.as_record() for filled in results}}
