"""Each method's score on each task, beside the paper's, as a picture."""

from pathlib import Path
from statistics import mean, pstdev

from autoseq._bench.paper_tables import published
from autoseq._bench.tables import Outcomes, scores
from autoseq._core.atomic import atomic_file, check_writable
from autoseq._core.errors import AutoSeqError
from autoseq._core.extras import require_extra

COLUMNS = 4


def check_plot(path: Path) -> None:
    require_extra("--plot", "plot")
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise AutoSeqError(f"Cannot draw to {path}. Name a .png, .svg or .pdf file.")
    check_writable(path)


def draw(outcomes: Outcomes, path: Path) -> None:
    from matplotlib.figure import Figure

    tasks = {cell.task: cell.prompted_task.title for cell, _ in outcomes}
    methods = {cell.method: cell.run.method for cell, _ in outcomes}
    across = min(COLUMNS, len(tasks))
    down = -(-len(tasks) // across)
    figure = Figure(
        (2 + 2.6 * across, 0.5 + down * (0.9 + 0.26 * len(methods))), layout="constrained"
    )
    panels = figure.subplots(down, across, sharey=True, squeeze=False).flatten()
    for panel, (task, title) in zip(panels, tasks.items(), strict=False):
        panel.set_title(title, parse_math=False)
        for index, (method, kind) in enumerate(methods.items()):
            values = scores(r for cell, r in outcomes if (cell.task, cell.method) == (task, method))
            if values:
                panel.barh(
                    index, mean(values), xerr=pstdev(values) or None, color="#7fa8e0", label="here"
                )
            if theirs := published().get(task, {}).get(kind):
                panel.plot(
                    float(theirs.split()[0]), index, "D", color="#b3381f", ms=5, label="paper"
                )
        panel.set_xlim(min(0, panel.get_xlim()[0]), 100)
    for panel in panels[len(tasks) :]:
        panel.set_visible(False)
    panels[0].set_yticks(range(len(methods)), list(methods))
    panels[0].set_ylim(len(methods) - 0.4, -0.6)
    keys = {
        n: h for panel in panels for h, n in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=2, frameon=False)
    with atomic_file(path) as draft:
        figure.savefig(draft, dpi=110)
