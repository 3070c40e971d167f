"""Real data seldom has the class shares of a training table."""

import numpy as np

from autoseq._learning.recipe import RECIPE
from autoseq._model.tasks import softmax

CAUTION = RECIPE.share_caution
ROUNDS = 200


def estimate_shares(
    logits: np.ndarray, assumed: np.ndarray, caution: float = CAUTION
) -> np.ndarray:
    """The shares under which unlabelled rows are likeliest (Saerens et al. 2002).

    `logits` hold no prior.
    """
    likelihoods, shares = softmax(logits), assumed
    caution = max(caution, len(assumed) / (len(assumed) + len(logits)))
    for _ in range(ROUNDS):
        joint = likelihoods * shares
        seen = (joint / joint.sum(1, keepdims=True)).mean(0)
        shares = (1 - caution) * seen + caution * assumed
    return shares


def skill(logits: np.ndarray, targets: np.ndarray) -> float:
    """The mean recall of these held-out logits, scaled so that chance is 0 and perfection 1."""
    sizes, chance = targets.sum(0), 1 / targets.shape[1]
    found = (targets * (logits.argmax(1)[:, None] == np.arange(len(sizes)))).sum(0)
    recall = (found[sizes > 0] / sizes[sizes > 0]).mean()
    return max(0.0, float(recall - chance) / (1 - chance))


def partly(shares: np.ndarray, assumed: np.ndarray, trust: float) -> np.ndarray:
    """Return shares that are `trust` of the way from the `assumed` ones to these, in log-odds."""
    between = assumed * (shares / assumed) ** trust
    return between / between.sum()


def shift_to_shares(logits: np.ndarray, class_shares: np.ndarray) -> np.ndarray:
    """[classes]: what to add to the logits so that the mean probabilities are these shares."""
    class_shares = np.maximum(class_shares, 1e-9)
    shift = np.log(class_shares)
    for _ in range(30):
        shift += np.log(class_shares / np.maximum(softmax(logits + shift).mean(0), 1e-9))
    return shift


def shift_to_answers(logits: np.ndarray, answer_shares: np.ndarray, sharpness: float) -> np.ndarray:
    """[classes]: what to add to the logits so that each class is answered this often.

    Answers are counted by a softmax of this `sharpness`, which is steadier than counting winners.
    """
    shift = shift_to_shares(sharpness * logits, answer_shares) / sharpness
    return shift - shift.mean()


def rare_class_lift(logits: np.ndarray, shares: np.ndarray, sharpness: float) -> np.ndarray:
    """[classes]: what to add to the prior so that no class is answered less often than it occurs.

    The likeliest class is seldom a rare one, even where a rare one is often the truth. The rows
    that the lift moves are near ties, so it costs little accuracy. `logits` hold no prior, and the
    lift never does more than undo it.
    """
    with_prior = logits + np.log(shares)
    shift = shift_to_answers(with_prior, softmax(with_prior).mean(0), sharpness)
    return np.clip(shift - shift[shares.argmax()], 0, np.log(shares.max() / shares))
