"""The methods that `bench` runs: those of `fit`, and the paper's variations on them."""

from dataclasses import dataclass
from typing import Literal

from autoseq._bench.tasks import Task
from autoseq._job.methods import METHODS


@dataclass(frozen=True)
class Recipe:
    method: str
    # Which of the task's prompts it takes, if any.
    prompt: Literal["manual", "engineered", "null"] | None = None
    without: Literal["reranking", "selection"] | None = None
    # Whether it trains on the whole pool.
    full: bool = False

    def task_for(self, task: Task) -> Task | None:
        """None if the recipe does not apply."""
        if task.fill and (METHODS[self.method].frozen or self.without):
            return None
        if self.prompt is None:
            return task
        # On a task that is not the paper's, PET says the class names.
        return task.with_prompt(self.prompt) or (task if self.method == "pet" else None)


RECIPES = {
    **{method: Recipe(method) for method in METHODS},
    "manual": Recipe("manual", "manual"),
    "manual-engineered": Recipe("manual", "engineered"),
    "manual-null": Recipe("manual", "null"),
    "pet": Recipe("pet", "engineered"),
    "finetune-full": Recipe("finetune", full=True),
    "autoseq-no-reranking": Recipe("autoseq", without="reranking"),
    "autoseq-no-selection": Recipe("autoseq", without="selection"),
}
PAPER_RECIPES = [name for name, recipe in RECIPES.items() if not METHODS[recipe.method].frozen]
