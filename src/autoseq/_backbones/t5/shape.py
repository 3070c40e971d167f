"""What a T5 is, apart from its weights, and what we call those."""

import re
from dataclasses import dataclass
from typing import Any

ACTIVATIONS = ("relu", "gelu", "gelu_new", "silu")
_RENAMES = [
    (r"^shared\.weight", "embedding"),
    (r"^lm_head\.weight", "output"),
    (r"^(\w+)\.block\.0\.layer\.0\.SelfAttention\.relative_attention_bias", r"\1_positions"),
    (r"^(\w+)\.final_layer_norm", r"\1_norm"),
    (r"^(encoder\.block\.\d+)\.layer\.1", r"\1.feed_forward"),
    (r"\.layer\.0", ".attention"),
    (r"\.layer\.1", ".cross_attention"),
    (r"\.layer\.2", ".feed_forward"),
    (r"\.(block|SelfAttention|EncDecAttention|DenseReluDense)", ""),
    (r"layer_norm", "norm"),
    (r"wi_0", "wi"),
    (r"wi_1", "gate"),
]


@dataclass(frozen=True)
class Architecture:
    vocabulary: int
    width: int
    heads: int
    head_width: int
    inner_width: int
    encoder_layers: int
    decoder_layers: int
    position_buckets: int
    max_distance: int
    epsilon: float
    activation: str
    gated: bool
    scaled_output: bool
    tied_output: bool
    dropout: float
    # What adapter tuning and soft prompt tuning add to a published network.
    adapter_width: int = 0
    soft_prompt: int = 0

    @classmethod
    def of(cls, config: dict[str, Any], tied_output: bool) -> "Architecture":
        """From a checkpoint's config.json. What that leaves out has transformers' default."""
        is_mt5 = config["model_type"] == "mt5"
        feed_forward = config.get("feed_forward_proj", "gated-gelu" if is_mt5 else "relu")
        activation = "gelu_new" if feed_forward == "gated-gelu" else feed_forward.split("-")[-1]
        if activation not in ACTIVATIONS:
            raise ValueError(f"its activation {activation} is not supported")
        # Older files tell the original T5, which scales, from later ones by its tied weights.
        scales = config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True))
        return cls(
            vocabulary=config["vocab_size"],
            width=config["d_model"],
            heads=config["num_heads"],
            head_width=config["d_kv"],
            inner_width=config["d_ff"],
            encoder_layers=config["num_layers"],
            decoder_layers=config.get("num_decoder_layers") or config["num_layers"],
            position_buckets=config.get("relative_attention_num_buckets", 32),
            max_distance=config.get("relative_attention_max_distance", 128),
            epsilon=config.get("layer_norm_epsilon", 1e-6),
            activation=activation,
            gated=feed_forward.startswith("gated-"),
            scaled_output=scales and not is_mt5,
            tied_output=tied_output,
            dropout=config.get("dropout_rate", 0.1),
        )


def our_name(name: str) -> str:
    """A weight's name here, from the one that transformers gives it."""
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    return name
