"""A labelled random sample of the table that the user drew, and gave as a second table."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import bdtrc

from autoseq._core.errors import AutoSeqError, counted, listing, option, row_numbers, warn
from autoseq._data.columns import has_column
from autoseq._data.dates import period_name, read_date
from autoseq._data.examples import Text
from autoseq._data.groups import NO_GROUP, Groups
from autoseq._model.estimates import effective_rows
from autoseq._model.model import Model
from autoseq._tables.added_columns import is_added
from autoseq._tables.cells import as_text, folded
from autoseq._trust.counting.shares import normal_quantile
from autoseq._trust.counting.strata import stratum_weights
from autoseq._workflows.count.sample import Sample
from autoseq._workflows.count.tables import CountedRows

# Checked rows are refused only if a random sample would be this unlikely to look like them.
NOT_RANDOM_P_VALUE = 1e-6
# Or if the groups that they miss hold this much more of the table than in any of these samples.
MISSED_SHARE, RANDOM_SAMPLES = 0.05, 2000
# Their labels were copied into the table, if it is this unlikely to have had so many of them.
COPIED_P_VALUE = 1e-3
# A column with more values than this did not stratify the sample.
MOST_STRATA = 60
DRAW_AGAIN = "Draw about 100 of the table's rows at random, and label those."


@dataclass(frozen=True)
class CheckedFile:
    table: CountedRows
    groups: Groups | None
    # Its labelled rows, and each one's index in the table.
    checked: CountedRows
    positions: np.ndarray

    @classmethod
    def of(cls, table: CountedRows, groups: Groups | None, checked: CountedRows) -> "CheckedFile":
        if not checked.labels:
            raise AutoSeqError(
                f"{checked.name} has no rows with both a text and a label. Label some, or name "
                f"their column with {option('label')}."
            )
        if blank := [n for row, n in enumerate(checked.numbers) if row not in checked.labels]:
            warn(
                f"{checked.name}: left out {counted(len(blank), 'row')} with no label of yours "
                f"({row_numbers(blank)}). If you skipped them for being hard, label them too."
            )
        checked = checked.keeping(checked.mask(checked.labels))
        found = cls(table, groups, checked, _positions(table, groups, checked))
        if groups:
            found._refuse_if_groups_are_missed(groups)
        return found

    @property
    def labels(self) -> dict[int, list[Any]]:
        return {int(self.positions[row]): names for row, names in self.checked.labels.items()}

    def sample(self) -> Sample:
        """A checked row that the table had labelled stands only for rows that are known."""
        is_labelled = self.table.mask(self.table.labels)
        is_old = is_labelled[self.positions]
        is_copied = is_old.any() and (
            2 * is_old.sum() > len(is_old)
            or bdtrc(is_old.sum() - 1, len(is_old), is_labelled.mean()) < COPIED_P_VALUE
        )
        rows = self.positions if is_copied else self.positions[~is_old]
        return Sample(rows, np.ones(len(rows)), is_copied | ~is_labelled, self.table.mask(rows))

    def weighted(self, sample: Sample, predicted: np.ndarray, confidence: np.ndarray) -> Sample:
        """Nothing says how the rows were drawn, so look for strata, and refuse picked rows."""
        frame = np.flatnonzero(sample.in_frame)
        named = [np.array(factor.of_row) for factor in self.groups.factors] if self.groups else []
        named += [np.array(self.groups.of_row)] if self.groups and len(named) > 1 else []
        drawn = np.searchsorted(frame, sample.rows)
        weights = stratum_weights(
            drawn,
            [column[frame] - NO_GROUP for column in named],
            [column[frame] for column in (*_possible_strata(self.table), predicted)],
        )
        self._refuse_if_picked(confidence[frame], drawn, weights)
        return replace(sample, weights=weights)

    def refuse_if_trained_on(self, model: Model) -> None:
        """A random sample may hold a few training rows, as the table does."""
        if not (trained_on := sum(map(model.was_labelled, self.checked.texts))):
            return
        share = sum(map(model.was_labelled, self.table.texts)) / len(self.table)
        if bdtrc(trained_on - 1, len(self.checked), share) < NOT_RANDOM_P_VALUE:
            raise AutoSeqError(
                f"{self.checked.name}: the model learnt from {trained_on:,} of its "
                f"{counted(len(self.checked), 'row')}, so they cannot show its mistakes. "
                f"{DRAW_AGAIN} Or leave out {option('checked')}."
            )

    def _refuse_if_picked(
        self, confidence: np.ndarray, drawn: np.ndarray, weights: np.ndarray
    ) -> None:
        """Rows that were marked for review are the ones at hand, and are no random sample."""
        ordered = np.sort(confidence)
        below, through = ordered.searchsorted(confidence), ordered.searchsorted(confidence, "right")
        ranks = (below + through) / (2 * len(ordered))
        gap = np.average(ranks[drawn], weights=weights) - ranks.mean()
        error = max(ranks.std(), 0.01) / effective_rows(weights) ** 0.5
        if abs(gap) > normal_quantile(1 - 2 * NOT_RANDOM_P_VALUE) * error:
            raise AutoSeqError(
                f"{self.checked.name} is not a random sample: the model is far "
                f"{'more' if gap > 0 else 'less'} sure of its rows than of the table's. "
                f"{DRAW_AGAIN}"
            )

    def _refuse_if_groups_are_missed(self, groups: Groups) -> None:
        """A sample from January alone says nothing of the model's mistakes in June."""
        of_row = np.array(groups.of_row)
        in_groups, drawn = of_row[of_row != NO_GROUP], of_row[self.positions]
        shares, drawn = np.bincount(in_groups) / len(in_groups), drawn[drawn != NO_GROUP]
        is_missed = np.bincount(drawn, minlength=len(shares)) == 0
        by_chance = np.random.default_rng(0).multinomial(len(drawn), shares, RANDOM_SAMPLES) == 0
        if shares @ is_missed > (by_chance @ shares).max() + MISSED_SHARE:
            missed = [groups.names[group] for group in np.flatnonzero(is_missed)]
            raise AutoSeqError(
                f"{self.checked.name} is not a random sample: it has no row of "
                f"{listing(missed, 3)}. {DRAW_AGAIN}"
            )


def _positions(table: CountedRows, groups: Groups | None, checked: CountedRows) -> np.ndarray:
    """Each checked row's index in the table. Repeated texts go by their group."""
    copies: dict[Text, list[int]] = {_key(text): [] for text in checked.texts}
    for index, text in enumerate(table.texts):
        if (key := _key(text)) in copies:
            copies[key].append(index)
    candidates = [copies[_key(text)] for text in checked.texts]
    _refuse_unmatched(checked, candidates, f"a text that is not in {table.name}", DRAW_AGAIN)
    for factor in groups.factors if groups else ():
        if checked.labelling and has_column(checked.labelling.table, factor.column):
            indices = factor.indices_of(checked.column(factor.column, "by"))
            candidates = [
                [row for row in rows if factor.of_row[row] == index]
                for rows, index in zip(candidates, indices, strict=True)
            ]
            problem = f"another {factor.column!r} than the same text has in {table.name}"
            _refuse_unmatched(checked, candidates, problem, "Make the two files agree.")
    dice, taken, positions = random.Random(0), set[int](), []
    for rows in candidates:
        positions.append(dice.choice([row for row in rows if row not in taken] or rows))
        taken.add(positions[-1])
    return np.array(positions)


def _refuse_unmatched(
    checked: CountedRows, candidates: list[list[int]], problem: str, cure: str
) -> None:
    pairs = zip(checked.numbers, candidates, strict=True)
    if numbers := [number for number, rows in pairs if not rows]:
        raise AutoSeqError(
            f"{checked.name} has {counted(len(numbers), 'row')} with {problem} "
            f"({row_numbers(numbers)}). Checked rows must be a sample of that table. {cure}"
        )


def _possible_strata(table: CountedRows) -> Iterator[np.ndarray]:
    """Each row's code in each column that has few values, or few months."""
    if (labelling := table.labelling) is None:
        return
    used, wanted = {*labelling.text_columns, *labelling.label_columns}, set(table.numbers)
    names = labelling.table.columns
    columns: dict[int, tuple[dict[str, int], list[int]]] = {
        index: ({}, [])
        for index, name in enumerate(names)
        if index not in used and not is_added(name)
    }
    stratum = lru_cache(maxsize=10_000)(_stratum)
    for number, cells in labelling.table.rows():
        for index, (codes, of_row) in list(columns.items()) if number in wanted else ():
            of_row.append(codes.setdefault(stratum(as_text(cells[index])), len(codes)))
            if len(codes) > MOST_STRATA:
                del columns[index]
    yield from (np.array(of_row) for _, of_row in columns.values())


def _stratum(cell: str) -> str:
    day = next(filter(None, read_date(cell)), None)
    return (day and period_name(day, "month")) or folded(cell)


def _key(text: Sequence[str]) -> Text:
    return tuple(map(folded, text))
