"""Label Studio's full JSON export, in which a task nests its data and its annotations.

A task is read as one flat row: its id, its data, and a column for each question that people
answered. A guess goes back as a prediction, so that Label Studio never shows it as a person's work.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autoseq._core.errors import AutoSeqError, row_numbers
from autoseq._tables.added_columns import NEEDS_REVIEW, OURS, PREDICTION, plain_name
from autoseq._tables.cells import as_text, folded, is_blank

Task = dict[str, Any]
_KINDS = ("choices", "taxonomy", "rating", "number")
_LEVELS = " > "
_MODEL_VERSION = "autoseq"
_USUAL_COLUMN = "label"
# Among several questions, this key of a task's data names the one that `prediction` answers.
_GUESSED = "autoseq_question"


@dataclass(frozen=True)
class Question:
    """One control of the labelling page, under the names that its results have."""

    from_name: str
    to_name: str
    kind: str
    # Whether some row has several labels.
    is_multiple: bool = False


def are_tasks(document: Any) -> bool:
    if not isinstance(document, list) or not document:
        return False
    return all(
        isinstance(task, dict)
        and isinstance(task.get("data"), dict)
        and isinstance(task.get("annotations", []), list)
        for task in document
    ) and any("annotations" in task for task in document)


def questions_in(tasks: Sequence[Task], expected: Sequence[str]) -> dict[str, Question]:
    """By column. A lone question is called "label", unless it was asked for by its own name."""
    found: dict[str, Question] = {}
    for result in (r for task in tasks for note in _annotations(task) for r in _results(note)):
        name, value = result["from_name"], _value(result)
        is_multiple = isinstance(value, list) and len(value) > 1
        if name not in found or is_multiple:
            found[name] = Question(name, result.get("to_name", "text"), result["type"], is_multiple)
    if len(found) == 1 and folded(next(iter(found))) not in map(folded, expected):
        return {_USUAL_COLUMN: next(iter(found.values()))}
    return found


def flat_rows(
    path: Path, tasks: Sequence[Task], questions: dict[str, Question]
) -> Iterator[tuple[int, dict[str, Any]]]:
    disputed = []
    for number, task in enumerate(tasks, 1):
        row = ({"id": task["id"]} if "id" in task else {}) | task["data"]
        guessed = row.pop(_GUESSED, None)
        for column, question in questions.items():
            answers = _answers(task, question)
            if len({_comparable(answer) for answer in answers}) > 1:
                disputed.append(number)
            is_plain = len(questions) == 1 or guessed == question.from_name
            review, prediction = (
                _ours(row, f"{column}_{kind}") or (_ours(row, kind) if is_plain else None)
                for kind in (NEEDS_REVIEW, PREDICTION)
            )
            guess = row[prediction] if review and prediction else None
            row[column] = answers[0] if answers else guess
            if answers and review:
                # Someone has answered in Label Studio since we guessed.
                row[review] = "ok"
        yield number, row
    if disputed:
        raise AutoSeqError(
            f"{path}, {row_numbers(disputed)}: the annotations of a task differ. In Label Studio, "
            "mark the right one as ground truth or delete the others, and export again."
        )


def with_row(task: Task, row: dict[str, Any], questions: dict[str, Question]) -> Task:
    """Return the task with the cells of its edited flat `row`."""
    data = {key: cell for key, cell in row.items() if key not in questions}
    if "id" not in task["data"]:
        data.pop("id", None)
    kept = {key: cell for key, cell in task["data"].items() if key in questions}
    task = task | {"data": data | kept}
    guesses, answers = list[dict[str, Any]](), list[dict[str, Any]]()
    for column, question in questions.items():
        label, given = row.get(column), _answers(task, question)
        if is_blank(label) or (given and _comparable(given[0]) == _comparable(label)):
            continue
        # Where this question has no columns of its own name, it has the plain ones.
        is_plain = plain_name(review := f"{column}_{NEEDS_REVIEW}") not in map(plain_name, row)
        is_guess = not given and _ours(row, NEEDS_REVIEW if is_plain else review)
        if is_guess and is_plain and len(questions) > 1:
            task["data"][_GUESSED] = question.from_name
        (guesses if is_guess else answers).append(_result(question, label))
    others = [p for p in task.get("predictions") or () if not _is_our_prediction(p)]
    if guesses or "predictions" in task:
        ours = [{"model_version": _MODEL_VERSION, "result": guesses}] if guesses else []
        task["predictions"] = [*others, *ours]
    if answers:
        # It outranks the annotations that it corrects.
        answer = {"result": answers, "ground_truth": bool(_annotations(task))}
        task["annotations"] = [*task.get("annotations", ()), answer]
    return task


def _ours(row: dict[str, Any], name: str) -> str | None:
    """The key of the cell that `fill` wrote under this name, if the row has one."""
    names = (plain_name(OURS + name), plain_name(name))
    keys = {plain_name(key): key for key in row}
    key = next((keys[spelling] for spelling in names if spelling in keys), None)
    return key if key and not is_blank(row[key]) else None


def _annotations(task: Task) -> list[dict[str, Any]]:
    notes = task.get("annotations", ())
    return [note for note in notes if isinstance(note, dict) and not note.get("was_cancelled")]


def _results(annotation: dict[str, Any]) -> Iterable[dict[str, Any]]:
    results = annotation.get("result")
    return [
        result
        for result in (results if isinstance(results, list) else ())
        if isinstance(result, dict)
        and result.get("type") in _KINDS
        and isinstance(result.get("from_name"), str)
        and isinstance(result.get("value"), dict)
        and result["type"] in result["value"]
        # Others are about a span of the text.
        and "start" not in result["value"]
    ]


def _answers(task: Task, question: Question) -> list[Any]:
    """What each annotator said, or only the latest that is marked as ground truth."""
    answers = []
    for annotation in _annotations(task):
        results = [r for r in _results(annotation) if r["from_name"] == question.from_name]
        # A task that was submitted with no box ticked has no result.
        value = _value(results[0]) if results else []
        if isinstance(value, list) and not question.is_multiple:
            value = value[0] if value else None
        if value is not None:
            answers.append((bool(results and annotation.get("ground_truth")), value))
    truths = [value for is_truth, value in answers if is_truth]
    return truths[-1:] or [value for _, value in answers]


def _value(result: dict[str, Any]) -> Any:
    value = result["value"][result["type"]]
    if result["type"] == "taxonomy" and isinstance(value, list):
        return [_LEVELS.join(map(as_text, p)) if isinstance(p, list) else p for p in value]
    return value


def _result(question: Question, label: Any) -> dict[str, Any]:
    value = label
    if question.kind in ("choices", "taxonomy"):
        value = list(map(as_text, label if isinstance(label, list) else [label]))
    if question.kind == "taxonomy":
        value = [name.split(_LEVELS) for name in value]
    names = {"from_name": question.from_name, "to_name": question.to_name}
    return names | {"type": question.kind, "value": {question.kind: value}}


def _comparable(label: Any) -> frozenset[str]:
    return frozenset(map(as_text, label if isinstance(label, list) else [label]))


def _is_our_prediction(prediction: Any) -> bool:
    return isinstance(prediction, dict) and prediction.get("model_version") == _MODEL_VERSION
