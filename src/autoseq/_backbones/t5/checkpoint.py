"""Published T5 checkpoints, by hub name or folder, as our network in PyTorch."""

from typing import Any

from autoseq._backbones.pytorch.hardware import Hardware
from autoseq._backbones.pytorch.quiet import quiet_transformers
from autoseq._backbones.t5.network import Network
from autoseq._backbones.t5.shape import Architecture
from autoseq._backbones.t5.shape import our_name as our_name
from autoseq._backbones.text.vocabulary import Vocabulary
from autoseq._core.hub import fetch, has_file, opening

TOKENIZER_FILES = ("tokenizer.json", "spiece.model")


def load_vocabulary(name: str) -> Vocabulary:
    """A checkpoint's tokenizer alone, so that input can be checked before the big download."""
    with opening(name), quiet_transformers():
        from transformers import AutoConfig, AutoTokenizer

        kind = fetch(name, AutoConfig.from_pretrained, trust_remote_code=False).model_type
        if kind not in ("t5", "mt5"):
            raise ValueError(f"it is a {kind} model, not a T5")
        # This fetches it too. Given the configuration alone, transformers builds an empty one.
        if not any(has_file(name, file) for file in TOKENIZER_FILES):
            raise ValueError("it has no tokenizer")
        return Vocabulary(
            fetch(name, AutoTokenizer.from_pretrained, trust_remote_code=False).backend_tokenizer
        )


def load_network(name: str, hardware: Hardware) -> Network:
    with opening(name), quiet_transformers():
        from transformers import AutoModelForSeq2SeqLM

        model, report = fetch(
            name,
            AutoModelForSeq2SeqLM.from_pretrained,
            dtype="float32",
            trust_remote_code=False,
            output_loading_info=True,
        )
        if report["missing_keys"]:
            raise ValueError(f"it lacks the weights {min(report['missing_keys'])}")
        return from_transformers(model, hardware)


def from_transformers(model: Any, hardware: Hardware) -> Network:
    weights = {our_name(n): w for n, w in model.state_dict().items() if "embed_tokens" not in n}
    tied = weights["output"].data_ptr() == weights["embedding"].data_ptr()
    if tied:
        del weights["output"]
    return Network(Architecture.of(model.config.to_dict(), tied), weights, hardware)
