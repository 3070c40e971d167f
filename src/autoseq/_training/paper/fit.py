"""Fit any of the paper's methods: get the phrases, fine-tune on them, and assemble the model."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from autoseq._backbones.bert.masked import MaskedBackbone
from autoseq._backbones.bert.network import Bert
from autoseq._backbones.t5.backbone import T5Backbone
from autoseq._backbones.text.names import name_phrases
from autoseq._backbones.text.prompt import Phrase
from autoseq._backbones.text.template import bare_template
from autoseq._core.deferred import Deferred
from autoseq._data.examples import Text
from autoseq._data.sampling import sample
from autoseq._learning.folds import DEV_ROWS, round_robin_by_class
from autoseq._model.backbone import Backbone
from autoseq._model.heads import PhraseHead
from autoseq._model.model import CheckpointId, Model
from autoseq._model.pruning import SMALL_TREE
from autoseq._training.job import Job
from autoseq._training.paper.loading import Checkpoint, load_for, model_name
from autoseq._training.paper.presets import PRESETS, VARIANTS
from autoseq._training.paper.searching import find_phrases, search_plan
from autoseq._training.paper.steadying import steadied
from autoseq._training.paper.tuning.calibration import LATER_CONFIDENCE_GROWTH, Calibration
from autoseq._training.paper.tuning.objective import PhraseObjective, Tuned
from autoseq._training.paper.tuning.trainer import Trainer
from autoseq._training.paper.tuning.validation import Partition, ValidationResult, partition_of
from autoseq._training.record import held_out, summarise
from autoseq._training.search.phrases import SearchResult

TIMED_ROWS = 16


def fit(job: Job) -> Model:
    settings, train, rows = job.settings, job.train, job.rows
    variant, follows_paper = VARIANTS[settings.method], PRESETS[settings.preset].follows_paper
    template = None if variant.has_blank else bare_template(len(train.fields.text_names))
    loaded = load_for(job, model_name(settings), template)
    prompt = loaded.prompt
    partition = partition_of(job)
    names = loaded.phrases or name_phrases(prompt, train.classes)
    plan = search_plan(job, prompt) if loaded.phrases is None and variant.phrase_tokens else None
    trainer = Trainer(
        settings,
        loaded,
        rows=prompt.tokens(rows.texts),
        partition=partition,
        names=[name.tokens for name in names],
    )

    def objective(found: SearchResult) -> PhraseObjective:
        targets = [list(map(prompt.target, mapping)) for mapping in found.mappings]
        return PhraseObjective(trainer.trainable, rows, targets, found.more_readable, follows_paper)

    found = SearchResult(mappings=[names])
    trainer.announce(objective(found), plan.mappings if plan else 1)
    if plan:
        found = find_phrases(job, loaded, plan)
    tuned = trainer.run(objective(found), job.progress)
    calibration = _final_calibration(job, objective(found), tuned)
    model = _model_of(job, loaded, partition, found=found, tuned=tuned, calibration=calibration)
    speed = _rows_per_second(model, sample(rows.texts, TIMED_ROWS, job.seed))
    return steadied(replace(model, rows_per_second=speed), job)


def _model_of(
    job: Job,
    loaded: Checkpoint,
    partition: Partition,
    *,
    found: SearchResult,
    tuned: Tuned,
    calibration: Calibration,
) -> Model:
    phrases, log_prior = found.mappings[tuned.mapping], _log_prior(job)
    if (logits := tuned.result.logits) is None:
        raise TypeError("Only an objective with classes makes a model.")
    held = held_out(job, partition.validation, logits + log_prior)
    name = "roberta" if isinstance(loaded.network, Bert) else "t5"
    sources = {name: CheckpointId(loaded.name, loaded.revision)}
    summary = summarise(
        job,
        sources,
        job.task,
        held,
        right=tuned.right,
        parts={"phrases": 1.0},
        phrases=[phrase.text for phrase in phrases],
        length_limit=f"{loaded.prompt.max_tokens} tokens",
        candidates=found.candidates,
    )
    head = PhraseHead(
        backbone=name,
        weight=calibration.weight,
        centres=calibration.centres.astype(np.float32),
        pruned=sum(len(loaded.prompt.target(phrase)) for phrase in phrases) >= SMALL_TREE,
    )
    return Model(
        fields=job.train.fields,
        task=job.task,
        backbones={name: Deferred.of(_backbone(loaded, phrases))},
        sources=sources,
        heads={},
        log_prior=log_prior.astype(np.float32),
        summary=summary,
        held_out=held,
        phrase_head=head,
    )


def _final_calibration(job: Job, objective: PhraseObjective, tuned: Tuned) -> Calibration:
    """The validation rows' calibration, adapted if the network trained on after it was fitted."""
    calibration, plan = _calibration_of(tuned.result), PRESETS[job.settings.preset].training
    if not tuned.trained_further or plan is None:
        return calibration
    weight = calibration.weight / (
        LATER_CONFIDENCE_GROWTH if plan.averages and not job.train.span else 1
    )
    if not plan.remeasures_bias or job.phrases is None or job.train.span:
        return Calibration(weight, np.zeros_like(calibration.centres))
    # Rows that were trained on would overstate the weight, but they still show a bias.
    rows = round_robin_by_class(range(len(job.train)), job.train.labels, job.seed)[:DEV_ROWS]
    with job.progress.stage("Calibrating", len(rows)) as advance:
        (result,) = objective.validate(rows, [tuned.mapping], advance)
    return Calibration(weight, _calibration_of(result).centres)


def _calibration_of(result: ValidationResult) -> Calibration:
    if result.calibration is None:
        raise TypeError("Only an objective with classes is calibrated.")
    return result.calibration


def _log_prior(job: Job) -> np.ndarray:
    # Only the paper's batches keep the classes' shares. The others take the classes in turn.
    if PRESETS[job.settings.preset].follows_paper:
        return np.zeros(len(job.train.classes))
    return np.log(np.bincount(job.train.labels) / len(job.train))


def _backbone(loaded: Checkpoint, phrases: list[Phrase]) -> Backbone:
    if isinstance(loaded.network, Bert):
        return MaskedBackbone(loaded.network, loaded.prompt, phrases)
    return T5Backbone(loaded.network, loaded.prompt, phrases)


def _rows_per_second(model: Model, texts: Sequence[Text]) -> float:
    started = time.perf_counter()
    model.predict_quietly(texts)
    return len(texts) / (time.perf_counter() - started)
