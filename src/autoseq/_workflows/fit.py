"""From a user's tables to a job."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from autoseq._core.errors import counted, listing, option
from autoseq._core.progress import Progress
from autoseq._data.codebook import read_codebook
from autoseq._data.examples import Codebook, Examples, Text
from autoseq._data.files import read_known, read_pool, read_training, read_unlabelled
from autoseq._data.hints import read_hints
from autoseq._data.labelling import Labelling, labelling_of
from autoseq._data.source import Source
from autoseq._training.job import Job, plan_job
from autoseq._training.settings import Settings


@dataclass(frozen=True)
class TrainingTables:
    train: Source
    dev: Path | None = None
    pool: Path | None = None
    # Whether to learn from unlabelled rows at all.
    use_pool: bool = True
    codebook: Path | Codebook | None = None
    regression: bool | None = None
    # Tables from which people's labels are carried over, and the column that names a row in all.
    earlier: Sequence[Source] = ()
    id_column: str | None = None

    def beside(self, path: Path) -> Source:
        """Another table with the same columns."""
        return self.train.afresh(path=path, sheet=None)

    def read_codebook(self) -> Codebook | None:
        if isinstance(self.codebook, Path):
            return read_codebook(self.codebook, self.train.encoding)
        return self.codebook


def plan_from_tables(tables: TrainingTables, settings: Settings, progress: Progress) -> Job:
    codebook = tables.read_codebook()
    train = read_training(tables.train, tables.regression, codebook)
    job = plan_with_rows(tables, train, codebook, settings, progress)
    progress.note(what_was_read(train))
    return job


def plan_with_rows(
    tables: TrainingTables,
    train: Examples,
    codebook: Codebook | None,
    settings: Settings,
    progress: Progress,
) -> Job:
    """Plan a fit on the labelled rows in `train`, with the dev rows and the pool of `tables`."""
    dev = None
    if tables.dev:
        source, several = tables.beside(tables.dev), train.several_labels
        dev = read_known(source, train.fields, train.classes, train.span, several)
    job = plan_job(settings, train, dev, progress, _pool(tables, train, settings), codebook)
    if not (hint := tables.train.hint):
        return job
    others = [tables.beside(path) for path in (tables.dev, tables.pool) if path]
    sources = [tables.train, *tables.earlier, *others]
    return replace(job, hints=read_hints(hint, train.fields, sources))


def labelling_for(job: Job, source: Source) -> Labelling:
    """Open the job's table, to tell the user's labels from blanks and guesses."""
    source = replace(source, multi_label=job.task.several_labels)
    return labelling_of(source, job.train.fields, job.train.classes)


def _pool(tables: TrainingTables, train: Examples, settings: Settings) -> list[Text]:
    most, seed, texts = settings.most_pool_rows, int(settings.seed), []
    if tables.use_pool and settings.preset != "paper" and not train.span:
        source = replace(tables.train, multi_label=train.several_labels)
        texts += read_pool(source, train.fields, most, seed, train.classes)
    if tables.pool:
        texts += read_unlabelled(tables.beside(tables.pool), train.fields, most, seed)
    return texts


def what_was_read(train: Examples) -> str:
    rows, names = counted(len(train), "labelled row"), listing(train.fields.names)
    if train.span:
        targets = f"with values from {train.span.low:g} to {train.span.high:g}, for regression, and"
    elif train.several_labels:
        targets = f"that each have any of {counted(len(train.classes), 'label')}, with"
    else:
        targets = f"in {counted(len(train.classes), 'class')}, with"
    reading = ""
    if train.fields.joined and len(train.fields.names) > 1:
        reading = (
            " They are joined into one text. To compare them as a pair, name both with "
            f"{option('text')}, and leave out {option('join')}."
        )
    elif len(train.fields.names) > 1:
        reading = (
            f" They are compared as a pair. If they are parts of one text, add {option('join')}."
        )
    return f"Read {rows} {targets} the text in {names}.{reading}"
