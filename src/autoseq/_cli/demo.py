"""`autoseq demo`."""

from pathlib import Path
from textwrap import shorten

from autoseq._cli import options
from autoseq._cli.display import print_table, program
from autoseq._cli.fill import show_next_step
from autoseq._core.terminal import TerminalProgress
from autoseq._data.sampling import sample
from autoseq._data.source import Source
from autoseq._tables.replacing import replacing
from autoseq._tables.writing import write_rows
from autoseq._training.settings import Settings

SAMPLE = Path(__file__).parent / "banking77"
FOLDER = Path("autoseq-demo")
SHOWN_ROWS, SHOWN_CHARACTERS = 3, 60


def demo(
    model: options.Checkpoint = None,
    device: options.Device = None,
) -> None:
    """Fill a sample workbook of messages to a bank.

    It leaves the workbook, before and after, in the folder autoseq-demo.

    Example: autoseq demo
    """
    settings, progress = Settings(model=model, device=device), TerminalProgress()

    from autoseq._workflows.fill import FillOptions, fill_table
    from autoseq._workflows.fit import TrainingTables, plan_from_tables

    before, after = FOLDER / "half-labelled.xlsx", FOLDER / "filled.xlsx"
    labelled, withheld = _rows("train.csv"), dict(_rows("test.csv"))
    blanks = [[text, None] for text in [*withheld, *(text for (text,) in _rows("pool.csv"))]]
    with replacing(before) as draft:
        write_rows(draft, ["text", "label"], [*labelled, *sample(blanks, len(blanks), 0)])
    print(
        f"{before} has {len(labelled) + len(blanks)} messages to a bank, {len(labelled)} of them "
        "labelled.\nThey are from Banking77 (Casanueva et al. 2020, CC BY 4.0). Running:\n"
        f"  {program()} fill {before} -o {after}\n",
        flush=True,
    )

    source = Source(before)
    job = plan_from_tables(TrainingTables(source), settings, progress)
    filled = fill_table(job, source, after, FillOptions())
    rows = [cells for _, cells in Source(after).open().rows()][len(labelled) :]
    # The last row shown is then one to review, if there is any.
    rows.sort(key=lambda row: row[4])
    print()
    print_table(
        ["text", "label", "confidence", "needs_review"],
        (
            [shorten(text, SHOWN_CHARACTERS), label, f"{confidence:.0%}", str(marked).lower()]
            for text, label, _, confidence, marked, *_ in [*rows[:SHOWN_ROWS], rows[-1]]
        ),
    )
    print("", *filled.lines(), sep="\n")
    right = sum(withheld.get(text) == label for text, label, *_ in rows)
    print(f"The demo knows the true labels of {len(withheld)} filled rows: {right} are right.")
    show_next_step([filled], after)


def _rows(name: str) -> list[list[str]]:
    return [cells for _, cells in Source(SAMPLE / name).open().rows()]
