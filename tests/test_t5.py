"""The fast T5 against plain transformers, in float32 with dropout off."""

from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from autoseq import AutoSeqError
from autoseq._backbones.pytorch.hardware import bfloat16_product, choose_hardware, onednn_product
from autoseq._backbones.t5 import scoring
from autoseq._backbones.t5.checkpoint import from_transformers, load_network, load_vocabulary
from autoseq._backbones.t5.decoder import TreeDecoder
from autoseq._backbones.t5.scoring import MARGIN, Scorer, score_encoded
from autoseq._backbones.t5.tree import Tree
from autoseq._core.batching import batches_by_length
from tiny import CPU, plain_score, plain_scores, save_checkpoint, tiny_t5

TOLERANCE = {"atol": 1e-4, "rtol": 1e-5}
ROWS = [[5, 6, 7, 1], [*range(4, 40), 1], [4, 1]]
TARGETS = [(5, 6, 1), (5, 1), (5, 6, 7, 1), tuple(range(10, 30))]
DEVICES = ["cpu"] + ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.mps.is_available()


def sequences(tokens, longest, most):
    one = st.lists(st.integers(3, tokens), min_size=1, max_size=longest)
    return st.lists(one, min_size=1, max_size=most)


@pytest.fixture
def twins(family):
    model = tiny_t5(family)
    return model, from_transformers(model, CPU)


@pytest.fixture
def decoded_nodes(monkeypatch):
    """The number of nodes in each pass through the decoder."""
    counts, extend = [], TreeDecoder.extend

    def counting(decoder, nodes):
        states = extend(decoder, nodes)
        counts.append(len(states))
        return states

    monkeypatch.setattr(TreeDecoder, "extend", counting)
    return counts


@given(rows=sequences(80, 30, 4), targets=sequences(6, 5, 5))
def test_scores_equal_transformers(twins, rows, targets):
    model, network = twins
    fast = score_encoded(network, network.encode(rows), targets)
    torch.testing.assert_close(fast, plain_scores(model, rows, targets), **TOLERANCE)


@pytest.mark.parametrize("device", DEVICES)
def test_each_device_with_its_own_kernel_agrees(family, device):
    model = tiny_t5(family)
    expected = plain_scores(model, ROWS, TARGETS)
    network = from_transformers(model, choose_hardware(device))
    tolerance = {"atol": 0.1, "rtol": 0.02} if device == "cuda" else TOLERANCE
    scores = score_encoded(network, network.encode(ROWS), TARGETS)
    torch.testing.assert_close(scores.cpu(), expected, **tolerance)


def test_bfloat16_products_stay_close(family):
    model = tiny_t5(family)
    network = from_transformers(model, replace(CPU, kernel=bfloat16_product))
    scores, expected = (
        score_encoded(network, network.encode(ROWS), TARGETS),
        plain_scores(model, ROWS, TARGETS),
    )
    assert not torch.allclose(scores, expected, **TOLERANCE)
    torch.testing.assert_close(scores, expected, atol=0.1, rtol=0.02)


@pytest.mark.parametrize(
    "kernel", [CPU.kernel] + [onednn_product] * torch.backends.mkldnn.is_available()
)
def test_gradients_equal_transformers(family, kernel):
    model = tiny_t5(family)
    sum(plain_score(model, row, target) for row in ROWS for target in TARGETS).backward()
    network = from_transformers(tiny_t5(family), replace(CPU, kernel=kernel)).requires_grad_(True)
    Scorer(network, network.encode(ROWS), Tree(TARGETS)).complete().sum().backward()
    for weight in model.parameters():
        weight.data = weight.grad
    expected = from_transformers(model, CPU).state_dict()
    for name, weight in network.named_parameters():
        torch.testing.assert_close(weight.grad, expected[name], atol=2e-3, rtol=1e-3)


def test_a_shared_prefix_is_decoded_once(twins, decoded_nodes):
    _, network = twins
    score_encoded(network, network.encode(ROWS), [(5, 6, 1), (5, 6, 7, 1), (5, 8, 1)])
    assert decoded_nodes == [len(ROWS) * len(["start", 5, 6, 7, 8])]


def test_many_targets_share_one_projection_of_the_rows(twins, monkeypatch, decoded_nodes):
    model, network = twins
    monkeypatch.setattr(scoring, "GROUP_NODES", 3)
    monkeypatch.setattr(scoring, "LOGIT_ROWS", 4)
    projections = []
    network.decoder[0].cross_attention.k.register_forward_hook(lambda *_: projections.append(1))
    scores = score_encoded(network, network.encode(ROWS), TARGETS)
    torch.testing.assert_close(scores, plain_scores(model, ROWS, TARGETS), **TOLERANCE)
    assert len(decoded_nodes) > 1
    assert len(projections) == 1


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("margin", "decoded_share"), [(MARGIN, 0.7), (0, 0.4)])
def test_pruning_is_exact_for_every_contender(twins, decoded_nodes, seed, margin, decoded_share):
    model, network = twins
    generator = torch.Generator().manual_seed(seed)
    targets = [
        (*torch.randint(3, 12, (1 + n % 6,), generator=generator).tolist(), 1) for n in range(30)
    ]
    offsets = 3 * torch.randn(len(ROWS), len(targets), generator=generator)
    exact = 1.5 * plain_scores(model, ROWS, targets) + offsets
    tree = Tree(targets)
    scorer = Scorer(network, network.encode(ROWS), tree)
    pruned = 1.5 * scorer.contenders(1.5, offsets, margin) + offsets
    floor = exact.amax(1, keepdim=True) - margin
    torch.testing.assert_close(pruned[exact >= floor], exact[exact >= floor], **TOLERANCE)
    assert (pruned < floor)[exact < floor].all()
    assert sum(decoded_nodes) < len(ROWS) * (len(tree) - len(targets)) * decoded_share


@torch.no_grad()
def test_hidden_states_equal_transformers(twins):
    model, network = twins
    encoded = network.finish_encoding(network.start_encoding(ROWS, 1), 1)
    first = Scorer(network, encoded, Tree(TARGETS)).first_states()
    for place, row in enumerate(ROWS):
        states = model.encoder(torch.tensor([row])).last_hidden_state
        decoded = model.decoder(torch.tensor([[0]]), encoder_hidden_states=states)
        torch.testing.assert_close(first[place], decoded.last_hidden_state[0, 0], **TOLERANCE)


@given(st.lists(st.integers(1, 50), max_size=40), st.integers(1, 200), st.integers(0, 9))
def test_batches_hold_every_row_once_within_the_limits(lengths, tokens, rows):
    batches = list(batches_by_length(lengths, tokens, rows))
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    for batch in batches:
        padded = len(batch) * max(lengths[index] for index in batch)
        assert len(batch) == 1 or (len(batch) <= rows and padded <= tokens)


def test_a_checkpoint_folder_loads_as_it_was_saved(tmp_path, family):
    network = load_network(save_checkpoint(tmp_path, family), CPU)
    scores = score_encoded(network, network.encode(ROWS), TARGETS)
    torch.testing.assert_close(scores, plain_scores(tiny_t5(family), ROWS, TARGETS), **TOLERANCE)


def test_the_multilingual_t5_equals_transformers():
    from transformers import MT5Config, MT5ForConditionalGeneration

    torch.manual_seed(0)
    config = MT5Config(vocab_size=50, d_model=16, d_kv=4, d_ff=8, num_layers=2, num_heads=2)
    model = MT5ForConditionalGeneration(config).eval()
    network = from_transformers(model, CPU)
    scores = score_encoded(network, network.encode(ROWS), TARGETS)
    torch.testing.assert_close(scores, plain_scores(model, ROWS, TARGETS), **TOLERANCE)


def test_other_kinds_of_model_are_refused(sentence_model):
    with pytest.raises(AutoSeqError, match="not a T5"):
        load_vocabulary(sentence_model)


def test_a_missing_device_lists_those_there_are():
    with pytest.raises(AutoSeqError, match=r"'cuda:99' is not available.*cpu"):
        choose_hardware("cuda:99")
