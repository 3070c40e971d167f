"""A fitted model: backbones, heads and a task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from autoseq._core.deferred import Deferred
from autoseq._core.errors import AutoSeqError, option
from autoseq._core.progress import ProgressCallback, Rescaler, ignore, rescaled
from autoseq._data.examples import Fields, Label, Text
from autoseq._model.backbone import IMPAIRED, UNREADABLE, Backbone, Features
from autoseq._model.cascade import Cascade, escalation
from autoseq._model.digests import RowDigests
from autoseq._model.heads import LinearHead, PhraseHead
from autoseq._model.hint import HintModel
from autoseq._model.novelty import NoveltyDetector
from autoseq._model.pairs import COMPARISONS, comparisons
from autoseq._model.pieces import Pieces, Splitter, covered_pieces
from autoseq._model.predictions import Predictions
from autoseq._model.pruning import MARGIN
from autoseq._model.reference import ReferenceRows
from autoseq._model.relevance import decisive_mean, relevance
from autoseq._model.summary import HeldOut, KeptRows, Summary
from autoseq._model.tally import Tally
from autoseq._model.tasks import Task

# Rows are sorted by length within a chunk, so memory does not grow with the table.
CHUNK_ROWS = 1024


@dataclass(frozen=True)
class CheckpointId:
    """The published checkpoint that a backbone came from."""

    name: str | None
    revision: str | None


@dataclass(frozen=True)
class Model:
    fields: Fields
    task: Task
    # The first one decides whether a row can be read.
    backbones: Mapping[str, Deferred[Backbone]]
    sources: Mapping[str, CheckpointId]
    heads: Mapping[str, LinearHead]
    log_prior: np.ndarray  # [classes]
    summary: Summary
    held_out: HeldOut
    phrase_head: PhraseHead | None = None
    splitter: Splitter | None = None
    novelty: NoveltyDetector | None = None
    reference: ReferenceRows | None = None
    cascade: Cascade | None = None
    # `predict` does not use it. Its callers combine it with the predictions.
    hint: HintModel | None = None
    kept_rows: Deferred[KeptRows] | None = None
    row_digests: RowDigests | None = None
    # Whether it runs on onnxruntime, with no torch.
    exported: bool = False
    # Measured on this machine while fitting, and so never saved.
    rows_per_second: float | None = field(default=None, compare=False)

    @property
    def classes(self) -> list[Label]:
        return self.task.classes

    @property
    def phrase_by_class(self) -> dict[Label, str]:
        return dict(zip(self.classes, self.summary.phrases, strict=True))

    @property
    def kept(self) -> KeptRows | None:
        return self.kept_rows.get() if self.kept_rows else None

    @cached_property
    def digests(self) -> RowDigests | None:
        """What recognises the labelled rows. Folders before version 4 need their texts for it."""
        if self.row_digests or not (kept := self.kept):
            return self.row_digests
        return RowDigests.of(kept.texts, kept.label_sets, kept.numbers)

    def was_labelled(self, text: Text) -> bool:
        """Whether a training or dev row has this text, apart from case and spacing."""
        return bool(self.digests and self.digests.rows_with(text))

    def load_backbones(self) -> "Model":
        """Load them now, so that the model no longer depends on its folder."""
        for backbone in self.backbones.values():
            backbone.get()
        return self

    def check_other(self, other: Label | None) -> None:
        if other is None:
            return
        only_classifiers(self.task, option("other"))
        if self.novelty is None:
            raise AutoSeqError(
                f"{option('other')} compares a text with the training rows, and this model has no "
                "record of them. Fit it again with the method 'auto' or 'encoder', and at least "
                "four labelled rows."
            )

    def predict(
        self, texts: Sequence[Text], advance: ProgressCallback = ignore, labels_only: bool = False
    ) -> Predictions:
        """Predict, with one warning for the rows that could not be read whole.

        With `labels_only`, logits may be inexact for any class but the best.
        """
        starts = range(0, max(1, len(texts)), CHUNK_ROWS)
        margin = 0 if labels_only else MARGIN
        predictions = Predictions.joined(
            [self.predict_quietly(texts[at : at + CHUNK_ROWS], advance, margin) for at in starts]
        )
        Tally(self.summary.length_limit).add(predictions).report()
        return predictions

    def predict_quietly(
        self, texts: Sequence[Text], advance: ProgressCallback = ignore, margin: float = MARGIN
    ) -> Predictions:
        backbones = [backbone.get() for backbone in self.backbones.values()]
        pieces, coverages = covered_pieces(texts, self.splitter, backbones)
        unknown = np.array([coverage.unknown_share for coverage in coverages[0]])
        cut = np.any([[coverage.shortened for coverage in own] for own in coverages], 0)
        least_unknown = -pieces.largest(-unknown)
        unreadable = least_unknown > UNREADABLE
        shortened = pieces.cut_short | (pieces.largest(cut.astype(float)) > 0)

        with rescaled(advance, len(texts)) as progress:
            readable = pieces.keeping(unknown <= UNREADABLE)
            logits, unfamiliar = self._logits(readable, margin, progress)
        _check_finite(logits)
        logits[unreadable] = 0
        return Predictions(
            self.task,
            logits,
            unreadable=unreadable,
            impaired=least_unknown > IMPAIRED,
            shortened=shortened,
            unfamiliar=unfamiliar & ~unreadable,
        )

    def _logits(
        self, pieces: Pieces, margin: float, progress: Rescaler
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the logits and a mask of novel rows."""
        rows, features = len(pieces.cut_short), dict[str, Features]()
        unfamiliar = np.zeros(rows, dtype=bool)
        if not pieces.texts:
            return np.zeros((rows, len(self.classes))), unfamiliar

        is_split = len(pieces.texts) > len(np.unique(pieces.rows))
        if novelty := self.novelty:
            found = self._read(novelty.backbone, pieces.texts, progress)
            margins = novelty.margins(found[novelty.feature], self.heads)
            _check_finite(margins)
            unfamiliar = pieces.largest(margins) < 0
            if is_split:
                weights = relevance(pieces, novelty.similarity(found[novelty.feature]))
                found = {name: own[weights > 0] for name, own in found.items()}
                pieces = pieces.keeping(weights > 0, pieces.weights * weights)
            features[novelty.backbone] = found

        if cascade := self.cascade:
            logits = self._cascaded(cascade, pieces.texts, features, progress)
        else:
            logits = self._summed(self.heads, pieces.texts, features, progress)
        if phrases := self.phrase_head:
            backbone, advance = self.backbones[phrases.backbone].get(), progress.over(len(logits))
            logits = phrases.added_to(logits, backbone, pieces.texts, margin, advance)
        if is_split and self.task.one_label:
            return self.log_prior + decisive_mean(pieces, logits - self.log_prior), unfamiliar
        return pieces.mean(logits), unfamiliar

    def _cascaded(
        self, cascade: Cascade, texts: list[Text], features: dict[str, Features], progress: Rescaler
    ) -> np.ndarray:
        logits = self._summed(cascade.heads, texts, features, progress)
        _check_finite(logits)
        weights = escalation(self.task, cascade.limits, logits)
        if len(hard := np.flatnonzero(weights)):
            known = {
                backbone: {name: rows[hard] for name, rows in found.items()}
                for backbone, found in features.items()
            }
            full = self._summed(self.heads, [texts[row] for row in hard], known, progress)
            logits[hard] += weights[hard, None] * (full - logits[hard])
        return logits

    def _summed(
        self,
        heads: Mapping[str, LinearHead],
        texts: list[Text],
        features: dict[str, Features],
        progress: Rescaler,
    ) -> np.ndarray:
        """Add the heads' logits to the prior. What is read for them joins `features`."""
        logits = np.tile(self.log_prior.astype(np.float64), (len(texts), 1))
        for head in heads.values():
            if head.backbone not in features:
                features[head.backbone] = self._read(head.backbone, texts, progress)
            found = features[head.backbone]
            if head.feature in COMPARISONS and head.feature not in found:
                found |= comparisons(self.backbones[head.backbone].get(), texts)
            logits += head(found[head.feature])
        return logits

    def _read(self, backbone: str, texts: list[Text], progress: Rescaler) -> Features:
        # The first backbone is the slow one, so it alone shows progress.
        leads = backbone == next(iter(self.backbones)) and self.phrase_head is None
        advance = progress.over(len(texts)) if leads else ignore
        return self.backbones[backbone].get().read(texts, advance)


def _check_finite(scores: np.ndarray) -> None:
    if not np.isfinite(scores).all():
        raise AutoSeqError(
            "The model gave scores that are not finite numbers. Its weights may be damaged: "
            "copy the model folder again, or fit anew."
        )


def only_classifiers(task: Task, what: str) -> None:
    if not task.has_classes:
        raise AutoSeqError(
            f"{what} needs a classifier, and this model predicts numbers. `evaluate` says how well."
        )
