"""Fit a model, and answer a table's blank rows with it. A killed run resumes."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from autoseq._core.errors import counted
from autoseq._data.examples import Label, Text
from autoseq._model.model import Model
from autoseq._model.predictions import Predictions
from autoseq._model.tally import Tally
from autoseq._storage.writing import save_model
from autoseq._tables.cells import as_text
from autoseq._training.fitting import fit_model
from autoseq._training.job import Job
from autoseq._trust.judging import Blanks, judged
from autoseq._trust.review import Review, review_of
from autoseq._workflows.bulk import Texts, fill_journal, local_predictor
from autoseq._workflows.fill.cells import Guess
from autoseq._workflows.fill.column import FillOptions
from autoseq._workflows.journal import Journal
from autoseq._workflows.new_kinds import Noticed, notice_new_kinds
from autoseq._workflows.opinion.consulting import Consultation
from autoseq._workflows.opinion.outcome import SecondOpinion, second_opinion
from autoseq._workflows.other import other_class


@dataclass(frozen=True)
class Answered:
    # With its estimate made about these rows.
    model: Model
    guesses: dict[Text, Guess]
    review: Review
    new_kinds: Noticed | None
    opinion: SecondOpinion | None


@contextmanager
def answered(
    job: Job,
    rows: Sequence[Text],
    output: Path,
    column: int,
    options: FillOptions,
    asking: Consultation | None,
) -> Iterator[Answered]:
    """Answer the texts of the blank `rows`, for the label column at this place in the run.

    What a kill would leave beside `output` is removed once the block finishes.
    """
    job = asking.about_labelled_rows() if asking else job
    model = fit_model(job)
    other, texts = other_class(model, options.other), list(dict.fromkeys(rows))
    journal = Journal(output, _digest(model), model.task, part=column)
    with journal.locked():
        source = Texts(lambda: texts, len(texts))
        _forecast(job, model, len(texts))
        fill_journal(journal, source, local_predictor(model), job.progress)
        parts = [model.predict_quietly([]), *journal.results(source.chunks())]
        predictions = Predictions.joined(parts)
        if asking:
            job, model = asking.about_doubtful_rows(model, texts, predictions)
        if rows:
            model = judged(model, job.rows, _blanks(rows, texts, predictions))
        if options.save:
            saved = asking.taught_model(job, model) if asking else model
            save_model(saved, options.save, options.keep_text)
        opinion = second_opinion(job, model, texts, predictions, partial(_blanks, rows, texts))
        if opinion:
            model, predictions = opinion.model, opinion.predictions
        review = review_of(model, predictions, options.precision)
        if new := notice_new_kinds(model, texts, job.progress):
            review = replace(
                review, doubtful=review.doubtful | new.contains(texts, ~review.doubtful)
            )
        guesses = dict(zip(texts, _guesses(predictions, review, other), strict=True))
        yield Answered(model, guesses, review, new, opinion)
        journal.file.unlink()
    Tally(model.summary.length_limit).add(predictions).report()


def _blanks(rows: Sequence[Text], texts: Sequence[Text], predictions: Predictions) -> Blanks:
    """A repeated text counts once for each of its rows."""
    place_of = {text: place for place, text in enumerate(texts)}
    places = np.array([place_of[text] for text in rows], dtype=int)
    places = places[~predictions.unreadable[places]]
    unfamiliar = float(predictions.unfamiliar[places].sum() / max(1, len(places)))
    return Blanks([texts[p] for p in places], predictions.logits[places], unfamiliar=unfamiliar)


def _guesses(predictions: Predictions, review: Review, other: Label | None) -> Iterator[Guess]:
    reasons: list[str | None] = [None] * len(predictions)
    if review.labels is not None:
        names = [as_text(name) for name in predictions.task.classes]
        for row in np.flatnonzero(review.labels.any(1)):
            reasons[row] = "unsure of " + "; ".join(np.compress(review.labels[row], names))
    answers, confidences = predictions.answers(other), predictions.confidences(other)
    return map(Guess, answers, confidences, review.doubtful.tolist(), reasons)


def _forecast(job: Job, model: Model, rows: int) -> None:
    if not model.rows_per_second or not rows:
        return
    minutes = round(max(0, rows - model.summary.pool_rows) / model.rows_per_second / 60)
    if not minutes:
        return
    duration = f"{minutes / 60:.1f} hours" if minutes > 90 else counted(minutes, "minute")
    job.progress.note(
        f"Filling {counted(rows, 'row')} will take about {duration}. "
        "If it is stopped, the next fill reuses the work done so far."
    )


def _digest(model: Model) -> str:
    """The same rows and settings give the same model, and so the same digest."""
    heads = [array for head in model.heads.values() for array in (head.weight, head.bias)]
    arrays = [model.log_prior, model.held_out.logits, *heads]
    if model.cascade:
        arrays += [stage.limits for stage in model.cascade.stages]
    content = repr((model.classes, model.sources)).encode() + b"".join(a.tobytes() for a in arrays)
    return hashlib.sha256(content).hexdigest()[:32]
