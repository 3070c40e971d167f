"""Tasks whose answer is no class: the model writes it, or picks it from the row's candidates."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from autoseq._backbones.bert.masks import filled
from autoseq._backbones.bert.network import Bert
from autoseq._core.progress import Progress, ProgressCallback
from autoseq._data.examples import Text
from autoseq._job.settings import Settings
from autoseq._paper.course import Course
from autoseq._paper.holdout import hold_out
from autoseq._paper.search.beam import beam_search
from autoseq._paper.startup import Start, load_prompt, load_start, model_name
from autoseq._paper.training.losses import RIVALS, first_against_rest
from autoseq._paper.training.student import Loss, Student, Targets
from autoseq._paper.validation import Marks
from autoseq._paper.variants import student_of
from autoseq._text.prompt import MAX_PHRASE_TOKENS, Prompt
from autoseq._text.template import Template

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
    # None to have the answer written.
    candidates: Sequence[str] | None
    # A masked model must be told how long an answer to write: as long as this, as in PET.
    as_long_as: str = ""


class _BlankLesson:
    choices = 1

    def __init__(self, student: Student, prompt: Prompt, rows: Sequence[Blank]) -> None:
        self.student, self.labels = student, [0] * len(rows)
        self._right = [_targets(prompt, row.answers) for row in rows]
        self._wrong = [
            _targets(prompt, [c for c in r.candidates if c not in r.answers]) for r in rows
        ]

    def loss(self, among: Sequence[int], seed: int, paper: bool) -> Loss:
        dice = random.Random(seed)

        def draw(row: int) -> Targets:
            rivals = 0 if paper else min(RIVALS, len(self._wrong[row]))
            return [dice.choice(self._right[row]), *dice.sample(self._wrong[row], rivals)]

        return lambda batch: first_against_rest(self.student, batch, list(map(draw, batch)))

    @torch.no_grad()
    def mark(
        self, rows: Sequence[int], among: Sequence[int], advance: ProgressCallback
    ) -> list[Marks]:
        right, losses = np.zeros(len(rows), dtype=bool), np.zeros(len(rows))
        for place, row in enumerate(rows):
            (scores,) = self.student.own_scores([row], [[*self._right[row], *self._wrong[row]]])
            answers = len(self._right[row])
            right[place], losses[place] = (
                int(scores.argmax()) < answers,
                -float(scores[:answers].max()),
            )
            advance(1)
        return [Marks(-losses[:, None], right, losses)]


def fit_blanks(
    settings: Settings,
    template: Template,
    train: Sequence[Blank],
    dev: Sequence[Blank],
    progress: Progress,
) -> tuple[Start, Callable[[Question], str]]:
    name, rows = model_name(settings), [*train, *dev]
    with progress.stage(f"Loading {name}"):
        begun = load_start(settings, name, load_prompt(settings, name, template))
    holdout = hold_out([0] * len(rows), len(train), settings.seed, settings.preset == "paper")
    course = Course(settings, begun, begun.prompt.tokens([row.text for row in rows]), holdout, [])
    course.run(_BlankLesson(course.student, begun.prompt, rows), progress)
    return begun, lambda question: _answer(begun, question)


@torch.no_grad()
def _answer(begun: Start, question: Question) -> str:
    network, prompt, rows = begun.network, begun.prompt, begun.prompt.tokens([question.text])
    if question.candidates:
        targets = _targets(prompt, question.candidates)
        (scores,) = student_of(network, prompt, rows).own_scores([0], [targets])
        return question.candidates[int(scores.argmax())]
    if isinstance(network, Bert):
        count = len(_targets(prompt, [question.as_long_as])[0])
        tokens = filled(network, rows, prompt.vocabulary.mask, count)[0].argmax(1)
        return prompt.vocabulary.decode(tokens.tolist())
    found = beam_search(network, prompt, [network.encode(rows)], BEAM, LONGEST_ANSWER)
    return found[0].phrase.text if found else ""


def _targets(prompt: Prompt, texts: Sequence[str]) -> list[tuple[int, ...]]:
    shorten = prompt.vocabulary.shorten
    return [prompt.target(prompt.phrase(shorten(t, MAX_PHRASE_TOKENS // 2) or "?")) for t in texts]
