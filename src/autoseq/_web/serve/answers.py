"""Predictions as the server gives them."""

from autoseq._data.examples import Label
from autoseq._model.model import Model
from autoseq._model.predictions import Predictions
from autoseq._tables.cells import as_text
from autoseq._web.serve.schema import Answer

UNFAMILIAR = "This text is unlike every one that the model learnt from, so the answer may be wrong."
UNREADABLE = "The model cannot read this text's language or script, so it has no answer."
IMPAIRED = "The model cannot read some of this text, so the answer may be wrong."


def answers_from(model: Model, predictions: Predictions, other: Label | None) -> list[Answer]:
    names = [as_text(name) for name in model.classes]
    answers = []
    pairs = zip(predictions.answers(other), predictions.confidences(other), strict=True)
    for row, (prediction, confidence) in enumerate(pairs):
        warnings = []
        if predictions.shortened[row]:
            warnings.append("This text is long, so the model read only part of it.")
        if predictions.unreadable[row]:
            warnings.append(UNREADABLE)
        elif predictions.impaired[row]:
            warnings.append(IMPAIRED)
        if predictions.unfamiliar[row] and other is None:
            warnings.append(UNFAMILIAR)
        probabilities = None
        if predictions.confidence is not None and not predictions.unreadable[row]:
            probabilities = dict(zip(names, predictions.probabilities[row].tolist(), strict=True))
        answers.append(
            Answer(
                prediction=prediction,
                confidence=confidence,
                probabilities=probabilities,
                unfamiliar=bool(predictions.unfamiliar[row]),
                warnings=warnings,
            )
        )
    return answers
