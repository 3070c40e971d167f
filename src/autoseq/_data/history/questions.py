"""The refusals for rows that may hold either a person's label or our guess."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from autoseq._core.errors import AutoSeqError, listing

CONFIRMATION = "ok"
# Settles a row whose `ok` is itself in doubt, since it is typed only after we have asked.
SETTLEMENT = "keep"
MOST_NAMED_ROWS = 30


@dataclass(frozen=True)
class Questions:
    path: Path
    review_column: str

    def about(
        self, numbers: Iterable[int], finding: str, cure: str, word: str = CONFIRMATION
    ) -> AutoSeqError:
        numbers = sorted(numbers)
        noun, rows = ("row", "that row") if len(numbers) == 1 else ("rows", "those rows")
        return AutoSeqError(
            f"{self.path}, {noun} {listing(numbers, MOST_NAMED_ROWS)}: is the label yours, or the "
            f"model's guess? {finding} {cure} If the labels are right as they stand, type {word} "
            f"in {self.review_column} on {rows}."
        )

    def about_moved_cells(
        self, numbers: Iterable[int], finding: str, word: str = CONFIRMATION
    ) -> AutoSeqError:
        cure = (
            "If cells were moved, or some columns were sorted without the others, undo that, or "
            "fill your first table again."
        )
        return self.about(numbers, finding, cure, word)
