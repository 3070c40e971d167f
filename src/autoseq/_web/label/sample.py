"""The random rows. Picked rows are hard ones, so only these can say how good the model is."""

from dataclasses import dataclass

from autoseq._data.examples import Check, Selection, Text
from autoseq._trust.judging import ENOUGH_CHECKS, LEAST_CHECKS
from autoseq._trust.sampled import MOST_SKIPPED
from autoseq._web.label.labels import Labels
from autoseq._web.label.table import LabelTable

# One row in this many is a random one: until there are enough of them, and afterwards.
RANDOM_EVERY_AT_FIRST, RANDOM_EVERY = 2, 3


@dataclass(frozen=True)
class Sample:
    """The rows that the user has dealt with, as far along the random order as the page has come.

    A row that was picked before its turn counts too, since it would have been drawn. A row that
    joins the table later leaves the sample as it is, and is drawn next if its turn has passed.
    """

    labelled: list[Text]
    # With those that were skipped or cleared, in the order drawn.
    drawn: list[Text]
    # The next row to draw. None if every row is done.
    following: Text | None

    @classmethod
    def of(cls, table: LabelTable, labels: Labels) -> "Sample":
        drawn, following, has_gap = list[Text](), None, False
        for text, row in table.rows.items():
            if has_gap and row.key > labels.reached:
                break
            if following is None and labels.is_open(text):
                following = text
            if text in table.given_rows:
                continue
            if labels.is_open(text) and text not in labels.cleared:
                has_gap = True
            else:
                drawn.append(text)
        return cls([text for text in drawn if text in labels.known], drawn, following)

    @property
    def has_skipped_too_many(self) -> bool:
        """Whether that is why the random rows give no figure."""
        skipped = len(self.drawn) - len(self.labelled)
        return len(self.drawn) >= LEAST_CHECKS and skipped > MOST_SKIPPED * len(self.drawn)

    def is_due(self, labels: Labels) -> bool:
        """Whether the next row should be a random one."""
        return answers_for(len(self.labelled)) <= len(labels.answered) + len(labels.skipped)

    def provenance(
        self, table: LabelTable, texts: list[Text]
    ) -> tuple[list[Selection], list[Check]]:
        """How each of these labelled texts was chosen, and every row that was drawn at random."""
        indices = {text: index for index, text in enumerate(texts)}
        # An earlier `fill --check` may have drawn rows of this table too.
        checks = [
            check._replace(example=indices.get(table.text_like(check.text) or ()))
            for check in table.given.checks
        ]
        population = len(table.rows) - len(table.given_rows)
        # An output that is labelled again holds the earlier page's draw, which must stay apart.
        draw = f"page {population}"
        checks += [
            Check(text, draw, order, len(self.drawn) / population, indices.get(text))
            for order, text in enumerate(self.drawn)
        ]
        selections = [table.selections.get(text, Selection.PICKED) for text in texts]
        for check in checks:
            if check.example is not None:
                selections[check.example] = Selection.RANDOM
        return selections, checks


def answers_for(random_rows: int) -> int:
    """How many answers it takes to gather that many random rows."""
    first = min(random_rows, ENOUGH_CHECKS)
    return RANDOM_EVERY_AT_FIRST * first + RANDOM_EVERY * (random_rows - first)
