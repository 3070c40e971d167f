"""A student's held-out scores, although it has learnt from every labelled row.

They are its teacher's, each moved as the student departs from the teacher on an unlabelled row
that it has not learnt from, and of which the teacher was about as sure. That takes every departure
for noise, so it leans low where the student knows better.
"""

from dataclasses import replace

import numpy as np

from autoseq._model.predictions import Predictions
from autoseq._model.summary import HeldOut

# A row borrows from one of this many of its nearest, so that no one departure is used by all.
CANDIDATES = 10


def students_held_out(held: HeldOut, teacher: Predictions, student: Predictions) -> HeldOut:
    rng, task = np.random.default_rng(0), teacher.task
    held_answers, departures = Predictions.of(task, held.logits), student.logits - teacher.logits
    # Among rival classes, what carries over is how the first and the second are moved.
    by_rank = task.one_label
    points, theirs = held_answers.probabilities, teacher.probabilities
    if by_rank:
        departures = np.take_along_axis(departures, teacher.ranked(len(task.classes)), 1)
        points, theirs = points.max(1, keepdims=True), theirs.max(1, keepdims=True)
    logits = held.logits.copy()
    for row, ranked in enumerate(held_answers.ranked(len(task.classes))):
        nearest = np.argsort(np.abs(theirs - points[row]).sum(1))[:CANDIDATES]
        logits[row, ranked if by_rank else slice(None)] += departures[rng.choice(nearest)]
    return replace(held, logits=logits)
