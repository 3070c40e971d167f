"""The paper's methods: where the phrases come from, which weights learn, and how fast."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from autoseq._backbones.bert.network import Bert
from autoseq._backbones.t5.network import Network
from autoseq._core.batching import Tokens
from autoseq._paper.training.adapters import add_adapters
from autoseq._paper.training.lora import Lora
from autoseq._paper.training.masked_student import MaskedStudent
from autoseq._paper.training.soft_prompt import add_soft_prompt
from autoseq._paper.training.student import Student, Targets, Tunable, TunedInPlace
from autoseq._paper.training.t5_student import T5Student
from autoseq._text.prompt import Prompt

# Appendix B.1 has one grid for methods with a prompt, and one for those without.
PROMPT_RATES = (2e-5, 6e-5, 9e-5)
PLAIN_RATES = (7e-5, 1e-4, 2e-4)
# The share of the encoder's layers, from the bottom, that LoRA leaves alone.
FROZEN_SHARE = {"thorough": 0.5, "balanced": 0.5, "fast": 0.75}


@dataclass(frozen=True)
class Variant:
    # Under the preset `paper`, "lora" too means every weight.
    tunes: Literal["lora", "all", "adapters", "soft prompt"]
    rate: float  # outside `paper`
    paper_rates: tuple[float, ...] = PROMPT_RATES
    # The longest phrase to search for. None: no search, so the user's phrases or the class names.
    phrase_tokens: int | None = None
    has_blank: bool = True
    # Times the preset's steps. A soft prompt moves slowly, having so little to move.
    patience: int = 1


VARIANTS = {
    "autoseq": Variant("lora", 1.5e-3, phrase_tokens=20),
    "autoword": Variant("lora", 1.5e-3, phrase_tokens=1),
    "manual": Variant("lora", 1.5e-3),
    "finetune": Variant("all", 3e-4, PLAIN_RATES, has_blank=False),
    "adapter": Variant("adapters", 2e-3, PLAIN_RATES, has_blank=False),
    "prompt-tuning": Variant("soft prompt", 0.5, PLAIN_RATES, patience=2),
    "pet": Variant("all", 2e-5),
}


def student_of(network: Network | Bert, prompt: Prompt, rows: Sequence[Tokens]) -> Student:
    if isinstance(network, Bert):
        return MaskedStudent(network, rows, prompt.vocabulary.mask)
    return T5Student(network, rows, 0)


def enrol(
    variant: Variant,
    preset: str,
    network: Network | Bert,
    prompt: Prompt,
    rows: Sequence[Tokens],
    names: Targets,
    seed: int,
) -> tuple[Student, Tunable]:
    """The network as a student of `rows`, and those of its weights that will learn."""
    if isinstance(network, Bert):
        return student_of(network, prompt, rows), TunedInPlace(list(network.parameters()))
    if variant.tunes == "lora" and preset != "paper":
        frozen = int(FROZEN_SHARE[preset] * network.shape.encoder_layers)
        return T5Student(network, rows, frozen), Lora(network, frozen, seed)
    if variant.tunes == "adapters":
        tunable = add_adapters(network, seed)
    elif variant.tunes == "soft prompt":
        tunable = add_soft_prompt(network, names, seed)
    else:
        tunable = TunedInPlace(list(network.parameters()))
    return student_of(network, prompt, rows), tunable
