"""Which unlabelled rows a fit learns from."""

import numpy as np

from autoseq._backbones.reader import Role
from autoseq._core.errors import counted
from autoseq._data.examples import Text
from autoseq._data.sampling import sample
from autoseq._model.novelty import NoveltyDetector
from autoseq._model.pieces import MOST_BYTES
from autoseq._training.auto.cascade import wants_cascade
from autoseq._training.auto.classes import class_sizes
from autoseq._training.auto.plan import RowReader
from autoseq._training.job import Job

# A pool of long texts gives fewer rows, so that it costs no more than this many bytes a row would.
BYTES_A_ROW = 400
# This many of its rows tell whether a pool is like the labelled rows.
COMPARED_ROWS, COMPARED_ROWS_IN_A_BUDGET = 200, 40


def usable_pool(
    job: Job, reader: RowReader, novelty: NoveltyDetector | None
) -> tuple[list[Text], list[str]]:
    """Return the rows, and a note on any reason to leave them out."""
    pool = _within_bytes(job)
    if job.has_codebook and class_sizes(job).min() < job.recipe.rows_to_compare:
        return pool, []
    if not pool:
        return [], []
    # With several labels a row, a pool teaches only the cascade that spares T5.
    has_t5 = bool(reader.plan.with_role(Role.PROMPTED))
    if not job.task.one_label and not (has_t5 and wants_cascade(job, reader.plan, len(pool))):
        return [], ["Left out the unlabelled rows, which help only where a row has one label."]
    if len(pool) < job.recipe.pool_rows_a_class * len(job.task.classes):
        return [], [
            f"It learnt from the labelled rows only. {counted(len(pool), 'unlabelled row')} are "
            f"too few to learn from, at under {job.recipe.pool_rows_a_class} a class."
        ]
    if novelty is None or class_sizes(job).mean() < job.recipe.rows_to_compare:
        return pool, []
    with job.progress.stage("Comparing the unlabelled rows with the labelled"):
        most = COMPARED_ROWS_IN_A_BUDGET if job.settings.budget else COMPARED_ROWS
        pieces, vectors = reader.piece_vectors(sample(pool, most, job.seed))
    novel = float(np.mean(pieces.largest(novelty.margins(vectors, {})) < 0))
    if novel > job.recipe.most_novel_share:
        return [], [
            f"Left out the unlabelled rows: {novel:.0%} of them are unlike every labelled "
            "row. If they are the texts to be classified, label some of them."
        ]
    return pool, []


def _within_bytes(job: Job) -> list[Text]:
    sizes = np.cumsum([min(MOST_BYTES, len("".join(text).encode())) for text in job.pool])
    fitting = int((sizes <= BYTES_A_ROW * job.settings.most_pool_rows).sum())
    return list(job.pool[: max(job.recipe.pool_rows_a_class * len(job.task.classes), fitting)])
