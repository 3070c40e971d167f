"""A count by one or two columns, and what it shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np

from autoseq._data.dates import MONTHS, period_number
from autoseq._data.groups import SEPARATOR, Factor, Groups
from autoseq._trust.counting.findings import Comparisons, Finding
from autoseq._trust.counting.shares import Estimates
from autoseq._trust.counting.table import TableCount

# With two columns, the false alarms are split among each alone and one within the other.
MARGIN_PART, WITHIN_PART = 0.4, 0.2


@dataclass(frozen=True)
class Result:
    """A finding, with the names of its groups."""

    finding: Finding
    # The column that the groups differ in.
    factor: Factor
    subject: str
    # Empty for all the other groups, where those are several.
    baseline: str
    # The other column's value, if the finding is about those rows alone.
    within: str = ""
    # False if its own range excludes zero, but it could be one of many classes' chance.
    is_clear: bool = True


@dataclass(frozen=True)
class Breakdown:
    # None if nothing is grouped.
    groups: Groups | None
    count: TableCount

    @cached_property
    def titles(self) -> list[str]:
        """The groups' names as a reader would write them."""
        if not (groups := self.groups):
            return []
        return [
            SEPARATOR.join(title(f, index) for f, index in zip(groups.factors, key, strict=True))
            for key in groups.keys
        ]

    @property
    def pair(self) -> tuple[int, int] | None:
        """Of two groups, the one to name first and the one to subtract: later less earlier."""
        if self.groups is None or len(self.groups.keys) != 2:
            return None
        first, second = self.groups.keys
        changes = zip(self.groups.factors, first, second, strict=True)
        return (1, 0) if any(f.is_time and a < b for f, a, b in changes) else (0, 1)

    def difference(self, first: int, second: int, level: float) -> Estimates:
        return self.count.groups[first].difference(self.count.groups[second], level)

    def results(self, level: float, has_ranges: bool, part: float = 1) -> list[Result]:
        """For groups by one column. `part` is their share of the false alarms."""
        if self.groups is None or len(self.groups.keys) < 2:
            return []
        factor = self.groups.factors[0]
        found = self._among(range(len(self.groups.keys)), 0, part * (1 - level))
        if self.pair is None:
            return found
        # The ranges of the differences are shown, so no finding may contradict them.
        clear = {result.finding.column for result in found}
        return [
            replace(self._named(finding, 0), factor=factor, is_clear=finding.column in clear)
            for finding in (self._beyond_zero(level) if has_ranges else ())
        ]

    def results_within(self, level: float) -> list[Result]:
        """For groups by two columns: the second or the periods, for each value of the other."""
        assert self.groups is not None
        inner = 0 if self.groups.factors[0].period else 1
        outer, keys = self.groups.factors[1 - inner], self.groups.keys
        false_alarms = WITHIN_PART * (1 - level) / len(outer.names)
        return [
            replace(result, within=title(outer, value))
            for value in range(len(outer.names))
            if len(groups := [g for g, key in enumerate(keys) if key[1 - inner] == value]) > 1
            for result in self._among(groups, inner, false_alarms)
        ]

    def _among(self, groups: Sequence[int], place: int, false_alarms: float) -> list[Result]:
        """`place` is that of the column that these groups differ in."""
        assert self.groups is not None
        factor, times = self.groups.factors[place], None
        if factor.period:
            names = (factor.names[self.groups.keys[group][place]] for group in groups)
            times = [period_number(name, factor.period) for name in names]
        findings = self._comparisons.findings(groups, times, false_alarms)
        return [self._named(finding, place, len(groups)) for finding in findings]

    @cached_property
    def _comparisons(self) -> Comparisons:
        return Comparisons(self.count)

    def _beyond_zero(self, level: float) -> Iterator[Finding]:
        gaps = self.difference(0, 1, level)
        is_beyond = (gaps.low.round(4) > 0) | (gaps.high.round(4) < 0)
        for column in np.argsort(-np.abs(gaps.value), kind="stable").tolist():
            order = [0, 1] if gaps.value[column] > 0 else [1, 0]
            shares = (float(self.count.groups[group].value[column]) for group in order)
            if is_beyond[column]:
                yield Finding(column, "outlier", order[:1], order[1:], *shares)

    def _named(self, finding: Finding, place: int, compared: int = 2) -> Result:
        assert self.groups is not None
        factor, keys = self.groups.factors[place], self.groups.keys
        if factor.is_time and compared == 2:
            finding = _as_step(finding)
        subject, baseline = (
            [keys[group][place] for group in groups]
            for groups in (finding.subject, finding.baseline)
        )
        if finding.kind != "outlier":
            return Result(finding, factor, _span(factor, subject), _span(factor, baseline))
        is_whole_rest = len(baseline) == compared - 1 > 1 or len(baseline) > 3
        others = "" if is_whole_rest else " and ".join(title(factor, i) for i in baseline)
        return Result(finding, factor, title(factor, subject[0]), others)


def all_results(
    main: Breakdown, margins: Sequence[Breakdown], level: float, has_ranges: bool
) -> list[Result]:
    """The clear ones come first."""
    if not margins:
        found = main.results(level, has_ranges)
    else:
        found = [r for margin in margins for r in margin.results(level, has_ranges, MARGIN_PART)]
        said = {(r.finding.column, r.factor.column) for r in found if r.is_clear}
        within = main.results_within(level)
        found += [r for r in within if (r.finding.column, r.factor.column) not in said]
    return sorted(found, key=lambda result: not result.is_clear)


def title(factor: Factor, index: int) -> str:
    name = factor.names[index]
    if factor.period == "day":
        day = date.fromisoformat(name)
        return f"{day.day} {MONTHS[day.month - 1][:3].title()} {day.year}"
    if factor.period == "month":
        return f"{MONTHS[int(name[5:]) - 1][:3].title()} {name[:4]}"
    return f"{name[5:]} {name[:4]}" if factor.period in ("week", "quarter") else name


def _span(factor: Factor, indices: list[int]) -> str:
    """The first and the last of some periods, with a year that they share given once."""
    first, last = title(factor, indices[0]), title(factor, indices[-1])
    if first == last:
        return first
    if factor.period != "year" and first[-4:] == last[-4:]:
        first = first[:-5]
    return f"{first}\N{EN DASH}{last}"


def _as_step(finding: Finding) -> Finding:
    """Of two periods, the later one is the subject."""
    if finding.subject > finding.baseline:
        return replace(finding, kind="step")
    earlier, later = finding.subject, finding.baseline
    return Finding(finding.column, "step", later, earlier, finding.baseline_share, finding.share)
