"""Held-out rows choose between rival sentence encoders."""

from collections.abc import Sequence
from dataclasses import replace

from autoseq._learning.stacking import stack
from autoseq._training.auto.lesson import learn_from_features
from autoseq._training.auto.plan import Plan, RowFeatures
from autoseq._training.job import Job


def with_best_encoders(
    job: Job, plan: Plan, rows: Sequence[int], labelled: RowFeatures
) -> tuple[Plan, RowFeatures]:
    """Return the plan and the labelled rows' features, less any rival that is not needed."""
    if not plan.rivals:
        return plan, labelled
    dropped = _not_needed(job, plan, rows, labelled)
    readers = {name: reader for name, reader in plan.readers.items() if name not in dropped}
    features = {key: found for key, found in labelled.items() if key[0] in readers}
    return replace(plan, readers=readers, rivals=()), features


def _not_needed(job: Job, plan: Plan, rows: Sequence[int], labelled: RowFeatures) -> set[str]:
    if len(rows) < job.recipe.rows_for_skill:
        return set(plan.rivals[1:])
    no_pool = {key: found[:0] for key, found in labelled.items()}
    lesson = learn_from_features(job, plan, rows, labelled, no_pool)
    ensemble, targets = lesson.ensemble, lesson.held_out.targets
    prior = ensemble.log_prior - ensemble.lift

    def loss(dropped: set[str]) -> float:
        parts = {
            name: logits
            for name, logits in ensemble.held_out_parts.items()
            if lesson.heads[name].backbone not in dropped
        }
        weights = stack(job.task, parts, targets, prior, dict.fromkeys(parts, 1.0), job.recipe)
        total = prior + sum(weights[name] * parts[name] for name in parts)
        return float(job.task.losses(total, targets).sum())

    best = min((set(plan.rivals) - {kept} for kept in plan.rivals), key=loss)
    return set() if loss(set()) < (1 - job.recipe.gain_for_both_encoders) * loss(best) else best
