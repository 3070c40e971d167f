"""With the preset "thorough", a tuned copy of the sentence encoder may join the frozen networks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from autoseq._backbones.runtime import asks_for_gpu
from autoseq._backbones.sentence.published import is_mean_pooled_bert, open_bert_encoder
from autoseq._core.progress import ignore
from autoseq._data.examples import Text
from autoseq._learning.logistic import fit_logistic
from autoseq._learning.recipe import Recipe
from autoseq._learning.stacking import stack
from autoseq._model.backbone import Backbone
from autoseq._model.heads import Linear, LinearHead
from autoseq._model.model import CheckpointId
from autoseq._model.pieces import Pieces, Splitter
from autoseq._training.auto.lesson import Lesson
from autoseq._training.auto.plan import Plan
from autoseq._training.job import Job

if TYPE_CHECKING:
    from autoseq._backbones.sentence.bert import BertSentenceEncoder

NAME = "tuned"


@dataclass(frozen=True)
class Tuned:
    encoder: Backbone
    source: CheckpointId
    # The head and both sets of logits are scaled by its weight, and hold no prior.
    head: LinearHead
    held_out_logits: np.ndarray
    pool_logits: np.ndarray
    # Its part in the answers, and its time for a row as a share of the frozen encoder's.
    influence: float
    cost: float
    copy_of: str


def with_tuned_encoder(
    job: Job,
    plan: Plan,
    lesson: Lesson,
    rows: Sequence[int],
    pool: Sequence[Text],
    splitter: Splitter | None,
) -> tuple[Lesson, Tuned | None]:
    """Return the tuned encoder if held-out rows say that it helps, and the reweighted lesson.

    `rows` are the lesson's labelled rows, as indices in the job's. Their held-out logits come from
    copies that were tuned without them, on about half the rows, so the estimate leans low.
    """
    name, folds, recipe = plan.sentence_readers[-1], lesson.folds, job.recipe
    texts, targets = [job.rows.texts[row] for row in rows], job.task.targets(job.rows)[list(rows)]
    train = _affordable(folds.distinct_train, texts, recipe)
    if not (_may_tune(job, len(train)) and folds.validation):
        return lesson, None
    checkpoint = str(plan.readers[name].source.name)
    if not is_mean_pooled_bert(checkpoint):
        return lesson, None
    published = open_bert_encoder(checkpoint, job.settings.device)

    def tuned_on(train: list[int], title: str) -> tuple[Backbone, Linear]:
        encoder = published.copy(recipe.tuned_layers)
        pieces = Pieces.of([texts[row] for row in train], splitter)
        head = _tuned_head(job, encoder, pieces.texts, targets[train][pieces.rows], title)
        # It is judged as it will be served.
        return encoder if asks_for_gpu(job.settings.device) else encoder.as_graphs(int8=True), head

    def logits(encoder: Backbone, head: Linear, texts: Sequence[Text]) -> np.ndarray:
        pieces = Pieces.of(texts, splitter)
        return head(pieces.mean(encoder.read(pieces.texts, ignore)["sentence"]))

    validation, title = np.array(folds.validation), "Tuning a network"
    if folds.has_dev_rows:
        final = tuned_on(train, title)
        held = logits(*final, [texts[row] for row in validation])
    else:
        final, held = None, np.zeros(lesson.held_out.logits.shape)
        for half in (folds.fold_of_row % 2 == 0, folds.fold_of_row % 2 == 1):
            left_out = set(validation[half].tolist())
            trial = tuned_on([r for r in train if r not in left_out], "Trying whether tuning helps")
            held[half] = logits(*trial, [texts[row] for row in validation[half]])

    ensemble, truth = lesson.ensemble, lesson.held_out.targets
    prior = ensemble.log_prior - ensemble.lift
    parts = {"frozen": lesson.held_out.logits - ensemble.log_prior, NAME: held}
    priors = {"frozen": recipe.frozen_prior, NAME: recipe.tuned_prior}
    weights = stack(job.task, parts, truth, prior, priors, recipe)
    together = prior + sum(weights[part] * parts[part] for part in parts)
    before = job.task.losses(prior + parts["frozen"], truth).sum()
    if job.task.losses(together, truth).sum() > (1 - recipe.gain_for_tuning) * before:
        return lesson, None

    encoder, head = final or tuned_on(train, title)
    head = head.scaled(weights[NAME])
    moves = {part: weights[part] * parts[part].std(0).mean() for part in parts}
    with job.progress.stage("Reading the unlabelled rows with it"):
        pool_logits = logits(encoder, head, pool)
    return _reweighted(lesson, weights["frozen"], together + ensemble.lift), Tuned(
        encoder,
        plan.readers[name].source,
        head.on(NAME, "sentence"),
        weights[NAME] * held,
        pool_logits,
        influence=float(moves[NAME] / sum(moves.values())),
        cost=min(1, recipe.tuned_layers / published.network.shape.layers),
        copy_of=name,
    )


def _may_tune(job: Job, rows: int) -> bool:
    """A tuned encoder would read a pair as one text, and know nothing of a class with no rows."""
    recipe, settings = job.recipe, job.settings
    least = max(recipe.tuning_rows, recipe.tuning_rows_a_class * len(job.task.classes))
    has_time = settings.preset == "thorough" and not settings.budget
    has_every_class = bool(job.task.targets(job.train).sum(0).all())
    return rows >= least and has_time and has_every_class and len(job.train.fields.text_names) == 1


def _affordable(train: list[int], texts: Sequence[Text], recipe: Recipe) -> list[int]:
    """The first of the rows, which take the classes in turn."""
    sizes = np.cumsum(
        [len("".join(texts[row]).encode()) for row in train[: recipe.most_tuning_rows]]
    )
    return train[: int((sizes <= recipe.most_tuning_bytes).sum())]


def _tuned_head(
    job: Job, encoder: "BertSentenceEncoder", texts: list[Text], targets: np.ndarray, title: str
) -> Linear:
    """Tune the encoder in place. The head starts fitted, as a random one would spoil it."""
    from autoseq._training.encoder_tuning import tune

    task, epochs = job.task, job.recipe.tuning_epochs
    prior = task.prior_logits(task.labelled_shares(targets))
    start = fit_logistic(task, encoder.read(texts, ignore)["sentence"], targets)
    start = replace(start, bias=start.bias + prior)
    head = tune(encoder, task, texts, targets, start, job.seed, job.progress, title, epochs)
    return replace(head, bias=head.bias - prior)


def _reweighted(lesson: Lesson, weight: float, held_out_logits: np.ndarray) -> Lesson:
    ensemble = lesson.ensemble
    held = replace(lesson.held_out, logits=held_out_logits.astype(np.float32))
    ensemble = replace(
        ensemble,
        task=ensemble.task.tuned(ensemble.task.probabilities(held_out_logits), held.targets),
        heads={name: head.scaled(weight) for name, head in ensemble.heads.items()},
        fold_heads=[{n: h.scaled(weight) for n, h in fold.items()} for fold in ensemble.fold_heads],
        held_out_parts={name: weight * part for name, part in ensemble.held_out_parts.items()},
    )
    heads = {name: head.scaled(weight) for name, head in lesson.heads.items()}
    return replace(lesson, ensemble=ensemble, heads=heads, held_out=held)
