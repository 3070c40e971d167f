"""T5 on onnxruntime.

Its features are the "encoder"'s mean state, the "decoder"'s state before it has said anything, and
the log-probabilities of the "phrases".
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from autoseq._backbones.graphs.batches import (
    Batch,
    batches_of_one_length,
    side_by_side,
    thread_count,
)
from autoseq._backbones.graphs.graph import Graph, arithmetic
from autoseq._backbones.prompts import load_prompt, prompt_coverage, prompt_recipe, save_prompt
from autoseq._backbones.t5.graph_scoring import HIDDEN, GraphScorer
from autoseq._backbones.t5.tree import Tree
from autoseq._backbones.text.prompt import Phrase, Prompt
from autoseq._core.batching import Tokens
from autoseq._core.progress import ProgressCallback
from autoseq._data.examples import Text
from autoseq._model.backbone import (
    Backbone,
    Coverage,
    Features,
    Files,
    PhraseQuery,
    Saved,
    empty_features,
    unit_length,
)

BATCH_TOKENS = 512
# The decoder reads all of its weights for one token a row, so it needs more rows at a time. They
# are padded to a multiple of this, which depends on no other row.
PADDING_STEP, DECODER_BATCH_TOKENS = 16, 4096


class GraphT5(Backbone):
    def __init__(
        self,
        graphs: Mapping[str, Graph],
        prompt: Prompt,
        phrases: list[Phrase],
        features: Sequence[str],
        width: int,
        int8: bool,
    ) -> None:
        """`graphs` has the "encoder", and the decoder of the "first" state or of a whole "tree"."""
        self.graphs, self.prompt, self.phrases = graphs, prompt, phrases
        self.tree, self.max_tokens = Tree(map(prompt.target, phrases)), prompt.max_tokens
        self.widths = {name: len(phrases) if name == "phrases" else width for name in features}
        self.width, self.int8 = width, int8
        self._reads_a_tree = "phrases" in features or "first" not in graphs

    def coverage(self, texts: Sequence[Text]) -> list[Coverage]:
        return prompt_coverage(self.prompt, texts)

    def read(self, texts: Sequence[Text], advance: ProgressCallback) -> Features:
        widths = {"encoder": self.width, "decoder": self.width, "phrases": len(self.phrases)}
        found, rows = empty_features(widths, len(texts)), self.prompt.tokens(texts)

        def with_tree(batch: Batch) -> None:
            states, found["encoder"][batch] = self._encoded(rows, batch)
            scorer = GraphScorer(self.graphs["tree"], states, self.tree)
            if "phrases" in self.widths:
                found["phrases"][batch] = scorer.complete()
            found["decoder"][batch] = scorer.first_states()

        def with_first_state(batch: Batch) -> None:
            by_row: dict[int, np.ndarray] = {}
            for places in batches_of_one_length([len(rows[row]) for row in batch], BATCH_TOKENS):
                part = [batch[place] for place in places]
                states, found["encoder"][part] = self._encoded(rows, part)
                by_row.update(zip(part, states, strict=True))
            found["decoder"][batch] = self._first_states([by_row[row] for row in batch])

        if self._reads_a_tree:
            _run(with_tree, batches_of_one_length(list(map(len, rows)), BATCH_TOKENS), advance)
        else:
            _run(with_first_state, _decoder_batches(rows), advance)
        return {n: found[n] if n == "phrases" else unit_length(found[n]) for n in self.widths}

    def score_phrases(
        self, texts: Sequence[Text], query: PhraseQuery, advance: ProgressCallback
    ) -> np.ndarray:
        scores = np.empty((len(texts), len(self.phrases)), np.float32)
        rows = self.prompt.tokens(texts)

        def score(batch: Batch) -> None:
            scorer = GraphScorer(self.graphs["tree"], self._encoded(rows, batch)[0], self.tree)
            if query.listed is None:
                scores[batch] = scorer.contenders(query.weight, query.offsets, query.margin)
            else:
                scores[batch] = scorer.complete(query.listed[batch])

        _run(score, batches_of_one_length(list(map(len, rows)), BATCH_TOKENS), advance)
        return scores

    def recipe(self, feature: str) -> object:
        # The two decoders round differently on their way to the same state.
        decoder = self._reads_a_tree and feature != "encoder"
        return *prompt_recipe(self.prompt, self.phrases, feature), decoder, arithmetic(self.int8)

    def save(self, folder: Path) -> Saved:
        for name, graph in self.graphs.items():
            graph.save(folder, name)
        settings = {"features": list(self.widths), "width": self.width, "int8": self.int8}
        settings |= {"graphs": list(self.graphs)}
        return Saved("t5-graph", save_prompt(self.prompt, self.phrases, folder) | settings)

    def export(self, folder: Path, int8: bool) -> Saved:
        return self.save(folder)

    def _encoded(self, rows: Sequence[Tokens], batch: Batch) -> list[np.ndarray]:
        """The states, and each row's mean."""
        return self.graphs["encoder"].run(tokens=np.array([rows[row] for row in batch]))

    def _first_states(self, rows: Sequence[np.ndarray]) -> np.ndarray:
        length = _padded(max(map(len, rows)))
        states = np.zeros((len(rows), length, self.width), np.float32)
        hidden = np.full((len(rows), 1, length), HIDDEN)
        for index, row in enumerate(rows):
            states[index, : len(row)], hidden[index, 0, : len(row)] = row, 0
        return self.graphs["first"].run(states=states, hidden=hidden)[0]


def _run(work: Callable[[Batch], None], batches: list[Batch], advance: ProgressCallback) -> None:
    for batch, _ in side_by_side(work, batches):
        advance(len(batch))


def _decoder_batches(rows: Sequence[Tokens]) -> list[Batch]:
    """Of one padded length, with equal lengths kept together, and enough for every thread."""
    order = sorted(range(len(rows)), key=lambda row: len(rows[row]))
    lengths, threads = [_padded(len(rows[row])) for row in order], thread_count()
    share = sum(lengths) // (4 * threads) if threads > 1 else DECODER_BATCH_TOKENS
    batches = batches_of_one_length(lengths, min(share, DECODER_BATCH_TOKENS))
    return [[order[place] for place in batch] for batch in batches]


def _padded(length: int) -> int:
    return -(-length // PADDING_STEP) * PADDING_STEP


def load(files: Files, settings: dict[str, Any]) -> GraphT5:
    prompt, phrases = load_prompt(files, settings)
    graphs = {name: Graph.load(files, name) for name in settings["graphs"]}
    return GraphT5(
        graphs, prompt, phrases, settings["features"], settings["width"], settings["int8"]
    )
