"""The labelled rows of a table, with each label as its cell holds it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from autoseq._core.errors import AutoSeqError, counted, listing, option, row_numbers, warn
from autoseq._data.class_names import class_finder
from autoseq._data.examples import Examples, Label, Text, check_row_count
from autoseq._data.labelling import Labelling
from autoseq._data.multi_label_cells import joined_label, listed, split_cells, unwrapped
from autoseq._data.odd_rows import LabelledRow, total_rows
from autoseq._data.values import are_fractional
from autoseq._tables.cells import as_text, folded, is_blank, is_error

# In some languages #N/A is a bare word, such as #NV, which a hashtag could be too.
_BARE_ERROR = re.compile(r"#[^\W\d]{2,}")


@dataclass(frozen=True)
class LabelledRows:
    path: Path
    numbers: list[int]
    texts: list[Text]
    # As the table has them. Ticked columns are a list of their names.
    cells: list[Any]

    def where(self, row: int) -> str:
        return f"{self.path}, row {self.numbers[row]}"

    @property
    def has_long_lists(self) -> bool:
        return any(isinstance(cell, list) and len(cell) > 1 for cell in self.cells)

    def refuse_likely_errors(self) -> None:
        """Refuse a label such as #NV, unless the other labels show that classes are hashtags."""
        names = [as_text(cell).strip() for cell in self.cells]
        odd = [name for name in set(names) if name.startswith("#")]
        if len(odd) == len(set(names)) or not all(map(str.isupper, odd)):
            return
        for row, name in enumerate(names):
            if _BARE_ERROR.fullmatch(name):
                raise AutoSeqError(
                    f"{self.where(row)}: the label {name!r} looks like a spreadsheet's error, as "
                    "#N/A is. If it is, clear those cells. If it is a class, leave out the '#'."
                )

    def label_lists(self, classes: Sequence[Label]) -> list[list[Any]]:
        lists = split_cells(self.cells, classes, self.where)
        return [[self._label(row, item) for item in items] for row, items in enumerate(lists)]

    def single_labels(self, classes: Sequence[Label]) -> "LabelledRows":
        """Return the rows with one label each. A list of one item counts as that item."""
        find = class_finder(classes)
        labels = []
        for row, cell in enumerate(self.cells):
            items = listed(cell) or []
            is_wrapped = len(items) == 1 and (isinstance(cell, list) or find(cell) is None)
            labels.append(self._label(row, items[0] if is_wrapped else cell))
        joined = None if classes or are_fractional(labels) else joined_label(labels)
        if joined is not None:
            raise AutoSeqError(
                f"{self.where(labels.index(joined))}: {listing([joined])} looks like several "
                f"labels. If a row can have several, add {option('multi_label', True)}. If it is "
                "one class, give it a name with no separator."
            )
        return replace(self, cells=labels)

    def _label(self, row: int, value: Any) -> Any:
        if isinstance(value, list | dict):
            raise AutoSeqError(
                f"{self.where(row)}: the label {listing([value])} is nested. "
                "Give a name or a number, or a flat list of them."
            )
        return value if isinstance(value, int | float) else as_text(value)


def labelled_rows(labelling: Labelling, warn_of_unlabelled: bool) -> LabelledRows:
    """Return the rows to learn from or to score against, with a warning for each kind left out."""
    table, label_columns = labelling.table, labelling.label_columns
    rows: list[LabelledRow] = []
    textless, unlabelled, failed, number = [], [], [], 0
    if labelling.placeholders.notice:
        warn(labelling.placeholders.notice)
    for number, cells in table.rows() if label_columns else ():
        if number in labelling.rejected:
            continue
        label = labelling.users_label(number, cells)
        if label is None and any(is_error(cells[column]) for column in label_columns):
            failed.append(number)
        elif label is None:
            unlabelled.append(number)
        elif (text := labelling.text(cells)) is None:
            textless.append(number)
        else:
            caption = next(cell for cell in cells if not is_blank(cell))
            rows.append(LabelledRow(number, text, unwrapped(label), caption))
            check_row_count(len(rows))
    totals = total_rows(rows, number)
    left_out = {
        "with a label and no text": textless,
        "with a spreadsheet's error, such as #N/A, for a label": failed,
        "with a total or an average for a label": totals,
        "that the column 'answer' marks as not accepted": sorted(labelling.rejected),
        "with no label of yours": unlabelled if warn_of_unlabelled else [],
    }
    for reason, numbers in left_out.items():
        if numbers:
            count = counted(len(numbers), "row")
            warn(f"{table.path}: left out {count} {reason} ({row_numbers(numbers)}).")
    dropped = set(totals)
    rows = [row for row in rows if row.number not in dropped]
    numbers, texts = [row.number for row in rows], [row.text for row in rows]
    return LabelledRows(table.path, numbers, texts, [row.label for row in rows])


def warn_of_conflicts(path: Path, examples: Examples) -> None:
    """Two annotators, or a slip, can give one text two labels."""
    rows: dict[Text, dict[Any, int]] = {}
    for text, target, number in zip(
        examples.texts, examples.targets, examples.row_numbers, strict=True
    ):
        rows.setdefault(tuple(map(folded, text)), {}).setdefault(target, number)
    if conflicts := [list(found.values()) for found in rows.values() if len(found) > 1]:
        shown = "; ".join(" and ".join(map(str, numbers[:3])) for numbers in conflicts[:5])
        warn(
            f"{path}: rows with the same text have conflicting labels, for "
            f"{counted(len(conflicts), 'text')} (rows {shown}{'; ...' if conflicts[5:] else ''}). "
            "Each label gets an equal say. Keep the right one, so that the model is not in doubt."
        )
