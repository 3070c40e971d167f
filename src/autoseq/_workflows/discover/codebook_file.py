"""Write proposals as a codebook, but never over one that a person has edited."""

from collections.abc import Sequence
from pathlib import Path

from autoseq._core.errors import AutoSeqError
from autoseq._tables.cells import as_text
from autoseq._tables.reading import read_table
from autoseq._tables.replacing import is_as_written, remember_written
from autoseq._tables.writing import check_output, write_table
from autoseq._workflows.discover.proposals import Proposal

COLUMNS = ["class", "description", "examples"]
COLUMN_WIDTHS = [24, 36, 90]
# Keeps a class's examples well within one cell of a workbook.
EXAMPLE_CHARACTERS = 800


def check_codebook_output(path: Path) -> None:
    """Refuse at once a file that cannot be a codebook as `discover` left it."""
    check_output(path, 0)
    if not _is_replaceable(path) and _cells(path)[:1] != [COLUMNS]:
        raise _refusal(path)


def write_codebook(path: Path, proposals: Sequence[Proposal]) -> None:
    rows = [
        [
            proposal.name,
            proposal.description,
            "\n".join(one_line(text) for text in proposal.examples),
        ]
        for proposal in proposals
    ]
    if not _is_replaceable(path):
        if _cells(path) == [COLUMNS, *rows]:
            return
        raise _refusal(path)
    write_table(path, COLUMNS, rows, COLUMN_WIDTHS)
    # A codebook has no place for a mark of its own, so the cache remembers what was written.
    remember_written(path)


def one_line(text: str, most: int = EXAMPLE_CHARACTERS) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else line[: most - 3].rstrip() + "..."


def _is_replaceable(path: Path) -> bool:
    return not path.exists() or not path.stat().st_size or is_as_written(path)


def _cells(path: Path) -> list[list[str]]:
    try:
        table = read_table(path, COLUMNS, None)
        if list(table.columns) != COLUMNS:
            return []
        return [COLUMNS, *([as_text(cell) for cell in cells] for _, cells in table.rows())]
    except AutoSeqError:
        return []


def _refusal(path: Path) -> AutoSeqError:
    return AutoSeqError(
        f"{path} already exists and may hold your own edits, so it was left as it is. "
        "Name another file, or delete that one first."
    )
