"""A table's rows in groups, by the values of one or two columns or by the periods of dates."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from autoseq._core.errors import AutoSeqError, counted, listing, option, row_numbers, warn
from autoseq._data.dates import (
    MONTHS,
    NO_DATE,
    PERIODS,
    WEEKDAYS,
    Day,
    Readings,
    period_name,
    place_in,
    read_date,
)
from autoseq._tables.cells import as_text, folded, is_missing

# Enough for two years of days.
MOST_GROUPS = 750
MOST_COLUMNS = 2
# As in `Readings`.
DATE_ORDERS = ("day-first", "month-first", "year-first")
NO_GROUP = -1
SEPARATOR = " / "


@dataclass(frozen=True)
class GroupColumn:
    """The cells to group by, with what messages call them."""

    table: str
    name: str
    numbers: Sequence[int]
    cells: Sequence[Any]

    def describe(self, row: int) -> str:
        cell = listing([as_text(self.cells[row])])
        return f"{self.table}, row {self.numbers[row]}: {cell} in the column {self.name!r}"

    @cached_property
    def readings(self) -> list[Readings | None]:
        """Each cell as a date. None for a blank."""
        distinct = {as_text(cell): cell for cell in self.cells if not is_missing(cell)}
        found = {text: read_date(cell) for text, cell in distinct.items()}
        return [found.get(as_text(cell)) for cell in self.cells]


@dataclass(frozen=True)
class Factor:
    """One column's values."""

    column: str
    # In the order of the calendar, of numbers or of the alphabet.
    names: list[str]
    # Each row's index in `names`, or NO_GROUP where its cell is blank.
    of_row: list[int]
    # Whether later names are later times.
    is_time: bool = False
    # Both are None unless the column's dates were put in periods.
    period: str | None = None
    date_order: str | None = None

    def indices_of(self, column: GroupColumn) -> list[int | None]:
        """For the same column of another table. None for a value that this one lacks."""
        indices = {folded(name): index for index, name in enumerate(self.names)} | {"": NO_GROUP}
        return [indices.get(folded(n)) for n in _names(column, self.period, self.date_order)]


@dataclass(frozen=True)
class Groups:
    factors: list[Factor]
    # Each group's index in each factor's names, in sorted order.
    keys: list[tuple[int, ...]]
    # Each row's index in `keys`, or NO_GROUP where one of its cells is blank.
    of_row: list[int]

    @cached_property
    def names(self) -> list[str]:
        return [SEPARATOR.join(self.values(group)) for group in range(len(self.keys))]

    def values(self, group: int) -> list[str]:
        return [f.names[index] for f, index in zip(self.factors, self.keys[group], strict=True)]

    @property
    def margins(self) -> list["Groups"]:
        """With two columns, the groups by each alone."""
        alone = [Groups([f], [(i,) for i in range(len(f.names))], f.of_row) for f in self.factors]
        return alone if len(alone) > 1 else []

    @property
    def period(self) -> str | None:
        return next((factor.period for factor in self.factors if factor.period), None)


def check_grouping(columns: Sequence[str], period: str | None, date_order: str | None) -> None:
    for name, value, allowed in (
        ("period", period, PERIODS),
        ("date_order", date_order, DATE_ORDERS),
    ):
        if value not in (None, *allowed):
            raise AutoSeqError(
                f"{option(name)} needs one of {', '.join(allowed)}, not {listing([value])}."
            )
    if len(columns) > MOST_COLUMNS or len(set(columns)) < len(columns):
        raise AutoSeqError(
            f"{option('by')} takes one column, or two different ones, and got {listing(columns)}."
        )
    if period and not columns:
        raise AutoSeqError(f"{option('period')} needs the column of dates, as {option('by')}.")
    if date_order and not period:
        raise AutoSeqError(f"{option('date_order')} needs {option('period')}.")


def group_rows(
    columns: Sequence[GroupColumn], period: str | None, date_order: str | None
) -> Groups:
    """Values that differ only in case or spacing are one group."""
    dated = max(columns, key=_share_of_dates) if period else None
    factors = [_factor(c, period if c is dated else None, date_order) for c in columns]
    row_keys = list(zip(*(factor.of_row for factor in factors), strict=True))
    keys = sorted(key for key in set(row_keys) if NO_GROUP not in key)
    indices = {key: index for index, key in enumerate(keys)}
    groups = Groups(factors, keys, [indices.get(key, NO_GROUP) for key in row_keys])
    names = listing(column.name for column in columns)
    if not 0 < len(keys) <= MOST_GROUPS:
        raise AutoSeqError(
            f"{columns[0].table}: the columns {names} together make {counted(len(keys), 'group')}, "
            f"and must make from 1 to {MOST_GROUPS}. Count by one of them."
        )
    if len(set(groups.names)) < len(keys):
        raise AutoSeqError(
            f"{columns[0].table}: two groups of the columns {names} would have the same name, "
            f"since their values hold {SEPARATOR!r}. Give the columns in the other order."
        )
    return groups


def _share_of_dates(column: GroupColumn) -> tuple[float, int]:
    """Of two columns that both read as dates, the one with more of them has the finer ones."""
    found = [readings for readings in column.readings if readings is not None]
    return sum(readings != NO_DATE for readings in found) / max(1, len(found)), len(set(found))


def _factor(column: GroupColumn, period: str | None, date_order: str | None) -> Factor:
    date_order = period and (date_order or _date_order(column, period))
    names = _names(column, period, date_order)
    keys = {name: folded(name) for name in dict.fromkeys(names) if name}
    spellings = {key: name for name, key in reversed(keys.items())}
    if not spellings:
        raise AutoSeqError(
            f"{column.table}: the column {column.name!r} is blank in every row that has a text. "
            f"Name another with {option('by')}."
        )
    _check_group_count(column, len(spellings), period)
    if blank := [number for number, name in zip(column.numbers, names, strict=True) if not name]:
        warn(
            f"{column.table}: the column {column.name!r} is blank in {counted(len(blank), 'row')} "
            f"({row_numbers(blank)}). Such a row counts towards the whole table, but no group."
        )
    ordered, is_time = _in_order(list(spellings.values()))
    indices = {keys[name]: index for index, name in enumerate(ordered)}
    of_row = [indices[keys[name]] if name else NO_GROUP for name in names]
    return Factor(column.name, ordered, of_row, is_time or bool(period), period, date_order)


def _in_order(names: list[str]) -> tuple[list[str], bool]:
    """Also whether that is the order of time."""
    times: list[Callable[[str], Any]] = [
        lambda name: place_in(MONTHS, name),
        lambda name: place_in(WEEKDAYS, name),
        _plain_date,
    ]
    for time in times:
        if all(time(name) is not None for name in names):
            return sorted(names, key=time), True
    if all(re.fullmatch(r"-?\d+(\.\d+)?", name) for name in names):
        return sorted(names, key=float), False
    # Numbers inside a name go by their value, so that "Wave 10" follows "Wave 9".
    return sorted(names, key=lambda n: re.sub(r"\d+", lambda m: m[0].zfill(20), folded(n))), False


def _plain_date(name: str) -> tuple[int, ...] | None:
    """A date that reads only one way, and is more than a number."""
    readings = set(filter(None, read_date(name)))
    if len(readings) != 1 or re.fullmatch(r"[\d.]+", name):
        return None
    return tuple(part or 0 for part in readings.pop())


def _names(column: GroupColumn, period: str | None, date_order: str | None) -> list[str]:
    """Each row's group by name, and an empty name where its cell is blank."""
    if not (period and date_order):
        return ["" if is_missing(c) else " ".join(as_text(c).split()) for c in column.cells]
    names: dict[Readings | None, str] = {None: ""}
    for row, readings in enumerate(column.readings):
        if readings is None or readings in names:
            continue
        if (day := readings[DATE_ORDERS.index(date_order)]) is None:
            raise _not_a_date(column, row, date_order if any(readings) else None)
        if (name := period_name(day, period)) is None:
            raise AutoSeqError(
                f"{column.describe(row)} does not say which {period} it is in. Give whole dates, "
                f"or a longer {option('period')}."
            )
        names[readings] = name
    return [names[readings] for readings in column.readings]


def _not_a_date(column: GroupColumn, row: int, order: str | None) -> AutoSeqError:
    if place_in(MONTHS, as_text(column.cells[row]).strip()) is not None:
        return AutoSeqError(
            f"{column.describe(row)} has no year. Add one, or leave out {option('period')} to "
            "count each month's name as a group."
        )
    problem = f"is no date in {order} order" if order else "is not a date"
    return AutoSeqError(
        f"{column.describe(row)} {problem}. Write it as in 2024-03-31, or leave it blank."
    )


def _date_order(column: GroupColumn, period: str) -> str:
    """The order that all of the column's dates allow. If several do and they differ, ask."""
    first_rows = {r: row for row, r in reversed(list(enumerate(column.readings))) if r and any(r)}
    dates = sorted(first_rows, key=first_rows.__getitem__)
    orders = [0, 1, 2]
    for readings in dates:
        if not (allowed := [order for order in orders if readings[order]]):
            return DATE_ORDERS[orders[0]]
        orders = allowed
    if len(orders) > 1 and orders[-1] == 2 and _has_no_year_first(dates, orders[:-1]):
        orders.pop()
    for readings in dates:
        names = [period_name(day, period) for order in orders if (day := readings[order])]
        if len(set(names)) > 1:
            parts = [f"the {DATE_ORDERS[order].removesuffix('-first')}" for order in orders]
            flags = [option("date_order", DATE_ORDERS[order]) for order in orders]
            raise AutoSeqError(
                f"{column.describe(first_rows[readings])} could have {' or '.join(parts)} first, "
                f"and no other row says which. Add {' or '.join(flags)}."
            )
    return DATE_ORDERS[orders[0]]


def _has_no_year_first(dates: list[Readings], others: list[int]) -> bool:
    """Nearly any 31/03/24 also reads as 2031-03-24, but the days then scatter over the years."""

    def years(order: int) -> list[int]:
        days: list[Day] = [day for readings in dates if (day := readings[order])]
        return sorted(day.year for day in days)

    def span(order: int) -> int:
        return years(order)[-1] - years(order)[0]

    if not dates:
        return True
    latest, others_latest = years(2)[-1], max(years(order)[-1] for order in others)
    if latest > max(date.today().year + 1, others_latest):
        return True
    is_scattered = span(2) > 2 * min(map(span, others))
    return is_scattered and (latest <= others_latest or span(2) > 10)


def _check_group_count(column: GroupColumn, groups: int, period: str | None) -> None:
    is_nearly_one_a_row = groups > max(20, len(column.cells) / 2)
    if groups <= MOST_GROUPS and not is_nearly_one_a_row:
        return
    first = next(cell for cell in column.cells if not is_missing(cell))
    if period:
        cure = f"Choose a longer {option('period')}."
    elif any(read_date(first)):
        cure = f"If they are dates, add {option('period', 'month')}."
    else:
        cure = "Choose a column with a few values, such as a region or a product."
    limit = f"The limit is {MOST_GROUPS}" if groups > MOST_GROUPS else "Most would have one row"
    raise AutoSeqError(
        f"{column.table}: the column {column.name!r} makes {counted(groups, 'group')} of "
        f"{counted(len(column.cells), 'row')}. {limit}. {cure}"
    )
