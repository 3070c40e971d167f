"""Cell styles. A changed style is added at the end of the list, so no other cell is affected."""

from collections.abc import Callable
from copy import deepcopy
from functools import cache
from typing import Any

from openpyxl.styles.numbers import is_date_format

from autoseq._tables.formats.package import (
    Element,
    Package,
    add_child,
    child_after,
    listed_entries,
    number_formats,
)

# In no spreadsheet's palette, so that a later run can tell it from the user's own colours.
HIGHLIGHT = "FFFFE9A7"


class Styles:
    """Each public method takes a style's index, and gives the index of a variant of that style."""

    def __init__(self, package: Package) -> None:
        self._formats: list[Element] = []
        self._fills: list[Element] = []
        self._number_formats: dict[int, str] = {}
        for root in map(package.root, package.related(package.workbook, "styles")[:1]):
            self._formats = listed_entries(root, "cellXfs")
            self._fills = listed_entries(root, "fills")
            self._number_formats = number_formats(root)
        self._indexes = {_content(style): n for n, style in reversed([*enumerate(self._formats)])}
        self._variant = cache(self._new_variant)
        # Whether an earlier run has coloured any cell.
        self.has_highlights = any(map(_is_highlight, self._fills))

    def highlighted(self, index: int) -> int:
        """A colour that the user gave the cell stays."""
        return self._variant(index, self._highlight)

    def without_highlight(self, index: int) -> int:
        return self._variant(index, self._clear_highlight)

    def general(self, index: int) -> int:
        """Shows a value as it is, whatever format the empty cell had."""
        return self._variant(index, self._clear_number_format)

    def without_date(self, index: int) -> int:
        """Under a date format, a class code would be shown and read as a date."""
        return self._variant(index, self._clear_date_format)

    def unlocked(self, index: int) -> int:
        return self._variant(index, self._unlock)

    def _new_variant(self, index: int, change: Callable[[Element], None]) -> int:
        # Some programs write no styles, or refer to one that they never wrote.
        if not self._fills or index >= len(self._formats):
            return index
        style = deepcopy(self._formats[index])
        change(style)
        content = _content(style)
        if content == _content(self._formats[index]):
            return index
        if content not in self._indexes:
            self._indexes[content] = len(self._formats)
            _append(self._formats, style)
        return self._indexes[content]

    def _highlight(self, style: Element) -> None:
        fill = int(style.get("fillId", 0))
        if fill < len(self._fills) and _is_empty(self._fills[fill]):
            style.attrib.update({"fillId": str(self._highlight_fill()), "applyFill": "1"})

    def _clear_highlight(self, style: Element) -> None:
        fill = int(style.get("fillId", 0))
        if fill < len(self._fills) and _is_highlight(self._fills[fill]):
            style.set("fillId", "0")
            style.attrib.pop("applyFill", None)

    def _clear_number_format(self, style: Element) -> None:
        if style.get("numFmtId", "0") != "0":
            style.attrib.update({"numFmtId": "0", "applyNumberFormat": "1"})

    def _clear_date_format(self, style: Element) -> None:
        if is_date_format(self._number_formats.get(int(style.get("numFmtId", 0)))):
            self._clear_number_format(style)

    def _unlock(self, style: Element) -> None:
        child_after(style, "protection", "alignment").set("locked", "0")
        style.set("applyProtection", "1")

    def _highlight_fill(self) -> int:
        for index, fill in enumerate(self._fills):
            if _is_highlight(fill):
                return index
        # Excel takes the second fill for a grey pattern, whatever the file says.
        if len(self._fills) == 1:
            self._add_fill("gray125")
        add_child(self._add_fill("solid"), "fgColor", rgb=HIGHLIGHT)
        return len(self._fills) - 1

    def _add_fill(self, pattern: str) -> Element:
        fill = add_child(_list_of(self._fills), "fill")
        _append(self._fills, fill)
        return add_child(fill, "patternFill", patternType=pattern)


def _append(entries: list[Element], entry: Element) -> None:
    parent = _list_of(entries)
    parent.append(entry)
    entries.append(entry)
    parent.set("count", str(len(entries)))


def _list_of(entries: list[Element]) -> Element:
    return next(entries[0].iterancestors("{*}cellXfs", "{*}fills"))


def _content(element: Element) -> tuple[Any, ...]:
    children = map(_content, element.iterchildren("*"))
    return element.tag, frozenset(element.items()), *children


def _is_empty(fill: Element) -> bool:
    kinds = fill.iterchildren("*")
    return all(
        k.tag.endswith("patternFill") and k.get("patternType", "none") == "none" for k in kinds
    )


def _is_highlight(fill: Element) -> bool:
    colours = fill.iterfind("{*}patternFill[@patternType='solid']/{*}fgColor")
    return any(colour.get("rgb", "").upper() == HIGHLIGHT for colour in colours)
