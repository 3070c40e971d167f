"""People's answers in earlier tables, matched to the rows of a new one."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from autoseq._core.errors import AutoSeqError, counted, listing, option, row_numbers, warn
from autoseq._data.columns import find_column
from autoseq._data.examples import Selection, Text
from autoseq._data.history.tokens import Answer, AnswerForm, answer_of
from autoseq._data.labelled_rows import LabelledRows
from autoseq._data.labelling import Labelling, LabellingRow
from autoseq._tables.cells import as_text, folded, is_missing, sheet_value
from autoseq._tables.table import Table

MOST_LISTED = 20
# Ids are not the same rows' if most of them, and at least this many, come with an unrelated text.
_FEWEST_UNRELATED = 10
_PADDED_NUMBER = re.compile(r"0*(\d+)(\.0+)?")


class Said(NamedTuple):
    """A row of any of the tables, and what a person answered there, if anything."""

    path: Path
    row: LabellingRow
    id: str | None
    label: Any = None
    answer: Answer | None = None

    def in_words(self) -> str:
        return f"{listing([sheet_value(self.label)])} in {self.path}, row {self.row.number}"


@dataclass
class CarryOver:
    # The table's own labelled rows, and then the earlier answers that it lacks.
    rows: LabelledRows
    selections: list[Selection]
    # For each row that gets an earlier answer, by its number, that answer's index in `rows`.
    carried: dict[int, int] = field(default_factory=dict)
    # The table's rows that no earlier table has, and those that one has with no person's answer.
    new: int = 0
    seen_before: int = 0
    # The answers that disagree, and the numbers of the table's rows that they concern.
    conflicts: list[list[Said]] = field(default_factory=list)
    disputed: set[int] = field(default_factory=set)


def carry_over(
    tables: Sequence[tuple[Labelling, LabelledRows]], id_column: str | None
) -> CarryOver:
    """Match the first of the `tables` to the others, by `id_column` or else by text."""
    form = AnswerForm.SEVERAL if any(t.several_labels for t, _ in tables) else AnswerForm.CLASS
    current, *earlier_tables = (list(_said(*table, id_column, form)) for table in tables)
    repeated_ids = set().union(*map(_repeated_ids, [current, *earlier_tables]))

    def identity(said: Said) -> object:
        """An id that repeats names no row by itself."""
        if said.id is None:
            return said.row.text_key
        return (said.id, said.row.text_key) if said.id in repeated_ids else said.id

    earlier = [said for table in earlier_tables for said in table]
    matches, by_text = _grouped(earlier, identity), _grouped(earlier, _text_of)
    if id_column:
        _refuse_unrelated_ids(current, matches, id_column)

    labelling, labelled = tables[0]
    rows = LabelledRows(labelled.path, [*labelled.numbers], [*labelled.texts], [*labelled.cells])
    result = CarryOver(
        rows, [labelling.history(n).selection or Selection.GIVEN for n in rows.numbers]
    )
    learnt = {
        (said.row.text_key, said.answer): index
        for index, said in enumerate(said for said in current if said.answer is not None)
    }

    def learn(said: Said, row: LabellingRow) -> int:
        """Add an earlier answer as the label of this row's text, once."""
        assert row.text is not None
        if (key := (row.text_key, said.answer)) not in learnt:
            learnt[key] = len(rows.numbers)
            rows.numbers.append(row.number)
            rows.texts.append(row.text)
            rows.cells.append(_in_type_of(said.label, labelled.cells))
            # A random draw from another table was chosen blindly, but does not stand for this one.
            is_picked = said.row.selection is Selection.PICKED
            result.selections.append(Selection.PICKED if is_picked else Selection.GIVEN)
        return learnt[key]

    # Identities are compared once each, since one text may stand in thousands of rows.
    answers_of = {key: _distinct(found) for key, found in matches.items()}
    answers_by_text = {key: _distinct(found) for key, found in by_text.items()}
    overruled, conflicts = set[object](), dict[object, list[Said]]()
    for said in current:
        answers = answers_of.get(identity(said), [])
        rivals = _distinct([said, *(answers or answers_by_text.get(said.row.text_key, []))])
        if len(rivals) > 1:
            conflicts.setdefault(frozenset(id(rival.row) for rival in rivals), rivals)
            result.disputed.add(said.row.number)
        if said.answer is not None:
            overruled |= {identity(said), said.row.text_key}
        elif len(answers) == 1:
            result.carried[said.row.number] = learn(answers[0], said.row)
        elif identity(said) in matches:
            result.seen_before += 1
        result.new += identity(said) not in matches
    for said in earlier:
        if said.answer is not None and overruled.isdisjoint([identity(said), said.row.text_key]):
            learn(said, said.row)
    for answers in answers_by_text.values():
        if len({said.path for said in answers}) > 1:
            conflicts.setdefault(frozenset(id(said.row) for said in answers), answers)
    result.conflicts = list(conflicts.values())
    _warn_of_conflicts(result.conflicts, tables[0][0].table.path)
    return result


def warn_of_repeated_ids(table: Table, id_column: str) -> None:
    numbers: dict[str | None, list[int]] = defaultdict(list)
    for number, key in _ids(table, id_column).items():
        numbers[key].append(number)
    if places := [
        f"{listing([key])} in {row_numbers(rows)}"
        for key, rows in numbers.items()
        if key is not None and len(rows) > 1
    ]:
        warn(
            f"{table.path} has {counted(len(places), 'repeated id')}: {_listed(places)}. Such a "
            "row is matched with another only if its text is the same too."
        )


def _said(
    labelling: Labelling, labelled: LabelledRows, id_column: str | None, form: AnswerForm
) -> Iterator[Said]:
    table, labels = labelling.table, dict(zip(labelled.numbers, labelled.cells, strict=True))
    ids = _ids(table, id_column) if id_column else {}
    for row in labelling.rows():
        if row.text:
            label = labels.get(row.number)
            answer = None if label is None else answer_of(label, form)
            yield Said(table.path, row, ids.get(row.number), label, answer)


def _ids(table: Table, id_column: str) -> dict[int, str | None]:
    column = find_column(table, id_column, option("id"))
    return {number: _id_in(cells[column]) for number, cells in table.rows()}


def _id_in(cell: Any) -> str | None:
    """A spreadsheet drops a number's leading zeros, and pandas may add a decimal."""
    if is_missing(cell):
        return None
    text = as_text(cell).strip()
    return match[1] if (match := _PADDED_NUMBER.fullmatch(text)) else text


def _repeated_ids(rows: list[Said]) -> set[str]:
    counts = Counter(said.id for said in rows)
    return {key for key, count in counts.items() if key is not None and count > 1}


def _refuse_unrelated_ids(
    current: list[Said], matches: dict[object, list[Said]], name: str
) -> None:
    """Row numbers pass for ids, but name other rows in each export."""
    pairs = [(said, matches[said.id][0]) for said in current if said.id in matches]
    unrelated = [pair for pair in pairs if _are_unrelated(pair[0].row.text, pair[1].row.text)]
    if len(unrelated) >= _FEWEST_UNRELATED and 2 * len(unrelated) > len(pairs):
        now, then = unrelated[0]
        raise AutoSeqError(
            f"The column {listing([name])} does not name the same rows in {now.path} and "
            f"{then.path}. Most of its values come with an unrelated text, as {listing([now.id])} "
            f"does in rows {now.row.number} and {then.row.number}. Name another column with "
            f"{option('id')}, or leave it out to match the rows by their text."
        )


def _are_unrelated(first: Text | None, second: Text | None) -> bool:
    """Whether the shorter text shares under half of its runs of four letters with the longer."""
    runs = []
    for text in (first, second):
        letters = folded(" ".join(text or ())[:1000]) if first != second else ""
        runs.append({letters[start : start + 4] for start in range(len(letters) - 3)})
    return 2 * len(runs[0] & runs[1]) < min(map(len, runs))


def _text_of(said: Said) -> object:
    return said.row.text_key


def _grouped(rows: Iterable[Said], key: Any) -> dict[object, list[Said]]:
    groups: dict[object, list[Said]] = defaultdict(list)
    for said in rows:
        groups[key(said)].append(said)
    return dict(groups)


def _distinct(rows: Iterable[Said]) -> list[Said]:
    """The first row with each answer."""
    first: dict[Answer, Said] = {}
    for said in rows:
        if said.answer is not None:
            first.setdefault(said.answer, said)
    return list(first.values())


def _in_type_of(label: Any, labels: Sequence[Any]) -> Any:
    """A CSV file's 1 is text, and a JSON file's is a number."""
    if not labels or isinstance(label, list) or isinstance(labels[0], list):
        return label
    if isinstance(labels[0], str):
        return as_text(label)
    if isinstance(labels[0], bool):
        return {"true": True, "false": False}.get(folded(label), label)
    with suppress(ValueError):
        return int(folded(label))
    return label


def _warn_of_conflicts(conflicts: list[list[Said]], path: Path) -> None:
    if conflicts:
        places = [" against ".join(said.in_words() for said in rivals) for rivals in conflicts]
        warn(
            f"People's answers conflict on {counted(len(conflicts), 'row')}: {_listed(places)}. A "
            f"label in {path} stays as it is. A row with none gets a guess, marked for review."
        )


def _listed(places: list[str]) -> str:
    more = len(places) - MOST_LISTED
    return "; ".join(places[:MOST_LISTED]) + (f"; and {more:,} more" if more > 0 else "")
