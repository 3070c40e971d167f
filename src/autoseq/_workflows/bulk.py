"""Any number of texts through a model, a chunk at a time, here or on a cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from autoseq._core.cluster import connected
from autoseq._core.errors import counted
from autoseq._core.progress import Progress, ProgressCallback
from autoseq._data.examples import Text
from autoseq._model.model import Model
from autoseq._model.predictions import Predictions
from autoseq._storage.manifest import ModelFolder, open_folder
from autoseq._storage.reading import load_model
from autoseq._workflows.journal import Journal, model_digest

# Rows between entries in the journal, and in one task on a cluster.
CHUNK_ROWS = 512

Chunks = Iterator[list[Text]]
# Chunks to their predictions, in order.
Predictor = Callable[[Chunks, ProgressCallback], Iterator[Predictions]]


@dataclass(frozen=True)
class Texts:
    """Texts that are read anew on each pass, so that a long table need not fit in memory."""

    read: Callable[[], Iterable[Text]]
    count: int

    def chunks(self) -> Chunks:
        texts = iter(self.read())
        while chunk := list(islice(texts, CHUNK_ROWS)):
            yield chunk


def local_predictor(model: Model) -> Predictor:
    return lambda chunks, advance: (model.predict_quietly(texts, advance) for texts in chunks)


def on_cluster(address: str, folder: ModelFolder, device: str | None) -> Predictor:
    device = "cpu" if folder.runs_on_cpu else device
    where = folder.path.resolve(), model_digest(folder), device

    def predict(chunks: Chunks, advance: ProgressCallback) -> Iterator[Predictions]:
        with connected(address, device) as cluster:
            for result in cluster.in_order(_predict_remotely, ((*where, rows) for rows in chunks)):
                advance(len(result))
                yield result

    return predict


def fill_journal(journal: Journal, texts: Texts, predictor: Predictor, progress: Progress) -> None:
    finished = journal.finished(texts.chunks())
    if done := min(texts.count, finished * CHUNK_ROWS):
        progress.note(f"Resuming after {counted(done, 'row')}.")
    left = texts.count - done
    with progress.stage(f"Predicting {counted(left, 'row')}", left) as advance:
        results = predictor(islice(texts.chunks(), finished, None), advance)
        for result, chunk in zip(results, islice(texts.chunks(), finished, None), strict=True):
            journal.add(chunk, result)


def _predict_remotely(item: tuple[Path, str, str | None, Sequence[Text]]) -> Predictions:
    folder, version, device, texts = item
    return _workers_model(folder, version, device).predict_quietly(texts)


@lru_cache(maxsize=1)
def _workers_model(folder: Path, version: str, device: str | None) -> Model:
    """`version` keeps a worker from answering with a model that has since been replaced."""
    return load_model(open_folder(folder), device)
