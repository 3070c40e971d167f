"""When a class trails too far for its exact score to matter."""

import numpy as np

# A class that trails by this many nats has under 0.01% of the leader's probability.
MARGIN = 9.3
# Up to this many decoder nodes, one pass over them all is quicker than pruning level by level.
SMALL_TREE = 24


def settled(logits: np.ndarray) -> np.ndarray:
    """Logits that no longer depend on how far a trailing class was scored.

    Pruning leaves only upper bounds past the margin. They all get one low value, which is
    approached without a jump, so that engines that prune differently still agree.
    """
    best = logits.max(1, keepdims=True)
    return best - np.interp(best - logits, [0, MARGIN - 0.2, MARGIN], [0, MARGIN - 0.2, 2 * MARGIN])
