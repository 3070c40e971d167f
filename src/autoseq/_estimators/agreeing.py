"""`autoseq.agree`."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from autoseq._data.source import LABEL, Source
from autoseq._workflows.agree import compare_columns


def agree(
    table: Any,
    label: str = LABEL,
    with_: str = "",
    *,
    multi_label: bool = False,
    output: str | PathLike[str] | None = None,
    level: float = 0.9,
    text: str | Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """Compare two columns of labels, on the rows that have both.

    Parameters
    ----------
    table : a file's path, or a data frame
    label : the column that counts as the reference
    with_ : the column of another coder's answers, or an LLM's
    multi_label : whether a label such as "a; b" is two
    output : a table to write the rows that differ to
    level : of the intervals, whose ends are in keys such as `kappa_low` and `kappa_high`
    text, sheet, encoding : of the table, where they are not obvious

    Returns
    -------
    A dict with `rows`, `agreement`, `kappa`, `alpha`, each of the `classes`' figures, and the
    commonest `confusions`.
    """
    source = Source.of(
        table, text=text, label=label, sheet=sheet, encoding=encoding, multi_label=multi_label
    )
    return compare_columns(source, with_, level, None if output is None else Path(output))
