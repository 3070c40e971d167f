"""Eq. 4: how well a phrase, or a phrase's first word, sets one class apart from the others.

Scores come as one tensor [rows, phrases] for each class.
"""

from collections.abc import Sequence
from statistics import fmean, median

import torch
from torch import Tensor

from autoseq._backbones.t5.decoder import TreeDecoder
from autoseq._backbones.t5.network import Encoded, Network
from autoseq._backbones.t5.scoring import next_token_scores
from autoseq._backbones.t5.tree import Tree
from autoseq._backbones.text.prompt import Prompt

# A floor, in nats, for classes with a row or two, whose scores may show no spread at all.
LEAST_SPREAD = 0.1
# How many of a class's most probable first words may become its openers. The answers to a
# question run out much sooner than the words that could fill a blank.
BLANK_POOL, ANSWER_POOL = 300, 24
# Labels that mean nothing beat all of these shuffles about one time in twenty.
SHUFFLES = 19


def contrasts(inside: Tensor, rivals: Sequence[Tensor]) -> Tensor:
    """Eq. 4: each phrase's mean score on its class's rows, less that on the other classes'."""
    return inside.mean(0) - torch.cat(list(rivals)).mean(0)


def effect_sizes(inside: Tensor, rivals: Sequence[Tensor]) -> Tensor:
    """Eq. 4 for each phrase's lead over the others, in units of its spread within the classes.

    A lead is a phrase's score less the row's mean over all the phrases. Under plain Eq. 4, one odd
    row, such as one that lacks its full stop, can decide for its whole class.
    """
    leads = [rows - rows.mean(1, keepdim=True) for rows in (inside, *rivals)]
    residuals = torch.cat([rows - rows.mean(0) for rows in leads])
    spreads = residuals.square().mean(0).sqrt()
    return contrasts(leads[0], leads[1:]) / spreads.clamp(min=LEAST_SPREAD)


@torch.no_grad()
def first_word_scores(network: Network, prompt: Prompt, batch: Encoded) -> Tensor:
    """[rows, words], on the CPU: each word's log-probability as a phrase's first."""
    tree = Tree([prompt.opening])
    nodes = torch.tensor(tree.with_ancestors(tree.leaves), device=network.device)
    states = TreeDecoder(network, batch, tree).extend(nodes[None]).unflatten(0, (len(batch), -1))
    return next_token_scores(network, states[:, -1]).cpu()[:, prompt.vocabulary.word_tokens]


def choose_openers(prompt: Prompt, scores: Sequence[Tensor], count: int) -> list[list[int]]:
    """For each class, the `count` first words that best set it apart, by `first_word_scores`."""
    words = torch.tensor(prompt.vocabulary.word_tokens)
    best = _best_words(prompt, _allowed_words(prompt), scores, count)
    return [words[indices].tolist() for indices in best]


def beats_chance(prompt: Prompt, mapping: Sequence[Tensor], first_words: Sequence[Tensor]) -> bool:
    """Whether a mapping tells the classes apart better than a search on shuffled labels would.

    Among hundreds of first words, some suit any labels. So the best of them must do better than
    under every shuffle, and the mapping better than they do under a typical one. Column c of each
    class's scores in `mapping` is for class c's phrase.
    """
    generator, allowed = torch.Generator().manual_seed(0), _allowed_words(prompt)

    def with_best_words(scores: Sequence[Tensor]) -> float:
        words = torch.cat(_best_words(prompt, allowed, scores, 1))
        return _separation([rows[:, words] for rows in scores])

    every, sizes = torch.cat(list(first_words)), list(map(len, first_words))
    shuffled = [
        with_best_words(every[torch.randperm(len(every), generator=generator)].split(sizes))
        for _ in range(SHUFFLES)
    ]
    return with_best_words(first_words) > max(shuffled) and _separation(mapping) > median(shuffled)


def _separation(scores: Sequence[Tensor]) -> float:
    """The mean, over the classes, of the effect size of each class's phrase."""
    return fmean(
        float(effect_sizes(inside, [rows for rows in scores if rows is not inside])[label])
        for label, inside in enumerate(scores)
    )


def _best_words(
    prompt: Prompt, allowed: Tensor, scores: Sequence[Tensor], count: int
) -> list[Tensor]:
    size, best = min(BLANK_POOL if prompt.opening else ANSWER_POOL, len(allowed)), []
    for inside in scores:
        pool = allowed[inside.mean(0)[allowed].topk(size).indices]
        rivals = [rows[:, pool] for rows in scores if rows is not inside]
        best.append(pool[effect_sizes(inside[:, pool], rivals).topk(min(count, size)).indices])
    return best


def _allowed_words(prompt: Prompt) -> Tensor:
    """The words that may open a phrase, as indices in the vocabulary's `word_tokens`.

    A new sentence needs a capital. A word in lower case would only pick out rows with no full stop.
    """
    words = prompt.vocabulary.word_tokens
    lower = {token for piece, token in prompt.vocabulary.pieces.items() if piece[1:2].islower()}
    if not prompt.template.blank_is_a_sentence or lower.issuperset(words):
        return torch.arange(len(words))
    return torch.tensor([index for index, token in enumerate(words) if token not in lower])
