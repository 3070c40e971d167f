"""How the labelling page comes by its models: a first download, a hub that is down, and a Fill."""

import hashlib
import os
import re
import subprocess
import sys
import threading
from collections import OrderedDict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from autoseq import load
from autoseq._backbones.t5 import published
from autoseq._training.settings import Settings
from labelling import give, labelling
from pages import Client, wait_until
from tiny import may_guess, rows_of, save_checkpoint

pytestmark = may_guess
TEXTS, LABELS = rows_of(["good", "bad"], 10)
# More than the hub's client reads at a time.
FIRST_BYTES = 11 * 2**20


class Hub(BaseHTTPRequestHandler):
    """Serves one checkpoint. The end of its weights waits for `server.may_finish`."""

    def do_HEAD(self):
        file = self.server.folder / self.path.rpartition("/")[2]
        if self.server.is_down:
            self.send_error(403)
            return b""
        content = file.read_bytes() if "/resolve/" in self.path and file.is_file() else b""
        self.send_response(200 if content else 404)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", len(content))
        if not content:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.end_headers()
        return content

    def do_GET(self):
        content = self.do_HEAD()
        self.wfile.write(content[:FIRST_BYTES])
        if content[FIRST_BYTES:]:
            self.server.may_finish.wait()
            self.wfile.write(content[FIRST_BYTES:])

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder = tmp_path / "t5"
        save_checkpoint(server.folder, "flan", vocabulary=50_000)
        server.is_down, server.may_finish = True, threading.Event()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.may_finish.set()
        server.shutdown()


def test_a_hub_that_is_down_and_then_a_first_download(hub, table, sentence_model, tmp_path):
    path = table("t.csv", text=TEXTS, label=[*LABELS[:6], *[""] * 14])
    command = [sys.executable, "-m", "autoseq", "label", path, "-o", tmp_path / "out.csv"]
    command += ["--port", "0", "--model", "tiny/t5", "--sentence-model", sentence_model]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment |= {
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_HOME": str(tmp_path / "hub"),
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "NO_PROXY": "127.0.0.1",
    }

    def state_where(condition):
        def fitting_state():
            state = client.get("/api/next").json()
            return condition(state) and state

        return wait_until(fitting_state, pause=0.2, seconds=120)

    def fill():
        client.post("/api/fill", json={})
        return state_where(lambda state: state["filling"]["status"] != "running")["filling"]

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            client = Client(re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0])
            state = state_where(lambda state: state["problem"] and state["row"]["guess"])
            assert "Only the small model is learning" in state["problem"]
            assert "Cannot load the checkpoint 'tiny/t5'" in fill()["lines"][0]

            hub.is_down = False
            client.post("/api/fill", json={})
            state = state_where(lambda state: state["filling"]["share"])
            assert re.fullmatch(r"10 of 1\d MB", state["filling"]["count"])
            hub.may_finish.set()
            assert fill()["status"] == "done"
            state_where(lambda state: not state["problem"])
        finally:
            server.kill()


def test_a_fill_waits_for_the_one_load_of_a_model(table, checkpoint, tmp_path, monkeypatch):
    loads, may_load, built_once = [], threading.Event(), published.built_once

    def slow_load(*arguments):
        loads.append(arguments)
        may_load.wait()
        return built_once(*arguments)

    monkeypatch.setattr(published, "built_once", slow_load)
    monkeypatch.setattr("autoseq._backbones.frozen._NETWORKS", OrderedDict())
    with labelling(table("t.csv", text=TEXTS), settings=Settings(model=checkpoint)) as opened:
        session = opened.session
        give(session, TEXTS[0], "good")
        session.label((TEXTS[1],), (), None, "bda")
        wait_until(lambda: loads)
        session.undo(len(session.steps))
        for text, label in zip(TEXTS[1:6], LABELS[1:6], strict=True):
            give(session, text, label)
        opened.filler.start()
        assert opened.filler.state.headline == "Waiting for the model"
        may_load.set()
        wait_until(lambda: opened.filler.state.status == "done")
    assert len(loads) == len({identity for identity, _ in loads})
    assert list(load(tmp_path / "model").classes_) == ["bad", "good"]
