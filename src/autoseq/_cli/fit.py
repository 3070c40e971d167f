"""`autoseq fit`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from autoseq._cli import options
from autoseq._cli.audit import show_findings
from autoseq._cli.display import print_json, print_table
from autoseq._core.errors import counted, listing
from autoseq._core.terminal import TerminalProgress, printable
from autoseq._data.cells import as_text
from autoseq._data.files import Source, read_known, read_training, read_unlabelled
from autoseq._methods.job import POOL_ROWS, plan_job
from autoseq._methods.settings import METHODS, Settings
from autoseq._storage.manifest import check_destination

if TYPE_CHECKING:
    from autoseq._model.classifier import Classifier


def fit(
    train: options.Train,
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL_DIR", help="Where to save.")],
    dev: Annotated[
        Path | None,
        Option(metavar="FILE", help="Labelled rows to choose by. Default: held out of TRAIN."),
    ] = None,
    text: options.TextColumns = None,
    label: options.LabelColumn = None,
    method: Annotated[str, Option(metavar="M", help=", ".join(METHODS) + ".")] = "auto",
    preset: options.Preset = "balanced",
    model: Annotated[
        str | None, Option(metavar="NAME", help="A T5 checkpoint's hub name or folder.")
    ] = None,
    search_model: options.SearchModel = None,
    sentence_model: Annotated[
        str | None, Option(metavar="NAME", help="The BERT sentence encoder that `auto` adds.")
    ] = None,
    template: options.TemplateText = None,
    phrases: Annotated[
        Path | None,
        Option(metavar="FILE", help="A JSON object from class to phrase. Replaces the search."),
    ] = None,
    descriptions: Annotated[
        Path | None, Option(metavar="FILE", help="A JSON object from class to description.")
    ] = None,
    budget: Annotated[
        str | None, Option(metavar="TIME", help="The longest to spend fitting, as in 60s or 5m.")
    ] = None,
    regression: Annotated[
        bool | None,
        Option(help="Predict a number. Default: if the labels are fractional.", show_default=False),
    ] = None,
    class_shares: Annotated[
        Path | None,
        Option(metavar="FILE", help="A JSON object from class to its share of the real data."),
    ] = None,
    pool: Annotated[
        Path | None, Option(metavar="FILE", help="Unlabelled rows to estimate those shares from.")
    ] = None,
    keep_text: Annotated[
        bool, Option(help="Keep the training texts in the folder, for `report` and `audit`.")
    ] = True,
    seed: options.Seed = 0,
    device: options.Device = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Fit a model to a table and save it."""
    settings = Settings(
        method=method,
        preset=preset,
        model=model,
        search_model=search_model,
        sentence_model=sentence_model,
        template=template,
        phrases=phrases,
        descriptions=descriptions,
        budget=budget,
        device=device,
        seed=seed,
        class_shares=class_shares,
    )
    check_destination(output)
    progress = TerminalProgress()

    def source(path: Path) -> Source:
        return Source(path, text or (), label, encoding)

    rows = read_training(source(train), regression)
    dev_rows = read_known(source(dev), rows.fields, rows.classes, rows.span) if dev else None
    unlabelled = read_unlabelled(source(pool), rows.fields, POOL_ROWS, seed) if pool else ()
    job = plan_job(settings, rows, dev_rows, progress, unlabelled)
    targets = (
        f"with values from {rows.span.low:g} to {rows.span.high:g}, for regression, and"
        if rows.span
        else f"in {counted(len(rows.classes), 'class')}, with"
    )
    progress.note(
        f"Read {counted(len(rows), 'row')} {targets} the text in {listing(rows.fields.names)}."
    )

    from autoseq._methods.fitting import fit_classifier
    from autoseq._storage.folder import save_classifier

    classifier = fit_classifier(job)
    save_classifier(classifier, output, keep_text)
    if keep_text and classifier.kept:
        progress.note(
            "The folder holds the training texts, for `report`. --no-keep-text omits them."
        )
    if as_json:
        _print_json(classifier)
    else:
        _show_outcome(classifier, printable(shlex.quote(str(output))))


def show_classifier(classifier: "Classifier") -> None:
    from autoseq._model.summary import PART_NAMES

    summary = classifier.summary
    rows = zip(classifier.phrase_by_class.items(), summary.class_shares, strict=True)
    if classifier.span:
        print_table(["Pole", "Phrase"], classifier.phrase_by_class.items())
    else:
        print_table(["Class", "Phrase", "Assumed share"], [(*r, f"{s:.0%}") for r, s in rows])
    if len(summary.parts) > 1:
        shares = [f"{PART_NAMES[part]} {share:.0%}" for part, share in summary.parts.items()]
        print(f"\nShare in each prediction: {', '.join(shares)}.")
    print(f"\n{summary.estimate_in_words()}")


def _show_outcome(classifier: "Classifier", folder: str) -> None:
    from autoseq._trust.audit import audit

    show_classifier(classifier)
    has_findings = not classifier.span and show_findings(audit(classifier), most=3)
    print(f"\nSaved to {folder}. Next:")
    print(f"  autoseq predict {folder} new.csv -o predictions.csv")
    print(f"  autoseq evaluate {folder} test.csv")
    if not classifier.span:
        print(f"  autoseq report {folder} -o report.html")
    if has_findings:
        print(f"  autoseq audit {folder}")


def _print_json(classifier: "Classifier") -> None:
    summary, names = classifier.summary, [as_text(name) for name in classifier.classes]
    print_json(
        {
            "phrases": dict(zip(names, classifier.phrase_by_class.values(), strict=True)),
            "estimate": summary.estimate,
            "parts": summary.parts,
            "class_shares": dict(zip(names, summary.class_shares, strict=True)),
        }
    )
