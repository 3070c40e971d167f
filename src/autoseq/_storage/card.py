"""The model card: a README that the hub can show, and that people can read anywhere."""

import re
from pathlib import Path
from typing import Any

from autoseq._core.terminal import printable
from autoseq._data.cells import as_text
from autoseq._model.classifier import Classifier
from autoseq._storage.names import CARD_MARK, KEPT_ROWS


def write_card(model: Classifier, entries: dict[str, Any], file: Path) -> None:
    summary, kind = model.summary, "regressor" if model.span else "classifier"
    classes = zip(model.classes, model.phrases, summary.class_shares, strict=True)
    licences = summary.licences or {summary.base_model: None}
    lines = [
        *("---", CARD_MARK, "pipeline_tag: text-classification", "---", ""),
        f"# An autoseq text {kind}\n",
        f"Fitted with the method `{summary.method}` and the preset `{summary.preset}` on "
        f"{summary.training_rows:,} rows. It reads {_escaped(', '.join(model.fields.names))}.\n",
        "```sh\nautoseq predict THIS_FOLDER new.csv -o predictions.csv\n```\n",
        "## Classes\n",
        "| Class | Phrase | Assumed share |\n|---|---|--:|",
        *(f"| {_escaped(c)} | {_escaped(p.text)} | {share:.0%} |" for c, p, share in classes),
        *([f"\nIt predicts from {model.span.low:g} to {model.span.high:g}."] if model.span else []),
        f"\n## How good it is\n\n{summary.estimate_in_words()}\n",
        *([_export_note(entries["onnx"])] if "onnx" in entries else []),
        "## What it is made from\n",
        "| Checkpoint | Licence |\n|---|---|",
        *(f"| {_escaped(n)} | {_escaped(own or 'not stated')} |" for n, own in licences.items()),
        f"\nThe base checkpoint's revision: {_escaped(summary.base_revision or 'not known')}.\n",
        f"**This folder holds the training texts**, in `{KEPT_ROWS}`. To share it without them, "
        "fit with `--no-keep-text`, or export it.\n"
        if model.kept
        else "This folder holds no copy of the training texts.\n",
        "## Limits\n",
        "- It always gives an answer, and unrelated text can still get high confidence.",
        f"- It reads {model.prompt.max_tokens} tokens of a row, and shortens longer ones.",
        "- The estimate holds only for data like the training rows.",
        "- It inherits the languages and the biases of its checkpoints.",
    ]
    file.write_text("\n".join(lines) + "\n", "utf-8", errors="backslashreplace")


def _export_note(export: dict[str, Any]) -> str:
    precision = "8-bit" if export["int8"] else "32-bit"
    return f"This is an ONNX export with {precision} weights. It runs without PyTorch.\n"


def _escaped(value: object) -> str:
    """Users' text stays text, and never becomes a link, a tag or a table's edge."""
    return re.sub(r"([\\`*_\[\]<>|&~!#$:@])", r"\\\1", printable(as_text(value)))
