"""A standalone folder, whose own `predict.py` must agree with its source before it is kept."""

import runpy
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from autoseq._core.atomic import atomic_folder, check_writable
from autoseq._core.errors import AutoSeqError, option
from autoseq._core.progress import Progress
from autoseq._data.examples import Text
from autoseq._data.markup import plain_text
from autoseq._model.model import Model
from autoseq._model.predictions import Predictions
from autoseq._model.tasks.regression import SAME_VALUE, Regression
from autoseq._storage.export import judge, rows_to_check
from autoseq._storage.privacy import shareable

Answer = tuple[Any, float | None]


def export_standalone(
    model: Model, folder: Path, int8: bool, texts: Sequence[Text], progress: Progress
) -> dict[str, float]:
    """Return the `rows` compared, the share with the `same_label`, and the `largest_difference`."""
    # It imports onnx, which is slow.
    from autoseq._storage.standalone.writing import SCRIPT, files_to_replace, write_standalone

    if model.phrase_head or {"t5", "roberta"} & set(model.backbones):
        raise AutoSeqError(
            f"{option('standalone')} takes a model that has only sentence encoders, and this one "
            f"has a language model. Fit with {option('method', 'encoder')}, or distill it first."
        )
    if folder.resolve() == Path.cwd():
        raise AutoSeqError(f"Cannot replace the folder {folder} itself. Name a folder inside it.")
    replaced = files_to_replace(folder)
    check_writable(folder)
    are_made_up = not texts and model.kept is None
    # predict.py reads HTML as words, as autoseq does before a text reaches the model.
    texts = [tuple(map(plain_text, text)) for text in rows_to_check(model, texts)]
    source = shareable(model)
    with atomic_folder(folder, replaced) as draft, ExitStack() as stack:
        for backbone in source.backbones.values():
            stack.enter_context(backbone.get().exact())
        with progress.stage("Exporting it"):
            write_standalone(source, draft, int8)
        with progress.stage("Comparing it with its source", len(texts)) as advance:
            answers = runpy.run_path(str(draft / SCRIPT))["predict"](texts)
            agreement = _compare(source.predict_quietly(texts, advance), answers)
        judge(agreement, int8, are_made_up)
    return agreement


def _compare(source: Predictions, answers: list[Answer]) -> dict[str, float]:
    """A difference is one of confidence or, for a regressor, a share of its range."""
    task, same, differences = source.task, [], []
    wanted = zip(source.answers(), source.confidences(), strict=True)
    for (label, confidence), (found, found_confidence) in zip(wanted, answers, strict=True):
        if label is None or found is None:
            differences.append(float(label is not found))
        elif isinstance(task, Regression):
            differences.append(abs(label - found) / (task.high - task.low))
        else:
            differences.append(abs((confidence or 0) - (found_confidence or 0)))
        is_near = isinstance(task, Regression) and differences[-1] <= SAME_VALUE
        same.append(is_near or label == found)
    return {
        "rows": len(answers),
        "same_label": sum(same) / len(same),
        "largest_difference": max(differences),
    }
