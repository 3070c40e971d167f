"""Texts that are read in pieces."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from autoseq import AutoSeqWarning
from autoseq._model.backbone import unit_length
from autoseq._model.centres import Groups
from autoseq._model.novelty import NoveltyDetector
from autoseq._model.pieces import MOST_BYTES, Pieces, Splitter
from autoseq._model.relevance import decisive_mean
from tiny import LABELS, TEXTS

FRAGMENTS = ["good ", "bad. ", "\n", "  ", "x" * 70, "猫" * 30, "。", "🙂", "?"]
long_texts = st.lists(st.sampled_from(FRAGMENTS), max_size=80).map("".join)
PADDING = "1 2 3 4 5 6 7 8 9. " * 150


@given(long_texts, st.integers(8, 100))
def test_pieces_hold_every_character_once_and_keep_to_their_size(text, size):
    pieces = Splitter(whole_bytes=2 * size, piece_bytes=size).split(text)
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert max(len(piece.encode()) for piece in pieces) <= 2 * size


@given(st.lists(long_texts, min_size=1, max_size=5))
def test_a_rows_mean_weighs_its_pieces_by_their_size(texts):
    splitter = Splitter(whole_bytes=60, piece_bytes=40)
    pieces = Pieces.of([(text,) for text in texts], splitter)
    found = pieces.mean(np.array([[float(piece.count("o"))] for (piece,) in pieces.texts]))
    for text, mean in zip(texts, found[:, 0], strict=True):
        its_pieces = splitter.split(text)
        sizes = [max(1, len(piece.encode())) for piece in its_pieces]
        assert mean == pytest.approx(np.average([p.count("o") for p in its_pieces], weights=sizes))


def test_the_part_that_is_like_the_training_rows_decides_wherever_it_lies(tiny, word_model):
    fitted = tiny(sentence_model=word_model).fit(TEXTS, LABELS)
    cores = [". ".join(TEXTS[start::2] * 2) + ". " for start in (0, 1)]
    texts = [PADDING + core for core in cores] + [core + PADDING for core in cores]
    probabilities = fitted.predict_proba([*texts, TEXTS[0]])
    assert fitted.classes_[probabilities.argmax(1)].tolist() == LABELS[:5]
    assert probabilities.max(1).min() > 0.7


def test_one_plain_piece_outweighs_many_that_lean_the_other_way_but_is_no_surer_for_it():
    logits = np.array([[0.5, -0.5]] * 20 + [[-3, 3], [-2, 2]])
    pieces = Pieces([("",)] * 22, np.array([0] * 21 + [1]), np.ones(22), np.zeros(2, bool))
    long, short = decisive_mean(pieces, logits)
    assert long == pytest.approx([-1 / 3, 1 / 3])
    assert short == pytest.approx([-2, 2])


def test_a_bland_piece_is_less_like_the_rows_than_one_on_their_subject():
    rng = np.random.default_rng(0)
    subjects = np.repeat(rng.normal(size=(2, 99)), 11, axis=0)
    vectors = unit_length(4 + subjects + 1.5 * rng.normal(size=subjects.shape))
    groups = Groups.of(vectors[1:], np.arange(1, 22) // 11)
    novelty = NoveltyDetector.fitting("", "", groups, vectors[1:], np.arange(21))
    on_subject_and_bland = np.vstack([vectors[0], unit_length(4 + rng.normal(size=(1, 99)))])
    assert novelty.similarity(on_subject_and_bland).argmax() == 0


def test_a_short_texts_answer_does_not_depend_on_a_long_one_beside_it(fitted):
    beside = fitted.predict_proba([*TEXTS, PADDING])[:-1]
    np.testing.assert_allclose(beside, fitted.predict_proba(TEXTS), atol=1e-6)


def test_long_training_texts_are_learnt_to_their_end(encoder):
    texts = [f"{'enough film enough. ' * 150}{f'{text} enough ' * 20}" for text in TEXTS]
    assert encoder().fit(texts, LABELS).estimate_["accuracy"] == 1


def test_nothing_past_the_stated_limit_is_read(encoder, texts_read):
    model = encoder().fit(TEXTS, LABELS)
    with pytest.warns(AutoSeqWarning, match=f"Shortened 1 row to {MOST_BYTES:,} bytes"):
        model.predict(["good " * (MOST_BYTES // 5 - 1) + "cats blue"])
    assert "cats" in " ".join(texts_read["sentence"])
    assert "blue" not in " ".join(texts_read["sentence"])


def test_a_short_text_of_many_tokens_is_read_whole_and_gets_no_warning(fitted):
    dense = "1,2;3 " * (fitted._fitted().splitter.whole_bytes // 6)
    predictions = fitted._fitted().predict_quietly([(dense,)])
    assert not predictions.shortened.any()
    assert any(
        b.get().coverage([(dense,)])[0].shortened for b in fitted._fitted().backbones.values()
    )
