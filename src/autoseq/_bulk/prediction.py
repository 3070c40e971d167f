"""A table's rows through a model, a chunk at a time, here or on a cluster."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from autoseq._bulk.journal import Journal, model_digest
from autoseq._core.cluster import connected
from autoseq._core.errors import counted
from autoseq._core.progress import Advance, Progress, ignore
from autoseq._data.examples import Text
from autoseq._data.files import row_text
from autoseq._data.table import Table
from autoseq._model.classifier import Classifier
from autoseq._storage.folder import load_classifier
from autoseq._storage.manifest import read_manifest
from autoseq._text.checks import TextTally

# Rows between entries in the journal, and in one task on a cluster.
CHUNK_ROWS = 512
# A chunk's `answers`, and its `tally` of troubled rows.
Result = dict[str, Any]


@dataclass(frozen=True)
class BulkJob:
    model: Classifier
    folder: Path
    table: Table
    columns: list[int]
    rows: int
    device: str | None
    ray: str | None

    def chunks(self) -> Iterator[list[Text]]:
        texts = filter(None, (row_text(cells, self.columns) for _, cells in self.table.rows()))
        while chunk := list(islice(texts, CHUNK_ROWS)):
            yield chunk


def stream_results(job: BulkJob, advance: Advance, skipped: int = 0) -> Iterator[Result]:
    chunks = islice(job.chunks(), skipped, None)
    if job.ray is None:
        yield from (_answer(job.model, texts, advance) for texts in chunks)
        return
    where = job.folder.resolve(), model_digest(job.folder), job.device
    with connected(job.ray, job.device) as cluster:
        for result in cluster.in_order(_answer_remotely, ((*where, texts) for texts in chunks)):
            advance(len(result["answers"]))
            yield result


def fill_journal(job: BulkJob, output: Path, progress: Progress) -> Journal:
    journal = Journal(output, model_digest(job.folder))
    finished = journal.finished(job.chunks())
    if done := min(job.rows, finished * CHUNK_ROWS):
        progress.note(f"Resuming after {counted(done, 'row')}.")
    with progress.stage(
        f"Predicting {counted(job.rows - done, 'row')}", job.rows - done
    ) as advance:
        results = stream_results(job, advance, finished)
        for result, texts in zip(results, islice(job.chunks(), finished, None), strict=True):
            journal.add(texts, result)
    return journal


def answered_rows(
    job: BulkJob, results: Iterable[Result]
) -> Iterator[tuple[list[Any], Sequence[Any]]]:
    """Every row's cells, with its prediction and confidence, or two Nones if it has no text."""
    tally = TextTally(job.model.prompt.max_tokens)

    def answers() -> Iterator[Sequence[Any]]:
        for result in results:
            tally.absorb(TextTally(**result["tally"]))
            yield from result["answers"]

    given = answers()
    for _, cells in job.table.rows():
        yield cells, next(given) if row_text(cells, job.columns) else (None, None)
    next(given, None)  # lets a cluster's connection close
    tally.report()


def _answer(model: Classifier, texts: Sequence[Text], advance: Advance) -> Result:
    tally = TextTally(model.prompt.max_tokens)
    answers = model.answers(model.chunk_probabilities(texts, tally, advance))
    return {"answers": answers, "tally": asdict(tally)}


def _answer_remotely(item: tuple[Path, str, str | None, list[Text]]) -> Result:
    folder, version, device, texts = item
    return _answer(_workers_model(folder, version, device), texts, ignore)


@lru_cache(maxsize=1)
def _workers_model(folder: Path, version: str, device: str | None) -> Classifier:
    """`version` keeps a worker from answering with a model that has since been replaced."""
    return load_classifier(read_manifest(folder), device)
