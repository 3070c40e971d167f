"""Which sentence encoders suit the rows, and the method `encoder`, which uses nothing else."""

from dataclasses import replace
from os import fspath

from autoseq._backbones.reader import Reader
from autoseq._backbones.sentence import published
from autoseq._core.errors import AutoSeqError, counted, option
from autoseq._model.backbone import UNREADABLE
from autoseq._model.model import Model
from autoseq._model.pairs import COMPARISONS
from autoseq._training.auto.classes import meanings
from autoseq._training.auto.fit import fit_frozen
from autoseq._training.auto.plan import Plan
from autoseq._training.auto.subject import share_not_in_english, subject_plan
from autoseq._training.job import Job

# E5 reads tone better, and MiniLM some subjects.
FEW_CLASSES_MODEL, MANY_CLASSES_MODEL = published.E5, published.MINI_LM_12
MULTILINGUAL_MODEL = published.MULTILINGUAL
_MULTILINGUAL, _SUBJECT = "multilingual", "subject"


def fit(job: Job) -> Model:
    return fit_frozen(job, plan(job))


def plan(job: Job) -> Plan:
    if by_subject := subject_plan(job):
        return by_subject
    return comparing_pairs(job, sentence_plan(job))


def comparing_pairs(job: Job, plan: Plan) -> Plan:
    """For a plan with no T5. An encoder that reads a pair as one text cannot compare the two."""
    if len(job.train.fields.text_names) != 2:
        return plan
    name, priors = plan.sentence_readers[0], zip(COMPARISONS, job.recipe.pair_priors, strict=False)
    reader = replace(plan.readers[name], priors={**plan.readers[name].priors, **dict(priors)})
    return replace(plan, readers=plan.readers | {name: reader})


def sentence_plan(job: Job) -> Plan:
    names, notes = encoder_checkpoints(job)
    readers = {}
    for key, name in names.items():
        with job.progress.stage(f"Loading {name}"):
            readers[key] = published.sentence_reader(
                name, job.settings.device, key == _MULTILINGUAL
            )
    _check_readable(job, next(iter(readers.values())))
    # With several labels a row, some label is likely to need each of them.
    are_rivals = _SUBJECT in readers and not job.task.several_labels
    return Plan(readers, meanings(job), notes, rivals=tuple(readers) if are_rivals else ())


def encoder_checkpoints(job: Job) -> tuple[dict[str, str], list[str]]:
    """Return the checkpoints by their names in the model, and notes on the choice."""
    if job.settings.sentence_model:
        return {"sentence": fspath(job.settings.sentence_model)}, []
    has_many_classes = len(job.train.classes) >= job.recipe.subject_encoder_classes
    foreign = share_not_in_english(job.sample_texts, FEW_CLASSES_MODEL)
    if foreign < job.recipe.multilingual_joins and (job.task.several_labels or has_many_classes):
        return {_SUBJECT: MANY_CLASSES_MODEL, "sentence": FEW_CLASSES_MODEL}, []
    if foreign < job.recipe.multilingual_joins:
        return {"sentence": FEW_CLASSES_MODEL}, []
    if foreign < job.recipe.multilingual_takes_over:
        english = MANY_CLASSES_MODEL if has_many_classes else FEW_CLASSES_MODEL
        note = (
            f"About {foreign:.0%} of the rows are not English, so a multilingual encoder joins in."
        )
        return {_MULTILINGUAL: MULTILINGUAL_MODEL, "sentence": english}, [note]
    note = "The rows are mostly not English, so a multilingual encoder reads them."
    return {_MULTILINGUAL: MULTILINGUAL_MODEL}, [note]


def _check_readable(job: Job, reader: Reader) -> None:
    coverage = reader.backbone.coverage(job.sample_texts)
    unreadable = sum(row.unknown_share > UNREADABLE for row in coverage)
    if 2 * unreadable > len(coverage):
        raise AutoSeqError(
            f"{unreadable:,} of {counted(len(coverage), 'row')} are mostly in characters that "
            f"{reader.source.name} cannot read or learn from. Name an encoder that knows their "
            f"script with {option('sentence_model')}."
        )
