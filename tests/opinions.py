"""A table that a tiny model gets partly right, and a mock chat server on this machine."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd

CLASSES = np.array(["Cat food", "Dog toys", "Films"])
LABELLED = 60


def tickets(rows=360, seed=0):
    """Half the texts hold their class's word. The first rows have a `label`, and all a `truth`."""
    dice, truth = np.random.default_rng(seed), np.arange(rows) % 3
    fillers, texts = ["good", "bad", "enough", "red", "blue", "it", "was", "the"], []
    for label in truth:
        word = ["cat", "dog", "film"][label if dice.random() < 0.5 else dice.integers(3)]
        texts.append(" ".join(dice.permutation([word, word, *dice.choice(fillers, 7)])))
    names = CLASSES[truth]
    labels = np.where(np.arange(rows) < LABELLED, names, None)
    return pd.DataFrame({"text": texts, "label": labels}), names


def noisy(truth, accuracy, seed=1):
    dice, codes = np.random.default_rng(seed), np.searchsorted(CLASSES, truth)
    wrong = (codes + dice.integers(1, 3, len(codes))) % 3
    return CLASSES[np.where(dice.random(len(codes)) < accuracy, codes, wrong)]


def completion(content, finish_reason="stop"):
    message = {"role": "assistant", "content": content}
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 0,
        "model": "mock",
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 10},
    }


class ChatServer(ThreadingHTTPServer):
    """`reply(text, request)` gives an answer, or a status, a body and perhaps headers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply, self.requests, self.keys = lambda text, request: "", [], set()
        self.host = f"127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def texts(self):
        return [asked_text(request) for request in self.requests]

    def handle_error(self, *_):
        """A client that has timed out is gone by the time that its answer is written."""

    def close(self):
        self.shutdown()
        self.server_close()


def asked_text(request):
    return json.loads(request["messages"][-1]["content"])["text"]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.keys.add(self.headers["Authorization"])
        reply = self.server.reply(asked_text(request), request)
        if self.path != "/v1/chat/completions":
            reply = 404, {"error": {"message": "no such path"}}
        status, body, *headers = (200, completion(reply)) if isinstance(reply, str) else reply
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        kind = "text/html" if isinstance(body, str) else "application/json"
        usual = {"Content-Type": kind, "Content-Length": len(data), "Retry-After-Ms": 1}
        for name, value in (usual | dict(*headers)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
