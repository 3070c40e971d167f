"""`autoseq evaluate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from autoseq._cli import options
from autoseq._cli.display import by_name, print_json, print_table, with_interval
from autoseq._cli.models import open_model, other_class, with_texts
from autoseq._core.errors import counted
from autoseq._core.terminal import TerminalProgress
from autoseq._data.source import Source

_MEASURES = ("precision", "recall", "f1")
_AGREEMENTS = {
    "kappa": "Cohen's kappa",
    "alpha": "Krippendorff's alpha",
    "interval_alpha": "Alpha, as numbers",
}


def evaluate(
    model_dir: options.ModelFolder,
    test: Annotated[Path, Argument(metavar="TEST", help="A table of labelled rows.")],
    output: options.FiguresOutput = None,
    level: options.Level = 0.9,
    other: options.Other = None,
    train: options.TrainingTable = None,
    text: options.TextColumns = None,
    label: options.LabelColumns = None,
    sheet: options.Sheet = None,
    device: options.Device = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Score a model on labelled rows: accuracy, agreement, and each class's figures.

    Example: autoseq evaluate model checked.csv --level 0.95
    """
    from autoseq._workflows import scoring

    model = with_texts(open_model(model_dir, device), train, encoding)
    if output is not None:
        scoring.check_figures(output, model, [test, train])
    other_label = other_class(model, other)
    source = Source(test, text or (), label or (), encoding, sheet)
    examples = scoring.read_test_rows(model, source, other_label)
    result = scoring.evaluate(model, examples, other_label, TerminalProgress(), level, output)
    if "classes" in result:
        result["classes"] = by_name(result["classes"])
    if as_json:
        print_json(result)
        return
    if result["held_out"]:
        print(
            "The model learnt from all of these rows. So each is scored by the answer that it got "
            "while it was held out of the fit.\n"
        )
    elif result["trained_on"]:
        print(f"Left out {counted(result['trained_on'], 'row')} that the model learnt from.\n")
    show_metrics(result)
    if "classes" in result:
        show_classes(result["classes"])
    print(f"\nThe brackets hold {100 * level:g}% intervals.")


def show_metrics(metrics: dict[str, Any]) -> None:
    rows = counted(metrics["rows"], "row")
    if "pearson" in metrics:
        lines = {
            "Pearson correlation": f"{metrics['pearson']:.3f} on {rows}",
            "Mean absolute error": f"{metrics['mae']:.3g}",
        }
    else:
        low, high = metrics["accuracy_low"], metrics["accuracy_high"]
        accuracy = f"{metrics['accuracy']:.1%} on {rows} ({low:.1%} to {high:.1%})"
        lines = {"Accuracy": accuracy}
        if "micro_f1" in metrics:
            lines = {"Micro F1": f"{metrics['micro_f1']:.1%}", "Wholly right": accuracy}
        lines["Macro F1"] = f"{metrics['macro_f1']:.1%}"
        lines["Calibration error"] = (
            f"{metrics['ece']:.3f}, the gap between confidence and accuracy"
        )
    show_with_agreement(lines, metrics)


def show_with_agreement(lines: dict[str, str], metrics: dict[str, Any]) -> None:
    """Print these titled figures, and then kappa and alpha."""
    for key, title in _AGREEMENTS.items():
        if metrics.get(key) is not None:
            lines[title] = _coefficient(metrics, key, 3)
        elif key in metrics:
            lines[title] = "undefined, since every label and answer is the same"
    for title, figure in lines.items():
        print(f"{title:<22}{figure}")


def show_classes(classes: dict[str, dict[str, Any]]) -> None:
    print("\nFor each class:")
    print_table(
        ["Class", "Precision", "Recall", "F1", "Kappa", "Rows"],
        [
            [
                name,
                *(_share(figures, measure) for measure in _MEASURES),
                "-" if figures["kappa"] is None else _coefficient(figures, "kappa", 2),
                figures["rows"],
            ]
            for name, figures in classes.items()
        ],
    )


def _coefficient(figures: dict[str, float], key: str, places: int) -> str:
    value, low, high = (f"{figures[key + end]:.{places}f}" for end in ("", "_low", "_high"))
    return f"{value} ({low} to {high})"


def _share(figures: dict[str, float], measure: str) -> str:
    return with_interval(figures[measure], figures[f"{measure}_low"], figures[f"{measure}_high"])
