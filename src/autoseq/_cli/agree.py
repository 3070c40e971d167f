"""`autoseq agree`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from autoseq._cli import options
from autoseq._cli.display import print_json, print_table
from autoseq._cli.evaluate import show_classes, show_with_agreement
from autoseq._core.errors import counted, listing
from autoseq._core.terminal import TerminalProgress, printable
from autoseq._data.source import LABEL, Source


def agree(
    table: Annotated[Path, Argument(metavar="TABLE", help="A table with two columns of answers.")],
    second: Annotated[
        str, Option("--with", metavar="COLUMN", help="Another coder's answers, or an LLM's.")
    ],
    label: Annotated[
        str, Option("--label", metavar="COLUMN", help="The answers that count as the reference.")
    ] = LABEL,
    multi_label: Annotated[
        bool, Option("--multi-label", help="A row can have several labels, as in `a; b`.")
    ] = False,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="OUT", help="Write the rows that differ, to settle them."),
    ] = None,
    level: options.Level = 0.9,
    text: options.TextColumns = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Compare two columns of labels: two coders', or yours and an LLM's.

    It needs no model.

    Example: autoseq agree coded.xlsx --label Ana --with Ben -o to-settle.xlsx
    """
    from autoseq._workflows.agree import compare_columns

    source = Source(table, text or (), label, encoding, sheet, multi_label=multi_label)
    result = compare_columns(source, second, level, output)
    if output is not None:
        TerminalProgress().note(f"Wrote {counted(result['disagreements'], 'row')} to {output}.")
    if as_json:
        print_json(result)
    else:
        _show(result, label, second, output)


def _show(result: dict[str, Any], label: str, second: str, output: Path | None) -> None:
    rows, differing = result["rows"], result["disagreements"]
    print(
        f"{listing([label])} and {listing([second])} agree on {rows - differing:,} of the "
        f"{counted(rows, 'row')} that both answered.\n"
    )
    share, low, high = (f"{result['agreement' + end]:.1%}" for end in ("", "_low", "_high"))
    show_with_agreement({"Agreement": f"{share} ({low} to {high})"}, result)
    show_classes(result["classes"])
    if differing:
        print("\nThe commonest confusions:")
        print_table(
            [label, second, "Rows"],
            [[c["label"] or "-", c["with"] or "-", c["rows"]] for c in result["confusions"]],
        )
    print(
        f"\nKappa and alpha are 0 for agreement by chance, and 1 for full agreement.\n"
        f"Precision and recall take {listing([label])} to be right. "
        f"The brackets hold {100 * result['level']:g}% intervals."
    )
    if differing and output:
        print(f"\nNext: open {printable(output)}, and settle each row under its last column.")
    elif differing:
        print("\nTo list the rows that differ, add -o to-settle.csv.")
