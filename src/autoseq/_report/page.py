"""The report as one HTML file that needs nothing else."""

import math
from pathlib import Path

import jinja2
import numpy as np

from autoseq._core.atomic import atomic_file, check_writable
from autoseq._core.errors import AutoSeqError, counted
from autoseq._core.progress import Progress
from autoseq._data.cells import as_text
from autoseq._data.examples import Examples
from autoseq._model.model import Model
from autoseq._report.content import report_content
from autoseq._trust.acceptance import Curve

CURVE_POINTS = 200


def check_report_path(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise AutoSeqError(f"Cannot write a report to {path}. Name a file that ends in .html.")
    check_writable(path)


def write_report(model: Model, test: Examples | None, path: Path, progress: Progress) -> None:
    check_report_path(path)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("autoseq._report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"percent": _percent, "name": as_text, "counted": counted}
    templates.globals |= {"thinned": _thinned, "floor": math.floor}
    page = templates.get_template("report.html").render(report_content(model, test, progress))
    with atomic_file(path) as draft:
        draft.write_text(page, "utf-8", errors="replace")


def _percent(share: float) -> str:
    """Never rounds doubt up to certainty."""
    return ">99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def _thinned(curve: Curve) -> list[tuple[float, float]]:
    places = np.unique(np.linspace(0, len(curve.coverage) - 1, CURVE_POINTS).astype(int))
    return list(zip(curve.coverage[places].tolist(), curve.precision[places].tolist(), strict=True))
