"""Load a checkpoint, with the prompt that suits it."""

from dataclasses import dataclass, replace
from os import fspath

from autoseq._backbones.bert.network import Bert, load_bert, load_tokenizer
from autoseq._backbones.pytorch.hardware import choose_hardware
from autoseq._backbones.t5.checkpoint import load_network, load_vocabulary
from autoseq._backbones.t5.network import Network
from autoseq._backbones.text.checks import check_readable, checked_phrases, warn_of_long_rows
from autoseq._backbones.text.masked import MaskedPrompt, MaskedVocabulary
from autoseq._backbones.text.prompt import Phrase, Prompt
from autoseq._backbones.text.template import Template, default_template
from autoseq._core.hub import opening, revision_of
from autoseq._training.job import Job
from autoseq._training.paper.presets import PRESETS
from autoseq._training.search.prompts import natural_prompt
from autoseq._training.settings import Settings

MODEL = "google/flan-t5-base"
MASKED_MODEL = "FacebookAI/roberta-base"


@dataclass(frozen=True)
class Checkpoint:
    name: str
    revision: str | None
    network: Network | Bert
    prompt: Prompt
    # The phrases that the user gave, in this checkpoint's tokens.
    phrases: list[Phrase] | None = None

    @property
    def t5(self) -> Network:
        if not isinstance(self.network, Network):
            raise TypeError(f"{self.name} is not a T5.")
        return self.network


def model_name(settings: Settings) -> str:
    if settings.model:
        return fspath(settings.model)
    if settings.method == "pet":
        return MASKED_MODEL
    return PRESETS[settings.preset].model or MODEL


def load_for(job: Job, name: str, template: Template | None) -> Checkpoint:
    """Load the checkpoint `name`, with the user's template, or `template`, or one that suits it.

    The rows and phrases are checked with the tokenizer first, before the weights are downloaded.
    """
    choose_hardware(job.settings.device)
    template, texts = job.template or template, job.rows.texts
    fields = len(job.train.fields.text_names)
    with job.progress.stage(f"Loading {name}"):
        prompt = load_prompt(job.settings, name, template or default_template(fields))
        phrases = None if job.phrases is None else checked_phrases(prompt, job.phrases)
        check_readable(prompt, texts)
        loaded = replace(load_checkpoint(job.settings, name, prompt), phrases=phrases)
    if template is None and isinstance(loaded.network, Network):
        loaded = replace(loaded, prompt=natural_prompt(job, loaded.network, prompt.vocabulary))
    warn_of_long_rows(loaded.prompt, texts)
    return loaded


def load_prompt(settings: Settings, name: str, template: Template) -> Prompt:
    if settings.method != "pet":
        return Prompt(template, load_vocabulary(name))
    with opening(name):
        tokenizer = load_tokenizer(name)
        if tokenizer.token_to_id("<mask>") is None:
            raise ValueError(f"the method 'pet' needs a RoBERTa, such as {MASKED_MODEL}")
        return MaskedPrompt(template, MaskedVocabulary(tokenizer))


def load_checkpoint(settings: Settings, name: str, prompt: Prompt) -> Checkpoint:
    hardware = choose_hardware(settings.device)
    if settings.method != "pet":
        network = load_network(name, hardware)
        return Checkpoint(name, revision_of(name), network, prompt)
    with opening(name):
        masked = load_bert(name, "roberta", hardware)
        masked.word_scores(masked.encode([[0]])[0])  # fails if it has no language-model head
    return Checkpoint(name, revision_of(name), masked, prompt)
