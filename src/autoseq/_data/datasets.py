"""A data frame or a Hugging Face `Dataset` that holds both texts and labels."""

from dataclasses import replace
from typing import Any, NamedTuple

from autoseq._core.errors import AutoSeqError, counted, listing, warn
from autoseq._data.columns import guess_text_columns
from autoseq._data.examples import Fields
from autoseq._data.labelling import Labelling
from autoseq._data.odd_rows import rejected_rows
from autoseq._data.source import LABEL
from autoseq._tables.frames import as_pandas, is_dataset, read_frame


class TextsAndLabels(NamedTuple):
    """A dataset's text columns as data frames, apart from its labels."""

    texts: Any
    labels: Any
    unlabelled: Any


def split_labels(X: Any, y: Any, join: bool = False, is_fitted: bool = False) -> TextsAndLabels:
    """Take a table's labels from its column `y`, or the usual one. Other input passes through.

    A fitted model picks its own text columns, so for it the texts keep them all.
    """
    is_frame = hasattr(X, "iloc") and hasattr(X, "columns")
    if is_frame and not is_fitted and not isinstance(y, str | None):
        X, y = _without_rejected(X, y)
        return TextsAndLabels(_without_labels(X, y), y, None)
    if is_frame and (isinstance(y, str) or (y is None and LABEL in X.columns)):
        frame, label = X, y or LABEL
    elif is_dataset(X) and isinstance(y, str | None):
        frame, label = as_pandas(X), y or _label_column(X)
    else:
        return TextsAndLabels(X, y, None)
    table = read_frame(frame)
    if label not in table.columns:
        raise AutoSeqError(
            f"X has no column called {label!r}. Its columns are {listing(table.columns, 20)}. "
            "Pass the name of the label column as y."
        )
    column = table.columns.index(label)
    text_columns = [] if is_fitted else guess_text_columns(table, [column], join)
    # In a table that `fill` wrote to, the guesses are no labels.
    fields = replace(Fields.unnamed(1), joined=join)
    labelling = Labelling(table, fields, text_columns, [column], [label])
    labelled, labels, unlabelled = [], [], []
    for row, cells in table.rows():
        if (given := labelling.users_label(row, cells)) is not None:
            labelled.append(row)
            labels.append(given)
        elif row not in labelling.rejected and (is_fitted or labelling.text(cells)):
            unlabelled.append(row)
    _warn_of_rejected(labelling.rejected)
    if labelling.placeholders.notice:
        warn(labelling.placeholders.notice)
    texts = frame.drop(columns=label) if is_fitted else frame.iloc[:, text_columns]
    return TextsAndLabels(texts.iloc[labelled], labels, texts.iloc[unlabelled])


def _without_rejected(frame: Any, y: Any) -> tuple[Any, Any]:
    """For Prodigy's rows, as in `fit(frame, frame["label"])`."""
    if list(frame.columns).count("answer") != 1 or not hasattr(y, "iloc") or len(y) != len(frame):
        return frame, y
    if y.equals(frame["answer"]) or not (rejected := rejected_rows(read_frame(frame), ())):
        return frame, y
    _warn_of_rejected(rejected)
    kept = [row for row in range(len(frame)) if row not in rejected]
    return frame.drop(columns="answer").iloc[kept], y.iloc[kept]


def _warn_of_rejected(rows: set[int]) -> None:
    if rows:
        count = counted(len(rows), "row")
        warn(f"Left out {count} that the column 'answer' marks as not accepted.")


def _without_labels(frame: Any, y: Any) -> Any:
    """In `fit(frame, frame["label"])`, the model must not read the answer as a second text."""
    labels = y.tolist() if hasattr(y, "tolist") else y
    if not isinstance(labels, list) or frame.shape[1] < 2:
        return frame
    columns = (frame.iloc[:, column].astype(str).tolist() for column in range(frame.shape[1]))
    spelt = list(map(str, labels))
    is_text = [cells != spelt for cells in columns]
    return frame.loc[:, is_text] if any(is_text) else frame


def _label_column(dataset: Any) -> str:
    features = dataset.features
    named = [c for c, kind in features.items() if hasattr(getattr(kind, "feature", kind), "names")]
    return named[0] if LABEL not in features and len(named) == 1 else LABEL
