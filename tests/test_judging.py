"""The estimate is about the blank rows, whichever rows people choose to label."""

from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import softmax

from autoseq._data.examples import Check, Examples, Fields, Selection
from autoseq._model.basis import Basis
from autoseq._model.estimates import HELD_OUT_ROW_WORTH, blank_rows_share, wilson_interval
from autoseq._model.predictions import Predictions
from autoseq._model.summary import HeldOut
from autoseq._model.tasks import MultiLabel, SingleLabel
from autoseq._trust.judging import Blanks, judge
from autoseq._trust.likeness import filled_down
from autoseq._trust.review import review_of
from autoseq._trust.sampled import random_sample

TASK, ROWS = SingleLabel(["a", "b", "c"]), 600
LETTERS = list("abcdefghijklmnopqrstuvwxyz")
WORDS = ["".join(word) for word in np.random.default_rng(0).choice(LETTERS, (400, 5))]


def model_of(task, found, rows):
    summary = SimpleNamespace(class_shares=[1 / 3] * 3, training_rows=rows, basis=found.basis)
    return SimpleNamespace(task=task, classes=task.classes, held_out=found.held, summary=summary)


@dataclass
class Table:
    """Rows with a calibrated model's logits, of which some get labelled."""

    texts: list
    logits: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, seed, apart=1.3):
        rng = np.random.default_rng(seed)
        labels = rng.integers(3, size=ROWS)
        logits = apart * (apart * np.eye(3)[labels] + rng.normal(size=(ROWS, 3)))
        return cls([(" ".join(words),) for words in rng.choice(WORDS, (ROWS, 5))], logits, labels)

    @property
    def right(self):
        return self.logits.argmax(1) == self.labels

    def judged(self, given, picked=(), drawn=(), answered=()):
        """The judgement, and the blank rows' true accuracy."""
        rows = [*given, *picked, *answered]
        kinds = zip(Selection, (given, picked, answered), strict=True)
        chance = len(drawn) / (ROWS - len(given))
        examples = Examples(
            Fields(("text",)),
            [self.texts[row] for row in rows],
            TASK.classes,
            self.labels[rows].tolist(),
            selections=[selection for selection, chosen in kinds for _ in chosen],
            checks=[
                Check(self.texts[row], "x", at, chance, rows.index(row) if row in rows else None)
                for at, row in enumerate(drawn)
            ],
        )
        places, blank = np.arange(len(rows)), np.setdiff1d(range(ROWS), rows)
        held = HeldOut(self.logits[rows], TASK.targets(examples), places, places)
        blanks = Blanks([self.texts[row] for row in blank], self.logits[blank])
        return judge(TASK, held, examples, [1 / 3] * 3, blanks), self.right[blank].mean()


def fill_down(table, texts):
    table.texts[40:140], table.logits[40:140], table.labels[40:140] = texts, [9, 0, 0], 0
    return table.judged(range(140))


def answer_checks(table, keeps):
    drawn = list(range(100, 160))
    return table.judged(range(40), drawn=drawn, answered=[row for row in drawn if keeps[row]])


HABITS = {
    "random": lambda t: t.judged(range(60)),
    "copies": lambda t: fill_down(t, [("N/A",), ("n/a ",)] * 50),
    "near copies": lambda t: fill_down(t, [(f"No comment (form {n})",) for n in range(100)]),
    "ok only": lambda t: t.judged(range(40), [row for row in range(40, 90) if t.right[row]]),
    "least sure": lambda t: t.judged(
        range(40), 40 + softmax(t.logits[40:], 1).max(1).argsort()[:150]
    ),
    "surest given": lambda t: t.judged(softmax(t.logits[:120], 1).max(1).argsort()[40:]),
    "checks": lambda t: answer_checks(t, np.ones(ROWS, bool)),
    "right checks": lambda t: answer_checks(t, t.right),
    "surest checks": lambda t: answer_checks(t, softmax(t.logits, 1).max(1) > 0.75),
}


@pytest.mark.parametrize("habit", HABITS)
def test_the_range_holds_and_the_figure_is_not_biased(habit):
    runs = [HABITS[habit](Table.of(seed)) for seed in range(25)]
    stated = [[*found.estimate.values(), truth] for found, truth in runs if found.estimate]
    assert len(stated) >= (5 if habit in ("ok only", "right checks") else 25)
    value, low, high, truth = np.array(stated).T
    assert np.sum((truth < low) | (high < truth)) <= max(1, 0.16 * len(stated))
    assert abs(np.mean(value - truth)) < 0.05
    assert np.mean(high - low) < 0.55


def test_many_confirmed_guesses_give_no_figure():
    table = Table.of(0)
    found, _ = table.judged(range(40), [row for row in range(40, 340) if table.right[row]])
    assert (found.estimate, found.basis.kind) == (None, "picked")


def test_near_copies_teach_only_as_far_as_the_blank_rows_have_their_like():
    others, forms = Table.of(0).texts, [(f"No comment (form {n})",) for n in range(30)]
    texts, labels = others[:20] + forms, ["a"] * 50
    assert filled_down(texts, labels, others[20:200]) == list(range(22, 50))
    assert filled_down(texts, labels, others[20:200] + forms * 2) == []


def test_with_no_picked_row_the_range_is_wilsons():
    hits, weights = np.arange(60) < 48, np.full(60, 1 / 60)
    found = blank_rows_share(hits, np.ones(60), weights, HELD_OUT_ROW_WORTH, Basis("labels"))
    rows = 60 * HELD_OUT_ROW_WORTH
    assert found == pytest.approx((0.8, *wilson_interval(0.8 * rows, rows)))


def test_labels_unlike_the_rest_give_no_figure_until_checks_are_answered():
    table = Table.of(0)
    table.texts[:50] = [(f"About the invoice: {text}",) for (text,) in table.texts[:50]]
    found, _ = table.judged(range(50))
    assert (found.estimate, found.basis.kind, len(found.held.judged)) == (None, "unlike", 0)
    assert "fill --check 50" in found.in_words()
    review = review_of(model_of(TASK, found, 50), Predictions.of(TASK, table.logits), 0.9)
    assert (review.doubtful.all(), review.promise(0)) == (True, "")

    drawn = list(range(100, 150))
    assert "Answer the 50 open" in table.judged(range(50), drawn=drawn)[0].in_words()
    found, _ = table.judged(range(50), drawn=drawn, answered=drawn)
    assert found.estimate["accuracy"] == pytest.approx(table.right[drawn].mean(), abs=1e-4)
    assert found.in_words().endswith("Measured on 50 rows drawn at random.")


def test_picked_rows_alone_give_no_figure():
    found, _ = Table.of(0).judged([], range(200))
    assert (found.estimate, found.basis.kind) == (None, "picked")


@pytest.mark.parametrize(
    ("answered", "used", "skipped"),
    [(range(40), 40, 0), (range(25), 25, 0), (range(1, 40), 39, 1), (range(0, 40, 2), 0, 0)],
)
def test_a_draw_counts_up_to_its_last_answer_unless_many_are_skipped(answered, used, skipped):
    places = dict(zip(answered, range(40), strict=False))
    checks = [Check((str(at),), "x", at, 0.1, places.get(at)) for at in reversed(range(40))]
    examples = Examples(Fields(("text",)), [("x",)] * 40, ["a"], [0] * 40, checks=checks)
    sample = random_sample(examples)
    assert (len(sample), len(sample.skipped)) == (used, skipped)
    assert sample.unanswered == 40 - len(answered)


def test_skipped_checks_may_be_right_or_wrong():
    table, drawn = Table.of(0), list(range(100, 200))
    found, _ = table.judged([], drawn=drawn, answered=drawn[10:])
    for truth in (False, True):
        right = np.r_[[truth] * 10, table.right[drawn[10:]]]
        assert (
            found.estimate["low"]
            < right.mean() - 0.05
            < right.mean() + 0.05
            < found.estimate["high"]
        )


def test_confirming_only_right_rows_takes_the_proof_away_from_the_rest():
    table = Table.of(0, apart=4)
    table.labels[::25] = (table.labels[::25] + 1) % 3
    confirmed = [row for row in range(200, 570) if table.right[row]]
    predictions, proofs = Predictions.of(TASK, table.logits), []
    for picked in ([], confirmed):
        found, truth = table.judged(range(200), picked)
        proofs.append((review_of(model_of(TASK, found, 200), predictions, 0.9).proven, truth > 0.9))
    assert proofs == [(True, True), (False, False)]


def test_each_label_is_accepted_or_doubted_on_its_own():
    rng, task = np.random.default_rng(0), MultiLabel(["easy", "hard", "rare"], [0.5] * 3)
    logits = np.c_[rng.choice([-6, 6], 900), rng.normal(size=900), np.full(900, -6)]
    logits[::3, 1] = -6
    truth = rng.random(logits.shape) < task.probabilities(logits)
    held = HeldOut(logits[:300], truth[:300].astype(float), np.arange(300), np.arange(300))
    found = SimpleNamespace(
        held=replace(held, weights=np.full(300, 1 / 300)), basis=Basis("checks")
    )
    review = review_of(model_of(task, found, 300), Predictions.of(task, logits[300:]), 0.9)
    assert not review.labels[:, [0, 2]].any()
    assert review.labels[1::3, 1].mean() > 0.7
    assert not review.doubtful[::3].any()
    assert review.proven
    assert truth[300:][(logits[300:] > 0) & ~review.labels].mean() >= 0.9


def test_the_range_reaches_a_perfect_score_where_only_picked_rows_were_wrong():
    table = Table.of(0, apart=6)
    table.labels[30:42] = (table.labels[30:42] + 1) % 3
    drawn = list(range(30))
    found, truth = table.judged([], picked=range(30, 60), drawn=drawn, answered=drawn)
    assert truth == found.estimate["high"] == 1
    assert found.estimate["low"] < found.estimate["accuracy"] < 1
