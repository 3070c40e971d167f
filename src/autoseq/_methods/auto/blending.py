"""Cross-validation of the parts, and the blend that it supports."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from autoseq._core.progress import Progress
from autoseq._methods.auto.heads import fit_head
from autoseq._methods.auto.reading import Reading
from autoseq._methods.auto.weighing import PRIOR, blended, weigh
from autoseq._model.blend import Blend, Head, phrase_evidence, shortlisted

FOLDS = 5
# Rows that judge the parts where each costs a second pass of T5.
SHORTLISTED_ROWS = 400


@dataclass(frozen=True)
class Folds:
    train: list[int]
    judged: list[int]
    fold_of_judged: np.ndarray


def make_folds(train: Sequence[int], dev: Sequence[int], labels: Sequence[int]) -> Folds:
    """Dev rows judge if there are any, and otherwise every row whose class has another."""
    sizes, turns = Counter(labels[row] for row in train), Counter[int]()
    judged = list(dev) or [row for row in train if sizes[labels[row]] > 1]
    folds = []
    for row in judged:
        folds.append(turns[labels[row]] % FOLDS)
        turns[labels[row]] += 1
    return Folds(list(train), judged, np.array(folds, dtype=int))


class Blending:
    """Each part's out-of-fold logits under one reading, and the weights that they earn."""

    def __init__(
        self,
        reading: Reading,
        sentences: Tensor,
        labels: Sequence[int],
        folds: Folds,
        log_prior: np.ndarray,
        progress: Progress,
    ) -> None:
        self.reading = reading
        self._views = {"decoder": reading.states, "sentence": sentences}
        self._labels, self._train, self._log_prior = torch.tensor(labels), folds.train, log_prior
        count = SHORTLISTED_ROWS if reading.shortlist else None
        self.judged, self._folds = folds.judged[:count], folds.fold_of_judged[:count]
        self._truth = self._labels[self.judged].numpy()
        self._parts = {name: self._out_of_fold(view) for name, view in self._views.items()}

        # With one row a class nothing is judged, but the phrases still need their centres.
        rows = self.judged or folds.train[:count]
        by_heads = self._parts if self.judged else self._in_sample(rows)
        self._listed = shortlisted(
            torch.tensor(blended(by_heads, PRIOR, log_prior)), reading.shortlist
        )
        with (progress if reading.shortlist else Progress()).stage(
            "Scoring the phrases", len(rows)
        ) as advance:
            scores = reading.scores(rows, self._listed, advance)
        self._centres = _centres(scores, self._listed, self._labels[rows])
        evidence = phrase_evidence(scores, self._centres, self._listed)
        self._spread = max(_spread(evidence, self._listed), 1e-3)
        self._shown = {"phrases": (evidence / self._spread).numpy(), **by_heads}
        self._parts = {name: logits[: len(self.judged)] for name, logits in self._shown.items()}
        self._weights, self.loss = weigh(self._parts, log_prior, self._truth)

    def blend(self) -> Blend:
        heads = {}
        for name, view in self._views.items():
            head, weight = (
                fit_head(view[self._train], self._labels[self._train]),
                self._weights[name],
            )
            heads[name] = Head(weight * head.weight, weight * head.bias)
        log_prior = torch.tensor(self._log_prior, dtype=torch.float32)
        weight = self._weights["phrases"] / self._spread
        return Blend(weight, self._centres, log_prior, heads, self.reading.shortlist)

    def shares(self) -> dict[str, float]:
        """How far each part moves the logits, as a share of how far they all do."""
        moves = {
            name: self._weights[name] * _spread(torch.tensor(logits), self._listed)
            for name, logits in self._shown.items()
        }
        return {name: round(move / (sum(moves.values()) or 1), 4) for name, move in moves.items()}

    def held_out_logits(self) -> np.ndarray:
        """[judged, classes], with each fold's weights too set by the other folds."""
        logits = np.zeros((len(self.judged), len(self._log_prior)), dtype=np.float32)
        for fold in np.unique(self._folds):
            held = self._folds == fold
            others = {name: part[~held] for name, part in self._parts.items()}
            weights, _ = weigh(others, self._log_prior, self._truth[~held])
            logits[held] = blended(self._parts, weights, self._log_prior)[held]
        return logits

    def _out_of_fold(self, view: Tensor) -> np.ndarray:
        logits = np.zeros((len(self.judged), len(self._log_prior)), dtype=np.float32)
        for fold in np.unique(self._folds):
            held = np.array(self.judged)[self._folds == fold].tolist()
            rest = sorted(set(self._train) - set(held))
            logits[self._folds == fold] = fit_head(view[rest], self._labels[rest])(view[held])
        return logits

    def _in_sample(self, rows: list[int]) -> Mapping[str, np.ndarray]:
        labels = self._labels[self._train]
        return {
            name: fit_head(view[self._train], labels)(view[rows]).numpy()
            for name, view in self._views.items()
        }


def _centres(scores: Tensor, listed: Tensor, labels: Tensor) -> Tensor:
    """Each phrase's mean score, with the rows' classes weighing alike."""
    weights = listed / labels.bincount()[labels][:, None]
    overall = (weights * scores).sum() / weights.sum()
    return torch.where(listed.any(0), (weights * scores).sum(0) / weights.sum(0), overall)


def _spread(logits: Tensor, listed: Tensor) -> float:
    """The typical distance of a listed logit from its row's mean."""
    return float(logits[listed].view(len(logits), -1).var(1, correction=0).mean().sqrt())
