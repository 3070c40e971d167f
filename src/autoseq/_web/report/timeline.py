"""Where the marks go in a chart of shares over time. Coordinates are those of its SVG."""

from collections.abc import Iterable, Sequence
from typing import Any

from autoseq._data.dates import period_number
from autoseq._workflows.count.breakdowns import Breakdown, Result, title

LEFT, RIGHT, TOP, BOTTOM = 46, 288, 18, 126
# One for each colour that the page has.
MOST_LINES = 6

Group = dict[str, Any]


def round_top(figures: Iterable[dict[str, Any]]) -> float:
    """A round share that no range passes."""
    needed = max((found["high"] or found["share"] for found in figures), default=0)
    return next(top for top in (0.02, 0.04, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1) if top >= needed)


def timeline(
    breakdown: Breakdown, groups: Sequence[Group], results: Sequence[Result], columns: list[int]
) -> dict[str, Any]:
    """The ticks, the legend and a chart for each class. A second column's values are lines."""
    assert breakdown.groups is not None
    factors, keys = breakdown.groups.factors, breakdown.groups.keys
    place = 0 if factors[0].period else 1
    periods = factors[place]
    times = [period_number(name, periods.period or "") for name in periods.names]
    xs = [round(LEFT + (RIGHT - LEFT) * (t - times[0]) / (times[-1] - times[0]), 1) for t in times]
    legend = factors[1 - place].names if len(factors) > 1 else []

    # Each line as its unbroken runs of periods.
    runs: list[list[list[int]]] = [[] for _ in legend or [""]]
    for group, key in enumerate(keys):
        line = runs[key[1 - place] if legend else 0]
        if groups[group]["is_set_apart"]:
            continue
        if not line or times[key[place]] > times[keys[line[-1][-1]][place]] + 1:
            line.append([])
        line[-1].append(group)

    def chart(column: int) -> dict[str, Any]:
        figures = [group["shares"][column] for group in groups]
        # Several lines have no bands, which would hide each other.
        shown = [found | {"high": None} if legend else found for found in figures]
        top = round_top(shown[group] for line in runs for run in line for group in run)

        def y(share: float) -> float:
            return round(BOTTOM - (BOTTOM - TOP) * min(share / top, 1), 1)

        def points(run: Iterable[int], key: str) -> str:
            return " ".join(f"{xs[keys[g][place]]},{y(figures[g][key])}" for g in run)

        def level(members: list[int], share: float) -> dict[str, Any]:
            start, end = (xs[keys[group][place]] for group in (members[0], members[-1]))
            middle = min(max((start + end) / 2, LEFT + 10), RIGHT - 6)
            return {"start": start - 4, "end": end + 4, "x": middle, "y": y(share), "share": share}

        levels = []
        for finding in (r.finding for r in results if r.finding.column == column and not legend):
            levels.append(level(finding.subject, finding.share))
            if finding.kind != "outlier":
                levels.append(level(finding.baseline, finding.baseline_share))
        return {
            "grid": [(share, y(share)) for share in (0, top / 2, top)],
            "bands": [
                f"{points(run, 'high')} {points(reversed(run), 'low')}"
                for run in runs[0]
                if shown[0]["high"] is not None
            ],
            "lines": [(n, points(run, "share")) for n, line in enumerate(runs) for run in line],
            "dots": [
                {
                    "x": xs[key[place]],
                    "y": y(found["share"]),
                    "line": key[1 - place] if legend else 0,
                    "group": group,
                    "found": found,
                }
                for key, group, found in zip(keys, groups, figures, strict=True)
                if found["share"] <= top and group["rows"]
            ],
            "levels": levels,
        }

    centre = (LEFT + RIGHT) / 2
    middle = min(range(len(xs)), key=lambda index: abs(xs[index] - centre))
    ticks = [0, *([middle] if abs(xs[middle] - centre) < 25 else []), len(xs) - 1]
    return {
        "ticks": [(xs[index], title(periods, index)) for index in ticks],
        "legend": legend,
        "radius": 3 if len(xs) < 30 else 1.5,
        "charts": {column: chart(column) for column in columns},
    }
