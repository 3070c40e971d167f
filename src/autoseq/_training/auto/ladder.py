"""Teaching a cascade's stages from the full model's answers on the pool."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from autoseq._data.examples import Text
from autoseq._learning.evidence import Heads
from autoseq._learning.first_stage import doubt_limits
from autoseq._learning.ridge import Ridge
from autoseq._model.backbone import unit_length
from autoseq._model.cascade import Blend, Cascade, FullAnswer, Stage, handover_bands
from autoseq._model.heads import Linear, LinearHead
from autoseq._model.novelty import NoveltyDetector
from autoseq._model.pieces import Pieces
from autoseq._model.words import WORDS, hashed_words
from autoseq._training.auto.cascade import has_early_stages, quick_readers, wants_cascade
from autoseq._training.auto.lesson import Lesson
from autoseq._training.auto.plan import RowFeatures
from autoseq._training.auto.rows import ReadRows
from autoseq._training.auto.tuned import Tuned
from autoseq._training.job import Job

Key = tuple[str, str]

# The stage of words learns only from terms that this many rows share, so that no word of a single
# row leaves a trace in its weights.
ROWS_A_TERM = 8
# The F1 that each class may lose at an early stage, as a part of what it may lose at the last.
EARLY_LOSS = 0.25
# An early stage is not worth its mistakes unless it answers this share of the rows.
LEAST_ANSWERED = 0.1
# Its gate passes on this share of the pool by each of two signs that a row may be novel.
GATED_SHARE = 0.15


def with_cascade(
    job: Job,
    read: ReadRows,
    lesson: Lesson,
    tuned: Tuned | None,
    novelty: NoveltyDetector | None,
) -> tuple[Lesson, Cascade | None, np.ndarray]:
    """Return the lesson with its held-out rows put through the cascade, if one pays, and that.

    The third value is the pool's logits as new rows would get them.
    """
    teaching = _Teaching(job, read, lesson, tuned, novelty)
    pool_rows = len(read.pool_texts)
    without = lesson, None, teaching.full[:pool_rows]
    if not wants_cascade(job, read.plan, pool_rows):
        return without
    # The labelled rows join the pool's, since they hold classes that the pool may lack.
    blend, stages = Blend(*teaching.full.shape), list[Stage]()
    for rung in _rungs(job, read, tuned):
        stage, logits, passed_on = teaching.stage(rung, blend.open > 0)
        answered = np.mean(blend.open[:pool_rows] * (1 - passed_on[:pool_rows]))
        if answered >= (LEAST_ANSWERED if rung.is_early else 0):
            stages.append(stage)
            blend.add(np.arange(len(logits)), logits, passed_on)
    escalated = float(np.mean(blend.open[:pool_rows] > 0))
    if escalated > job.recipe.most_escalated:
        return without
    blend.add(np.arange(len(blend.open)), teaching.full)
    held_out = replace(lesson.held_out, logits=blend.logits[pool_rows:].astype(np.float32))
    cascade = Cascade(tuple(stages), round(escalated, 4), teaching.full_answers())
    return replace(lesson, held_out=held_out), cascade, blend.logits[:pool_rows]


@dataclass(frozen=True)
class _Rung:
    """The features that one stage may read."""

    is_early: bool
    # The pool's, as the stage learns from them.
    taught: Mapping[Key, np.ndarray]
    # The pool's and the labelled rows', as it will see them.
    pool: Mapping[Key, np.ndarray]
    labelled: Mapping[Key, np.ndarray]


def _rungs(job: Job, read: ReadRows, tuned: Tuned | None) -> Iterator[_Rung]:
    def on(keys: list[Key], is_early: bool) -> _Rung:
        pool = {key: read.pool[key] for key in keys}
        return _Rung(is_early, pool, pool, {key: read.labelled[key] for key in keys})

    plan = read.plan
    # A tuned encoder is there for accuracy, and an early stage would answer without it.
    if has_early_stages(job) and not tuned:
        texts = read.pool_texts, [job.rows.texts[row] for row in read.rows]
        taught = hashed_words(read.pool_texts, ROWS_A_TERM)
        yield _Rung(True, *({(WORDS, WORDS): rows} for rows in (taught, *map(hashed_words, texts))))
        if early := plan.readers[plan.lead].backbone.early_features:
            yield on([(plan.lead, feature) for feature in early], is_early=True)
    if len(quick := quick_readers(job, plan)) < len(plan.readers):
        yield on([key for key in read.pool if key[0] in quick], is_early=False)


class _Teaching:
    """The full model's answers. Its arrays have the pool's rows, and then the held-out ones."""

    def __init__(
        self,
        job: Job,
        read: ReadRows,
        lesson: Lesson,
        tuned: Tuned | None,
        novelty: NoveltyDetector | None,
    ) -> None:
        self._job, self._read, self._lesson = job, read, lesson
        self._tuned, self._novelty = tuned, novelty
        self._taught = self._evidence(lesson.ensemble.heads, read.pool)
        # A tuned encoder's head is part of the last stage too, so that stage need not learn it.
        rows = len(read.pool_texts) + len(lesson.held_out)
        self._shared = np.tile(lesson.ensemble.log_prior, (rows, 1))
        self._shared += np.vstack([tuned.pool_logits, tuned.held_out_logits]) if tuned else 0
        pool = self._shared[: len(self._taught)] + self._taught
        self.full = np.vstack([pool, lesson.held_out.logits])

    def stage(self, rung: _Rung, reached: np.ndarray) -> tuple[Stage, np.ndarray, np.ndarray]:
        """Return the stage, its logits for rows that did not teach it, and their escalation."""
        task, keys = self._lesson.ensemble.task, {" ".join(key): key for key in rung.taught}
        ridge = Ridge({name: rung.taught[key] for name, key in keys.items()})
        ridge.choose_penalty(self._taught)
        heads = {name: head.on(*keys[name]) for name, head in ridge.fit(self._taught).items()}
        on_pool = ridge.left_out(self._taught) + _untaught_part(heads, rung)
        logits = self._shared + np.vstack([on_pool, self._held_out(ridge, rung, keys)])

        gate, outputs = self._gate(ridge, rung) if rung.is_early else (None, None)
        may_answer = reached if outputs is None else reached & (outputs.min(1) >= 0)
        loss = self._job.recipe.cascade_loss * (EARLY_LOSS if rung.is_early else 1)
        limits = doubt_limits(task, logits, self.full, loss, may_answer).astype(np.float32)
        if self._tuned:
            heads[self._tuned.head.backbone] = self._tuned.head
        share = round(float(reached[: len(on_pool)].mean()), 4)
        stage = Stage(heads, limits, handover_bands(limits), share, gate)
        return stage, logits, stage.escalation(task, logits, outputs)

    def full_answers(self) -> dict[Text, FullAnswer]:
        """For the pool's texts and, where those are long, for their pieces."""
        read, prior = self._read, self._lesson.ensemble.log_prior
        pieces = read.reader.pieces(read.pool_texts)
        is_whole = np.bincount(pieces.rows, minlength=len(read.pool_texts)) == 1
        margins = self._margins(read.pool)
        answers = {
            read.pool_texts[row]: FullAnswer(self.full[row] - prior, float(margins[row]))
            for row in np.flatnonzero(is_whole)
        }
        return answers if self._tuned else answers | self._answers_to(pieces, ~is_whole)

    def _answers_to(self, pieces: Pieces, rows: np.ndarray) -> dict[Text, FullAnswer]:
        texts = pieces.keeping(rows[pieces.rows]).texts
        features = self._read.reader.features(texts)  # from the cache
        evidence, margins = self._evidence(self._lesson.heads, features), self._margins(features)
        return dict(zip(texts, map(FullAnswer, evidence, margins.tolist()), strict=True))

    def _evidence(self, heads: Mapping[str, Linear], features: RowFeatures) -> np.ndarray:
        reads = {name: (head.backbone, head.feature) for name, head in self._lesson.heads.items()}
        return np.sum([head(features[reads[name]]) for name, head in heads.items()], 0)

    def _margins(self, features: RowFeatures) -> np.ndarray:
        vectors = features[self._read.plan.lead, "sentence"]
        if self._novelty is None:
            return np.zeros(len(vectors))
        return self._novelty.margins(vectors, self._lesson.heads)

    def _held_out(self, ridge: Ridge, rung: _Rung, keys: Mapping[str, Key]) -> np.ndarray:
        """Each fold's stage learns from that fold's model, so no label reaches its own row."""
        folds, logits = self._lesson.folds, np.zeros(self._lesson.held_out.logits.shape)
        fold_heads: list[Heads] = self._lesson.ensemble.fold_heads
        for heads, (_, left_out) in zip(fold_heads, folds.splits(), strict=True):
            rows = np.array(folds.validation)[left_out]
            for name, head in ridge.fit(self._evidence(heads, self._read.pool)).items():
                logits[left_out] += head(rung.labelled[keys[name]][rows])
        return logits

    def _gate(self, ridge: Ridge, rung: _Rung) -> tuple[LinearHead, np.ndarray]:
        """Return a gate, and its outputs for rows that it did not learn from.

        One output is a row's likeness to the pool as a whole, which finds text of another sort. The
        other is a regression onto the novelty margins, which finds the pool's own odd rows.
        """
        ((key, taught),) = rung.taught.items()
        margins = self._margins(self._read.pool)[:, None]
        (regression,) = ridge.fit(margins).values()
        direction = unit_length(taught.mean(0, keepdims=True))
        weight = np.vstack([direction, regression.weight])
        gate = Linear(weight, np.append(0, regression.bias)).on(*key)
        on_pool = np.hstack([taught @ direction.T, ridge.left_out(margins)])
        on_pool += _untaught_part({"": gate}, rung)
        floors = np.quantile(on_pool, GATED_SHARE, axis=0)
        scales = 1 / np.maximum(on_pool.std(0), 1e-6)
        held_out = gate(rung.labelled[key][self._lesson.folds.validation])
        scaled = Linear(weight * scales[:, None], (gate.bias - floors) * scales)
        return scaled.on(*key), (np.vstack([on_pool, held_out]) - floors) * scales


def _untaught_part(heads: Mapping[str, LinearHead], rung: _Rung) -> np.ndarray:
    """What the pool's rare terms add to the heads' outputs, by sharing buckets with common ones."""
    keys = [(head.backbone, head.feature) for head in heads.values()]
    pairs = zip(keys, heads.values(), strict=True)
    return np.sum([(rung.pool[key] - rung.taught[key]) @ head.weight.T for key, head in pairs], 0)
