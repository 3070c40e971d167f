"""Published sentence encoders, by hub name or folder."""

from typing import TYPE_CHECKING, Any

from autoseq._backbones.bert.shape import BertShape
from autoseq._backbones.frozen import Frozen, load_once
from autoseq._backbones.graphs.checkpoint import (
    CheckpointWeights,
    has_safetensors,
    load_tokenizer,
    read_json,
)
from autoseq._backbones.graphs.store import Graphs, built_once
from autoseq._backbones.reader import Reader, Role
from autoseq._backbones.runtime import runtime_for
from autoseq._backbones.sentence.graph_encoder import GraphSentenceEncoder, feature_depths
from autoseq._backbones.sentence.tokenizer import SentenceTokenizer
from autoseq._core.hub import fingerprint, has_file, opening, revision_of
from autoseq._model.backbone import Backbone
from autoseq._model.model import CheckpointId

if TYPE_CHECKING:
    from autoseq._backbones.sentence.bert import BertSentenceEncoder

E5 = "intfloat/e5-small-v2"
MINI_LM_6 = "sentence-transformers/all-MiniLM-L6-v2"
MINI_LM_12 = "sentence-transformers/all-MiniLM-L12-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The defaults are mean-pooled BERTs of these lengths. The tests hold them equal to the library.
MAX_TOKENS = {E5: 512, MINI_LM_6: 256, MINI_LM_12: 128, MULTILINGUAL: 128}
PLAIN_BERT_TOKENS = 256
# An English vocabulary has some 30,000 to 50,000 tokens, and a multilingual one over twice that.
MULTILINGUAL_TOKENS = 100_000


def sentence_reader(name: str, device: str | None, multilingual: bool = False) -> Reader:
    """An encoder with a large vocabulary is `multilingual` without being called so."""
    encoder = open_sentence_encoder(name, device)
    tokenizer: SentenceTokenizer = vars(encoder.backbone)["tokenizer"]
    multilingual = multilingual or tokenizer.vocabulary_size >= MULTILINGUAL_TOKENS
    # The multilingual encoder's last layer was trained on paraphrases, and has lost the tone.
    # In the others, only the ladder's early stages gain from the other layers.
    taught = ["sentence", "middle"] if multilingual and "middle" in encoder.widths else ["sentence"]
    source = CheckpointId(name, revision_of(name))
    priors = dict.fromkeys(taught, 1.0)
    return Reader(encoder, source, Role.SENTENCE_ENCODER, 1.0, priors, multilingual)


def open_sentence_encoder(name: str, device: str | None) -> Frozen:
    with opening(name):
        identity = fingerprint(name)
        encoder = load_once(("sentence", identity, str(device)), lambda: _open(name, device))
    return Frozen(encoder, identity)


def open_bert_encoder(name: str, device: str | None, middle: bool = False) -> "BertSentenceEncoder":
    """In PyTorch, with weights of its own, which may be tuned."""
    from autoseq._backbones.bert.network import load_bert
    from autoseq._backbones.pytorch.hardware import choose_hardware
    from autoseq._backbones.sentence.bert import BertSentenceEncoder

    network = load_bert(name, "bert", choose_hardware(device))
    return BertSentenceEncoder(network, _tokenizer(name), middle)


def is_mean_pooled_bert(name: str) -> bool:
    """Whether our own forward pass gives what sentence-transformers would."""
    return _bert_max_tokens(name) is not None


def _open(name: str, device: str | None) -> Backbone:
    is_bert = is_mean_pooled_bert(name)
    if runtime_for(device, None if is_bert else f"The sentence model {name!r}") == "onnx":
        return _in_8_bits(name)
    if is_bert:
        return open_bert_encoder(name, device, middle=True)
    from autoseq._backbones.sentence.library import open_with_library

    return open_with_library(name, device)


def _in_8_bits(name: str) -> GraphSentenceEncoder:
    config = read_json(name, "config.json")
    shape = BertShape.of(config, "bert")
    depths = feature_depths(shape.layers, ("lower", "middle", "sentence"))

    def build() -> Graphs:
        from autoseq._backbones.graphs.bert import bert_graphs

        weights = CheckpointWeights(name, lambda key: key.removeprefix("bert."))
        return bert_graphs(shape, weights, True, depths)

    graphs = built_once(f"{fingerprint(name)} int8 {depths}", build)
    return GraphSentenceEncoder(graphs, depths, _tokenizer(name), config["hidden_size"], True)


def _tokenizer(name: str) -> SentenceTokenizer:
    positions = read_json(name, "config.json")["max_position_embeddings"]
    max_tokens = min(positions, _bert_max_tokens(name) or PLAIN_BERT_TOKENS)
    return SentenceTokenizer(load_tokenizer(name), max_tokens)


def _bert_max_tokens(name: str) -> int | None:
    """How many tokens it reads, or None if it is not a mean-pooled BERT in safetensors."""
    if known := MAX_TOKENS.get(name.partition("@")[0]):
        return known
    config = _optional_json(name, "config.json")
    is_bert = (config.get("model_type"), config.get("hidden_act")) == ("bert", "gelu")
    is_usual = config.get("position_embedding_type", "absolute") == "absolute"
    if not (is_bert and is_usual) or "auto_map" in config:
        return None
    if not (has_file(name, "tokenizer.json") and has_safetensors(name)):
        return None
    if not has_file(name, "modules.json"):
        return PLAIN_BERT_TOKENS
    settings = _optional_json(name, "sentence_bert_config.json")
    has_prompt = _optional_json(name, "config_sentence_transformers.json").get(
        "default_prompt_name"
    )
    if has_prompt or settings.get("do_lower_case") or not _only_takes_the_mean(name):
        return None
    stated = _optional_json(name, "tokenizer_config.json").get("model_max_length")
    return int(settings.get("max_seq_length") or stated or config["max_position_embeddings"])


def _only_takes_the_mean(name: str) -> bool:
    modules = read_json(name, "modules.json")
    kinds = [module["type"].rpartition(".")[2] for module in modules]
    is_the_librarys = all(module["type"].startswith("sentence_transformers.") for module in modules)
    is_plain = kinds[:2] == ["Transformer", "Pooling"] and kinds[2:] in ([], ["Normalize"])
    if not (is_the_librarys and is_plain and modules[0]["path"] == ""):
        return False
    pooling = read_json(name, f"{modules[1]['path']}/config.json")
    modes = {key: mode for key, mode in pooling.items() if key.startswith("pooling_mode") and mode}
    return modes in ({"pooling_mode_mean_tokens": True}, {"pooling_mode": "mean"})


def _optional_json(name: str, file_name: str) -> dict[str, Any]:
    return read_json(name, file_name) if has_file(name, file_name) else {}
