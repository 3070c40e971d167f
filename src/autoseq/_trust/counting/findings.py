"""What differs between a table's groups by more than chance and the model's mistakes explain.

A model that errs alike in every group shrinks a difference, but makes none where there is none. So
the tests run on its own probabilities, which are far less noisy than corrected shares. A class can
still seem to move with one that it is confused with, so the corrected shares must agree.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Literal

import numpy as np
from scipy.special import rel_entr

from autoseq._trust.counting.shares import divided
from autoseq._trust.counting.table import Count, TableCount

# The share of the allowed false alarms that is spent. The tests are only nearly exact.
SPENT = 0.95
# Over time, it is split among a steady trend, a step, and one period that stands out.
TREND_PART, STEP_PART, OUTLIER_PART = 0.8, 0.1, 0.1
# This share of the corrected draws must go the same way as the probabilities.
AGREEMENT = 0.8
# A step or an outlier has more freedom than a line, so it must fit better by this much in z².
FREEDOM = 4
# A trend is quoted from the periods that hold this share of the rows at each end.
END_SHARE = 0.2

Kind = Literal["trend", "step", "outlier"]


@dataclass(frozen=True)
class Finding:
    column: int
    kind: Kind
    # Groups: the later periods or the outlier, and what they differ from.
    subject: list[int]
    baseline: list[int]
    share: float
    baseline_share: float


@dataclass(frozen=True)
class Comparisons:
    count: TableCount

    def findings(
        self, groups: Sequence[int], times: Sequence[int] | None, false_alarms: float
    ) -> list[Finding]:
        """Among these groups, largest first. `times` are their places in time, if they are periods.

        Groups that do not differ give any finding with a chance under `false_alarms`.
        """
        (scores, worth), places = self._scores, np.array(groups)
        columns = np.flatnonzero(np.ptp(scores[places], axis=0) > 1e-9).tolist()
        is_one_test = self.count.calibration.one_label and len(columns) == 2
        chance = SPENT * false_alarms / (1 if is_one_test else max(1, len(columns)))
        found: list[Finding] = []
        for column in columns:
            series = _Series(
                places,
                np.array(times or places, float),
                scores[places, column],
                worth[places, column],
                self._weights[places],
            )
            series = series[series.worth > 0]
            is_over_time = times is not None and len(series) > 2
            for test in series.changes(chance) if is_over_time else series.outliers(chance):
                found += self._confirmed(test, column)
        return sorted(found, key=lambda finding: -abs(finding.share - finding.baseline_share))

    def _confirmed(self, test: "_Test", column: int) -> Iterator[Finding]:
        subject, baseline = (_pooled(self._weights, groups) for groups in test.quoted)
        share, baseline_share = (np.array([subject, baseline]) @ self._values[:, column]).tolist()
        contrast = subject - baseline
        if test.slope:
            contrast[list(test.slope)] = list(test.slope.values())
        if test.z * (share - baseline_share) > 0 and self._agrees(test.z * contrast, column):
            yield Finding(column, test.kind, *test.quoted, share, baseline_share)

    @cached_property
    def _weights(self) -> np.ndarray:
        return np.array([group.weight for group in self.count.groups])

    @cached_property
    def _values(self) -> np.ndarray:
        return np.array([group.value for group in self.count.groups])

    @cached_property
    def _needs_model(self) -> bool:
        return any(group.draws is not None for group in self.count.groups)

    @cached_property
    def _scores(self) -> tuple[np.ndarray, np.ndarray]:
        """[groups, classes]: shares to test, and the rows of a binomial that would vary as much."""
        groups, whole = self.count.groups, self.count.whole
        sizes = np.array([[group.base * group.parts.effective_rows] for group in groups])
        sizes = sizes * divided(whole.full_worth, whole.base * whole.parts.effective_rows)
        if self._needs_model:
            scores = np.array([self._blurred_shares(group) for group in groups])
            return scores, sizes * self._steadiness
        # One gain for all the groups, since one that went with a group's share would tilt a line.
        plain = sizes * np.array([divided(g.plain_worth, g.full_worth) for g in groups])
        spreads = plain * self._values * (1 - self._values)
        variances = spreads * np.array([divided(g.plain_worth, g.worth) for g in groups])
        return self._values, plain * np.maximum(1, divided(spreads.sum(0), variances.sum(0)))

    @cached_property
    def _bias(self) -> np.ndarray:
        """[classes]: how far the mean probabilities lie above the guessed rows' true shares."""
        return self.count.parts[0].guessed.mean - self.count.guesses.shares(0)[0]

    def _blurred_shares(self, group: Count) -> np.ndarray:
        """People's labels and the model's probabilities, brought to one level."""
        parts, whole = group.parts, self.count.parts[0]
        guessed = parts.share_of(parts.guessed)
        shares = guessed * parts.guessed.mean + parts.share_of(parts.settled) * parts.settled.mean
        shares -= (guessed - whole.share_of(whole.guessed)) * self._bias
        if apart := self.count.apart:
            shares[apart.column] += parts.share_of(parts.apart)
        return divided(shares[:-1], 1 - shares[-1]).clip(0, 1)

    @cached_property
    def _steadiness(self) -> np.ndarray:
        """[classes]: how many times less a row's probability varies than a label would."""
        whole = self.count.whole
        guessed, shares = whole.parts.guessed, self._blurred_shares(whole)
        doubts = guessed.mean * (1 - guessed.mean) - guessed.variance
        doubts, left_out = doubts[:-1], doubts[-1]
        # Doubt between a class and the rows that are left out moves its base with it.
        doubt = doubts + shares**2 * left_out - 2 * shares * np.minimum(doubts, left_out)
        doubt *= divided(whole.parts.share_of(guessed), whole.base)
        spread = shares * (1 - shares)
        return np.maximum(1, divided(spread, np.maximum(spread - doubt, spread / 100)))

    def _agrees(self, contrast: np.ndarray, column: int) -> bool:
        """Whether this sum of the groups' corrected shares is likely to be positive."""
        if not self._needs_model:
            return True
        total, variance = np.zeros(self.count.guesses.draw_count), 0.0
        for factor, group in zip(contrast, self.count.groups, strict=True):
            share = group.value[column]
            total += factor * (share if group.draws is None else group.draws[:, column])
            if group.draws is None:
                variance += factor**2 * divided(share * (1 - share), group.worth[column])
        total += np.sqrt(variance) * np.random.default_rng(0).standard_normal(len(total))
        return bool((total > 0).mean() >= AGREEMENT)


@dataclass(frozen=True)
class _Test:
    kind: Kind
    z: float
    quoted: tuple[list[int], list[int]]
    # For a trend, each group's factor in the slope.
    slope: dict[int, float] | None = None


@dataclass(frozen=True)
class _Series:
    """One class in some groups."""

    places: np.ndarray
    times: np.ndarray
    shares: np.ndarray
    worth: np.ndarray
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, kept: np.ndarray) -> "_Series":
        return _Series(*(array[kept] for array in vars(self).values()))

    def outliers(self, chance: float) -> Iterator[_Test]:
        """Groups that differ from the others. Once found, one is no longer among the others."""
        series, tests = self, len(self) if len(self) > 2 else 1
        while len(series) > 1:
            outlier = series._outlier()
            if abs(outlier.z) < _threshold(chance / tests):
                return
            yield outlier
            series = series._without(outlier)

    def changes(self, chance: float) -> Iterator[_Test]:
        """A period that stands out, and a trend or a step in the others."""
        series, outlier = self, self._outlier()
        fit = max(self._trend().z ** 2 + FREEDOM, self._step().z ** 2)
        is_inside = outlier.quoted[0][0] not in self.places[[0, -1]]
        least = _threshold(OUTLIER_PART * chance / len(self))
        if is_inside and outlier.z**2 > max(fit, least**2):
            yield outlier
            series = self._without(outlier)
        trend, step = series._trend(), series._step()
        is_trend = abs(trend.z) > _threshold(TREND_PART * chance)
        is_step = abs(step.z) > _threshold(STEP_PART * chance / (len(series) - 1))
        if is_step and (not is_trend or step.z**2 > trend.z**2 + FREEDOM):
            yield step
        elif is_trend:
            yield trend

    def _trend(self) -> _Test:
        """The Cochran-Armitage test."""
        times = self.times - np.average(self.times, weights=self.worth)
        mean, factors = np.average(self.shares, weights=self.worth), self.worth * times
        z = divided(factors @ self.shares, np.sqrt(mean * (1 - mean) * (factors @ times)))
        slope = dict(zip(self.places.tolist(), factors.tolist(), strict=True))
        late, early = (
            1 + int(np.searchsorted(weights.cumsum(), END_SHARE * weights.sum()))
            for weights in (self.weights[::-1], self.weights)
        )
        early = min(early, len(times) - 1)
        late = min(late, len(times) - early)
        quoted = self.places[-late:].tolist(), self.places[:early].tolist()
        return _Test("trend", float(z), quoted, slope)

    def _step(self) -> _Test:
        z = self._against_the_rest(np.triu(np.ones((len(self),) * 2))[1:])
        start = 1 + int(np.abs(z).argmax())
        quoted = self.places[start:].tolist(), self.places[:start].tolist()
        return _Test("step", float(z[start - 1]), quoted)

    def _outlier(self) -> _Test:
        z = self._against_the_rest(np.eye(len(self)))
        # Of two groups, each is as far from the other, and the higher one is named.
        index = int((np.abs(z) + 1e-9 * z).argmax())
        quoted = [int(self.places[index])], np.delete(self.places, index).tolist()
        return _Test("outlier", float(z[index]), quoted)

    def _against_the_rest(self, sets: np.ndarray) -> np.ndarray:
        """The signed root of each set's likelihood ratio, which is near normal for rare classes."""
        rows = np.array([sets @ self.worth, (1 - sets) @ self.worth])
        hits = self.worth * self.shares
        shares = (np.array([sets @ hits, (1 - sets) @ hits]) / rows).clip(0, 1)
        mean = np.clip(hits.sum() / self.worth.sum(), 1e-12, 1 - 1e-12)
        deviance = 2 * (rows * (rel_entr(shares, mean) + rel_entr(1 - shares, 1 - mean))).sum(0)
        return np.sign(shares[0] - shares[1]) * np.sqrt(np.maximum(deviance, 0))

    def _without(self, outlier: _Test) -> "_Series":
        return self[self.places != outlier.quoted[0][0]]


def _threshold(chance: float) -> float:
    return -NormalDist().inv_cdf(chance / 2)


def _pooled(weights: np.ndarray, members: list[int]) -> np.ndarray:
    chosen = np.zeros(len(weights))
    chosen[members] = weights[members]
    return chosen / chosen.sum()
