"""T5 as graphs. Weights are named as in `t5.shape`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from autoseq._backbones.graphs import products
from autoseq._backbones.graphs.bert import row_means
from autoseq._backbones.graphs.builder import FLOAT, INTEGER, Builder, Value
from autoseq._backbones.graphs.graph import Graph, Weights
from autoseq._backbones.graphs.products import Product, rotated
from autoseq._backbones.t5.shape import Architecture
from autoseq._backbones.t5.tree import START_TOKEN


def encoder_graph(shape: Architecture, weights: Weights, int8: bool) -> Graph:
    """From "tokens" [rows, length] to their "states" and each row's "mean".

    A few coordinates of T5's states are thousands of times the others, and would take all of the 8
    bits. So in 8 bits the states are rotated throughout, which an RMS norm does not notice.
    """
    network = _Network(shape, weights, int8, is_rotated=int8)
    add, tokens = network.add, network.add.input("tokens", INTEGER, ["rows", "length"])
    states = products.looked_up(add, network.turned(weights["embedding"]), tokens, int8)
    if shape.soft_prompt:
        for_each_row = add("Concat", add("Shape", tokens, end=1), [1, 1], axis=0)
        prefix = add("Expand", network.turned(weights["soft_prompt"]), for_each_row)
        states = add("Concat", prefix, states, axis=1)
    by_row = network.by_row(states)
    positions = add(
        "Range", np.int64(0), add("Gather", add("Shape", states), np.int64(1)), np.int64(1)
    )
    bias = network.position_bias("encoder", add("Unsqueeze", positions, [0]))
    states = add("Reshape", states, [-1, shape.width])
    for layer in range(shape.encoder_layers):
        states = network.attention(f"encoder.{layer}.attention.", states, by_row, bias)
        states = network.feed_forward(f"encoder.{layer}.feed_forward.", states)
    if int8:
        # Row by row, since the product of a float matrix depends on how many rows it has.
        back = rotated(np.eye(shape.width, dtype="f")).T * weights["encoder_norm.weight"]
        states = add("MatMul", by_row(network.normed(states)), back[None])
    else:
        states = by_row(network.normed(states, "encoder_norm.weight"))
    return add.graph({"states": states, "mean": row_means(add, states)})


def first_state_graph(shape: Architecture, weights: Weights, int8: bool) -> Graph:
    """From the encoder's "states" to the decoder's state before it has said anything.

    "hidden" is 0 for a row's tokens, and very low for its padding.

    With one query a row, it is cheaper to project the query than every token's key and value. The
    one token attends to itself alone, and no vocabulary is scored.
    """
    network = _Network(shape, weights, int8, is_rotated=False)
    add, by_head = network.add, (shape.heads, shape.head_width, shape.width)
    encoded = add.input("states", FLOAT, ["rows", "length", shape.width])
    hidden = add.input("hidden", FLOAT, ["rows", 1, "length"])
    across = add("Transpose", encoded, perm=[0, 2, 1])
    for_each_row = add("Concat", add("Shape", encoded, end=1), [1], axis=0)
    states = add("Expand", weights["embedding"][START_TOKEN], for_each_row)

    def each_head(vectors: Value, weight: np.ndarray) -> Value:
        """[rows, heads, in] by [heads, out, in]."""
        vectors = add("Transpose", vectors, perm=[1, 0, 2])
        if int8:
            found = products.rounded_twice(add, vectors)(weight)
        else:
            found = add("MatMul", vectors, weight.mT)
        return add("Transpose", found, perm=[1, 0, 2])

    for layer in range(shape.decoder_layers):
        prefix = f"decoder.{layer}.attention."
        states = network.added(prefix, "o", states, network.reading(prefix, states)("v"))
        prefix = f"decoder.{layer}.cross_attention."
        queries = add("Reshape", network.reading(prefix, states)("q"), [0, shape.heads, -1])
        queries = each_head(queries, weights[f"{prefix}k.weight"].reshape(by_head).mT)
        attention = add("Softmax", add("Add", add("MatMul", queries, across), hidden))
        seen = add("MatMul", attention, encoded)
        values = each_head(seen, weights[f"{prefix}v.weight"].reshape(by_head))
        states = network.added(prefix, "o", states, add("Reshape", values, [0, -1]))
        states = network.feed_forward(f"decoder.{layer}.feed_forward.", states)
    return add.graph({"first": network.normed(states, "decoder_norm.weight")})


def tree_graph(shape: Architecture, weights: Weights, int8: bool) -> Graph:
    """The decoder over any prefix tree's nodes, of which the first is the root.

    It takes the encoder's "states" and, for [rows, nodes], the "tokens" and "depths". "hidden" is 0
    from a node to its ancestors and to itself, and very low elsewhere. "steps" lists (node among
    all rows' nodes, next token). It gives their log-probabilities, and the root's state.
    """
    network = _Network(shape, weights, int8, is_rotated=False)
    add = network.add
    encoded = add.input("states", FLOAT, ["rows", "length", shape.width])
    tokens = add.input("tokens", INTEGER, ["rows", "nodes"])
    depths = add.input("depths", INTEGER, ["rows", "nodes"])
    hidden = add.input("hidden", FLOAT, ["rows", 1, "nodes", "nodes"])
    steps = add.input("steps", INTEGER, ["steps", 2])

    bias = add("Add", network.position_bias("decoder", depths), hidden)
    by_node, by_token = network.by_row(tokens), network.by_row(encoded)
    from_encoder = network.product(add("Reshape", encoded, [-1, shape.width]))
    states = products.looked_up(add, weights["embedding"], add("Reshape", tokens, [-1]), int8)
    for layer in range(shape.decoder_layers):
        states = network.attention(f"decoder.{layer}.attention.", states, by_node, bias)
        prefix = f"decoder.{layer}.cross_attention."
        queries = by_node(network.reading(prefix, states)("q"))
        keys, values = (by_token(from_encoder(weights[f"{prefix}{part}.weight"])) for part in "kv")
        states = network.added(prefix, "o", states, network.mixed(queries, keys, values))
        states = network.feed_forward(f"decoder.{layer}.feed_forward.", states)
    states = network.normed(states, "decoder_norm.weight")
    scaled = add("Mul", states, shape.width**-0.5) if shape.scaled_output else states
    logits = network.product(scaled)(weights["embedding" if shape.tied_output else "output"])
    return add.graph(
        {
            "scores": add("GatherND", add("LogSoftmax", logits), steps),
            "first": add("Gather", by_node(states), np.int64(0), axis=1),
        }
    )


GRAPHS = {"encoder": encoder_graph, "first": first_state_graph, "tree": tree_graph}


@dataclass(frozen=True)
class _Network:
    """The parts that the encoder and the decoder share. States are [tokens, width]."""

    shape: Architecture
    weights: Weights
    int8: bool
    is_rotated: bool
    add: Builder = field(default_factory=Builder)

    def turned(self, vectors: np.ndarray, axis: int = -1) -> np.ndarray:
        return rotated(vectors, axis) if self.is_rotated else vectors

    def product(self, inputs: Value) -> Product:
        """Plain 8 bits would lose what tells one row's decoder state from another's."""
        return (products.rounded_twice if self.int8 else products.exact)(self.add, inputs)

    def by_row(self, like: Value) -> Callable[[Value], Value]:
        """Reshapes [tokens, width] to the rows and length that `like` has."""
        size = self.add("Concat", self.add("Shape", like, end=2), [-1], axis=0)
        return lambda flat: self.add("Reshape", flat, size)

    def normed(self, states: Value, gain: str | None = None) -> Value:
        gains = self.weights[gain] if gain else np.ones(self.shape.width, np.float32)
        return self.add("SimplifiedLayerNormalization", states, gains, epsilon=self.shape.epsilon)

    def reading(self, prefix: str, states: Value) -> Callable[[str], Value]:
        """Projects the normed states by a sub-layer's weight of the given name."""
        gain = f"{prefix}norm.weight"
        if not self.is_rotated:
            plain = self.product(self.normed(states, gain))
            return lambda name: plain(self.weights[f"{prefix}{name}.weight"])
        product, gains = products.rounded_normal(self.add, self.normed(states)), self.weights[gain]
        return lambda name: product(rotated(self.weights[f"{prefix}{name}.weight"] * gains))

    def added(self, prefix: str, name: str, states: Value, inner: Value) -> Value:
        """The states, plus a sub-layer's output."""
        add, weight = self.add, self.turned(self.weights[f"{prefix}{name}.weight"], axis=0)
        if self.is_rotated:
            change = products.rounded_spread(add, inner, weight.shape[1])(weight)
        else:
            change = self.product(inner)(weight)
        if self.shape.adapter_width:
            down = products.exact(add, change)(self.turned(self.weights[f"{prefix}adapter.down"]))
            up = self.turned(self.weights[f"{prefix}adapter.up"], axis=0)
            change = add("Add", change, products.exact(add, add("Relu", down))(up))
        return add("Add", states, change)

    def attention(
        self, prefix: str, states: Value, by_row: Callable[[Value], Value], bias: Value
    ) -> Value:
        project = self.reading(prefix, states)
        queries, keys, values = (by_row(project(part)) for part in "qkv")
        return self.added(prefix, "o", states, self.mixed(queries, keys, values, bias))

    def mixed(self, queries: Value, keys: Value, values: Value, bias: Value = "") -> Value:
        heads, operands = self.shape.heads, (queries, keys, values, "", "", bias)
        mixed = self.add("MultiHeadAttention", *operands, num_heads=heads, scale=1.0)
        return self.add("Reshape", mixed, [-1, heads * self.shape.head_width])

    def feed_forward(self, prefix: str, states: Value) -> Value:
        project = self.reading(prefix, states)
        inner = self._activated(project("wi"))
        if self.shape.gated:
            inner = self.add("Mul", inner, project("gate"))
        return self.added(prefix, "wo", states, inner)

    def position_bias(self, stack: str, positions: Value) -> Value:
        """From [rows, n] to [rows, heads, n, n]."""
        add, table, most = (
            self.add,
            self.weights[f"{stack}_positions.weight"],
            self.shape.max_distance,
        )
        buckets = _buckets(np.arange(-most, most + 1), len(table), most, stack == "encoder")
        ahead = add("Sub", add("Unsqueeze", positions, [1]), add("Unsqueeze", positions, [2]))
        places = add("Add", add("Clip", ahead, np.int64(-most), np.int64(most)), np.int64(most))
        return add("Transpose", add("Gather", table[buckets], places), perm=[0, 3, 1, 2])

    def _activated(self, inner: Value) -> Value:
        if self.shape.activation == "silu":
            return self.add("Mul", inner, self.add("Sigmoid", inner))
        operators = {"relu": "Relu", "gelu": "Gelu", "gelu_new": "FastGelu"}
        return self.add(operators[self.shape.activation], inner)


def _buckets(ahead: np.ndarray, buckets: int, max_distance: int, both_ways: bool) -> np.ndarray:
    """Near keys have a bucket each, and far ones share by the logarithm of their distance."""
    buckets = buckets // 2 if both_ways else buckets
    distance, exact = np.abs(ahead) if both_ways else np.maximum(-ahead, 0), buckets // 2
    # In float32, as the network was trained: some distances lie on the edge of a bucket.
    spread = np.log(np.maximum(distance, 1).astype("f") / exact) / math.log(max_distance / exact)
    far = np.minimum(exact + (spread * (buckets - exact)).astype(int), buckets - 1)
    return np.where(distance < exact, distance, far) + both_ways * (ahead > 0) * buckets
