"""What a BERT or RoBERTa is, apart from its weights."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class BertShape:
    layers: int
    heads: int
    epsilon: float
    # RoBERTa counts positions from past its padding token.
    first_position: int = 0

    @classmethod
    def of(cls, config: dict[str, Any], family: str) -> "BertShape":
        """From the config.json of a checkpoint of the `family` "bert" or "roberta"."""
        if (config["model_type"], config.get("hidden_act")) != (family, "gelu"):
            raise ValueError(f"it is a {config['model_type']} model, and a {family} is needed here")
        return cls(
            config["num_hidden_layers"],
            config["num_attention_heads"],
            config["layer_norm_eps"],
            config["pad_token_id"] + 1 if family == "roberta" else 0,
        )
