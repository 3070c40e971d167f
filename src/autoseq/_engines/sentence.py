"""A small BERT sentence encoder. It knows topics and intents better than T5's states do."""

from collections.abc import Sequence

import numpy as np

from autoseq._bert.network import Bert, load_bert, load_tokenizer
from autoseq._core.batching import batches_by_length
from autoseq._core.hardware import Hardware
from autoseq._core.hub import opening
from autoseq._data.examples import Text
from autoseq._text.sentences import SentenceTokenizer


class SentenceEncoder:
    def __init__(self, network: Bert, tokenizer: SentenceTokenizer) -> None:
        self.network, self.tokenizer = network, tokenizer

    def embed(self, texts: Sequence[Text]) -> np.ndarray:
        """[rows, width]: the mean of BERT's last states."""
        network, rows = self.network, self.tokenizer.tokens(texts)
        result = np.empty((len(rows), network.width), dtype=np.float32)
        lengths = [len(row) for row in rows]
        for batch in batches_by_length(lengths, network.hardware.batch_tokens, len(rows)):
            states, packing = network.encode([rows[index] for index in batch])
            result[batch] = packing.row_means(states).numpy(force=True)
        return result


def load_sentence_encoder(name: str, hardware: Hardware) -> SentenceEncoder:
    with opening(name):
        network = load_bert(name, "bert", hardware)
        return SentenceEncoder(network, SentenceTokenizer(load_tokenizer(name)))
