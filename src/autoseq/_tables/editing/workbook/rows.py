"""Applies changes to a sheet's rows as they stream past."""

import math
from collections import deque
from collections.abc import Iterator
from copy import deepcopy
from functools import cache, cached_property, partial
from typing import Any

from lxml import etree

from autoseq._tables.cells import as_text, is_blank
from autoseq._tables.editing.workbook.changes import Changes, MergedValue, RowChange
from autoseq._tables.editing.workbook.columns import column_style
from autoseq._tables.editing.workbook.layout import Layout
from autoseq._tables.editing.workbook.sheet import Sheet, cells_of
from autoseq._tables.editing.workbook.styles import Styles
from autoseq._tables.formats.package import Element, add_child, address, is_on
from autoseq._tables.formats.xlsx import encoded

_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
# Excel keeps 15 digits, so a longer identifier goes in as text.
_LARGEST_NUMBER = 10**15


class RowEditor:
    """The `answered` columns lose an earlier run's colours. Those of other tasks keep theirs."""

    def __init__(self, sheet: Sheet, layout: Layout, changes: Changes, answered: set[int]) -> None:
        self._sheet, self._layout, self._changes = sheet, layout, changes
        self._answered = answered
        self._styles = Styles(sheet.package)
        self._column_style = cache(partial(column_style, sheet))
        self._new = set(layout.new)
        self._namespace = sheet.data.tag.removesuffix("sheetData")
        # The shared formulas whose stored cell is overwritten.
        self._orphans = {
            key: formula
            for key, formula in sheet.shared_formulas.items()
            if formula.row in changes and formula.column in changes[formula.row].values
        }
        # By row and column, the first cells of dissolved merges, as they were.
        self._merged: dict[int, dict[int, Element]] = {}
        for change in changes.values():
            for column, value in change.values.items():
                if isinstance(value, MergedValue):
                    self._merged.setdefault(value.row, {})[column] = None

    def rows(self) -> Iterator[tuple[int, Element]]:
        for number, row in self._all_rows():
            if self._answered and self._styles.has_highlights and number > self._layout.header:
                for column, cell in cells_of(row):
                    if column in self._answered and (style := _style(cell)):
                        _set_style(cell, self._styles.without_highlight(style))
            if number in self._merged:
                firsts = self._merged[number]
                firsts.update((c, deepcopy(cell)) for c, cell in cells_of(row) if c in firsts)
            if change := self._changes.get(number):
                self._edit(number, row, change)
            if self._orphans:
                self._spell_out_formulas(number, row)
            yield number, row

    def _all_rows(self) -> Iterator[tuple[int, Element]]:
        """The stored rows, and a new one wherever an empty row changes."""
        waiting = deque(sorted(self._changes))
        for number, row in self._sheet.rows():
            while waiting and waiting[0] <= number:
                if (earlier := waiting.popleft()) < number:
                    yield earlier, self._new_row(earlier)
            yield number, row
        yield from ((number, self._new_row(number)) for number in waiting)

    def _new_row(self, number: int) -> Element:
        return etree.Element(f"{self._namespace}row", r=str(number), nsmap=self._sheet.data.nsmap)

    def _edit(self, number: int, row: Element, change: RowChange) -> None:
        if change.hidden:
            row.set("hidden", "1")
        cells, previous = dict(cells_of(row)), None
        for column in sorted({*cells, *change.values, *change.highlighted}):
            if column not in cells:
                cells[column] = self._new_cell(number, column, row, previous)
            cell = previous = cells[column]
            if column in change.values:
                self._put(column, cell, change.values[column])
                style = self._style_for(number, column, _style(cell), change.values[column])
                _set_style(cell, style)
            if column in change.highlighted:
                _set_style(cell, self._styles.highlighted(_style(cell)))

    def _new_cell(self, number: int, column: int, row: Element, previous: Element) -> Element:
        cell = etree.SubElement(row, f"{self._namespace}c", r=address(number, column))
        if previous is None:
            row.insert(0, cell)
        else:
            previous.addnext(cell)
        # An absent cell has the style of its row or, failing that, of its column.
        by_row = is_on(row.get("customFormat"))
        _set_style(cell, _style(row) if by_row else self._column_style(column))
        # An optional hint at which columns the row uses.
        row.attrib.pop("spans", None)
        return cell

    def _style_for(self, number: int, column: int, style: int, value: Any) -> int:
        styles = self._styles
        if isinstance(value, MergedValue):
            first = self._merged[value.row][column]
            return style if first is None else _style(first)
        if number == self._layout.header:
            return self._header_style if column in self._new else style
        if column in self._new:
            style = styles.general(style)
        elif isinstance(value, int | float):
            style = styles.without_date(style)
        # A review is typed into the added columns.
        is_locked = self._sheet.is_protected and column in self._layout.added
        return styles.unlocked(style) if is_locked else style

    @cached_property
    def _header_style(self) -> int:
        """That of the last header before the first empty column, beyond which notes may stand."""
        layout = self._layout
        near = range(layout.body.left, layout.adjoining(layout.body).right + 1)
        named = [column for column in near if column not in self._new and layout.name_of(column)]
        return self._sheet.header_styles.get(max(named, default=0), 0)

    def _put(self, column: int, cell: Element, value: Any) -> None:
        for child in list(cell.iterchildren("{*}f", "{*}v", "{*}is")):
            cell.remove(child)
        # The old value's type, and its links to array formulas and pictures in cells.
        for attribute in ("t", "cm", "vm"):
            cell.attrib.pop(attribute, None)
        extensions = list(cell)
        if isinstance(value, MergedValue):
            _copy_value(self._merged[value.row][column], cell)
        elif not is_blank(value):
            self._write_value(cell, value)
        cell.extend(extensions)

    def _write_value(self, cell: Element, value: Any) -> None:
        if isinstance(value, int | float) and math.isfinite(value) and abs(value) < _LARGEST_NUMBER:
            if isinstance(value, bool):
                cell.set("t", "b")
            number = float(value) if isinstance(value, float) else int(value)
            etree.SubElement(cell, f"{self._namespace}v").text = repr(number)
            return
        # An inline string is never taken for a formula, and leaves the shared strings as they are.
        cell.set("t", "inlineStr")
        inline = etree.SubElement(cell, f"{self._namespace}is")
        node = etree.SubElement(inline, f"{self._namespace}t")
        node.text = text = encoded(as_text(value))
        if text != text.strip() or "\n" in text:
            node.set(_XML_SPACE, "preserve")

    def _spell_out_formulas(self, number: int, row: Element) -> None:
        """A cell that shared the formula of an overwritten cell gets a copy of its own."""
        for column, cell in cells_of(row):
            for formula in cell.iterchildren("{*}f"):
                if formula.get("t") == "shared" and formula.get("si") in self._orphans:
                    formula.text = self._orphans[formula.get("si")].moved_to(number, column)
                    for attribute in ("t", "si", "ref"):
                        formula.attrib.pop(attribute, None)


def _copy_value(source: Element | None, cell: Element) -> None:
    if source is None:
        return
    if source.get("t") == "str":
        # That type is for the results of formulas, and the formula stays behind.
        cell.set("t", "inlineStr")
        text = add_child(add_child(cell, "is"), "t")
        text.text = source.findtext("{*}v")
        text.set(_XML_SPACE, "preserve")
        return
    if source.get("t"):
        cell.set("t", source.get("t"))
    cell.extend(map(deepcopy, source.iterchildren("{*}v", "{*}is")))


def _style(element: Element) -> int:
    return int(element.get("s") or 0)


def _set_style(cell: Element, style: int) -> None:
    if style != _style(cell):
        cell.set("s", str(style))
