"""New cells follow the file's own ways, and placeholders are told from labels."""

import json
import sys

import openpyxl
import pytest

from autoseq import AutoSeqError
from autoseq._cli.display import as_argument
from autoseq._data.multi_label_cells import split_cells
from autoseq._data.placeholders import find_placeholders
from autoseq._data.source import Source
from autoseq._tables import origin
from autoseq._tables.editing.edits import Highlight
from autoseq._tables.write_back import RowEdit, check_write_back, write_back
from sheets import cells_of, saved, workbook


def last_row_after(path, added, changed):
    table = Source(path).open()
    edits = [RowEdit([None] * len(added))] * (len(cells_of(table)) - 1) + [RowEdit(added, changed)]
    write_back(table, path, [f"new{n}" for n in range(len(added))], edits)
    return cells_of(Source(path).open())[-1]


@pytest.mark.parametrize(
    ("amount", "written"),
    [("12,50", "0,93"), ("1.200,5", "0,93"), ("12.5", "0.93"), ("1,200", "0.93"), ("12", "0.93")],
)
def test_decimals(tmp_path, amount, written):
    path = saved(tmp_path / "t.csv", f"text;paid;label\nlate;{amount};a\ntorn;{amount};\n")
    assert last_row_after(path, [0.93], {2: "a"}) == ["torn", amount, "a", written]


def test_lists_of_codes_are_no_decimals(tmp_path):
    path = saved(tmp_path / "t.csv", "text;label\nlate;1,3\nwet;1\ntorn;\n")
    assert last_row_after(path, [0.93], {1: ["3", "1"]}) == ["torn", "3,1", "0.93"]


@pytest.mark.parametrize(
    ("given", "labels", "written"),
    [
        ("app, fee", ["fee", "app"], "fee, app"),
        ("app|fee", ["fee", "app"], "fee|app"),
        ("app;fee", ["fee", "app"], "fee;app"),
        ("tax, dues", ["tax, dues", "app"], "tax, dues; app"),
        ("app, fee", ["tax, dues"], "tax, dues;"),
        ("-", [], "-"),
    ],
)
@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_several_labels(table, name, given, labels, written):
    path = table(name, text=["late", "wet", "torn"], label=[given, "fee", None])
    assert last_row_after(path, [labels], {1: labels}) == ["torn", written, written]
    assert split_cells([written], labels, str) == [labels]


@pytest.mark.parametrize(
    ("on", "off", "none"),
    [(True, False, False), ("checked", "", "unchecked"), ("x", "", "-"), ("Yes", "No", "No")],
)
def test_ticks(tmp_path, on, off, none):
    rows = [["text", "a", "b", "c"], ["late", on, off, off], ["wet", off, on, off], ["torn"]]
    for ticks, written in ([(0, 0, 1), [off, off, on]], [(0, 0, 0), [none, off, off]]):
        path = workbook(tmp_path / "t.xlsx", data=rows)
        found = last_row_after(path, [], dict(enumerate(ticks, 1)))[1:]
        assert list(map(repr, found)) == list(map(repr, written))


def test_a_task_colours_its_own_columns_and_leaves_the_others(tmp_path):
    path = workbook(tmp_path / "t.xlsx", data=[["text", "topic", "mood"], ["late"]])

    def coloured(added, edit, label_column):
        write_back(Source(path).open(), path, added, [edit], True, label_columns=[label_column])
        row = openpyxl.load_workbook(path).active[2]
        return "".join(cell.column_letter for cell in row if cell.fill.fill_type)

    assert coloured(["p", "q"], RowEdit([1, 2], {1: "a"}, Highlight([1], [1])), 1) == "BE"
    assert coloured(["r"], RowEdit([3], {2: "b"}, True), 2) == "BCEF"
    assert coloured(["p", "q"], RowEdit([None, None]), 1) == "CF"


@pytest.mark.parametrize("lock", ["~$t.xlsx", ".~lock.t.xlsx#"])
def test_an_open_workbook_is_refused_before_any_work(tmp_path, lock):
    path = workbook(tmp_path / "t.xlsx", data=[["text", "label"], ["late"]])
    saved(tmp_path / lock, "someone")
    check_write_back(Source(path).open(), tmp_path / "other.xlsx", 1)
    with pytest.raises(AutoSeqError, match="close it first"):
        check_write_back(Source(path).open(), path, 1)


def test_excel_counts_an_emoji_twice(table, tmp_path):
    path = table("t.csv", text=["a" * 32_760 + "😀" * 5], label=["a"])
    with pytest.raises(AutoSeqError, match="row 2: a text is over Excel's limit"):
        check_write_back(Source(path).open(), tmp_path / "t.xlsx", 1)


@pytest.mark.parametrize(
    ("name", "content"), [("t.csv", "text\n{}\n"), ("t.jsonl", '"a"\n"{}"\n')], ids=["csv", "jsonl"]
)
def test_an_endless_line_is_refused_unread(tmp_path, monkeypatch, name, content):
    monkeypatch.setattr(origin, "MAX_LINE_CHARACTERS", 1000)
    with pytest.raises(AutoSeqError, match="line 2 is over the limit of 1,000 characters"):
        Source(saved(tmp_path / name, content.format("x" * 5000))).open()


def test_a_command_for_windows_has_double_quotes(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    words = ["out.csv", r"C:\data\out.csv", "Größe.csv", "R&D\\", 'a "b"']
    quoted = ["out.csv", r'"C:\data\out.csv"', '"Größe.csv"', r'"R&D\\"', '"a ""b"""']
    assert list(map(as_argument, words)) == quoted


def placeholders(tmp_path, labels, answered=(), **extra):
    """A label that is a tuple is a row of ticked columns."""
    rows = [
        {"text": "late"}
        | (dict(zip("ab", label, strict=True)) if isinstance(label, tuple) else {"label": label})
        | extra
        for label in labels
    ]
    table = Source(saved(tmp_path / "t.json", json.dumps(rows))).open()
    columns = [1, 2] if isinstance(labels[0], tuple) else [1]
    return find_placeholders(table, columns, lambda cells: (cells[0],), answered)


LISTS, BOXES = [["a", "b"], [], ["a"], ["b"]], [(True, False), (False, False), (True, True)]


@pytest.mark.parametrize(
    ("labels", "open_rows"),
    [
        ([0, -1, 2, 1, -1], [2, 5]),
        ([0, 1, 0, *[-1] * 5], range(4, 9)),
        ([*LISTS, *[[]] * 5], range(5, 10)),
        ([*BOXES, *[(False, False)] * 5], range(4, 9)),
    ],
)
def test_placeholders_are_open_unless_the_table_has_a_blank_or_uses_them(
    tmp_path, labels, open_rows
):
    assert placeholders(tmp_path, labels).rows == set(open_rows)
    blank = (None, None) if isinstance(labels[0], tuple) else None
    assert not placeholders(tmp_path, [*labels, blank]).rows
    assert not placeholders(tmp_path, labels, answered=range(1, 20)).rows
    assert placeholders(tmp_path, labels, answered={1}).rows == set(open_rows)


@pytest.mark.parametrize(
    "labels",
    [[-1, 0, 1] * 3, [1] * 5 + [-1] * 6, LISTS * 3, BOXES * 3, [True, False, True] + [False] * 9],
)
def test_what_may_be_an_answer_gets_a_question(tmp_path, labels):
    found = placeholders(tmp_path, labels)
    assert not found.rows
    assert "still need a label?" in found.question


def test_doccano_has_only_the_empty_list(tmp_path):
    assert placeholders(tmp_path, LISTS * 2, answered={6}, Comments=[]).rows == {2}
