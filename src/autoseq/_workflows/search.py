"""The search for phrases alone, with no fine-tuning."""

from numbers import Integral
from typing import Any

from autoseq._core.errors import AutoSeqError, listing, option, warn
from autoseq._core.extras import require_extra
from autoseq._training.job import Job

MAX_BEAM = 1000


def search(job: Job, beam: int | None) -> dict[str, Any]:
    """Run the search that a fit of this `job` would run or, with a `beam`, the paper's.

    Returns each class's `candidates`, the most probable first; the top `mappings`, led by the one
    that a fit starts from; and whether that mapping `beats_chance`.
    """
    if beam is not None and (not isinstance(beam, Integral) or not 1 <= beam <= MAX_BEAM):
        raise AutoSeqError(
            f"{option('beam')} needs a whole number from 1 to {MAX_BEAM:,}, not {listing([beam])}."
        )

    require_extra("The search for phrases", "train")
    from autoseq._training.paper.searching import search_alone

    found, classes = search_alone(job, beam), job.train.classes
    if not found.beats_chance:
        warn(
            "These phrases may be luck: they tell the classes apart no better than chance, as "
            "judged by shuffling your labels. Fine-tuning may still learn the classes. For firmer "
            f"phrases, label more rows, or try another {option('model')} or {option('template')}."
        )
    mappings = [
        {"phrases": {c: p.text for c, p in zip(classes, phrases, strict=True)}, "score": merit}
        for phrases, merit in zip(found.mappings, found.merits, strict=True)
    ]
    mappings.insert(0, mappings.pop(found.start))
    return {
        "candidates": dict(zip(classes, found.candidates, strict=True)),
        "mappings": mappings,
        "beats_chance": found.beats_chance,
    }
