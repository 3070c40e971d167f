"""Workbooks, read and written anew."""

import subprocess
import sys
import tempfile
import tracemalloc
import zipfile
from datetime import date

import pytest
import xlsxwriter

from autoseq import AutoSeqError, AutoSeqWarning
from autoseq._data.files import read_training
from autoseq._data.source import Source
from autoseq._tables import table as tables
from autoseq._tables.formats.package import is_package
from autoseq._tables.origin import origin_of
from autoseq._tables.write_back import RowEdit, check_write_back, write_back
from autoseq._tables.writing import write_table
from sheets import SHEET, cells_of, pairs, repacked, saved, workbook

ROWS = [["text", "label"], ["late", "a"], ["torn", "b"]]


def test_a_sheet_by_name(tmp_path):
    path = workbook(tmp_path / "t.xlsx", May=ROWS, June=[*ROWS, ["wet", "c"]])
    assert len(pairs(path, sheet="june")) == 3
    with pytest.raises(AutoSeqError, match=r"no sheet called 'July'.*'May', 'June'"):
        pairs(path, sheet="July")


def test_a_merged_label_belongs_to_each_row_beside_it(tmp_path):
    rows = [*ROWS, ["wet"], ["cold"]]
    path = workbook(tmp_path / "t.xlsx", lambda sheet: sheet.merge_cells("B3:B4"), data=rows)
    assert pairs(path) == [("late", "a"), ("torn", "b"), ("wet", "b")]


def test_cells_read_as_they_are_shown(tmp_path):
    def formats(sheet):
        sheet["A2"].number_format, sheet["B2"].number_format = "00000", "0%"

    rows = [list("abcd"), [742, 0.15, "#N/A", date(2024, 5, 1)]]
    table = Source(workbook(tmp_path / "t.xlsx", formats, data=rows)).open()
    assert list(map(str, cells_of(table)[0])) == ["00742", "15%", "#N/A", "2024-05-01"]


def test_percentages_are_still_numbers_to_a_regression(tmp_path):
    def formats(sheet):
        sheet["B2"].number_format = "0%"

    path = workbook(tmp_path / "t.xlsx", formats, data=[ROWS[0], ["x", 0.15], ["y", 1]])
    assert read_training(Source(path)).targets == [0.15, 1]


def test_a_far_off_cell_costs_no_memory(tmp_path):
    path = workbook(tmp_path / "t.xlsx", lambda sheet: sheet.cell(100_000, 16_384, "?"), data=ROWS)
    tracemalloc.start()
    table = Source(path).open()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * 2**20
    write_back(table, path, ["new"], [RowEdit(["x"])] * 3)
    assert Source(path).open().columns == ["text", "label", "new", ""]


def test_a_repeated_text_counts_each_time(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_WHOLE_BYTES", 2**20)
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["text", *["x" * 9000] * 200])
    with pytest.raises(AutoSeqError, match="holds over 1 MB"):
        Source(tmp_path / "t.xlsx").open()


def ods(path, extra=""):
    def cell(text):
        content = f"<text:p>{text}</text:p>"
        return f'<table:table-cell office:value-type="string">{content}</table:table-cell>'

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in ROWS)
    if extra:
        rows += f"<table:table-row {extra}><table:table-cell/></table:table-row>"
        gap = '<table:table-cell table:number-columns-repeated="90"/>'
        rows += f"<table:table-row>{gap}{cell('?')}</table:table-row>"
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><table:table table:name="data">{rows}'
            "</table:table></office:document-content>",
        )
    return path


def test_opendocument(tmp_path):
    assert pairs(ods(tmp_path / "t.ods")) == [("late", "a"), ("torn", "b")]
    with pytest.warns(AutoSeqWarning, match="other sheets, titles, formulas"):
        check_write_back(Source(tmp_path / "t.ods").open(), tmp_path / "out.xlsx", 2)
    with pytest.raises(AutoSeqError, match="as far out as row 900,004"):
        pairs(ods(tmp_path / "far.ods", 'table:number-rows-repeated="900000"'))


def test_opendocument_has_merged_labels_too(tmp_path):
    path = repacked(ods(tmp_path / "t.ods"), "content.xml", b"<text:p>b</text:p>", b"")
    label = b'office:value-type="string"><text:p>a<'
    repacked(path, "content.xml", label, b'table:number-rows-spanned="2" ' + label)
    assert cells_of(Source(path).open()) == [["late", "a"], ["torn", "a"]]


def test_formats_that_cannot_be_written_are_never_overwritten(tmp_path):
    path = ods(tmp_path / "t.ods")
    with pytest.raises(AutoSeqError, match=r"does not write \.ods files"):
        check_write_back(Source(path).open(), path, 2)
    misnamed = ods(tmp_path / "t.xlsx")
    before = misnamed.read_bytes()
    with pytest.raises(AutoSeqError, match="lose its other sheets"):
        write_back(Source(misnamed).open(), misnamed, ["new"], [RowEdit(["x"])] * 2)
    assert misnamed.read_bytes() == before


@pytest.mark.parametrize("fill", [b"gray125", b"a pattern that openpyxl refuses"])
def test_a_totals_row_is_not_data_but_the_cells_beside_it_are(tmp_path, fill):
    def totals(*names):
        columns = [{"header": name, "total_string": "sum"} for name in names]
        return {"total_row": True, "columns": columns}

    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.add_table("A1:B5", totals("text", "label") | {"data": [*ROWS[1:], ["wet", "c"]]})
        sheet.add_table("E1:E3", totals("cost") | {"data": [[5]]})
    table = Source(repacked(tmp_path / "t.xlsx", "xl/styles.xml", b"gray125", fill)).open()
    assert cells_of(table) == [["late", "a", 5], ["torn", "b", ""], ["wet", "c", ""]]


ODD_TEXTS = ["ax005F_b", "file_x0041_name", "a\x0bb", "one\r\ntwo", "=1+1", "<r><t>x</t></r>"]


def test_shared_strings_are_read_as_they_were_typed(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for row, text in enumerate(["text", *ODD_TEXTS, "smile"]):
            sheet.write_string(row, 0, text)
        sheet.write_rich_string(row + 1, 0, "very ", book.add_format({"bold": True}), "late")
    repacked(tmp_path / "t.xlsx", "xl/sharedStrings.xml", b"smile", b"_xD83D__xDE00_")
    texts = [text for (text,) in cells_of(Source(tmp_path / "t.xlsx").open())]
    assert texts == [*ODD_TEXTS, "\N{GRINNING FACE}", "very late"]


def test_an_xls_file_is_not_taken_for_the_zip_that_holds_its_theme(tmp_path):
    inner = workbook(tmp_path / "t.xlsx", data=ROWS).read_bytes()
    outer = saved(tmp_path / "t.xls", b"\xd0\xcf\x11\xe0" + inner)
    assert zipfile.is_zipfile(outer)
    assert [is_package(origin_of(path, None, None)) for path in sorted(tmp_path.iterdir())] == [
        False,
        True,
    ]


def test_a_zip_bomb_is_refused_before_it_is_parsed(tmp_path):
    path = workbook(tmp_path / "t.xlsx", data=ROWS)
    repacked(path, SHEET, b"</sheetData>", b"<row>" + b"<c/>" * 6_000_000 + b"</row></sheetData>")
    with pytest.raises(AutoSeqError, match="unpacks to over 200 times its size"):
        Source(path).open()


def test_a_new_workbook_keeps_odd_texts_and_needs_no_temporary_folder(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
        write_table(tmp_path / "t.xlsx", ["text"], [[text] for text in ODD_TEXTS])
    assert cells_of(Source(tmp_path / "t.xlsx").open()) == [[text] for text in ODD_TEXTS]


FULL_DISK = """
import gc, resource, signal, sys
from pathlib import Path
from autoseq._core.errors import AutoSeqError
from autoseq._tables.writing import write_table

signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
for limit in (100, 3000, 20_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    for rows in (1, 1000):
        try:
            write_table(Path(sys.argv[1], "t.xlsx"), ["text"], [["late again"]] * rows)
            Path(sys.argv[1], "t.xlsx").unlink()
        except AutoSeqError as error:
            print(error)
        gc.collect()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="limits the size of files")
def test_a_full_disk_gives_one_message_and_leaves_nothing(tmp_path):
    command = [sys.executable, "-B", "-c", FULL_DISK, tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout.count("File too large. Nothing there was changed.") == 5
    assert "Traceback" not in result.stderr
    assert not list(tmp_path.iterdir())
