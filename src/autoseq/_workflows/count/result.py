"""A finished count, as a record and as a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from autoseq._core.errors import counted, listing
from autoseq._data.examples import Label
from autoseq._data.groups import SEPARATOR
from autoseq._tables.cells import as_text
from autoseq._trust.counting.shares import Estimates
from autoseq._trust.counting.table import Count
from autoseq._workflows.count.breakdowns import Breakdown, Result, all_results
from autoseq._workflows.count.columns import Columns
from autoseq._workflows.count.tables import CountedRows
from autoseq._workflows.count.wording import NO_CLASS, Evidence, basis, statement

Figures = dict[str, Any]
PROBABLY = (
    '"Probably" means that the range of the difference excludes zero, but so narrowly that one of '
    "this many classes could do so by chance."
)
UNCHECKED = "The model's own count. No label has checked it, and it may be far off."


@dataclass(frozen=True)
class Counted:
    table: CountedRows
    columns: Columns
    main: Breakdown
    # With two columns to group by, the count by each of them alone.
    margins: Sequence[Breakdown]
    evidence: Evidence
    level: float
    # The name of the column of weights.
    weight: str | None
    other: Label | None

    @cached_property
    def names(self) -> list[Label]:
        """The classes, followed by a name for the rows that fit none if there are such rows."""
        has_no_class = self.other is None and self.main.count.whole.parts.apart.rows
        return [*self.columns.names, NO_CLASS] if has_no_class else self.columns.names

    @cached_property
    def results(self) -> list[Result]:
        return all_results(self.main, self.margins, self.level, self.evidence.has_ranges)

    @property
    def basis(self) -> str:
        return basis(self.main.count, self.evidence, self.columns.names)

    @property
    def ungrouped_rows(self) -> int:
        grouped = sum(group.parts.rows for group in self.main.count.groups)
        return len(self.table) - grouped if self.main.groups else 0

    @property
    def description(self) -> list[str]:
        """What the shares are of, and which rows they leave out."""
        whole, rows = self.main.count.whole, counted(len(self.table), "row")
        sentences = [f"Shares of {rows}."]
        if excluded := self.columns.excluded:
            sentences = [
                f"Shares of {self.base_rows(whole):,} of the {rows}, leaving out "
                f"{listing(excluded)}."
            ]
        if self.weight:
            sentences.append(
                f"They are weighted by {self.weight!r}, for an effective sample size of "
                f"{whole.effective_rows:,.0f}."
            )
        if not self.columns.one_label:
            sentences.append(
                "A row can have several classes, so the shares need not add up to 100%."
            )
        if blank := self.table.textless_rows:
            sentences.append(f"The count leaves out {counted(blank, 'row')} with no text.")
        if self.ungrouped_rows and self.main.groups:
            columns = " or no ".join(repr(factor.column) for factor in self.main.groups.factors)
            sentences.append(
                f"The groups leave out {counted(self.ungrouped_rows, 'row')} with no {columns}."
            )
        return sentences

    @property
    def verdict(self) -> list[str]:
        return [*map(self.sentence, self.results), *self.caveats]

    @property
    def caveats(self) -> list[str]:
        """What follows the findings, or stands in their place."""
        if not (groups := self.main.groups) or len(groups.keys) < 2:
            return []
        if any(not result.is_clear for result in self.results):
            return [PROBABLY]
        if self.results:
            return []
        if not self.evidence.has_ranges and self.main.pair:
            return ["With no ranges, there is no telling whether the two groups differ."]
        if self.main.pair:
            return ["No class differs clearly between {} and {}.".format(*self.main.titles)]
        if groups.period and not self.margins:
            first, last = self.main.titles[0], self.main.titles[-1]
            return [f"No class rose or fell clearly between {first} and {last}."]
        return [f"No class differs clearly among the {len(groups.keys):,} groups."]

    def sentence(self, result: Result) -> str:
        return " ".join([as_text(self.names[result.finding.column]), *statement(result)])

    def shares(self, count: Count) -> list[Figures]:
        """One for each of the `names`."""
        found = self._figures(count.shares(self.level), "share")
        rows = count.rows
        if self.columns.one_label and rows.any():
            rows = _whole_numbers(rows * self.base_rows(count) / rows.sum())
        return [
            figures | {"rows": round(size)}
            for figures, size in zip(found, rows.tolist(), strict=False)
        ]

    def differences(self, breakdown: Breakdown, first: int, second: int) -> list[Figures]:
        return self._figures(breakdown.difference(first, second, self.level), "difference")

    def base_rows(self, count: Count) -> int:
        """The estimated number of rows that are not left out."""
        left_out = (1 - count.base) * count.parts.weight / count.parts.class_weights[0][-1]
        return max(0, round(count.parts.rows - left_out))

    def effective_rows(self, count: Count) -> float:
        return round(count.effective_rows, 1)

    def as_record(self) -> dict[str, Any]:
        """What `count --json` prints, with the classes as keys in their own type."""
        count, shares = self.main.count, self.shares(self.main.count.whole)
        record: dict[str, Any] = {
            "shares": self._by_class(shares),
            "no_class": self._no_class(shares),
            "rows": len(self.table),
            "labelled_rows": len(self.table.labels),
            "checked_rows": len(count.checks or ()),
            "level": self.level,
            "covers_mistakes": self.evidence.has_ranges,
            "basis": self.basis,
        }
        if self.weight:
            record["effective_rows"] = self.effective_rows(count.whole)
        if self.columns.excluded:
            record |= {"excluded": self.columns.excluded, "base_rows": self.base_rows(count.whole)}
        return record | self._by_group()

    def as_table(self) -> list[dict[str, Any]]:
        """A row for each class, or for each group and class."""
        groups, count = self.main.groups, self.main.count
        leads: list[dict[str, Any]] = [{}]
        if groups:
            taken = "class", "share", "low", "high", "rows", "group_rows", "effective_rows", "note"
            headings = [
                f"group_{factor.column}" if factor.column.casefold() in taken else factor.column
                for factor in groups.factors
            ]
            values = map(groups.values, range(len(groups.keys)))
            leads = [dict(zip(headings, names, strict=True)) for names in values]
        table = []
        for lead, part in zip(leads, count.groups or [count.whole], strict=True):
            about: dict[str, Any] = {"group_rows": part.parts.rows} if groups else {}
            about |= {"base_rows": self.base_rows(part)} if self.columns.excluded else {}
            about |= {"effective_rows": self.effective_rows(part)} if self.weight else {}
            about |= {} if self.evidence.has_ranges else {"note": UNCHECKED}
            for name, figures in zip(self.names, self.shares(part), strict=True):
                table.append(lead | {"class": name} | figures | about)
        return table

    def _by_group(self) -> dict[str, Any]:
        if not (groups := self.main.groups):
            return {}
        counts = dict(zip(groups.names, self.main.count.groups, strict=True))
        shares = {name: self.shares(count) for name, count in counts.items()}
        record: dict[str, Any] = {
            "by": SEPARATOR.join(factor.column for factor in groups.factors),
            "period": groups.period,
            "groups": {name: self._by_class(found) for name, found in shares.items()},
            "group_rows": {name: count.parts.rows for name, count in counts.items()},
            "ungrouped_rows": self.ungrouped_rows,
        }
        if NO_CLASS in self.names[len(self.columns.names) :]:
            record["group_no_class"] = {name: found[-1] for name, found in shares.items()}
        if self.weight:
            record["group_effective_rows"] = {n: self.effective_rows(c) for n, c in counts.items()}
        if self.columns.excluded:
            record["group_base_rows"] = {n: self.base_rows(c) for n, c in counts.items()}
        if self.main.pair:
            record["differences"] = self._by_class(self.differences(self.main, 0, 1))
        return record | self._findings()

    def _findings(self) -> dict[str, Any]:
        assert self.main.groups is not None
        clear = [r for r in self.results if r.is_clear and r.finding.column < self.columns.no_class]
        trends, peaks, differing = {}, {}, {}
        for result in clear:
            finding, name = result.finding, self.names[result.finding.column]
            is_higher = finding.share > finding.baseline_share
            if not result.factor.period:
                differing[name] = True
            elif finding.kind != "outlier":
                differing[name] = True
                if not result.within:
                    trends[name] = "rising" if is_higher else "falling"
            elif is_higher and not result.within:
                peaks[name] = result.factor.names[finding.subject[0]]
        record = {
            "findings": [self.sentence(result) for result in self.results],
            "clear_differences": list(differing),
        }
        return record | ({"trends": trends, "peaks": peaks} if self.main.groups.period else {})

    def _figures(self, found: Estimates, key: str) -> list[Figures]:
        rows = (np.column_stack([found.value, found.low, found.high]).round(4) + 0.0).tolist()
        if not self.evidence.has_ranges:
            rows = [[value, None, None] for value, _, _ in rows]
        return [
            dict(zip((key, "low", "high"), row, strict=True)) for row in rows[: len(self.names)]
        ]

    def _by_class(self, figures: list[Figures]) -> dict[Label, Figures]:
        return dict(zip(self.columns.names, figures, strict=False))

    def _no_class(self, figures: list[Figures]) -> Figures | None:
        return figures[-1] if len(figures) > len(self.columns.names) else None


def _whole_numbers(values: np.ndarray) -> np.ndarray:
    """Round so that the sum stays the same, by the largest remainders."""
    floors = np.floor(values + 1e-6).astype(int)
    floors[np.argsort(floors - values, kind="stable")[: round(values.sum()) - floors.sum()]] += 1
    return floors
