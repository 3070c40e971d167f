"""A row with no text gets no answer in Python, as it gets none from a command."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from autoseq._data.arrays import read_texts_or_nulls
from autoseq._data.examples import Text

Method = TypeVar("Method", bound=Callable[..., Any])


class ReadTexts(list[Text]):
    """Texts that are already as the model takes them, and so must not be read again."""


def skipping_nulls(blank: Any) -> Callable[[Method], Method]:
    """Let an estimator's method answer the rows of `X` that have a text, and give `blank` else."""

    def decorate(method: Method) -> Method:
        @wraps(method)
        def skipping(self: Any, X: Any, *arguments: Any, **options: Any) -> Any:
            fields = self._fitted().fields
            texts = X if isinstance(X, ReadTexts) else read_texts_or_nulls(X, fields)
            rows = [row for row, text in enumerate(texts) if text is not None]
            answers = method(self, ReadTexts(filter(None, texts)), *arguments, **options)
            return answers if len(rows) == len(texts) else _spread(answers, rows, len(texts), blank)

        return cast(Method, skipping)

    return decorate


def _spread(answers: Any, rows: list[int], count: int, blank: Any) -> Any:
    if isinstance(answers, list):
        by_row = dict(zip(rows, answers, strict=True))
        return [by_row.get(row, blank) for row in range(count)]
    kind = object if blank is None else answers.dtype
    spread = np.full((count, *answers.shape[1:]), blank, kind)
    spread[rows] = answers
    return spread
