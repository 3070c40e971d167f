"""Products with a network's weights, in 32-bit floats or in 8 bits.

In 8 bits, each output has a scale for its weights, and each token one for its inputs.
onnxruntime's own dynamic quantiser takes one for the whole batch, which lets a few huge
activations drown the rest, and makes a row's features depend on its neighbours.
"""

from collections.abc import Callable

import numpy as np

from autoseq._backbones.graphs.builder import FLOAT, Builder, Operand, Value

# Multiplies one input, [tokens, in], by a weight, [out, in].
Product = Callable[[np.ndarray], Value]

# Without VNNI, x86 adds two products of 8 bits in 16, which full-range weights would overflow.
WEIGHT_STEPS = 63
INPUT_STEPS, ZERO = 127, np.uint8(128)
# Keeps a scale above zero where all that it scales is zero.
TINY = 1e-20
# GELU is never below this, so nearly all of the 8 bits can go to its positive side.
GELU_FLOOR, GELU_ZERO = -0.17, np.uint8(32)
# A rotated unit vector's entries are normal, and one in 150,000 lies past this many deviations.
NORMAL_RANGE = 4.5
# The most inputs that are mixed with each other to spread their outliers.
SPREAD_BLOCK = 32


def exact(add: Builder, inputs: Value) -> Product:
    return lambda weight: add("Gemm", inputs, weight, transB=1)


def rounded(add: Builder, inputs: Value) -> Product:
    scales = add("Div", _largest_size(add, inputs), float(INPUT_STEPS))
    return _by_token(add, inputs, scales, ZERO)


def rounded_gelu(add: Builder, inputs: Value) -> Product:
    scales = add("Div", add("ReduceMax", inputs, [-1]), 255.0 - int(GELU_ZERO))
    return _by_token(add, inputs, add("Max", scales, -GELU_FLOOR / int(GELU_ZERO)), GELU_ZERO)


def rounded_normal(add: Builder, inputs: Value) -> Product:
    """For inputs that are rotated and have a mean square of one. One scale serves every token."""
    scale = NORMAL_RANGE / INPUT_STEPS
    steps = add("QuantizeLinear", inputs, scale, ZERO)
    return lambda weight: _integer_product(add, steps, scale, ZERO, weight)


def rounded_spread(add: Builder, inputs: Value, width: int) -> Product:
    """For inputs with huge outliers, which a rotation first spreads over their neighbours."""
    block = int(np.gcd(width, SPREAD_BLOCK))
    blocks = add("MatMul", add("Reshape", inputs, [-1, block]), rotated(np.eye(block, dtype="f")))
    product = rounded(add, add("Reshape", blocks, [-1, width]))
    return lambda weight: product(rotated(weight.reshape(-1, block)).reshape(weight.shape))


def rounded_twice(add: Builder, inputs: Value) -> Product:
    """What rounding loses is rounded again, which gives 15 bits for twice the work.

    This one also takes [heads, tokens, in] and [heads, out, in].
    """
    scales = add("Div", _largest_size(add, inputs), float(INPUT_STEPS))
    scaled = add("Div", inputs, scales)
    coarse = add("Round", scaled)
    fine = add("Mul", add("Sub", scaled, coarse), 2.0 * INPUT_STEPS)
    steps = add("QuantizeLinear", add("Concat", coarse, fine, axis=-2), 1.0, ZERO)
    tokens = add("Shape", inputs, start=-2, end=-1)

    def product(weight: np.ndarray) -> Value:
        both = _integer_product(add, steps, 1.0, ZERO, weight)
        first = add("Slice", both, [0], tokens, [-2])
        second = add("Slice", both, tokens, [np.iinfo(np.int64).max], [-2])
        return add("Mul", add("Add", first, add("Div", second, 2.0 * INPUT_STEPS)), scales)

    return product


def looked_up(add: Builder, table: np.ndarray, tokens: Value, int8: bool) -> Value:
    if not int8:
        return add("Gather", table, tokens)
    steps, scales = _in_steps(table, INPUT_STEPS)
    return add(
        "Mul", add("Cast", add("Gather", steps, tokens), to=FLOAT), add("Gather", scales, tokens)
    )


def rotated(vectors: np.ndarray, axis: int = -1) -> np.ndarray:
    """Always the same rotation for one width. It spreads every coordinate over all of them."""
    from scipy.fft import dct  # slow to import, and graphs in 32 bits do without it

    vectors = np.moveaxis(vectors, axis, -1)
    # With no change of signs, a run of like entries would gather in one coordinate.
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), vectors.shape[-1])
    return np.moveaxis(dct(vectors * signs, norm="ortho", overwrite_x=True), -1, axis)


def _largest_size(add: Builder, inputs: Value) -> Value:
    """[tokens, 1]. Two reductions are quicker than a copy of absolute values and one."""
    lowest = add("ReduceMin", inputs, [-1])
    return add("Max", add("ReduceMax", inputs, [-1]), add("Neg", lowest), TINY)


def _by_token(add: Builder, inputs: Value, scales: Value, zero: np.uint8) -> Product:
    zeros = add("Expand", zero, add("Shape", inputs, end=1))
    steps = add("QuantizeLinear", inputs, add("Reshape", scales, [-1]), zeros, axis=0)
    return lambda weight: add("Mul", _integer_product(add, steps, 1.0, zero, weight), scales)


def _integer_product(
    add: Builder, steps: Value, scale: Operand, zero: np.uint8, weight: np.ndarray
) -> Value:
    weight_steps, scales = _in_steps(weight, WEIGHT_STEPS)
    scales = scales[:, 0] if weight.ndim == 2 else scales.mT
    return add("MatMulIntegerToFloat", steps, weight_steps.mT, scale, scales, zero)


def _in_steps(rows: np.ndarray, most_steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers, and for each row what one of them is worth."""
    scales = np.maximum(np.abs(rows).max(-1, keepdims=True), TINY) / most_steps
    return np.rint(rows / scales).astype(np.int8), scales
