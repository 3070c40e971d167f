"""No formula shows a result that our answers have made untrue, and the others keep theirs."""

import openpyxl
import pytest
import xlsxwriter

from autoseq._data.source import Source
from autoseq._tables.write_back import RowEdit, write_back
from sheets import cells_of, parts_of, repacked

TABLE = "xl/tables/table1.xml"
ROWS = [["late", "a"], ["torn", None]]


def filled(path):
    table = Source(path).open()
    edits = [RowEdit(["b"], {1: "b"}) if row == 3 else RowEdit([None]) for row, _ in table.rows()]
    write_back(table, path, ["prediction"], edits)
    return openpyxl.load_workbook(path, data_only=True)


def tickets(path, more, area="A1:B3", **options):
    with xlsxwriter.Workbook(path) as book:
        sheet, columns = book.add_worksheet("Our data"), [{"header": "text"}, {"header": "label"}]
        sheet.add_table(area, {"name": "Tickets", "columns": columns, "data": ROWS, **options})
        book.define_name("Labels", "='Our data'!$B$2:$B$3")
        more(sheet, book.add_worksheet("Summary"))
    return path


STALE = [
    "COUNTIF('Our data'!B2:B3,\"a\")",
    "COUNTA('our data'!$A:$B)",
    "COUNTA('Our data'!3:3)",
    "COUNTA(Tickets[label])",
    "COUNTA(Tickets[[#All],[text]:[label]])",
    "COUNTA(Labels)",
    'COUNTA(INDIRECT("Labels"))',
    "A1/2",
]
STILL_TRUE = ["COUNTA('Our data'!A:A)", "COUNTA(Tickets[text])", 'LEN("A1")', "LOG10(Z9)", "1E3"]


def test_only_results_that_depend_on_the_answers_are_removed(tmp_path):
    def summary(_, sheet):
        for column, formula in enumerate([*STALE, *STILL_TRUE]):
            sheet.write_formula(0, column, formula, None, 8)
        sheet.write_array_formula("Y1:Y2", "{=LEN(Labels)}", None, 8)

    path = tickets(tmp_path / "t.xlsx", summary)
    sheet = filled(path)["Summary"]
    results = {
        formula: cell.value for formula, cell in zip(STALE + STILL_TRUE, sheet[1], strict=False)
    }
    assert results == dict.fromkeys(STALE) | dict.fromkeys(STILL_TRUE, 8)
    assert (sheet["Y1"].value, sheet["Y2"].value) == (None, None)
    assert openpyxl.load_workbook(path)["Summary"]["A1"].value == f"={STALE[0]}"


def test_a_text_that_a_formula_gives_stays_readable(tmp_path):
    def text(sheet, _):
        sheet.write_formula("A3", "VLOOKUP(1,Summary!A:B,2)&LEFT(B2,0)", None, "torn")

    filled(path := tickets(tmp_path / "t.xlsx", text))
    assert cells_of(Source(path).open())[1] == ["torn", "b", "b"]


@pytest.mark.filterwarnings("ignore::UserWarning:openpyxl")
def test_a_table_declares_what_it_takes_in(tmp_path):
    def beside(sheet, _):
        sheet.write_column("C1", ["cost", 1, 2])
        sheet.write_formula("C4", "SUM(C2:C3)", None, 3)
        sheet.write_column("D1", ["unit", "kg", "kg", "in all"])

    path = tickets(tmp_path / "t.xlsx", beside, "A1:B4", total_row=True)
    repacked(path, TABLE, b' name="Tickets"', b' name="Tickets" tableType="xml"')
    cost, unit, ours = filled(path)["Our data"].tables["Tickets"].tableColumns[2:]
    assert (cost.totalsRowFunction, cost.totalsRowFormula.attr_text) == ("custom", "SUM(C2:C3)")
    assert (unit.totalsRowLabel, ours.totalsRowLabel) == ("in all", None)
    assert [column.uniqueName for column in (cost, unit, ours)] == ["3", "4", "5"]


def test_styles_that_hancom_wraps_keep_their_places(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["text", "label", "share"])
        sheet.write("A2", "late")
        sheet.write("C2", 0.5, book.add_format({"num_format": "0%"}))
    first = parts_of(path)["xl/styles.xml"].split(b"<cellXfs")[1].split(b">")[1] + b">"
    wrapped = (
        b'<mc:AlternateContent xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/'
        b'2006"><mc:Choice Requires="hs">%s</mc:Choice><mc:Fallback>%s</mc:Fallback>'
        b"</mc:AlternateContent>" % (first, first)
    )
    repacked(path, "xl/styles.xml", first, wrapped)
    write_back(Source(path).open(), path, ["new"], [RowEdit(["b"], {1: "b"}, highlight=True)])
    assert list(map(str, cells_of(Source(path).open())[0])) == ["late", "b", "50%", "b"]
    styles = parts_of(path)["xl/styles.xml"]
    assert wrapped in styles
    assert b'<cellXfs count="3">' in styles


def test_counts_below_the_labels_are_no_rows_and_are_not_left_stale(tmp_path):
    def counts(sheet, _):
        sheet.write("A6", "a")
        sheet.write_formula("B6", "COUNTIF(B$2:B$3,A6)", None, 1)

    path = tickets(tmp_path / "t.xlsx", counts)
    assert filled(path)["Our data"]["B6"].value is None
    assert [cells[0] for cells in cells_of(Source(path).open())] == ["late", "torn"]
