"""The quick dropout against PyTorch's own."""

import pytest
import torch
from torch.nn import functional

from autoseq._backbones.pytorch.dropout import Dropout, attention, dropout


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_it_drops_as_often_and_scales_as_much_as_pytorch(rate):
    ones = torch.ones(50_001, 4)
    ours, plain = dropout(ones, rate), functional.dropout(ones, rate)
    torch.testing.assert_close(ours.unique(), plain.unique())
    # A column is one quarter of each draw.
    is_dropped = (ours == 0).float()
    assert is_dropped.mean(0).tolist() == pytest.approx([rate] * 4, abs=0.01)
    assert (is_dropped.T.corrcoef() - torch.eye(4)).abs().max() < 0.02


@pytest.mark.parametrize("shape", [(0,), (1,), (3, 5), (2, 3, 7)])
def test_the_gradient_passes_where_the_value_did(shape):
    ones = torch.ones(shape, requires_grad=True)
    with torch.enable_grad():
        dropped = dropout(ones, 0.5)
        dropped.sum().backward()
    assert torch.equal(ones.grad, dropped)


def test_the_layer_drops_only_in_training():
    layer, ones = Dropout(0.5), torch.ones(100)
    assert 0 in layer(ones)
    assert torch.equal(layer.eval()(ones), ones)


def test_attention_drops_the_weights_that_pytorch_would_mix_by():
    (queries, keys), bias = torch.randn(2, 3, 2, 9, 4), torch.randn(3, 2, 9, 9)
    each_alone = torch.eye(9).expand(3, 2, 9, 9)
    plain = functional.scaled_dot_product_attention(queries, keys, each_alone, bias, scale=1.0)
    ours = attention(queries, keys, each_alone, bias, 0.25)
    assert (ours == 0).float().mean() == pytest.approx(0.25, abs=0.06)
    torch.testing.assert_close(ours, plain * (ours != 0) / 0.75)
