"""Which stages a cascade could have."""

from autoseq._training.auto.plan import Plan
from autoseq._training.job import Job


def quick_readers(job: Job, plan: Plan) -> list[str]:
    """The last stage's readers. The first sentence encoder reads a row in any case, for novelty."""
    most, lead = job.recipe.first_stage_cost * plan.readers[plan.slowest].cost, plan.lead
    return [name for name, reader in plan.readers.items() if reader.cost <= most or name == lead]


def wants_cascade(job: Job, plan: Plan, pool_rows: int) -> bool:
    has_rows = pool_rows >= job.recipe.cascade_rows
    has_stages = has_early_stages(job) or len(quick_readers(job, plan)) < len(plan.readers)
    return job.settings.cascade and has_rows and has_stages


def has_early_stages(job: Job) -> bool:
    """Words cannot compare the texts of a pair. And `encoder` stays one network and its heads."""
    return job.settings.method != "encoder" and len(job.train.fields.text_names) == 1
