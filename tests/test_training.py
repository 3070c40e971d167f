"""Fine-tuning, and the paper's methods around it."""

import math
import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from itertools import islice, product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from autoseq import AutoSeqError, AutoSeqWarning, load
from autoseq._backbones.pytorch.rounded import rounding_is_faster
from autoseq._backbones.t5.checkpoint import from_transformers
from autoseq._backbones.t5.scoring import score_encoded
from autoseq._core.progress import Progress, ignore
from autoseq._data.examples import Fields, known_examples
from autoseq._training.paper.presets import PRESETS, VARIANTS
from autoseq._training.paper.tuning import appendix_b
from autoseq._training.paper.tuning.calibration import (
    USUAL_WEIGHT,
    Calibration,
    calibrate,
    out_of_fold_logits,
)
from autoseq._training.paper.tuning.loop import Optimiser, balanced_batches
from autoseq._training.paper.tuning.networks import TrainableT5, rounded_steps
from autoseq._training.paper.tuning.objective import PhraseObjective, contrast_loss, token_loss
from autoseq._training.paper.tuning.quick import BATCH, Schedule, plan_schedule, tune_quickly
from autoseq._training.paper.tuning.snapshots import RECENCY, RunningAverage
from autoseq._training.paper.tuning.validation import (
    Partition,
    ValidationResult,
    choose,
    first_unless_beaten,
    first_unless_less_accurate,
    most_accurate,
    partition_rows,
    right_out_of_sample,
)
from autoseq._training.paper.tuning.weights import InPlaceWeights, Lora
from autoseq._training.search.candidates import CandidateSearch
from tiny import CPU, LABELS, TEXTS, plain_scores, save_checkpoint, tiny_t5

# A random network on a few rows may well be guessing.
pytestmark = pytest.mark.filterwarnings("ignore:The estimated:autoseq.AutoSeqWarning")

ROWS = [[5, 6, 7, 1], [*range(4, 30), 1], [4, 1]]
TARGETS = [(5, 6, 1), (5, 1), (7, 8, 9, 1)]
CLASSES = [2, 0, 2]


def test_the_losses_equal_their_definitions(family):
    model = tiny_t5(family)
    trainable = TrainableT5(from_transformers(model, CPU), ROWS, 1)
    scores = plain_scores(model, ROWS, TARGETS)
    right, lengths = scores[range(3), CLASSES], torch.tensor([len(TARGETS[c]) for c in CLASSES])
    paper = token_loss(trainable, CLASSES, TARGETS)([0, 1, 2])
    torch.testing.assert_close(paper, -right.sum() / 3)
    expected = -(right / lengths + right - scores.logsumexp(1)).sum()
    torch.testing.assert_close(contrast_loss(trainable, CLASSES, [TARGETS], 0)([0, 1, 2]), expected)


def test_one_tree_scores_each_mapping_as_if_alone(family):
    model, mappings = tiny_t5(family), [TARGETS[:2], TARGETS[:0:-1]]
    rows = known_examples(Fields.unnamed(1), [("x",)] * 3, [0, 1, 1], [0, 1])
    objective = PhraseObjective(TrainableT5(from_transformers(model, CPU), ROWS, 1), rows, mappings)
    scores = objective.scores([2, 0], [0, 1], ignore)
    expected = [plain_scores(model, [ROWS[2], ROWS[0]], mapping) for mapping in mappings]
    np.testing.assert_allclose(scores, np.stack(expected), atol=1e-4)


@pytest.mark.parametrize(("budget", "passes"), [(2**30, 1), (1, 2)])
def test_frozen_layers_run_once_a_row_if_memory_allows(budget, passes):
    network, calls = from_transformers(tiny_t5("flan"), replace(CPU, memory_budget=budget)), []
    expected = network.encode(ROWS[::-1]).states
    network.encoder[0].register_forward_hook(lambda *_: calls.append(1))
    trainable = TrainableT5(network, ROWS, 1)
    trainable.encode([0, 1, 2, 0])
    torch.testing.assert_close(trainable.encode([2, 1, 0]).states, expected)
    assert len(calls) == passes


def test_merged_corrections_score_as_the_unmerged_did(family):
    network = from_transformers(tiny_t5(family), CPU)
    trainable, lora = TrainableT5(network, ROWS, 1), Lora(network, 1, 0)
    before = score_encoded(network, network.encode(ROWS), TARGETS)
    optimiser, state = Optimiser(lora.parameters(), trainable, 0), torch.get_rng_state()
    for _ in range(5):
        optimiser.step(token_loss(trainable, CLASSES, TARGETS), [0, 1, 2], 0.01)
    assert torch.equal(torch.get_rng_state(), state)
    tuned = score_encoded(network, network.encode(ROWS), TARGETS)
    assert (tuned > before)[range(3), CLASSES].all()
    lora.finish()
    torch.testing.assert_close(
        score_encoded(network, network.encode(ROWS), TARGETS), tuned, atol=1e-4, rtol=0
    )


def test_a_batch_in_parts_has_the_whole_batchs_gradient(monkeypatch):
    model, gradients = tiny_t5("flan"), []
    model.config.dropout_rate = 0.0
    monkeypatch.setattr(torch.optim.AdamW, "zero_grad", lambda _: None)
    for batch_tokens in (16, 2048):
        network = from_transformers(model, replace(CPU, batch_tokens=batch_tokens))
        trainable, parameters = TrainableT5(network, ROWS, 0), Lora(network, 0, 0).parameters()
        loss, parts = token_loss(trainable, CLASSES, TARGETS), []
        Optimiser(parameters, trainable, 0).step(
            lambda part, loss=loss, parts=parts: parts.append(part) or loss(part), [0, 1, 2], 0
        )
        assert (len(parts) > 1) == (batch_tokens == 16)
        gradients.append([weight.grad for weight in parameters])
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=0)


def test_a_non_finite_loss_stops_training():
    network = from_transformers(tiny_t5("flan"), CPU)
    trainable = TrainableT5(network, ROWS, 0)
    optimiser = Optimiser(Lora(network, 0, 0).parameters(), trainable, 0)
    with pytest.raises(AutoSeqError, match="diverged"):
        optimiser.step(
            lambda batch: token_loss(trainable, CLASSES, TARGETS)(batch) * torch.inf, [0], 1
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
    split = partition_rows(labels, training_rows=len(labels), seed=0, every_dev_row=False)
    assert sorted(split.train + split.validation) == split.final == list(range(len(labels)))
    assert {labels[row] for row in split.train} == set(labels)
    assert {labels[row] for row in split.validation} == {c for c in labels if labels.count(c) > 1}


def test_dev_rows_validate_and_never_train():
    split = partition_rows([0, 1, 0, 1, 1], training_rows=2, seed=0, every_dev_row=True)
    assert split == Partition(train=[0, 1], validation=[2, 3, 4], final=[0, 1])


def trials(margins):
    return [ValidationResult(row > 0, np.logaddexp(0, -row)) for row in np.array(margins)]


def test_the_paper_breaks_ties_in_accuracy_by_loss():
    assert choose(trials([[9, 9, -1], [1, 1, 1], [2, 2, 2]]), most_accurate) == 2


def test_a_row_does_not_choose_the_trial_that_scores_it():
    assert not right_out_of_sample(trials([[1, -1], [-1, 1]]), most_accurate).any()


def test_only_a_clear_lead_overturns_the_first_trial():
    first, lucky, better = [1, 1, 1, -1], [1, 1, 1, 9], [3, 3, 3, -0.5]
    assert choose(trials([first, lucky]), first_unless_beaten) == 0
    assert choose(trials([first, lucky, better]), first_unless_beaten) == 2


def noisy_rows(count):
    """Logits, and classes that are drawn from them."""
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (count, 3))
    return logits, np.eye(3)[(logits + rng.gumbel(size=logits.shape)).argmax(1)]


def test_calibration_finds_a_known_temperature_and_bias():
    logits, truth = noisy_rows(4000)
    found = calibrate(4 * logits + [3, 0, -3], truth, removes_bias=True)
    assert found.weight == pytest.approx(0.25, abs=0.02)
    assert found.centres == pytest.approx([3, 0, -3], abs=0.4)


def test_the_shares_of_the_dev_rows_are_not_taken_for_a_bias():
    logits, truth = noisy_rows(6000)
    kept = (truth[:, 0] == 1) | (np.arange(6000) < 1500)
    found = calibrate(logits[kept], truth[kept], removes_bias=True)
    assert found.centres == pytest.approx([0, 0, 0], abs=0.15)


def test_a_class_with_no_dev_row_gets_no_bias():
    logits, truth = noisy_rows(60)
    kept = truth[:, 2] == 0
    assert not calibrate(logits[kept], truth[kept], removes_bias=True).centres.any()


@pytest.mark.parametrize("mistakes", [0, 3])
def test_eight_rows_move_the_temperature_only_so_far(mistakes):
    truth = np.eye(2)[[0, 1] * 4]
    scores = 4 * np.concatenate([1 - truth[:mistakes], truth[mistakes:]])
    assert 0.4 < calibrate(scores, truth, removes_bias=True).weight / USUAL_WEIGHT < 1.5


def test_a_row_has_no_part_in_its_own_calibration():
    scores, truth = noisy_rows(15)[0], np.tile(np.eye(3), (5, 1))
    by_the_others = calibrate(scores[3:], truth[3:], removes_bias=True)
    logits = out_of_fold_logits(scores, truth, removes_bias=True)
    np.testing.assert_allclose(logits[:3], by_the_others(scores[:3]))


def test_the_running_average_equals_a_weighted_mean_and_leaves_the_weights_alone():
    weight, values = torch.nn.Parameter(torch.zeros(2)), torch.arange(20.0).view(10, 2) ** 2
    average = RunningAverage([weight])
    for value in values:
        weight.data = value.clone()
        average.update()
    counts = [math.comb(step + RECENCY, RECENCY) for step in range(10)]
    with average.applied():
        assert weight.tolist() == pytest.approx(np.average(values, 0, counts))
    assert torch.equal(weight, values[-1])


class Scripted:
    """One weight, which every step raises by one, and margins that are a function of it."""

    labels = (0, 1) * 4

    def __init__(self, margins, mapping_count=1):
        self.weight = torch.nn.Parameter(torch.zeros(()))
        self.trainable = TrainableT5(from_transformers(tiny_t5("flan"), CPU), [[1]] * 8, 0)
        self.margins, self.mapping_count, self.trained = margins, mapping_count, []
        self.more_readable = {}

    def loss(self, among, seed):
        def loss(batch):
            self.trained.append((list(among), set(batch)))
            return -self.weight * len(batch)

        return loss

    def validate(self, rows, among, advance):
        return trials([[self.margins(self.weight.item(), index)] * len(rows) for index in among])

    def tuned(self, partition=None, **changes):
        usual = Schedule(20, rate=1, stops=[10, 20], averages=True, validates_untrained=True)
        return tune_quickly(
            self,
            Progress(),
            weights=InPlaceWeights([self.weight]),
            partition=partition or Partition([0, 1, 2, 3], [4, 5, 6, 7], [0, 1, 2, 3]),
            schedule=replace(usual, **changes),
            seed=0,
        )


def average_after(steps):
    """Of the scripted weight, whose warm-up costs it one step."""
    counts = [math.comb(step + RECENCY, RECENCY) for step in range(steps)]
    return pytest.approx(np.average(np.arange(steps), weights=counts), abs=0.01)


def test_a_run_that_goes_on_improving_ends_on_its_last_average():
    objective = Scripted(lambda weight, _: weight / 10)
    objective.tuned()
    assert objective.weight.item() == average_after(20)


def test_a_run_that_overfits_goes_back_to_an_earlier_average():
    objective = Scripted(lambda weight, _: 5 - abs(weight - 7) / 3)
    objective.tuned()
    assert objective.weight.item() == average_after(10)


@pytest.mark.parametrize("averages", [True, False])
def test_training_that_lowers_the_dev_accuracy_is_undone(averages):
    objective = Scripted(lambda weight, _: 1 - weight)
    tuned = objective.tuned(averages=averages, stops=[12])
    assert objective.weight.item() == 0
    assert tuned.right.all()


@pytest.mark.parametrize(
    ("rows", "spoilt", "chosen"), [(8, 1, 0), (8, 5, 1), (48, 3, 0), (48, 9, 1)]
)
def test_a_few_rows_cannot_undo_the_training(rows, spoilt, chosen):
    trained, untrained = trials([[-1] * spoilt + [1] * (rows - spoilt), [1] * rows])
    assert choose([trained, untrained], first_unless_less_accurate) == chosen


def test_rows_that_chose_the_mapping_then_train_it_alone():
    objective, every = (
        Scripted(lambda weight, index: weight + index, mapping_count=2),
        list(range(8)),
    )
    tuned = objective.tuned(Partition(every[:4], every[4:], every), stops=[12])
    assert objective.trained == [([0, 1], set(every[:4]))] * 12 + [([1], set(every))] * 8
    assert tuned.trained_further
    assert objective.weight.item() == average_after(20)


@pytest.mark.parametrize(("lead", "chosen"), [(0, 1), (1, 0)])
def test_a_more_readable_mapping_wins_unless_it_is_clearly_beaten(lead, chosen):
    objective = Scripted(lambda weight, index: weight / 10 - lead * index, mapping_count=2)
    objective.more_readable = {0: 1}
    assert objective.tuned().mapping == chosen


def steps_of(preset, method, rows, tokens=20):
    partition = Partition(list(range(rows)), [], list(range(rows)))
    plan = PRESETS[preset].training
    return plan_schedule(
        plan, VARIANTS[method], partition, row_tokens=tokens, most_steps=None
    ).steps


@pytest.mark.parametrize("method", VARIANTS)
def test_thorough_takes_at_most_a_hundredth_of_the_papers_steps_on_its_largest_split(method):
    assert steps_of("balanced", method, 96) < steps_of("thorough", method, 96) <= 290


def test_a_few_short_rows_train_for_longer_than_a_few_long_ones():
    assert [steps_of("balanced", "autoseq", 32, tokens) for tokens in (20, 200)] == [64, 32]
    assert [steps_of("balanced", "autoseq", 200, tokens) for tokens in (20, 200)] == [150, 150]


def test_full_fine_tuning_reaches_every_row_of_a_large_file():
    assert steps_of("balanced", "finetune", 50_000) * BATCH > 50_000


@pytest.mark.parametrize(("preset", "weight"), [("fast", 0.8), ("balanced", 0.5)])
def test_training_on_at_the_full_rate_softens_the_calibration(tiny, monkeypatch, preset, weight):
    found = Calibration(weight=0.8, centres=np.array([4.0, -4.0]))
    monkeypatch.setattr(
        "autoseq._training.paper.tuning.objective.calibrate", lambda *_, **__: found
    )
    monkeypatch.setattr(
        "autoseq._training.paper.tuning.quick._validates_untrained", lambda *_: False
    )
    head = tiny(method="finetune", preset=preset).fit(TEXTS, LABELS)._model.phrase_head
    assert (head.weight, head.centres.tolist()) == (pytest.approx(weight), [0, 0])


@pytest.mark.parametrize("dev", [None, (TEXTS[:4], LABELS[:4])], ids=["no dev", "dev"])
def test_the_rows_behind_the_estimate_have_no_part_in_the_search(tiny, monkeypatch, dev):
    searched, start = [], CandidateSearch.__init__

    def recorded(search, network, prompt, rows_by_class, *rest):
        searched.extend(text for rows in rows_by_class for (text,) in rows)
        start(search, network, prompt, rows_by_class, *rest)

    monkeypatch.setattr(CandidateSearch, "__init__", recorded)
    held_out = tiny(method="autoword").fit(TEXTS, LABELS, dev=dev)._model.held_out.rows
    assert len(held_out) > 0
    assert sorted(searched) == sorted(t for row, t in enumerate(TEXTS) if row not in held_out)


def test_under_fast_a_given_phrase_that_is_always_likelier_does_not_take_every_row(
    tiny, monkeypatch
):
    monkeypatch.setattr(Optimiser, "step", lambda *_: None)
    model = tiny(method="manual", phrases={"good": "good", "bad": "dog cat"}).fit(TEXTS, LABELS)
    head = model._model.phrase_head
    logits = model._model.predict([(text,) for text in TEXTS]).logits
    assert len(set((logits / head.weight + head.centres).argmax(1))) == 1
    assert len(set(logits.argmax(1))) == 2


def test_the_saved_model_takes_out_the_bias_that_the_dev_rows_showed(tiny, tmp_path, monkeypatch):
    found = Calibration(weight=0.25, centres=np.array([4.0, -4.0]))
    monkeypatch.setattr(
        "autoseq._training.paper.tuning.objective.calibrate", lambda *_, **__: found
    )
    fitted = tiny(method="finetune").fit(TEXTS, LABELS, dev=(TEXTS[:4], LABELS[:4]))
    fitted.save(tmp_path / "m")
    model, texts = load(tmp_path / "m")._model, [(text,) for text in TEXTS]
    backbone = fitted._model.backbones["t5"].get()
    targets = list(map(backbone.prompt.target, backbone.phrases))
    encoded = backbone.network.encode(backbone.prompt.tokens(texts))
    expected = found(score_encoded(backbone.network, encoded, targets).numpy()) + np.log(0.5)
    np.testing.assert_allclose(model.predict(texts).logits, expected, atol=1e-4)


@pytest.mark.parametrize("method", ["autoseq", "autoword", "finetune"])
def test_each_method_learns_a_simple_task(tiny, method):
    model = tiny(method=method, preset="balanced").fit(TEXTS, LABELS)
    assert model.score(TEXTS, LABELS) == 1
    if method == "autoword":
        assert [len(p.tokens) for p in model._model.backbones["t5"].get().phrases] == [1, 1]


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
    assert (appendix_b.STEPS, appendix_b.CHECK_EVERY) == (1000, 100)
    monkeypatch.setattr(appendix_b, "STEPS", 4)
    monkeypatch.setattr(appendix_b, "CHECK_EVERY", 2)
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


needs_bfloat16 = pytest.mark.skipif(
    not rounding_is_faster(CPU.device), reason="needs AVX-512 with bfloat16"
)


@needs_bfloat16
def test_steps_are_not_rounded_where_onednn_is_held_to_older_instructions():
    program = (
        "from autoseq._backbones.pytorch import rounded; import torch;"
        "print(rounded.rounding_is_faster(torch.device('cpu')))"
    )
    held_back = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=held_back, text=True)
    assert printed.strip() == "False"


@needs_bfloat16
@pytest.mark.parametrize("tunes", ["lora", "all"])
def test_rounded_steps_follow_the_exact_gradients_and_leave_the_scores_exact(tunes):
    network = from_transformers(tiny_t5("original"), CPU)
    weights = (
        Lora(network, 0, seed=0) if tunes == "lora" else InPlaceWeights([*network.parameters()])
    )
    parameters = weights.parameters()
    trainable = TrainableT5(network, [[5, 6, 7, 1], [8, 9, 1]], frozen_layers=0)
    targets = [[10, 11], [12, 11]]

    def gradients_and_scores():
        with torch.enable_grad(), torch.random.fork_rng():
            torch.manual_seed(0)
            network.train()
            loss = token_loss(trainable, [0, 1], targets)([0, 1])
        network.eval()
        gradients = torch.cat([g.flatten() for g in torch.autograd.grad(loss, parameters)])
        return gradients, trainable.shared_scores([0, 1], targets, ignore)

    exact, exact_scores = gradients_and_scores()
    with rounded_steps(network):
        rounded, scores = gradients_and_scores()
    assert 0 < (rounded - exact).norm() < 0.1 * exact.norm()
    assert np.array_equal(scores, exact_scores)
    assert torch.equal(gradients_and_scores()[0], exact)
