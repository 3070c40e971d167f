"""Rows a second for the default, beside SetFit and the quickest small peer.

Usage: throughput.py DATA WORK_FOLDER

All of them answer the same test rows in one process, with no cached feature. OMP_NUM_THREADS sets
the threads, and a run on several needs idle cores.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from harness import PEER_RUNS, Result, measure, print_markdown, rows_a_second

TASKS = "sms_spam", "subj", "counterfactual", "cr", "scicite", "csabstruct"
TIMED_ROWS, POOL_ROWS, TEST_ROWS = 200, 1000, 500
SMALL_PEER, SMALL_PEER_BATCH = "Xenova/all-MiniLM-L6-v2", 32
TITLES = {"auto": "`auto`", "no_pool": "With no pool", "minilm": "8-bit MiniLM"}


def small_peer(texts: list[str], labels: list[Any]) -> Callable[[list[str]], Any]:
    """Logistic regression on the published 8-bit export, in batches of like length."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from tokenizers import Tokenizer

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", 0))
    graph = hf_hub_download(SMALL_PEER, "onnx/model_quantized.onnx")
    session = onnxruntime.InferenceSession(graph, options)
    tokenizer = Tokenizer.from_file(hf_hub_download(SMALL_PEER, "tokenizer.json"))
    tokenizer.enable_padding()
    tokenizer.enable_truncation(256)

    def embed(rows: list[str]) -> np.ndarray:
        order, vectors = np.argsort(list(map(len, rows))), np.zeros((len(rows), 384))
        for start in range(0, len(rows), SMALL_PEER_BATCH):
            batch = order[start : start + SMALL_PEER_BATCH]
            encodings = tokenizer.encode_batch([rows[row] for row in batch])
            ids, mask = (
                np.array([getattr(e, a) for e in encodings]) for a in ("ids", "attention_mask")
            )
            inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
            vectors[batch] = (session.run(None, inputs)[0] * mask[..., None]).sum(1)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    head = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    head.fit(embed(texts), labels)
    return lambda rows: head.predict(embed(rows))


def small_peer_scores(folder: Path) -> Result:
    from sklearn.metrics import f1_score

    from samples import SEEDS, load_split

    scores = []
    for split in (load_split(folder, seed, 16, TEST_ROWS) for seed in SEEDS):
        predict = small_peer([text for (text,) in split.train.texts], split.train.labels)
        answers = predict([text for (text,) in split.test.texts])
        scores.append(f1_score(split.test.labels, answers, average="macro"))
    return {"macro_f1": scores}


def speeds(folders: list[Path]) -> Result:
    from setfit import SetFitModel

    from autoseq import AutoSeqClassifier
    from autoseq._bench.peers import SENTENCE_MODEL
    from samples import load_split

    found, cache = {}, os.environ.get("AUTOSEQ_CACHE", "")
    setfit = SetFitModel.from_pretrained(SENTENCE_MODEL, device="cpu")
    for folder in folders:
        os.environ["AUTOSEQ_CACHE"] = cache
        split = load_split(folder, 13, 16, TIMED_ROWS)
        train, labels = [text for (text,) in split.train.texts], split.train.labels
        ours = AutoSeqClassifier(random_state=13).fit(train, labels, pool=split.pool[:POOL_ROWS])
        alone = AutoSeqClassifier(random_state=13).fit(train, labels)
        # Only SetFit's head is fitted, since tuning does not change its speed.
        setfit.fit(train, labels, num_epochs=1)
        os.environ["AUTOSEQ_CACHE"] = "off"
        models = {
            "setfit": setfit.predict_proba,
            "auto": ours.predict_proba,
            "no_pool": alone.predict_proba,
            "minilm": small_peer(train, labels),
        }
        texts = [text for (text,) in split.test.texts]
        found[folder.name] = {name: rows_a_second(run, texts) for name, run in models.items()}
    return {"rows_a_second": found}


def main(data: Path, work: Path) -> None:
    name = f"threads-{os.environ.get('OMP_NUM_THREADS', 'all')}"
    found = measure(work, name, speeds, [data / task for task in TASKS])["rows_a_second"]
    table, figures = [["Task", "SetFit, rows a second", *TITLES.values(), "Its macro-F1"]], {}
    for task, speed in found.items():
        peer = measure(PEER_RUNS, f"{task}-minilm-int8", small_peer_scores, data / task)
        ratios = [speed[name] / speed["setfit"] for name in TITLES]
        figures[task] = [speed["setfit"], *ratios, 100 * mean(peer["macro_f1"])]
    figures["Mean"] = np.mean(list(figures.values()), 0).tolist()
    for task, (setfit, *ratios, score) in figures.items():
        table.append([task, f"{setfit:.1f}", *(f"{r:.1f}x" for r in ratios), f"{score:.1f}"])
    print_markdown(table)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
