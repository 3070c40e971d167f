"""The shares that a table may have, given what some labelled rows say of the model's calibration.

A calibration scales the logits and gives each class a bias. For each one drawn from the posterior,
expectation-maximisation finds the table's shares (Alexandari et al. 2020). Rows that the model is
sure of keep their class under every calibration, so a good model gets narrow intervals.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import log_softmax, softmax

from autoseq._trust.counting.shares import KnownRows, Totals

# The priors' standard deviations: of the scale's logarithm, and of a class's bias in logits.
SCALE_SPREAD, BIAS_SPREAD = 0.5, 0.6
# Held-out rows come from other fits than the final one, whose own bias they cannot show.
UNSEEN_BIAS = 0.2
SCALE_GRID = np.exp(SCALE_SPREAD * np.linspace(-3, 3, 19))
SCALE_DRAWS, BIAS_DRAWS = 10, 40
NEWTON_STEPS, EM_STEPS = 12, 30


def share_draws(table: Totals, held_out: KnownRows, assumed: np.ndarray) -> np.ndarray:
    """[draws, classes]. `assumed` holds the shares that the model's probabilities assume."""
    rng, evidence, draws = np.random.default_rng(0), _evidence(table.sample, assumed), []
    for scale, biases in _calibrations(held_out, assumed, rng):
        # The floors keep float32 clear of subnormal numbers, which are slow.
        likelihoods = softmax(scale * evidence, 1).astype(np.float32) + 1e-12
        # Each draw also reweights the table's rows, as a Bayesian bootstrap.
        weights = rng.standard_exponential((len(biases), len(evidence)), np.float32)
        weights *= table.sample_weights.astype(np.float32)
        tilts, shares = np.exp(biases), assumed
        for _ in range(EM_STEPS):
            priors = (shares * tilts + 1e-12).astype(np.float32)
            shares = priors * ((weights / (priors @ likelihoods.T)) @ likelihoods)
            shares /= shares.sum(1, keepdims=True)
        draws.append(shares)
    # Take out the amount by which a long table's sample differs from the whole.
    return np.vstack(draws) + table.mean - table.sample_mean


def _calibrations(
    held_out: KnownRows, assumed: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[float, np.ndarray]]:
    """Draws from the posterior: a scale, and [BIAS_DRAWS, classes] of biases to go with it."""
    evidence = _evidence(held_out.probabilities, assumed)
    fits = [_fit_biases(scale, evidence, held_out.truth) for scale in SCALE_GRID]
    log_likelihoods, means, variances = map(np.array, zip(*fits, strict=True))
    posterior = softmax(log_likelihoods - (np.log(SCALE_GRID) / SCALE_SPREAD) ** 2 / 2)
    for pick in np.searchsorted(posterior.cumsum(), (np.arange(SCALE_DRAWS) + 0.5) / SCALE_DRAWS):
        spread = np.sqrt(variances[pick] + (UNSEEN_BIAS * SCALE_GRID[pick]) ** 2)
        yield SCALE_GRID[pick], rng.normal(means[pick], spread, (BIAS_DRAWS, len(assumed)))


def _evidence(probabilities: np.ndarray, assumed: np.ndarray) -> np.ndarray:
    """The logits with the assumed shares taken out."""
    return np.log(np.maximum(probabilities, 1e-12) / assumed)


def _fit_biases(
    scale: float, evidence: np.ndarray, truth: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """The scale's log likelihood, and the biases' means and variances, by Laplace's method."""
    logits = scale * evidence + np.log(truth.sum(0) + 0.5)
    prior_variance, biases = (BIAS_SPREAD * max(1, scale)) ** 2, np.zeros(truth.shape[1])
    for _ in range(NEWTON_STEPS):
        fitted = softmax(logits + biases, 1)
        curvature = (fitted * (1 - fitted)).sum(0) + 1 / prior_variance
        # Half steps, since the curvature leaves out how the classes pull on each other.
        biases += ((truth - fitted).sum(0) - biases / prior_variance) / curvature / 2
    log_likelihood = (truth * log_softmax(logits + biases, 1)).sum()
    penalty = biases @ biases / prior_variance + np.log(curvature * prior_variance).sum()
    return float(log_likelihood - penalty / 2), biases, 1 / curvature
