"""`fill --class-columns`."""

import pandas
import pytest

import autoseq
from autoseq import AutoSeqError
from tiny import LABELS, TEXTS

NEW = ["good good good good it", "bad bad bad bad it"]


@pytest.fixture
def fill(encoder):
    return lambda frame, *output, **options: autoseq.fill(
        frame, *output, estimator=encoder(), **options
    )


@pytest.fixture
def half():
    return pandas.DataFrame({"text": [*TEXTS, *NEW, None], "label": [*LABELS, None, None, None]})


def ones(frame, column):
    return frame[column].fillna(0).eq(1).tolist()


def test_each_class_gets_a_column_that_follows_a_correction_and_a_new_name(fill, half):
    filled = fill(half, class_columns=True)
    assert list(filled.columns[-2:]) == ["label_is_bad", "label_is_good"]
    assert ones(filled, "label_is_good") == filled["label"].eq("good").tolist()
    assert filled.iloc[-1, -2:].isna().all()

    filled.loc[16, "label"] = "bad"
    again = fill(filled)
    assert (again.attrs["autoseq"]["labelled"], again.iloc[16, -2:].tolist()) == (17, [1, 0])

    renamed = fill(
        again.replace("bad", "very poor").rename(columns={"label": "mood"}), label="mood"
    )
    assert list(renamed.columns[6:]) == ["mood_is_very_poor", "mood_is_good"]
    assert ones(renamed, "mood_is_very_poor") == ones(again, "label_is_bad")


def test_a_correction_in_such_a_column_is_not_lost(fill, half):
    filled = fill(half, class_columns=True)
    filled.loc[16, "label_is_bad"] = 1
    with pytest.raises(AutoSeqError, match="row 16: 'label_is_bad' does not agree with 'label'"):
        fill(filled)


def test_the_users_own_column_of_that_name_stays(fill, half):
    filled = fill(fill(half.assign(label_is_bad=1), class_columns=True))
    assert filled["label_is_bad"].eq(1).all()
    assert list(filled.columns[7:]) == ["autoseq_label_is_bad", "label_is_good"]


def test_an_spss_file_twice_over(fill, half, tmp_path):
    pyreadstat, path = pytest.importorskip("pyreadstat"), tmp_path / "survey.sav"
    names = {"label": {1: "good", 2: "bad"}}
    coded = half.assign(label=half["label"].map({"good": 1, "bad": 2}))
    pyreadstat.write_sav(coded, path, variable_value_labels=names)
    for _ in range(2):
        assert fill(path, path, class_columns=True)["labelled"] == 16
    filled, meta = pyreadstat.read_sav(path)
    assert (filled["label"][16:18].tolist(), meta.variable_value_labels) == ([1, 2], names)
    assert ones(filled, "label_is_bad") == filled["label"].eq(2).tolist()
