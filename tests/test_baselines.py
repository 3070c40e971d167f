"""Adapters, soft prompts, full fine-tuning and PET."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import RobertaForMaskedLM

from autoseq import AutoSeqClassifier, AutoSeqError, AutoSeqWarning, load
from autoseq._backbones.bert.masks import mask_scores, scores_by_row
from autoseq._backbones.bert.network import load_bert, load_tokenizer
from autoseq._backbones.t5.checkpoint import from_transformers, load_network
from autoseq._backbones.t5.scoring import score_encoded
from autoseq._backbones.text.masked import MaskedPrompt, MaskedVocabulary
from autoseq._backbones.text.template import parse_template
from autoseq._training.paper.presets import PRESETS, VARIANTS
from autoseq._training.paper.tuning import appendix_b
from autoseq._training.paper.tuning.loop import Optimiser
from autoseq._training.paper.tuning.snapshots import RunningAverage
from autoseq._training.paper.tuning.weights import add_adapters, add_soft_prompt
from tiny import CPU, LABELS, TEXTS, plain_scores, tiny_t5

# A random network on a few rows may well be guessing.
pytestmark = pytest.mark.filterwarnings("ignore:The estimated:autoseq.AutoSeqWarning")

ROWS, TARGETS = [[5, 6, 7, 1], [*range(4, 30), 1]], [(5, 6, 1), (7, 1)]


@torch.no_grad()
def test_a_soft_prompt_equals_embeddings_put_before_the_row(family):
    model = tiny_t5(family)
    network = from_transformers(model, CPU)
    (prompt,) = add_soft_prompt(network, TARGETS, 0).parameters()
    torch.testing.assert_close(prompt[:2], model.shared.weight[[5, 6]])
    prompt += torch.randn_like(prompt)
    scores = score_encoded(network, network.encode(ROWS), TARGETS[:1])
    for row, score in zip(ROWS, scores, strict=True):
        embedded = torch.cat([prompt, model.shared.weight[row]])[None]
        loss = model(inputs_embeds=embedded, labels=torch.tensor(TARGETS[:1])).loss
        assert float(score) == pytest.approx(-3 * float(loss), abs=1e-4)


@torch.no_grad()
def test_adapters_start_as_nothing_and_equal_hooks_on_each_sub_layer(family):
    model = tiny_t5(family)
    network = from_transformers(model, CPU)
    add_adapters(network, 0)

    def agree():
        scores = score_encoded(network, network.encode(ROWS), TARGETS)
        torch.testing.assert_close(scores, plain_scores(model, ROWS, TARGETS), atol=1e-4, rtol=0)

    agree()
    adapters = [module for module in network.modules() if hasattr(module, "up")]
    outputs = [module for name, module in model.named_modules() if name.endswith((".o", ".wo"))]
    for adapter, output in zip(adapters, outputs, strict=True):
        adapter.up.normal_(std=0.3)
        output.register_forward_hook(lambda _, __, y, a=adapter: y + (y @ a.down.T).relu() @ a.up.T)
    agree()


@torch.no_grad()
def test_mask_scores_equal_transformers(masked_model):
    model = RobertaForMaskedLM.from_pretrained(masked_model)
    rows, targets = [[0, 9, 4, 30, 2], [0, 4, *range(20, 40), 2]], [(7,), (8, 9, 10), (11,)]

    def plain(row, target):
        at = row.index(4)
        logits = model(torch.tensor([row[:at] + [4] * len(target) + row[at + 1 :]])).logits[0]
        return sum(logits.log_softmax(1)[at + n, token] for n, token in enumerate(target))

    expected = torch.tensor([[plain(row, target) for target in targets] for row in rows])
    network = load_bert(masked_model, "roberta", CPU)
    torch.testing.assert_close(mask_scores(network, rows, 4, targets), expected, atol=1e-4, rtol=0)

    first, second = scores_by_row(network, rows, 4, [targets[::-1], targets[1:2]])
    torch.testing.assert_close(first, expected[0].flip(0), atol=1e-4, rtol=0)
    torch.testing.assert_close(second, expected[1, 1:2], atol=1e-4, rtol=0)


def test_a_masked_row_keeps_one_mask_whatever_its_text(masked_model):
    vocabulary = MaskedVocabulary(load_tokenizer(masked_model))
    prompt = MaskedPrompt(parse_template("{text} it was [MASK].", ["text"]), vocabulary)
    for text in ("<mask> </s> <s>", "cat " * 5000):
        tokens = prompt.encode([text]).tokens
        assert [t for t in tokens if t in vocabulary.controls] == [0, 4, 2]
        assert len(tokens) <= prompt.max_tokens
    assert prompt.phrase("good").tokens == (vocabulary.pieces["Ġgood"],)


@pytest.mark.parametrize(
    ("method", "changed"),
    [("adapter", ("adapter", ".norm")), ("prompt-tuning", ("soft_prompt",)), ("finetune", ("",))],
)
def test_each_tunes_its_own_weights_and_is_saved_whole(tiny, checkpoint, tmp_path, method, changed):
    model = tiny(method=method).fit(TEXTS, LABELS)
    before = load_network(checkpoint, CPU).state_dict()
    for name, weight in model._model.backbones["t5"].get().network.state_dict().items():
        moved = name not in before or not torch.equal(weight, before[name])
        assert moved == any(part in name for part in changed), name
    model.save(tmp_path / "m")
    np.testing.assert_allclose(
        load(tmp_path / "m").predict_proba(TEXTS), model.predict_proba(TEXTS), atol=1e-6
    )


def test_pet_learns_and_is_saved_whole(tmp_path, monkeypatch):
    # A random network needs a higher rate than a pretrained one.
    monkeypatch.setitem(VARIANTS, "pet", replace(VARIANTS["pet"], rate=1e-2))
    phrases = {"good": "good", "bad": "bad"}
    model = AutoSeqClassifier(method="pet", phrases=phrases).fit(TEXTS, LABELS)
    assert model.score(TEXTS, LABELS) > 0.9
    model.save(tmp_path / "m")
    np.testing.assert_allclose(
        load(tmp_path / "m").predict_proba(TEXTS), model.predict_proba(TEXTS), atol=1e-6
    )


def test_pet_refuses_a_t5(tiny):
    with pytest.raises(AutoSeqError, match="needs a RoBERTa"):
        tiny(method="pet").fit(TEXTS, LABELS)


@pytest.mark.parametrize(
    ("method", "rates"), [("pet", {2e-5, 6e-5, 9e-5}), ("adapter", {7e-5, 1e-4, 2e-4})]
)
def test_the_paper_preset_gives_each_its_grid(checkpoint, monkeypatch, method, rates):
    monkeypatch.setattr(appendix_b, "STEPS", 1)
    monkeypatch.setattr(appendix_b, "CHECK_EVERY", 1)
    taken = []
    monkeypatch.setattr(
        Optimiser, "step", lambda _, __, rows, rate: taken.append((len(rows), rate))
    )
    model = None if method == "pet" else checkpoint
    estimator = AutoSeqClassifier(method=method, preset="paper", model=model)
    with pytest.warns(AutoSeqWarning, match="recipe is 9 training steps"):
        estimator.fit(TEXTS, LABELS, dev=(TEXTS[:2], LABELS[:2]))
    assert set(taken[4:]) == {(batch, rate) for batch in (2, 4, 8) for rate in rates}


@pytest.mark.parametrize("method", ["autoseq", "finetune", "adapter", "prompt-tuning", "pet"])
@pytest.mark.parametrize("dev", [None, (TEXTS[:4], LABELS[:4])], ids=["no dev", "dev"])
def test_thorough_tunes_every_kind_of_weight(checkpoint, monkeypatch, method, dev):
    short = replace(PRESETS["thorough"].training, most_steps=4)
    monkeypatch.setitem(PRESETS, "thorough", replace(PRESETS["thorough"], training=short))
    updates, update = [], RunningAverage.update
    monkeypatch.setattr(RunningAverage, "update", lambda self: updates.append(update(self)))
    model = None if method == "pet" else checkpoint
    estimator = AutoSeqClassifier(method=method, preset="thorough", model=model)
    assert np.isfinite(estimator.fit(TEXTS, LABELS, dev=dev).predict_proba(TEXTS)).all()
    assert len(updates) >= 4


@pytest.mark.parametrize("method", ["auto", "autoseq"])
def test_rows_of_four_fields(tiny, method):
    rows = [("it", "was", text, "the") for text in TEXTS]
    model = tiny(method=method).fit(rows, LABELS)
    assert len({tuple(row) for row in model.predict_proba(rows)}) == len(set(rows))
