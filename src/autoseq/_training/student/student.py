"""From a teacher and its answers on a pool to a student that runs on onnxruntime."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar

from autoseq._backbones.sentence.bert import BertSentenceEncoder
from autoseq._core.deferred import Deferred
from autoseq._core.errors import counted
from autoseq._core.hub import licence_of, revision_of
from autoseq._core.progress import Progress, ProgressCallback, ignore
from autoseq._data.examples import Text
from autoseq._learning.logistic import fit_logistic
from autoseq._model.backbone import Backbone
from autoseq._model.heads import Linear
from autoseq._model.model import CheckpointId, Model
from autoseq._model.novelty import NoveltyDetector
from autoseq._model.pieces import Pieces, Splitter, length_limit
from autoseq._model.predictions import Predictions
from autoseq._model.tasks import Task
from autoseq._training.encoder_tuning import tune
from autoseq._training.student.encoders import open_encoder
from autoseq._training.student.held_out_logits import students_held_out

# The part of the pool that the student never learns from, to measure it on.
CHECK_SHARE, MOST_CHECK_ROWS = 0.15, 300
# A true label counts as this many guesses, until the labels are this share of all the rows.
LABEL_REPEATS, MOST_LABEL_SHARE = 3, 0.5
# Pieces of long texts that it learns from, as a multiple of the rows.
MOST_PIECES_A_ROW = 2
# The teacher has already turned the strangest rows away.
TURNED_AWAY = 0.02
MOST_VECTORS = 1000
LEAST_INT8_AGREEMENT = 0.95


@dataclass(frozen=True)
class Student:
    model: Model
    # With the teacher, on rows that the student did not learn from.
    agreement: float
    # What a table of token vectors in its place would reach.
    token_table_agreement: float


def teach(
    teacher: Model,
    pool: Sequence[Text],
    answers: Predictions,
    *,
    token_table: bool,
    seed: int,
    device: str | None,
    progress: Progress,
) -> Student:
    """`pool` is distinct and in random order."""
    task, cut = teacher.task, min(MOST_CHECK_ROWS, round(CHECK_SHARE * len(pool)))
    name, encoder = open_encoder(teacher, device, progress)
    splitter = None
    if len(teacher.fields.text_names) == 1:
        splitter = Splitter.fitting(pool, encoder.max_tokens)

    labelled, truth = _labelled_rows(teacher, len(pool) - cut)
    pieces = Pieces.of([*labelled, *pool[cut:]], splitter)
    most = MOST_PIECES_A_ROW * len(pieces.cut_short)
    used = np.sort(np.random.default_rng(seed).permutation(len(pieces.texts))[:most])
    texts = [pieces.texts[index] for index in used]
    targets = np.vstack([truth, answers.probabilities[cut:]])[pieces.rows[used]]

    def with_head(encoder: Backbone, head: Linear) -> Model:
        return Model(
            fields=teacher.fields,
            task=task,
            backbones={"sentence": Deferred.of(encoder)},
            sources={"sentence": CheckpointId(name, revision_of(name))},
            heads={"sentence": head.on("sentence", "sentence")},
            log_prior=np.zeros(len(task.classes), np.float32),
            summary=teacher.summary,
            held_out=teacher.held_out,
            splitter=splitter,
            kept_rows=teacher.kept_rows,
            row_digests=teacher.digests and replace(teacher.digests, vectors=None),
        )

    table = encoder.lowest(0)
    student = with_head(table, _head_on(table, task, texts, targets, ignore))
    table_agreement = _agreement(student.predict_quietly(pool[:cut]), answers[:cut])
    if not token_table:
        # A random head's gradients would spoil the encoder.
        with progress.stage("Reading them with the student", len(texts)) as advance:
            start = _head_on(encoder, task, texts, targets, advance)
        student = with_head(encoder, tune(encoder, task, texts, targets, start, seed, progress))

    student, checked = _on_onnx(student, table if token_table else encoder, pool[:cut], progress)
    student, checked = _calibrated(student, checked, answers[:cut])
    agreement = _agreement(checked, answers[:cut])
    held = students_held_out(teacher.held_out, answers[:cut], checked)
    summary = replace(
        teacher.summary,
        method="distill",
        base_model=name,
        base_revision=revision_of(name),
        options=_options(teacher),
        estimate=task.estimate(held, teacher.summary.class_shares, teacher.summary.training_rows),
        parts={"sentence": 1.0},
        length_limit=length_limit(splitter, encoder.max_tokens),
        candidates=[],
        licences={name: licence_of(name)},
        notes=[_provenance(teacher, agreement, cut)],
        pool_rows=len(pool) - cut,
    )
    novelty = _novelty(student, pool, answers, cut) if teacher.novelty else None
    student = replace(student, summary=summary, held_out=held, novelty=novelty)
    return Student(student, agreement, table_agreement)


def _labelled_rows(teacher: Model, guesses: int) -> tuple[list[Text], np.ndarray]:
    """The teacher's training rows, repeated, if it has kept them."""
    kept, order = teacher.kept, np.random.default_rng(0).permutation(teacher.summary.training_rows)
    chosen = [row for row in order if kept and kept.texts[row]][:guesses]
    truth = np.zeros((len(chosen), len(teacher.classes)))
    if kept is None or not chosen or not teacher.task.has_classes:
        return [], truth[:0]
    for targets, row in zip(truth, chosen, strict=True):
        targets[kept.label_sets[row]] = 1
    room = MOST_LABEL_SHARE / (1 - MOST_LABEL_SHARE) * guesses
    repeats = int(np.clip(room // len(chosen), 1, LABEL_REPEATS))
    return [kept.texts[row] for row in chosen] * repeats, np.tile(truth, (repeats, 1))


def _head_on(
    encoder: Backbone, task: Task, texts: list[Text], targets: np.ndarray, advance: ProgressCallback
) -> Linear:
    head = fit_logistic(task, encoder.read(texts, advance)["sentence"], targets)
    prior = task.prior_logits(np.clip(targets.mean(0), 1e-4, 1 - 1e-4))
    return Linear(head.weight, head.bias + prior)


def _agreement(first: Predictions, second: Predictions) -> float:
    return float(first.task.agree(first.probabilities, second.probabilities).mean())


def _on_onnx(
    student: Model, encoder: BertSentenceEncoder, texts: Sequence[Text], progress: Progress
) -> tuple[Model, Predictions]:
    """In 8 bits, unless that changes too many answers. Also its predictions for these texts."""
    wanted = student.predict_quietly(texts)
    for int8 in (True, False):
        with progress.stage("Exporting it"):
            backbone = encoder.as_graphs(int8)
        exported = replace(student, backbones={"sentence": Deferred.of(backbone)}, exported=True)
        started = time.perf_counter()
        got = exported.predict_quietly(texts)
        speed = len(texts) / (time.perf_counter() - started)
        if _agreement(got, wanted) >= LEAST_INT8_AGREEMENT:
            break
    return replace(exported, rows_per_second=speed), got


def _calibrated(
    student: Model, answers: Predictions, teacher: Predictions
) -> tuple[Model, Predictions]:
    """With the temperature under which the teacher's probabilities are likeliest."""

    def loss(scale: float) -> float:
        return float(student.task.losses(scale * answers.logits, teacher.probabilities).sum())

    scale = minimize_scalar(loss, bounds=(0.2, 3), method="bounded").x
    head = student.heads["sentence"]
    weight, bias = ((scale * array).astype(np.float32) for array in (head.weight, head.bias))
    heads = {"sentence": replace(head, weight=weight, bias=bias)}
    return replace(student, heads=heads), replace(answers, logits=scale * answers.logits)


def _novelty(
    student: Model, pool: Sequence[Text], answers: Predictions, cut: int
) -> NoveltyDetector | None:
    def vectors(rows: range) -> np.ndarray:
        pieces = Pieces.of(
            [pool[row] for row in rows if not answers.unfamiliar[row]], student.splitter
        )
        return (
            student.backbones["sentence"]
            .get()
            .read(pieces.texts[:MOST_VECTORS], ignore)["sentence"]
        )

    examples, new = vectors(range(cut, len(pool))), vectors(range(cut))
    return NoveltyDetector.validated("sentence", "sentence", examples, new, TURNED_AWAY)


def _options(teacher: Model) -> dict[str, object]:
    """Those that say what the task is, and not how the teacher was made."""
    kept = ("descriptions", "class_shares", "classes", "join", "multi_label")
    return {name: value for name, value in teacher.summary.options.items() if name in kept}


def _provenance(teacher: Model, agreement: float, rows: int) -> str:
    same = "the same answer"
    if teacher.task.several_labels:
        same = "the very same labels"
    if not teacher.task.has_classes:
        same = "nearly the same value"
    return (
        f"It gives {same} as its teacher on {agreement:.0%} of {counted(rows, 'row')} that it did "
        "not learn from. Its estimate and the rows that it accepts rest on the teacher's held-out "
        "rows, with such differences counted against it."
    )
