"""Eq. 2 and 3: one beam search over all of a class's rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from autoseq._backbones.t5.decoder import TreeDecoder
from autoseq._backbones.t5.network import Encoded, Network
from autoseq._backbones.t5.scoring import LOGIT_ROWS, next_token_scores
from autoseq._backbones.t5.tree import ROOT, Tree
from autoseq._backbones.text.prompt import Phrase, Prompt


@dataclass(frozen=True)
class Found:
    phrase: Phrase
    score: float  # Eq. 2
    ending: int  # the token that ends it


@dataclass(frozen=True)
class _Beam:
    tokens: tuple[int, ...]
    score: float
    node: int


@torch.no_grad()
def beam_search(
    network: Network,
    prompt: Prompt,
    batches: Sequence[Encoded],
    width: int,
    max_tokens: int,
    first_tokens: Sequence[int] | None = None,
) -> list[Found]:
    """The `width` most probable distinct phrases that the beam meets, best first.

    A token's score is its log-probability summed over all the rows in `batches` (Eq. 3). A phrase
    has at most `max_tokens` tokens, and starts with one of `first_tokens` if those are given.
    """
    vocabulary = prompt.vocabulary
    tree = Tree()
    scorer = _NextTokens(network, batches, tree)
    live = [_Beam((), 0.0, ROOT)]
    for token in prompt.opening:
        opened = live[0].score + float(scorer.summed([live[0].node])[0, token])
        live = [_Beam((), opened, tree.add([token], live[0].node))]

    anywhere = torch.full((network.shape.vocabulary,), -torch.inf)
    anywhere[vocabulary.phrase_tokens] = 0
    at_the_start = torch.full_like(anywhere, -torch.inf)
    at_the_start[list(first_tokens or vocabulary.phrase_tokens)] = 0
    after_punctuation = anywhere.clone()
    after_punctuation[list(vocabulary.punctuation)] = -torch.inf
    endings = [vocabulary.end, vocabulary.mask_end] if prompt.opening else [vocabulary.end]

    kept: list[Found] = []
    while live:
        scores = scorer.summed([beam.node for beam in live])
        scores += torch.tensor([beam.score for beam in live])[:, None]
        for beam, row in zip(live, scores, strict=True):
            if text := vocabulary.decode(beam.tokens):
                phrase = Phrase(text, beam.tokens)
                kept += [Found(phrase, float(row[ending]), ending) for ending in endings]
            if not beam.tokens:
                row += at_the_start
            else:
                row += after_punctuation if beam.tokens[-1] in vocabulary.punctuation else anywhere
        kept = best_distinct(kept, width)
        if len(live[0].tokens) == max_tokens:
            break
        # Scores only fall as a phrase grows, so a beam below the last one kept cannot win.
        floor = kept[-1].score if len(kept) == width else -torch.inf
        best = scores.flatten().topk(min(width, scores.numel()))
        parents, live = live, []
        for score, index in zip(best.values.tolist(), best.indices.tolist(), strict=True):
            if score > floor:
                parent, token = parents[index // scores.shape[1]], index % scores.shape[1]
                live.append(_Beam((*parent.tokens, token), score, tree.add([token], parent.node)))
    return kept


def best_distinct(found: list[Found], count: int) -> list[Found]:
    best: dict[str, Found] = {}
    for item in sorted(found, key=lambda item: -item.score):
        best.setdefault(item.phrase.text, item)
    return list(best.values())[:count]


class _NextTokens:
    """Next-token log-probabilities, summed over rows. Caches as many batches as memory allows."""

    def __init__(self, network: Network, batches: Sequence[Encoded], tree: Tree) -> None:
        self._network = network
        self._batches = batches
        self._tree = tree
        self._decoders: dict[int, TreeDecoder] = {}

    def summed(self, nodes: list[int]) -> Tensor:
        """[nodes, vocabulary], on the CPU. `nodes` are newer than all their ancestors."""
        network = self._network
        needed = torch.tensor(self._tree.with_ancestors(nodes), device=network.device)
        total = torch.zeros(len(nodes), network.shape.vocabulary, device=network.device)
        room = network.cache_capacity
        for index, batch in enumerate(self._batches):
            if decoder := self._decoders.pop(index, None):
                decoder.keep_only(needed)
                states = decoder.extend(needed[None, -len(nodes) :])
            else:
                decoder = TreeDecoder(network, batch, self._tree)
                states = decoder.extend(needed[None])
            by_row = states.unflatten(0, (len(batch), -1))[:, -len(nodes) :]
            for rows in by_row.split(max(1, LOGIT_ROWS // len(nodes))):
                scores = next_token_scores(network, rows.flatten(0, 1))
                total += scores.unflatten(0, (len(rows), -1)).sum(0)
            room -= batch.packing.present.numel() + len(batch) * len(needed)
            if room >= 0:
                self._decoders[index] = decoder
            else:
                batch.projected.clear()
        return total.cpu()
