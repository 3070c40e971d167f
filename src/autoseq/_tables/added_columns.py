"""The names of the columns that autoseq adds to a table, and how they make way for others."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from autoseq._tables.cells import folded

PREDICTION, CONFIDENCE, NEEDS_REVIEW = "prediction", "confidence", "needs_review"
HISTORY, REVIEW_REASON = "autoseq_history", "review_reason"
# What `fill` adds for each label column, in order. It adds the last only where a row has one.
FILL_COLUMNS = (PREDICTION, CONFIDENCE, NEEDS_REVIEW, HISTORY, REVIEW_REASON)
# Goes before our name where a column of the user's has that name already.
OURS = "autoseq_"
# Goes before the name of an earlier prediction's column, when `predict` runs again.
EARLIER = "previous_"

_FILL_COLUMN = re.compile(
    rf"(?:{EARLIER}|{OURS})*?(|(?!{EARLIER}|{OURS}).+?_)(?:{EARLIER}|{OURS})*"
    rf"({'|'.join(FILL_COLUMNS)})(|_.+)"
)
_ADDED = re.compile(
    rf"({OURS})*(({PREDICTION}|{CONFIDENCE})(_\d+)?|accepted|{NEEDS_REVIEW}|{HISTORY}"
    rf"|{REVIEW_REASON}|probability_.+|similar_(text|label)|key_words|{EARLIER}.+"
    r"|(.+_)?answer_from_.+)"
)


class FillName(NamedTuple):
    """The parts of a name such as `Topic_prediction`, or `prediction_y` after a join."""

    prefix: str
    role: str
    suffix: str

    @property
    def affixes(self) -> tuple[str, str]:
        return self.prefix, self.suffix


def is_added(name: str) -> bool:
    return bool(_ADDED.fullmatch(folded(name)))


def plain_name(name: str) -> str:
    """Give `needs_review` for "Needs review"."""
    return re.sub(r"[\W_]+", "_", folded(name)).strip("_")


def fill_name(name: str) -> FillName | None:
    match = _FILL_COLUMN.fullmatch(plain_name(name))
    return FillName(*match.groups()) if match else None


def named_as_fill_columns(columns: Sequence[str]) -> set[int]:
    """The columns that `fill` added for any label column, as far as their names show.

    One such name alone, as in `weather_prediction`, is the user's own.
    """
    groups: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for column, name in enumerate(columns):
        if parts := fill_name(name):
            groups[parts.affixes][column] = parts.role
    return {c for roles in groups.values() if len(set(roles.values())) > 1 for c in roles}


def free_name(name: str, taken: Sequence[str]) -> str:
    """Letter case is ignored, since an Excel table cannot have `Score` beside `score`."""
    names = set(map(folded, taken))
    while folded(name) in names:
        name = OURS + name
    return name
