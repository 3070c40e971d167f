"""How far two columns of labels agree."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from autoseq._core.errors import AutoSeqError, counted, listing, option, warn
from autoseq._data.columns import find_column
from autoseq._data.examples import MAX_CLASSES, Label
from autoseq._data.hint_answers import ClassNames
from autoseq._data.source import Source
from autoseq._data.two_columns import paired_answers
from autoseq._tables.added_columns import free_name
from autoseq._tables.cells import as_text, folded
from autoseq._tables.replacing import check_spares_inputs, replacing
from autoseq._tables.table import Table
from autoseq._tables.writing import check_output, write_rows
from autoseq._trust.agreement import interval_agreement
from autoseq._trust.evaluation import comparison, confusions
from autoseq._workflows.scoring import check_level

SHOWN_CONFUSIONS = 8


def compare_columns(
    source: Source, second: str, level: float, output: Path | None
) -> dict[str, Any]:
    """Compare the `second` column with the source's label column, and write where they differ."""
    check_level(level)
    if not second or len(source.label) != 1:
        raise AutoSeqError("Name two columns to compare, as in label='Ana', with_='Ben'.")
    if output is not None:
        check_spares_inputs(output, [source.path])
    table = source.open()
    columns = [
        find_column(table, source.label[0], option("label")),
        find_column(table, second, option("with_").removesuffix("-")),
    ]
    if columns[0] == columns[1]:
        raise AutoSeqError(f"Both columns are {listing([second])}. Name two different ones.")
    numbers, labels, answers = paired_answers(source, columns)
    classes, truth, chosen = _as_matrices(table, columns, labels, answers)
    differing = {numbers[row] for row in np.flatnonzero((truth != chosen).any(1))}
    if output is not None:
        _write_disagreements(table, differing, output)
    figures = comparison(chosen, truth, classes, level)
    return {
        "rows": len(numbers),
        **{name.replace("accuracy", "agreement"): value for name, value in figures.items()},
        **_as_numbers(classes, chosen, truth, level),
        "disagreements": len(differing),
        "confusions": confusions(chosen, truth, classes, SHOWN_CONFUSIONS),
        "level": level,
    }


def _as_matrices(
    table: Table, columns: list[int], labels: list[list[Any]], answers: list[list[Any]]
) -> tuple[list[Label], np.ndarray, np.ndarray]:
    """Return the classes, spelt as the reference has them, and each column's [rows, classes]."""
    reference, second = _spellings(labels), _spellings(answers)
    if len(reference | second) > MAX_CLASSES:
        raise AutoSeqError(
            f"{table.path}: the two columns hold {len(reference | second):,} different labels, "
            f"and the limit is {MAX_CLASSES:,}. Check that neither is a column of texts."
        )
    known = sorted(reference.values())
    names = ClassNames(known)
    spelling = reference | {
        key: name if (index := names.exactly(name)) is None else known[index]
        for key, name in second.items()
        if key not in reference
    }
    if not spelling:
        raise AutoSeqError(f"{table.path}: neither column gives any row a label.")
    if strange := sorted(set(spelling.values()) - set(known)):
        first, other = (listing([table.columns[column]]) for column in columns)
        warn(
            f"{other} has {counted(len(strange), 'label')} that {first} never uses: "
            f"{listing(strange)}. If one is another name for a class, correct it, since it counts "
            "as a disagreement."
        )
    places = {name: place for place, name in enumerate([*known, *strange])}

    def matrix(rows: list[list[Any]]) -> np.ndarray:
        chosen = np.zeros((len(rows), len(places)), dtype=bool)
        for row, items in zip(chosen, rows, strict=True):
            row[[places[spelling[folded(item)]] for item in items]] = True
        return chosen

    return list(places), matrix(labels), matrix(answers)


def _spellings(rows: list[list[Any]]) -> dict[str, str]:
    """Each label's commonest spelling, by its folded one."""
    counts = Counter(as_text(item).strip() for items in rows for item in items)
    return {folded(name): name for name, _ in reversed(counts.most_common())}


def _as_numbers(
    classes: list[Label], chosen: np.ndarray, truth: np.ndarray, level: float
) -> dict[str, Any]:
    """Numbers may be ratings, where 4 for 5 is a smaller mistake than 1 for 5."""
    try:
        values = np.array([float(name) for name in classes])
    except ValueError:
        return {}
    has_one_label = (chosen.sum(1) == 1).all() and (truth.sum(1) == 1).all()
    if len(values) < 3 or not has_one_label or not np.isfinite(values).all():
        return {}
    figures = interval_agreement(values[chosen.argmax(1)], values[truth.argmax(1)], level)
    return {f"interval_{name}": value for name, value in figures.items()}


def _write_disagreements(table: Table, numbers: set[int], output: Path) -> None:
    check_output(output, len(numbers))
    header = [free_name("row", table.columns), *table.columns, free_name("settled", table.columns)]
    rows = ([number, *cells, None] for number, cells in table.rows() if number in numbers)
    with replacing(output) as draft:
        write_rows(draft, header, rows)
