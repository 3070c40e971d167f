"""What people would use instead of autoseq, with the settings that their makers recommend."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from autoseq._bench.splits import Rows
from autoseq._core.extras import require_extra

SENTENCE_MODEL = "sentence-transformers/all-mpnet-base-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PAIR_ITERATIONS = 10

# Texts to probabilities, with the columns in the order of the sorted labels.
Predictor = Callable[[Sequence[tuple[str, ...]]], np.ndarray]


def fit_setfit(train: Rows, seed: int, device: str | None) -> Predictor:
    targets = np.unique(train.labels, return_inverse=True)[1].tolist()
    return tuned_setfit(train.texts, targets, seed, device)


def tuned_setfit(
    texts: Sequence[tuple[str, ...]], targets: list[Any], seed: int, device: str | None
) -> Predictor:
    """A target is a class's index or, with several labels a row, a list of zeros and ones."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments
    from transformers import ProgressCallback

    from autoseq._backbones.pytorch.hardware import choose_hardware, plain_product
    from autoseq._bench.unpadding import skipping_padding

    strategy = "one-vs-rest" if isinstance(targets[0], list) else None
    with _no_progress_bars():
        model = SetFitModel.from_pretrained(
            SENTENCE_MODEL, device=device, multi_target_strategy=strategy
        )
    separator = f" {model.model_body.tokenizer.sep_token} "
    dataset = Dataset.from_dict({"text": _joined(texts, separator), "label": targets})
    network = model.model_body[0].auto_model
    # The peer gets our matrix product too, unless that would round it to bf16.
    kernel = choose_hardware("cpu").kernel if network.device.type == "cpu" else plain_product
    with (
        tempfile.TemporaryDirectory() as scratch,
        skipping_padding(network, kernel),
        _no_progress_bars(),
    ):
        arguments = TrainingArguments(
            output_dir=scratch,
            num_iterations=PAIR_ITERATIONS,
            seed=seed,
            save_strategy="no",
            report_to="none",
            show_progress_bar=False,
        )
        trainer = Trainer(model=model, args=arguments, train_dataset=dataset)
        trainer.remove_callback(ProgressCallback)  # which `show_progress_bar` does not reach
        trainer.train()

    def predict(texts: Sequence[tuple[str, ...]]) -> np.ndarray:
        rows = _joined(texts, separator)
        return np.asarray(model.predict_proba(rows, as_numpy=True, show_progress_bar=False))

    return predict


def fit_embeddings(name: str, train: Rows, seed: int, device: str | None) -> Predictor:
    from sentence_transformers import SentenceTransformer

    from autoseq._backbones.pytorch.quiet import quiet_transformers

    with quiet_transformers():
        model = SentenceTransformer(name, device=device)

    def embed(texts: Sequence[tuple[str, ...]]) -> Any:
        rows = _joined(texts, f" {model.tokenizer.sep_token} ")
        return model.encode(rows, show_progress_bar=False)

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


@contextmanager
def _no_progress_bars() -> Iterator[None]:
    import datasets

    from autoseq._backbones.pytorch.quiet import quiet_transformers

    were_shown = not datasets.are_progress_bars_disabled()
    datasets.disable_progress_bars()
    try:
        with quiet_transformers():
            yield
    finally:
        if were_shown:
            datasets.enable_progress_bars()


@dataclass(frozen=True)
class Peer:
    fit: Callable[[Rows, int, str | None], Predictor]
    options: dict[str, Any]
    library: str
    # The extra that brings the library, if a plain install lacks it.
    extra: str | None = None

    def import_library(self) -> None:
        """Done before the clock starts."""
        if self.extra:
            require_extra("This peer", self.extra)
        import_module(self.library)


def _head_on(name: str) -> Peer:
    return Peer(partial(fit_embeddings, name), {"model": name}, "sentence_transformers", "train")


PEERS = {
    "setfit": Peer(
        fit_setfit, {"model": SENTENCE_MODEL, "pair_iterations": PAIR_ITERATIONS}, "setfit", "bench"
    ),
    "embeddings": _head_on(SENTENCE_MODEL),
    "embeddings-multilingual": _head_on(MULTILINGUAL_MODEL),
    "tfidf": Peer(fit_tfidf, {}, "sklearn"),
}
