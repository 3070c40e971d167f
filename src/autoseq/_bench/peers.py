"""What people would use instead of autoseq, with the settings that their makers recommend."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from autoseq._bench.splits import Rows
from autoseq._core.errors import AutoSeqError

SENTENCE_MODEL = "sentence-transformers/all-mpnet-base-v2"
PAIR_ITERATIONS = 10

# Texts to probabilities, with the columns in the order of the sorted labels.
Predictor = Callable[[Sequence[tuple[str, ...]]], np.ndarray]


def fit_setfit(train: Rows, seed: int, device: str | None) -> Predictor:
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    from autoseq._backbones.pytorch.hardware import choose_hardware, plain_product
    from autoseq._bench.unpadding import skipping_padding

    model = SetFitModel.from_pretrained(SENTENCE_MODEL, device=device)
    separator = f" {model.model_body.tokenizer.sep_token} "
    targets = np.unique(train.labels, return_inverse=True)[1].tolist()
    dataset = Dataset.from_dict({"text": _joined(train.texts, separator), "label": targets})
    network = model.model_body[0].auto_model
    # The peer gets our matrix product too, unless that would round it to bf16.
    kernel = choose_hardware("cpu").kernel if network.device.type == "cpu" else plain_product
    with tempfile.TemporaryDirectory() as scratch, skipping_padding(network, kernel):
        arguments = TrainingArguments(
            output_dir=scratch,
            num_iterations=PAIR_ITERATIONS,
            seed=seed,
            save_strategy="no",
            report_to="none",
            show_progress_bar=False,
        )
        Trainer(model=model, args=arguments, train_dataset=dataset).train()
    return lambda texts: np.asarray(model.predict_proba(_joined(texts, separator), as_numpy=True))


def fit_embeddings(train: Rows, seed: int, device: str | None) -> Predictor:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(SENTENCE_MODEL, device=device)

    def embed(texts: Sequence[tuple[str, ...]]) -> Any:
        return model.encode(_joined(texts, f" {model.tokenizer.sep_token} "))

    head = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000, random_state=seed))
    head.fit(embed(train.texts), train.labels)
    return lambda texts: np.asarray(head.predict_proba(embed(texts)))


def fit_tfidf(train: Rows, seed: int, device: str | None) -> Predictor:
    model = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        LogisticRegression(C=10, max_iter=1000, random_state=seed),
    )
    model.fit(_joined(train.texts, " "), train.labels)
    return lambda texts: np.asarray(model.predict_proba(_joined(texts, " ")))


def _joined(texts: Sequence[tuple[str, ...]], separator: str) -> list[str]:
    return [separator.join(row) for row in texts]


@dataclass(frozen=True)
class Peer:
    fit: Callable[[Rows, int, str | None], Predictor]
    options: dict[str, Any]
    library: str

    def import_library(self) -> None:
        """Done before the clock starts."""
        try:
            import_module(self.library)
        except ImportError as error:
            raise AutoSeqError(
                f"This peer needs {self.library}. In the checkout, run: pip install '.[bench]'"
            ) from error


PEERS = {
    "setfit": Peer(
        fit_setfit, {"model": SENTENCE_MODEL, "pair_iterations": PAIR_ITERATIONS}, "setfit"
    ),
    "embeddings": Peer(fit_embeddings, {"model": SENTENCE_MODEL}, "sentence_transformers"),
    "tfidf": Peer(fit_tfidf, {}, "sklearn"),
}
