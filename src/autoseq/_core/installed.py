"""Which autoseq is installed: the full one, or the light one that only predicts."""

from importlib import metadata

# What only fitting and exporting need.
_HEAVY = ("torch", "transformers", "sentence-transformers", "sentencepiece", "protobuf", "onnx>")


def version() -> str:
    return metadata.version(_distribution())


def runtime_requirements() -> list[str]:
    """What predicting with an exported model needs."""
    plain = [line for line in metadata.requires(_distribution()) or () if "extra ==" not in line]
    return [line for line in plain if not line.startswith((*_HEAVY, "onnxscript"))]


def _distribution() -> str:
    return "autoseq" if any(metadata.distributions(name="autoseq")) else "autoseq-light"
