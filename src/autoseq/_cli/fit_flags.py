"""The flags that `fit`, `fill` and `label` share."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from autoseq._cli import options
from autoseq._core.errors import AutoSeqError
from autoseq._data.source import Source
from autoseq._training.methods import METHODS
from autoseq._training.settings import Settings

if TYPE_CHECKING:
    from autoseq._workflows.fit import TrainingTables


def _file(help: str) -> Any:
    return Option(metavar="FILE", help=help)


def _name(help: str) -> Any:
    return Option(metavar="NAME", help=help)


@dataclass(frozen=True)
class FitFlags:
    text: options.TextColumns = None
    label: options.LabelColumns = None
    sheet: options.Sheet = None
    join: Annotated[
        bool, Option("--join", help="Read the text columns as parts of one text, not as a pair.")
    ] = False
    multi_label: Annotated[
        bool, Option("--multi-label", help="A row can have several labels, as in `a; b`.")
    ] = False
    classes: Annotated[
        Path | None, _file("A codebook: a table with the columns `class` and `description`.")
    ] = None
    hint: options.Hint = None
    pool: Annotated[Path | None, _file("More unlabelled rows to learn from.")] = None
    no_pool: Annotated[bool, Option("--no-pool", help="Learn from labelled rows alone.")] = False
    dev: Annotated[Path | None, _file("Labelled rows to choose by. Default: held out.")] = None
    method: Annotated[str, Option(metavar="M", help=", ".join(METHODS) + ".")] = "auto"
    preset: options.Preset = "balanced"
    model: options.Checkpoint = None
    search_model: options.SearchModel = None
    sentence_model: Annotated[str | None, _name("Any sentence-transformers model.")] = None
    template: options.TemplateText = None
    phrases: Annotated[Path | None, _file("A JSON object from class to phrase.")] = None
    descriptions: Annotated[Path | None, _file("A JSON object from class to description.")] = None
    budget: Annotated[
        str | None, Option(metavar="TIME", help="The longest to spend fitting, as in 60s or 5m.")
    ] = None
    cascade: Annotated[
        bool, Option(help="Leave the easy rows to a small, quick network. Off is slower.")
    ] = True
    regression: Annotated[
        bool | None,
        Option(help="Predict a number. Default: if the labels are fractional.", show_default=False),
    ] = None
    class_shares: Annotated[
        Path | None, _file("A JSON object from class to its share of the real data.")
    ] = None
    keep_text: Annotated[
        bool, Option(help="Store the labelled texts in the model's folder. By default it has none.")
    ] = False
    seed: options.Seed = 0
    device: options.Device = None
    encoding: options.Encoding = None

    def settings(self) -> Settings:
        shared = {field.name for field in fields(Settings)} & set(vars(self))
        return Settings(**{name: getattr(self, name) for name in shared})

    def tables(
        self, path: Path, earlier: Sequence[Path] = (), id_column: str | None = None
    ) -> "TrainingTables":
        from autoseq._workflows.fit import TrainingTables

        if self.pool and self.no_pool:
            raise AutoSeqError("Give --pool or --no-pool, not both.")
        train = Source(
            path,
            text=self.text or (),
            label=self.label or (),
            encoding=self.encoding,
            sheet=self.sheet,
            join=self.join,
            multi_label=self.multi_label,
            hint=self.hint,
        )
        return TrainingTables(
            train,
            dev=self.dev,
            pool=self.pool,
            use_pool=not self.no_pool,
            codebook=self.classes,
            regression=self.regression,
            earlier=[train.sibling(table) for table in earlier],
            id_column=id_column,
        )


def with_fit_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer each of the flags, and give the command all of them as `flags`."""
    shared = inspect.signature(FitFlags).parameters
    particular = [p for p in inspect.signature(command).parameters.values() if p.name != "flags"]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        flags = FitFlags(**{name: arguments.pop(name) for name in shared})
        command(flags=flags, **arguments)

    parameters = [*particular, *shared.values()]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
