"""One kind of feature, and how a head comes from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from autoseq._learning.logistic import fit_logistic
from autoseq._model.heads import Linear
from autoseq._model.tasks import Task

Heads = dict[str, Linear]
# Another source's log-evidence on the pool, [unlabelled rows, classes], as judged by the labelled
# rows that it is given. The heads learn from it, and their logits do not include it.
Teacher = Callable[[Sequence[int]], np.ndarray]


@dataclass(frozen=True)
class Evidence:
    features: np.ndarray  # [labelled rows, width]
    pool: np.ndarray  # [unlabelled rows, width]
    # Its head's weight, before any held-out row has spoken.
    prior: float
    # One more row for each class, such as its name. They always train, and never validate.
    anchors: np.ndarray | None = None
    # A head that needs no labels, and is never trained.
    fixed: Linear | None = None
    # The features and targets of a codebook's examples, which also train and never validate.
    examples: tuple[np.ndarray, np.ndarray] | None = None

    def fit(
        self,
        task: Task,
        targets: np.ndarray,
        rows: Sequence[int],
        guesses: np.ndarray | None = None,
    ) -> Linear:
        """`guesses` are targets for the pool, each row scaled by how much it counts."""
        if self.fixed is not None:
            return self.fixed
        groups = [(self.features[list(rows)], targets[list(rows)], np.ones(len(rows)))]
        if self.anchors is not None:
            groups.append((self.anchors, np.eye(len(self.anchors)), np.ones(len(self.anchors))))
        if self.examples is not None:
            groups.append((*self.examples, np.ones(len(self.examples[0]))))
        if guesses is not None:
            weights = guesses.sum(1)
            used = weights > 0
            groups.append((self.pool[used], guesses[used] / weights[used, None], weights[used]))
        return fit_logistic(task, *map(np.concatenate, zip(*groups, strict=True)))


def pool_logits(evidence: Mapping[str, Evidence], heads: Heads) -> np.ndarray:
    return np.sum([head(evidence[name].pool) for name, head in heads.items()], 0)


def zero_shot(weight: np.ndarray, features: np.ndarray) -> Linear:
    """Scores for each class, less what it scores on any text, and of unit spread on these rows."""
    scores = features @ weight.T
    centres = scores.mean(0)
    spread = max(float(np.sqrt((scores - centres).var(1).mean())), 1e-3)
    return Linear(weight, -centres).scaled(1 / spread)
