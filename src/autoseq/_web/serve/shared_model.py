"""One model for both predictions and explanations. Predictions always go first."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Sequence

import numpy as np

from autoseq._data.examples import Text
from autoseq._model.model import Model
from autoseq._model.predictions import Predictions
from autoseq._trust.explanation import Explainer
from autoseq._trust.key_words import Logits
from autoseq._web.serve.batcher import QueueFullError
from autoseq._web.serve.schema import Reasons

MAX_WAITING = 4
EXPLAINING_SECONDS = 20
# An explanation reads about this much text at a time, and then lets predictions go first.
TURN_CHARACTERS = 600
_TICK_SECONDS = 0.1


class SharedModel:
    """Lets only one thread at a time run the model's networks."""

    def __init__(self, model: Model, shows_texts: bool) -> None:
        self._model, self._explainer = model, Explainer(model)
        # Anyone who reaches the server could collect the labelled texts, so they need asking for.
        self._shows_texts = shows_texts
        self._turn, self._no_prediction_waits = threading.Condition(), threading.Event()
        self._no_prediction_waits.set()
        self.waiting_explanations = 0

    def predict(self, texts: Sequence[Text]) -> Predictions:
        """For one thread at a time."""
        self._no_prediction_waits.clear()
        with self._turn:
            self._no_prediction_waits.set()
            self._turn.notify_all()
            return self._model.predict_quietly(texts)

    async def explain(self, text: Text, is_unwanted: Callable[[], Awaitable[bool]]) -> Reasons:
        """Raises TimeoutError if it takes too long, or once the client has gone."""
        if self.waiting_explanations >= MAX_WAITING:
            raise QueueFullError
        self.waiting_explanations += 1
        given_up, deadline = threading.Event(), time.monotonic() + EXPLAINING_SECONDS
        try:
            work = asyncio.ensure_future(asyncio.to_thread(self._reasons, text, given_up))
            while not (await asyncio.wait([work], timeout=_TICK_SECONDS))[0]:
                if time.monotonic() > deadline or await is_unwanted():
                    given_up.set()
            return work.result()
        finally:
            self.waiting_explanations -= 1

    def _reasons(self, text: Text, given_up: threading.Event) -> Reasons:
        def logits_of(model: Model) -> Logits:
            def in_turns(texts: list[Text]) -> np.ndarray:
                rows = max(1, TURN_CHARACTERS // max(1, *(len("".join(t)) for t in texts)))
                found = []
                for start in range(0, len(texts), rows):
                    self._give_way(given_up)
                    found.append(model.predict_quietly(texts[start : start + rows]).logits)
                return np.concatenate(found)

            return in_turns

        with self._turn:
            self._give_way(given_up)
            (found,) = self._explainer.explain([text], logits_of=logits_of)
        return Reasons(
            similar_text=found.similar_text if self._shows_texts else None,
            similar_label=found.similar_label,
            key_words=found.key_words,
        )

    def _give_way(self, given_up: threading.Event) -> None:
        self._turn.wait_for(self._no_prediction_waits.is_set)
        if given_up.is_set():
            raise TimeoutError
