"""The result of `count` as a file: a table, or one page with charts."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from autoseq._core.atomic import check_writable
from autoseq._data.groups import SEPARATOR
from autoseq._tables.replacing import check_spares_inputs
from autoseq._tables.writing import check_output
from autoseq._web.report.rendering import is_page, write_page
from autoseq._web.report.timeline import MOST_LINES, round_top, timeline
from autoseq._workflows.count.breakdowns import Breakdown
from autoseq._workflows.count.result import Counted
from autoseq._workflows.count.wording import statement
from autoseq._workflows.scoring import write_figures

MOST_PANELS, MOST_HEADLINES, MOST_FIGURES = 30, 8, 20_000
# A group with fewer rows is marked as small, and does not set the charts' scale.
FEW_ROWS = 20


def check_count_output(path: Path, inputs: Iterable[Path | None]) -> None:
    if is_page(path):
        check_writable(path)
    else:
        check_output(path, 1)
    check_spares_inputs(path, inputs)


def write_count(path: Path, result: Counted, table_name: str | None) -> None:
    """Write a page if `path` ends in .html, and otherwise a table."""
    if is_page(path):
        write_page(path, "count.html", _content(result) | {"table_name": table_name})
    else:
        write_figures(path, result.as_table())


def _content(result: Counted) -> dict[str, Any]:
    shares, groups = result.shares(result.main.count.whole), result.main.groups
    by_size = sorted(range(len(shares)), key=lambda column: -shares[column]["share"])
    findings = [
        {"column": found.finding.column, **statement(found)._asdict()} for found in result.results
    ]
    # The classes with a finding come first.
    order = list(dict.fromkeys([*(found.finding.column for found in result.results), *by_size]))
    breakdowns = [*result.margins, result.main] if groups else []
    return {
        "result": result,
        "names": result.names,
        "has_ranges": result.evidence.has_ranges,
        "shares": shares,
        "by_size": by_size,
        "largest": [column for column in by_size if column < result.columns.no_class][:2],
        "order": order,
        "top": round_top(shares),
        "findings": findings,
        "sections": [_section(result, breakdown, order) for breakdown in breakdowns],
        "by": " and ".join(f.period or f.column for f in groups.factors) if groups else "",
        "most_panels": MOST_PANELS,
        "most_headlines": MOST_HEADLINES,
        "few_rows": FEW_ROWS,
    }


def _section(result: Counted, breakdown: Breakdown, order: list[int]) -> dict[str, Any]:
    """The charts and figures for the groups by one column, or by two together."""
    assert breakdown.groups is not None
    factors, counts = breakdown.groups.factors, breakdown.count.groups
    groups: list[dict[str, Any]] = [
        {
            "title": title,
            "rows": result.base_rows(count),
            "effective_rows": round(count.effective_rows),
            "is_small": round(count.effective_rows) < FEW_ROWS,
            "shares": result.shares(count),
        }
        for title, count in zip(breakdown.titles, counts, strict=True)
    ]
    small = [group for group in groups if group["is_small"]]
    # Where most groups are small, as days often are, the charts would be left empty.
    for group in groups:
        group["is_set_apart"] = group["is_small"] and 2 * len(small) <= len(groups)
    found = [
        found
        for found in result.results
        if found.factor in factors and bool(found.within) == (len(factors) > 1)
    ]
    scaled = [group for group in groups if not group["is_set_apart"]]
    is_over_time = any(factor.period and len(factor.names) > 2 for factor in factors)
    lines = max((len(factor.names) for factor in factors if not factor.period), default=1)
    section = {
        "by": " and ".join(factor.period or factor.column for factor in factors),
        "heading": SEPARATOR.join(factor.period or factor.column for factor in factors),
        "groups": groups,
        "small": small,
        "is_over_time": is_over_time,
        "has_charts": lines <= MOST_LINES or not is_over_time,
        "top": round_top([g["shares"][column] for g in scaled for column in order[:MOST_PANELS]]),
        "notes": {
            column: [(statement(r).change, r.within) for r in found if r.finding.column == column]
            for column in order
        },
        "tabled": order[: max(1, MOST_FIGURES // len(groups))],
        "differences": None,
    }
    if is_over_time and section["has_charts"]:
        section["timeline"] = timeline(breakdown, groups, found, order[:MOST_PANELS])
    if pair := breakdown.pair:
        section["differences"] = {
            "titles": [breakdown.titles[group] for group in pair],
            "gaps": result.differences(breakdown, *pair),
            "verdicts": {r.finding.column: "Yes" if r.is_clear else "Probably" for r in found},
        }
    return section
