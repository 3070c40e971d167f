"""Asking a chat model about rows, a few at a time, and about none twice."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from functools import partial
from pathlib import Path

from autoseq._core.errors import AutoSeqError, counted, listing, warn
from autoseq._core.progress import Progress
from autoseq._data.examples import Text
from autoseq._workflows.opinion.chat import Chat, RefusedRow, Server
from autoseq._workflows.opinion.prompt import Prompt
from autoseq._workflows.opinion.stored_answers import StoredAnswers

REQUESTS_AT_ONCE = 4
# A server that refuses this many rows before it answers one objects to the request, not the rows.
REFUSALS_TO_STOP = 3


class Asker:
    def __init__(
        self,
        server: Server,
        prompt: Prompt,
        folder: Path,
        earlier: Mapping[Text, str | None],
        progress: Progress,
    ) -> None:
        """`earlier` holds the answers that the table has from an earlier run."""
        self._server, self._prompt, self._earlier, self._progress = (
            server,
            prompt,
            earlier,
            progress,
        )
        self._stored = StoredAnswers(folder, (server.host, server.model, prompt.instructions))
        self.sent = self.unnamed = self.tokens = 0

    def answer(self, text: Text) -> str | None:
        return self._earlier.get(text) or self._stored.get(text)

    def ask(self, texts: Sequence[Text], which: str) -> None:
        """Get an answer for each text that has none yet. `which` says what rows they are."""
        wanted = [
            text for text in texts if not self._earlier.get(text) and text not in self._stored
        ]
        if not wanted:
            return
        server, before = self._server, self.tokens
        place = "on this machine" if server.is_local else "outside this machine"
        self._progress.note(
            f"Sending {counted(len(wanted), 'row')} to {listing([server.model])} at {server.host}, "
            f"{place}: {which}."
        )
        try:
            refusals = self._send(wanted)
        except AutoSeqError as error:
            kept = " The answers so far are kept, so the same command will go on from here."
            raise AutoSeqError(f"{error}{kept if self.sent else ' Nothing was changed.'}") from None
        if refusals:
            warn(f"Got no answer for {counted(len(refusals), 'row')}. {refusals[0]}")
        if self.tokens > before:
            self._progress.note(f"That took {counted(self.tokens - before, 'token')}.")

    def _send(self, texts: list[Text]) -> list[RefusedRow]:
        refusals: list[RefusedRow] = []
        with (
            closing(Chat(self._server, self._prompt.reply_tokens)) as chat,
            self._progress.stage(f"Asking {self._server.model}", len(texts)) as advance,
        ):

            def count(result: str | RefusedRow | None) -> None:
                if isinstance(result, RefusedRow):
                    refusals.append(result)
                self.sent, self.unnamed = self.sent + 1, self.unnamed + (result is None)
                advance(1)

            # The first rows go alone, so that a wrong key or name costs one request.
            waiting, request = iter(texts), partial(self._request, chat)
            for text in waiting:
                count(result := request(text))
                if not isinstance(result, RefusedRow):
                    break
                if len(refusals) == REFUSALS_TO_STOP and not len(self._stored):
                    self.sent = 0
                    raise result
            threads = ThreadPoolExecutor(REQUESTS_AT_ONCE)
            try:
                for future in as_completed([threads.submit(request, text) for text in waiting]):
                    count(future.result())
            finally:
                # Requests that are under way are paid for, so they get to store their answers.
                threads.shutdown(cancel_futures=True)
                self.tokens += chat.tokens
        return refusals

    def _request(self, chat: Chat, text: Text) -> str | RefusedRow | None:
        try:
            answer = self._prompt.answer_in(chat.reply(self._prompt.messages(text)))
        except RefusedRow as refusal:
            return refusal
        self._stored.add(text, answer)
        return answer
