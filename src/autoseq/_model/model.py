"""A fitted model: backbones, heads and a task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from autoseq._core.deferred import Deferred
from autoseq._core.errors import AutoSeqError, option
from autoseq._core.progress import ProgressCallback, ignore, rescaled
from autoseq._data.examples import Fields, Label, Text
from autoseq._model.answering import answer
from autoseq._model.backbone import IMPAIRED, UNREADABLE, Backbone
from autoseq._model.cascade import Cascade
from autoseq._model.digests import RowDigests
from autoseq._model.heads import LinearHead, PhraseHead
from autoseq._model.hint import HintModel
from autoseq._model.novelty import NoveltyDetector
from autoseq._model.pieces import Splitter, covered_pieces
from autoseq._model.predictions import Predictions
from autoseq._model.pruning import MARGIN
from autoseq._model.reading import finite
from autoseq._model.reference import Reference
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
    backbones: Mapping[str, Deferred[Backbone]]
    sources: Mapping[str, CheckpointId]
    heads: Mapping[str, LinearHead]
    log_prior: np.ndarray  # [classes]
    summary: Summary
    held_out: HeldOut
    # The backbone whose vocabulary decides whether a row can be read, if there are several.
    judge: str | None = None
    phrase_head: PhraseHead | None = None
    splitter: Splitter | None = None
    novelty: NoveltyDetector | None = None
    reference: Reference | None = None
    cascade: Cascade | None = None
    # `predict` does not use it. Its callers combine it with the predictions.
    hint: HintModel | None = None
    kept_rows: Deferred[KeptRows] | None = None
    row_digests: RowDigests | None = None
    # For a folder's anonymous rows: the same with their digests, if the user's cache has those.
    remembered_rows: Deferred[RowDigests | None] | None = None
    # Whether `export` or `distill` made it.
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
        """The labelled rows, with their digests wherever those are to be had."""
        rows = self.row_digests
        if rows and rows.salt:
            return rows
        if kept := self.kept:
            if rows:
                return rows.knowing(kept.texts)
            return RowDigests.of(kept.texts, kept.label_sets, kept.numbers)
        return (self.remembered_rows and self.remembered_rows.get()) or rows

    @property
    def knows_its_rows(self) -> bool:
        """Whether `was_labelled` can tell. On another machine, a folder needs its table."""
        return not self.summary.training_rows or bool(self.digests and self.digests.salt)

    @property
    def judging_backbone(self) -> str:
        return self.judge if self.judge and self.judge in self.backbones else min(self.backbones)

    def was_labelled(self, text: Text) -> bool:
        """Whether a training or dev row is known to have this text, apart from case and spacing."""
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
        judged = coverages[list(self.backbones).index(self.judging_backbone)]
        unknown = np.array([piece.unknown_share for piece in judged])
        cut = np.any([[piece.shortened for piece in coverage] for coverage in coverages], 0)
        least_unknown = -pieces.largest(-unknown)
        unreadable = least_unknown > UNREADABLE
        shortened = pieces.cut_short | (pieces.largest(cut.astype(float)) > 0)

        with rescaled(advance, len(texts)) as progress:
            readable = pieces.keeping(unknown <= UNREADABLE)
            logits, unfamiliar = answer(self, readable, margin, progress)
        finite(logits)[unreadable] = 0
        return Predictions(
            self.task,
            logits,
            unreadable=unreadable,
            impaired=least_unknown > IMPAIRED,
            shortened=shortened,
            unfamiliar=unfamiliar & ~unreadable,
        )


def only_classifiers(task: Task, what: str) -> None:
    if not task.has_classes:
        raise AutoSeqError(
            f"{what} needs a classifier, and this model predicts numbers. `evaluate` says how well."
        )
