"""Classes to offer for a table that has none. The log keeps them, and the user's draft of them."""

from os import fspath

from autoseq._training.settings import Settings
from autoseq._web.label.labels import Labels
from autoseq._web.label.log import Log, NewClass, Step
from autoseq._web.label.table import LabelTable
from autoseq._web.label.worker import explained

# Someone who has labelled this many rows has chosen to name the classes themselves.
ANSWERS_WITHOUT_PROPOSALS = 10

LOOKING = "Looking for groups of similar rows. You can name classes yourself meanwhile."
FOUND = (
    "The rows fall into these groups by subject. Untick any that you do not want, and change any "
    "name. Two with the same name become one. No row gets a label yet."
)


class Proposals:
    def __init__(self, log: Log) -> None:
        self._log, self._status = log, ""

    @property
    def found(self) -> tuple[NewClass, ...]:
        index = self._log.last("propose")
        return () if index is None else self._log.steps[index].classes

    @property
    def draft(self) -> dict[str, str]:
        """The user's name for each proposal that is still ticked."""
        index = self._log.last("draft")
        if index is None:
            return {proposal.name: proposal.name for proposal in self.found}
        return self._log.steps[index].names

    @property
    def status(self) -> str:
        """For the page. Empty if no proposals were asked for."""
        return FOUND if self.found else self._status

    def find(self, table: LabelTable, settings: Settings) -> Step | None:
        """Return the step that records them, if there are any."""
        from autoseq._workflows.discover import propose_classes

        self._status = LOOKING
        try:
            found = propose_classes(
                table.texts_by_number.values(),
                seed=int(settings.seed),
                device=settings.device,
                sentence_model=fspath(settings.sentence_model) if settings.sentence_model else None,
            )
        except Exception as error:
            # The rest of the message is about the flags of `discover`.
            cause = explained(error).partition(". ")[0].rstrip(".")
            self._status = f"There are none, so name the classes as you meet them. {cause}."
            return None
        return Step(action="propose", classes=tuple(NewClass(**p.as_record()) for p in found))


def are_wanted(table: LabelTable, labels: Labels, steps: list[Step]) -> bool:
    # What a pair of texts is about says nothing of how the two are related.
    is_pair = len(table.given.fields.text_names) > 1
    if is_pair or table.first_classes or len(labels.answered) >= ANSWERS_WITHOUT_PROPOSALS:
        return False
    return not any(step.action == "accept" for step in steps)
