"""A count in the terminal: what it found, its figures, and what they rest on."""

import textwrap

from autoseq._cli.display import print_table
from autoseq._core.terminal import printable
from autoseq._tables.cells import as_text
from autoseq._workflows.count.result import Counted, Figures

# More figures than this are left to the output file, if there is one.
MOST_LINES = 60


def show_count(result: Counted, is_written: bool) -> None:
    count, names = result.main.count, list(map(as_text, result.names))
    ranges = [f"{100 * result.level:g}% range"] if result.evidence.has_ranges else []
    for line in result.verdict:
        print(printable(line))
    if result.verdict:
        print()
    print(_wrapped(" ".join(result.description)), end="\n\n")
    shares = zip(names, result.shares(count.whole), strict=True)
    print_table(["Class", "Rows", "Share", *ranges], [[n, *_share(f)] for n, f in shares])
    if groups := result.main.groups:
        if is_written and len(groups.keys) * len(names) > MOST_LINES:
            print("\nThe file has the shares for each group.")
        else:
            _show_groups(result, " / ".join(factor.column for factor in groups.factors), ranges)
    if pair := result.main.pair:
        first, second = (printable(result.main.titles[group]) for group in pair)
        print(f"\n{first} less {second}, in percentage points:\n")
        gaps = zip(names, result.differences(result.main, *pair), strict=True)
        print_table(["Class", "Difference", *ranges], [[n, *_difference(f)] for n, f in gaps])
    print(f"\n{_wrapped(result.basis)}")


def _show_groups(result: Counted, heading: str, ranges: list[str]) -> None:
    lines, sizes = [], ["Rows", "Effective"] if result.weight else ["Rows"]
    for title, group in zip(result.main.titles, result.main.count.groups, strict=True):
        lead = [title, f"{group.parts.rows:,}", f"{group.effective_rows:,.0f}"][: 1 + len(sizes)]
        for name, figures in zip(result.names, result.shares(group), strict=True):
            lines.append([*lead, as_text(name), *_share(figures)])
            lead = [""] * len(lead)
    print()
    print_table([heading, *sizes, "Class", "Rows", "Share", *ranges], lines)


def _wrapped(words: str) -> str:
    return textwrap.fill(printable(words), 100, break_on_hyphens=False)


def _share(figures: Figures) -> list[str]:
    cells = [f"{figures['rows']:,}", f"{figures['share']:.1%}"]
    if figures["low"] is None:
        return cells
    return [*cells, f"{figures['low']:.1%} to {figures['high']:.1%}"]


def _difference(figures: Figures) -> list[str]:
    value, *ends = (f"{100 * figure:+.1f}" for figure in figures.values() if figure is not None)
    return [value, " to ".join(ends)] if ends else [value]
