"""The paper's fill-in-the-blank tasks, from their rows to their scores."""

from collections.abc import Callable
from statistics import mean

from autoseq._backbones.text.template import bare_template, parse_template
from autoseq._bench.scores import names_the_same, token_f1
from autoseq._bench.splits import Rows, Split
from autoseq._bench.tasks import BenchTask, Record
from autoseq._core.progress import Progress
from autoseq._training.paper.blanks import Blank, Question, fit_blanks
from autoseq._training.paper.loading import Checkpoint
from autoseq._training.settings import Settings

Answerer = Callable[[Question], str]


def fit(
    settings: Settings, task: BenchTask, split: Split, progress: Progress
) -> tuple[Checkpoint, Answerer]:
    fields = task.fields or []
    template = (
        parse_template(settings.template, fields)
        if settings.template
        else bare_template(len(fields))
    )
    return fit_blanks(
        settings,
        template,
        train=_blanks(task, split.train),
        dev=_blanks(task, split.dev),
        progress=progress,
    )


def score(task: BenchTask, rows: Rows, answer: Answerer, progress: Progress) -> float:
    scores: list[float] = []
    with progress.stage("Answering the test rows", len(rows.labels)) as advance:
        for text, label, record in zip(rows.texts, rows.labels, rows.records, strict=True):
            answers = _answers(task, record)
            if candidates := _candidates(task, record):
                chosen = answer(Question(text, candidates))
                scores.append(
                    token_f1(chosen, answers) if task.metric == "token_f1" else chosen in answers
                )
            else:
                # Here the row offers one answer, and its label says whether that is the right one.
                written = answer(Question(text, None, as_long_as=answers[0]))
                scores.append(names_the_same(written, answers[0]) == (label == "true"))
            advance(1)
    return float(mean(scores))


def _blanks(task: BenchTask, rows: Rows) -> list[Blank]:
    """A false row does not say what the answer is, so it cannot be learnt from."""
    return [
        Blank(text, _answers(task, record), _candidates(task, record))
        for text, label, record in zip(rows.texts, rows.labels, rows.records, strict=True)
        if label != "false"
    ]


def _answers(task: BenchTask, record: Record) -> list[str]:
    """Where the task names no column for them, the label does."""
    return _listed(record[(task.open_answer or {}).get("answers") or record["label"]])


def _candidates(task: BenchTask, record: Record) -> list[str]:
    return [
        c
        for column in (task.open_answer or {}).get("candidates", ())
        for c in _listed(record[column])
    ]


def _listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value
