"""A small BERT sentence encoder. It knows topics and intents better than T5's states do."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from autoseq._data.examples import Text
from autoseq._t5.checkpoint import opening
from autoseq._t5.hardware import Hardware
from autoseq._t5.packing import Packing, batches_by_length
from autoseq._text.prompt import CHARACTERS_PER_TOKEN, as_typed

MAX_TOKENS = 256
_MAX_CHARACTERS = CHARACTERS_PER_TOKEN * MAX_TOKENS


@dataclass(frozen=True)
class SentenceShape:
    layers: int
    heads: int
    epsilon: float


class SentenceEncoder:
    """The mean of BERT's last states, on packed rows. Weights keep their transformers names."""

    def __init__(
        self,
        shape: SentenceShape,
        weights: dict[str, Tensor],
        tokenizer: Tokenizer,
        hardware: Hardware,
    ) -> None:
        self.shape = shape
        self.weights = {name: w.to(hardware.device, torch.float32) for name, w in weights.items()}
        self.tokenizer = tokenizer
        self.width = len(weights["embeddings.LayerNorm.bias"])
        self._hardware = hardware
        tokenizer.no_padding()
        tokenizer.enable_truncation(MAX_TOKENS)
        tokenizer.encode_special_tokens = True  # a text's own "[SEP]" stays text

    def embed(self, texts: Sequence[Text]) -> Tensor:
        """[rows, width], on the CPU."""
        joined = (as_typed(" ".join(text))[:_MAX_CHARACTERS] for text in texts)
        rows = [self.tokenizer.encode(text).ids for text in joined]
        result = torch.empty(len(rows), self.width)
        lengths = [len(row) for row in rows]
        for batch in batches_by_length(lengths, self._hardware.batch_tokens, len(rows)):
            result[batch] = self._means([rows[index] for index in batch]).cpu()
        return result

    def _means(self, rows: list[list[int]]) -> Tensor:
        device, weights = self._hardware.device, self.weights
        packing = Packing.of_lengths([len(row) for row in rows], device)
        tokens = torch.tensor(list(chain(*rows)), device=device)
        states = (
            weights["embeddings.word_embeddings.weight"][tokens]
            + weights["embeddings.position_embeddings.weight"][packing.present.nonzero()[:, 1]]
            + weights["embeddings.token_type_embeddings.weight"][0]
        )
        states = self._norm(states, "embeddings")
        for layer in range(self.shape.layers):
            states = self._layer(states, packing, f"encoder.layer.{layer}")
        return packing.pad(states).sum(1) / packing.present.sum(1, keepdim=True)

    def _layer(self, states: Tensor, packing: Packing, name: str) -> Tensor:
        queries, keys, values = (
            packing.pad(self._dense(states, f"{name}.attention.self.{part}"))
            .unflatten(2, (self.shape.heads, -1))
            .transpose(1, 2)
            for part in ("query", "key", "value")
        )
        visible = packing.present[:, None, None, :]
        mixed = functional.scaled_dot_product_attention(queries, keys, values, attn_mask=visible)
        mixed = packing.pack(mixed.transpose(1, 2)).flatten(1)
        states = states + self._dense(mixed, f"{name}.attention.output.dense")
        states = self._norm(states, f"{name}.attention.output")
        inner = functional.gelu(self._dense(states, f"{name}.intermediate.dense"))
        return self._norm(states + self._dense(inner, f"{name}.output.dense"), f"{name}.output")

    def _dense(self, inputs: Tensor, name: str) -> Tensor:
        product = self._hardware.kernel(inputs, self.weights[f"{name}.weight"])
        return product + self.weights[f"{name}.bias"]

    def _norm(self, inputs: Tensor, name: str) -> Tensor:
        weight, bias = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(inputs, weight.shape, weight, bias, self.shape.epsilon)


def load_sentence_encoder(name: str, hardware: Hardware) -> SentenceEncoder:
    from huggingface_hub import hf_hub_download

    def file(file_name: str) -> Path:
        return (
            Path(name, file_name) if Path(name).is_dir() else Path(hf_hub_download(name, file_name))
        )

    with opening(name):
        config = json.loads(file("config.json").read_bytes())
        if (config["model_type"], config.get("hidden_act")) != ("bert", "gelu"):
            raise ValueError("the sentence model must be a BERT, such as a MiniLM")
        shape = SentenceShape(
            config["num_hidden_layers"], config["num_attention_heads"], config["layer_norm_eps"]
        )
        weights = {
            key: weight
            for key, weight in load_file(file("model.safetensors")).items()
            if key.startswith(("embeddings.", "encoder.")) and weight.is_floating_point()
        }
        tokenizer = Tokenizer.from_file(str(file("tokenizer.json")))
        encoder = SentenceEncoder(shape, weights, tokenizer, hardware)
        encoder.embed([("Any missing weight fails here.",)])
        return encoder
