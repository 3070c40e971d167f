"""A T5 as releases up to 0.5 exported it, with its phrases built into the decoder."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from autoseq._backbones.onnx import BATCH_TOKENS, Exported, padded
from autoseq._backbones.prompts import load_prompt, prompt_coverage
from autoseq._core.batching import batches_by_length
from autoseq._core.progress import ProgressCallback
from autoseq._data.examples import Text
from autoseq._model.backbone import (
    Coverage,
    Features,
    Files,
    PhraseQuery,
    empty_features,
    unit_length,
)

ENCODER, DECODER = "encoder.onnx", "decoder.onnx"
# Decoder positions in one call. Each has logits over the whole vocabulary.
BATCH_NODES = 1024
# Attention among the nodes is quadratic, so the phrases of many classes are scored in groups.
GROUP_CLASSES = 64

# The encoder's "states", and which of them are "present".
Encoded = dict[str, np.ndarray]


class ExportedT5(Exported):
    kind = "t5-onnx"

    def __init__(self, files: Files, settings: dict[str, Any]) -> None:
        super().__init__(files, settings)
        self.prompt, _ = load_prompt(files, settings)
        self._encoder, self._decoder = self.open_graph(ENCODER), self.open_graph(DECODER)
        # For each class, the prefix tree's nodes that its score needs decoded.
        self._nodes: list[list[int]] = settings["nodes"]
        width, self.max_tokens = self._encoder.get_outputs()[1].shape[-1], self.prompt.max_tokens
        self.widths = {
            name: len(self._nodes) if name == "phrases" else width for name in settings["features"]
        }

    def coverage(self, texts: Sequence[Text]) -> list[Coverage]:
        return prompt_coverage(self.prompt, texts)

    def read(self, texts: Sequence[Text], advance: ProgressCallback) -> Features:
        features = empty_features(self.widths, len(texts))
        for batch, encoded, means in self._encoded(texts, advance):
            if "phrases" in features:
                scores, first_states = self._decode_all(encoded)
            else:
                scores, first_states = self._decode(encoded, [[0]] * len(batch))
            found = {
                "phrases": scores,
                "decoder": unit_length(first_states),
                "encoder": unit_length(means),
            }
            for name in features:
                features[name][batch] = found[name]
        return features

    def score_phrases(
        self, texts: Sequence[Text], query: PhraseQuery, advance: ProgressCallback
    ) -> np.ndarray:
        scores = np.empty((len(texts), len(self._nodes)), np.float32)
        for batch, encoded, _ in self._encoded(texts, advance):
            if query.listed is None:
                scores[batch] = self._decode_all(encoded)[0]
            else:
                nodes = [self._needed(row.nonzero()[0].tolist()) for row in query.listed[batch]]
                scores[batch] = self._decode(encoded, nodes)[0]
        return scores

    def _encoded(
        self, texts: Sequence[Text], advance: ProgressCallback
    ) -> Iterator[tuple[list[int], Encoded, np.ndarray]]:
        rows = self.prompt.tokens(texts)
        for batch in batches_by_length(list(map(len, rows)), BATCH_TOKENS, len(rows)):
            inputs = padded([rows[index] for index in batch])
            states, means = self._encoder.run(None, inputs)
            yield batch, {"states": states, "present": inputs["present"]}, means
            advance(len(batch))

    def _decode_all(self, encoded: Encoded) -> tuple[np.ndarray, np.ndarray]:
        classes, scores = range(len(self._nodes)), []
        for start in classes[::GROUP_CLASSES]:
            group = classes[start : start + GROUP_CLASSES]
            found, first_states = self._decode(
                encoded, [self._needed(group)] * len(encoded["states"])
            )
            scores.append(found[:, group])
        return np.hstack(scores), first_states

    def _decode(
        self, encoded: Encoded, nodes: Sequence[Sequence[int]]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The scores, and the first states."""
        inputs = padded(nodes)
        whole = encoded | {"nodes": np.where(inputs["present"], inputs["tokens"], -1)}
        step = max(1, BATCH_NODES // whole["nodes"].shape[1])
        outputs = [
            self._decoder.run(None, {name: array[at : at + step] for name, array in whole.items()})
            for at in range(0, len(nodes), step)
        ]
        scores, first_states = (np.concatenate(part) for part in zip(*outputs, strict=True))
        return scores, first_states

    def _needed(self, classes: Sequence[int]) -> list[int]:
        return sorted({node for index in classes for node in self._nodes[index]})


load = ExportedT5
