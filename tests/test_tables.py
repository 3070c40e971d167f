"""Tables as people save them."""

import csv
import io
import json
from datetime import date

import openpyxl
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from autoseq import AutoSeqError, AutoSeqWarning
from autoseq._data.examples import Fields
from autoseq._data.files import Source, read_known, read_training
from autoseq._data.reading import read_table
from autoseq._data.writing import write_table

ROWS = [
    ("good, very good", "NA"),
    ('a "fine" film; see it', "007"),
    ("two\nlines", "None"),
    ("café | bar", "null"),
]
RECORDS = [{"text": text, "label": label} for text, label in ROWS]


def delimited(rows=ROWS, header=("text", "label"), **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows([header, *rows])
    return stream.getvalue()


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def pairs(path, **flags):
    examples = read_training(Source(path, **flags))
    labels = [examples.classes[label] for label in examples.labels]
    return [(*text, label) for text, label in zip(examples.texts, labels, strict=True)]


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


SAME_TABLE = {
    "plain.csv": delimited(),
    "upper.CSV": delimited(header=("Text", " LABEL ")),
    "semicolons.csv": delimited(delimiter=";"),
    "hint.csv": "sep=;\n" + delimited(delimiter=";"),
    "pipes.csv": delimited(delimiter="|"),
    "tabs.csv": delimited(delimiter="\t"),
    "tabs.tsv": delimited(delimiter="\t"),
    "unix.csv": delimited(lineterminator="\n"),
    "old-mac.csv": delimited(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "bom.csv": "\ufeff" + delimited(),
    "title.csv": "Reviews, March; final\n\n" + delimited(),
    "padded-title.csv": "Label;\n;\n" + delimited(delimiter=";"),
    "empty-rows.csv": "\n" + delimited([ROWS[0], (), ("", " "), *ROWS[1:], ("", "")]),
    "margins.csv": delimited([("", *row, "") for row in ROWS], ("", "text", "label", "")),
    "joined.csv": delimited(ROWS[:2]) + delimited(ROWS[2:]),
    "ids-and-dates.csv": delimited(
        [(n, f"r-{n}", f"{n + 1} March 2024 9:30 PM", *row) for n, row in enumerate(ROWS)],
        ("", "id", "when", "text", "label"),
    ),
    "remarks.csv": delimited([(*ROWS[0], "check this"), *ROWS[1:]], ("text", "label", "remarks")),
    "lines.jsonl": "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS)),
    "lines.json": "\n".join(map(json.dumps, RECORDS)),
    "list.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
    "columns.json": json.dumps({k: dict(enumerate(r[k] for r in RECORDS)) for k in RECORDS[0]}),
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_every_way_of_saving_gives_the_same_rows(file, name):
    assert pairs(file(name, SAME_TABLE[name])) == ROWS


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    data = [["Reviews"], [], [None, "Text", "Label"], *[[None, *row] for row in ROWS]]
    assert pairs(workbook(tmp_path / "t.xlsx", cover=[["Read me"]], data=data)) == ROWS


def test_a_second_fitting_sheet_is_mentioned(tmp_path):
    rows = [["text", "label"], ["one", 1], ["two", "2"]]
    with pytest.warns(AutoSeqWarning, match="sheet 'train' and not 'test'"):
        assert pairs(workbook(tmp_path / "t.xlsx", train=rows, test=rows[:2])) == [
            ("one", "1"),
            ("two", "2"),
        ]


def test_parquet(tmp_path):
    parquet.write_table(pyarrow.Table.from_pylist(RECORDS), tmp_path / "t.parquet")
    assert pairs(tmp_path / "t.parquet") == ROWS


def test_another_encoding_is_refused_until_it_is_named(file):
    path = file("t.csv", delimited().encode("cp1252"))
    with pytest.raises(AutoSeqError, match=r"not UTF-8.*--encoding"):
        pairs(path)
    assert pairs(path, encoding="cp1252") == ROWS
    with pytest.raises(AutoSeqError, match="--encoding"):
        pairs(path, encoding="klingon")


@pytest.mark.parametrize("texts", [['"Great" film', "bad"], ['"so it opens', 'and so it ends"']])
def test_unquoted_tsv_keeps_its_quotation_marks(file, texts):
    path = file("t.tsv", f"text\tlabel\n{texts[0]}\ta\n{texts[1]}\tb\n")
    assert pairs(path) == [(texts[0], "a"), (texts[1], "b")]


def test_a_single_column_keeps_its_commas_and_inner_blanks(file):
    table = read_table(file("t.csv", 'text\nwell, yes\n\n"a, b"\n\n'), ["text"])
    assert [cells for _, cells in table.rows()] == [["well, yes"], [""], ["a, b"]]


def test_half_labelled_sheets_work_with_one_warning(file):
    path = file("t.csv", "text,label\ngood,a\nno label,\n,b\n,\nbad,b\nshort\n")
    with pytest.warns(AutoSeqWarning, match=r"3 rows .*\(rows 3, 4, 7\)") as caught:
        assert pairs(path) == [("good", "a"), ("bad", "b")]
    assert len(caught) == 1


def test_labels_that_differ_in_case_or_spacing_are_one_class(file):
    path = file("t.csv", "text,label\nv,\uff53pam.\nw,Spam\nx,spam \ny,spam\nz,ham\n")
    with pytest.warns(AutoSeqWarning, match="'Spam' as 'spam'"):
        assert [label for _, label in pairs(path)] == ["spam"] * 4 + ["ham"]


def test_test_labels_match_classes_of_any_type(file):
    source, fields = Source(file("t.csv", "text,label\nx,10.0\ny,3\n")), Fields(("text",))
    assert read_known(source, fields, [3, 10]).labels == [1, 0]
    with pytest.raises(AutoSeqError, match=r"row 2: the label '10.0' is not among"):
        read_known(source, fields, [3, 4])


def test_flags_choose_and_order_the_columns(file):
    path = file("t.csv", "a,b,c,kind\none,two,three,x\nfour,five,six,y\n")
    assert pairs(path, text=["C", "a"], label="Kind") == [
        ("three", "one", "x"),
        ("six", "four", "y"),
    ]


BAD_TABLES = [
    ("t.csv", "", "is empty"),
    ("t.csv", "text,label\n", "no rows"),
    ("t.csv", "review;mood\ngood;a\n", "no column called 'label'.*'review', 'mood'.*--label"),
    ("t.csv", "a,b,c,label\nw,x,y,z\n", "3 columns could be it.*--text"),
    ("t.csv", "review,from,label\n" + "".join(f"t {n}x no,web,{n}\n" for n in range(6)), "--text"),
    ("t.csv", "text,label,Label,LABEL\nx,a,a,a\n", "--text"),
    ("t.csv", "text,label,label\nx,a,b\n", "2 columns called 'label'"),
    ("t.csv", "text,label\nfine,a\nwell, no,b\n", "row 3: 3 cells.*quotation marks"),
    ("t.csv", 'text,label\nfine,a\n"never closed,b\nmore,a\n', "row 3: a quotation mark"),
    ("t.csv", "text,label\n" + "x" * 1_000_001 + ",a\n", "over 1,000,000 characters"),
    ("t.csv", "text,label\nx,a\ny,a\n", "only one class"),
    ("t.csv", 'text;label\nx;"1,500"\ny;4\n', "row 2.*thousands or decimals"),
    ("t.csv", "text,label\nx,\"['a', 'b']\"\ny,['a']\n", "one yes/no model per label"),
    ("t.jsonl", '{"text": "x", "label": ["a", "b"]}', "row 1, has several labels"),
    ("t.jsonl", '{"text": "x", "label": 1}\n{"text": "y", "label": "1"}', "mix types"),
    ("t.jsonl", '{"text": "x", "label": 1}\n{"text": "y"', "line 2: not valid JSON"),
    ("t.json", "[" * 100_000, "nested too deeply"),
    ("t.json", '["x", "y"]', "row 1: not an object"),
    ("t.xlsx", "text,label\n", "not a readable workbook"),
    ("t.parquet", "text,label\n", "not a readable Parquet file"),
    ("t.docx", "text,label\n", r"\.csv \.tsv"),
]


@pytest.mark.parametrize(("name", "content", "message"), BAD_TABLES, ids=[b[2] for b in BAD_TABLES])
def test_bad_tables_name_the_file_and_the_cause(file, name, content, message):
    with pytest.raises(AutoSeqError, match=f"{name}.*{message}"):
        pairs(file(name, content))


cells = st.text("ab ,;|\n\"'é", max_size=8).map(lambda text: f"x{text}x")


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".json", ".xlsx", ".parquet"])
@given(rows=st.lists(st.lists(cells, min_size=2, max_size=2), min_size=1, max_size=4))
def test_what_is_written_reads_back(tmp_path, suffix, rows):
    write_table(tmp_path / f"t{suffix}", ["text", "label"], rows)
    table = read_table(tmp_path / f"t{suffix}", ["label"])
    assert (table.columns, [cells for _, cells in table.rows()]) == (["text", "label"], rows)


def test_text_never_becomes_a_formula(tmp_path):
    row = ["=1+1", "@SUM(A1)", "+cmd|x", "-1.5", 7, date(2024, 2, 1)]
    write_table(tmp_path / "t.csv", list("abcdef"), [row])
    assert (tmp_path / "t.csv").read_text().split()[
        1
    ] == "'=1+1,'@SUM(A1),'+cmd|x,-1.5,7,2024-02-01"
    write_table(tmp_path / "t.xlsx", list("abcdef"), [row])
    written = openpyxl.load_workbook(tmp_path / "t.xlsx").active[2]
    assert [cell.data_type for cell in written] == list("ssssnd")
    assert written[0].value == "=1+1"


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    def rows():
        yield ["x"]
        raise KeyboardInterrupt

    (tmp_path / "t.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_table(tmp_path / "t.csv", ["text"], rows())
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("t.csv", "old")]
