"""With the preset "thorough" and hundreds of labels, a tuned encoder joins the model."""

import random

import numpy as np
import pytest

from autoseq import AutoSeqClassifier, load
from autoseq._learning.recipe import Recipe
from autoseq._training import encoder_tuning
from autoseq._training.job import Job
from tiny import WORDS, may_guess


def rows(count):
    """The class is whether two words are the same, which no sum over the words can tell."""
    dice, found = random.Random(0), {}
    while len(found) < count:
        first, second = dice.choice(["good", "bad"]), dice.choice(["cat", "dog"])
        text = " ".join([first, first, second, second, *dice.choices(WORDS[8:], k=5)])
        found[text] = "red" if (first == "good") == (second == "cat") else "blue"
    return list(found), list(found.values())


@pytest.fixture(autouse=True)
def _rate_for_a_random_network(monkeypatch):
    monkeypatch.setattr(encoder_tuning, "ENCODER_RATE", 3e-3)


def test_a_tuned_encoder_learns_what_frozen_ones_cannot(word_model, monkeypatch, tmp_path):
    texts, labels = rows(540)

    def fitted(recipe, preset):
        monkeypatch.setattr(Job, "recipe", recipe)
        model = AutoSeqClassifier(method="encoder", preset=preset, sentence_model=word_model)
        return model.fit(texts[:240], labels[:240])

    fitted(Recipe(tuning_epochs=12), "thorough").save(tmp_path / "m")
    tuned = load(tmp_path / "m")
    with pytest.warns(match="no better than"):
        frozen = fitted(Recipe(tuning_epochs=12), "balanced")
    assert (
        tuned.score(texts[240:], labels[240:]) > 0.9 > 0.7 > frozen.score(texts[240:], labels[240:])
    )
    # Tuning has left the frozen encoder, which later fits share, as it was.
    np.testing.assert_array_equal(tuned._model.novelty.examples, frozen._model.novelty.examples)


@may_guess
@pytest.mark.parametrize(("gain", "is_kept"), [(0.02, False), (-1, True)])
def test_tuning_on_noise_is_dropped_and_never_flatters_the_estimate(
    checkpoint, word_model, monkeypatch, gain, is_kept
):
    dice = random.Random(0)
    texts = [" ".join(dice.choices(WORDS, k=8)) for _ in range(420)]
    labels = ["red", "blue"] * 100
    monkeypatch.setattr(
        Job, "recipe", Recipe(gain_for_tuning=gain, cascade_loss=9, most_escalated=1)
    )
    model = AutoSeqClassifier(preset="thorough", model=checkpoint, sentence_model=word_model)
    model.fit(texts[:200], labels, pool=texts[200:])
    assert ("tuned" in model._model.backbones) == is_kept
    assert ("tuned" in model._model.cascade.stages[-1].heads) == is_kept
    # Three standard errors above chance, on 200 rows.
    assert model.estimate_["accuracy"] < 0.61
