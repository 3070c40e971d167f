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
from playwright.sync_api import expect

from autoseq import AutoSeqError, AutoSeqRegressor
from autoseq._model.model import Model
from autoseq._web.serve import batcher, schema, shared_model
from autoseq._web.serve.serving import serving as serving_model
from autoseq._web.server import Running, listen
from pages import CONNECTION, TRAP, Client, broken_words, fits_a_phone, wait_until
from tiny import LABELS, TEXTS, may_guess, rows_of

pytestmark = may_guess
LONG_NAME = "lost_or_stolen_card_while_travelling_abroad_somewhere"
STRANGE = "red red red red red red"


@pytest.fixture(scope="module")
def model(encoder):
    return encoder().fit(*rows_of([TRAP, LONG_NAME], 8))


@contextmanager
def serving(estimator, other=None):
    with serving_model(estimator._model, "127.0.0.1", 0, other) as server:
        yield Client(server.address)


def answer_to(estimator, text, other=None):
    with serving(estimator, other) as client:
        return client.post("/predict", json={"text": text}).json()


def predict_in(page, text):
    page.get_by_label("text").click()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(text)
    page.get_by_role("button").click()


def test_32_clients_get_answers_in_flat_memory_and_a_stalled_one_is_dropped(saved, fitted):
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

            warm = megabytes_after(64)
            assert megabytes_after(128) - warm < 50
            stalled = socket.create_connection(("127.0.0.1", int(client.address.split(":")[2])))
            with stalled:
                stalled.sendall(b"POST /predict HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n{")
                client.get("/health")  # by now the server is waiting for the rest of that body
                server.send_signal(signal.SIGINT)
                assert (server.wait(60), server.stderr.read()) == (0, "")
        finally:
            server.kill()


def test_routes_and_refusals(encoder):
    pairs = [(text, "cat") for text in TEXTS]
    model = encoder().fit(pairs, [label == "good" for label in LABELS])
    with serving(model) as client:
        for row in (list(pairs[0]), {"text2": "cat", "text1": TEXTS[0]}):
            assert client.post("/predict", json={"text": row}).json()["prediction"] is True
        assert client.post("/predict", json={"texts": []}).json() == {"predictions": []}
        assert client.get("/info").json()["classes"] == [False, True]
        assert set(client.get("/openapi.json").json()["paths"]) == {
            "/predict",
            "/explain",
            "/health",
            "/info",
        }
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


def test_waiting_requests_share_a_batch_and_a_full_queue_refuses(model, monkeypatch):
    sizes, release, real = [], threading.Event(), Model.predict_quietly

    def held(self, texts, *rest):
        sizes.append(len(texts))
        release.wait(60)
        return real(self, texts, *rest)

    monkeypatch.setattr(Model, "predict_quietly", held)
    monkeypatch.setattr(batcher, "MAX_WAITING_ROWS", 3)
    with serving(model) as client, ThreadPoolExecutor(4) as clients:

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


def test_stopping_outlasts_its_grace_while_a_batch_runs(model, monkeypatch):
    started, real = threading.Event(), Model.predict_quietly

    def slow(*arguments):
        started.set()
        threading.Event().wait(0.8)
        return real(*arguments)

    monkeypatch.setattr(Model, "predict_quietly", slow)
    monkeypatch.setattr("autoseq._web.server.GRACE_SECONDS", 0.3)
    with ThreadPoolExecutor(1) as thread, serving(model) as client:
        answer = thread.submit(client.post, "/predict", json={"text": "good"})
        started.wait(60)
    assert answer.result().status_code == 200


def test_answers_are_sent_without_waiting_for_more():
    async def accepted_option(listener):
        accepted = asyncio.Queue()
        async with await asyncio.start_server(lambda _, to: accepted.put(to), sock=listener):
            with socket.create_connection(listener.getsockname()):
                writer = await accepted.get()
                connection = writer.get_extra_info("socket")
                option = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
                writer.close()
        return option

    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(asyncio.run, accepted_option(listen("127.0.0.1", 0))).result()


def test_each_answer_has_its_own_warnings(model):
    with serving(model) as client:
        texts = [TEXTS[0], "好好好", "good " * 5000, STRANGE]
        answers = client.post("/predict", json={"texts": texts}).json()["predictions"]
    plain, unreadable, long, strange = answers
    assert plain["warnings"] == []
    assert [unreadable[key] for key in ("prediction", "confidence", "probabilities")] == [None] * 3
    assert unreadable["warnings"][0].startswith("The model cannot read this text")
    assert "read only part of it" in long["warnings"][0]
    assert [plain["unfamiliar"], strange["unfamiliar"]] == [False, True]
    assert "unlike every one" in strange["warnings"][0]


def test_other_is_the_answer_for_a_strange_text(model):
    answer = answer_to(model, STRANGE, other="none")
    assert (answer["prediction"], answer["confidence"], answer["warnings"]) == ("none", None, [])


def test_several_labels_come_as_a_list(encoder):
    model = encoder().fit(TEXTS, [[label, "film"] for label in LABELS])
    assert answer_to(model, TEXTS[0])["prediction"] == ["film", "good"]


def test_a_joined_text_may_lack_parts_but_not_all(encoder):
    model = encoder(join=True).fit([("film", text) for text in TEXTS], LABELS)
    with serving(model) as client:
        rows = [["", TEXTS[1]], {"text2": TEXTS[1]}, TEXTS[1]]
        answers = client.post("/predict", json={"texts": rows}).json()["predictions"]
        assert [answer["prediction"] for answer in answers] == ["bad"] * 3
        assert client.post("/predict", json={"text": ["", " "]}).status_code == 422


def test_an_estimator_serves_with_its_own_other(encoder, monkeypatch):
    answers = []

    def ask(server):
        answers.append(Client(server.address).post("/predict", json={"text": STRANGE}).json())
        monkeypatch.undo()

    monkeypatch.setattr(Running, "wait", ask)
    encoder(other="none").fit(TEXTS, LABELS).serve(port=0)
    assert answers[0]["prediction"] == "none"


def test_a_regressor_shows_few_decimals_and_refuses_other(browser):
    model = AutoSeqRegressor(method="encoder").fit(TEXTS, [4.5, 1.5] * 8)
    with serving(model) as client, browser.new_page() as page:
        page.goto(client.address)
        predict_in(page, TEXTS[0])
        expect(page.locator("#answer")).to_have_text(re.compile(r"^\d(\.\d\d?)?$"))
        expect(page.locator("#sureness")).to_have_text("On a scale from 1.5 to 4.5.")
    with pytest.raises(AutoSeqError, match="needs a classifier"):
        answer_to(model, "good", other="none")


def test_the_page_shows_answers_warnings_and_failures_for_what_they_are(model, browser):
    with browser.new_page() as page:
        answer, problem = page.locator("#answer"), page.get_by_role("alert")
        with serving(model) as client:
            page.goto(client.address)
            predict_in(page, TEXTS[0])
            expect(answer).to_have_text(TRAP)
            assert page.locator("img").count() == 0
            predict_in(page, TEXTS[1])
            expect(answer).to_have_text(LONG_NAME)
            assert fits_a_phone(page)
            assert broken_words(page) == []

            page.get_by_label("text").fill("好好好")
            expect(answer).to_be_empty()
            page.get_by_role("button").click()
            expect(answer).to_have_text("No answer")
            expect(page.locator("#warnings")).to_contain_text("cannot read")
            predict_in(page, "   ")
            expect(problem).to_have_text("Type a text first.")
        predict_in(page, "good")
        expect(problem).to_contain_text("autoseq has stopped")
        expect(answer).to_be_empty()


def test_the_page_drops_a_late_answer_to_an_earlier_text(model, browser):
    with serving(model) as client, browser.new_page() as page:
        held = []
        page.goto(client.address)
        page.route("**/predict", lambda route: held.append(route), times=1)
        with page.expect_request("**/predict"):
            predict_in(page, TEXTS[0])
        predict_in(page, TEXTS[1])
        expect(page.locator("#answer")).to_have_text(LONG_NAME)
        expect(page.locator("#reasons")).not_to_be_empty()
        held[0].continue_()
        page.evaluate("fetch('health')")
        expect(page.locator("#answer")).to_have_text(LONG_NAME)


def test_the_page_doubts_a_strange_text_and_follows_a_change_of_model(model, encoder, browser):
    several = encoder().fit(TEXTS, [[label, "film"] for label in LABELS])
    with browser.new_page() as page:
        with serving(several) as client:
            page.goto(client.address)
            predict_in(page, TEXTS[0])
            expect(page.locator("#answer")).to_have_text("film; good")
            expect(page.locator("#sureness")).not_to_contain_text("sure")
            expect(page.locator("#reasons")).to_contain_text("has the label film; good.")
        with serving_model(model._model, "127.0.0.1", int(client.address.rpartition(":")[2])):
            predict_in(page, TEXTS[1])
            expect(page.locator("#answer")).to_have_text(LONG_NAME)
            expect(page.locator("#reasons")).to_contain_text("The words that decided: bad")
            predict_in(page, STRANGE)
            expect(page.locator("#answer")).to_have_text("Not sure")
            expect(page.locator("#classes")).to_be_empty()


@pytest.mark.parametrize("shows_texts", [False, True])
def test_an_explanation_quotes_a_labelled_text_only_if_asked_to(model, shows_texts):
    with serving_model(model._model, "127.0.0.1", 0, shows_texts=shows_texts) as server:
        client = Client(server.address)
        found = client.post("/explain", json={"text": TEXTS[1]}).json()
        assert client.post("/explain", json={"text": "bad " * 2000}).status_code == 422
    assert found["similar_label"] == LONG_NAME
    # The tiny encoder cannot tell two texts of the same words apart.
    assert found["similar_text"] in (TEXTS[1::2] if shows_texts else [None])


@pytest.fixture
def slow_trials(monkeypatch):
    """Each of an explanation's trials takes a turn of its own, and a while. Gives those read."""
    read, predict = [], Model.predict_quietly

    def slowly(self, texts, *arguments):
        read.extend(text for (text,) in texts)
        time.sleep(0.1)
        return predict(self, texts, *arguments)

    monkeypatch.setattr(Model, "predict_quietly", slowly)
    monkeypatch.setattr(shared_model, "TURN_CHARACTERS", 1)
    return read


def test_a_prediction_overtakes_an_explanation_which_stops_once_unwanted(model, slow_trials):
    words = " ".join(f"bad {number}" for number in range(30))
    impatient = CONNECTION | {"timeout": 0.5}
    with serving(model) as client, pytest.raises(httpx.ReadTimeout):
        httpx.post(f"{client.address}/explain", json={"text": words}, **impatient)
    assert len(slow_trials) < 20
    slow_trials.clear()
    with serving(model) as client, ThreadPoolExecutor(1) as thread:
        explained = thread.submit(client.post, "/explain", json={"text": words[:50]})
        wait_until(lambda: len(slow_trials) > 1)
        client.post("/predict", json={"text": "good"})
        assert explained.result().status_code == 200
    assert slow_trials.index("good") < len(slow_trials) - 2


def test_the_page_says_why_it_has_no_reasons(model, browser, slow_trials, monkeypatch):
    monkeypatch.setattr(shared_model, "EXPLAINING_SECONDS", 0)
    with serving(model) as client, browser.new_page() as page:
        page.goto(client.address)
        for text, cause in (TEXTS[1], "took too long"), (f"{TEXTS[1]} " * 500, "5,000 characters"):
            predict_in(page, text)
            expect(page.locator("#reasons")).to_contain_text(cause)
            expect(page.locator("#answer")).to_have_text(LONG_NAME)


def test_a_port_in_use_is_named(cli, saved):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, _, err = cli("serve", saved, "--port", taken.getsockname()[1])
    assert (code, "Choose another --port" in err) == (2, True)
