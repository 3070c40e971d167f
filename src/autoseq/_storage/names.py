"""The files that a model folder can hold."""

from pathlib import Path

from autoseq._storage.manifest import MANIFEST

TOKENIZER, SENTENCE_TOKENIZER = "tokenizer.json", "sentence-tokenizer.json"
BLEND, HELD_OUT, KEPT_ROWS = "blend.safetensors", "held-out.safetensors", "training-rows.json"
T5, ROBERTA, SENTENCE = "t5.safetensors", "roberta.safetensors", "sentence.safetensors"
ONNX_ENCODER, ONNX_DECODER, ONNX_SENTENCE = "encoder.onnx", "decoder.onnx", "sentence.onnx"
GRAPHS = (ONNX_ENCODER, ONNX_DECODER, ONNX_SENTENCE)
REQUIREMENTS = "autoseq-requirements.txt"
CARD, CARD_MARK = "README.md", "library_name: autoseq"


def own_files(folder: Path) -> list[str]:
    """What saving over `folder` replaces. A README that is not our card is the user's."""
    card = folder / CARD
    is_ours = not card.is_file() or CARD_MARK.encode() in card.read_bytes()
    return [
        *(MANIFEST, TOKENIZER, SENTENCE_TOKENIZER, BLEND, HELD_OUT, KEPT_ROWS, REQUIREMENTS),
        *(T5, ROBERTA, SENTENCE, *GRAPHS, *(f"{graph}.data" for graph in GRAPHS)),
        *([CARD] if is_ours else []),
    ]
