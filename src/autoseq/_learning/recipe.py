"""The constants and rules of the default method, each with its reason.

A benchmark measures a rule by fitting with `Recipe().without(name)`. Limits that only bound time
or memory stay beside the code that they bound.
"""

from dataclasses import dataclass, field, fields, replace
from typing import Any

NEVER = 10**9


def _rule(value: Any, *, off: Any) -> Any:
    return field(default=value, metadata={"off": off})


@dataclass(frozen=True)
class Recipe:
    # Which networks read the rows.

    # From this many classes, they may differ in subject more than in tone. MiniLM then reads the
    # labelled rows beside E5, and the held-out rows choose between them.
    subject_encoder_classes: int = _rule(8, off=NEVER)
    # Two encoders take twice as long, so both stay only if the held-out loss falls by this share.
    gain_for_both_encoders: float = _rule(0.03, off=1.0)
    # With no T5 to compare the texts of a pair, the prior weights of heads on their vectors'
    # cosine and difference.
    pair_priors: tuple[float, ...] = _rule((1.0, 0.5), off=())
    # From this many classes, a T5 that cannot be shown their names adds nothing.
    classes_without_t5: int = _rule(16, off=NEVER)
    # The shares of rows in other languages at which the multilingual encoder joins, and takes over.
    multilingual_joins: float = _rule(0.2, off=NEVER)
    multilingual_takes_over: float = _rule(0.7, off=NEVER)
    # An encoder that tells a codebook's examples apart this far above chance reads the rows alone.
    examples_agreement: float = _rule(0.7, off=NEVER)
    # That takes this many examples, with this many of each class for this share of the classes.
    least_examples: int = 16
    least_examples_a_class: int = 4
    least_classes_with_examples: float = 0.7

    # What the class names teach.

    # From this many classes, each name is one more training row. With fewer, T5 reads the names.
    names_as_rows_classes: int = _rule(8, off=NEVER)
    # With fewer rows than this in some class, heads that score the names need no labels, and help.
    zero_shot_rows: int = _rule(8, off=0)
    # Such a head's prior weight with no labels, and the least that it falls to.
    zero_shot_prior: float = 0.5
    least_zero_shot_prior: float = 0.3
    # With this many rows a class, it has lost half its weight.
    zero_shot_half_life: int = 2
    # Past this many classes it needs wider logits, so its weight grows with their logarithm.
    zero_shot_classes: int = 8

    # How the heads are combined.

    # A head's weight before any row is held out, where a sentence encoder's is 1. T5's decoder has
    # gathered what the question asks for, and its encoder's mean holds all else too.
    t5_encoder_prior: float = 0.6
    t5_decoder_prior: float = 1.0
    # Where labels do not compete, each head alone already gives logits as wide as they should be.
    multi_label_prior_scale: float = _rule(0.5, off=1.0)
    # How far held-out rows may move one head's log-weight, and all of them, in standard deviations.
    weight_spread: float = _rule(0.45, off=0.0)
    temperature_spread: float = _rule(1.0, off=0.0)
    # A head fits a small class's few rows closely, and so underrates that class on new rows.
    corrects_small_classes: bool = _rule(True, off=False)
    # A rare class is answered about as often as it occurs, and not only where it is the likeliest.
    lifts_rare_classes: bool = _rule(True, off=False)
    # Answers are counted by the softmax of logits this many times as wide.
    answer_sharpness: float = 4.0
    # The heads' skill is their held-out recall, from 0 at chance to 1. Under this much, the lift
    # and the pool's guesses fade out, since they would only spread noise.
    useful_skill: float = 0.2
    # Fewer held-out rows than this say nothing of the skill, which is then taken to be middling.
    rows_for_skill: int = 12
    unknown_skill: float = 0.5

    # What unlabelled rows teach.

    # How many are read, under the preset `fast`, by default, and under `thorough`.
    fast_pool_rows: int = 300
    pool_rows: int = 1000
    thorough_pool_rows: int = 2000
    # With fewer a class, the estimated class shares are mostly noise.
    pool_rows_a_class: int = _rule(20, off=0)
    # A pool is of another kind of text if over this share of it is unlike every labelled row.
    most_novel_share: float = _rule(0.5, off=1.0)
    # Labelled rows that a class needs before such a comparison means anything.
    rows_to_compare: int = 4
    # The labelled shares count as this part of the pool where it differs from them only as noise
    # would, and for less the plainer the difference is, down to the second figure.
    share_caution: float = _rule(0.7, off=0.0)
    least_share_caution: float = 0.03
    # From this many answered random checks, their classes are the shares.
    checks_for_shares: int = _rule(20, off=NEVER)
    # Rows that were picked for being hard move the heads' biases. The other rows move them back,
    # by about this many logits.
    picked_bias_spread: float = _rule(0.5, off=0.0)
    # How often the heads guess the pool's labels and learn from those guesses.
    guessing_rounds: int = _rule(3, off=0)
    # What the guesses teach counts this much of the heads, times the pool's share of all the rows.
    guess_weight: float = 1.0
    # Guesses are made from logits this many times as wide, and fitted with this ridge penalty.
    guess_sharpness: float = 2.0
    guess_penalty: float = 3.0
    # Heads near chance take their own bias for the class shares, so those fade out too.
    weighs_by_skill: bool = _rule(True, off=False)

    # Tuning, since heads on frozen features stop improving at a few hundred labels.

    # A copy of the sentence encoder is tuned from this many labelled rows, and this many a class.
    tuning_rows: int = _rule(200, off=NEVER)
    tuning_rows_a_class: int = 12
    # Only its lowest layers are kept, which halves the time.
    tuned_layers: int = 6
    tuning_epochs: int = 4
    # It learns from at most this much, which takes a minute or two on one core.
    most_tuning_rows: int = 800
    most_tuning_bytes: int = 100_000
    # The weights of the frozen heads together and of the tuned one, before any row is held out.
    frozen_prior: float = 0.7
    tuned_prior: float = 0.4
    # It slows every prediction, so it stays only if the held-out loss falls by this share.
    gain_for_tuning: float = _rule(0.02, off=-1.0)

    # The cascade, in which a network reads only the rows that cheaper stages are unsure of.

    # The stages need this many unlabelled rows to learn from the full model's answers.
    cascade_rows: int = _rule(200, off=NEVER)
    # The last stage uses the readers that cost at most this share of the slowest.
    first_stage_cost: float = 0.25
    # The F1 that each class may lose, as the full model's probabilities predict it.
    cascade_loss: float = 0.005
    # If more of the rows than this would go on to T5, the cascade is not worth its mistakes.
    most_escalated: float = 0.7

    # Which texts belong to no class.

    # From this many classes, a novel text also gets a low logit for each, which helps to find it.
    novelty_logit_classes: int = _rule(8, off=NEVER)

    def most_pool_rows(self, preset: str) -> int:
        by_preset = {"fast": self.fast_pool_rows, "thorough": self.thorough_pool_rows}
        return by_preset.get(preset, self.pool_rows)

    def without(self, rule: str) -> "Recipe":
        """Return this recipe with one of `RULES` turned off."""
        return replace(self, **{rule: RULES[rule]})


# Each rule that can be turned off, with the value that does so.
RULES = {rule.name: rule.metadata["off"] for rule in fields(Recipe) if rule.metadata}
RECIPE = Recipe()
