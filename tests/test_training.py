"""Fine-tuning, and the paper's methods around it."""

from collections import Counter
from dataclasses import replace
from itertools import islice, product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from autoseq import AutoSeqError, AutoSeqWarning
from autoseq._backbones.t5.checkpoint import from_transformers
from autoseq._backbones.t5.scoring import score_encoded
from autoseq._core.progress import ignore
from autoseq._data.examples import Fields, training_examples
from autoseq._paper import paper_tuning
from autoseq._paper.holdout import hold_out
from autoseq._paper.lesson import PhraseLesson
from autoseq._paper.training.batches import balanced_batches
from autoseq._paper.training.loop import Optimiser
from autoseq._paper.training.lora import Lora
from autoseq._paper.training.losses import contrast_loss, token_loss
from autoseq._paper.training.t5_student import T5Student
from autoseq._paper.validation import Marks, calibrating_weight, choose
from autoseq._trust.estimate import estimate_accuracy
from tiny import CPU, LABELS, TEXTS, plain_score, plain_scores, save_checkpoint, tiny_t5

ROWS = [[5, 6, 7, 1], [*range(4, 30), 1], [4, 1]]
TARGETS = [(5, 6, 1), (5, 1), (7, 8, 9, 1)]
CLASSES = [2, 0, 2]


def test_the_losses_equal_their_definitions(family):
    model = tiny_t5(family)
    encoder = T5Student(from_transformers(model, CPU), ROWS, 1)
    scores = plain_scores(model, ROWS, TARGETS)
    own, lengths = scores[range(3), CLASSES], torch.tensor([len(TARGETS[c]) for c in CLASSES])
    paper = token_loss(encoder, CLASSES, TARGETS)([0, 1, 2])
    torch.testing.assert_close(paper, -own.sum() / 3)
    expected = -(own / lengths + own - scores.logsumexp(1)).sum()
    torch.testing.assert_close(contrast_loss(encoder, CLASSES, [TARGETS], 0)([0, 1, 2]), expected)


def test_one_tree_scores_each_mapping_as_if_alone(family):
    model, mappings = tiny_t5(family), [TARGETS[:2], TARGETS[:0:-1]]
    rows = training_examples(Fields.unnamed(1), [("x",)] * 3, [0, 1, 1])
    lesson = PhraseLesson(T5Student(from_transformers(model, CPU), ROWS, 1), rows, mappings)
    scores = [marks.scores for marks in lesson.mark([2, 0], [0, 1], ignore)]
    expected = [plain_scores(model, [ROWS[2], ROWS[0]], mapping) for mapping in mappings]
    np.testing.assert_allclose(scores, np.stack(expected), atol=1e-4)


@pytest.mark.parametrize(("budget", "passes"), [(2**30, 1), (1, 2)])
def test_frozen_layers_run_once_a_row_if_memory_allows(budget, passes):
    network, calls = from_transformers(tiny_t5("flan"), replace(CPU, memory_budget=budget)), []
    expected = network.encode(ROWS[::-1]).states
    network.encoder[0].register_forward_hook(lambda *_: calls.append(1))
    encoder = T5Student(network, ROWS, 1)
    encoder.encode([0, 1, 2, 0])
    torch.testing.assert_close(encoder.encode([2, 1, 0]).states, expected)
    assert len(calls) == passes


def test_merged_corrections_score_as_the_unmerged_did(family):
    network = from_transformers(tiny_t5(family), CPU)
    encoder, lora = T5Student(network, ROWS, 1), Lora(network, 1, 0)
    before = score_encoded(network, network.encode(ROWS), TARGETS)
    optimiser, state = Optimiser(lora.parameters(), encoder, 0), torch.get_rng_state()
    for _ in range(5):
        optimiser.step(token_loss(encoder, CLASSES, TARGETS), [0, 1, 2], 0.01)
    assert torch.equal(torch.get_rng_state(), state)
    tuned = score_encoded(network, network.encode(ROWS), TARGETS)
    assert (tuned > before)[range(3), CLASSES].all()
    lora.finish()
    torch.testing.assert_close(
        score_encoded(network, network.encode(ROWS), TARGETS), tuned, atol=1e-4, rtol=0
    )


def test_a_batch_in_parts_has_the_whole_batchs_loss():
    model = tiny_t5("flan")
    model.config.dropout_rate = 0.0
    network = from_transformers(model, replace(CPU, batch_tokens=16))
    encoder = T5Student(network, ROWS, 0)
    optimiser = Optimiser(Lora(network, 0, 0).parameters(), encoder, 0)
    loss = optimiser.step(token_loss(encoder, CLASSES, TARGETS), [0, 1, 2], 0)
    own = [TARGETS[label] for label in CLASSES]
    total = sum(
        plain_score(model, row, target).item() for row, target in zip(ROWS, own, strict=True)
    )
    assert loss == pytest.approx(-total / 9, abs=1e-4)


def test_a_non_finite_loss_stops_training():
    network = from_transformers(tiny_t5("flan"), CPU)
    encoder = T5Student(network, ROWS, 0)
    optimiser = Optimiser(Lora(network, 0, 0).parameters(), encoder, 0)
    with pytest.raises(AutoSeqError, match="diverged"):
        optimiser.step(
            lambda batch: token_loss(encoder, CLASSES, TARGETS)(batch) * torch.inf, [0], 1
        )


def test_balanced_batches_give_a_lone_row_its_turns():
    labels = [0] * 50 + [1]
    drawn = [
        row for batch in islice(balanced_batches(range(51), labels, 4, 0), 10) for row in batch
    ]
    assert Counter(labels[row] for row in drawn) == {0: 20, 1: 20}
    assert len(set(drawn)) == 21


@given(st.lists(st.integers(0, 4), min_size=2).filter(lambda labels: len(set(labels)) > 1))
def test_held_out_rows_never_train_the_choice_and_always_the_final_model(labels):
    split = hold_out(labels, len(labels), 0, every_dev_row=False)
    assert sorted(split.train + split.dev) == split.final == list(range(len(labels)))
    assert {labels[row] for row in split.train} == set(labels)
    assert {labels[row] for row in split.dev} == {c for c in labels if labels.count(c) > 1}
    assert hold_out(labels * 2, len(labels), 0, every_dev_row=True).final == split.final


def trials(margins):
    return [Marks(None, row > 0, np.logaddexp(0, -row)) for row in np.array(margins)]


def test_ties_in_accuracy_go_to_the_lower_loss():
    assert choose(trials([[9, 9, -1], [1, 1, 1], [2, 2, 2]]))[0] == 2


def test_a_row_does_not_choose_the_trial_that_judges_it():
    assert not choose(trials([[1, -1], [-1, 1]]))[1].any()


def test_calibration_finds_a_known_temperature():
    dice = np.random.default_rng(0)
    logits = dice.normal(0, 2, (4000, 3))
    labels = (logits + dice.gumbel(size=logits.shape)).argmax(1)
    assert calibrating_weight(4 * logits, np.eye(3)[labels]) == pytest.approx(0.25, abs=0.02)


def test_the_estimate_is_a_wilson_interval_at_the_populations_shares():
    right = np.array([True] * 16 + [False] * 4)
    expected = {"accuracy": 0.8, "low": 0.6216, "high": 0.9069}
    assert estimate_accuracy(right, np.array([0, 1] * 10), [1, 1]) == pytest.approx(
        expected, abs=1e-3
    )
    assert estimate_accuracy(right, np.array([0] * 16 + [1] * 4), [1, 1])["accuracy"] == 0.5


@pytest.mark.parametrize("method", ["autoseq", "autoword", "finetune"])
def test_each_method_learns_a_simple_task(tiny, method):
    model = tiny(method=method, preset="balanced").fit(TEXTS, LABELS)
    assert model.score(TEXTS, LABELS) == 1
    if method == "autoword":
        assert [len(phrase.tokens) for phrase in model._model.phrases] == [1, 1]


def test_a_phrase_and_its_own_extension_can_both_win(tiny):
    phrases = {"good": "good", "bad": "good enough"}
    model = tiny(method="manual", preset="balanced", phrases=phrases).fit(TEXTS, LABELS)
    assert model.predict(TEXTS).tolist() == LABELS


def test_another_model_can_do_the_search(tiny, tmp_path):
    searcher = save_checkpoint(tmp_path, "original", seed=1)
    found = [tiny(method="autoseq", search_model=s).fit(TEXTS, LABELS) for s in (None, searcher)]
    assert found[0].phrases_ != found[1].phrases_


@pytest.mark.parametrize("has_dev", [True, False])
def test_the_paper_preset_runs_appendix_b(tiny, checkpoint, monkeypatch, has_dev):
    assert (paper_tuning.STEPS, paper_tuning.CHECK_EVERY) == (1000, 100)
    monkeypatch.setattr(paper_tuning, "STEPS", 4)
    monkeypatch.setattr(paper_tuning, "CHECK_EVERY", 2)
    steps, step = [], Optimiser.step

    def recorded(optimiser, loss, batch, rate):
        steps.append((len(batch), pytest.approx(rate)))
        return step(optimiser, loss, batch, rate)

    monkeypatch.setattr(Optimiser, "step", recorded)
    model = tiny(method="autoseq", preset="paper", search_model=checkpoint)
    with pytest.warns(AutoSeqWarning, match=f"{116 if has_dev else 120} training steps: expect"):
        model.fit(TEXTS, LABELS, dev=(TEXTS[:4], LABELS[:4]) if has_dev else None)
    runs = [(8, 6e-5)] * 20 + list(product((2, 4, 8), (2e-5, 6e-5, 9e-5)))
    assert steps[4:120:4] == runs
    assert [rate for _, rate in steps[4:8]] == [6e-5, 4.5e-5, 3e-5, 1.5e-5]
    assert (len(steps) > 120) != has_dev
