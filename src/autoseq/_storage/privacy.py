"""What is left out of a folder, so that it is safe to hand on."""

from dataclasses import replace
from typing import Any

import numpy as np

from autoseq._core.hub import without_local_path
from autoseq._model.blurring import blurred
from autoseq._model.centres import GROUP_ROWS, LEAST_CLASS_ROWS, Groups
from autoseq._model.model import Model
from autoseq._model.novelty import NoveltyDetector
from autoseq._model.row_vectors import row_vectors
from autoseq._tables.cells import folded

# A searched phrase of this many words that is found in a labelled text is a quotation.
QUOTED_WORDS = 4


def shareable(model: Model) -> Model:
    """Return the model with nothing that confirms a text, and no path of this machine."""
    summary = model.summary
    options = {
        name: without_local_path(value) if name.endswith("_model") else value
        for name, value in summary.options.items()
    }
    summary = replace(
        summary,
        base_model=without_local_path(summary.base_model),
        options=options,
        licences={without_local_path(name): terms for name, terms in summary.licences.items()},
        candidates=_without_quotations(model),
    )
    sources = {
        backbone: replace(source, name=source.name and without_local_path(source.name))
        for backbone, source in model.sources.items()
    }
    return confirming_no_text(replace(model, summary=summary, sources=sources))


def confirming_no_text(model: Model) -> Model:
    """Return the model with nothing in its folder by which a guess at a text could be tested.

    Its rows' digests and vectors stay with it, since they are written to the user's cache.
    """
    task, held, hint = model.task, model.held_out, model.hint
    if model.novelty and model.novelty.has_single_rows:
        model = _with_centres(model, model.novelty)
    return replace(
        model,
        held_out=replace(held, logits=blurred(task, held.logits, held.targets)),
        hint=hint
        and replace(hint, held_out_logits=blurred(task, hint.held_out_logits, held.targets)),
        cascade=model.cascade and replace(model.cascade, answered={}),
        row_digests=model.digests and replace(model.digests, vectors=row_vectors(model)),
        kept_rows=None,
    )


def _with_centres(model: Model, old: NoveltyDetector) -> Model:
    """For a folder before version 5, whose novelty detector holds the vectors of single pieces."""
    vectors = old.examples.astype(np.float32)
    heads = [
        h for h in model.heads.values() if (h.backbone, h.feature) == (old.backbone, old.feature)
    ]
    classes = sum((head(vectors) for head in heads), np.zeros((len(vectors), 1))).argmax(1)
    # Nothing says which pieces are of one text, so a group takes as many more as a text has.
    pieces_a_row = max(1, round(len(vectors) / max(1, model.summary.training_rows)))
    sizes = pieces_a_row * LEAST_CLASS_ROWS, pieces_a_row * GROUP_ROWS
    groups = Groups.of(vectors, classes, *sizes)
    novelty = NoveltyDetector.fitting(
        old.backbone, old.feature, groups, vectors, np.arange(len(vectors))
    )
    if not (reference := model.reference):
        return replace(model, novelty=novelty)
    # Two groupings of the same rows could be subtracted from each other to leave one row.
    pool = slice(reference.labelled_groups, None)
    reference = replace(
        reference,
        centres=np.vstack([groups.centres, reference.centres[pool]]),
        sizes=np.concatenate([np.maximum(1, groups.sizes // pieces_a_row), reference.sizes[pool]]),
        classes=np.concatenate([groups.classes, reference.classes[pool]]),
        labelled_groups=len(groups.classes),
    )
    return replace(model, novelty=novelty, reference=reference)


def _without_quotations(model: Model) -> list[list[dict[str, Any]]]:
    if not (model.summary.candidates and model.kept):
        return model.summary.candidates
    texts = "\n".join(folded(part) for text in model.kept.texts for part in text)

    def is_quotation(phrase: str) -> bool:
        return len(phrase.split()) >= QUOTED_WORDS and folded(phrase) in texts

    return [
        [candidate for candidate in found if not is_quotation(candidate["phrase"])]
        for found in model.summary.candidates
    ]
