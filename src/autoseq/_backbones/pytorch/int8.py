"""8-bit arithmetic for an exported graph's linear maps, and 8-bit token vectors.

Inputs get one scale a token. onnxruntime's dynamic quantiser takes one for the whole batch, which
lets T5's few huge activations drown the rest, and makes a row's answer depend on its neighbours.
"""

from collections import Counter
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

# Without VNNI, x86 adds two 8-bit products in 16 bits, which full-range weights would overflow.
WEIGHT_STEPS = 63
# A table of token vectors is worth rounding, and one of positions is not.
LARGE_TABLE_ROWS = 1000
_CONSTANTS = {
    "int8.last_axis": np.array([-1]),
    "int8.least": np.array(1e-20, np.float32),
    "int8.step": np.array(1 / 127, np.float32),
    "int8.zero": np.array(128, np.uint8),
}


def quantise(file: Path) -> None:
    model = onnx.load(file)
    graph = model.graph
    weights = {weight.name: weight for weight in graph.initializer}
    uses = Counter(name for node in graph.node for name in node.input)
    nodes, rounded, constants = [], set[str](), dict(_CONSTANTS)
    for node in graph.node:
        unshared = [name for name in node.input if name in weights and uses[name] == 1]
        if (
            node.op_type == "Gather"
            and node.input[0] in unshared
            and _is_large(weights[node.input[0]])
        ):
            name = node.input[0]
            steps, constants[f"{name}.scales"] = _rounded_table(
                numpy_helper.to_array(weights[name])
            )
            weights[name].CopyFrom(numpy_helper.from_array(steps, name))
            nodes += _look_up(name, node.input[1], node.output[0])
            continue
        if not (_is_linear_map(node) and node.input[1] in unshared):
            nodes.append(node)
            continue
        (inputs, name), (outputs,) = node.input, node.output
        weight = numpy_helper.to_array(weights[name])
        steps, constants[f"{name}.scales"] = _rounded_weight(
            weight.T if node.op_type == "MatMul" else weight
        )
        weights[name].CopyFrom(numpy_helper.from_array(steps, name))
        if inputs not in rounded:
            rounded.add(inputs)
            nodes += _rounding(inputs)
        nodes += _product(inputs, name, outputs)
    graph.ClearField("node")
    graph.ClearField("value_info")  # it records the weights' old shapes and types
    graph.node.extend(nodes)
    graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in constants.items())
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    onnx.save(model, file)
    Path(f"{file}.data").unlink(missing_ok=True)  # where a large graph had its 32-bit weights


def _is_linear_map(node: onnx.NodeProto) -> bool:
    settings = {entry.name: helper.get_attribute_value(entry) for entry in node.attribute}
    is_gemm = node.op_type == "Gemm" and bool(settings.get("transB")) and len(node.input) == 2
    return is_gemm or node.op_type == "MatMul"


def _is_large(table: onnx.TensorProto) -> bool:
    return len(table.dims) == 2 and table.dims[0] >= LARGE_TABLE_ROWS


def _rounded_table(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[tokens, width] to whole steps, and each token's step."""
    scales = np.maximum(np.abs(table).max(1, keepdims=True), 1e-20) / 127
    return np.round(table / scales).astype(np.int8), scales.astype(np.float32)


def _look_up(table: str, tokens: str, outputs: str) -> list[onnx.NodeProto]:
    return [
        helper.make_node("Gather", [table, tokens], [f"{outputs}.8"]),
        helper.make_node("Cast", [f"{outputs}.8"], [f"{outputs}.steps"], to=onnx.TensorProto.FLOAT),
        helper.make_node("Gather", [f"{table}.scales", tokens], [f"{outputs}.scales"]),
        helper.make_node("Mul", [f"{outputs}.steps", f"{outputs}.scales"], [outputs]),
    ]


def _rounded_weight(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[out, in] to whole steps [in, out], and each output's step."""
    scales = np.maximum(np.abs(weight).max(1), 1e-20) / WEIGHT_STEPS
    return np.round(weight.T / scales).astype(np.int8), scales.astype(np.float32)


def _rounding(name: str) -> list[onnx.NodeProto]:
    return [
        helper.make_node("Abs", [name], [f"{name}.sizes"]),
        helper.make_node("ReduceMax", [f"{name}.sizes", "int8.last_axis"], [f"{name}.largest"]),
        helper.make_node("Max", [f"{name}.largest", "int8.least"], [f"{name}.scale"]),
        helper.make_node("Div", [name, f"{name}.scale"], [f"{name}.unit"]),
        helper.make_node(
            "QuantizeLinear", [f"{name}.unit", "int8.step", "int8.zero"], [f"{name}.8"]
        ),
    ]


def _product(inputs: str, weight: str, outputs: str) -> list[onnx.NodeProto]:
    factors = [f"{inputs}.8", weight, "int8.step", f"{weight}.scales", "int8.zero"]
    return [
        helper.make_node(
            "MatMulIntegerToFloat", factors, [f"{outputs}.unit8"], domain="com.microsoft"
        ),
        helper.make_node("Mul", [f"{outputs}.unit8", f"{inputs}.scale"], [outputs]),
    ]
