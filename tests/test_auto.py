"""The default method, and the sentence encoder alone."""

import itertools
import random
import shutil
import time
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from scipy.special import softmax

from autoseq import AutoSeqClassifier, AutoSeqRegressor, AutoSeqWarning, load
from autoseq._backbones.sentence.published import open_bert_encoder
from autoseq._backbones.t5.published import PublishedT5
from autoseq._core.progress import ignore
from autoseq._learning import evidence
from autoseq._training import job
from autoseq._training.auto import plan, sentences
from tiny import (
    LABELS,
    TEXTS,
    WORDS,
    may_guess,
    plain_scores,
    plain_sentence,
    rows_of,
    tiny_t5,
)


def unit(vector):
    return (vector / vector.norm()).numpy()


def test_the_sentence_encoder_equals_transformers(sentence_model):
    texts = ["cat", "dog " * 400, "it was red"]
    found = open_bert_encoder(sentence_model, "cpu").read([(text,) for text in texts], ignore)
    expected = [plain_sentence(sentence_model, text) for text in texts]
    np.testing.assert_allclose(found["sentence"], expected, atol=1e-5)


@may_guess
@torch.no_grad()
def test_a_saved_model_predicts_as_its_formula_says(tiny, sentence_model, tmp_path):
    texts, labels = rows_of(WORDS[:3], 3)
    tiny(phrases={name: f"the {name}" for name in labels}).fit(texts, labels).save(tmp_path / "m")
    estimator, t5 = load(tmp_path / "m"), tiny_t5("flan")
    model = estimator._model
    backbone = model.backbones["t5"].get()
    targets = list(map(backbone.prompt.target, backbone.phrases))
    for text in ["good bad", "it was the red film", "7"]:
        row = backbone.prompt.encode([text]).tokens
        states = t5.encoder(torch.tensor([row])).last_hidden_state
        exact = {
            "encoder": unit(states[0].mean(0)),
            "decoder": unit(t5.decoder(torch.tensor([[0]]), encoder_hidden_states=states)[0][0, 0]),
            "phrases": plain_scores(t5, [row], targets)[0].numpy(),
            "sentence": plain_sentence(sentence_model, text),
        }
        read = {}
        for loaded in model.backbones.values():
            read |= loaded.get().read([(text,)], ignore)
        features = {name: read[name][0] for name in exact}
        for name, wanted in exact.items():  # to the rounding of 8 bits
            np.testing.assert_allclose(features[name], wanted, atol=0.04, rtol=0.02)
        assert {head.feature for head in model.heads.values()} == set(features)
        logits = sum(h.weight @ features[h.feature] + h.bias for h in model.heads.values())
        expected = softmax(model.log_prior + logits)
        np.testing.assert_allclose(estimator.predict_proba([text])[0], expected, atol=1e-4)


def test_each_part_is_how_far_its_head_moves_the_logits(fitted):
    model, rows = fitted._model, [(text,) for text in TEXTS]
    moves = {
        name: head(model.backbones[head.backbone].get().read(rows, ignore)[head.feature]).std(0)
        for name, head in model.heads.items()
    }
    total = sum(move.mean() for move in moves.values())
    expected = {name: move.mean() / total for name, move in moves.items()}
    assert model.summary.parts == pytest.approx(expected, abs=1e-3)


@may_guess
def test_held_out_scores_are_kept_and_give_the_estimate(tiny, tmp_path):
    texts, labels = [f"{n * 7919} {n}" for n in range(60)], ["red", "blue"] * 30
    model = tiny().fit(texts, labels)
    model.save(tmp_path / "m")
    held_out = load(tmp_path / "m")._model.held_out
    assert sorted(held_out.rows) == list(range(60))
    assert (held_out.labels == (held_out.rows + 1) % 2).all()
    accuracy = np.mean(held_out.logits.argmax(1) == held_out.labels)
    assert model.estimate_["accuracy"] == pytest.approx(accuracy, abs=1e-3)
    assert accuracy < model.score(texts, labels)


@may_guess
def test_dev_rows_validate_and_never_train(tiny, monkeypatch):
    sizes, real = set(), evidence.fit_logistic

    def watched(task, features, *rest, **more):
        sizes.add(len(features))
        return real(task, features, *rest, **more)

    monkeypatch.setattr(evidence, "fit_logistic", watched)
    flipped = ["bad" if label == "good" else "good" for label in LABELS]
    assert tiny().fit(TEXTS, LABELS, dev=(TEXTS, flipped)).estimate_["accuracy"] < 0.5
    assert sizes == {len(TEXTS)}


@may_guess
@pytest.mark.parametrize(
    ("names", "teach"), [(WORDS[:8], True), ([f"LABEL_{n}" for n in range(8)], False)]
)
def test_many_meaningful_names_tell_apart_classes_whose_rows_do_not(encoder, names, teach):
    texts = ["it was the", "was it the", "the it", "it was"] * 2 * len(names)
    model = encoder().fit(texts, np.repeat(names, 8))
    logits = model.decision_function(model.classes_)
    assert (logits.diagonal().mean() > logits.mean() + 1e-3) == teach
    assert sorted(model._model.held_out.rows) == list(range(len(texts)))


@may_guess
def test_names_and_descriptions_become_phrases(tiny):
    texts, labels = rows_of(["red_cat", "BlueDog"], 4)
    assert tiny().fit(texts, labels).phrases_ == {"BlueDog": "blue dog", "red_cat": "red cat"}
    described = tiny(descriptions={"red_cat": "the good film"}).fit(texts, labels)
    assert described.phrases_ == {"BlueDog": "blue dog", "red_cat": "the good film"}


def test_meaningless_names_give_way_to_searched_phrases_on_request(tiny, checkpoint):
    assert set(tiny().fit(*rows_of([0, 1], 8)).phrases_.values()) == {"0", "1"}
    model = tiny(search_model=checkpoint).fit(*rows_of([0, 1], 8))
    assert not {"0", "1"} & set(model.phrases_.values())


@may_guess
@pytest.mark.parametrize(("budget", "message"), [(25, "budget allowed"), (1, "over the budget")])
def test_a_budget_takes_fewer_rows_from_every_class(tiny, monkeypatch, budget, message):
    clock = SimpleNamespace(**vars(time) | {"monotonic": itertools.count().__next__})
    for module in (job, plan):
        monkeypatch.setattr(module, "time", clock)
    texts, labels = rows_of(["good", "bad"], 400)
    with pytest.warns(AutoSeqWarning, match="budget") as caught:
        model = tiny(budget=budget).fit([*texts, "7 7", "7"], [*labels, "rare", "rare"])
    assert message in " ".join(str(warning.message) for warning in caught)
    assert len(model._model.held_out) < 400
    assert set(model._model.held_out.labels) == {0, 1, 2}


def test_the_encoder_method_opens_and_saves_no_t5(monkeypatch, tmp_path):
    monkeypatch.delattr(PublishedT5, "__init__")
    AutoSeqClassifier(method="encoder").fit(TEXTS, LABELS).save(tmp_path / "m")
    assert not list((tmp_path / "m").glob("t5*"))
    assert load(tmp_path / "m").score(TEXTS, LABELS) == 1


def test_more_labels_after_the_first_rows_repeat_no_search(tiny, monkeypatch):
    texts, labels = rows_of([0, 1], 20)
    first = tiny().fit(texts[:34], labels[:34])
    monkeypatch.delattr("autoseq._training.search.candidates.CandidateSearch.run")
    assert tiny().fit(texts, labels).phrases_ == first.phrases_


def test_a_codebook_class_with_no_labels_keeps_its_rows():
    texts, labels = rows_of(["good", "bad", "enough"], 40)
    given = [label if row < 24 and label != "enough" else None for row, label in enumerate(labels)]
    model = AutoSeqClassifier(method="encoder", classes=["bad", "enough", "good"]).fit(texts, given)
    assert np.mean(model.predict(texts[2::3]) == "enough") > 0.8


@pytest.mark.parametrize("sighted", ["FEW_CLASSES_MODEL", "MANY_CLASSES_MODEL"])
def test_held_out_rows_choose_the_encoder(monkeypatch, word_model, tmp_path, sighted):
    blind = shutil.copytree(word_model, tmp_path / "blind")
    weights = load_file(blind / "model.safetensors")
    weights["embeddings.word_embeddings.weight"].zero_()
    save_file(weights, blind / "model.safetensors")
    for name in ("FEW_CLASSES_MODEL", "MANY_CLASSES_MODEL"):
        monkeypatch.setattr(sentences, name, word_model if name == sighted else str(blind))
    texts, labels = rows_of(range(8), 5)
    model = AutoSeqClassifier(method="encoder").fit(texts, labels)
    assert [source.name for source in model._model.sources.values()] == [word_model]
    assert model.score(texts, labels) > 0.9


def test_the_encoder_compares_the_texts_of_a_pair(word_model, tmp_path):
    dice = random.Random(0)
    texts = [" ".join(dice.sample(WORDS, 3)) for _ in range(120)]
    pairs = [(text, text if row % 2 else dice.choice(texts)) for row, text in enumerate(texts)]
    values = [5.0 * (first == second) for first, second in pairs]
    model = AutoSeqRegressor(method="encoder", sentence_model=word_model)
    model.fit(pairs[:32], values[:32]).save(tmp_path / "m")
    found = load(tmp_path / "m").predict(pairs[32:])
    assert found[1::2].min() > 4
    assert found[0::2].mean() < 1
