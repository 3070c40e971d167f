"""Dates as exports write them, and the day, week, month, quarter or year that each falls in."""

import re
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple

from autoseq._tables.cells import as_text

PERIODS = ("day", "week", "month", "quarter", "year")
MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
# Numbers in these ranges are Excel's days and Unix's seconds, from about 1980 to 2100.
_EXCEL_DAYS, _UNIX_SECONDS = (29_000, 73_000), (3e8, 4.1e9)
_EXCEL_EPOCH = date(1899, 12, 30)
_TIME = re.compile(r"T?(?<!\d)\d\d?:\d\d(:\d\d([.,]\d+)?)?\s*([AP]M)?\s*(Z|[+-]\d\d:?\d\d)?", re.I)
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.年] ?(\d\d?)(?:月|[-/.月] ?(\d\d?)[.日]?)?)?(?![-/.]?\d)")
_YEAR_LAST = re.compile(r"(?:(\d\d?)[-/.] ?)?(\d\d?)[-/.] ?(\d{4}|\d\d)(?![-/.]?\d)")


class Day(NamedTuple):
    """A date, of which an export may give only the year, or the year and the month."""

    year: int
    month: int | None = None
    day: int | None = None


class Readings(NamedTuple):
    """What a cell means under each order. None where it is no date in that order."""

    day_first: Day | None
    month_first: Day | None
    year_first: Day | None


NO_DATE = Readings(None, None, None)


def read_date(cell: Any) -> Readings:
    """Any time of day is ignored, so a date stays in the time zone that it was written in."""
    if isinstance(cell, date):
        return _either_way(cell.year, cell.month, cell.day)
    text = _TIME.sub(" ", as_text(cell)).strip()
    if re.fullmatch(r"\d{5,13}([.,]\d+)?", text):
        return _from_number(float(text.replace(",", ".")))
    if found := _with_month_name(text):
        return found
    if match := _YEAR_FIRST.match(text):
        is_whole = match[3] or match.end() == len(text)
        return _either_way(*(int(part) for part in match.groups() if part and is_whole))
    if match := _YEAR_LAST.match(text):
        first, second, year = match.groups()
        if first is None:
            return _either_way(*((int(year), int(second)) if len(year) == 4 else ()))
        return Readings(
            day_first=_valid(_full_year(year), int(second), int(first)),
            month_first=_valid(_full_year(year), int(first), int(second)),
            year_first=_year_first(first, int(second), year),
        )
    return NO_DATE


def period_name(day: Day, period: str) -> str | None:
    """Such as 2024-03-31, 2024-W09, 2024-03, 2024-Q1 or 2024. None if the date is too coarse."""
    if period == "year":
        return str(day.year)
    if day.month is None:
        return None
    if period == "quarter":
        return f"{day.year}-Q{(day.month + 2) // 3}"
    if period == "month":
        return f"{day.year}-{day.month:02}"
    if day.day is None:
        return None
    whole = date(day.year, day.month, day.day)
    return whole.isoformat() if period == "day" else f"{whole:%G-W%V}"


def period_number(name: str, period: str) -> int:
    """Count periods from a fixed start, so that a chart can leave room for missing ones."""
    if period == "day":
        return date.fromisoformat(name).toordinal()
    year, part = int(name[:4]), int(name[5:].lstrip("WQ") or 0)
    if period == "week":
        return date.fromisocalendar(year, part, 1).toordinal() // 7
    return year * {"month": 12, "quarter": 4, "year": 1}[period] + part


def place_in(names: tuple[str, ...], text: str) -> int | None:
    """The index among `MONTHS` or `WEEKDAYS` of a name such as "March", "Sept." or "TUE"."""
    word = text.lower().removesuffix(".")
    return next((n for n, name in enumerate(names) if word[2:] and name.startswith(word)), None)


def _from_number(number: float) -> Readings:
    if 19_000_101 <= number <= 21_001_231:
        return _either_way(int(number // 10_000), int(number // 100 % 100), int(number % 100))
    if 198_001 <= number <= 210_012:
        return _either_way(int(number // 100), int(number % 100))
    if _EXCEL_DAYS[0] <= number <= _EXCEL_DAYS[1]:
        return read_date(_EXCEL_EPOCH + timedelta(int(number)))
    for seconds in (number, number / 1000):
        if _UNIX_SECONDS[0] <= seconds <= _UNIX_SECONDS[1]:
            return read_date(datetime.fromtimestamp(seconds, UTC))
    return NO_DATE


def _with_month_name(text: str) -> Readings | None:
    """As in "5 Mar 2024", "Tuesday, March 5th, 2024", "05-Mar-24" or "March 2024"."""
    words = re.findall(r"[^\W\d_]{3,}", text.lower())
    months = [n for word in words for n, name in enumerate(MONTHS, 1) if name.startswith(word)]
    if not months:
        return None
    numbers = re.findall(r"\d+", text)
    if numbers and len(numbers[0]) == 4:
        numbers.reverse()
    if len(months) > 1 or not re.fullmatch(r"\d{4}|\d\d? \d\d(\d\d)?", " ".join(numbers)):
        return NO_DATE
    found = _either_way(_full_year(numbers[-1]), months[0], *map(int, numbers[:-1]))
    if re.match(r"\d\d\W+[^\W\d]+\W+\d\d$", text):
        return found._replace(year_first=_year_first(numbers[0], months[0], numbers[1]))
    return found


def _year_first(first: str, month: int, last: str) -> Day | None:
    """As in 24/03/31."""
    return _valid(_full_year(first), month, int(last)) if len(first) == len(last) == 2 else None


def _full_year(digits: str) -> int:
    return int(digits) if len(digits) == 4 else datetime.strptime(digits, "%y").year


def _either_way(*parts: int) -> Readings:
    day = _valid(*parts) if parts else None
    return Readings(day, day, day)


def _valid(year: int, month: int | None = None, day: int | None = None) -> Day | None:
    try:
        date(year, 1 if month is None else month, 1 if day is None else day)
    except ValueError:
        return None
    # Exports write dates such as 0001-01-01 and 9999-12-31 where there is none.
    return Day(year, month, day) if 1000 <= year <= 2200 else None
