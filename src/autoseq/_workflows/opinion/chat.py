"""Requests to a server that speaks OpenAI's chat protocol."""

import os
import re
import threading
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from autoseq._core.errors import AutoSeqError, cause_of, listing, option
from autoseq._core.extras import require_extra

# A model on a laptop may have to load first, and answers its requests in turn.
TIMEOUT_SECONDS, CONNECT_SECONDS = 120.0, 10.0
# The library waits between tries, and for as long as a server's Retry-After says.
RETRIES = 4
_THIS_MACHINE = re.compile(r"localhost|127\.\d+\.\d+\.\d+|::1|0\.0\.0\.0")
_THOUGHTS = re.compile(r"\A.*</think>|<think>.*", re.DOTALL)
_EXAMPLE_URL = "http://localhost:11434/v1"

# Each has a `role` and its `content`.
Messages = list[Any]


class RefusedRow(AutoSeqError):
    """The server would not take one request, as for a text that is too long or is filtered."""


@dataclass(frozen=True)
class Server:
    url: str = field(repr=False)
    key: str = field(repr=False)
    model: str

    @classmethod
    def from_environment(cls, model: str) -> "Server":
        """There is no default server, so that no text leaves the machine by accident."""
        url, key = (
            os.environ.get(f"OPENAI_{name}", "").strip() for name in ("BASE_URL", "API_KEY")
        )
        if not isinstance(model, str) or not model.strip():
            raise AutoSeqError(f"{option('ask')} needs the name of a chat model.")
        if not url:
            command = "set" if os.name == "nt" else "export"
            raise AutoSeqError(
                f"{option('ask')} sends your texts to a server, and OPENAI_BASE_URL names none. "
                f"For Ollama on this machine, run: {command} OPENAI_BASE_URL={_EXAMPLE_URL} . "
                "For a hosted model, use its provider's address, and set OPENAI_API_KEY too."
            )
        if not _is_web_address(url):
            raise AutoSeqError(
                f"OPENAI_BASE_URL is not a web address. It should look like {_EXAMPLE_URL}."
            )
        if not re.fullmatch("[!-~]*", key):
            raise AutoSeqError(
                "OPENAI_API_KEY holds a space or a character that no key has. Copy the key again."
            )
        require_extra(option("ask"), "llm")
        return cls(url, key, model.strip())

    @property
    def host(self) -> str:
        """With its port, and without any password that the address holds."""
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def is_local(self) -> bool:
        return bool(_THIS_MACHINE.fullmatch(urlsplit(self.url).hostname or ""))

    def without_secrets(self, text: str) -> str:
        for secret in filter(None, (self.key, urlsplit(self.url).password)):
            text = text.replace(secret, "[hidden]")
        return text


class Chat:
    """One connection, which several threads may use at once."""

    def __init__(self, server: Server, most_tokens: int) -> None:
        import openai

        self.server, self.tokens, self._lock = server, 0, threading.Lock()
        # Reasoning models refuse both, so each is dropped once a server objects to it.
        self._options: dict[str, Any] = {"temperature": 0, "max_tokens": most_tokens}
        self._client = openai.OpenAI(
            base_url=server.url,
            api_key=server.key or "none",  # local servers need no key, but the library does
            timeout=openai.Timeout(TIMEOUT_SECONDS, connect=CONNECT_SECONDS),
            max_retries=RETRIES,
            # A redirect, or a proxy for a local server, would take the texts to an unnamed host.
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False, trust_env=not server.is_local
            ),
        )

    def close(self) -> None:
        self._client.close()

    def reply(self, messages: Messages) -> str:
        import openai

        options = dict(self._options)
        try:
            completion = self._client.chat.completions.create(
                model=self.server.model,
                messages=messages,
                **options,
            )
        except (openai.OpenAIError, ValueError) as error:
            is_refusal = getattr(error, "status_code", None) in (400, 422)
            if is_refusal and (named := [name for name in options if name in str(error)]):
                return self._again_without(named, messages)
            # A traceback would show the library's error, in which a server may quote the key.
            raise self._explained(error) from None
        text, was_cut = self._read(completion)
        if was_cut and not text and "max_tokens" in options:  # it spent them all on thinking
            return self._again_without(["max_tokens"], messages)
        return text

    def _again_without(self, options: list[str], messages: Messages) -> str:
        for name in options:
            self._options.pop(name, None)
        return self.reply(messages)

    def _read(self, completion: Any) -> tuple[str, bool]:
        """The library passes on whatever the server sent, unchecked."""
        try:
            choice = completion.choices[0]
            content = choice.message.content
        except (AttributeError, LookupError, TypeError):
            raise self._not_a_chat_server() from None
        if isinstance(tokens := getattr(completion.usage, "total_tokens", None), int):
            with self._lock:
                self.tokens += tokens
        text = _THOUGHTS.sub("", content).strip() if isinstance(content, str) else ""
        return text, choice.finish_reason == "length"

    def _not_a_chat_server(self) -> AutoSeqError:
        return AutoSeqError(
            f"{self.server.host} replied, but not with a chat model's answer. "
            "Check OPENAI_BASE_URL, which usually ends in /v1."
        )

    def _explained(self, error: Exception) -> AutoSeqError:
        import openai

        server, host = self.server, self.server.host
        if isinstance(error, openai.APITimeoutError):
            return AutoSeqError(
                f"{host} gave no answer in time, in {RETRIES + 1} tries. Check that the server is "
                "working, or ask a smaller model."
            )
        if isinstance(error, openai.APIConnectionError):
            cause = server.without_secrets(cause_of(error.__cause__ or error))
            return AutoSeqError(
                f"Could not reach {host} ({cause}). Start the server, or correct OPENAI_BASE_URL."
            )
        if not isinstance(error, openai.APIStatusError):
            return self._not_a_chat_server()
        status = error.status_code
        if status in (401, 403):  # what the server says of a key may hold part of it
            problem = "refused the key" if server.key else "needs a key"
            return AutoSeqError(
                f"{host} {problem} (HTTP {status}). Set OPENAI_API_KEY to a key that may use "
                f"{listing([server.model])}."
            )
        body = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        said = f"HTTP {status}: {' '.join(server.without_secrets(str(body)).split())[:200]}"
        if status in (400, 413, 422):
            return RefusedRow(f"{host} refused the request ({said}).")
        if status < 400:
            cure = "It points elsewhere. If you trust that address, put it in OPENAI_BASE_URL."
        elif status in (404, 405):
            cure = "Check the model's name, and OPENAI_BASE_URL, which usually ends in /v1."
        elif status in (402, 429):
            cure = "You have reached a limit on its use. Check your quota, or try again later."
        else:
            cure = "Try again later."
        return AutoSeqError(f"{host} did not answer for {listing([server.model])} ({said}). {cure}")


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_host and parts.scheme in ("http", "https") and url.isprintable()
