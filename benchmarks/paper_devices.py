"""Time training and prediction on each device, with a seeded random network of t5-base's shape.

    python benchmarks/paper_devices.py cuda cpu > benchmarks/results/devices/NAME.json

It downloads nothing. The network has learnt nothing, so only the times have a meaning.
"""

import json
import random
import sys
import tempfile
import time
import warnings
from typing import Any

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast, T5Config, T5ForConditionalGeneration

from autoseq import AutoSeqClassifier
from autoseq._bench.results import environment

WORDS = [f"w{number}" for number in range(32_000)]
ROWS_A_CLASS, PREDICTED_ROWS, WORDS_A_ROW = 16, 2000, 30
PHRASES = {"w1": "w1 w2 w3", "w4": "w4 w5 w6"}
# Both train for 64 steps: `manual` as AutoSeq does after its search, and `finetune` every weight.
METHODS = {"manual": {"phrases": PHRASES}, "finetune": {}}


def save_random_t5_base(folder: str) -> None:
    controls, sentinels = ["<pad>", "</s>", "<unk>"], ["<extra_id_1>", "<extra_id_0>"]
    letters = [chr(code) for code in range(33, 127)]
    pieces = [*controls, "▁", *letters, *(f"▁{word}" for word in WORDS), *sentinels]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=2))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    tokenizer.add_special_tokens(controls + sentinels)
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    torch.manual_seed(0)
    shape = T5Config(d_model=768, d_ff=3072, num_layers=12, num_heads=12, decoder_start_token_id=0)
    T5ForConditionalGeneration(shape).save_pretrained(folder)


def random_texts(count: int, seed: int) -> list[str]:
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS, k=WORDS_A_ROW)) for _ in range(count)]


def times(folder: str, method: str, device: str) -> dict[str, Any]:
    labels = list(PHRASES) * ROWS_A_CLASS
    texts, unlabelled = random_texts(len(labels), 0), random_texts(PREDICTED_ROWS, 1)
    options = {"method": method, "model": folder, "device": device, **METHODS[method]}
    if method == "manual":
        options["template"] = "{text} [MASK]"
    AutoSeqClassifier(preset="fast", **options).fit(texts, labels)  # starts the device's libraries
    started = time.perf_counter()
    model = AutoSeqClassifier(**options).fit(texts, labels)
    fitted = time.perf_counter()
    model.predict_proba(unlabelled)
    return {
        "method": method,
        "device": device,
        "fit_seconds": round(fitted - started, 2),
        "rows_per_second": round(PREDICTED_ROWS / (time.perf_counter() - fitted), 1),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as checkpoint:
        save_random_t5_base(checkpoint)
        runs = [times(checkpoint, method, device) for device in sys.argv[1:] for method in METHODS]
    print(json.dumps({"runs": runs, "environment": environment()}, indent=1))
