"""From the pieces of some rows to their logits, with as little reading as the cascade allows."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from autoseq._core.progress import Rescaler
from autoseq._model.cascade import Blend, Stage
from autoseq._model.pieces import Pieces
from autoseq._model.reading import Reading, finite
from autoseq._model.relevance import decisive_mean, relevance

if TYPE_CHECKING:
    from autoseq._model.model import Model

# The early stages take this many characters at a time, since an encoder that stops at its lower
# layers keeps a state for each token.
BLOCK_CHARACTERS = 100_000


def answer(
    model: "Model", pieces: Pieces, margin: float, progress: Rescaler
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows' logits, and a mask of the novel rows."""
    rows = len(pieces.cut_short)
    if not pieces.texts:
        return np.zeros((rows, len(model.classes))), np.zeros(rows, dtype=bool)
    climb = _Climb(model, pieces, progress)
    # The pieces of a long text are weighed by their sentence vectors, and so skip early stages.
    is_whole = np.bincount(pieces.rows)[pieces.rows] == 1
    climb.recall(np.flatnonzero(is_whole))
    for block in _blocks(pieces, climb.blend.waiting(np.flatnonzero(is_whole))):
        climb.take_stages(block, early=True)
        climb.check_novelty(climb.blend.waiting(block))
    weights = climb.weigh_pieces(np.flatnonzero(~is_whole))
    climb.take_stages(climb.blend.waiting(), early=False)
    logits = climb.finish()[weights > 0]

    unfamiliar = pieces.largest(climb.novelty_margins) < 0
    pieces = pieces.keeping(weights > 0, pieces.weights * weights)
    if phrases := model.phrase_head:
        backbone, advance = model.backbones[phrases.backbone].get(), progress.over(len(logits))
        logits = phrases.added_to(logits, backbone, pieces.texts, margin, advance)
    if model.task.one_label and not is_whole.all():
        return model.log_prior + decisive_mean(pieces, logits - model.log_prior), unfamiliar
    return pieces.mean(logits), unfamiliar


class _Climb:
    """The pieces on their way through a model's stages. `rows` are indices in the pieces."""

    def __init__(self, model: "Model", pieces: Pieces, progress: Rescaler) -> None:
        self._model, self._pieces = model, pieces
        # The judge is the slow backbone, so it alone shows progress.
        shown = {} if model.phrase_head else {model.judging_backbone: progress}
        self._reading = Reading(model.backbones, pieces.texts, shown)
        self.blend = Blend(len(pieces.texts), len(model.classes))
        # A piece that an early stage answers has passed its gate, and so counts as familiar.
        self.novelty_margins = np.zeros(len(pieces.texts))

    def recall(self, rows: np.ndarray) -> None:
        """Answer the pieces that the fit has already put to the full model."""
        answered = self._model.cascade.answered if self._model.cascade else {}
        found = {r: answered[text] for r in rows if (text := self._pieces.texts[r]) in answered}
        if found:
            known = np.array(list(found))
            evidence = np.array([full.evidence for full in found.values()])
            self.blend.add(known, self._model.log_prior + evidence)
            self.novelty_margins[known] = [full.novelty_margin for full in found.values()]

    def take_stages(self, rows: np.ndarray, early: bool) -> None:
        for stage in self._model.cascade.stages if self._model.cascade else ():
            if early == (stage.gate is not None) and len(rows := self.blend.waiting(rows)):
                self._take(stage, rows)

    def check_novelty(self, rows: np.ndarray) -> None:
        if (novelty := self._model.novelty) and len(rows):
            vectors = self._reading.feature(novelty.backbone, novelty.feature, rows)
            self.novelty_margins[rows] = finite(novelty.margins(vectors, self._model.heads))

    def weigh_pieces(self, rows: np.ndarray) -> np.ndarray:
        """Return every piece's weight, given those of the long texts. One at 0 is read no more."""
        similarity = np.zeros(len(self._pieces.texts))
        if (novelty := self._model.novelty) and len(rows):
            self.check_novelty(rows)
            vectors = self._reading.feature(novelty.backbone, novelty.feature, rows)
            similarity[rows] = novelty.similarity(vectors)
        weights = relevance(self._pieces, similarity)
        self.blend.open[weights == 0] = 0
        self.recall(self.blend.waiting(rows))
        return weights

    def finish(self) -> np.ndarray:
        """Return every piece's logits, with the full model's for those that are still open."""
        if len(rows := self.blend.waiting()):
            evidence = self._reading.summed(self._model.heads.values(), rows)
            self.blend.add(rows, self._model.log_prior + evidence)
        return self.blend.logits

    def _take(self, stage: Stage, rows: np.ndarray) -> None:
        logits = self._model.log_prior + self._reading.summed(stage.heads.values(), rows)
        gate = self._reading.summed([stage.gate], rows) if stage.gate else None
        self.blend.add(rows, logits, stage.escalation(self._model.task, logits, gate))


def _blocks(pieces: Pieces, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Texts of like length share a block, since a network reads those of one length together."""
    lengths = np.array([sum(map(len, pieces.texts[row])) for row in rows], dtype=int)
    order = np.argsort(lengths, kind="stable")
    block_of_row = np.cumsum(lengths[order]) // BLOCK_CHARACTERS
    return (np.sort(rows[order[block_of_row == block]]) for block in np.unique(block_of_row))
