"""A column of another source's answers: an LLM's, old rules', or a customer's own choice."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from autoseq._core.errors import AutoSeqError, listing, option
from autoseq._data.columns import find_column, input_columns, row_text
from autoseq._data.examples import Fields, Text
from autoseq._data.multi_label_cells import listed
from autoseq._data.source import Source
from autoseq._tables.cells import as_text, folded, is_missing, sheet_value


@dataclass(frozen=True)
class Hints:
    column: str
    # Every text that was read, with None if it has no answer.
    by_text: Mapping[Text, str | None]
    # Answers that `--ask` fetched cannot have been copied from the labels.
    was_asked: bool = False

    @classmethod
    def of(cls, column: str, rows: Iterable[tuple[Text | None, Any]]) -> "Hints":
        """From each row's text and cell. A repeated text takes its commonest answer, if any."""
        found: dict[Text, list[str]] = defaultdict(list)
        for text, cell in rows:
            if text:
                found[text] += [] if (hint := hint_in(cell)) is None else [hint]
        return cls(column, {text: _commonest(hints) for text, hints in found.items()})

    def on(self, texts: Iterable[Text]) -> list[str | None]:
        return [self.by_text.get(text) for text in texts]


def hint_in(cell: Any) -> str | None:
    if is_missing(cell):
        return None
    items = listed(cell)
    return as_text(sheet_value(cell if items is None else items)).strip()


def read_hints(column: str, fields: Fields, sources: Sequence[Source]) -> Hints:
    """The first table must have the column. The others, such as a pool, may lack it."""
    rows: list[tuple[Text | None, Any]] = []
    for source in sources:
        table = source.open(fields)
        if source is not sources[0] and folded(column) not in map(folded, table.columns):
            continue
        texts = input_columns(table, source, fields)
        place = hint_column(source, fields, column)
        rows += [(row_text(cells, texts, fields), cells[place]) for _, cells in table.rows()]
    return Hints.of(column, rows)


def hint_column(source: Source, fields: Fields, column: str) -> int:
    table = source.open(fields)
    place = find_column(table, column, option("hint"))
    labels = [folded(name) for name in (*source.label, fields.label) if name]
    for role, is_taken in [
        ("text", place in input_columns(table, source, fields)),
        ("label", folded(column) in labels),
    ]:
        if is_taken:
            raise AutoSeqError(
                f"{table.path}: {listing([column])} cannot be both the {role} and the hint. "
                f"Give {option('hint')} the column of another source's answers."
            )
    return place


def _commonest(hints: list[str]) -> str | None:
    if len(hints) < 2:
        return hints[0] if hints else None
    first, *rest = Counter(map(folded, hints)).most_common(2)
    is_tied = rest and rest[0][1] == first[1]
    return None if is_tied else next(hint for hint in hints if folded(hint) == first[0])
