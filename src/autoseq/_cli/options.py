"""Flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Train = Annotated[Path, Argument(metavar="TRAIN", help="A table of labelled rows.")]
TrainingTable = Annotated[
    Path | None,
    Option(
        "--train", metavar="TABLE", help="The table that the model was fitted on, for its texts."
    ),
]
ModelFolder = Annotated[
    str, Argument(metavar="MODEL_DIR", help="A folder that `fit` or `export` wrote, or a hub name.")
]
TableOutput = Annotated[
    Path | None,
    Option("-o", "--output", metavar="OUT", help="A table to write. Default: print CSV."),
]
Ray = Annotated[
    str | None, Option("--ray", metavar="ADDRESS", help="Spread the work over this Ray cluster.")
]
TextColumns = Annotated[
    list[str] | None, Option("--text", metavar="COLUMN", help="A text column. Twice for pairs.")
]
LabelColumns = Annotated[
    list[str] | None,
    Option(
        "--label", metavar="COLUMN", help="The label column, if not `label`. Repeat for 0/1 ones."
    ),
]
Sheet = Annotated[
    str | None, Option("--sheet", metavar="NAME", help="Of a workbook. Default: the one that fits.")
]
Other = Annotated[
    str | None, Option("--other", metavar="NAME", help="The answer for a row unlike every class.")
]
FiguresOutput = Annotated[
    Path | None,
    Option("-o", "--output", metavar="OUT", help="Write each class's figures as a table too."),
]
Level = Annotated[
    float, Option("--level", metavar="P", help="How sure the intervals are, as in 0.95.")
]
Encoding = Annotated[
    str | None,
    Option("--encoding", metavar="NAME", help="Of text files that are not UTF-8, as in cp1252."),
]
Checkpoint = Annotated[
    str | None, Option(metavar="NAME", help="A T5 checkpoint's hub name or folder.")
]
SearchModel = Annotated[
    str | None,
    Option("--search-model", metavar="NAME", help="The T5 checkpoint that searches for phrases."),
]
TemplateText = Annotated[
    str | None,
    Option("--template", metavar="T", help="The input, as in '{text} It was [MASK].'"),
]
Preset = Annotated[str, Option("--preset", metavar="P", help="fast, balanced, thorough or paper.")]
Seed = Annotated[int, Option("--seed", metavar="N", help="The same seed gives the same result.")]
Device = Annotated[
    str | None,
    Option(
        "--device",
        metavar="D",
        help="cpu, cuda, cuda:1 or mps. Default: cpu, or the fastest for the paper's methods.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Hint = Annotated[
    str | None,
    Option("--hint", metavar="COLUMN", help="Another source's answers, such as an LLM's."),
]
Ask = Annotated[
    str | None,
    Option("--ask", metavar="MODEL", help="Send rows to this chat model, at OPENAI_BASE_URL."),
]
AskRows = Annotated[
    int, Option("--ask-rows", metavar="N", min=1, help="The most rows that --ask sends.")
]
