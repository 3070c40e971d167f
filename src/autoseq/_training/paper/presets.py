"""The settings of each of the paper's methods, and of each preset."""

from dataclasses import dataclass
from typing import Literal

# Appendix B.1 has one grid for methods with a prompt, and one for those without.
PROMPT_RATES = (2e-5, 6e-5, 9e-5)
PLAIN_RATES = (7e-5, 1e-4, 2e-4)
# Above this many classes, the quick presets train one mapping and never score the untrained
# network. The top mappings would differ in too few classes to compare, and scoring would be slow.
FEW_CLASSES = 16


@dataclass(frozen=True)
class Variant:
    """One of the paper's methods."""

    # Under the preset `paper`, "lora" too means every weight.
    tunes: Literal["lora", "all", "adapters", "soft prompt"]
    rate: float  # the learning rate of the quick presets
    paper_rates: tuple[float, ...] = PROMPT_RATES
    # The longest phrase to search for. With 0, the user's phrases or the class names are used.
    phrase_tokens: int = 0
    has_blank: bool = True


VARIANTS = {
    "autoseq": Variant("lora", rate=1.5e-3, phrase_tokens=20),
    "autoword": Variant("lora", rate=1.5e-3, phrase_tokens=1),
    "manual": Variant("lora", rate=1.5e-3),
    "finetune": Variant("all", rate=3e-4, paper_rates=PLAIN_RATES, has_blank=False),
    "adapter": Variant("adapters", rate=2e-3, paper_rates=PLAIN_RATES, has_blank=False),
    "prompt-tuning": Variant("soft prompt", rate=0.5, paper_rates=PLAIN_RATES),
    "pet": Variant("all", rate=2e-5),
}


@dataclass(frozen=True)
class NarrowSearch:
    """A cheaper search than the paper's. `SearchPlan` explains the two widths."""

    width: int
    rows: int  # the most that are searched, over all classes
    free_width: int = 0
    # Between two texts, the classes differ too little to pick out rare first words. The paper's
    # beam keeps to common ones such as "No", and ends early there, so it costs little more.
    full_beam_for_pairs: bool = False


@dataclass(frozen=True)
class QuickPlan:
    """One short run. Its length is `epochs`, within the bounds on its steps."""

    epochs: float
    least_steps: int
    most_steps: int
    # The fraction of the encoder's layers, from the bottom, that LoRA leaves alone.
    frozen_layers: float
    # A soft prompt learns slowly, so it trains this many times as long.
    soft_prompt_stretch: float
    # Short rows make steps cheap, so they get a higher minimum.
    least_short_steps: int = 0
    # Whether the model is a running average of the weights. If not, the rate falls at the end.
    averages: bool = False
    # The fractions of an averaged run at which it may stop, if dev rows were given.
    stops: tuple[float, ...] = (1,)
    # Whether the untrained network is validated too, and kept if it is clearly more accurate.
    validates_untrained: bool = True
    # Whether the final model takes out the biases of the user's phrases even with no dev file. A
    # very short run leaves large ones, as when "good" is likelier than "bad" after any text.
    remeasures_bias: bool = False


@dataclass(frozen=True)
class Preset:
    mappings: int
    # None stands for the paper's own search and training, from appendix B.
    search: NarrowSearch | None = None
    training: QuickPlan | None = None
    # None stands for the default checkpoint.
    model: str | None = None
    # None stands for the checkpoint that is tuned.
    search_model: str | None = None

    @property
    def follows_paper(self) -> bool:
        return self.training is None


PRESETS = {
    "fast": Preset(
        mappings=3,
        search=NarrowSearch(width=4, rows=32),
        training=QuickPlan(
            epochs=2.5,
            least_steps=12,
            most_steps=150,
            frozen_layers=0.75,
            soft_prompt_stretch=2,
            validates_untrained=False,
            remeasures_bias=True,
        ),
    ),
    "balanced": Preset(
        mappings=8,
        search=NarrowSearch(width=8, rows=96, free_width=16, full_beam_for_pairs=True),
        training=QuickPlan(
            epochs=6,
            least_steps=32,
            least_short_steps=64,
            most_steps=400,
            frozen_layers=0.5,
            soft_prompt_stretch=2,
            averages=True,
        ),
    ),
    "thorough": Preset(
        mappings=8,
        search=NarrowSearch(width=8, rows=96, free_width=16, full_beam_for_pairs=True),
        training=QuickPlan(
            epochs=16,
            least_steps=200,
            most_steps=800,
            frozen_layers=0.5,
            soft_prompt_stretch=1.25,
            averages=True,
            stops=(0.5, 1),
        ),
    ),
    "paper": Preset(mappings=20, model="google/t5-v1_1-base", search_model="google/t5-v1_1-large"),
}
