"""A real server on the loopback interface."""

import asyncio
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import numpy as np
import pytest
import uvicorn
from autoseq._model.classifier import Classifier

from autoseq._serve import batcher, schema
from autoseq._serve.app import make_app
from tiny import LABELS, TEXTS, rows_of

# With no TLS in use, loading certificates would only cost time.
CONNECTION = {"timeout": 60, "trust_env": False, "verify": False}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@contextmanager
def serving(model):
    server = uvicorn.Server(uvicorn.Config(make_app(model._model), log_level="critical"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield Client(f"http://127.0.0.1:{listener.getsockname()[1]}")
        finally:
            server.should_exit = True
            thread.join()


class Client:
    """A new connection for each request, since httpx's pool has races between threads."""

    def __init__(self, address):
        self.address = address

    def get(self, route):
        return httpx.get(self.address + route, **CONNECTION)

    def post(self, route, **content):
        return httpx.post(self.address + route, **content, **CONNECTION)


def test_32_clients_get_predicts_answers_in_flat_memory_and_shutdown_drains(saved, fitted):
    command = [sys.executable, "-m", "autoseq", "serve", saved, "--port", "0"]
    expected = fitted.predict_proba(TEXTS)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            client = Client(re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0])

            def ask(number):
                rows = [(number + step) % len(TEXTS) for step in range(1 + number % 4)]
                answer = client.post("/predict", json={"texts": [TEXTS[row] for row in rows]})
                found = [list(a["probabilities"].values()) for a in answer.json()["predictions"]]
                np.testing.assert_allclose(found, expected[rows], atol=1e-4)

            def megabytes_after(requests):
                with ThreadPoolExecutor(32) as clients:
                    list(clients.map(ask, range(requests)))
                return (
                    int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(server.pid)])) / 1024
                )

            warm = megabytes_after(128)
            assert megabytes_after(512) - warm < 50
            with ThreadPoolExecutor(2) as clients:
                long = {"texts": ["good film " * 100] * schema.MAX_ROWS}
                answers = [clients.submit(client.post, "/predict", json=long) for _ in range(2)]
                # One is running, and the other waits behind it.
                wait_until(lambda: client.get("/health").json()["waiting_rows"])
                server.send_signal(signal.SIGINT)
                assert [answer.result().status_code for answer in answers] == [200, 200]
            assert (server.wait(), server.stderr.read()) == (0, "")
        finally:
            server.kill()


def test_routes_and_refusals(tiny):
    pairs = [(text, "cat") for text in TEXTS]
    model = tiny().fit(pairs, [label == "good" for label in LABELS])
    with serving(model) as client:
        for row in (list(pairs[0]), {"text2": "cat", "text1": TEXTS[0]}):
            assert client.post("/predict", json={"text": row}).json()["prediction"] is True
        assert client.post("/predict", json={"texts": []}).json() == {"predictions": []}
        assert client.get("/info").json()["classes"] == [False, True]
        assert set(client.get("/openapi.json").json()["paths"]) == {"/predict", "/health", "/info"}
        too_many = [["a", "b"]] * (schema.MAX_ROWS + 1)
        for body in ({}, [], {"text": "a"}, {"text": ["a", " "]}, {"text": 1}, {"texts": too_many}):
            assert client.post("/predict", json=body).status_code == 422
        headers, huge = {"Content-Type": "application/json"}, b" " * (schema.MAX_BODY_BYTES + 1)
        odd = [
            b"{",
            b'{"text": NaN}',
            b'{"\\ud83d": 1}',
            b'{"text": ["\\ud83d", "a"]}',
            b"[" * 10**5,
        ]
        for content in odd:
            assert client.post("/predict", content=content, headers=headers).status_code < 500
        for content in (huge, iter([huge[:9], huge[9:]])):
            assert client.post("/predict", content=content, headers=headers).status_code == 413


def test_waiting_requests_share_a_batch_and_a_full_queue_refuses(fitted, monkeypatch):
    sizes, release, real = [], threading.Event(), Classifier.chunk_probabilities

    def held(model, texts, *rest):
        sizes.append(len(texts))
        release.wait(60)
        return real(model, texts, *rest)

    monkeypatch.setattr(Classifier, "chunk_probabilities", held)
    monkeypatch.setattr(batcher, "MAX_WAITING_ROWS", 3)
    with serving(fitted) as client, ThreadPoolExecutor(4) as clients:

        def ask():
            return client.post("/predict", json={"text": "good"})

        answers = [clients.submit(ask)]
        wait_until(lambda: sizes)
        answers += [clients.submit(ask) for _ in range(3)]
        wait_until(lambda: client.get("/health").json()["waiting_rows"] == 3)
        refusal = ask()
        release.set()
        assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "1")
        assert ([answer.result().status_code for answer in answers], sizes) == ([200] * 4, [1, 3])


def test_a_failed_batch_does_not_stop_the_next():
    async def ask_twice():
        queue = batcher.Batcher(lambda texts: np.array([1 / len(texts[0][0])]))
        with pytest.raises(ZeroDivisionError):
            await queue.submit([("",)])
        return await queue.submit([("ab",)])

    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(asyncio.run, ask_twice()).result() == [0.5]


def test_the_page_predicts_and_shows_labels_as_text(tiny, browser):
    trap = "<img src=x>"
    with serving(tiny().fit(*rows_of([trap, "bad"], 8))) as client:
        page = browser.new_page()
        page.goto(client.address)
        page.get_by_label("text").fill(TEXTS[0])
        page.get_by_role("button").click()
        page.wait_for_selector("#classes tr")
        assert page.inner_text("#answer").startswith(f"{trap} (")
        assert (page.locator("#classes tr").count(), page.locator("img").count()) == (2, 0)
        page.close()


def test_a_port_in_use_is_named(cli, saved):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, _, err = cli("serve", saved, "--port", taken.getsockname()[1])
    assert (code, "Choose another --port" in err) == (2, True)
