"""SPSS files keep their codes, value labels and user-missing values."""

from datetime import date

import pandas
import pytest

from autoseq import AutoSeqError, AutoSeqWarning
from autoseq._data.files import read_training
from autoseq._data.source import Source
from autoseq._tables.write_back import RowEdit, write_back
from sheets import cells_of, saved

pyreadstat = pytest.importorskip("pyreadstat")

TOPICS = {1: "Price", 2: "Service", 99: "Not coded"}


@pytest.fixture
def survey(tmp_path):
    frame = pandas.DataFrame(
        {
            "q7": ["too dear" + "!" * 300, "rude staff", "cost of it", "slow reply", "-9"],
            "topic": [1, 2, None, 99, 99],
            "weight": [0.5, 1, 1.5, -1, 1],
            "day": [date(2024, 5, n) for n in range(1, 6)],
        }
    )
    pyreadstat.write_sav(
        frame,
        tmp_path / "t.sav",
        file_label="Wave 1",
        column_labels={"q7": "What went wrong?"},
        variable_value_labels={"topic": TOPICS, "weight": {-1: "None"}},
        missing_ranges={"topic": [99], "weight": [{"lo": -9, "hi": -1}], "q7": ["-9"]},
        variable_format={"topic": "F2.0"},
        variable_measure={"topic": "nominal"},
    )
    return tmp_path / "t.sav"


def stored(path):
    return pyreadstat.read_sav(path, user_missing=True, output_format="dict")


def test_values_read_as_their_labels_and_user_missing_codes_as_blanks(survey):
    rows = cells_of(Source(survey).open())
    assert rows[1] == ["rude staff", "Service", 1, date(2024, 5, 2)]
    assert (rows[3][1:3], rows[4][0]) == ([None, None], None)
    by_question = Source(survey, text="What went wrong?", label="topic")
    assert read_training(by_question).classes == ["Price", "Service"]
    assert read_training(Source(survey, label="topic"), regression=True).targets == [1, 2]


def test_answers_go_back_as_codes_and_the_dictionary_stays(survey, tmp_path):
    added = ["topic " + "very " * 12 + "long prediction", "confidence", "needs_review"]
    blank = RowEdit([None] * 3)
    guesses = [RowEdit([name, 0.25, True], {1: name}) for name in ("Price", "Other")]
    output = tmp_path / "out.sav"
    with pytest.warns(AutoSeqWarning, match="user-missing code in 1 row"):
        write_back(Source(survey).open(), output, added, [blank, blank, *guesses, blank], True)
    again = [blank, blank, RowEdit(["Service", 0.5, False], {1: "Service"}), blank, blank]
    write_back(Source(output).open(), output, added, again, replace=True)

    (before, old), (after, new) = stored(survey), stored(output)
    assert Source(output).open().columns == [*before, *added]
    assert after["topic"] == [1, 2, 2, 3, 99]
    assert after["needs_review"] == ["", "", "false", "", ""]
    assert after["confidence"] == [None, None, 0.5, None, None]
    assert all(after[name] == before[name] for name in ("q7", "weight", "day"))
    assert new.variable_value_labels == old.variable_value_labels | {"topic": TOPICS | {3: "Other"}}
    assert (new.missing_ranges, new.file_label) == (old.missing_ranges, "Wave 1")
    for entry in ("column_names_to_labels", "original_variable_types", "variable_measure"):
        assert getattr(old, entry).items() <= getattr(new, entry).items()


def test_another_format_becomes_variables_that_spss_allows(table, tmp_path):
    path = table("t.csv", **{"Why not?": ["late", "torn"], "2nd": ["007", "8"], "by": ["1.5", ""]})
    write_back(Source(path).open(), tmp_path / "t.zsav", [], [RowEdit([])] * 2)
    values, meta = stored(tmp_path / "t.zsav")
    assert values == {"Why_not": ["late", "torn"], "v_2nd": ["007", "8"], "v_by": [1.5, None]}
    assert meta.column_labels == ["Why not?", "2nd", "by"]


def test_a_damaged_file_is_named(survey):
    for content in (b"text,label\n", survey.read_bytes()[:-40]):
        with pytest.raises(AutoSeqError, match="not a readable SPSS file"):
            Source(saved(survey, content)).open()
