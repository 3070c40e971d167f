"""The page that `count` writes: its findings, and that every figure on it can be read."""

import numpy as np
import pandas as pd
import pytest

import autoseq
from pages import TRAP, fits_a_phone

MONTHS = [f"{2023 + month // 12}-{1 + month % 12:02}" for month in range(24)]


def labelled(groups):
    """A wholly labelled table, from each group's number of rows in each class."""
    rows = [(g, name) for g, sizes in groups.items() for name, n in sizes.items() for _ in range(n)]
    frame = pd.DataFrame(rows, columns=["group", "label"])
    return frame.assign(text=[f"this is answer number {row}" for row in frame.index])


@pytest.fixture
def counted(browser, tmp_path):
    with browser.new_page() as page:

        def run(frame, by="group", **options):
            found = autoseq.count(frame, text="text", by=by, output=tmp_path / "c.html", **options)
            page.goto((tmp_path / "c.html").as_uri())
            verdict = " ".join(page.inner_text("#verdict").split())
            assert all(" ".join(line.split()) in verdict for line in found["findings"][:8])
            assert page.locator("img, script").count() == 0
            assert fits_a_phone(page)
            return found, verdict, page

        yield run


@pytest.mark.filterwarnings("ignore:.*is blank in 30 rows")
def test_a_rise_is_named_though_the_table_ends_five_rows_into_a_month(counted):
    sizes = np.linspace(4, 20, 12).round().astype(int)
    groups = {month: {TRAP: n, "rest": 62 - n} for month, n in zip(MONTHS, sizes, strict=False)}
    del groups["2023-06"]
    frame = labelled(groups | {"2024-01": {"rest": 5}, None: {"rest": 30}})
    found, verdict, page = counted(frame, period="month")
    assert found["trends"] == {TRAP: "rising", "rest": "falling"}
    assert "rose from 9% to 29% between Jan\u2013Mar 2023 and Oct 2023\u2013Jan 2024" in verdict
    words = page.inner_text("main")
    assert "The groups leave out 30 rows with no 'group'" in words
    assert "Too few rows to say much: Jan 2024 (5 rows)" in words
    # June has no rows, so the line breaks there.
    assert page.locator(".panels svg").first.locator("polyline").count() == 2


def test_a_step_and_a_peak_are_named(counted):
    groups = {month: {"new": 1 + 11 * (month > "2024"), "rest": 60} for month in MONTHS}
    groups["2023-05"]["odd"] = 20
    found, verdict, _ = counted(labelled(groups), period="month")
    assert "new rose from 2% to 17% between Jan\u2013Dec 2023 and Jan\u2013Dec 2024" in verdict
    assert "odd peaked at 25% in May 2023" in verdict
    assert (found["peaks"], found["trends"].get("odd")) == ({"odd": "2023-05"}, None)


def test_the_headline_agrees_with_the_table_of_differences(counted):
    usual = dict.fromkeys("abcdefg", 50)
    found, verdict, page = counted(labelled({"x": usual | {"a": 74}, "y": usual}))
    assert found["differences"]["a"]["low"] > 0
    assert "a is probably more common in x (20%) than in y (14%)" in verdict
    assert "No class differs" not in verdict
    assert "Probably" in page.locator(".differences tr", has_text="+5.5").inner_text()
    assert (
        "No class differs clearly between x and y" in counted(labelled({"x": usual, "y": usual}))[1]
    )


def test_every_finding_is_named_and_three_groups_get_a_verdict(counted):
    sizes = {f"class {n}": 10 + 50 * (n % 2) for n in range(12)}
    found, verdict, page = counted(
        labelled({"x": sizes, "y": {c: 70 - n for c, n in sizes.items()}})
    )
    assert (len(found["clear_differences"]), page.locator("#more p").count()) == (12, 4)
    assert "And 4 more" in verdict
    usual = {"fees": 2, "rest": 98}
    frame = labelled({"x": usual, "y": {"fees": 35, "rest": 65}, "z": usual, "tiny": {"fees": 5}})
    _, verdict, page = counted(frame[frame["group"] != "tiny"])
    assert "fees is more common in y (35%) than in the other groups (2%)" in verdict
    page = counted(frame)[2]
    assert page.locator(".groups .bars").first.locator(".track").count() == 3
    assert "only 5 rows" in page.inner_text(".groups")


@pytest.mark.parametrize(
    ("names", "period", "heading"),
    [(("2023", "2024"), "year", "2024 less 2023"), (("March", "April"), None, "April less March")],
)
def test_two_times_are_compared_as_the_later_less_the_earlier(counted, names, period, heading):
    frame = labelled({names[1]: {"a": 40, "b": 60}, names[0]: {"a": 10, "b": 90}})
    _, verdict, page = counted(frame, period=period)
    assert f"a rose from 10% to 40% between {names[0]} and {names[1]}" in verdict
    assert page.inner_text(".differences h2") == heading
    assert "a\t+30.0" in page.inner_text(".differences table")


def test_a_change_in_one_channel_is_found_among_two_columns(counted):
    rising = {month: {"a": 5 + 3 * n, "b": 45 - 3 * n} for n, month in enumerate(MONTHS[:12])}
    falling = dict(zip(rising, reversed(rising.values()), strict=True))
    frame = pd.concat(
        [labelled(rising).assign(channel="web"), labelled(falling).assign(channel="mail")]
    )
    frame["text"] += frame["channel"]
    found, verdict, page = counted(frame, by=["channel", "group"], period="month")
    assert (
        "a rose from 16% to 70% between Jan\u2013Mar 2023 and Oct\u2013Dec 2023, among "
        "the rows of web" in verdict
    )
    assert found["trends"] == {}
    assert page.locator(".legend bdi").all_inner_texts() == ["mail", "web"]


def test_twenty_classes_by_24_months_show_every_figure_on_paper_and_on_a_phone(counted):
    frame = labelled({month: {f"a_long_class_name_{n}": 2 for n in range(20)} for month in MONTHS})
    _, verdict, page = counted(frame, period="month")
    assert "No class rose or fell clearly between Jan 2023 and Dec 2024" in verdict
    cut_off = """[...document.querySelectorAll('td')].filter(
      cell => !cell.checkVisibility() || cell.getBoundingClientRect().right > innerWidth
    ).length"""
    assert page.locator(".tables tbody tr").count() == 20 * 24
    assert page.evaluate(cut_off) == 0
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 718, "height": 1000})
    assert page.evaluate(cut_off) == 0
