"""`autoseq.discover`."""

from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from autoseq._core.errors import AutoSeqError
from autoseq._core.progress import Progress
from autoseq._data.source import Source
from autoseq._estimators.classifier import AutoSeqClassifier
from autoseq._storage.locate import locate
from autoseq._storage.reading import load_model
from autoseq._workflows.discover.table import check_only_model, discover_new_kinds, discover_table


def discover(
    table: Any,
    output: str | PathLike[str] | None = None,
    *,
    n: int | None = None,
    model: AutoSeqClassifier | str | PathLike[str] | None = None,
    text: str | Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
    sentence_model: str | PathLike[str] | None = None,
    seed: int = 0,
    device: str | None = None,
) -> dict[str, Any]:
    """Propose classes for a table that has none, or for the rows that a model has none for.

    Returns `{"classes": [{"name", "description", "share", "examples"}]}`, the largest class first.
    `AutoSeqClassifier(classes=...)` takes that result as it is.

    Parameters
    ----------
    table : a path or a data frame
    output : a file for the codebook; one that has been edited is never replaced
    n : the number of classes; None for the number that fits best
    model : a fitted classifier or its folder; with one, only the groups that it has no class for
    text : the text columns, where they are not obvious; several are read as one text
    sheet, encoding : of the table, where they are not obvious
    sentence_model : the encoder that reads the texts; None for one that suits their language
    seed : the same seed gives the same classes
    device : cpu, cuda or mps; None for cpu
    """
    source = Source.of(table, text=text, sheet=sheet, encoding=encoding)
    codebook = None if output is None else Path(output)
    if model is not None:
        check_only_model(n, sentence_model)
        if isinstance(model, str | PathLike):
            fitted = load_model(locate(model), device)
        elif isinstance(model, AutoSeqClassifier):
            fitted = model._fitted()
        else:
            raise AutoSeqError("model needs a fitted AutoSeqClassifier, or the folder of one.")
        return discover_new_kinds(source, fitted, codebook, Progress()).as_record()
    encoder = None if sentence_model is None else fspath(sentence_model)
    return discover_table(source, codebook, n, seed, device, encoder, Progress()).as_record()
