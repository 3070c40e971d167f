"""The blend of the parts that cross-validation supports."""

from collections.abc import Mapping

import numpy as np

from autoseq._core.progress import Progress
from autoseq._methods.auto.folds import Folds
from autoseq._methods.auto.heads import Part
from autoseq._methods.auto.reading import Reading
from autoseq._methods.auto.weighing import PRIOR, blended, weigh
from autoseq._model.blend import Blend, Head, phrase_evidence, shortlisted

# Rows that judge the parts where each costs a second pass of T5.
SHORTLISTED_ROWS = 400


class Blending:
    """Each part's out-of-fold logits under one reading, and the weights that they earn."""

    def __init__(
        self,
        reading: Reading,
        parts: Mapping[str, Part],
        truth: np.ndarray,
        folds: Folds,
        log_prior: np.ndarray,
        progress: Progress,
    ) -> None:
        self.reading, self._log_prior = reading, log_prior
        self._heads = {name: part.head for name, part in parts.items()}
        count = SHORTLISTED_ROWS if reading.shortlist else None
        self.judged, self._folds = folds.judged[:count], folds.fold_of_judged[:count]
        self._truth = truth[self.judged]

        # With one row a class nothing is judged, but the phrases still need their centres.
        rows = self.judged or folds.train[:count]
        by_heads = {name: part.logits[:count] for name, part in parts.items()}
        self._listed = shortlisted(blended(by_heads, PRIOR, log_prior), reading.shortlist)
        with (progress if reading.shortlist else Progress()).stage(
            "Scoring the phrases", len(rows)
        ) as advance:
            scores = reading.scores(rows, self._listed, advance)
        self._centres = _centres(scores, self._listed, truth[rows].argmax(1))
        evidence = phrase_evidence(scores, self._centres, self._listed)
        self._spread = max(_spread(evidence, self._listed), 1e-3)
        self._shown = {"phrases": evidence / self._spread, **by_heads}
        self._logits = {name: logits[: len(self.judged)] for name, logits in self._shown.items()}
        self._weights, self.loss = weigh(self._logits, log_prior, self._truth)

    def blend(self) -> Blend:
        weights = self._weights
        heads = {
            name: Head(weights[name] * head.weight, weights[name] * head.bias)
            for name, head in self._heads.items()
        }
        phrase_weight, log_prior = weights["phrases"] / self._spread, self._log_prior
        centres, shortlist = self._centres.astype(np.float32), self.reading.shortlist
        return Blend(phrase_weight, centres, log_prior.astype(np.float32), heads, shortlist)

    def shares(self) -> dict[str, float]:
        """How far each part moves the logits, as a share of how far they all do."""
        moves = {
            name: self._weights[name] * _spread(logits, self._listed)
            for name, logits in self._shown.items()
        }
        return {name: round(move / (sum(moves.values()) or 1), 4) for name, move in moves.items()}

    def held_out_logits(self) -> np.ndarray:
        """[judged, classes], with each fold's weights too set by the other folds."""
        logits = np.zeros((len(self.judged), len(self._log_prior)), dtype=np.float32)
        for fold in np.unique(self._folds):
            held = self._folds == fold
            others = {name: part[~held] for name, part in self._logits.items()}
            weights, _ = weigh(others, self._log_prior, self._truth[~held])
            logits[held] = blended(self._logits, weights, self._log_prior)[held]
        return logits


def _centres(scores: np.ndarray, listed: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each phrase's mean score, with the rows' classes weighing alike."""
    weights = listed / np.bincount(labels)[labels][:, None]
    overall = np.full(scores.shape[1], (weights * scores).sum() / weights.sum())
    return np.divide((weights * scores).sum(0), weights.sum(0), out=overall, where=listed.any(0))


def _spread(logits: np.ndarray, listed: np.ndarray) -> float:
    """The typical distance of a listed logit from its row's mean."""
    return float(np.sqrt(logits[listed].reshape(len(logits), -1).var(1).mean()))
