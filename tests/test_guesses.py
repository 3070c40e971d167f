"""Which cells are the user's labels, in a table that was filled with no tokens."""

import csv
import random

import pytest

from autoseq import AutoSeqError, AutoSeqWarning
from autoseq._data.examples import Codebook, Fields
from autoseq._data.files import read_known, read_pool, read_training
from autoseq._data.labelling import labelling_of
from autoseq._data.source import Source

FIELDS = Fields(("text",))
HEADER = ["text", "label", "prediction", "confidence", "needs_review"]
CLASSES = ["billing", "delivery", "login"]
OWN = list(range(2, 8))


def filled(guesses=12):
    """Six rows of the user's, and then guesses, of which every fourth is marked."""
    rows = [[f"my text {n}", CLASSES[n % 3], "", "", ""] for n in range(6)]
    for n in range(guesses):
        marks = ["0.97", "false"] if n % 4 else ["0.6", "true"]
        rows.append([f"new text {n}", CLASSES[n % 3], CLASSES[n % 3], *marks])
    return rows


@pytest.fixture
def source(tmp_path):
    def write(rows, header=HEADER, **options):
        with (tmp_path / "t.csv").open("w", newline="", encoding="utf-8") as stream:
            csv.writer(stream).writerows([header, *rows])
        return Source(tmp_path / "t.csv", text=["text"], **options)

    return write


def replaced(rows, column, words):
    return [
        [*row[:column], words.get(row[column], row[column]), *row[column + 1 :]] for row in rows
    ]


def test_the_documented_ways_to_correct_and_confirm(source):
    rows = filled()
    rows[6][1], rows[7][4], rows[8][4], rows[9][2] = "login", "", "OK.", ""
    rows[10][1], rows[11][4] = rows[10][1].upper(), "FALSE"
    table = source(rows)
    assert read_training(table).numbers == [*OWN, 8, 9, 10, 11]
    assert len(read_pool(table, FIELDS, 99, 0)) == 8
    with pytest.warns(AutoSeqWarning, match=r"no label of yours \(rows 12, 13"):
        assert read_known(table, FIELDS, CLASSES).numbers == [*OWN, 8, 9, 10, 11]


@pytest.mark.parametrize("column", [2, 4])
def test_deleting_a_column_confirms_every_guess(source, column):
    header, *rows = ([*row[:column], *row[column + 1 :]] for row in [HEADER, *filled()])
    assert len(read_training(source(rows, header))) == 18


@pytest.mark.parametrize(
    "words", [("1", "0"), ("WAHR", "FALSCH"), ("IGAZ", "HAMIS"), ("tosi", "epätosi")]
)
def test_flags_as_a_spreadsheet_saves_them_confirm_nothing(source, words):
    rows = replaced(filled(), 4, dict(zip(("true", "false"), words, strict=True)))
    rows[7][4] = "ok"
    assert read_training(source(rows)).numbers == [*OWN, 9]
    marked = [g.number for g in labelling_of(source(rows), FIELDS).guesses() if g.needs_review]
    assert marked == [8, 12, 16]


def test_one_translated_flag_confirms_nothing(source):
    rows = replaced(filled(), 4, {"true": "YANLIŞ", "false": "YANLIŞ"})
    with pytest.warns(AutoSeqWarning, match="To confirm a guess, type ok"):
        assert read_training(source(rows)).numbers == OWN


@pytest.mark.parametrize("words", [{}, {"true": "WAHR", "false": "FALSCH"}])
@pytest.mark.parametrize("typed", ["wrong", "?", "checked"])
def test_another_word_beside_a_guess_is_asked_about(source, words, typed):
    rows = replaced(filled(), 4, words)
    rows[6][4] = typed
    with pytest.raises(AutoSeqError, match=r"row 8: is the label yours.*type ok"):
        read_training(source(rows))
    rows[6][1] = "login"
    assert read_training(source(rows)).numbers == [*OWN, 8]


@pytest.mark.parametrize(
    "names",
    [
        ["Prediction", "Confidence", "Needs review"],
        ["model says", "confidence", "needs_review"],
        ["prediction", "confidence", "Check?"],
        ["Vorschlag", "Sicherheit", "Prüfen"],
    ],
)
def test_renamed_columns_confirm_nothing(source, names):
    assert read_training(source(filled(), ["text", "label", *names])).numbers == OWN


def test_a_second_coders_columns_are_not_ours(source):
    rows = [[f"text {n}", CLASSES[n % 3], CLASSES[n % 3], "true"] for n in range(9)]
    assert len(read_training(source(rows, ["text", "label", "second coder", "agree"]))) == 9


def test_another_tools_columns_are_not_ours(source):
    rows = [[f"text {n}", "false", CLASSES[n % 3] * (n < 6), CLASSES[n % 3]] for n in range(9)]
    assert len(read_training(source(rows, ["text", "needs_review", "label", "prediction"]))) == 6


def test_a_renamed_class_confirms_nothing(source):
    rows = replaced(filled(), 1, {"billing": "payments"})
    rows[6][1], rows[7][1] = "login", "payments"
    assert read_training(source(rows)).numbers == [*OWN, 8, 9]


def test_merged_classes_are_asked_about(source):
    with pytest.raises(AutoSeqError, match=r"rows 8, 11.*Every row of one class"):
        read_training(source(replaced(filled(), 1, {"billing": "login"})))


def test_correcting_every_guess_of_a_codebooks_class_is_a_review(source):
    rows = filled()
    rows[6][2] = "refund"
    codebook = Codebook([*CLASSES, "refund"], {})
    assert read_training(source(rows), codebook=codebook).numbers == [*OWN, 8]


def test_rows_sorted_without_the_added_columns_are_refused(source):
    rows = filled(60)
    left = [row[:2] for row in rows]
    random.Random(0).shuffle(left)
    with pytest.raises(AutoSeqError, match="sorted without the others"):
        read_training(source([a + b[2:] for a, b in zip(left, rows, strict=True)]))


def test_correcting_every_doubtful_row_is_a_review(source):
    rows = filled(60)
    for n, row in enumerate(rows[6::4]):
        row[1] = CLASSES[(CLASSES.index(row[1]) + 1 + n % 2) % 3]
    assert len(read_training(source(rows))) == 6 + 15


def ratings(shown):
    values = [1 + n * 0.4137591 for n in range(1, 9)]
    guesses = [[f"new {value}", shown(value), value, "", "false"] for value in values]
    return [*([f"my text {n}", n + 0.5, "", "", ""] for n in range(6)), *guesses]


@pytest.mark.parametrize("decimals", [1, 2, 9])
def test_ratings_saved_as_shown_confirm_nothing(source, decimals):
    rows = ratings(lambda value: f"{value:.{decimals}f}")
    rows[12][1] = "4"
    assert read_training(source(rows)).numbers == [*OWN, 14]


def test_a_rating_corrected_in_the_prediction_is_asked_about(source):
    rows = ratings(str)
    rows[6][2] = "4"
    with pytest.raises(AutoSeqError, match=r"row 8.*corrected the prediction column"):
        read_training(source(rows))


@pytest.mark.parametrize(("predicted", "expected"), [("login", [*OWN, 8]), ("", OWN)])
def test_a_prediction_after_the_fill(source, predicted, expected):
    """`predict` answers every row. Version 0.4.0's next fill wrote over those answers."""
    header = ["text", "label", "previous_prediction", "previous_confidence", "needs_review"]
    rows = [[*row, row[2] or predicted] for row in filled()]
    rows[6][1] = rows[6][5] = "login"
    assert read_training(source(rows, [*header, "prediction"])).numbers == expected
