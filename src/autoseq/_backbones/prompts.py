"""A prompt in a model folder, for the backbones that fill in a template."""

from collections.abc import Sequence
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from autoseq._backbones.text.masked import MaskedPrompt, MaskedVocabulary
from autoseq._backbones.text.prompt import Phrase, Prompt, as_typed
from autoseq._backbones.text.template import Template
from autoseq._backbones.text.vocabulary import Vocabulary
from autoseq._data.examples import Text
from autoseq._model.backbone import Coverage, Files

TOKENIZER = "tokenizer.json"


def prompt_coverage(prompt: Prompt, texts: Sequence[Text]) -> list[Coverage]:
    template, is_plain = prompt.template, prompt.vocabulary.plain_text.fullmatch
    wording = [
        part for part in (*template.before, *(template.after or ())) if isinstance(part, str)
    ]
    # In bytes, of which each is at most a token. Each part may add a word start, or a mask.
    room = prompt.max_tokens - sum(len(part.encode()) + 1 for part in wording) - 4

    def coverage(text: Text) -> Coverage:
        fields = [as_typed(field) for field in text]
        if sum(len(fields[f]) + 1 for f in template.fields) <= room and all(map(is_plain, fields)):
            return Coverage(shortened=False, unknown_share=0.0)
        row = prompt.encode(text)
        return Coverage(row.shortened, row.unknown_share)

    return [coverage(text) for text in texts]


def prompt_recipe(prompt: Prompt, phrases: Sequence[Phrase], feature: str) -> tuple[object, ...]:
    targets = [phrase.tokens for phrase in phrases] if feature == "phrases" else None
    return feature, astuple(prompt.template), prompt.max_tokens, targets


def save_prompt(prompt: Prompt, phrases: Sequence[Phrase], folder: Path) -> dict[str, Any]:
    (folder / TOKENIZER).write_text(prompt.vocabulary.tokenizer.to_str(), "utf-8")
    return {
        "template": asdict(prompt.template),
        "max_tokens": prompt.max_tokens,
        "phrases": [asdict(phrase) for phrase in phrases],
    }


def load_prompt(
    files: Files, settings: dict[str, Any], masked: bool = False
) -> tuple[Prompt, list[Phrase]]:
    before, after = settings["template"]["before"], settings["template"]["after"]
    template = Template(tuple(before), None if after is None else tuple(after))
    phrases = [Phrase(entry["text"], tuple(entry["tokens"])) for entry in settings["phrases"]]
    max_tokens = int(settings["max_tokens"])
    with files.reading(TOKENIZER) as file:
        tokenizer = Tokenizer.from_file(str(file))
        if not all(0 <= token < tokenizer.get_vocab_size() for p in phrases for token in p.tokens):
            raise ValueError("a phrase has a token outside the vocabulary")
        if masked:
            return MaskedPrompt(template, MaskedVocabulary(tokenizer), max_tokens), phrases
        return Prompt(template, Vocabulary(tokenizer), max_tokens), phrases
