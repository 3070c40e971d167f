"""A workbook is edited in its package, and all else comes back as it was."""

import os
import re
import shutil
import subprocess
from datetime import time

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from autoseq import AutoSeqError, AutoSeqWarning
from autoseq._data.source import Source
from autoseq._tables.editing.edits import EditPlan
from autoseq._tables.editing.workbook.editor import check_workbook, edit_workbook
from autoseq._tables.write_back import RowEdit, check_write_back, write_back
from sheets import SHEET, cells_of, packed, parts_of, repacked

BOOK, STYLES, TABLE = "xl/workbook.xml", "xl/styles.xml", "xl/tables/table1.xml"
BOOK_LINKS, TYPES = "xl/_rels/workbook.xml.rels", "[Content_Types].xml"
MAIN = b"http://schemas.openxmlformats.org/spreadsheetml/2006/main"
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
SOFFICE = os.environ.get("SOFFICE") or shutil.which("soffice")

# openpyxl checks the results here, and warns of the parts that it would not save.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:openpyxl")

ROWS = [["text", "label"], ["late", "a"], ["torn"], ["wet"]]
ADDED = ["prediction", "confidence", "needs_review"]
EDITS = [
    RowEdit([None] * 3),
    RowEdit(["=b", 0.25, True], {1: "=b"}, highlight=True),
    RowEdit(["a", 0.75, False], {1: "a"}),
]
FILLED = [
    ["text", "label", *ADDED],
    ["late", "a", None, None, None],
    ["torn", "=b", "=b", 0.25, True],
    ["wet", "a", "a", 0.75, False],
]


def book_of(path, more=lambda sheet, book: None, rows=ROWS):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet("Data")
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row, None if number else book.add_format({"bold": True}))
        more(sheet, book)
    return path


def with_table(sheet, _=None, area="A1:B4", names=ROWS[0], **options):
    sheet.add_table(area, {"columns": [{"header": name} for name in names], **options})


def linked(path, links, kind, target, part, content, content_type=None):
    """Adds a part, and a relationship to it in the part `links`."""
    parts = parts_of(path)
    empty = b'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
    link = f'<Relationship Id="rId99" Type="{LINKS}/{kind}" Target="{target}"/></Relationships>'
    parts[links] = parts.get(links, empty).removesuffix(b"</Relationships>") + link.encode()
    entry = f'<Override PartName="/{part}" ContentType="{content_type or "application/xml"}"/>'
    parts[TYPES] = parts[TYPES].replace(b"</Types>", entry.encode() + b"</Types>")
    return packed(path, parts | {part: content})


def edited(path, added=ADDED, edits=EDITS, **options):
    output = path.with_stem(f"{path.stem}-out")
    write_back(Source(path).open(), output, added, edits, **options)
    return output


def first_sheet(path, **options):
    return openpyxl.load_workbook(path, **options).worksheets[0]


def values(path, area="A1:E4"):
    return [[cell.value for cell in row] for row in first_sheet(path, data_only=True)[area]]


def changed_parts(before, after):
    old, new = parts_of(before), parts_of(after)
    assert list(new) == [name for name in old if name in new]
    return {name for name in old if old[name] != new.get(name)}


def found(path, part, query):
    return etree.fromstring(parts_of(path)[part]).findall(query.replace("/", "/{*}"))


def everything(path):
    def more(sheet, book):
        bold, italic = book.add_format({"bold": True}), book.add_format({"italic": True})
        sheet.write("H9", 0.5, book.add_format({"num_format": "00000"}))
        sheet.write("H10", time(9, 30), book.add_format({"num_format": "hh:mm"}))
        sheet.write_rich_string("H11", bold, "bold", " ", italic, "italic")
        sheet.write_formula("H12", '="to"&"rn"', None, "torn & <worn>")
        sheet.write_url("H13", "https://example.org/")
        sheet.write_string("H14", "ax005F_b")
        sheet.write_comment("A2", "Pinned", {"visible": True, "x_scale": 3})
        sheet.data_validation("B2:B4", {"validate": "list", "source": ["a", "b"]})
        sheet.conditional_format("H9:H10", {"type": "data_bar", "bar_solid": True})
        sheet.add_sparkline("H15", {"range": "H9:H10"})
        sheet.insert_textbox("K1", "Read me")
        sheet.autofilter("A1:B4")
        sheet.ignore_errors({"number_stored_as_text": "A1:A4"})
        sheet.protect()
        sheet.unprotect_range("B2:B4")
        book.read_only_recommended()
        book.define_name("Data!_xlnm.Print_Area", "=OFFSET(Data!$A$1,0,0,4,2)")
        summary, chart = book.add_worksheet("Summary"), book.add_chart({"type": "bar"})
        summary.write_formula("A1", '=COUNTIF(Data!B2:B4,"a")', None, 1)
        summary.add_pivot_table(4, 0, {"source": "Data!A1:B4", "rows": ["label"]})
        chart.add_series({"values": "=Summary!$A$1:$A$1"})
        summary.insert_chart("E1", chart)

    repacked(book_of(path, more), SHEET, b"<v>0.5</v>", b"<v>0.30000000000000004</v>")
    part, link = "externalLinks/externalLink1.xml", b'<externalLink xmlns="%s"/>' % MAIN
    return linked(path, BOOK_LINKS, "externalLink", part, f"xl/{part}", link)


def filled_with_notes(path):
    """The notes far below the table are rows too."""
    return edited(path, edits=[*EDITS, *[EDITS[0]] * 6])


def test_only_the_sheet_its_styles_the_filters_name_and_a_count_change(tmp_path):
    path = everything(tmp_path / "t.xlsx")
    output = filled_with_notes(path)
    assert changed_parts(path, output) == {SHEET, STYLES, BOOK, "xl/worksheets/sheet2.xml"}
    old, new = parts_of(path), parts_of(output)
    assert new[BOOK].partition(b"?>")[2] == old[BOOK].partition(b"?>")[2].replace(
        b"$A$1:$B$4", b"$A$1:$E$4"
    )
    for cell in re.findall(rb"<c .*?</c>", old[SHEET]):
        assert cell in new[SHEET]
    tail = old[SHEET].partition(b"</sheetData>")[2]
    assert new[SHEET].endswith(tail.replace(b'Filter ref="A1:B4"', b'Filter ref="A1:E4"'))
    formats = [list(map(etree.tostring, found(p, STYLES, "./cellXfs/xf"))) for p in (path, output)]
    assert formats[1][: len(formats[0])] == formats[0]
    assert values(output) == FILLED

    sheet = first_sheet(output)
    assert sheet["C1"].font.bold
    assert [sheet[spot].fill.fill_type for spot in ("B2", "B3", "E3")] == [None, "solid", "solid"]
    assert [sheet[spot].protection.locked for spot in ("A3", "E3")] == [True, False]


def rewritten(change):
    def build(path):
        return packed(path, change(parts_of(book_of(path))))

    return build


def in_sheet(pattern, replacement):
    return rewritten(lambda parts: parts | {SHEET: re.sub(pattern, replacement, parts[SHEET])})


def with_prefixes(parts):
    for name in (SHEET, STYLES, BOOK):
        xml = re.sub(rb"<(/?)(?=\w)", rb"<\1x:", parts[name])
        parts[name] = xml.replace(b'xmlns="', b'xmlns:x="')
    return parts


def as_strict(parts):
    strict = b"http://purl.oclc.org/ooxml/"
    return {
        name: xml.replace(MAIN, strict + b"spreadsheetml/main").replace(
            LINKS.encode(), strict + b"officeDocument/relationships"
        )
        for name, xml in parts.items()
    }


def with_moved_sheet(parts):
    parts["xl/My data.xml"] = parts.pop(SHEET)
    for name in (BOOK_LINKS, TYPES):
        parts[name] = re.sub(rb"(/xl/)?worksheets/sheet1", b"/xl/My data", parts[name])
    return parts


def without_styles(parts):
    del parts[STYLES]
    parts[SHEET] = parts[SHEET].replace(b' s="1"', b"")
    return parts


def in_utf16(parts):
    return parts | {SHEET: parts[SHEET].decode().replace("UTF-8", "UTF-16").encode("utf-16")}


DIALECTS = {
    "plain": book_of,
    "prefixes": rewritten(with_prefixes),
    "strict": rewritten(as_strict),
    "moved": rewritten(with_moved_sheet),
    "no-styles": rewritten(without_styles),
    "odd-styles": lambda path: repacked(book_of(path), STYLES, b"gray125", b"odd"),
    "utf16": rewritten(in_utf16),
    "no-addresses": in_sheet(rb' r="\w+"', b""),
    "indented": in_sheet(rb"(<row|<c |</row)", rb"\n  \1"),
    "no-dimension": in_sheet(rb"<dimension.*?>", b""),
    "table": lambda path: book_of(path, with_table),
    "hidden": lambda path: book_of(
        path, lambda s, _: s.set_column("C:XFD", 0, None, {"hidden": 1})
    ),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_way_of_storing_a_sheet_gives_the_same_table(tmp_path, dialect):
    path = DIALECTS[dialect](tmp_path / "t.xlsx")
    output = edited(path)
    table = Source(output).open()
    rows = [[None if cell == "" else cell for cell in cells] for cells in cells_of(table)]
    assert [table.columns, *rows] == FILLED
    assert changed_parts(path, output) <= {SHEET, "xl/My data.xml", STYLES, TABLE}


ODD_TEXTS = ["=1+1", "_x0041_", "_x41_", "a\x0bb", " pad ", "a\nb", '<&>"', "007"]


@pytest.mark.skipif(not SOFFICE, reason="needs LibreOffice")
def test_libreoffice_opens_the_results(tmp_path):
    outputs = {name: edited(build(tmp_path / f"{name}.xlsx")) for name, build in DIALECTS.items()}
    outputs["everything"] = filled_with_notes(everything(tmp_path / "everything.xlsx"))
    outputs["odd"] = edited(book_of(tmp_path / "odd.xlsx"), ODD_TEXTS, [RowEdit(ODD_TEXTS)] * 3)
    with pytest.warns(AutoSeqWarning, match="1 formula"):
        outputs["shared"] = edited(shared_formulas(tmp_path / "shared.xlsx"), [], FIRST_BLANK)
    saved, profile = tmp_path / "saved", f"-env:UserInstallation={(tmp_path / 'home').as_uri()}"
    command = [SOFFICE, profile, "--headless", "--convert-to", "xlsx", "--outdir", saved]
    subprocess.run([*command, *outputs.values()], check=True, capture_output=True, timeout=600)
    opened = {name: saved / path.name for name, path in outputs.items()}

    for name in (*DIALECTS, "everything"):
        assert values(opened[name]) == FILLED, name
    assert cells_of(Source(opened["odd"]).open())[0][2:] == ODD_TEXTS
    assert first_sheet(opened["shared"])["B4"].value == '=IF(A4=$A$2,"a","")'
    assert first_sheet(opened["table"]).tables["Table1"].ref == "A1:E4"
    assert first_sheet(opened["everything"]).auto_filter.ref.startswith("A1:E")
    assert openpyxl.load_workbook(opened["everything"], data_only=True)["Summary"]["A1"].value == 2
    assert first_sheet(opened["prefixes"])["B3"].fill.fgColor.rgb == "FFFFE9A7"
    hidden = found(opened["hidden"], SHEET, "./cols/col[@hidden='true']")
    assert [entry.get("min") for entry in hidden] == ["6"]

    # A second run on what LibreOffice saved finds its own columns and colours.
    again = first_sheet(edited(opened["table"], edits=[EDITS[0]] * 3, replace=True))
    assert (again.max_column, again["C3"].value, again["B3"].fill.fill_type) == (5, None, None)


CELLS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-(10**14), 10**14),
    st.floats(-1e9, 1e9),
    st.lists(
        st.sampled_from([*ODD_TEXTS, "_x", "_x0041", "005F", "_", "\r", "\0", "\uffff", "é"]),
        min_size=1,
    )
    .map("".join)
    .filter(str.strip),
)


@given(st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=6), st.booleans())
def test_an_edit_equals_the_same_edit_of_a_list_of_rows(tmp_path_factory, rows, is_sparse):
    start = [["text", "label", "note"], *([f"text {n}" * 99, "old", n] for n in range(len(rows)))]
    for row in start[1::2] if is_sparse else ():
        row[1] = None
    path = book_of(tmp_path_factory.mktemp("book") / "t.xlsx", rows=start)
    output = edited(path, ["x", "y"], [RowEdit(added, {1: label}) for label, *added in rows])
    expected = [
        [old[0], new[0], old[2], *new[1:]] for old, new in zip(start[1:], rows, strict=True)
    ]
    assert cells_of(Source(output).open()) == [
        ["" if cell is None else cell for cell in row] for row in expected
    ]


def test_a_second_run_replaces_columns_and_highlights_and_adds_no_styles(tmp_path):
    first = edited(book_of(tmp_path / "t.xlsx"))
    cleared = edited(first, edits=[EDITS[0]] * 3, replace=True)
    assert values(cleared, "C1:F3") == [[*ADDED, None], [None] * 4, [None] * 4]
    assert first_sheet(cleared)["B3"].fill.fill_type is None
    assert changed_parts(first, edited(first, replace=True)) == set()


def test_the_sheets_size_and_the_flag_to_recalculate(tmp_path):
    path = book_of(tmp_path / "t.xlsx", lambda _, book: book.define_name("Labels", "=Data!$B:$B"))
    output = edited(repacked(path, BOOK, b'<calcPr calcId="124519" fullCalcOnLoad="1"/>', b""))
    assert found(output, SHEET, "./dimension")[0].get("ref") == "A1:E4"
    assert [row.get("spans") for row in found(output, SHEET, "./sheetData/row")][:2] == [
        None,
        "1:2",
    ]
    assert parts_of(output)[BOOK].endswith(
        b'</definedNames><calcPr fullCalcOnLoad="1"/></workbook>'
    )


def test_added_columns_are_shown_plainly_and_their_neighbours_stay_hidden(tmp_path):
    def more(sheet, book):
        dates = book.add_format({"num_format": "yyyy-mm-dd", "italic": True})
        sheet.set_column("B:G", 3, dates, {"hidden": True, "level": 1})

    code = RowEdit([7, 0.5, False], {1: 7})
    output = edited(book_of(tmp_path / "t.xlsx", more), edits=[*EDITS[:2], code])
    columns = [
        (c.get("min"), c.get("max"), c.get("hidden")) for c in found(output, SHEET, "./cols/col")
    ]
    assert columns == [("2", "2", "1"), *((n, n, None) for n in "345"), ("6", "7", "1")]
    assert values(output, "B4:D4") == [[7, 7, 0.5]]
    assert first_sheet(output)["B4"].font.italic
    assert first_sheet(output).column_dimensions["C"].width == 14


def filter_of(path):
    names = found(path, BOOK, "./definedNames/definedName[@name='_xlnm._FilterDatabase']")
    ranges = [name.text.partition("!")[2].replace("$", "") for name in names]
    assert ranges == [element.get("ref") for element in found(path, SHEET, "./autoFilter")]
    return ranges[0] if ranges else None


def beside(path, cells, sorted_by):
    def more(sheet, _):
        for spot, value in cells.items():
            sheet.write(spot, value)
        if sorted_by == "table":
            with_table(sheet)
        elif sorted_by:
            sheet.autofilter(sorted_by)

    return book_of(path, more)


@pytest.mark.parametrize(
    ("cells", "before", "after", "added"),
    [
        ({}, "A1:B4", "A1:E4", "C1:E1"),
        ({}, "A1:Z99", "A1:Z99", "C1:E1"),
        ({}, None, None, "C1:E1"),
        ({"D1": "Coded up to row 2"}, "A1:B4", "A1:G4", "E1:G1"),
        ({"D1": "Coded up to row 2"}, None, "A1:G4", "E1:G1"),
        ({"F1": "Codes", "F2": "a"}, "A1:B4", "A1:E4", "C1:E1"),
        ({"G1": "Codes", "G2": "a"}, None, None, "C1:E1"),
        ({"F1": "Notes", "F2": "Longer than the texts"}, "A1:B4", "A1:E4", "C1:E1"),
        ({"C3": "?"}, "A1:B4", "A1:F4", "D1:F1"),
        ({"D1": "id", "D2": 1, "D3": 2, "D4": 3}, "A1:B4", "A1:G4", "E1:G1"),
    ],
)
def test_added_columns_sort_with_their_rows(tmp_path, cells, before, after, added):
    output = edited(beside(tmp_path / "t.xlsx", cells, before))
    assert (filter_of(output), values(output, added)) == (after, [ADDED])
    assert {spot: first_sheet(output)[spot].value for spot in cells} == cells


@pytest.mark.parametrize(
    ("cells", "sorted_by"),
    [({"D3": "?"}, "A1:B4"), ({"D1": "Note"}, "table"), ({"C3": 1}, "table")],
)
def test_a_filter_that_cannot_reach_the_added_columns_is_refused_early(tmp_path, cells, sorted_by):
    table = Source(beside(tmp_path / "t.xlsx", cells, sorted_by)).open()
    with pytest.raises(AutoSeqError, match=r"in the way.*Insert 3 empty columns after column B"):
        check_write_back(table, tmp_path / "out.xlsx", 3, ADDED)


def test_notes_beside_a_table_with_no_filter_are_kept_out_of_its_sorts(tmp_path):
    with pytest.warns(AutoSeqWarning, match="Select columns A to G before you sort"):
        assert filter_of(edited(beside(tmp_path / "t.xlsx", {"D3": "?"}, None))) is None


def test_an_earlier_runs_columns_are_taken_into_the_filter_and_its_stored_sort(tmp_path):
    path = beside(tmp_path / "t.xlsx", dict(zip(["C1", "D1", "E1"], ADDED, strict=True)), "A1:B4")
    sort = b'<sortState ref="A2:B4"><sortCondition ref="A2:A4"/></sortState>'
    output = edited(repacked(path, SHEET, b"<pageMargins", sort + b"<pageMargins"), replace=True)
    assert (filter_of(output), found(output, SHEET, "./sortState")[0].get("ref")) == (
        "A1:E4",
        "A2:E4",
    )


def test_an_excel_table_takes_in_the_new_columns_and_keeps_its_totals(tmp_path):
    def more(sheet, _):
        with_table(sheet, area="A1:B5", total_row=True)
        sheet.write_formula("B5", "=SUBTOTAL(103,[label])", None, 1)
        sheet.write("C1", "note")
        with_table(sheet, area="J1:J3", names=["code"])

    path = book_of(tmp_path / "t.xlsx", more)
    output = edited(path)
    table = first_sheet(output).tables["Table1"]
    assert (table.ref, table.autoFilter.ref) == ("A1:F5", "A1:F4")
    assert table.column_names == values(output, "A1:F1")[0] == ["text", "label", "note", *ADDED]
    assert found(output, SHEET, "./sheetData/row/c[@r='C1']")[0].get("t") == "s"
    assert values(output, "B5:D5") == [[1, None, None]]
    assert changed_parts(path, output) == {SHEET, STYLES, TABLE}


def test_a_table_that_a_query_fills_gets_unbound_columns(tmp_path):
    fields = "".join(f'<queryTableField id="{n}" tableColumnId="{n}"/>' for n in (1, 2))
    query = (
        f'<queryTable xmlns="{MAIN.decode()}"><queryTableRefresh nextId="5">'
        f'<queryTableFields count="2">{fields}</queryTableFields></queryTableRefresh></queryTable>'
    )
    path, part = book_of(tmp_path / "t.xlsx", with_table), "xl/queryTables/queryTable1.xml"
    linked(path, "xl/tables/_rels/table1.xml.rels", "queryTable", f"/{part}", part, query)
    output = edited(path)
    (refresh,) = found(output, part, "./queryTableRefresh")
    assert dict(refresh.attrib) == {"nextId": "8", "unboundColumnsRight": "3"}
    assert dict(refresh[0][-1].attrib) == {"id": "7", "dataBound": "0", "tableColumnId": "5"}
    assert found(output, TABLE, "./tableColumns/tableColumn")[-1].get("queryTableFieldId") == "7"


def test_a_table_whose_header_is_above_ours_gets_both(tmp_path):
    def more(sheet, _):
        with_table(sheet, area="A1:B5", names=["Column1", "Column2"])

    output = edited(book_of(tmp_path / "t.xlsx", more, [[], *ROWS]))
    assert values(output, "C1:E2") == [ADDED, ADDED]


def test_a_tables_headers_differ_by_more_than_case(tmp_path):
    names = ["text", "label", "Confidence"]
    path = book_of(tmp_path / "t.xlsx", lambda s, _: with_table(s, area="A1:C4", names=names))
    plan = EditPlan(Source(path).open(), [*names, "confidence"], [3], [], replace=False)
    with pytest.raises(AutoSeqError, match="both of the headers 'Confidence', 'confidence'"):
        check_workbook(plan)


def test_a_renamed_column_is_renamed_in_its_table_unless_a_formula_needs_the_name(tmp_path):
    def rename(path):
        plan = EditPlan(
            Source(path).open(), ["text", "topic\n_x0041_"], [], [RowEdit([])] * 3, False
        )
        edit_workbook(plan, tmp_path / "out.xlsx")

    path = book_of(tmp_path / "t.xlsx", with_table)
    rename(path)
    entry = found(tmp_path / "out.xlsx", TABLE, "./tableColumns/tableColumn")[1]
    assert entry.get("name") == "topic_x000a__x005F_x0041_"
    name = b'<definedNames><definedName name="L">Table1[label]</definedName></definedNames>'
    with pytest.raises(AutoSeqError, match="formulas refer to it"):
        rename(repacked(path, BOOK, b"<calcPr", name + b"<calcPr"))


def test_dropped_rows_are_hidden_and_empty_ones_are_made(tmp_path):
    path = book_of(tmp_path / "t.xlsx", rows=[["text"], ["late"], [], [], ["wet"]])
    edits = [RowEdit(["a"]), RowEdit([None], keep=False), RowEdit(["b"]), RowEdit([0], keep=False)]
    output = edited(path, ["label"], edits)
    rows = [(row.get("r"), row.get("hidden")) for row in found(output, SHEET, "./sheetData/row")]
    assert rows == [("1", None), ("2", None), ("3", "1"), ("4", None), ("5", "1")]
    assert values(output, "B2:B5") == [["a"], [None], ["b"], [None]]


@pytest.mark.parametrize("row", range(3))
def test_changing_one_row_of_a_merged_label_leaves_the_others_theirs(tmp_path, row):
    path = book_of(tmp_path / "t.xlsx", lambda sheet, _: sheet.merge_range("B2:B4", "a"))
    output = edited(path, [], [RowEdit([], {1: "b" if n == row else "a"}) for n in range(3)])
    assert values(output, "B2:B4") == [["b" if n == row else "a"] for n in range(3)]
    assert not found(output, SHEET, "./mergeCells")


def test_codes_go_back_as_numbers_into_merged_blanks_and_other_merges_stay(tmp_path):
    def more(sheet, _):
        sheet.merge_range("B3:B4", "")
        sheet.merge_range("A5:H5", "The end")

    path = book_of(tmp_path / "t.xlsx", more, [ROWS[0], ["late", 7], *ROWS[2:]])
    guess = RowEdit(["7"], {1: "7"})
    output = edited(path, ["new"], [RowEdit([None]), guess, guess, RowEdit([None])])
    assert values(output, "B2:C4") == [[7, None], [7, "7"], [7, "7"]]
    assert [area.coord for area in first_sheet(output).merged_cells] == ["A5:H5"]


FIRST_BLANK = [RowEdit([]), RowEdit([], {1: "b"}), RowEdit([])]


def with_formulas(path, third, fourth):
    def more(sheet, _):
        sheet.write_column("B3", [333, 444])

    repacked(book_of(path, more), SHEET, b"><v>333</v>", third)
    return repacked(path, SHEET, b"><v>444</v>", fourth)


def shared_formulas(path):
    first = b' t="str"><f t="shared" ref="B3:B4" si="0">IF(A3=$A$2,"a","")</f><v></v>'
    with_formulas(path, first, b' t="str"><f t="shared" si="0"/><v></v>')
    chain = b'<calcChain xmlns="%s"><c r="B3" i="1"/><c r="B4"/></calcChain>' % MAIN
    return linked(path, BOOK_LINKS, "calcChain", "calcChain.xml", "xl/calcChain.xml", chain)


def test_filling_one_cell_of_a_shared_formula_keeps_the_others_working(tmp_path):
    path = shared_formulas(tmp_path / "t.xlsx")
    with pytest.warns(AutoSeqWarning, match="took the place of 1 formula, starting at B3"):
        output = edited(path, [], FIRST_BLANK)
    assert [cell.value for (cell,) in first_sheet(output)["B3:B4"]] == ["b", '=IF(A4=$A$2,"a","")']
    assert not any(
        "calcChain" in name or b"calcChain" in xml for name, xml in parts_of(output).items()
    )
    assert changed_parts(path, edited(path, ["new"], [RowEdit([1])] * 3)) == {SHEET}


def test_the_input_itself_never_loses_a_formula(tmp_path):
    path = shared_formulas(tmp_path / "t.xlsx")
    table, before = Source(path).open(), path.read_bytes()
    with pytest.raises(AutoSeqError, match=r"starting at B3\. Write to another file"):
        check_write_back(table, path, 3, ADDED, label_columns=[1])
    with pytest.raises(AutoSeqError, match=r"starting at B3\. Write to another file"):
        write_back(table, path, ADDED, EDITS)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("third", "message"),
    [
        (b' t="str"><f t="array" ref="B3:B4">T(C3:C4)</f><v></v>', "B3:B4 hold one array formula"),
        (b"><f>VLOOKUP(A3,Codes,2)</f><v/>", "B3 was saved without its result"),
    ],
)
def test_formulas_that_cannot_give_way_to_a_guess_are_refused(tmp_path, third, message):
    path = with_formulas(tmp_path / "t.xlsx", third, b">")
    with pytest.raises(AutoSeqError, match=message):
        check_workbook(EditPlan(Source(path).open(), ROWS[0], [], [], False), label_columns=[1])
    with pytest.raises(AutoSeqError, match=message):
        edited(path)


def test_macros_stay_in_their_own_format(tmp_path):
    (tmp_path / "code.bin").write_bytes(b"macros")
    path = book_of(tmp_path / "t.xlsm", lambda _, book: book.add_vba_project(tmp_path / "code.bin"))
    assert changed_parts(path, edited(path)) == {SHEET, STYLES}
    with pytest.warns(AutoSeqWarning, match="its macros"):
        check_write_back(Source(path).open(), tmp_path / "t.xlsx", 3)
    write_back(Source(path).open(), tmp_path / "t.xlsx", ADDED, EDITS)
    parts = parts_of(tmp_path / "t.xlsx")
    assert "xl/vbaProject.bin" not in parts
    assert b"vbaProject" not in parts[BOOK_LINKS]
    assert b"macroEnabled" not in parts[TYPES]


def test_a_signed_workbook_is_never_overwritten(tmp_path):
    part = "_xmlsignatures/origin.sigs"
    path = linked(
        book_of(tmp_path / "t.xlsx"), "_rels/.rels", "digital-signature/origin", part, part, b""
    )
    with pytest.raises(AutoSeqError, match="lose its digital signatures"):
        write_back(Source(path).open(), path, ADDED, EDITS)
    assert part not in parts_of(edited(path))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'<row r="4"', b'<row r="3"', "row 3 of 'Data' is stored out of order"),
        (b"<worksheet", b'<!DOCTYPE w [<!ENTITY e "x">]><worksheet', "declares a document type"),
        (
            b"</sheetData>",
            b'</sheetData><mergeCells><mergeCell ref="C9:XFD1048576"/></mergeCells>',
            "no empty columns left",
        ),
    ],
)
def test_a_sheet_that_cannot_be_edited_is_refused_early(tmp_path, old, new, message):
    table = Source(repacked(book_of(tmp_path / "t.xlsx"), SHEET, old, new)).open()
    with pytest.raises(AutoSeqError, match=message):
        check_write_back(table, tmp_path / "out.xlsx", 3, ADDED)
