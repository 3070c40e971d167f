"""`autoseq evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from autoseq._cli import options
from autoseq._cli.display import print_json
from autoseq._core.errors import counted
from autoseq._core.terminal import TerminalProgress
from autoseq._data.examples import Examples
from autoseq._data.files import Source, read_known
from autoseq._storage.locate import locate

if TYPE_CHECKING:
    from autoseq._model.classifier import Classifier


def evaluate(
    model_dir: options.ModelFolder,
    test: Annotated[Path, Argument(metavar="TEST", help="A table of labelled rows.")],
    text: options.TextColumns = None,
    label: options.LabelColumn = None,
    device: options.Device = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Score a model on labelled rows."""
    manifest, source = locate(model_dir), Source(test, text or (), label, encoding)
    examples = read_known(source, manifest.fields, manifest.classes, manifest.span)

    from autoseq._storage.folder import load_classifier

    metrics = score(load_classifier(manifest, device), examples)
    if as_json:
        print_json({**metrics, "rows": len(examples)})
    else:
        show_metrics(metrics, len(examples))


def score(classifier: "Classifier", examples: Examples) -> dict[str, float]:
    import numpy as np

    from autoseq._core.metrics import classification_metrics, regression_metrics

    with TerminalProgress().stage("Scoring the test rows", len(examples)) as advance:
        probabilities = classifier.probabilities(examples.texts, advance)
    if examples.values:
        return regression_metrics(classifier.values(probabilities), np.array(examples.values))
    return classification_metrics(probabilities, np.array(examples.labels))


def show_metrics(metrics: dict[str, float], rows: int) -> None:
    if "pearson" in metrics:
        print(f"Pearson correlation  {metrics['pearson']:.3f} on {counted(rows, 'row')}")
        print(f"Mean absolute error  {metrics['mae']:.3g}")
        return
    print(f"Accuracy           {metrics['accuracy']:.1%} on {counted(rows, 'row')}")
    print(f"Macro F1           {metrics['macro_f1']:.1%}")
    print(f"Calibration error  {metrics['ece']:.3f} (the gap between confidence and accuracy)")
