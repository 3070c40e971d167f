"""A text model made with autoseq. It needs this folder and the libraries in requirements.txt.

from predict import predict
predict(["Where is my card?", None])  # [(label, confidence), (None, None)]
"""

import html
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # onnxruntime reads it as it is imported
import onnxruntime

FOLDER = Path(__file__).resolve().parent
CHUNK_ROWS, BATCH_TOKENS = 1024, 512
STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
SENTENCE_END = re.compile(r"(?<=[.!?\u061f\u0964])\s+|(?<=[\u3002\uff01\uff1f])|\s*\n\s*")
IS_HTML = re.compile(r"</(?:a|b|body|div|font|html|i|li|p|span|strong|td)>|<br\s*/>|\S<br>", re.I)
UNSEEN = re.compile(r"<(head|script|style)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)", re.I | re.S)
INLINE_TAG = re.compile(r"</?(?:a|b|code|em|font|i|span|strong|sub|sup|u)\b[^<>]*>", re.I)

# A row's texts: one, or the two of a pair.
Row = tuple[str, ...]


def predict(texts: Iterable[Any]) -> list[tuple[Any, float | None]]:
    """A (label, confidence) for each text, and (None, None) for a null or an unreadable one.

    Where the model takes several fields, each text is a list of them. With several labels a row,
    the label is a list. A regressor gives (number, None).
    """
    if isinstance(texts, str):
        raise TypeError("predict takes a list of texts, as in predict([text]).")
    rows, answers = [_row(text) for text in texts], []
    for start in range(0, len(rows), CHUNK_ROWS):
        pieces = [_pieces(row) if row else [] for row in rows[start : start + CHUNK_ROWS]]
        features = _features([piece for of_row in pieces for piece in of_row])
        ends = np.cumsum([len(of_row) for of_row in pieces])
        for of_row, end in zip(pieces, ends, strict=True):
            found = {name: array[end - len(of_row) : end] for name, array in features.items()}
            answers.append(_answer(_logits(of_row, found)) if of_row else (None, None))
    return answers


class Encoder:
    def __init__(self, name: str, settings: dict[str, Any]) -> None:
        self.settings, self.most = settings, settings["max_tokens"]
        self.tokenizer = Tokenizer.from_file(str(FOLDER / f"{name}.tokenizer.json"))
        self.tokenizer.encode_special_tokens = True  # a text's own "[SEP]" stays text
        options = onnxruntime.SessionOptions()
        if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
            options.intra_op_num_threads = int(threads)
        # Fusing operators would round differently from the model that this was checked against.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self.graph = onnxruntime.InferenceSession(
            str(FOLDER / f"{name}.onnx"), options, ["CPUExecutionProvider"]
        )

    def encode(self, row: Row) -> tuple[str, Any]:
        fields = [" ".join(f.split()).translate(STRAIGHT_QUOTES)[: 24 * self.most] for f in row]
        prompt, encode = self.settings["prompt"], self.tokenizer.encode
        shares_room = len(fields) > 1 and self.settings["shares_room"]
        if shares_room and encode(prompt + " ".join(fields)).overflowing:
            offsets = [encode(field, add_special_tokens=False).offsets for field in fields]
            room, limit = self.most - len(encode(prompt).ids), self.most
            while limit > 1 and sum(min(limit, len(spans)) for spans in offsets) > room:
                limit -= 1
            ends = [spans[limit - 1][1] if len(spans) >= limit else None for spans in offsets]
            fields = [field[:end] for field, end in zip(fields, ends, strict=True)]
        text = prompt + " ".join(filter(None, fields))
        return text, encode(text)

    def can_read(self, row: Row) -> bool:
        """Whether its vocabulary spells at least half of the characters."""
        text, encoding = self.encode(row)
        unknown = [self.tokenizer.token_to_id(token) for token in ("[UNK]", "<unk>")]
        spans = zip(encoding.ids, encoding.offsets, strict=True)
        lost = "".join(text[start:end] for token, (start, end) in spans if token in unknown)
        read = text[: max((end for _, end in encoding.offsets), default=0)]
        return 2 * len(lost.replace(" ", "")) <= len(read.replace(" ", ""))

    def read(self, rows: list[Row]) -> dict[str, np.ndarray]:
        """Rows of one length run together, so that a row's answer is the same in any batch."""
        tokens, by_length = [self.encode(row)[1].ids for row in rows], defaultdict(list)
        for index, ids in enumerate(tokens):
            by_length[len(ids)].append(index)
        by_length.pop(0, None)
        found = {n: np.zeros((len(rows), w), "f") for n, w in self.settings["features"].items()}
        for length, indices in by_length.items():
            for start in range(0, len(indices), step := max(1, BATCH_TOKENS // length)):
                batch = indices[start : start + step]
                values = np.array([tokens[i] for i in batch]), np.ones((len(batch), length), bool)
                inputs = {i.name: v for i, v in zip(self.graph.get_inputs(), values, strict=False)}
                for name, means in zip(found, self.graph.run(None, inputs), strict=True):
                    found[name][batch] = _unit(means)
        return found


@cache
def _model() -> dict[str, Any]:
    model = json.loads((FOLDER / "model.json").read_bytes())
    encoders = {name: Encoder(name, settings) for name, settings in model["encoders"].items()}
    with np.load(FOLDER / "arrays.npz", allow_pickle=False) as arrays:
        return model | {"encoders": encoders, "arrays": dict(arrays)}


def _row(text: Any) -> Row | None:
    values = list(text) if isinstance(text, list | tuple | np.ndarray) else [text]
    fields = [_words(value) for value in values if not _is_null(value)]
    if _model()["joined"]:
        return ("\n".join(field for field in fields if field.strip()),) if fields else None
    if fields and len(values) != len(_model()["fields"]):
        raise ValueError(f"Each row needs these texts: {_model()['fields']}.")
    return tuple(fields) if len(fields) == len(values) else None


def _is_null(value: Any) -> bool:
    return not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT")


def _words(value: Any) -> str:
    text = str(value).encode(errors="replace").decode()
    if not IS_HTML.search(text):
        text = re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text)
    if not IS_HTML.search(text):
        return text
    text = INLINE_TAG.sub("", UNSEEN.sub("", text)).replace("\n", " ")
    lines = (
        " ".join(html.unescape(part).split()) for part in re.split(r"<[/!a-zA-Z][^<>]*>", text)
    )
    return "\n".join(filter(None, lines))


def _pieces(row: Row) -> list[Row]:
    """A long text is read in pieces of about the training texts' size. Unreadable ones go."""
    sizes, encoders, pieces = _model()["splitter"], list(_model()["encoders"].values()), [row]
    if sizes and _size(row[0]) > sizes["whole_bytes"]:
        text, parts = _first_bytes(row[0], sizes["most_bytes"]), list[str]()
        size = max(sizes["piece_bytes"], _size(text) // sizes["most_pieces"])
        size = min(sizes["whole_bytes"], size)
        for sentence in _sentences(text, size):
            if parts and _size(parts[-1]) + _size(sentence) < size:
                parts[-1] += f" {sentence}"
            else:
                parts.append(sentence)
        pieces = [(part,) for part in parts or [""]]
    for _ in range(3 if sizes and sizes["halves"] else 0):
        too_long = [any(e.encode(piece)[1].overflowing for e in encoders) for piece in pieces]
        if not any(too_long):
            break
        halves = [_halves(p[0]) if cut else p for p, cut in zip(pieces, too_long, strict=True)]
        pieces = [(half,) for of_piece in halves for half in of_piece]
    return list(filter(encoders[0].can_read, pieces))


def _features(rows: list[Row]) -> dict[str, np.ndarray]:
    model, found = _model(), dict[str, np.ndarray]()
    for name, encoder in model["encoders"].items():
        found |= {f"{name}.{feature}": array for feature, array in encoder.read(rows).items()}
        if f"{name}.cosine" in model["heads"] or f"{name}.difference" in model["heads"]:
            first, second = (encoder.read([(r[i],) for r in rows])["sentence"] for i in (0, 1))
            found[f"{name}.cosine"] = (first * second).sum(1, keepdims=True)
            found[f"{name}.difference"] = np.abs(first - second)
    return found


def _logits(pieces: list[Row], features: dict[str, np.ndarray]) -> np.ndarray:
    """Of a long text's pieces, those decide that are like the training rows and take a side."""
    model, arrays = _model(), _model()["arrays"]
    logits = arrays["bias"] + sum(features[head] @ arrays[head].T for head in model["heads"])
    weights = np.array([max(1, _size(piece[0])) for piece in pieces], float)
    if len(pieces) > 1 and (rule := model["relevance"]):
        nearness = _unit(features[rule["feature"]] - arrays["origin"]) @ arrays["examples"].T
        nearness = np.sort(nearness)[:, -rule["neighbours"] :].mean(1)
        relevance = np.exp(rule["sharpness"] * (nearness - nearness.max()))
        weights *= np.where(relevance >= rule["least"], relevance, 0)
    mean = np.average(logits, 0, weights)
    if len(pieces) > 1 and model["task"]["kind"] == "single-label":
        decisive = np.average(logits, 0, weights * _lead(logits) ** model["decisiveness_power"])
        mean = decisive * min(1, _lead(mean) / _lead(decisive))
    return arrays["log_prior"] + mean


def _answer(logits: np.ndarray) -> tuple[Any, float | None]:
    task = _model()["task"]
    if task["kind"] == "multi-label":
        chances = (1 + np.tanh(logits / 2)) / 2
        chosen = chances >= task["thresholds"]
        chosen[chances.argmax()] |= task["at_least_one"] and not chosen.any()
        labels = [task["classes"][index] for index in np.flatnonzero(chosen)]
        return labels, round(float(np.where(chosen, chances, 1 - chances).prod()), 6)
    chances = np.exp(logits - logits.max())
    chances /= chances.sum()
    if task["kind"] == "regression":
        return task["low"] + (task["high"] - task["low"]) * float(chances[1]), None
    return task["classes"][chances.argmax()], round(float(chances.max()), 6)


def _sentences(text: str, most_bytes: int) -> Iterator[str]:
    for sentence in map(str.strip, SENTENCE_END.split(text)):
        while _size(sentence) > most_bytes:
            start = _first_bytes(sentence, most_bytes)
            yield (start := start.rpartition(" ")[0] or start)
            sentence = sentence[len(start) :].lstrip()
        if sentence:
            yield sentence


def _halves(text: str) -> Row:
    space = text.rfind(" ", len(text) // 4, len(text) // 2 + 1)
    cut = space if space > 0 else len(text) // 2
    return tuple(filter(None, (text[:cut].strip(), text[cut:].strip()))) or (text,)


def _lead(logits: np.ndarray) -> Any:
    return np.maximum(logits.max(-1) - logits.mean(-1), 1e-6)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def _size(text: str) -> int:
    return len(text.encode())


def _first_bytes(text: str, count: int) -> str:
    return text[:count].encode()[:count].decode(errors="ignore")
