"""What the two ways of tuning share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from autoseq._core.progress import Advance, ignore
from autoseq._t5.network import Tokens
from autoseq._t5.scoring import Scorer
from autoseq._t5.tree import Tree
from autoseq._training.rows import RowEncoder

# One decoder target for each class.
Targets = Sequence[Tokens]


@dataclass(frozen=True)
class Tuned:
    """The outcome of tuning, beside the network's new weights."""

    mapping: int
    dev_scores: np.ndarray  # [rows, classes], from a model that had not learnt from those rows
    dev_right: np.ndarray  # [rows]
    log_prior: np.ndarray  # [classes]: what training left out of the classes' shares


@torch.no_grad()
def score_mappings(
    encoder: RowEncoder, rows: Sequence[int], mappings: Sequence[Targets], advance: Advance = ignore
) -> np.ndarray:
    """[mappings, rows, classes], from one prefix tree over all their phrases."""
    network = encoder.network
    targets = list(dict.fromkeys(tuple(target) for mapping in mappings for target in mapping))
    place = {target: index for index, target in enumerate(targets)}
    tree, scores = Tree(targets), torch.empty(len(rows), len(targets))
    for batch in network.batches([encoder.rows[row] for row in rows], len(tree)):
        scorer = Scorer(network, encoder.encode([rows[index] for index in batch]), tree)
        # Fine-tuned scores are overconfident, and calibration will bring distant ones nearer.
        scores[batch] = scorer.contenders(weight=0.5).cpu()
        advance(len(batch))
    return np.stack([scores[:, [place[tuple(t)] for t in mapping]].numpy() for mapping in mappings])
