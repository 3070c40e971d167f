"""8-bit weights for an exported graph."""

from pathlib import Path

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
        quantiser = MatMulNBitsQuantizer(str(file), bits=8, algo_config=config)
        quantiser.process()
        quantiser.model.save_model_to_file(str(file))
