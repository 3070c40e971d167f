"""How every method begins, and what it records of itself."""

from dataclasses import dataclass
from os import fspath

from autoseq._data.cells import as_text
from autoseq._methods.job import Job
from autoseq._model.summary import Summary
from autoseq._t5.checkpoint import Checkpoint, load_checkpoint, load_vocabulary
from autoseq._t5.hardware import choose_hardware
from autoseq._t5.scoring import score_encoded
from autoseq._text.checks import check_training_texts, checked_phrases
from autoseq._text.instruction import open_question
from autoseq._text.prompt import Phrase, Prompt
from autoseq._text.template import Template, default_template

MODEL = "google/flan-t5-base"


@dataclass(frozen=True)
class Start:
    checkpoint: Checkpoint
    prompt: Prompt
    phrases: list[Phrase] | None


def start(job: Job, default_model: str, template: Template) -> Start:
    """Check the texts and phrases against the tokenizer, and only then fetch the weights."""
    hardware = choose_hardware(job.settings.device)
    name = fspath(job.settings.model or default_model)
    with job.progress.stage(f"Loading {name}"):
        prompt = Prompt(job.template or template, load_vocabulary(name))
        phrases = None if job.phrases is None else checked_phrases(prompt, job.phrases)
        check_training_texts(prompt, job.train.texts + (job.dev.texts if job.dev else []))
        return Start(load_checkpoint(name, hardware, prompt.vocabulary), prompt, phrases)


def natural_prompt(job: Job, checkpoint: Checkpoint) -> Prompt:
    """The user's template, the paper's, or a question for a checkpoint that cannot fill blanks."""
    if job.template is not None:
        return Prompt(job.template, checkpoint.vocabulary)
    fields = len(job.train.fields.names)
    cloze = job.settings.preset == "paper" or _fills_blanks(checkpoint)
    template = default_template(fields) if cloze else open_question(fields)
    return Prompt(template, checkpoint.vocabulary)


def _fills_blanks(checkpoint: Checkpoint) -> bool:
    """A pre-trained T5 answers a blank with its sentinel. Flan has forgotten how."""
    network = checkpoint.network
    cloze = Prompt(Template((0, " "), (" in the park.",)), checkpoint.vocabulary)
    encoded = network.encode(cloze.tokens([("The children",)]))
    return float(score_encoded(network, encoded, [cloze.opening]).exp()) > 0.5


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
