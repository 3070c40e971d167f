"""How every method begins, and what it records of itself."""

from dataclasses import dataclass
from os import fspath

from autoseq._data.cells import as_text
from autoseq._methods.job import Job
from autoseq._model.summary import Summary
from autoseq._t5.checkpoint import Checkpoint, load_checkpoint, load_vocabulary
from autoseq._t5.hardware import choose_hardware
from autoseq._text.checks import check_training_texts, checked_phrases
from autoseq._text.prompt import Phrase, Prompt
from autoseq._text.template import Template

MODEL = "google/flan-t5-base"


@dataclass(frozen=True)
class Start:
    checkpoint: Checkpoint
    prompt: Prompt
    phrases: list[Phrase] | None


def start(job: Job, default_model: str, default_template: Template) -> Start:
    """Check the texts and phrases against the tokenizer, and only then fetch the weights."""
    hardware = choose_hardware(job.settings.device)
    name = fspath(job.settings.model or default_model)
    with job.progress.stage(f"Loading {name}"):
        prompt = Prompt(job.template or default_template, load_vocabulary(name))
        phrases = None if job.phrases is None else checked_phrases(prompt, job.phrases)
        check_training_texts(prompt, job.train.texts + (job.dev.texts if job.dev else []))
        return Start(load_checkpoint(name, hardware, prompt.vocabulary), prompt, phrases)


def describe(
    job: Job, checkpoint: Checkpoint, estimate: dict[str, float] | None, parts: dict[str, float]
) -> Summary:
    settings, names = job.settings, [as_text(name) for name in job.train.classes]
    options = {
        "search_model": settings.search_model and fspath(settings.search_model),
        "sentence_model": settings.sentence_model and fspath(settings.sentence_model),
        "template": settings.template,
        "phrases": job.phrases and dict(zip(names, job.phrases, strict=True)),
        "descriptions": {names[place]: text for place, text in job.descriptions.items()},
        "budget": settings.budget_seconds,
    }
    return Summary(
        method=job.settings.method,
        preset=job.settings.preset,
        seed=job.seed,
        base_model=checkpoint.name,
        base_revision=checkpoint.revision,
        options={name: value for name, value in options.items() if value},
        training_rows=len(job.train),
        estimate=estimate,
        parts=parts,
    )
