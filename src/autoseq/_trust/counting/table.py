"""The shares of a table and of its groups, by the best evidence that each has."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from autoseq._trust.counting.checked import Checks, Corrected, corrected_shares
from autoseq._trust.counting.guesses import Calibration, Guesses
from autoseq._trust.counting.parts import Parts
from autoseq._trust.counting.shares import Estimates, central, divided

# A group with fewer checked rows than this borrows the model's calibration from all of them.
LEAST_CHECKED_ROWS = 20
# The checks may stand for this much of a table or group that lies outside their frame.
UNCOVERED_SHARE = 0.03


@dataclass(frozen=True)
class Apart:
    """How the rows that fit no class are counted."""

    column: int
    # Up to this share of the rows that do fit a class are among them by mistake.
    strays: float
    # For each row that was found, up to this many more were given a class.
    missed: float


@dataclass(frozen=True)
class Count:
    """The whole table or one group. Arrays are by class, and shares are of the base."""

    parts: Parts
    value: np.ndarray
    # The share of the weight that is in the base.
    base: float
    # The number of rows with true labels that would say as much. Where the model's mistakes are
    # in `draws`, it allows for chance alone.
    worth: np.ndarray
    # The same if there were no model.
    plain_worth: np.ndarray
    # The intervals of the least and the most that people's labels allow lie between these.
    bounds: tuple[np.ndarray, np.ndarray]
    # The rows with true labels that all of the rows would be worth.
    full_worth: np.ndarray
    draws: np.ndarray | None = None  # [draws, classes]
    # [2, classes]: how far any skipped checks could move each share down, and up.
    slack: np.ndarray = field(default_factory=lambda: np.zeros((2, 1)))

    @property
    def weight(self) -> float:
        return self.base * self.parts.weight

    @property
    def effective_rows(self) -> float:
        """Kish's effective size of the base."""
        return float(divided(self.weight**2, _base_squares(self.parts, 1 - self.base)))

    @property
    def rows(self) -> np.ndarray:
        """Each class's number of rows, whatever their weights."""
        return self.value * self.weight / self.parts.class_weights[0][:-1]

    def shares(self, level: float) -> Estimates:
        found = Estimates.of_sample(self.value, self.worth, level)
        if self.draws is not None:
            found = found.covering(*central(self.draws, level))
        least, most = (Estimates.of_sample(end, self.full_worth, level) for end in self.bounds)
        low = np.maximum(found.low - self.slack[0], least.low)
        high = np.minimum(found.high + self.slack[1], most.high)
        return Estimates(self.value, np.minimum(low, self.value), np.maximum(high, self.value))

    def difference(self, other: "Count", level: float) -> Estimates:
        """These shares less the other's."""
        if self.draws is None or other.draws is None:
            return self.shares(level) - other.shares(level)
        first, second = (Estimates.of_sample(c.value, c.worth, level) for c in (self, other))
        return (first - second).covering(*central(self.draws - other.draws, level).clip(-1, 1))


@dataclass(frozen=True)
class TableCount:
    # The whole table's, followed by each group's.
    parts: Sequence[Parts]
    calibration: Calibration
    checks: Checks | None = None
    apart: Apart | None = None

    @cached_property
    def whole(self) -> Count:
        return self._count(0, self.checks)

    @cached_property
    def groups(self) -> list[Count]:
        return [
            self._count(group + 1, self.checks and self.checks[self.checks.groups == group])
            for group in range(len(self.parts) - 1)
        ]

    @cached_property
    def guesses(self) -> Guesses:
        corrected = self._corrected(0, self.checks) if self.checks else None
        return Guesses(self.parts, self.calibration, corrected)

    def _count(self, index: int, checks: Checks | None) -> Count:
        parts = self.parts[index]
        if not parts.open_rows:
            return self._exact(parts)
        uncovered = (parts.guessed.weight + parts.apart.weight - parts.frame.weight) / parts.weight
        least = LEAST_CHECKED_ROWS if index else 1
        if checks and len(checks) >= least and uncovered <= UNCOVERED_SHARE:
            return self._checked(parts, self._corrected(index, checks))
        return self._drawn(index)

    def _corrected(self, index: int, checks: Checks) -> Corrected:
        return corrected_shares(self.parts[index].frame, checks, self.calibration.one_label)

    def _exact(self, parts: Parts) -> Count:
        shares = parts.labelled.mean
        value, worth = _of_base(shares), _worth(parts, shares)
        return Count(parts, value, 1 - shares[-1], worth, worth, (value, value), worth)

    def _checked(self, parts: Parts, corrected: Corrected) -> Count:
        shares = self._combined(parts, corrected.shares)
        value, base, full_worth = _of_base(shares), 1 - shares[-1], _worth(parts, shares)
        guessed = parts.share_of(parts.guessed)
        errors = corrected.errors[:, :-1] + value * corrected.errors[:, -1:]
        variance = divided(guessed**2 * (errors**2).sum(0), base**2)
        spread = value * (1 - value)
        # A class whose rows are heavier than most is so among the checks too.
        heaviness = np.maximum(1, divided(base * parts.effective_rows, full_worth))
        plain_variance = divided(guessed**2 * corrected.plain_variance * heaviness, base)
        plain_worth = full_worth / (1 + full_worth * plain_variance)
        worth = np.maximum(
            plain_worth, divided(spread * full_worth, spread + variance * full_worth)
        )
        bounds, slack = _bounds(parts), _slack(parts, corrected, base)
        return Count(parts, value, base, worth, plain_worth, bounds, full_worth, None, slack)

    def _drawn(self, index: int) -> Count:
        parts = self.parts[index]
        among_guessed, draws = self.guesses.shares(index)
        shares = self._combined(parts, among_guessed)
        draws = self._summed(parts, draws) + self._misplaced(parts, len(draws))
        value, worth = _of_base(shares), _worth(parts, shares)
        # The draws hold the chance in which rows the model answered, but not in the other rows.
        held = parts.share_of(parts.guessed) * among_guessed * (1 - among_guessed)
        left = np.clip(1 - divided(held, shares * (1 - shares))[:-1], 0, 1)
        noise = np.random.default_rng([3, index]).standard_normal((len(draws), len(value)))
        noise *= np.sqrt(left * divided(value * (1 - value), worth))
        draws = (_of_base(draws, clipped=False) + noise).astype(np.float32)
        base = 1 - shares[-1]
        slack = _slack(parts, self.guesses.corrected, base)
        return Count(parts, value, base, worth, worth, _bounds(parts), worth, draws, slack)

    def _summed(self, parts: Parts, among_guessed: np.ndarray) -> np.ndarray:
        shares = parts.share_of(parts.guessed) * among_guessed
        shares += parts.share_of(parts.settled) * parts.settled.mean
        if self.apart:
            shares[..., self.apart.column] += parts.share_of(parts.apart)
        return shares

    def _combined(self, parts: Parts, among_guessed: np.ndarray) -> np.ndarray:
        """The shares of all the rows, in which no class has less than people gave it."""
        labelled = parts.share_of(parts.labelled)
        least = labelled * parts.labelled.mean
        rest = np.clip(self._summed(parts, among_guessed) - least, 0, 1 - labelled)
        if self.calibration.one_label:
            rest = divided(rest * (1 - labelled), rest.sum())
        return least + rest

    def _misplaced(self, parts: Parts, draws: int) -> np.ndarray:
        """[draws, classes]: changes for the rows that were wrongly found to fit no class, or not.

        The model gives the rows that were missed the same classes as those that were found.
        """
        changes = np.zeros((draws, len(parts.apart.mean)))
        if self.apart and parts.apart.rows:
            rng, found = np.random.default_rng(4), parts.share_of(parts.apart)
            missed = rng.uniform(0, self.apart.missed * found, draws)
            missed = np.minimum(missed, parts.share_of(parts.guessed))
            most_strays = min(found, self.apart.strays * parts.share_of(parts.guessed))
            strays = rng.uniform(0, most_strays, draws)
            # Half of the draws go each way, so that one kind of mistake never hides the other.
            moved = np.where(np.arange(draws) % 2, missed, -strays)
            changes -= moved[:, None] * parts.apart.predicted
            changes[:, self.apart.column] += moved
        return changes


def _of_base(shares: np.ndarray, clipped: bool = True) -> np.ndarray:
    if clipped:
        return divided(shares[..., :-1], 1 - shares[..., -1:]).clip(0, 1)
    return shares[..., :-1] / np.maximum(1 - shares[..., -1:], 0.01)


def _slack(parts: Parts, corrected: Corrected | None, base: float) -> np.ndarray:
    if corrected is None:
        return np.zeros((2, 1))
    return divided(parts.share_of(parts.guessed) * corrected.slack[:, :-1], base)


def _bounds(parts: Parts) -> tuple[np.ndarray, np.ndarray]:
    """The shares of the base if none of the unlabelled rows, or all, were of each class."""
    labelled = parts.share_of(parts.labelled)
    least = labelled * parts.labelled.mean
    return _of_base(least), _of_base(np.append(least[:-1] + 1 - labelled, least[-1]))


def _base_squares(parts: Parts, left_out: float) -> float:
    """The sum of the squared weights of the base."""
    squares = parts.weight**2 / parts.effective_rows
    return max(squares - parts.weight * left_out * parts.class_weights[1][-1], 0)


def _worth(parts: Parts, shares: np.ndarray) -> np.ndarray:
    """[classes]: the effective size of the base, were all its rows labelled.

    It is Kish's, or less for a class whose weights raise its variance (Korn and Graubard 1998).
    """
    value, base = _of_base(shares), 1 - shares[-1]
    squares = parts.weight * shares * parts.class_weights[1]
    base_squares = _base_squares(parts, shares[-1])
    linearised = squares[:-1] * (1 - 2 * value) + value**2 * base_squares
    largest = np.maximum(divided(linearised, value * (1 - value)), base_squares)
    return np.minimum(divided((base * parts.weight) ** 2, largest), parts.rows)
