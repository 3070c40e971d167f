"""Tasks whose answer is no class: the model writes it, or picks it from the row's candidates."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from autoseq._backbones.bert.masks import filled
from autoseq._backbones.bert.network import Bert
from autoseq._backbones.text.prompt import MAX_PHRASE_TOKENS, Prompt
from autoseq._backbones.text.template import Template
from autoseq._core.progress import Progress, ProgressCallback
from autoseq._data.examples import Text
from autoseq._training.paper.loading import Checkpoint, load_checkpoint, load_prompt, model_name
from autoseq._training.paper.presets import PRESETS
from autoseq._training.paper.tuning.networks import Loss, Targets, Trainable
from autoseq._training.paper.tuning.objective import RIVALS, first_against_rest
from autoseq._training.paper.tuning.trainer import Trainer, trainable_of
from autoseq._training.paper.tuning.validation import ValidationResult, partition_rows
from autoseq._training.search.beam import beam_search
from autoseq._training.settings import Settings

BEAM, LONGEST_ANSWER = 3, 12


@dataclass(frozen=True)
class Blank:
    """A row to learn from."""

    text: Text
    answers: Sequence[str]
    candidates: Sequence[str]


@dataclass(frozen=True)
class Question:
    text: Text
    # With None, the model writes the answer.
    candidates: Sequence[str] | None
    # A masked model needs the answer's length in advance. As in PET, it takes this text's.
    as_long_as: str = ""


class _BlankObjective:
    mapping_count = 1

    def __init__(
        self, trainable: Trainable, prompt: Prompt, rows: Sequence[Blank], *, rivals: int
    ) -> None:
        """`rivals` is how many of a row's wrong candidates its loss contrasts the answer with."""
        self._rivals = rivals
        self.more_readable: dict[int, int] = {}
        self.trainable, self.labels = trainable, [0] * len(rows)
        self._right = [_targets(prompt, row.answers) for row in rows]
        self._wrong = [
            _targets(prompt, [c for c in r.candidates if c not in r.answers]) for r in rows
        ]

    def loss(self, mapping_indices: Sequence[int], seed: int) -> Loss:
        rng = random.Random(seed)

        def draw(row: int) -> Targets:
            rivals = min(self._rivals, len(self._wrong[row]))
            return [rng.choice(self._right[row]), *rng.sample(self._wrong[row], rivals)]

        return lambda batch: first_against_rest(self.trainable, batch, list(map(draw, batch)))

    @torch.no_grad()
    def validate(
        self, rows: Sequence[int], mapping_indices: Sequence[int], advance: ProgressCallback
    ) -> list[ValidationResult]:
        right, losses = np.zeros(len(rows), dtype=bool), np.zeros(len(rows))
        for index, row in enumerate(rows):
            (scores,) = self.trainable.row_scores([row], [[*self._right[row], *self._wrong[row]]])
            answers = len(self._right[row])
            right[index] = int(scores.argmax()) < answers
            losses[index] = -float(scores[:answers].max())
            advance(1)
        return [ValidationResult(right, losses)]


def fit_blanks(
    settings: Settings,
    template: Template,
    *,
    train: Sequence[Blank],
    dev: Sequence[Blank],
    progress: Progress,
) -> tuple[Checkpoint, Callable[[Question], str]]:
    """Fine-tune on `train`. Return the checkpoint, and a function that answers a question."""
    name, rows = model_name(settings), [*train, *dev]
    with progress.stage(f"Loading {name}"):
        loaded = load_checkpoint(settings, name, load_prompt(settings, name, template))
    follows_paper = PRESETS[settings.preset].follows_paper
    partition = partition_rows(
        [0] * len(rows), training_rows=len(train), seed=settings.seed, every_dev_row=follows_paper
    )
    tokens = loaded.prompt.tokens([row.text for row in rows])
    trainer = Trainer(settings, loaded, rows=tokens, partition=partition, names=[])
    rivals = 0 if follows_paper else RIVALS
    trainer.run(_BlankObjective(trainer.trainable, loaded.prompt, rows, rivals=rivals), progress)
    return loaded, lambda question: _answer(loaded, question)


@torch.no_grad()
def _answer(loaded: Checkpoint, question: Question) -> str:
    network, prompt, rows = loaded.network, loaded.prompt, loaded.prompt.tokens([question.text])
    if question.candidates:
        targets = _targets(prompt, question.candidates)
        (scores,) = trainable_of(loaded, rows).row_scores([0], [targets])
        return question.candidates[int(scores.argmax())]
    if isinstance(network, Bert):
        count = len(_targets(prompt, [question.as_long_as])[0])
        tokens = filled(network, rows, prompt.vocabulary.mask, count)[0].argmax(1)
        return prompt.vocabulary.decode(tokens.tolist())
    found = beam_search(
        network, prompt, [network.encode(rows)], width=BEAM, max_tokens=LONGEST_ANSWER
    )
    return found[0].phrase.text if found else ""


def _targets(prompt: Prompt, texts: Sequence[str]) -> list[tuple[int, ...]]:
    shorten = prompt.vocabulary.shorten
    return [prompt.target(prompt.phrase(shorten(t, MAX_PHRASE_TOKENS // 2) or "?")) for t in texts]
