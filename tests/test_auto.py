"""The default method."""

import itertools

import numpy as np
import pytest
import torch
from autoseq._engines.sentence import load_sentence_encoder
from autoseq._methods.auto.weighing import OWN_SPREAD, PRIOR, weigh
from scipy.special import log_softmax
from transformers import BertModel

from autoseq import AutoSeqWarning, load
from autoseq._methods.auto import fit, heads
from tiny import CPU, LABELS, TEXTS, WORDS, plain_scores, rows_of, tiny_t5


@torch.no_grad()
def plain_sentence(folder, tokenizer, text):
    tokens = torch.tensor(tokenizer.tokens([(text,)]))
    return BertModel.from_pretrained(folder)(tokens).last_hidden_state[0].mean(0)


def test_the_sentence_encoder_equals_transformers(sentence_model):
    encoder, texts = load_sentence_encoder(sentence_model, CPU), ["cat", "dog " * 400, "it was red"]
    expected = torch.stack([plain_sentence(sentence_model, encoder.tokenizer, t) for t in texts])
    np.testing.assert_allclose(encoder.embed([(t,) for t in texts]), expected, atol=1e-5)


@torch.no_grad()
@pytest.mark.parametrize("classes", [3, 12])
def test_a_saved_model_predicts_as_its_formula_says(tiny, sentence_model, tmp_path, classes):
    texts, labels = rows_of([f"{letter}xxxxxxx" for letter in "abcdefghijkl"[:classes]], 3)
    tiny().fit(texts, labels).save(tmp_path / "m")
    estimator, t5 = load(tmp_path / "m"), tiny_t5("flan")
    model, blend = estimator._model, estimator._model.blend
    assert blend.shortlist == (6 if classes == 12 else None)
    for text in texts[:4]:
        row = model.prompt.encode([text]).tokens
        states = t5.encoder(torch.tensor([row])).last_hidden_state
        views = {
            "encoder": states[0].mean(0),
            "decoder": t5.decoder(torch.tensor([[0]]), encoder_hidden_states=states)[0][0, 0],
            "sentence": plain_sentence(sentence_model, model.embedder.tokenizer, text),
        }
        logits = torch.tensor(blend.log_prior)
        for name, view in views.items():
            head = blend.heads[name]
            logits += torch.tensor(head.weight @ (view / view.norm()).numpy() + head.bias)
        scores = plain_scores(t5, [row], list(map(model.prompt.target, model.phrases)))[
            0
        ] - torch.tensor(blend.centres)
        order = logits.argsort(descending=True)
        scores[order[6:]] = scores[order[:6]].min()
        expected = (logits + blend.phrase_weight * scores).softmax(0)
        np.testing.assert_allclose(estimator.predict_proba([text])[0], expected, atol=1e-4)


def test_the_phrases_take_part_and_the_shares_add_up(fitted):
    parts = fitted._model.summary.parts
    assert fitted._model.blend.phrase_weight > 0
    assert min(parts.values()) > 0
    assert sum(parts.values()) == pytest.approx(1, abs=1e-3)


def test_weights_follow_the_evidence_from_their_prior():
    dice = np.random.default_rng(0)
    labels = dice.integers(0, 3, 200)
    parts = {name: dice.normal(size=(200, 3)) for name in PRIOR}
    parts["phrases"] += 2 * np.eye(3)[labels]
    weights, loss = weigh(parts, np.zeros(3), np.eye(3)[labels])
    assert weights["phrases"] > 5 * max(weights["decoder"], weights["sentence"])

    def plain_loss(weights):
        moves = np.log([weights[name] / PRIOR[name] for name in parts])
        penalty = moves @ np.linalg.inv(1 + OWN_SPREAD**2 * np.eye(len(PRIOR))) @ moves / 2
        logits = sum(weights[name] * parts[name] for name in parts)
        return penalty - log_softmax(logits, 1)[range(200), labels].sum()

    assert loss == pytest.approx(plain_loss(weights), abs=1e-3)
    assert all(plain_loss(weights | {n: weights[n] * f}) > loss for n in parts for f in (0.9, 1.1))
    assert weigh({n: p[:0] for n, p in parts.items()}, np.zeros(3), np.zeros((0, 3)))[0] == PRIOR


def test_held_out_scores_are_kept_and_owe_nothing_to_their_own_labels(tiny, tmp_path):
    texts = [f"{n * 7919} {n}" for n in range(60)]
    model = tiny().fit(texts, ["red", "blue"] * 30)
    model.save(tmp_path / "m")
    held_out = load(tmp_path / "m")._model.held_out
    assert sorted(held_out.rows) == list(range(60))
    assert (held_out.labels == (held_out.rows + 1) % 2).all()
    accuracy = np.mean(held_out.logits.argmax(1) == held_out.labels)
    assert model.estimate_["accuracy"] == pytest.approx(accuracy, abs=1e-3)
    assert accuracy < model.score(texts, ["red", "blue"] * 30)


def test_dev_rows_judge_and_never_train(tiny, monkeypatch):
    sizes, fit_head = set(), heads.fit_head
    monkeypatch.setattr(heads, "fit_head", lambda x, y: sizes.add(len(y)) or fit_head(x, y))
    flipped = ["bad" if label == "good" else "good" for label in LABELS]
    assert tiny().fit(TEXTS, LABELS, dev=(TEXTS, flipped)).estimate_["accuracy"] < 0.5
    assert sizes == {len(TEXTS)}


@pytest.mark.parametrize(
    ("names", "anchored"),
    [(WORDS[:7], False), (WORDS[:8], True), ([f"LABEL_{n}" for n in range(8)], False)],
)
def test_many_meaningful_names_train_the_sentence_head_and_are_not_judged(tiny, names, anchored):
    texts, labels = rows_of(names, 3)
    model = tiny().fit(texts, labels)._model
    assert sorted(model.held_out.rows) == list(range(len(texts)))
    extra = model.classes if anchored else []
    view = model.embedder.embed([(text,) for text in [*texts, *extra]])
    truth = np.eye(len(names))[[model.classes.index(label) for label in [*labels, *extra]]]
    # The blend scales a head as a whole.
    ours, plain = (h.weight for h in (model.blend.heads["sentence"], heads.fit_head(view, truth)))
    np.testing.assert_allclose(ours / ours.std(), plain / plain.std(), atol=0.02)


def test_names_and_descriptions_become_phrases(tiny):
    texts, labels = rows_of(["red_cat", "BlueDog"], 4)
    assert tiny().fit(texts, labels).phrases_ == {"BlueDog": "blue dog", "red_cat": "red cat"}
    described = tiny(descriptions={"red_cat": "the good film"}).fit(texts, labels)
    assert described.phrases_ == {"BlueDog": "blue dog", "red_cat": "the good film"}


def test_meaningless_names_give_way_to_searched_phrases(tiny):
    model = tiny().fit(*rows_of([0, 1], 8))
    assert not {"0", "1"} & set(model.phrases_.values())


def test_rows_beyond_the_trial_are_learnt_too(tiny, monkeypatch):
    monkeypatch.setattr(fit, "TRIAL_ROWS", 4)
    model = tiny(preset="balanced").fit(TEXTS, LABELS)
    assert len(model._model.held_out.rows) == len(TEXTS)


@pytest.mark.parametrize(("budget", "message"), [(25, "budget allowed"), (1, "over the budget")])
def test_a_budget_takes_fewer_rows_from_every_class(tiny, monkeypatch, budget, message):
    ticks = itertools.count()
    monkeypatch.setattr("time.monotonic", lambda: next(ticks))
    texts, labels = rows_of(["good", "bad"], 400)
    with pytest.warns(AutoSeqWarning, match=message):
        model = tiny(budget=budget).fit([*texts, "7 7", "7"], [*labels, "rare", "rare"])
    held_out = model._model.held_out
    assert len(held_out.labels) < 400
    assert set(held_out.labels) == {0, 1, 2}
