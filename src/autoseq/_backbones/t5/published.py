"""A published T5 that stays frozen."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from autoseq._backbones.frozen import Frozen, load_once
from autoseq._backbones.graphs import checkpoint
from autoseq._backbones.graphs.graph import Graph
from autoseq._backbones.graphs.store import Graphs, built_once
from autoseq._backbones.reader import Reader, Role
from autoseq._backbones.runtime import runtime_for
from autoseq._backbones.t5.graph_backbone import GraphT5
from autoseq._backbones.t5.shape import Architecture, our_name
from autoseq._backbones.text.prompt import Phrase, Prompt
from autoseq._backbones.text.vocabulary import Vocabulary
from autoseq._core.extras import require_extra
from autoseq._core.hub import fingerprint, has_file, opening, revision_of
from autoseq._model.backbone import Backbone
from autoseq._model.model import CheckpointId

if TYPE_CHECKING:
    from autoseq._backbones.t5.network import Network

COST = 8.0


class PublishedT5:
    """Its tokenizer loads first, so that input can be checked before the big download."""

    def __init__(self, name: str, device: str | None) -> None:
        self.name, self._device = name, device
        with opening(name):
            self.fingerprint = fingerprint(name)
            self._config = checkpoint.read_json(name, "config.json")
            if (kind := self._config.get("model_type")) not in ("t5", "mt5"):
                raise ValueError(f"it is a {kind} model, not a T5")

    def vocabulary(self) -> Vocabulary:
        return load_once(("vocabulary", self.fingerprint), self._load_vocabulary)

    def network(self) -> "Network":
        """In PyTorch."""
        from autoseq._backbones.pytorch.hardware import choose_hardware
        from autoseq._backbones.t5.checkpoint import load_network

        key = "t5", self.fingerprint, str(self._device)
        return load_once(key, lambda: load_network(self.name, choose_hardware(self._device)))

    def reader(self, prompt: Prompt, phrases: list[Phrase], features: Sequence[str]) -> Reader:
        backbone = Frozen(self._backbone(prompt, phrases, features), self.fingerprint)
        source = CheckpointId(self.name, revision_of(self.name))
        return Reader(backbone, source, Role.PROMPTED, COST, priors={})

    def _load_vocabulary(self) -> Vocabulary:
        with opening(self.name):
            if has_file(self.name, checkpoint.TOKENIZER):
                return Vocabulary(checkpoint.load_tokenizer(self.name))
            if not has_file(self.name, "spiece.model"):
                raise ValueError("it has no tokenizer")
        require_extra(f"The checkpoint {self.name!r}, with no tokenizer.json,", "train")
        from autoseq._backbones.t5.checkpoint import load_vocabulary

        return load_vocabulary(self.name)

    def _backbone(self, prompt: Prompt, phrases: list[Phrase], features: Sequence[str]) -> Backbone:
        with opening(self.name):
            has_graph = checkpoint.has_safetensors(self.name)
        unusual = None if has_graph else f"The checkpoint {self.name!r}, with no safetensors file,"
        if runtime_for(self._device, unusual) == "torch":
            from autoseq._backbones.t5.backbone import T5Backbone

            return T5Backbone(self.network(), prompt, phrases, features)
        decoder = "tree" if "phrases" in features else "first"
        graphs = {part: self._graph(part) for part in ("encoder", decoder)}
        return GraphT5(graphs, prompt, phrases, features, self._config["d_model"], int8=True)

    def _graph(self, part: str) -> Graph:
        def build() -> Graphs:
            from autoseq._backbones.graphs.t5 import GRAPHS

            weights = checkpoint.CheckpointWeights(self.name, our_name)
            shape = Architecture.of(self._config, tied_output="output" not in weights)
            return {part: GRAPHS[part](shape, weights, True)}

        identity = f"{self.fingerprint} int8 {part}"
        with opening(self.name):
            return load_once(("graph", identity), lambda: built_once(identity, build)[part])
