"""Cells that hold several labels."""

import ast
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from itertools import pairwise
from typing import Any

from autoseq._core.errors import AutoSeqError, listing
from autoseq._tables.cells import as_text, folded, is_blank
from autoseq._tables.ticks import tick as tick

_ITEM = r"""-?\d+|'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_WRITTEN_LIST = re.compile(rf"\[\s*(?:(?>{_ITEM})\s*+,?\s*+)*\]")
_OTHER_SEPARATORS = ",|#"
# Words that stand together in this many rows, and never apart, are one name with a comma in it.
INSEPARABLE_ROWS = 3
_MOST_PARTS_OF_A_NAME = 10
_FOLLOWED_LABELS = 3


def listed(cell: Any) -> list[Any] | None:
    """Return a list's items, also if it is written as text. None for any other cell."""
    cell = unwrapped(cell)
    if isinstance(cell, list | tuple):
        return [item for item in cell if not is_blank(item)]
    if not isinstance(cell, str) or not _WRITTEN_LIST.fullmatch(cell.strip()):
        return None
    return [name for item in re.findall(_ITEM, cell) if (name := _unquoted(item).strip())]


def unwrapped(cell: Any) -> Any:
    """Parse a cell of JSON objects, and take the list out of Label Studio's {"choices": [...]}."""
    if isinstance(cell, str) and cell.lstrip().startswith(('{"', '[{"')):
        try:
            cell = json.loads(cell)
        except (ValueError, RecursionError):
            return cell
    only = cell[0] if isinstance(cell, list) and len(cell) == 1 else cell
    if (
        isinstance(only, dict)
        and len(only) == 1
        and isinstance(inner := next(iter(only.values())), list)
    ):
        return inner
    return cell


def folded_set(cell: Any, separator: str = ";") -> set[str]:
    """Return a cell's labels, folded, to compare it with a cell that we wrote.

    A semicolon in the cell outranks the `separator`.
    """
    if (items := listed(cell)) is None:
        text = as_text(cell).strip()
        items = [] if text == "-" else _parts(text, ";" if ";" in text else separator.strip())
    return set(map(folded, items))


def split_cells(
    cells: list[Any], classes: Collection[Any], where: Callable[[int], str]
) -> list[list[Any]]:
    """Split each cell. `where` names a cell's row, and known `classes` are never split."""
    known, cells = set(map(folded, classes)), list(map(unwrapped, cells))
    texts = [cell for cell in cells if isinstance(cell, str) and listed(cell) is None]
    counts = Counter(texts)
    texts = [text for text in counts if folded(text) not in known]
    items = [item for cell in cells for item in listed(cell) or ()]
    items += [part for text in texts if ";" in text for part in _parts(text, ";")]
    settled = known | set(map(folded, items))
    loose = {t: counts[t] for t in texts if ";" not in t and folded(t) not in settled}
    splits = _other_splits(loose, settled, any(";" in text for text in texts))

    def split(row: int, cell: Any) -> list[Any]:
        if (found := listed(cell)) is not None:
            return found
        if not isinstance(cell, str) or folded(cell) in known:
            return [cell]
        if cell.strip() == "-":
            return []
        if (parts := splits.get(cell, _parts(cell, ";"))) is None:
            raise AutoSeqError(
                f"{where(row)}: {listing([cell])} may be one label or several. Put ';' between "
                "labels, or after a lone one."
            )
        return parts

    return [split(row, cell) for row, cell in enumerate(cells)]


def joined_label(labels: Iterable[Any]) -> str | None:
    """Return a label that is plainly several labels joined together, if there is one."""
    texts = [label for label in dict.fromkeys(labels) if isinstance(label, str)]
    alone = set(map(folded, texts))
    for text in texts:
        if len(listed(text) or ()) > 1:
            return text
    for separator in ";" + _OTHER_SEPARATORS:
        orders: dict[frozenset[str], list[str]] = {}
        followed = defaultdict(list)
        for text in texts:
            parts = [folded(part) for part in _parts(text, separator)]
            if len(parts) < 2:
                continue
            is_reordered = orders.setdefault(frozenset(parts), parts) != parts
            enough = any if separator == ";" else all
            if is_reordered or enough(part in alone for part in parts):
                return text
            # A label such as "urgent" may never stand alone, but follow many that do.
            if folded(text.rpartition(separator)[0]) in alone:
                followed[parts[-1]].append(text)
                if len(followed[parts[-1]]) >= _FOLLOWED_LABELS:
                    return followed[parts[-1]][0]
    return None


def _other_splits(
    rows_by_text: dict[str, int], settled: set[str], has_semicolons: bool
) -> dict[str, list[str] | None]:
    """Split the cells with a comma, bar or hash, which a name may also hold. None if unclear."""
    marks = {t: [m for m in _OTHER_SEPARATORS if len(_parts(t, m)) > 1] for t in rows_by_text}
    names = settled | {folded(text) for text, found in marks.items() if not found}
    parts = {text: _parts(text, found[0]) for text, found in marks.items() if found}
    parts |= _comma_parts({t: n for t, n in rows_by_text.items() if "," in marks[t]}, names)
    names |= {folded(text) for text, found in parts.items() if len(found) == 1}
    pieces = [piece for found in parts.values() for piece in set(map(folded, found))]
    one_mark = len({mark for found in marks.values() for mark in found}) == 1
    # A separator shows itself by a part that is also seen in another cell.
    is_proven = one_mark and (len(set(pieces)) < len(pieces) or not names.isdisjoint(pieces))
    splits: dict[str, list[str] | None] = {}
    for text, found in parts.items():
        seen = [folded(part) in names for part in found]
        if all(seen) or (is_proven and not has_semicolons):
            splits[text] = found
        elif any(seen) or not has_semicolons:
            splits[text] = None
    return splits


def _comma_parts(rows_by_text: dict[str, int], names: set[str]) -> dict[str, list[str]]:
    """Split at commas, but not at those inside a name, which Google Forms writes just the same."""
    pieces = {text: _known_runs(text, names) for text in rows_by_text}
    before, after, together = defaultdict(set), defaultdict(set), Counter[tuple[str, str]]()
    for text, found in pieces.items():
        for left, right in pairwise(["", *map(folded, found), ""]):
            after[left].add(right)
            before[right].add(left)
            together[left, right] += rows_by_text[text]
    are_capitalised = all(found[0].strip()[:1].isupper() for found in pieces.values())

    def is_one_name(first: str, second: str) -> bool:
        left, right = folded(first), folded(second)
        if left in names or right in names or before[right] != {left} or "" in after[left]:
            return False
        if after[left] == {right} and together[left, right] >= INSEPARABLE_ROWS:
            return True
        return are_capitalised and first.strip()[:1].isupper() and second.strip()[:1].islower()

    def glued(found: list[str]) -> list[str]:
        parts = found[:1]
        for first, second in pairwise(found):
            parts += [f"{parts.pop()},{second}" if is_one_name(first, second) else second]
        return [part.strip() for part in parts]

    return {text: glued(found) for text, found in pieces.items()}


def _known_runs(text: str, names: set[str]) -> list[str]:
    """Split at the commas that are neither inside brackets nor inside one of the `names`."""
    pieces = [
        piece for piece in re.split(r",(?![^(),]*(?:,[^(),]*){0,9}\))", text) if piece.strip()
    ]
    runs = []
    while pieces:
        lengths = range(min(len(pieces), _MOST_PARTS_OF_A_NAME), 1, -1)
        length = next((n for n in lengths if folded(",".join(pieces[:n])) in names), 1)
        runs.append(",".join(pieces[:length]))
        del pieces[:length]
    return runs


def _parts(text: str, separator: str) -> list[str]:
    return [part.strip() for part in text.split(separator) if part.strip()]


def _unquoted(item: str) -> str:
    if "\\" not in item:
        return item[1:-1] if item[0] in "'\"" else item
    try:
        return as_text(ast.literal_eval(item))
    except (SyntaxError, ValueError):
        return item[1:-1]
