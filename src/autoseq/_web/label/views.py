"""What the page shows, as JSON. The caller holds the session's lock."""

from dataclasses import asdict
from typing import Any, Literal

import numpy as np

from autoseq._core.errors import counted
from autoseq._data.examples import Text
from autoseq._data.source import LABEL
from autoseq._tables.cells import folded
from autoseq._web.label import finding, quality
from autoseq._web.label.filler import Filler
from autoseq._web.label.jobs import FEW_ROWS
from autoseq._web.label.next_step import next_step
from autoseq._web.label.sample import Sample
from autoseq._web.label.session import Session
from autoseq._web.label.table import Guess, Row

EXCERPT_CHARACTERS = 240
SHOWN_EXAMPLES = 2

Json = dict[str, Any]
# Where the next row comes from.
Queue = Literal["new", "review", "split"]


def overview(session: Session, filler: Filler) -> Json:
    table, labels, advice = session.table, session.labels, session.learner.advice
    sizes, weak = labels.sizes(), advice.weak if advice else []
    filling, taught = filler.view(), labels.taught(table)
    judged, sample = filler.output.quality() or _quality(session), Sample.of(table, labels)
    if judged == quality.TOO_EARLY and sample.has_skipped_too_many:
        judged = quality.TOO_MANY_SKIPPED
    # A fill has the models to itself, so the learner's count of rows would stand still.
    is_paused = session.worker.problem or filling["status"] == "running"
    return {
        "table": table.path.name,
        "column": _column(session),
        "stored_in": session.log.path.name,
        "output": str(filler.destination.table),
        "model": str(filler.destination.model),
        "multi_label": table.multi_label,
        "has_fixed_classes": table.has_class_columns,
        "rows": len(table.rows),
        "labelled": len(labels.known),
        "classes": [
            {
                "name": name,
                "description": description,
                "rows": sizes[name],
                "needs": _needs(sizes[name], name in weak) if name in taught else "no examples",
            }
            for name, description in labels.classes.items()
        ],
        "steps": len(session.steps),
        "last_step": _last_step(session, filler) if session.steps else None,
        "slips": [table.rows[text].key for text in finding.slips(session)],
        "proposals": _proposals(session),
        "review": len(filler.output.to_review()),
        "split": _split(session),
        "quality": asdict(judged),
        "advice": asdict(next_step(session, filler, judged, sample)),
        "can_fill": len(taught) >= 2,
        "activity": "" if is_paused else session.learner.activity,
        "problem": session.worker.problem or session.learner.setback,
        "filling": filling,
    }


def next_row(session: Session, filler: Filler, queue: Queue) -> Row | None:
    if queue == "new":
        return session.next_row()
    with session.lock:
        to_split = [row.text for row in session.labels.to_split]
        texts = filler.output.to_review() if queue == "review" else to_split
        return session.table.rows[texts[0]] if texts else None


def whole_row(
    session: Session, filler: Filler, row: Row | None, queue: Queue = "new"
) -> Json | None:
    if row is None:
        return None
    return {
        "key": row.key,
        "number": row.number,
        "fields": row.fields,
        "others": row.others,
        "labels": session.labels.known.get(row.text),
        "guess": _guess(session, filler, row.text, queue),
        "looks_like": finding.slips(session).get(row.text),
    }


def listed_rows(session: Session, texts: list[Text], most: int) -> Json:
    slips, rows = finding.slips(session), session.table.rows
    listed = [
        {
            "key": rows[text].key,
            "number": rows[text].number,
            "excerpt": _excerpt(text),
            "labels": session.labels.known.get(text),
            "looks_like": slips.get(text),
        }
        for text in texts[:most]
        if text in rows
    ]
    return {"rows": listed, "total": len(texts)}


def _column(session: Session) -> str:
    """Its name, unless that says nothing."""
    first, *others = session.table.labelling.label_names
    return "" if others or folded(first) == LABEL else first


def _split(session: Session) -> Json | None:
    if not (rows := session.labels.to_split):
        return None
    text, name, _ = rows[0]
    to = [row.to for row in rows if (row.text, row.name) == (text, name)]
    return {"name": name, "to": to, "rows": len({(row.text, row.name) for row in rows})}


def _proposals(session: Session) -> Json | None:
    proposals = session.proposals
    if not (session.wants_proposals and proposals.status):
        return None
    draft = proposals.draft
    classes = [
        {
            "name": proposal.name,
            "chosen_name": draft.get(proposal.name),
            "share": proposal.share,
            "description": proposal.description,
            "examples": [_excerpt((text,)) for text in proposal.examples[:SHOWN_EXAMPLES]],
        }
        for proposal in proposals.found
    ]
    return {"status": proposals.status, "classes": classes}


def _excerpt(text: Text) -> str:
    whole = " | ".join(text).strip()
    return whole if len(whole) <= EXCERPT_CHARACTERS else f"{whole[:EXCERPT_CHARACTERS]}…"


def _guess(session: Session, filler: Filler, text: Text, queue: Queue) -> Json | None:
    advice, guess, ranked = session.learner.advice, None, []
    if advice and text in advice.indices:
        answer = advice.predictions[[advice.indices[text]]]
        names = tuple(advice.names[index] for index in np.flatnonzero(answer.decisions()[0]))
        guess = Guess(names, answer.confidences()[0])
        ranked = [advice.names[index] for index in answer.ranked(len(advice.names))[0]]
    if queue == "review" or guess is None:
        guess = filler.output.guess_for(text) or guess
    # A class may have been renamed or removed since the guess was made.
    if guess is None or not session.labels.classes.keys() >= set(guess.labels):
        return None
    if not guess.labels and not session.table.multi_label:
        return None
    return asdict(guess) | {"ranked": ranked}


def _needs(rows: int, is_weak: bool) -> str:
    if rows < FEW_ROWS:
        return "few examples"
    return "often missed" if is_weak else ""


def _quality(session: Session) -> quality.Quality:
    if advice := session.learner.advice:
        return quality.while_labelling(advice)
    if len(session.labels.sizes()) < 2:
        return quality.Quality(lines=["It has learnt nothing yet."])
    labelled = counted(len(session.labels.known), "label")
    return quality.Quality(lines=[f"It has yet to catch up with your {labelled}."])


def _last_step(session: Session, filler: Filler) -> str:
    step = session.steps[-1]
    text = session.table.text_like(step.text)
    row = f"row {session.table.rows[text].number}" if text else "a row that the table now lacks"
    if session.last_step_merged:
        return f"Merged “{step.name}” into “{step.to}”"
    corrections = counted(len(step.corrections), "change")
    return {
        "label": f"Labelled {row} “{'; '.join(step.labels) or 'none of these'}”",
        "clear": f"Cleared the label of {row}",
        "skip": f"Skipped {row}",
        "correct": f"Took {corrections} that you made in {filler.destination.table.name}",
        "add": f"Added the class “{step.name}”",
        "accept": f"Took {len(step.classes)} of the proposed classes",
        "describe": f"Described the class “{step.name}”",
        "rename": f"Renamed “{step.name}” to “{step.to}”",
        "split": f"Split “{step.to}” off from “{step.name}”",
        "remove": f"Removed the class “{step.name}”",
    }[step.action]
