"""One refit, and all that the page learns from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from autoseq._data.examples import Text
from autoseq._model.predictions import Predictions
from autoseq._tables.cells import as_text
from autoseq._training.auto.lesson import Lesson, learn_from_features
from autoseq._training.auto.taught import with_hints_weighed_in
from autoseq._training.job import Job
from autoseq._trust import audit, picking
from autoseq._trust.judging import Blanks, Judgement, judge
from autoseq._web.label.features import TableFeatures
from autoseq._web.label.jobs import FEW_ROWS
from autoseq._web.label.labels import Labels

# Picks that are spread out, and then more for someone who labels faster than the model refits.
ROUND_ROWS, QUEUE_ROWS = 6, 100
# Unlabelled rows that take the bias out of the classes' names.
POOL_ROWS = 300
# The model is compared with one that lacks the last fifth of the labels, or at least this many.
LEAST_RECENT = 10
# A class is weak if under this share of its held-out rows are found, and fewer than of the others.
WEAK_RECALL = 0.5
# Picked rows are hard ones, so a label is doubted only where the model is this sure of another.
# With several labels a row, each is one more chance of a false alarm.
SLIP_CONFIDENCE, MULTI_LABEL_SLIP_CONFIDENCE = 0.8, 0.95


@dataclass(frozen=True)
class Advice:
    lesson: Lesson
    features: TableFeatures
    names: list[str]
    # The unlabelled rows that have been read, each with its index in `predictions`.
    indices: dict[Text, int]
    predictions: Predictions
    queue: list[Text]
    labelled: int
    judgement: Judgement
    # Labelled rows, each with what it looks like. The most doubtful come first.
    slips: dict[Text, list[str]]
    weak: list[str]
    # The share of the guesses that the latest labels changed.
    changed: float | None
    # Whether a fill would use a larger model than this one.
    is_stand_in: bool


def advise(
    job: Job, features: TableFeatures, labels: Labels, blank_rows: int, is_stand_in: bool
) -> Advice:
    """`blank_rows` counts the table's unlabelled rows, of which only some may have been read."""
    texts = [t for t in features.indices if t not in labels.known and t not in features.unreadable]
    unlabelled, pool = features.of(texts), features.of(texts[:POOL_ROWS])

    def learnt_from_first(count: int) -> Lesson:
        labelled = features.of(job.train.texts[:count])
        return learn_from_features(job, features.plan, range(count), labelled, pool, quick=True)

    count = len(job.train)
    lesson = learnt_from_first(count)
    predictions, changed = lesson.predict(unlabelled), None
    if texts and count >= 2 * LEAST_RECENT:
        before = learnt_from_first(count - max(LEAST_RECENT, count // 5)).predict(unlabelled)
        changed = float((before.decisions() != predictions.decisions()).any(1).mean())
    held_out, predictions = with_hints_weighed_in(job, lesson, texts, predictions)
    blanks = Blanks(texts, predictions.logits, blank_rows)
    return Advice(
        lesson,
        features,
        names=[as_text(label) for label in job.train.classes],
        indices={text: index for index, text in enumerate(texts)},
        predictions=predictions,
        queue=_queue(predictions, texts, features, labels),
        labelled=count,
        judgement=judge(job.task, held_out, job.rows, lesson.class_shares, blanks),
        slips=_slips(job, lesson),
        weak=_weak_classes(lesson),
        changed=changed,
        is_stand_in=is_stand_in,
    )


def _queue(
    predictions: Predictions, texts: Sequence[Text], features: TableFeatures, labels: Labels
) -> list[Text]:
    is_open = np.array([labels.is_open(text) for text in texts], dtype=bool)
    texts = [text for text in texts if labels.is_open(text)]
    doubts = predictions.task.doubt(predictions.probabilities[is_open])
    points, labelled = features.directions(texts), features.directions(list(labels.known))
    picks = picking.pick(doubts, points, labelled, ROUND_ROWS)
    return [texts[row] for row in (*picks, *np.argsort(-doubts)[:QUEUE_ROWS])]


def _slips(job: Job, lesson: Lesson) -> dict[Text, list[str]]:
    """A class's first rows look like another class for want of examples, and are no slips."""
    held, ensemble = lesson.held_out, lesson.ensemble
    is_new = (held.targets * (held.targets.sum(0) < FEW_ROWS)).any(1)
    least = MULTI_LABEL_SLIP_CONFIDENCE if job.task.several_labels else SLIP_CONFIDENCE
    doubts = audit.doubts(ensemble.task, held, ensemble.prior_shares)
    return {
        job.train.texts[held.rows[row]]: [
            as_text(label) for label in (like if isinstance(like, list) else [like])
        ]
        for row, like, confidence in doubts
        if confidence >= least and not is_new[row]
    }


def _weak_classes(lesson: Lesson) -> list[str]:
    held, task = lesson.held_out, lesson.ensemble.task
    truth = held.targets == 1
    found = (task.decisions(task.probabilities(held.logits)) & truth).sum(0)
    sizes = truth.sum(0)
    recall, usual = found / np.maximum(sizes, 1), found.sum() / max(1, sizes.sum())
    is_weak = (sizes >= FEW_ROWS) & (recall < min(WEAK_RECALL, usual))
    return [as_text(task.classes[c]) for c in np.argsort(recall) if is_weak[c]]
