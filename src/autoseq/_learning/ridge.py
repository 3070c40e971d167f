"""Ridge regression from several features at once, for targets that change from fit to fit."""

from collections.abc import Mapping

import numpy as np

from autoseq._learning.logistic import standardisation
from autoseq._model.heads import Linear

PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)


class Ridge:
    """One decomposition of the features serves any targets, and gives leave-one-out fits too."""

    def __init__(self, features: Mapping[str, np.ndarray], penalty: float = 1.0) -> None:
        self.penalty = penalty
        self._scalings = {name: standardisation(rows) for name, rows in features.items()}
        inputs = [(features[name] - mean) * scale for name, (mean, scale) in self._scalings.items()]
        self._left, self._values, self._right = _decomposed(np.hstack(inputs))

    def choose_penalty(self, targets: np.ndarray) -> None:
        """Take the penalty whose leave-one-out fit of `targets` is best."""
        errors = [np.sum((self._left_out(targets, p) - targets) ** 2) for p in PENALTIES]
        self.penalty = PENALTIES[int(np.argmin(errors))]

    def fit(self, targets: np.ndarray) -> dict[str, Linear]:
        """Return a head for each feature. Their outputs add up to the regression's."""
        centre, gains = targets.mean(0), self._values / (self._values**2 + self.penalty)
        weights = ((targets - centre).T @ self._left * gains) @ self._right
        heads, start = {}, 0
        for name, (mean, scale) in self._scalings.items():
            weight = weights[:, start : start + len(mean)] * scale
            heads[name] = Linear(weight, centre / len(self._scalings) - weight @ mean)
            start += len(mean)
        return heads

    def left_out(self, targets: np.ndarray) -> np.ndarray:
        """Return each row's prediction from a regression on all the other rows."""
        return self._left_out(targets, self.penalty)

    def _left_out(self, targets: np.ndarray, penalty: float) -> np.ndarray:
        kept, centred = self._values**2 / (self._values**2 + penalty), targets - targets.mean(0)
        residuals = centred - (self._left * kept) @ (self._left.T @ centred)
        leverage = self._left**2 @ kept + 1 / len(targets)
        return targets - residuals / (1 - leverage)[:, None]


def _decomposed(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The thin SVD, from the smaller Gram matrix, which takes a fraction of the time.

    It loses the smallest singular values, which any penalty would have drowned.
    """
    if len(inputs) > inputs.shape[1]:
        right, values, left = _decomposed(inputs.T)
        return left.T, values, right.T
    squares, left = np.linalg.eigh((inputs @ inputs.T).astype(np.float64))
    kept = squares > np.finfo(inputs.dtype).eps * squares.max(initial=0)
    left, values = left[:, kept].astype(inputs.dtype), np.sqrt(squares[kept]).astype(inputs.dtype)
    return left, values, left.T @ inputs / values[:, None]
