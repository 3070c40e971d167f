"""Rows in groups: dates as exports write them, and the order of a column's values."""

from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autoseq import AutoSeqError, AutoSeqWarning
from autoseq._data.groups import GroupColumn, group_rows


def column(cells, name="when"):
    return GroupColumn("t.csv", name, range(2, len(cells) + 2), cells)


def periods(cells, period="month", order=None):
    groups = group_rows([column(cells)], period, order)
    return [groups.names[index] if index >= 0 else None for index in groups.of_row]


FORMATS = [
    *("%Y-%m-%d", "%Y-%m-%dT23:59:01.5-08:00", "%Y/%m/%d 07:05", "%Y%m%d", "%Y年%m月%d日"),
    *("%d.%m.%Y", "%d/%m/%Y 1:05 PM", "%m/%d/%Y", "%d-%b-%Y", "%A, %B %d, %Y at 3:00pm"),
    *("%a, %d %b %Y 10:00:00 +0000", "%a %b %d 10:00:00 +0000 %Y", "%Y-%m-%d 10:00:00 UTC"),
]


@given(st.dates(date(1990, 1, 1), date(2060, 1, 1)))
def test_a_date_falls_in_the_same_week_however_it_is_written(day):
    expected, settling = "{}-W{:02}".format(*day.isocalendar()), date(2024, 3, 31)
    for pattern in FORMATS:
        cells = [day.strftime(pattern), settling.strftime(pattern)]
        assert periods(cells, "week")[0] == expected, pattern
    seconds = (day - date(1970, 1, 1)).days * 86_400
    others = [datetime(*day.timetuple()[:3]), (day - date(1899, 12, 30)).days + 0.5, seconds]
    assert periods([*others, 1000 * seconds], "week") == [expected] * 4


def test_day_and_month_are_never_guessed():
    cells = ["01/01/2024", "03/04/2024"]
    with pytest.raises(AutoSeqError, match=r"row 3: '03/04/2024' .* day or the month first"):
        periods(cells)
    assert periods(cells, order="month-first") == ["2024-01", "2024-03"]
    assert periods(cells, "quarter", "day-first") == ["2024-Q1", "2024-Q2"]
    assert periods(cells, "year") == ["2024", "2024"]
    with pytest.raises(AutoSeqError, match=r"row 3: '04/13/2024' .* no date in day-first order"):
        periods(["13/04/2024", "04/13/2024"])


@pytest.mark.parametrize("cell", ["soon", "2024-02-30", "2024-13", "0001-01-01", "5 May", 17])
def test_an_unreadable_date_is_refused_with_its_row(cell):
    with pytest.raises(AutoSeqError, match=r"t.csv, row 3: .* is not a date"):
        periods(["2024-01-05", cell])


def test_blank_dates_are_named_and_join_no_group():
    with pytest.warns(AutoSeqWarning, match=r"blank in 2 rows \(rows 3, 4\)"):
        assert periods(["March 2024", " ", None, "2024-04"]) == ["2024-03", None, None, "2024-04"]


@given(
    st.lists(st.dates(date(2001, 1, 1), date(2025, 12, 31)), min_size=1, max_size=6),
    st.sampled_from(["%y/%m/%d", "%d/%m/%y", "%m/%d/%y", "%y-%b-%d", "%d-%b-%y"]),
)
def test_short_years_in_one_year_are_read_rightly_or_asked_about(days, pattern):
    days = [day.replace(year=days[0].year, day=min(day.day, 28)) for day in days]
    cells = [day.strftime(pattern) for day in days]
    order = {"y": "year-first", "d": "day-first", "m": "month-first"}[pattern[1]]
    assert periods(cells, "day", order) == [day.isoformat() for day in days]
    try:
        found = periods(cells, "day")
    except AutoSeqError as error:
        found = order in str(error) and periods(cells, "day", order)
    assert found == [day.isoformat() for day in days]


def test_a_year_that_may_come_first_is_asked_about_and_an_ordinary_column_is_not():
    with pytest.raises(AutoSeqError, match="the day or the year first"):
        periods(["24/04/05", "24/03/19", "24/04/02"])
    with pytest.raises(AutoSeqError, match="year-first"):
        periods(["20/03/01", "21/03/01", "22/03/01"], "year")
    assert periods(["05/04/24", "19/03/24", "02/04/24"]) == ["2024-04", "2024-03", "2024-04"]
    assert periods(["3/31/24", "12/1/23", 202402]) == ["2024-03", "2023-12", "2024-02"]


@pytest.mark.parametrize(
    "names",
    [
        ["Jan", "March", "APRIL", "Sept."],
        ["Mon", "Tuesday", "Fri"],
        ["Dec 2023", "Feb 2024", "April 2024"],
        ["-2", "9", "10.5"],
        ["wave 9", "Wave 10", "x"],
    ],
)
def test_groups_come_in_the_order_that_a_reader_expects(names):
    assert group_rows([column(names[::-1])], None, None).names == names


def test_two_columns_make_a_group_of_each_pair_and_either_may_hold_the_dates():
    teams, days = column(["b", "A", "a ", "b"], "team"), column(["2024-01-05"] * 3 + ["2024-02-09"])
    groups = group_rows([teams, days], "month", None)
    assert groups.names == ["A / 2024-01", "b / 2024-01", "b / 2024-02"]
    assert groups.of_row == [1, 0, 0, 2]
    assert group_rows([days, teams], "month", None).names[-1] == "2024-02 / b"
    with pytest.raises(AutoSeqError, match="the same name"):
        group_rows([column(["a / b", "a"]), column(["c", "b / c"])], None, None)
