"""Tables that could be misread: each is read as its structure says, or refused with the cause."""

import csv
import io
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from autoseq import AutoSeqError, AutoSeqWarning
from autoseq._data.codebook import read_codebook
from autoseq._data.examples import Codebook
from autoseq._data.files import read_training
from autoseq._data.source import Source
from autoseq._estimators.codebooks import as_codebook
from autoseq._tables.editing.edits import RowEdit
from autoseq._tables.write_back import write_back
from sheets import cells_of, label_sets, saved, workbook

pytestmark = pytest.mark.usefixtures("flags_in_messages")

TEXTS = [
    f"{who} {what} since the upgrade"
    for who in ("my invoice", "our parcel", "the app", "this card")
    for what in ("is late", "looks wrong", "keeps failing")
]
NAMES = ["billing", "delivery", "login"] * 4
CODES = [1, 2, 3] * 4
RATINGS = [1.5, 3.25, 4.75, 2.5] * 3


@pytest.fixture
def source(tmp_path):
    def write(rows, header=("text", "label"), raw="", **flags):
        stream = io.StringIO()
        csv.writer(stream, lineterminator="\n").writerows([header, *rows])
        return Source(saved(tmp_path / "t.csv", stream.getvalue() + raw), **flags)

    return write


def rows_of(*columns):
    return [list(row) for row in zip(*columns, strict=True)]


@pytest.mark.parametrize(
    ("labels", "foot"),
    [
        (CODES, ["Mittelwert", "2,04"]),
        (CODES, ["Somme totale", 24]),
        (NAMES, ["Anzahl", 12]),
        (RATINGS, ["合計", 36]),
        ([*RATINGS[:-1], 2.7], ["Moyenne", 3.02]),
    ],
)
def test_a_total_in_any_language_is_left_out(source, labels, foot):
    with pytest.warns(AutoSeqWarning, match=r"a total or an average for a label \(row 14\)"):
        examples = read_training(source([*rows_of(TEXTS, labels), foot]))
    assert examples.numbers == list(range(2, 14))
    assert (examples.span is None) == (labels in (CODES, NAMES))


@pytest.mark.parametrize(("labels", "last"), [(CODES, 4), (CODES, 2), (RATINGS, 4.9)])
def test_a_short_last_text_is_no_total(source, labels, last):
    assert len(read_training(source([*rows_of(TEXTS, labels), ["Thanks", last]]))) == 13


@pytest.mark.parametrize(
    ("labels", "odd", "message", "regression"),
    [
        (CODES, 2.5, "is not a whole number.*--regression", True),
        (RATINGS, "n/a?", "is not a number.*--no-regression", False),
    ],
)
def test_one_odd_label_does_not_change_the_task(source, labels, odd, message, regression):
    table = source(rows_of(TEXTS, [*labels[:4], odd, *labels[5:]]))
    with pytest.raises(AutoSeqError, match=f"row 6: .*{message}"):
        read_training(table)
    assert bool(read_training(table, regression).span) == regression


@pytest.mark.parametrize("error", ["#WERT!", "#N/D", "#¿NOMBRE?", "#ДЕЛ/0!", "Err:502"])
def test_a_translated_error_is_no_label(source, error):
    with pytest.warns(AutoSeqWarning, match="a spreadsheet's error"):
        examples = read_training(source(rows_of(TEXTS, [*NAMES[:-1], error])))
    assert examples.classes == NAMES[:3]


def test_a_bare_error_is_refused_and_hashtags_are_classes(source):
    with pytest.raises(AutoSeqError, match="row 12: the label '#NV' looks like a spreadsheet's"):
        read_training(source(rows_of(TEXTS, [*NAMES[:-2], "#NV", "#NV"])))
    for tags in (["#AI", "#HR", "#IT"], ["#AI", "#wow!", "none"]):
        assert read_training(source(rows_of(TEXTS, tags * 4))).classes == tags


@pytest.mark.parametrize(
    "raw",
    [
        "please send it again, thanks,\n",
        "please send it again,thanks,\nit broke,\n",
        "please send it again, thanks\nit is broken again\n",
    ],
)
def test_an_unquoted_comma_makes_no_class(source, raw):
    with pytest.raises(AutoSeqError, match=r"row 14: the end of a text.*quotation marks"):
        read_training(source(rows_of(TEXTS, NAMES), raw=raw))


@pytest.mark.parametrize("raw", ["it broke,login,\n", "it broke, login\nshort\n"])
def test_a_stray_comma_or_space_around_a_known_label_is_harmless(source, raw):
    assert len(read_training(source(rows_of(TEXTS, NAMES), raw=raw))) == 13


@pytest.mark.parametrize(
    "raw",
    [
        '"the screen I ordered is late,\nthe one I got is only 5",\n',
        '"the screen I ordered is late,delivery\nthe one I got is only 5",billing\n',
        '"the screen I ordered is late,\nI cannot sign in today,\nthe one I got is only 5",\n'
        '"Hello\nit broke",\n',
    ],
)
def test_stray_quotation_marks_merge_no_rows(source, raw):
    with pytest.raises(AutoSeqError, match="row 14: a quotation mark makes one cell"):
        read_training(source(rows_of(TEXTS, NAMES), raw=raw))


@pytest.mark.parametrize(
    "letter",
    [
        "Hi,\nmy card has not come yet",
        "Dear team,\nmy card has not come yet\nThanks,\nAnn",
        "Dear support team,\n\nmy card has not come yet,\nAnn",
        "I ordered a card in May, and paid\nand it has not come yet",
    ],
)
def test_a_letter_of_several_lines_is_one_text(source, letter):
    table = source([["late", "delivery"], *rows_of(TEXTS, NAMES), [letter, "delivery"]])
    assert read_training(table).texts[-1] == (letter,)


def test_bare_lines_keep_their_quotation_marks(tmp_path):
    lines = ["well, yes", '"it is late', 'a gap of 9"']
    table = Source(saved(tmp_path / "t.csv", "\n".join(["text", *lines]))).open()
    assert cells_of(table) == [[line] for line in lines]


DATES = [f"2026-01-{day:02} 10:00" for day in range(1, 13)]
IDS = [f"R_{n}x" for n in range(12)]


@pytest.mark.parametrize(
    ("header", "second"),
    [
        (["StartDate", "ResponseId", "Q1", "label"], ["Start Date", "Response ID", "Why?", ""]),
        (["V1", "V2", "Q1", "label"], ["Beginn", "Antwort", "Was ist mit der Ware passiert?", ""]),
        (["Start Date", "Respondent", "Why?", "label"], ["", "", "Open-Ended Response", ""]),
    ],
)
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_second_header_row_is_no_row(source, tmp_path, header, second, suffix):
    rows = [second, *rows_of(DATES, IDS, TEXTS, NAMES)]
    table = source(rows, header)
    if suffix == "xlsx":
        table = Source(workbook(tmp_path / "t.xlsx", data=[header, *rows]))
    with pytest.warns(AutoSeqWarning, match="row 2 .* is read as a second header row"):
        assert [number for number, _ in table.open().rows()] == list(range(3, 15))


@pytest.mark.parametrize(
    "first",
    [
        ["", "", "late", "login"],
        ["", "", "this one came in by phone today", ""],
        ["unknown", "R_99x", "late", ""],
        ["n/a", "n/a", "this one came in by phone today", ""],
    ],
)
def test_a_first_row_that_was_added_by_hand_is_a_row(source, first):
    table = source([first, *rows_of(DATES, IDS, TEXTS, NAMES)], ["date", "id", "text", "label"])
    assert len(cells_of(table.open())) == 13


def multi_labels(source, cells):
    return label_sets(read_training(source(zip(TEXTS, cells, strict=False), multi_label=True)))


def test_label_studios_choices(source):
    cells = ['{"choices": ["fee", "app"]}', "fee", '[{"choices": ["app"]}]']
    assert multi_labels(source, cells) == [["app", "fee"], ["fee"], ["app"]]
    with pytest.raises(AutoSeqError, match=r"row 2: the label .* is nested"):
        multi_labels(source, ['[{"start": 0, "labels": ["fee"]}]', "app"])


@pytest.mark.parametrize(
    "sets",
    [
        [["Fees, refunds", "Urgent"], ["Fees, refunds"], ["Fees, refunds"], ["Urgent", "app"]],
        [["App", "Fees, refunds"], ["App"], ["App", "Urgent"]],
        [["App", "Yes, often"], ["Yes, sometimes"], ["App"]],
        [["app", "other (tax, fees)"], ["app"]],
        [["App", "urgent"], ["Fee", "urgent"], ["App"]],
        [["app", "fee"], ["card", "tax"], ["app"]],
    ],
)
def test_a_comma_inside_a_name_is_told_from_one_between_names(source, sets):
    assert multi_labels(source, map(", ".join, sets)) == sets


def test_ticked_boxes_need_the_flag(source):
    cells = [*NAMES[:9], *(f"{name}, urgent" for name in NAMES[:3])]
    with pytest.raises(AutoSeqError, match=r"row 11: .*several labels.*--multi-label"):
        read_training(source(rows_of(TEXTS, cells)))


def test_names_with_commas_are_read_again_beside_our_semicolons(source):
    cells = ["Fees, refunds, Urgent", "Fees, refunds; Urgent", "Fees, refunds"]
    both = ["Fees, refunds", "Urgent"]
    assert multi_labels(source, cells) == [both, both, both[:1]]


@given(st.lists(st.sets(st.sampled_from(["App", "Fees, refunds and tax", "Urgent"]), min_size=1)))
def test_ticked_boxes_come_back_as_they_were_ticked(source, ticked):
    sets = [["App"], ["Urgent"], ["App", "Urgent"], *map(sorted, ticked[:9])]
    assert multi_labels(source, map(", ".join, sets)) == sets


def json_lines(tmp_path, records):
    return Source(saved(tmp_path / "t.jsonl", "\n".join(map(json.dumps, records))))


def test_labels_that_were_rejected_in_prodigy_are_not_learnt(tmp_path):
    answers = ["reject", "ignore", *["accept"] * 10]
    records = [{"text": t, "label": n, "answer": a} for t, n, a in rows_of(TEXTS, NAMES, answers)]
    with pytest.warns(AutoSeqWarning, match=r"not accepted.*\(rows 1, 2\)"):
        assert read_training(json_lines(tmp_path, records)).numbers == list(range(3, 13))


@pytest.mark.parametrize(
    ("theirs", "answer", "written"),
    [
        (["fee"], "app", ["app"]),
        ("fee; tax", ["app", "fee"], "app; fee"),
        ('["fee"]', "app", '["app"]'),
        ({"choices": ["fee", "tax"]}, ["app", "fee"], {"choices": ["app", "fee"]}),
        ('{"choices": ["fee", "tax"]}', ["app"], "app"),
    ],
)
def test_a_new_label_is_written_as_its_column_writes_them(tmp_path, theirs, answer, written):
    table = json_lines(tmp_path, [{"text": "x", "label": theirs}, {"text": "y"}]).open()
    write_back(table, tmp_path / "out.jsonl", [], [RowEdit([]), RowEdit([], {1: answer})])
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert [json.loads(line)["label"] for line in lines] == [theirs, written]


def test_two_annotators_conflicts_are_named(source):
    rows = [*rows_of(TEXTS, NAMES), [TEXTS[0], "login"], [TEXTS[1], NAMES[1]]]
    with pytest.warns(AutoSeqWarning, match=r"conflicting labels, for 1 text \(rows 2 and 14\)"):
        read_training(source(rows))


FEE, APP = "Anything about a charge or a refund", "The app crashes or will not start"


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        (["code", "definition"], [["fee", FEE], ["app", APP]]),
        (["class", "meaning"], [["fee", FEE], ["app", APP]]),
        (["Beschreibung", "Kategorie"], [[FEE, "fee"], [APP, "app"]]),
        (["no", "theme", "use when", "example"], [[1, "fee", FEE, FEE * 2], [2, "app", APP, ""]]),
    ],
)
def test_a_codebooks_columns_are_found_by_what_they_hold(source, header, rows):
    expected = Codebook(["fee", "app"], {"fee": FEE, "app": APP})
    assert read_codebook(source(rows, header).path) == expected
    assert as_codebook(pd.DataFrame(rows, columns=header)) == expected


@pytest.mark.parametrize(
    "lines",
    [
        [["tax", "A question about the tax on an invoice"], ["fee", FEE], ["app", APP]],
        [["tax"], ["fee"], ["app"]],
        [["short", "long", "definition"], ["fee", "fees", FEE], ["app", "apps", APP]],
    ],
)
def test_a_codebook_whose_names_are_in_doubt_is_refused(source, lines):
    with pytest.raises(AutoSeqError, match="no column called 'class'"):
        read_codebook(source(lines[1:], lines[0]).path)


def test_a_column_of_groups_is_no_text_unless_the_texts_are_judged_against_it(source):
    header, groups = ["group", "answer", "label"], ["A"] * 6 + ["B"] * 6
    assert read_training(source(rows_of(groups, TEXTS, NAMES), header)).fields.names == ("answer",)
    with pytest.raises(AutoSeqError, match="2 columns could be it"):
        read_training(source(rows_of(groups, TEXTS[:6] * 2, NAMES), header))


def test_two_columns_that_often_lack_one_are_parts_of_one_text(source):
    subjects = ["" if n % 4 == 0 else f"about order number {n}" for n in range(12)]
    examples = read_training(source(rows_of(subjects, TEXTS, NAMES), ["subject", "body", "label"]))
    assert examples.fields.joined
    assert len(examples) == 12


@pytest.mark.parametrize("cells", [range(101, 107), [f"2026-03-1{day}" for day in range(6)]])
def test_a_lone_column_of_numbers_or_dates_is_not_taken_for_the_text(table, cells):
    labels = ["a", "b"] * 3
    with pytest.raises(AutoSeqError, match="cannot tell which column holds the text"):
        read_training(Source(table("t.csv", ticket=list(cells), label=labels)))
    parts = [f"AX-{number}" for number in range(6)]
    assert read_training(Source(table("t.csv", part=parts, label=labels))).texts[0] == ("AX-0",)
