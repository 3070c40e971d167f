"""Rows of a CSV file that its writer failed to quote, and that parse as something else."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from autoseq._tables.cells import is_blank
from autoseq._tables.profiles import PROFILED_ROWS, Profile, is_code, profiles_of

# A row's number, its cells, and its text as the file has it.
Record = tuple[int, list[str], str]
# This share of a cell's lines must look like rows. The others may have a stray separator.
ROW_LIKE_SHARE = 0.6


@dataclass(frozen=True)
class Body:
    """The rows below a header."""

    records: Callable[[], Iterator[Record]]
    separator: str
    width: int

    def merged_rows(self) -> int | None:
        """Return the first row in which stray quotation marks have merged several rows."""
        row_like, other_texts = [], 0
        for number, cells, _ in self.records():
            if not any("\n" in cell or "\r" in cell for cell in cells):
                continue
            rows = self._as_rows(self.separator.join(cells).splitlines())
            if rows and (self.separator == "\t" or self._has_other_cells(rows)):
                return number
            if rows:
                row_like.append(number)
            else:
                other_texts += 1
        # Where many texts have line breaks, a few will end each line with a comma by chance.
        return row_like[0] if row_like and other_texts <= len(row_like) else None

    def split_text(self, widths: Counter[int]) -> int | None:
        """Return the first row in which a separator has pushed part of a text to the right.

        `widths` counts the rows by their number of cells.
        """
        if len(widths) < 2:
            return None
        usual = max(self.width, widths.most_common(1)[0][0])
        lacks_last_cell = self.width - 1 in widths
        for number, cells, text in self.records():
            # Where rows may end early, a pushed cell shows only by the space after the comma.
            is_spaced = len(cells) == self.width and _ends_after_space(
                text, self.separator, cells[-1]
            )
            if len(cells) > usual or (lacks_last_cell and is_spaced):
                filled = [n for n, cell in enumerate(cells[: self.width]) if not is_blank(cell)]
                if any(self._is_pushed(cells[column], column) for column in filled):
                    return number
        return None

    def _is_pushed(self, cell: str, column: int) -> bool:
        usual, before = self._profiles[column], self._profiles[:column]
        is_a_new_value = usual.values and not usual.is_category and usual.admits(cell)
        if usual.holds(cell) or is_a_new_value:
            return False
        return any(not (profile.is_coded or profile.is_category) for profile in before)

    def _as_rows(self, lines: list[str]) -> list[list[str]]:
        """Return the lines that look like rows, or none if the lines look like one text."""
        if len(lines) < 2 or any(line.count(self.separator) < self.width - 1 for line in lines):
            return []
        if not (self._as_row(lines[-1]) and self._as_row(lines[0])):
            return []
        found = [row for line in lines if (row := self._as_row(line))]
        return found if len(found) >= ROW_LIKE_SHARE * len(lines) else []

    def _as_row(self, line: str) -> list[str] | None:
        cells = line.split(self.separator)
        if not len(cells) == self.width > 1 or all(map(is_blank, cells)):
            return None
        if self.separator == "\t":  # which hardly any text holds
            return cells
        if not any(profile.values for profile in self._profiles):
            return cells if is_code(cells[0]) else None
        if not any(profile.is_running_text or profile.is_coded for profile in self._profiles):
            return None  # among scraps of text, anything would pass
        # Beside a label or an identifier, even a short text makes a row. Alone, it is a greeting.
        may_be_short = self._has_other_cells([cells])
        fits = (
            profile.admits(cell) or (may_be_short and profile.is_running_text)
            for profile, cell in zip(self._profiles, cells, strict=True)
        )
        return cells if all(fits) else None

    def _has_other_cells(self, rows: Sequence[Sequence[str]]) -> bool:
        """Whether each line has more than a text, such as a label or an identifier."""
        return all(sum(not is_blank(cell) for cell in cells) > 1 for cells in rows)

    @cached_property
    def _profiles(self) -> list[Profile]:
        """Of the rows that are beyond doubt."""
        rows = [
            (cells, text)
            for _, cells, text in islice(self.records(), PROFILED_ROWS)
            if cells and len(text.strip().splitlines()) == 1
        ]
        widths = Counter(len(cells) for cells, _ in rows)
        usual = max([self.width, *(width for width, _ in widths.most_common(1))])
        rows = [(cells, text) for cells, text in rows if len(cells) <= usual]
        full = [(cells, text) for cells, text in rows if len(cells) >= self.width and cells[-1]]
        spaced = {
            text for cells, text in full if _ends_after_space(text, self.separator, cells[-1])
        }
        # Someone who types their labels by hand may put a space before each.
        odd = spaced if 4 * len(spaced) <= len(full) else set()
        return profiles_of([cells for cells, text in rows if text not in odd], self.width)


def _ends_after_space(text: str, separator: str, cell: str) -> bool:
    return text.rstrip().endswith(f"{separator} {cell.strip()}")
