"""A small, quick student of a model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from autoseq._core.errors import AutoSeqError, counted, option, warn
from autoseq._core.extras import require_extra
from autoseq._core.progress import Progress
from autoseq._data.examples import Text
from autoseq._data.sampling import distinct_sample
from autoseq._model.model import Model
from autoseq._workflows.training_texts import with_texts_among

if TYPE_CHECKING:
    from autoseq._training.student.student import Student

# The teacher reads this many rows at most.
POOL_ROWS = 2000
LEAST_ROWS, AMPLE_ROWS = 50, 500
# Below this, a student has not kept up with its teacher.
GOOD_AGREEMENT = 0.85
# A table of token vectors is offered where its agreement is this near the student's.
TOKEN_TABLE_LAG = 0.03


def distill(
    teacher: Model,
    pool: Sequence[Text],
    seed: int,
    device: str | None,
    progress: Progress,
    token_table: bool = False,
) -> "Student":
    require_extra("Distilling", "train")
    teacher = with_texts_among(teacher, pool)
    unlabelled = (text for text in pool if not teacher.was_labelled(text))
    texts = distinct_sample(unlabelled, POOL_ROWS, seed)
    _check_size(len(texts))
    with progress.stage("Asking the teacher", len(texts)) as advance:
        answers = teacher.predict(texts, advance)
    readable = np.flatnonzero(~answers.unreadable)
    _check_size(len(readable))

    from autoseq._training.student.student import teach

    texts = [texts[row] for row in readable]
    student = teach(
        teacher,
        texts,
        answers[readable],
        token_table=token_table,
        seed=seed,
        device=device,
        progress=progress,
    )
    if student.agreement < GOOD_AGREEMENT:
        cause = "These classes may need the larger model."
        if token_table:
            cause = f"These classes may depend on word order: leave {option('token_table')} out."
        elif len(teacher.fields.text_names) > 1:
            cause = "A small encoder is poor at comparing two texts."
        elif len(texts) < AMPLE_ROWS:
            cause = f"It had only {counted(len(texts), 'row')}: give it {POOL_ROWS:,}."
        warn(
            f"The student agrees with its teacher on only {student.agreement:.0%} of rows. {cause} "
            "Evaluate it before you rely on it."
        )
    return student


def would_a_token_table_do(student: "Student") -> bool:
    least = max(GOOD_AGREEMENT, student.agreement - TOKEN_TABLE_LAG)
    return student.token_table_agreement >= least


def _check_size(rows: int) -> None:
    if rows < LEAST_ROWS:
        raise AutoSeqError(
            f"The pool has {counted(rows, 'distinct text')} that the model can read and has not "
            f"learnt from. A student needs at least {LEAST_ROWS}, and does best with {POOL_ROWS:,}."
        )
