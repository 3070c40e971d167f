"""`encoder`: a head on a frozen sentence encoder, with no T5."""

from autoseq._backbones.pytorch.hardware import choose_hardware
from autoseq._job.job import Job
from autoseq._methods.frozen.fit import fit_frozen
from autoseq._methods.frozen.plan import Plan
from autoseq._methods.frozen.sentences import sentence_plan
from autoseq._model.model import Model


def fit(job: Job) -> Model:
    return fit_frozen(job, plan(job))


def plan(job: Job) -> Plan:
    return sentence_plan(job, choose_hardware(job.settings.device))
