"""Writing a graph operator by operator. A value is the name of an operator's output."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from autoseq._backbones.graphs.graph import Graph

Value = str
# An operator's input: a value, "" for one that is left out, or a constant.
Operand = Value | np.ndarray | np.generic | float | Sequence[int]

OPSET, IR_VERSION = 21, 10
FLOAT, INTEGER = TensorProto.FLOAT, TensorProto.INT64
# Fused operators that onnxruntime has beside the standard's.
_RUNTIME_DOMAIN = "com.microsoft"
_RUNTIME_OPERATORS = {"FastGelu", "MatMulIntegerToFloat", "MultiHeadAttention"}
_LARGEST_INLINE_BYTES = 1024


class Builder:
    def __init__(self) -> None:
        self._inputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: dict[str, np.ndarray] = {}

    def input(self, name: str, element_type: int, shape: Sequence[int | str]) -> Value:
        self._inputs.append(helper.make_tensor_value_info(name, element_type, shape))
        return name

    def __call__(self, operator: str, *operands: Operand, **attributes: Any) -> Value:
        output = f"{operator}_{len(self._nodes)}"
        domain = _RUNTIME_DOMAIN if operator in _RUNTIME_OPERATORS else None
        inputs = [self.constant(operand) for operand in operands]
        self._nodes.append(
            helper.make_node(operator, inputs, [output], domain=domain, **attributes)
        )
        return output

    def constant(self, operand: Operand) -> Value:
        if isinstance(operand, str):
            return operand
        name = f"constant_{len(self._constants)}"
        element_type = np.float32 if isinstance(operand, float) else None
        self._constants[name] = np.asarray(operand, element_type, order="C")
        return name

    def graph(self, outputs: Mapping[str, Value]) -> Graph:
        """With these float outputs, in this order."""
        naming = [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()]
        nodes, used = [], set(outputs)
        for node in reversed(self._nodes + naming):
            if node.output[0] in used:
                nodes.append(node)
                used.update(node.input)
        constants = {name: array for name, array in self._constants.items() if name in used}
        weights = {
            n: array for n, array in constants.items() if array.nbytes > _LARGEST_INLINE_BYTES
        }
        body = helper.make_graph(
            nodes[::-1],
            "autoseq",
            self._inputs,
            [helper.make_tensor_value_info(name, FLOAT, None) for name in outputs],
            [
                _named_only(name, array)
                if name in weights
                else numpy_helper.from_array(array, name)
                for name, array in constants.items()
            ],
        )
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(_RUNTIME_DOMAIN, 1)]
        model = helper.make_model(body, opset_imports=opsets, ir_version=IR_VERSION)
        return Graph(model.SerializeToString(), weights)


def _named_only(name: str, array: np.ndarray) -> TensorProto:
    tensor = TensorProto(
        name=name,
        data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
        dims=array.shape,
        data_location=TensorProto.EXTERNAL,
    )
    tensor.external_data.add(key="location", value=name)
    return tensor
