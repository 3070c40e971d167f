"""A quick first stage answers most rows, and T5 the rest."""

import random
from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge as PlainRidge

from autoseq import AutoSeqClassifier, load
from autoseq._core.progress import ignore
from autoseq._learning.first_stage import doubt_limits
from autoseq._learning.logistic import standardisation
from autoseq._learning.recipe import Recipe
from autoseq._learning.ridge import Ridge
from autoseq._model.cascade import Stage, handover_bands
from autoseq._model.tasks import SingleLabel
from autoseq._model.words import WORDS, hashed_words
from autoseq._training.auto.ladder import ROWS_A_TERM
from autoseq._training.job import Job
from tiny import may_guess, records

TWO = SingleLabel(["common", "rare"])


def mixed_rows(count, seed):
    """The commoner of two words decides the class, and the first word a tie."""
    dice, rows = random.Random(seed), {}
    while len(rows) < count:
        words = dice.choices(["good", "bad"], k=6)
        rows[" ".join(words + dice.choices(["it", "was", "the"], k=3))] = max(
            words, key=words.count
        )
    return list(rows), list(rows.values())


ROWS, TRUTH = mixed_rows(400, 0)
TEXTS, LABELS, POOL, NEW = ROWS[:40], TRUTH[:40], ROWS[40:300], ROWS[300:]


@pytest.fixture(scope="module")
def cascaded(checkpoint, word_model):
    return AutoSeqClassifier(model=checkpoint, sentence_model=word_model).fit(
        TEXTS, LABELS, pool=POOL
    )


def test_the_ridge_and_its_left_out_fits_are_scikit_learns():
    rng = np.random.default_rng(0)
    features = {"a": rng.normal(size=(30, 5)), "b": 9 + rng.normal(size=(30, 40))}
    targets = features["a"][:, :2] + rng.normal(size=(30, 2))
    inputs = np.hstack([rows * standardisation(rows)[1] for rows in features.values()])
    ridge = Ridge(features)
    ridge.choose_penalty(targets)
    plain = PlainRidge(ridge.penalty)
    found = sum(head(features[name]) for name, head in ridge.fit(targets).items())
    np.testing.assert_allclose(found, plain.fit(inputs, targets).predict(inputs), atol=1e-8)
    without_first = plain.fit(inputs[1:], targets[1:]).predict(inputs[:1])
    np.testing.assert_allclose(ridge.left_out(targets)[:1], without_first, atol=1e-8)


def escalation(task, limits, logits):
    return Stage({}, limits, handover_bands(limits)).escalation(task, logits, None)


def test_a_sure_stage_passes_on_whole_the_rows_past_its_limit():
    leads = np.linspace(5, 15, 1000)
    first = np.column_stack([leads, 0 * leads])
    full = first * np.where(leads < 8, -1, 1)[:, None]
    weights = escalation(TWO, doubt_limits(TWO, first[::-1], full[::-1], 0), first)
    assert (weights[leads < 7.9] == 1).all()


def test_rows_of_a_rare_class_that_the_first_stage_misses_are_escalated():
    leads = np.concatenate([np.linspace(1, 6, 990), np.full(10, -6)])
    first = np.column_stack([leads, 0 * leads])
    full = first.copy()
    missed = [100, 120, 140, 160, 180]
    full[missed, 0] = -6
    weights = escalation(TWO, doubt_limits(TWO, first, full, 0.0075), first)
    assert weights[missed].all()
    assert not weights[181:].any()


def test_a_class_that_the_first_stage_never_gave_is_always_escalated():
    logits = np.tile([3.0, 0.0], (50, 1))
    limits = doubt_limits(TWO, logits, logits, 0.0075)
    assert escalation(TWO, limits, np.array([[3.0, 0], [0, 30.0]])).tolist() == [0, 1]


def plain_logits(model, text):
    """One row up the stages, with every feature read whole."""
    found = {
        name: backbone.get().read([text], ignore) for name, backbone in model.backbones.items()
    }
    found[WORDS] = {WORDS: hashed_words([text])}

    def summed(*heads):
        return sum(head(found[head.backbone][head.feature]) for head in heads)

    total, weight, reached = 0, 1, 0
    for stage in model.cascade.stages:
        logits = model.log_prior + summed(*stage.heads.values())
        gate = summed(stage.gate) if stage.gate else None
        (passed_on,) = stage.escalation(model.task, logits, gate)
        total, weight = total + weight * (1 - passed_on) * logits, weight * passed_on
        reached += weight > 0
    return (total + weight * (model.log_prior + summed(*model.heads.values())))[0], reached


def test_each_network_reads_only_the_rows_that_reach_it(cascaded, tmp_path, texts_read):
    # Whether the last stage finds any row hard depends on the processor. So it passes on one class.
    *early, last = cascaded._model.cascade.stages
    last = replace(last, limits=np.array([0, 1], dtype=np.float32))
    cascade, cascaded = replace(cascaded._model.cascade, stages=(*early, last)), copy(cascaded)
    cascaded._model = replace(cascaded._model, cascade=cascade)
    cascaded.save(tmp_path / "m")
    model, rows = load(tmp_path / "m")._model, [(text,) for text in NEW]
    stages = model.cascade.stages
    assert [stage.gate and stage.gate.feature for stage in stages] == [WORDS, "lower", None]
    wanted, reached = map(np.array, zip(*(plain_logits(model, row) for row in rows), strict=True))
    assert set(reached) == {0, 1, 2, 3}
    for seen in texts_read.values():
        seen.clear()
    found = model.predict(rows)
    np.testing.assert_allclose(found.logits, wanted, atol=1e-3)
    assert sorted(texts_read["sentence"]) == sorted(np.array(NEW)[reached >= 2])
    assert sorted(texts_read["t5"]) == sorted(np.array(NEW)[reached == 3])
    np.testing.assert_allclose(found.probabilities, cascaded.predict_proba(NEW), atol=1e-4)
    full = replace(model, cascade=None).predict(rows)
    assert np.mean(found.logits.argmax(1) == full.logits.argmax(1)) > 0.95


def test_the_pool_keeps_the_full_models_answers_whatever_is_cached(
    cascaded, texts_read, monkeypatch
):
    monkeypatch.setenv("AUTOSEQ_CACHE", "off")
    rows = [(text,) for text in POOL[:60]]
    found = cascaded._model.predict(rows)
    assert texts_read == {"t5": [], "sentence": []}
    full = replace(cascaded._model, cascade=None).predict(rows)
    np.testing.assert_allclose(found.logits, full.logits, atol=1e-3)
    assert (found.unfamiliar == full.unfamiliar).all()


def test_no_early_stage_answers_a_row_of_another_sort(cascaded):
    strange = [(f"{n} {7 * n} 15 16 good",) for n in range(30)]
    full = replace(cascaded._model, cascade=None).predict(strange)
    assert full.unfamiliar.all()
    assert cascaded._model.predict(strange).unfamiliar.all()


def test_a_model_with_no_t5_has_early_stages_unless_its_method_is_encoder(
    encoder, checkpoint, word_model, monkeypatch
):
    assert encoder().fit(TEXTS, LABELS, pool=POOL)._model.cascade is None
    monkeypatch.setattr("autoseq._training.auto.networks._t5_helps", lambda *_: False)
    model = AutoSeqClassifier(model=checkpoint, sentence_model=word_model)
    model = model.fit(TEXTS, LABELS, pool=POOL)._model
    assert all(stage.gate for stage in model.cascade.stages)
    rows = [(text,) for text in NEW]
    wanted = [plain_logits(model, row)[0] for row in rows]
    np.testing.assert_allclose(model.predict(rows).logits, wanted, atol=1e-3)


def test_hashed_words_ignore_case_spacing_and_the_rows_beside_them():
    alone = hashed_words([("Where is  my CARD?",)])
    np.testing.assert_array_equal(alone[0], hashed_words([("",), ("where is my card ?",)])[1])
    # Saved heads depend on the hashes, so they must never change.
    assert np.flatnonzero(hashed_words([("né",)])).tolist() == [831, 1340, 1458, 1856]


def test_a_word_of_one_row_leaves_no_trace_in_what_the_words_stage_learns_from():
    first, second = (
        hashed_words([(text,) for text in [*POOL, f"it was good {pin}"]], ROWS_A_TERM)
        for pin in ("4821", "9035")
    )
    np.testing.assert_array_equal(first, second)


def test_a_rows_answer_does_not_depend_on_its_neighbours(cascaded, tmp_path):
    cascaded.save(tmp_path / "m")
    model = load(tmp_path / "m")
    alone = np.vstack([model.predict_proba([text]) for text in NEW[:40]])
    np.testing.assert_allclose(alone, model.predict_proba([*NEW, "it " * 99])[:40], atol=1e-4)


def test_turned_off_it_leaves_the_same_full_model(cascaded, checkpoint, word_model, tmp_path):
    plain = AutoSeqClassifier(model=checkpoint, sentence_model=word_model, cascade=False)
    plain.fit(TEXTS, LABELS, pool=POOL).save(tmp_path / "m")
    assert load(tmp_path / "m").cascade is False
    full = replace(cascaded._model, cascade=None).predict([(text,) for text in NEW])
    np.testing.assert_allclose(plain.predict_proba(NEW), full.probabilities, atol=1e-3)
    assert not np.allclose(plain._model.held_out.logits, cascaded._model.held_out.logits, atol=0.01)


def test_an_export_has_the_cascade(cascaded, tmp_path):
    assert cascaded.export(tmp_path / "onnx", check=NEW)["largest_difference"] < 1e-4
    assert len(load(tmp_path / "onnx")._model.cascade.stages) == len(cascaded._model.cascade.stages)


@may_guess
def test_the_first_stage_carries_no_label_back_to_its_own_row(tiny, monkeypatch):
    """The labels are noise, and the pool holds near copies of the labelled rows."""
    dice = random.Random(0)
    texts = [" ".join("".join(dice.choices("abcdefgh", k=4)) for _ in range(3)) for _ in range(60)]
    pool = [f"{text} {word}" for text in texts for word in ("it", "was", "the", "cat")]
    monkeypatch.setattr(Job, "recipe", Recipe(cascade_loss=9, most_escalated=1, most_novel_share=1))
    model = tiny().fit(texts, ["red", "blue"] * 30, pool=pool)
    assert model._model.cascade
    full = replace(model._model, cascade=None).predict([(text,) for text in texts])
    assert np.mean(np.array(full.answers()) == ["red", "blue"] * 30) > 0.65
    held = model._model.held_out
    assert np.mean(held.logits.argmax(1) == held.labels) < 0.65


def test_several_labels_a_row_get_a_cascade_too(tiny, word_model):
    sets = [[word for word in ("good", "bad") if text.count(word) > 1] for text in ROWS]
    model = tiny(sentence_model=word_model).fit(TEXTS, sets[:40], pool=POOL)._model
    rows = [(text,) for text in NEW]
    found, full = model.predict(rows), replace(model, cascade=None).predict(rows)
    assert model.cascade.escalated < 0.7
    assert np.mean(found.decisions() == full.decisions()) > 0.95


@pytest.mark.parametrize("flags", [[], ["--no-cascade"]])
def test_fill_spares_t5_unless_told_not_to(
    cli, table, checkpoint, word_model, tmp_path, texts_read, flags
):
    rows, truth = mixed_rows(640, 0)
    path = table("t.csv", text=rows, label=truth[:40] + [None] * 600)
    models = ["--model", checkpoint, "--sentence-model", word_model, "--preset", "fast"]
    code, _, err = cli("fill", path, "-o", tmp_path / "out.csv", *models, "--json", *flags)
    assert code == 0, err
    assert (len(texts_read["t5"]) == 640) if flags else (340 <= len(texts_read["t5"]) < 500)
    filled = [row["label"] for row in records((tmp_path / "out.csv").read_text("utf-8-sig"))]
    assert np.mean(np.array(filled) == truth) > 0.75
