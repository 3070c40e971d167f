"""How often a precision of 90% is called proven, in simulations. Usage: promises.py"""

from collections.abc import Callable

import numpy as np

from autoseq._trust.acceptance import Curve, rule_from
from harness import print_markdown

PRECISION, TRIALS, SIZES = 0.9, 1000, (100, 300, 1000)
CONFIDENCES = 1 - 0.5 * np.linspace(0, 1, 10_001)[1:] ** 4
IS_HEAVY = np.arange(len(CONFIDENCES)) % 2 == 0

# The chance that a row of each confidence is right.
MODELS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "89.5% right at every confidence": lambda sure: np.full_like(sure, 0.895),
    "79% right on a class with half the rows and a tenth of the labels": lambda sure: np.where(
        IS_HEAVY, 0.79, 1
    ),
    "Six times the mistakes that it expects": lambda sure: np.maximum(1 - 6 * (1 - sure), 0.5),
    "Calibrated": lambda sure: sure,
}


def simulated(name: str, rows: int) -> str:
    rng, chances, proven, false = np.random.default_rng(0), MODELS[name](CONFIDENCES), 0, 0
    odds = np.where(IS_HEAVY, 1 if "tenth" in name else 9, 9.0)
    for drawn in rng.choice(len(chances), (TRIALS, rows), p=odds / odds.sum()):
        weights = 1 / odds[drawn]
        right = rng.random(rows) < chances[drawn]
        curve = Curve.of(CONFIDENCES[drawn], right, weights / weights.sum())
        if (rule := rule_from(curve, PRECISION, rows)).proven:
            proven += 1
            false += chances[rule.threshold <= CONFIDENCES].mean() < PRECISION
    return f"{false / TRIALS:.1%} ({proven / TRIALS:.0%})"


if __name__ == "__main__":
    header = ["Falsely proven (and proven at all)", *(f"{rows:,} rows" for rows in SIZES)]
    print_markdown([header, *([name, *(simulated(name, n) for n in SIZES)] for name in MODELS)])
