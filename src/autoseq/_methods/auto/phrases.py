"""Which phrases `auto` tries."""

from collections.abc import Sequence

from autoseq._methods.job import Job
from autoseq._methods.searching import Searched, searched_mappings
from autoseq._methods.startup import Start
from autoseq._search.candidates import SearchPlan
from autoseq._text.instruction import with_options
from autoseq._text.names import described_phrases, is_meaningful, name_phrases


class PhraseChoices:
    """The user's phrases, or else descriptions, class names and searched phrases."""

    def __init__(self, job: Job, begun: Start) -> None:
        self._job, self._begun = job, begun
        question, classes = begun.prompt, job.train.classes
        names = name_phrases(question, classes)
        self.first = begun.phrases or described_phrases(question, names, job.descriptions)
        # A regression's poles are named by us, and not by someone who knows the task.
        telling = [is_meaningful(name) and job.train.span is None for name in classes]
        self.names = names if 2 * sum(telling) > len(classes) and names != self.first else None
        told = [tells or place in job.descriptions for place, tells in enumerate(telling)]
        self.first_means_something = 2 * sum(told) > len(classes)
        self.meanings = self.first if begun.phrases or self.first_means_something else []
        listed = (
            with_options(question, self.first) != question or question.template.after is not None
        )
        self.compares = begun.phrases is None and (
            not self.first_means_something or (listed and job.settings.preset == "balanced")
        )

    def search(self, rows: Sequence[int]) -> Searched:
        classes = len(self._job.train.classes)
        plan = SearchPlan(6, 4, rows_per_class=max(4, 32 // classes), rivals=5, openers=6)
        texts = self._job.rows.texts_by_class(rows)
        return searched_mappings(self._job, self._begun, texts, plan, most=1)
