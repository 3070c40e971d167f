"""Real data seldom has the class shares of a training table."""

import numpy as np

from autoseq._model.tasks import softmax

ROUNDS = 200


def estimate_shares(logits: np.ndarray, assumed: np.ndarray, caution: float) -> np.ndarray:
    """The shares under which unlabelled rows are likeliest (Saerens et al. 2002).

    `logits` hold no prior. The `assumed` shares count as the part `caution` of the rows.
    """
    likelihoods, shares = softmax(logits), assumed
    caution = max(caution, len(assumed) / (len(assumed) + len(logits)))
    for _ in range(ROUNDS):
        seen = shares * (likelihoods.T @ (1 / (likelihoods @ shares))) / len(logits)
        shares = (1 - caution) * seen + caution * assumed
    return shares


def shift_evidence(held: np.ndarray, targets: np.ndarray, pool: np.ndarray) -> float:
    """How far the pool's mean probabilities are from the held-out rows', in squared errors.

    It is about 1 if both have the same class shares, and so too for heads that know nothing.
    """
    sizes = targets.sum(0)
    means = targets.T @ held / np.maximum(sizes, 1)[:, None]
    within = ((held - targets @ means) ** 2).sum(0) / max(1, len(held) - np.count_nonzero(sizes))
    variance = within / len(held) + held.var(0) / len(pool) + 1e-9
    # A few rows can show far too little spread for one class.
    variance = 0.7 * variance + 0.3 * variance.mean()
    return float(((pool.mean(0) - held.mean(0)) ** 2 / variance).mean())


def calibrating_shift(
    logits: np.ndarray, targets: np.ndarray, expected: np.ndarray, spread: float
) -> np.ndarray:
    """[classes]: the most probable biases for these held-out logits, under a normal prior."""
    shift = expected.copy()
    for _ in range(30):
        probabilities = softmax(logits + shift)
        slope = (targets - probabilities).sum(0) - (shift - expected) / spread**2
        # Half steps, since the curvature leaves out how the classes pull on each other.
        shift += slope / ((probabilities * (1 - probabilities)).sum(0) + 1 / spread**2) / 2
    return shift


def skill(logits: np.ndarray, targets: np.ndarray) -> float:
    """The mean recall of these held-out logits, scaled so that chance is 0 and perfection 1."""
    sizes, chance = targets.sum(0), 1 / targets.shape[1]
    found = (targets * (logits.argmax(1)[:, None] == np.arange(len(sizes)))).sum(0)
    recall = (found[sizes > 0] / sizes[sizes > 0]).mean()
    return max(0.0, float(recall - chance) / (1 - chance))


def beyond_luck(skill: float, rows: int, classes: int) -> float:
    """From 0 for a skill within one standard error of chance, to 1 for three or more."""
    return float(np.clip((skill * np.sqrt(rows * (classes - 1)) - 1) / 2, 0, 1))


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
