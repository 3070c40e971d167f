"""8-bit weights for an exported graph."""

from collections import Counter
from pathlib import Path

import onnx
from onnx import numpy_helper
from onnxruntime.quantization.matmul_nbits_quantizer import (
    DefaultWeightOnlyQuantConfig,
    MatMulNBitsQuantizer,
)

from autoseq._export.graphs import quiet

BLOCK = 128
INT8_ARITHMETIC = 4


def quantise(file: Path) -> None:
    """In blocks, for inputs as for weights.

    One scale for a whole tensor would let T5's few huge activations drown the rest, and would make
    a row's answer depend on the others in its batch.
    """
    config = DefaultWeightOnlyQuantConfig(
        BLOCK, is_symmetric=True, accuracy_level=INT8_ARITHMETIC, bits=8
    )
    with quiet():
        quantiser = MatMulNBitsQuantizer(_as_matmuls(onnx.load(file)), bits=8, algo_config=config)
        quantiser.process()
        quantiser.model.save_model_to_file(str(file))
    Path(f"{file}.data").unlink(missing_ok=True)  # where a large graph had its 32-bit weights


def _as_matmuls(model: onnx.ModelProto) -> onnx.ModelProto:
    """torch writes a linear map as a Gemm on the transposed weight, which the quantiser skips."""
    weights = {weight.name: weight for weight in model.graph.initializer}
    uses = Counter(name for node in model.graph.node for name in node.input)
    for node in model.graph.node:
        settings = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        is_linear = node.op_type == "Gemm" and settings.get("transB") and len(node.input) == 2
        if is_linear and node.input[1] in weights and uses[node.input[1]] == 1:
            weight = weights[node.input[1]]
            weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight).T, weight.name))
            node.op_type = "MatMul"
            del node.attribute[:]
    # The recorded shapes are the weights' old ones.
    del model.graph.value_info[:]
    return model
