"""A filled table's tokens keep its guesses apart from people's labels, whatever is done to it."""

import random

import pandas as pd
import pytest

import autoseq
from autoseq import AutoSeqError
from autoseq._data.examples import Fields
from autoseq._data.files import read_training
from autoseq._data.history import Status
from autoseq._data.history.tokens import AnswerForm, Draw, Kind, Token, parse_token
from autoseq._data.labelling import labelling_of
from autoseq._data.source import Source
from tiny import RELEASED

CLASSES = ["cat", "dog", "film"]
GIVEN = 12
ADDED = ["prediction", "confidence", "needs_review", "autoseq_history"]


def half_labelled(rows=60):
    dice = random.Random(0)
    kinds = [CLASSES[row % 3] if row < GIVEN else dice.choice(CLASSES) for row in range(rows)]
    texts = [f"{kind} {kind} {kind} was {row}" for row, kind in enumerate(kinds)]
    return pd.DataFrame({"text": texts, "label": [*kinds[:GIVEN], *[None] * (rows - GIVEN)]})


@pytest.fixture(scope="module")
def first_fill(encoder):
    return autoseq.fill(half_labelled(), estimator=encoder())


@pytest.fixture
def filled(first_fill):
    return first_fill.astype(object)


def peoples(frame, label="label", **options):
    examples = read_training(Source.of(frame, text="text", label=label, **options))
    return {t: examples.classes[c] for (t,), c in zip(examples.texts, examples.labels, strict=True)}


def given(frame):
    return dict(zip(frame["text"][:GIVEN], frame["label"][:GIVEN], strict=True))


def shuffled(frame, columns, seed=0):
    moved = frame.copy()
    moved[columns] = frame[columns].sample(frac=1, random_state=seed).to_numpy()
    return moved


def another(label):
    return CLASSES[CLASSES.index(label) - 1]


def test_a_token_is_read_back_and_a_changed_one_is_not():
    draw = Draw("000123", 4, 2e-05)
    token = Token(Kind.GUESS, AnswerForm.NUMBER, "001", "000002", 3, frozenset(["-1.5"]), (), draw)
    assert parse_token(token.spelt()) == token
    assert parse_token(token.spelt().replace("-1.5", "-1.6")) is None


@pytest.mark.parametrize(
    "columns",
    [["text", "label"], ["text", "label", "prediction"], ["autoseq_history"], ADDED[:2], ADDED[2:]],
)
def test_a_partial_sort_that_keeps_labels_with_their_texts_changes_nothing(filled, columns):
    assert peoples(shuffled(filled, columns)) == given(filled)


@pytest.mark.parametrize("columns", [["text"], ["label"], ["label", *ADDED], ["needs_review"]])
def test_a_partial_sort_that_parts_labels_from_their_texts_is_refused(filled, columns):
    with pytest.raises(AutoSeqError, match=r"rows? \d+.*sorted without the others"):
        peoples(shuffled(filled, columns))


@pytest.mark.parametrize("distance", [1, -1, 3])
def test_a_cell_inserted_or_deleted_in_the_label_column_is_refused(filled, distance):
    filled.loc[40:, "label"] = filled.loc[40:, "label"].shift(distance)
    with pytest.raises(AutoSeqError, match="just above or below"):
        peoples(filled)


def test_a_review_away_from_its_tokens_is_asked_about_until_it_is_kept(filled):
    moved = shuffled(filled, ["text", "label"])
    row = next(row for row in moved.index if moved.loc[row, "text"] not in given(filled))
    moved.loc[row, "needs_review"] = "ok"
    with pytest.raises(AutoSeqError, match=rf"row {row}:.*type keep"):
        peoples(moved)
    moved.loc[row, "needs_review"] = "keep"
    assert peoples(moved) == given(filled) | {moved.loc[row, "text"]: moved.loc[row, "label"]}


def test_correcting_every_guess_of_a_poor_model_is_a_review(filled):
    filled["confidence"] = filled["confidence"].where(filled["confidence"].isna(), 0.4)
    for row in range(GIVEN, 60, 2):
        filled.loc[row, "label"] = another(filled.loc[row, "label"])
    assert len(peoples(filled)) == GIVEN + 24


def test_an_edited_text_keeps_its_history(filled):
    filled.loc[[20, 21, 22], "text"] += " mended"
    filled.loc[21, "label"], filled.loc[22, "needs_review"] = another(filled.loc[21, "label"]), "ok"
    filled.loc[23, "text"] = filled.loc[23, "text"].upper().replace(" ", "\r\n")
    rows = list(labelling_of(Source.of(filled), Fields(("text",))).rows())
    expected = [Status.GUESSED, Status.CORRECTED, Status.CONFIRMED, Status.GUESSED]
    assert [row.status for row in rows[20:24]] == expected


@pytest.mark.parametrize("columns", [["label"], ["label", "prediction"]])
@pytest.mark.parametrize("name", ["kitten", "dog"])
def test_a_renamed_or_merged_class_confirms_nothing(filled, columns, name):
    filled[columns] = filled[columns].replace("cat", name)
    assert peoples(filled) == given(filled)


def test_renamed_and_moved_columns_confirm_nothing(filled):
    moved = filled[["needs_review", "text", "autoseq_history", "label", "confidence", "prediction"]]
    moved.columns = ["Check?", "text", "x", "Topic", "How sure", "Model says"]
    assert peoples(moved, "Topic") == given(filled)


@pytest.mark.parametrize(("column", "labels"), [*zip(ADDED, [60, 12, 60, 12], strict=True)])
def test_only_deleting_the_prediction_or_the_marks_confirms_every_guess(filled, column, labels):
    assert len(peoples(filled.drop(columns=column))) == labels


def test_a_correction_in_the_prediction_column_is_asked_about_even_beside_ok(filled):
    filled.loc[30, ["prediction", "needs_review"]] = another(filled.loc[30, "label"]), "ok"
    with pytest.raises(AutoSeqError, match=r"row 30:.*corrected the prediction column"):
        peoples(filled)


def test_a_pasted_guess_is_still_a_guess(filled):
    pasted = pd.concat([filled, filled[["text", "label"]][20:30]], ignore_index=True)
    assert peoples(pasted) == given(filled)


@pytest.mark.parametrize("has_tokens", [True, False])
@pytest.mark.parametrize(("ours", "theirs"), [("_x", "_y"), ("_y", "_x")])
def test_each_of_two_joined_copies_keeps_its_own_columns(filled, encoder, has_tokens, ours, theirs):
    first = filled if has_tokens else filled.drop(columns="autoseq_history")
    second = first.copy()
    first.loc[20, "needs_review"], second.loc[[30, 31], "needs_review"] = "ok", "ok"
    joined = first.merge(second, on="text")
    assert (len(peoples(joined, "label_x")), len(peoples(joined, "label_y"))) == (13, 14)
    again = autoseq.fill(joined, estimator=encoder(), label=f"label{ours}")
    kept = [name for name in joined.columns if name.endswith(theirs)]
    pd.testing.assert_frame_equal(again[kept], joined[kept])
    assert (len(peoples(again, "label_x")), len(peoples(again, "label_y"))) == (13, 14)


def test_stacked_tables_whose_added_columns_differ_are_refused(filled):
    lower = filled[30:].rename(columns={name: f"label_{name}" for name in ADDED})
    with pytest.raises(AutoSeqError, match="two sets of added columns"):
        peoples(pd.concat([filled[:30], lower]))


def test_a_persons_answer_outranks_a_guess_for_the_same_text_and_the_copy_follows(filled, encoder):
    table = pd.concat([filled, filled[20:21]], ignore_index=True)
    for _ in range(2):
        label = another(table.loc[20, "label"])
        table.loc[20, "label"] = label
        table = autoseq.fill(table, estimator=encoder())
        assert table.loc[60, "label"] == label
        assert [table.attrs["autoseq"][key] for key in ("labelled", "copied")] == [GIVEN + 1, 1]


def test_several_labels_and_ratings_survive_a_partial_sort(encoder):
    table = half_labelled()
    several = table.assign(label=table["label"] + ", pet")
    several = autoseq.fill(several, estimator=encoder(multi_label=True))
    moved = shuffled(several, ["text", "label"])
    assert len(read_training(Source.of(moved, multi_label=True))) == GIVEN
    rated = table.assign(label=table["label"].map({"cat": 1.5, "dog": 3.0, "film": 4.5}))
    regressor = autoseq.AutoSeqRegressor(method="encoder")
    rated = autoseq.fill(rated, estimator=regressor).round({"label": 2})
    assert len(read_training(Source.of(shuffled(rated, ["text", "label"])))) == GIVEN


def test_a_later_releases_table_is_refused(filled):
    filled["autoseq_history"] = filled["autoseq_history"].str.replace("v2", "v3")
    with pytest.raises(AutoSeqError, match="later release"):
        peoples(filled)


@pytest.mark.parametrize("name", ["filled-v2.csv", "filled-v2.xlsx"])
def test_a_released_table_with_tokens_opens(name):
    source = Source(RELEASED / name)
    examples = read_training(source)
    statuses = [row.status for row in labelling_of(source, examples.fields).rows()]
    assert statuses == [*[Status.GIVEN] * 8, *[Status.GUESSED] * 4, Status.REPEATED]
    assert [check.example for check in examples.checks] == [None, None]
