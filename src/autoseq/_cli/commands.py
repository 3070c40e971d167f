"""Every command, under the job that it is for, as `autoseq --help` lists them."""

from collections.abc import Callable
from typing import Any

from typer.core import TyperGroup

from autoseq._cli.agree import agree
from autoseq._cli.audit import audit
from autoseq._cli.bench import bench
from autoseq._cli.cache import cache
from autoseq._cli.count import count
from autoseq._cli.demo import demo
from autoseq._cli.discover import discover
from autoseq._cli.distill import distill
from autoseq._cli.evaluate import evaluate
from autoseq._cli.export import export
from autoseq._cli.fill import fill
from autoseq._cli.fit import fit
from autoseq._cli.label import label
from autoseq._cli.predict import predict
from autoseq._cli.report import report
from autoseq._cli.search import search
from autoseq._cli.serve import serve
from autoseq._cli.suggest import suggest

COMMANDS: dict[str, tuple[Callable[..., None], ...]] = {
    "Label a table": (demo, fill, label, discover),
    "Make a classifier and use it": (fit, predict, count),
    "See how far to trust it": (evaluate, agree, report, audit, suggest),
    "Ship it": (distill, export, serve),
    "Look inside": (search, bench, cache),
}


class CommandsByJob(TyperGroup):
    """Lists each command with the whole first paragraph of its docstring."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for job, commands in COMMANDS.items():
            with formatter.section(job):
                formatter.write_dl([(c.__name__.ljust(width), _summary(c)) for c in commands])


def _summary(command: Callable[..., None]) -> str:
    return " ".join((command.__doc__ or "").split("\n\n")[0].split())
