"""What is to change in a table, whatever its format."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from autoseq._core.errors import listing, warn
from autoseq._tables.added_columns import EARLIER, OURS, free_name
from autoseq._tables.cells import folded
from autoseq._tables.table import Table

Record = TypeVar("Record", bound=tuple[Any, ...])


class Highlight(NamedTuple):
    """The cells of a row to colour: by place in `RowEdit.added`, and by the table's column."""

    added: Collection[int] = ()
    changed: Collection[int] = ()


@dataclass(frozen=True)
class RowEdit:
    # A value for each added column. None leaves its cell empty.
    added: Sequence[Any]
    # New values by the index of the table's column.
    changed: Mapping[int, Any] = field(default_factory=dict)
    # True colours every cell that the edit writes.
    highlight: bool | Highlight = False
    keep: bool = True


@dataclass(frozen=True)
class EditPlan:
    table: Table
    # The table's columns, some perhaps renamed, and then the new ones.
    names: list[str]
    # For each added column, its index in `names`.
    targets: list[int]
    edits: Iterable[RowEdit]
    replace: bool
    # Whether the result will take the place of the table's own file.
    in_place: bool = False
    # The table's columns that this run answers, whether or not any of their cells change.
    label_columns: Sequence[int] = ()

    @property
    def header_changes(self) -> dict[int, str]:
        old = dict(enumerate(self.table.columns))
        return {column: name for column, name in enumerate(self.names) if old.get(column) != name}

    def changes(self, edit: RowEdit) -> dict[int, Any]:
        """By index in `names`."""
        return {**edit.changed, **dict(zip(self.targets, edit.added, strict=True))}

    def highlighted(self, edit: RowEdit) -> list[int]:
        """By index in `names`."""
        if isinstance(edit.highlight, Highlight):
            return [*edit.highlight.changed, *(self.targets[n] for n in edit.highlight.added)]
        return [*edit.changed, *self.targets] if edit.highlight else []

    def matched(self, records: Iterable[Record]) -> Iterator[tuple[Record, RowEdit | None]]:
        """A file's numbered records, each with its edit if it is one of the table's rows."""
        edits = zip((number for number, _ in self.table.rows()), self.edits, strict=True)
        number, edit = next(edits, (None, None))
        for record in records:
            if record[0] == number:
                yield record, edit
                number, edit = next(edits, (None, None))
            else:
                yield record, None


def plan_for(
    table: Table,
    added: Sequence[str],
    edits: Iterable[RowEdit],
    replace: bool,
    renamed: Mapping[int, str] | None = None,
    in_place: bool = False,
    label_columns: Sequence[int] = (),
) -> EditPlan:
    """See `write_back`."""
    names = [(renamed or {}).get(column, name) for column, name in enumerate(table.columns)]
    if not replace and added and {added[0], OURS + added[0]} & set(names):
        names = _with_earlier_run_renamed(names, added)
    targets = []
    for name in added:
        if not (replace and name in names):
            names.append(name := free_name(name, names))
        targets.append(len(names) - 1 - names[::-1].index(name))
    return EditPlan(table, names, targets, edits, replace, in_place, label_columns)


def _with_earlier_run_renamed(columns: list[str], added: Sequence[str]) -> list[str]:
    names = list(columns)
    for name in added:
        earlier = OURS + name if OURS + name in columns else name
        for column in (column for column, heading in enumerate(columns) if heading == earlier):
            taken = set(map(folded, names))
            while folded(names[column]) in taken:
                names[column] = EARLIER + names[column]
    changed = [name for name in names if name not in columns]
    warn(f"The table already has predictions. They are kept as {listing(changed)}.")
    return names
