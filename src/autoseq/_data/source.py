"""A table, and what the user said about it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

from autoseq._core.errors import option
from autoseq._data.examples import Fields
from autoseq._tables.frames import FRAME_NAME, as_pandas, read_frame
from autoseq._tables.reading import read_table
from autoseq._tables.table import Table

LABEL = "label"


@dataclass(frozen=True)
class Source:
    # "-" is standard input.
    path: Path
    text: Sequence[str] = ()
    label: Sequence[str] = ()
    encoding: str | None = None
    sheet: str | None = None
    join: bool = False
    multi_label: bool = False
    # The column of another source's answers.
    hint: str | None = None
    # Columns that have another job, and so are never taken for the text.
    not_text: Sequence[str] = ()
    # Copies made with `replace` share this, so a command reads its file only once.
    _opened: dict[Path, Table] = field(default_factory=dict, compare=False, repr=False)
    # They also share what was read from it.
    readings: dict[Hashable, Any] = field(default_factory=dict, compare=False, repr=False)

    def __post_init__(self) -> None:
        # A bare name must not be read as a sequence of letters.
        for name in ("text", "label"):
            columns = getattr(self, name)
            columns = [columns] if isinstance(columns, str) else columns
            object.__setattr__(self, name, tuple(columns or ()))

    @classmethod
    def of(cls, table: Any, **options: Any) -> "Source":
        """Take a table as a Python caller gives it: a path or a data frame."""
        if isinstance(table, str | PathLike):
            return cls(Path(table), **options)
        return cls(**options, **_of_frame(table))

    def open(self, fields: Fields | None = None) -> Table:
        """Return the table as it was when it was first opened, whatever the file holds now."""
        path = Path(self.path)
        if path not in self._opened:
            known = [*fields.names, fields.label or LABEL] if fields else ["text"]
            expected = [*(self.label or [LABEL]), *self.text, *known]
            self._opened[path] = read_table(path, expected, self.encoding, self.sheet)
        return self._opened[path]

    def sibling(self, table: Any) -> "Source":
        """Another table with the same columns. A sheet and an encoding carry over in one format."""
        if not isinstance(table, str | PathLike):
            return replace(self.afresh(), **_of_frame(table), sheet=None)
        is_alike = Path(table).suffix.lower() == Path(self.path).suffix.lower()
        options = {} if is_alike else {"sheet": None, "encoding": None}
        return self.afresh(path=Path(table), **options)

    def afresh(self, **changes: Any) -> "Source":
        """Return a source that will read its file again, with any fields changed."""
        return replace(self, **changes, _opened={}, readings={})


def earlier_option() -> str:
    """`from` is a word of Python's own, so its argument has another name than its flag."""
    return option("earlier").replace("--earlier", "--from")


def _of_frame(frame: Any) -> dict[str, Any]:
    return {"path": FRAME_NAME, "_opened": {FRAME_NAME: read_frame(as_pandas(frame))}}
