"""The `hint` argument of the classifier's methods."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import wraps
from itertools import compress
from typing import Any, cast

from autoseq._core.errors import AutoSeqError, counted, listing
from autoseq._data.array_targets import is_absent
from autoseq._data.arrays import read_texts_or_nulls
from autoseq._data.examples import Fields, Text
from autoseq._data.hints import Hints, hint_in
from autoseq._estimators.nulls import Method
from autoseq._tables.frames import as_pandas, is_dataset


@dataclass(frozen=True)
class HintedData:
    # Without the hint's column, which is no text.
    data: Any
    hints: list[str | None] | None = None

    @classmethod
    def of(cls, data: Any, hint: Any, name: str = "hint") -> "HintedData":
        """`hint` is None, the name of one of the data's columns, or a value for each row."""
        if hint is None:
            return cls(data)
        if isinstance(hint, str):
            if hint not in (columns := _columns(data)):
                raise AutoSeqError(
                    f"{name} names the column {listing([hint])}, and the texts come with "
                    f"{listing(columns) or 'no columns'}. Name one of a data frame's columns, or "
                    "give a value for each text."
                )
            if is_dataset(data):
                data, hint = data.remove_columns(hint), data[hint]
            else:
                data, hint = as_pandas(data).drop(columns=hint), as_pandas(data)[hint]
        if not hasattr(hint, "__len__") or len(hint) != len(data):
            raise AutoSeqError(
                f"{name} needs a column's name, or a value for each of the "
                f"{counted(len(data), 'text')}."
            )
        return cls(data, [_hint(value) for value in hint])

    @classmethod
    def of_pool(cls, pool: Any, pool_hint: Any, hint: Any) -> "HintedData":
        if pool_hint is not None and (pool is None or hint is None):
            raise AutoSeqError("pool_hint needs both pool and hint.")
        if pool_hint is None and isinstance(hint, str) and hint in _columns(pool):
            pool_hint = hint
        return cls.of(pool, pool_hint, "pool_hint")


def hints_of(hint: Any, fields: Fields, parts: Sequence[HintedData]) -> Hints | None:
    if hint is None:
        return None
    rows: list[tuple[Text | None, str | None]] = []
    for part in parts:
        if part.data is not None:
            texts = read_texts_or_nulls(part.data, fields)
            rows += zip(texts, part.hints or [None] * len(texts), strict=True)
    name = hint if isinstance(hint, str) else getattr(hint, "name", None)
    return Hints.of(str(name or "hint"), rows)


def taking_hints(method: Method) -> Method:
    """Give a method one hint for each row that has a text. It goes above `skipping_nulls`."""

    @wraps(method)
    def with_hints(self: Any, X: Any, *arguments: Any, hint: Any = None, **options: Any) -> Any:
        given = HintedData.of(X, hint)
        if given.hints is not None:
            texts = read_texts_or_nulls(given.data, self._fitted().fields)
            options["hint"] = [*compress(given.hints, texts)]
        return method(self, given.data, *arguments, **options)

    return cast(Method, with_hints)


def _columns(data: Any) -> list[Any]:
    return list(getattr(data, "column_names", None) or getattr(data, "columns", ()))


def _hint(value: Any) -> str | None:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | set):
        return hint_in(list(value))
    return None if is_absent(value) else hint_in(value)
