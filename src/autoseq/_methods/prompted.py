"""The paper's methods that fine-tune T5 to say a phrase. They differ in where it comes from."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from autoseq._methods import paper_tuning
from autoseq._methods.holdout import hold_out
from autoseq._methods.job import Job
from autoseq._methods.quick_tuning import PLANS, tune_quickly
from autoseq._methods.searching import PAPER_MAPPINGS, search_plan, searched_mappings
from autoseq._methods.startup import MODEL, describe, natural_prompt, start
from autoseq._methods.validation import calibrating_weight, estimate_accuracy
from autoseq._model.blend import Blend
from autoseq._model.classifier import Classifier
from autoseq._model.summary import HeldOut
from autoseq._text.names import name_phrases
from autoseq._text.template import Template, default_template

PAPER_MODEL = "google/t5-v1_1-base"


@dataclass(frozen=True)
class Variant:
    # The longest phrase to search for. None: no search, so the user's phrases or the class names.
    phrase_tokens: int | None
    has_blank: bool = True


VARIANTS = {
    "autoseq": Variant(20),
    "autoword": Variant(1),
    "manual": Variant(None),
    "finetune": Variant(None, has_blank=False),
}


def fit_prompted(job: Job) -> Classifier:
    variant, train = VARIANTS[job.settings.method], job.train
    paper = job.settings.preset == "paper"
    fields = train.fields.names
    template = default_template(len(fields)) if variant.has_blank else _bare_template(fields)
    begun = start(job, PAPER_MODEL if paper else MODEL, template)
    if variant.has_blank:
        begun = replace(begun, prompt=natural_prompt(job, begun.checkpoint))
    prompt, network = begun.prompt, begun.checkpoint.network
    holdout = hold_out(train, job.dev, job.seed, every_dev_row=paper)
    searches = begun.phrases is None and variant.phrase_tokens is not None
    mappings = [begun.phrases or name_phrases(prompt, train.classes)]

    tuner = None
    if paper:
        rates = paper_tuning.PROMPT_RATES if variant.has_blank else paper_tuning.PLAIN_RATES
        tuner = paper_tuning.PaperTuner(job, network, prompt, holdout, rates)
        tuner.announce(PAPER_MAPPINGS if searches else 1, list(map(prompt.target, mappings[0])))
    if searches:
        plan = search_plan(job.settings.preset, len(train.classes), variant.phrase_tokens or 1)
        most = PAPER_MAPPINGS if paper else PLANS[job.settings.preset].mappings
        texts = holdout.rows.texts_by_class(holdout.train)
        mappings = searched_mappings(job, begun, texts, plan, most)
    targets = [list(map(prompt.target, mapping)) for mapping in mappings]
    tuned = tuner.tune(targets) if tuner else tune_quickly(job, network, prompt, holdout, targets)

    dev_labels = [holdout.rows.labels[row] for row in holdout.dev]
    weight = calibrating_weight(tuned.dev_scores, dev_labels)
    estimate = estimate_accuracy(tuned.dev_right, dev_labels, (job.dev or train).labels)
    log_prior = torch.tensor(tuned.log_prior, dtype=torch.float32)
    blend = Blend(weight, torch.zeros_like(log_prior), log_prior)
    logits = weight * tuned.dev_scores + tuned.log_prior
    held_out = HeldOut(logits, np.array(dev_labels, dtype=int), np.array(holdout.dev, dtype=int))
    summary = describe(job, begun.checkpoint, estimate, {"phrases": 1.0})
    phrases = mappings[tuned.mapping]
    return Classifier(
        train.fields, train.classes, prompt, phrases, network, blend, summary, held_out
    )


def _bare_template(names: tuple[str, ...]) -> Template:
    """Text to text, with a pair's fields named as in T5's own training."""
    if len(names) == 1:
        return Template((0,), None)
    parts: list[str | int] = []
    for field in range(len(names)):
        parts += [f" sentence{field + 1}: ", field]
    return Template(tuple(parts), None)
