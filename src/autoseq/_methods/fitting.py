"""From a checked job to a classifier, whatever the method."""

from dataclasses import replace

import numpy as np

from autoseq._methods.auto.fit import fit_auto
from autoseq._methods.holdout import warn_of_lone_rows
from autoseq._methods.job import Job
from autoseq._methods.prompted import fit_prompted
from autoseq._model.classifier import Classifier
from autoseq._model.summary import KeptRows
from autoseq._trust.estimate import warn_if_guessing
from autoseq._trust.shares import estimate_shares, with_shares


def fit_classifier(job: Job) -> Classifier:
    rows = job.rows
    if rows.span is None:
        warn_of_lone_rows(job.train, job.dev)
    model = fit_auto(job) if job.settings.method == "auto" else fit_prompted(job)
    # No report or audit reads a regressor's rows.
    kept = None if rows.span else KeptRows(rows.texts, rows.labels, rows.row_numbers)
    model = replace(model, span=rows.span, kept=kept)
    if job.class_shares:
        model = with_shares(model, np.array(job.class_shares))
    elif job.pool:
        with job.progress.stage("Estimating the class shares", len(job.pool)) as advance:
            probabilities = model.probabilities(job.pool, advance)
        model = with_shares(model, estimate_shares(probabilities, model.summary.class_shares))
    warn_if_guessing(model.summary.estimate, model.summary.class_shares)
    return model
