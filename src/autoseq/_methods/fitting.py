"""From a checked job to a classifier, whatever the method."""

from autoseq._methods.auto.fit import fit_auto
from autoseq._methods.holdout import warn_of_lone_rows
from autoseq._methods.job import Job
from autoseq._methods.prompted import fit_prompted
from autoseq._model.classifier import Classifier


def fit_classifier(job: Job) -> Classifier:
    warn_of_lone_rows(job.train, job.dev)
    return fit_auto(job) if job.settings.method == "auto" else fit_prompted(job)
