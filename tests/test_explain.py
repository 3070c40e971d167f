"""The most similar labelled row, and the words that decided an answer."""

import json
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from autoseq import AutoSeqRegressor, AutoSeqWarning, load
from autoseq._trust.key_words import KEY_WORDS, key_words, without, words_of
from tiny import LABELS, RELEASED, TEXTS, may_guess, records

NEW = ["the good film was red", "it was a bad blue film"]


@given(st.lists(st.integers(0, 400), min_size=1, max_size=300), st.integers(0, 400))
def test_key_words_equal_those_of_a_model_that_adds_up_its_words(numbers, planted):
    """One word weighs far more than all the others, wherever it stands in however long a text."""
    words = [f"w{number}" for number in numbers]
    words.insert(planted % len(words), "Refund")

    def logits_of(texts):
        return np.array([[0, 1000 * ("Refund" in text) + len(text.split())] for (text,) in texts])

    found = key_words([(" ".join(words),), ("",)], np.array([[False, True]] * 2), logits_of)
    assert found[0][0] == "Refund"
    assert len(found[0]) <= KEY_WORDS
    assert found[1] == []


@pytest.mark.parametrize("words", [300, 3000])
def test_a_long_text_costs_about_ten_readings(words):
    text, read = " ".join(f"word{number}" for number in range(words)), []

    def logits_of(texts):
        read.extend(len(text) for (text,) in texts)
        return np.array([[0, 9 * ("word200" in t.split()) + len(t) / 1e3] for (t,) in texts])

    assert key_words([(text,)], np.array([[False, True]]), logits_of) == [["word200"]]
    assert sum(read) < 12 * len(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Can't sign-in, can't PAY!", ["Can't", "sign-in", "PAY"]),
        ("मेरा कार्ड।", ["मेरा", "कार्ड"]),
        ("退款失败。", ["退款", "失败"]),
    ],
)
def test_words_in_any_script(text, words):
    assert words_of((text,)) == words
    assert words_of(without((text,), words[:1])) == words[1:]


@pytest.mark.parametrize("method", ["auto", "encoder"])
def test_removing_the_key_words_moves_the_answer_more_than_removing_others(
    tiny, word_model, method
):
    model = tiny(method=method, sentence_model=word_model)
    if method == "encoder":
        model.set_params(model=None)
    model.fit(TEXTS, LABELS)
    dice, fillers = random.Random(0), ["the", "film", "was", "it", "red", "blue", "cat"]
    texts = [" ".join(dice.sample([word, *dice.sample(fillers, 5)], 6)) for word in LABELS[:8]]
    key = [row["key_words"] for row in model.explain(texts)]
    others = [
        dice.sample([word for word in text.split() if word not in words], len(words))
        for text, words in zip(texts, key, strict=True)
    ]
    margin = model.decision_function(texts)

    def falls(removed):
        shorter = [without((text,), words)[0] for text, words in zip(texts, removed, strict=True)]
        return np.sign(margin) * (margin - model.decision_function(shorter))

    assert all(key)
    assert (falls(key) > falls(others)).all()


def test_t5_reads_no_row_that_the_first_stage_answered_alone(texts_read):
    model = load(RELEASED / "model-v4-auto")
    texts = json.loads((RELEASED / "model-v4-auto.json").read_bytes())["texts"][:-2]
    model.predict(texts)
    easy = [text for text in texts if text not in texts_read["t5"]]
    assert 0 < len(easy) < len(texts)
    texts_read["t5"].clear()
    assert all(row["key_words"] for row in model.explain(easy))
    assert not texts_read["t5"]
    assert all(row["key_words"] for row in model.explain(texts))
    assert texts_read["t5"]


@pytest.mark.filterwarnings("ignore:.*no text, and so no prediction")
def test_the_similar_row_is_named_by_number_unless_the_table_gives_its_text(
    cli, word_model, train, table, tmp_path
):
    cli("fit", train, "-o", tmp_path / "m", "--method", "encoder", "--sentence-model", word_model)
    new = table("new.csv", id=[1, 2, 3], text=[TEXTS[0], "", TEXTS[-1]])
    code, out, err = cli("predict", tmp_path / "m", new, "--explain")
    bare, full = (
        records(out),
        records(cli("predict", tmp_path / "m", new, "--explain", "--train", train)[1]),
    )
    assert code == 0
    assert "--train" in err
    assert list(full[0])[-3:] == ["similar_text", "similar_label", "key_words"]
    assert [row["similar_text"] for row in full] == [TEXTS[0], "", TEXTS[-1]]
    assert [row["similar_label"] for row in bare] == [LABELS[0], "", LABELS[-1]]
    assert TEXTS[int(bare[2]["similar_text"].removeprefix("row ")) - 2] == TEXTS[-1]
    assert full[0]["key_words"].split(", ")[0] == LABELS[0]
    in_python = load(tmp_path / "m").explain(TEXTS[:1], train=train)[0]
    assert in_python["similar_text"] == TEXTS[0]
    assert ", ".join(in_python["key_words"]) == full[0]["key_words"]
    assert cli("predict", tmp_path / "m", new, "--train", train)[0] == 2


@may_guess
def test_ratings_and_several_labels_are_explained(encoder, word_model):
    values = [4.5 if label == "good" else 1.5 for label in LABELS]
    rater = AutoSeqRegressor(method="encoder", sentence_model=word_model).fit(TEXTS, values)
    tagger = encoder().fit(TEXTS, [[label, "film"] for label in LABELS])
    for model, label in ((rater, values[0]), (tagger, sorted([LABELS[0], "film"]))):
        (found,) = model.explain(TEXTS[:1])
        assert (found["similar_text"], found["similar_label"]) == (TEXTS[0], label)
        assert found["key_words"][0] == LABELS[0]


def test_a_stored_model_with_no_sentence_encoder_or_no_rows_still_explains():
    found = load(RELEASED / "model-v2-adapter").explain(NEW)
    assert all(row["similar_text"] and row["similar_label"] for row in found)
    with pytest.warns(AutoSeqWarning, match="no similar row"):
        found = load(RELEASED / "model-v1-autoseq").explain([NEW, NEW])
    assert [row["similar_text"] for row in found] == [None, None]
    assert any(row["key_words"] for row in found)
