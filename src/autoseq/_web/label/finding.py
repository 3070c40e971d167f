"""Rows by their words, by their meaning, or by what the user did with them."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from itertools import islice

from autoseq._data.examples import Text
from autoseq._tables.cells import as_text
from autoseq._web.label.explanation import Explanation
from autoseq._web.label.session import Session
from autoseq._web.label.worker import TICK_SECONDS, Result

SIMILAR_ROWS = 10
# The worker may be loading a model, or filling the table.
WAITING_SECONDS = 8


def with_words(session: Session, query: str) -> list[Text]:
    """Every row that has all the words, with the unlabelled rows first."""
    words = query.casefold().split()
    found = [t for t in session.table.rows if all(w in " ".join(t).casefold() for w in words)]
    with session.lock:
        return sorted(found, key=session.labels.known.__contains__)


def most_similar(session: Session, query: str | Text) -> list[Text] | None:
    """Unlabelled rows like a row, or like some words that they lack. None if the model is busy."""
    listed = with_words(session, query) if isinstance(query, str) else [query]
    if isinstance(query, str):
        query = (as_text(query),) * len(session.table.given.fields.text_names)
    nearest = _from_worker(session, lambda: session.learner.nearest(query))
    with session.lock:
        seen = {*listed, *session.labels.known}
    return list(islice((t for t in nearest if t not in seen), SIMILAR_ROWS)) if nearest else None


def explanation(session: Session, text: Text, guess: Sequence[str]) -> Explanation:
    with session.lock:
        labelled = set(session.labels.known)
    found = _from_worker(session, lambda: session.learner.explain(text, guess, labelled))
    return found or Explanation()


def _from_worker(session: Session, work: Callable[[], Result]) -> Result | None:
    """None if the worker is too busy, or the command is stopping."""
    asked, deadline = session.worker.submit(work), time.monotonic() + WAITING_SECONDS
    while not wait([asked], TICK_SECONDS).done:
        if time.monotonic() > deadline or session.is_closing:
            asked.cancel()
            return None
    return asked.result()


def slips(session: Session) -> dict[Text, list[str]]:
    """Labels to check, each with what its row looks like. The caller holds the lock."""
    labels, advice = session.labels, session.learner.advice
    return {
        text: like
        for text, like in (advice.slips if advice else {}).items()
        if text in labels.known
        and text not in labels.confirmed
        # The labels and classes may have changed since the last refit.
        and set(like) != set(labels.known[text])
        and labels.classes.keys() >= set(like)
    }


def labelled(session: Session, name: str | None) -> list[Text]:
    """The labels to check, and then the latest. The caller holds the lock."""
    known = session.labels.known
    texts = dict.fromkeys([*slips(session), *reversed(known)])
    return [text for text in texts if name is None or name in known[text]]
