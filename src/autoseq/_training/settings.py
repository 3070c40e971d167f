"""What a fit can be told, checked without loading any model."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from autoseq._core.errors import AutoSeqError, listing, option
from autoseq._data.class_names import class_finder
from autoseq._data.examples import Label
from autoseq._learning.recipe import RECIPE, Recipe
from autoseq._tables.cells import as_text
from autoseq._training.methods import METHODS, PRESETS, methods_taking

_UNITS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}

# Class to text, or the path of a JSON file that holds such an object.
ByClass = Mapping[Any, str] | str | PathLike[str]
Shares = Mapping[Any, float] | str | PathLike[str]
Ablation = Literal["narrowing", "reranking", "selection", "training", "grid"]


@dataclass(frozen=True)
class Settings:
    method: str = "auto"
    preset: str = "balanced"
    model: str | PathLike[str] | None = None
    search_model: str | PathLike[str] | None = None
    sentence_model: str | PathLike[str] | None = None
    template: str | None = None
    phrases: ByClass | None = None
    descriptions: ByClass | None = None
    budget: float | str | None = None
    device: str | None = None
    seed: int = 0
    class_shares: Shares | None = None
    # Whether T5 may leave the easy rows to a quicker network.
    cascade: bool = True
    # The step of AutoSeq that an ablation leaves out.
    without: Ablation | None = None
    # Cuts training short, to try a benchmark grid out.
    most_steps: int | None = None
    # The rules of the default method, which a benchmark may change.
    recipe: Recipe = RECIPE

    def __post_init__(self) -> None:
        for name, allowed in (("method", METHODS), ("preset", PRESETS)):
            if getattr(self, name) not in allowed:
                raise _needs(option(name), f"one of {', '.join(allowed)}", getattr(self, name))
        for name in ("model", "search_model", "sentence_model", "template", "device"):
            if not isinstance(getattr(self, name), str | PathLike | None):
                raise _needs(option(name), "a string", getattr(self, name))
        if not isinstance(self.seed, Integral) or not 0 <= self.seed < 2**32:
            raise _needs("The seed", f"a whole number from 0 to {2**32 - 1}", self.seed)
        if self.cascade not in (True, False):
            raise _needs(option("cascade"), "True or False", self.cascade)
        self._check_against_the_method()
        if self.budget_seconds == 0:
            raise _needs(option("budget"), "a time above zero", self.budget)

    def _check_against_the_method(self) -> None:
        method = METHODS[self.method]
        if self.method == "manual" and self.phrases is None:
            raise AutoSeqError(
                f"The method 'manual' needs {option('phrases')}: one for each class."
            )
        if self.preset not in method.presets:
            raise AutoSeqError(
                f"The paper has no method {self.method!r}. Add {option('method', 'autoseq')}."
            )
        for name, value in vars(self).items():
            takers = methods_taking(name)
            if takers and value is not None and self.method not in takers:
                raise AutoSeqError(
                    f"{option(name)} works only with the method {' or '.join(map(repr, takers))}. "
                    "Leave it out."
                )

    @property
    def most_pool_rows(self) -> int:
        """Unlabelled rows that are read. A larger pool is sampled."""
        return self.recipe.most_pool_rows(self.preset)

    @property
    def budget_seconds(self) -> float | None:
        if self.budget is None:
            return None
        text = f"{float(self.budget):f}" if isinstance(self.budget, Real) else str(self.budget)
        match = re.fullmatch(r"(\d+\.?\d*) *([a-z]*)", text.strip().lower())
        if not match or match[2] not in _UNITS:
            raise _needs(option("budget"), "a time such as 90, 60s or 5m", self.budget)
        return float(match[1]) * _UNITS[match[2]]


def texts_by_class(given: ByClass | None, classes: Sequence[Label], what: str) -> dict[int, str]:
    """Phrases or descriptions, by the place of their class."""

    def fits(value: Any) -> bool:
        return isinstance(value, str) and bool(value.strip())

    entries = _by_class(given, classes, what, "a text", fits)
    return {place: as_text(text) for place, text in entries.items()}


def shares_by_class(given: Shares | None, classes: Sequence[Label]) -> dict[int, float]:
    """Fractions, percentages or counts, scaled to sum to one."""

    def fits(value: Any) -> bool:
        return isinstance(value, Real) and 0 < float(value) < math.inf

    entries = _by_class(given, classes, "class shares", "a number above zero", fits)
    return {place: float(share) / sum(entries.values()) for place, share in entries.items()}


def class_names_in(given: ByClass | Shares | None) -> list[Any]:
    entries = read_json(Path(given), "settings") if isinstance(given, str | PathLike) else given
    return list(entries) if isinstance(entries, Mapping) else []


def _by_class(
    given: ByClass | Shares | None,
    classes: Sequence[Label],
    what: str,
    kind: str,
    fits: Callable[[Any], bool],
) -> dict[int, Any]:
    if given is None:
        return {}
    source = f"{given}: " if isinstance(given, str | PathLike) else ""
    entries = read_json(Path(given), what) if isinstance(given, str | PathLike) else given
    if not isinstance(entries, Mapping):
        raise AutoSeqError(f"{source}The {what} must be an object from class to {kind}.")
    place_of, values = class_finder(classes), {}
    for name, value in entries.items():
        place = place_of(name)
        if place is None or place in values:
            problem = "is not a class" if place is None else "comes twice"
            raise AutoSeqError(
                f"{source}{name!r} in the {what} {problem}. The classes are {listing(classes)}."
            )
        if not fits(value):
            raise AutoSeqError(f"{source}{name!r} in the {what} needs {kind}, not {value!r}.")
        values[place] = value
    return values


def read_json(path: Path, what: str) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise AutoSeqError(
            f"Cannot read the {what} in {path} ({error}). Give a JSON object, keyed by class."
        ) from error


def _needs(name: str, allowed: str, given: object) -> AutoSeqError:
    return AutoSeqError(f"{name} needs {allowed}, not {listing([given])}.")
