"""The shares among the rows that the model answered, where they have too few checks of their own.

The result is a set of draws. Draws with the same index share their doubts about the model, so those
cancel in a difference between groups.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from autoseq._trust.counting.calibrated import share_draws
from autoseq._trust.counting.checked import Corrected
from autoseq._trust.counting.gaps import gap_draws
from autoseq._trust.counting.parts import Parts
from autoseq._trust.counting.shares import KnownRows, Totals, against_absence, as_shares, central

# Fewer with many classes, where each draw is a large system of equations.
MOST_DRAWS, LEAST_DRAWS = 400, 60
# The count of the predictions stands, unless it lies outside the interval at this level. It then
# moves to the nearer end, which is closer to the truth whenever the interval holds.
CORRECTION_LEVEL = 0.9
# How a group differs from the whole table depends less on the model's bias, so it moves sooner.
GROUP_CORRECTION_LEVEL = 0.7


@dataclass(frozen=True)
class Calibration:
    """What is known of a model apart from the table."""

    # Rows that it did not learn from. With none, nothing is known of its mistakes.
    labelled: KnownRows
    # The class shares that its probabilities assume. Zero for a class that it lacks.
    assumed: np.ndarray
    one_label: bool


@dataclass(frozen=True)
class Guesses:
    # The whole table's, followed by each group's.
    parts: Sequence[Parts]
    calibration: Calibration
    # The frame's shares, if there are checks.
    corrected: Corrected | None

    @cached_property
    def draw_count(self) -> int:
        classes = len(self._classes) if self.calibration.one_label else 2
        return int(np.clip(MOST_DRAWS * (100 / classes) ** 2, LEAST_DRAWS, MOST_DRAWS))

    def shares(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """[classes] and [draws, classes], among the guessed rows of `parts[index]`."""
        guessed, one_label = self.parts[index].guessed, self.calibration.one_label
        if not guessed.rows or not (len(self.calibration.labelled) or self.corrected):
            return guessed.predicted, np.tile(guessed.predicted, (self.draw_count, 1))
        value, draws = self._overall
        if index or self.corrected:
            gaps = np.zeros_like(draws)
            gaps[:, self._classes] = self._gaps[index]
            plain_gap = guessed.predicted - self._reference.predicted
            value = value + np.clip(plain_gap, *central(gaps, GROUP_CORRECTION_LEVEL))
            draws = draws + gaps
        return as_shares(value, one_label), self._with_missing_classes(draws, index)

    @cached_property
    def _classes(self) -> np.ndarray:
        return np.flatnonzero(self.calibration.assumed)

    @cached_property
    def _reference(self) -> Totals:
        """The rows whose shares `_overall` gives."""
        whole = self.parts[0]
        if self.corrected is None:
            return whole.guessed
        guessed = whole.guessed
        return replace(whole.frame, sample=guessed.sample, sample_weights=guessed.sample_weights)

    @cached_property
    def _overall(self) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng(1)
        if corrected := self.corrected:
            noise = rng.standard_normal((self.draw_count, len(corrected.errors)))
            return corrected.shares, corrected.shares + noise @ corrected.errors
        table, labelled, assumed = self._reference, self.calibration.labelled, self._assumed
        if self.calibration.one_label:
            classes = self._classes
            found = share_draws(table.of_classes(classes), labelled.of_classes(classes), assumed)
        else:
            by_label = [
                share_draws(
                    table.of_label(label), labelled.of_label(label), against_absence(assumed, place)
                )[:, 1]
                for place, label in enumerate(self._classes)
            ]
            found = np.column_stack(by_label)
        draws = np.zeros((self.draw_count, len(table.mean)))
        draws[:, self._classes] = np.resize(rng.permutation(found), (len(draws), len(assumed)))
        return np.clip(table.predicted, *central(draws, CORRECTION_LEVEL)), draws

    @property
    def _assumed(self) -> np.ndarray:
        return self.calibration.assumed[self._classes].clip(1e-6, 1 - 1e-6)

    @cached_property
    def _gaps(self) -> np.ndarray:
        """[parts, draws, the model's classes]."""
        table, groups = self._reference, [parts.guessed for parts in self.parts]
        labelled, classes = self.calibration.labelled, self._classes
        if self.calibration.one_label:
            groups = [group.of_classes(classes) for group in groups]
            table, labelled = table.of_classes(classes), labelled.of_classes(classes)
            return gap_draws(table, groups, labelled, self.draw_count)
        by_label = [
            gap_draws(
                table.of_label(label),
                [group.of_label(label) for group in groups],
                labelled.of_label(label),
                self.draw_count,
            )[..., 1]
            for label in classes
        ]
        return np.stack(by_label, -1)

    def _with_missing_classes(self, draws: np.ndarray, index: int) -> np.ndarray:
        """A class that the model lacks may have up to twice the share that people gave it."""
        usual = self.corrected.shares if self.corrected else self.parts[0].labelled.mean
        usual = np.maximum(usual, 0 if self.corrected else self.parts[index].labelled.mean)
        is_missing = (self.calibration.assumed == 0) & (usual > 0)
        if not is_missing.any():
            return draws
        factors = np.random.default_rng([2, index]).uniform(0, 2, (len(draws), is_missing.sum()))
        missing, draws = np.minimum(factors * usual[is_missing], 1), draws.copy()
        if self.calibration.one_label:
            taken = missing.sum(1, keepdims=True) - draws[:, is_missing].sum(1, keepdims=True)
            draws *= np.maximum(1 - taken, 0)
        draws[:, is_missing] = missing
        return draws
