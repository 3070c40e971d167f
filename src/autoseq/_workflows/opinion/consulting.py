"""`--ask`: which rows a chat model is asked about, and when to stop."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from autoseq._core.errors import AutoSeqError, counted, listing, option
from autoseq._core.folders import cache_folder
from autoseq._data.examples import Selection, Text
from autoseq._data.hints import Hints
from autoseq._data.labelling import Labelling
from autoseq._learning.hints import ROWS_FOR_EM, ROWS_TO_CHECK
from autoseq._model.model import Model
from autoseq._model.predictions import Predictions
from autoseq._model.tasks import softmax
from autoseq._training.fitting import fit_model
from autoseq._training.hinting import check_takes_hints, with_hint
from autoseq._training.job import Job
from autoseq._training.methods import METHODS
from autoseq._workflows.opinion.asking import Asker
from autoseq._workflows.opinion.chat import Server
from autoseq._workflows.opinion.prompt import Prompt

USUAL_ROWS = 1000
# The labelled rows take at most half of the rows allowed, or this many if that is more.
ENOUGH_LABELLED = 100
# Asking goes on if it should make this share more of the asked rows right.
LEAST_GAIN = 0.01


@dataclass(frozen=True)
class Ask:
    """Making one checks the settings. Nothing is sent yet."""

    server: Server
    rows: int

    @classmethod
    def of(cls, model: str | None, rows: int, hint: str | None) -> "Ask | None":
        if model is None:
            if rows != USUAL_ROWS:
                raise AutoSeqError(f"{option('ask_rows')} needs {option('ask')}, to name a model.")
            return None
        if hint:
            raise AutoSeqError(
                f"{option('ask')} makes its own column of hints. Give it or {option('hint')}, "
                "not both."
            )
        if not isinstance(rows, Integral) or rows < 1:
            raise AutoSeqError(
                f"{option('ask_rows')} needs a whole number of 1 or more, not {listing([rows])}."
            )
        return cls(Server.from_environment(model), rows)

    @property
    def column(self) -> str:
        return f"answer_from_{self.server.model}"


class Consultation:
    """One label column's questions: first about its labelled rows, and then the doubtful ones."""

    def __init__(self, ask: Ask, job: Job, labelling: Labelling, column: str, folder: Path) -> None:
        """The answers go to `column`, where the table may have some from an earlier run."""
        earlier = _earlier_answers(labelling, column)
        check_takes_hints(job.task, "ask")
        self._ask, self._job, self.column, self._texts = ask, job, column, list(earlier)
        self._labelled = _labelled_rows(job, ask.rows)
        # Where the cache is off, paid answers are still kept, in `folder`.
        folder = cache / "answers" if (cache := cache_folder()) else folder / "autoseq-answers"
        self._asker = Asker(ask.server, Prompt(job, self._labelled), folder, earlier, job.progress)
        self._stop: str | None = None

    def answer(self, text: Text | None) -> str | None:
        return self._asker.answer(text) if text else None

    def about_labelled_rows(self) -> Job:
        """Return the job with their answers alone, so that a rerun finds the same rows doubtful."""
        texts = [self._job.train.texts[row] for row in self._labelled]
        self._asker.ask(texts, "labelled rows, to test its answers")
        return self._with_answers(self._job.rows.texts)

    def about_doubtful_rows(
        self, model: Model, texts: Sequence[Text], predictions: Predictions
    ) -> tuple[Job, Model]:
        """`model` was fitted on what `about_labelled_rows` gave, and made these `predictions`."""
        order = np.argsort(-model.task.doubt(predictions.probabilities), kind="stable")
        rows = order[~predictions.unreadable[order]][: self._ask.rows - len(self._labelled)]
        self._stop = self._reason_to_stop(model, predictions.logits[rows]) if len(rows) else None
        if self._stop is None:
            self._asker.ask([texts[row] for row in rows], "the rows that are most in doubt")
        job = self._with_answers([*self._job.rows.texts, *self._texts, *texts])
        return job, with_hint(replace(model, hint=None), job)

    def taught_model(self, job: Job, model: Model) -> Model:
        """The model to save. It is fitted again if the answers can teach its pool anything."""
        assert job.hints is not None
        assert model.hint is not None
        can_teach = job.task.one_label and METHODS[job.settings.method].frozen
        answered = sum(map(bool, job.hints.on(job.pool)))
        is_worthwhile = can_teach and not model.hint.is_ignored and answered >= ROWS_FOR_EM
        return fit_model(job) if is_worthwhile else model

    def lines(self) -> list[str]:
        asker, name = self._asker, listing([self._ask.server.model])
        lines = [
            f"Asked {name} about {counted(asker.sent, 'row')}, for "
            f"{counted(asker.tokens, 'token')}. Its answers are in {listing([self.column])}."
            if asker.sent
            else f"Sent nothing to {name}. Its earlier answers are in {listing([self.column])}."
        ]
        if asker.unnamed:
            lines.append(f"It named no class for {counted(asker.unnamed, 'row')}.")
        return [*lines, self._stop] if self._stop else lines

    def as_record(self) -> dict[str, Any]:
        asker, server = self._asker, self._ask.server
        details = {"model": server.model, "host": server.host, "tokens": asker.tokens}
        details |= {"named_no_class": asker.unnamed, "stopped": self._stop is not None}
        return {"asked": asker.sent, "ask": details}

    def _with_answers(self, texts: Sequence[Text]) -> Job:
        answers = {text: self.answer(text) for text in texts}
        return replace(self._job, hints=Hints(self.column, answers, was_asked=True))

    def _reason_to_stop(self, model: Model, logits: np.ndarray) -> str | None:
        assert model.hint is not None
        if not model.hint.summary.checked and len(self._labelled) < ROWS_TO_CHECK:
            if not model.hint.is_ignored:
                return None
            return "Stopped asking, since too few rows are labelled to weigh its answers."
        if model.hint.is_ignored or not model.hint.summary.checked:
            return (
                "Stopped asking after the labelled rows, since its answers to them did not help. "
                f"Try a larger model, describe each class with {option('descriptions')}, or label "
                "more rows."
            )
        if model.task.one_label and self._expected_gain(model, logits) < LEAST_GAIN:
            return (
                "Stopped asking after the labelled rows, since its answers would not help. "
                "The model does as well without them."
            )
        return None

    def _expected_gain(self, model: Model, logits: np.ndarray) -> float:
        """In accuracy on these rows, if each class is answered as its labelled rows were."""
        assert model.hint is not None
        train, hint = self._job.train, model.hint
        given = hint.reader(model.task).matrix([self.answer(text) for text in train.texts])
        counts = model.task.targets(train).T @ given[:, :-1] + 1e-6
        chances, before = counts / counts.sum(1, keepdims=True), softmax(logits)
        weighed = model.log_prior + hint.summary.text_weight * (logits - model.log_prior)
        right, rows = 0.0, np.arange(len(logits))
        for answer, evidence in enumerate(hint.evidence[:-1]):
            chosen = (weighed + evidence).argmax(1)
            right += float(np.mean(before[rows, chosen] * chances[chosen, answer]))
        return right - float(before.max(1).mean())


def _earlier_answers(labelling: Labelling, column: str) -> Mapping[Text, str | None]:
    """Every text of the table, with what the column holds for it."""
    table = labelling.table
    place = table.columns.index(column) if column in table.columns else None
    rows = (
        (labelling.text(cells), None if place is None else cells[place])
        for _, cells in table.rows()
    )
    return Hints.of(column, rows).by_text


def _labelled_rows(job: Job, allowed: int) -> list[int]:
    """The training rows to ask about, in an order that new labels do not change."""
    train, selections = job.train, job.train.selections
    first_rows = {text: row for row, text in reversed(list(enumerate(train.texts)))}

    def place(row: int) -> tuple[bool, bytes]:
        is_picked = bool(selections and selections[row] is Selection.PICKED)
        return is_picked, hashlib.sha256(ascii(train.texts[row]).encode()).digest()

    rows = sorted(first_rows.values(), key=place)[: max(allowed // 2, ENOUGH_LABELLED)]
    return rows if len(rows) < allowed else rows[: allowed // 2]
