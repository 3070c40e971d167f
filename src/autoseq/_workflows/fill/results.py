"""From a model's answers to one label column's cells and summary."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from autoseq._data.history import Status, text_key
from autoseq._data.history.tokens import digest
from autoseq._model.model import Model
from autoseq._training.job import Job
from autoseq._workflows.fill.answering import Answered
from autoseq._workflows.fill.cells import FilledCells, Guess, RowCells
from autoseq._workflows.fill.checks import draw_checks
from autoseq._workflows.fill.column import Assignment, Supply
from autoseq._workflows.fill.outcome import Comparison, Filled

RANDOM_CHECK, DISPUTED = "random check", "people disagree"


def results(
    cells: FilledCells, assignments: Sequence[Assignment], answered: Answered, checks: int
) -> tuple[Iterator[RowCells], Filled]:
    column, job = cells.column, cells.column.job
    guesses = {
        row.number: answered.guesses.get(row.text or (), Guess())
        for row, supply, *_ in assignments
        if supply is Supply.MODEL
    }
    guessed = [number for number, guess in guesses.items() if guess.prediction is not None]
    run = _run(assignments, guesses)
    draws = draw_checks(assignments, guessed, job.train.checks, checks, f"{job.seed} {run}")
    open_checks = draws.drawn.keys() & guessed
    for reason, numbers in (
        (DISPUTED, column.disputed & guesses.keys()),
        (RANDOM_CHECK, open_checks),
    ):
        for number in numbers:
            guesses[number] = guesses[number]._replace(needs_review=True, reason=reason)

    supplies = Counter(assignment.supply for assignment in assignments)
    texts = [assignment.row.text_key for assignment in assignments if assignment.row.text]
    filled = Filled(
        answered.model,
        answered.review,
        kept=supplies[Supply.KEPT] + supplies[Supply.RELABELLED],
        carried=supplies[Supply.CARRIED],
        copied=supplies[Supply.REPEATED],
        guessed=len(guessed),
        left_blank=supplies[Supply.NO_TEXT] + len(guesses) - len(guessed),
        repeated=len(texts) - len(set(texts)),
        overlaps=column.labelling.repeats_filled_rows,
        needs_review=sum(bool(guess.needs_review) for guess in guesses.values()),
        unmarked=sum(not guesses[number].needs_review for number in guessed),
        open_checks=len(open_checks),
        comparison=_comparison(job, answered.model, assignments),
        carry_over=column.carry_over,
        label_columns=column.labelling.label_names,
        added_columns=cells.names,
        new_kinds=answered.new_kinds,
        remarks=[part for part in (cells.consultation, answered.opinion) if part],
    )
    return cells.rows(assignments, guesses, draws, run), filled


def _run(assignments: Sequence[Assignment], guesses: dict[int, Guess]) -> str:
    """Names a fill by what it wrote, so that the same command writes the same file."""
    labels = [(row.text_key, label) for row, _, label, _ in assignments]
    return digest(repr((labels, [guess.prediction for guess in guesses.values()])), 6)


def _comparison(job: Job, model: Model, assignments: Sequence[Assignment]) -> Comparison | None:
    """Score the last fill and this model on the rows that the user has reviewed since."""
    was_right = {
        row.text_key: row.status is Status.CONFIRMED
        for row, *_ in assignments
        if row.status in (Status.CONFIRMED, Status.CORRECTED)
    }
    if not was_right or not job.task.has_classes:
        return None
    held, task = model.held_out, model.task
    keys = [text_key(job.rows.texts[row]) for row in held.rows.tolist()]
    if not (reviewed := [index for index, key in enumerate(keys) if key in was_right]):
        return None
    before = np.mean([was_right[keys[index]] for index in reviewed])
    after = task.agree(task.probabilities(held.logits[reviewed]), held.targets[reviewed])
    return Comparison(len(reviewed), float(before), float(after.mean()))
