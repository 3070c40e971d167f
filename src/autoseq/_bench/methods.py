"""The methods that `bench` runs: those of `fit`, and variations on the paper's."""

from dataclasses import dataclass
from typing import Literal

from autoseq._bench.tasks import BenchTask
from autoseq._training.methods import METHODS
from autoseq._training.settings import Ablation


@dataclass(frozen=True)
class BenchMethod:
    method: str
    # Which of the task's prompts it takes, if any.
    prompt: Literal["manual", "engineered", "null", "found"] | None = None
    without: Ablation | None = None
    # Whether it trains on the whole pool.
    full: bool = False
    # The only preset that it has a meaning under.
    preset: str | None = None

    @property
    def takes_phrases(self) -> bool:
        """Whether phrases that are given stand in for the ones that the authors found."""
        return self.prompt == "found"

    def task_for(self, task: BenchTask, has_phrases: bool = False) -> BenchTask | None:
        """None if the method does not apply."""
        if task.open_answer and (METHODS[self.method].frozen or self.without or self.takes_phrases):
            return None
        if self.prompt is None or has_phrases:
            return task
        # On a task that is not the paper's, PET says the class names.
        return task.with_prompt(self.prompt) or (task if self.method == "pet" else None)


_TABULATED = {
    **{method: BenchMethod(method) for method in METHODS},
    "manual": BenchMethod("manual", prompt="manual"),
    "manual-engineered": BenchMethod("manual", prompt="engineered"),
    "manual-null": BenchMethod("manual", prompt="null"),
    "pet": BenchMethod("pet", prompt="engineered"),
    "finetune-full": BenchMethod("finetune", full=True),
    "autoseq-no-reranking": BenchMethod("autoseq", without="reranking"),
    "autoseq-no-selection": BenchMethod("autoseq", without="selection"),
}
# These tell whether points are lost in the search or in the training.
_DIAGNOSTIC = {
    "autoseq-full-beam": BenchMethod("autoseq", without="narrowing"),
    "autoword-full-beam": BenchMethod("autoword", without="narrowing"),
    "autoseq-untrained": BenchMethod("autoseq", without="training"),
    "mapping": BenchMethod("manual", prompt="found"),
    "mapping-paper-trial": BenchMethod("manual", prompt="found", without="grid", preset="paper"),
}
BENCH_METHODS = _TABULATED | _DIAGNOSTIC
PAPER_METHODS = [
    name for name, bench_method in _TABULATED.items() if not METHODS[bench_method.method].frozen
]
