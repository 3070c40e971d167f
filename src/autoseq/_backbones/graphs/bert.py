"""A mean-pooled BERT as graphs. Weights have their transformers names."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from autoseq._backbones.bert.shape import BertShape
from autoseq._backbones.graphs import products
from autoseq._backbones.graphs.builder import FLOAT, INTEGER, Builder, Value
from autoseq._backbones.graphs.graph import Graph, Weights


def bert_graphs(
    shape: BertShape, weights: Weights, int8: bool, depths: Mapping[str, int]
) -> dict[str, Graph]:
    """A graph for each feature: the "mean" and the "states" after that many layers.

    Each takes the "inputs" [rows, length]: the first takes tokens, and the others the states of the
    one before. So reading can stop after any of them, and go on later.
    """
    graphs, done = dict[str, Graph](), 0
    width = len(weights["embeddings.LayerNorm.bias"])
    for feature, depth in depths.items():
        add = Builder()
        if graphs:
            states = add.input("inputs", FLOAT, ["rows", "length", width])
        else:
            tokens = add.input("inputs", INTEGER, ["rows", "length"])
            states = _embedded(add, shape, weights, tokens, int8)
        for layer in range(done, depth):
            states = _layer(add, shape, weights, f"encoder.layer.{layer}.", states, int8)
        mean = row_means(add, states)
        graphs[feature], done = add.graph({"mean": mean, "states": states}), depth
    return graphs


def row_means(add: Builder, states: Value) -> Value:
    """As a product for each row. ReduceMean orders its sums by the shape of the batch."""
    length = add("Shape", states, start=1, end=2)
    share = add("Reciprocal", add("Cast", length, to=FLOAT))
    shares = add("Expand", share, add("Concat", [1, 1], length, axis=0))
    return add("Squeeze", add("MatMul", shares, states), [1])


def _embedded(add: Builder, shape: BertShape, weights: Weights, tokens: Value, int8: bool) -> Value:
    words = products.looked_up(add, weights["embeddings.word_embeddings.weight"], tokens, int8)
    positions = weights["embeddings.position_embeddings.weight"]
    positions = positions + weights["embeddings.token_type_embeddings.weight"][0]
    states = add("Add", words, add("Slice", positions, [0], add("Shape", tokens, start=1)))
    gain, bias = _pair(weights, "embeddings.LayerNorm")
    return add("LayerNormalization", states, gain, bias, epsilon=shape.epsilon)


def _layer(
    add: Builder, shape: BertShape, weights: Weights, prefix: str, states: Value, int8: bool
) -> Value:
    def pair(name: str) -> tuple[np.ndarray, np.ndarray]:
        return _pair(weights, prefix + name)

    size, width = add("Shape", states), len(weights["embeddings.LayerNorm.bias"])
    rounded = partial(products.rounded if int8 else products.exact, add)
    rounded_gelu = partial(products.rounded_gelu if int8 else products.exact, add)

    def added_and_normed(name: str, product: products.Product, residual: Value) -> Value:
        weight, bias = pair(f"{name}.dense")
        # onnxruntime's SkipLayerNormalization does all of this, in several times as long.
        summed = add("Add", add("Reshape", add("Add", product(weight), bias), size), residual)
        return add("LayerNormalization", summed, *pair(f"{name}.LayerNorm"), epsilon=shape.epsilon)

    product = rounded(add("Reshape", states, [-1, width]))
    projections = [pair(f"attention.self.{part}") for part in ("query", "key", "value")]
    mixed = add(
        "MultiHeadAttention",
        *(add("Reshape", product(weight), size) for weight, _ in projections),
        np.concatenate([bias for _, bias in projections]),
        num_heads=shape.heads,
    )
    states = added_and_normed(
        "attention.output", rounded(add("Reshape", mixed, [-1, width])), states
    )
    weight, bias = pair("intermediate.dense")
    inner = add("Gelu", add("Add", rounded(add("Reshape", states, [-1, width]))(weight), bias))
    return added_and_normed("output", rounded_gelu(inner), states)


def _pair(weights: Weights, name: str) -> tuple[np.ndarray, np.ndarray]:
    return weights[f"{name}.weight"], weights[f"{name}.bias"]
