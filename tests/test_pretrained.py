"""Small published checkpoints, used as a user would."""

import json
import re
from itertools import product

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from autoseq import AutoSeqClassifier, AutoSeqWarning, load
from autoseq._backbones.pytorch.hardware import choose_hardware
from autoseq._backbones.sentence import published
from autoseq._backbones.t5.checkpoint import load_network, load_vocabulary
from autoseq._backbones.t5.scoring import score_encoded
from autoseq._backbones.text.prompt import Prompt
from autoseq._backbones.text.template import default_template
from autoseq._core.hub import licence_of, revision_of
from autoseq._core.progress import ignore
from autoseq._data.source import Source
from tiny import plain_scores

pytestmark = pytest.mark.pretrained

ORIGINAL, FLAN = "google-t5/t5-small", "google/flan-t5-small"


@pytest.mark.parametrize("name", [ORIGINAL, FLAN])
def test_tokens_and_scores_equal_transformers(name):
    network = load_network(name, choose_hardware("cpu"))
    prompt = Prompt(default_template(1), load_vocabulary(name))
    assert re.fullmatch("[0-9a-f]{40}", revision_of(name))
    assert licence_of(name) == "apache-2.0"
    rows = prompt.tokens([("A wonderful movie.",), ("no </s> fun <extra_id_0> \uff1c/s\uff1e",)])
    assert (
        rows[0] == AutoTokenizer.from_pretrained(name)("A wonderful movie.<extra_id_0>").input_ids
    )
    assert not prompt.vocabulary.controls & set(rows[1][:-2])
    targets = [
        prompt.target(prompt.phrase(text)) for text in ("Highly recommended.", "Not for me.")
    ]
    expected = plain_scores(AutoModelForSeq2SeqLM.from_pretrained(name), rows, targets)
    scores = score_encoded(network, network.encode(rows), targets)
    torch.testing.assert_close(scores, expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize(("name", "has_blank"), [(ORIGINAL, True), (FLAN, False)])
def test_only_a_checkpoint_that_fills_blanks_is_given_one(name, has_blank):
    model = AutoSeqClassifier(method="autoword", model=name, preset="fast")
    with pytest.warns(AutoSeqWarning, match="Only one row"):
        model.fit(["I loved it", "I hated it"], ["good", "bad"])
    assert bool(model._model.backbones["t5"].get().prompt.opening) == has_blank


@pytest.mark.parametrize("name", [published.E5, published.MINI_LM_6, published.MINI_LM_12])
def test_the_built_in_encoders_equal_sentence_transformers(name):
    texts = ["A wonderful movie.", "Caf\u00e9 No. 5, SOLD OUT!", "dog " * 120 + "a cat. " * 150]
    ours = published.open_bert_encoder(name, "cpu")
    theirs = SentenceTransformer(name, device="cpu")
    assert ours.max_tokens == theirs.max_seq_length
    found = ours.read([(text,) for text in texts], ignore)["sentence"]
    np.testing.assert_allclose(found, theirs.encode(texts, normalize_embeddings=True), atol=1e-5)


def test_the_demo(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, out, err = cli("demo", "--model", FLAN)
    assert code == 0, err
    assert int(re.search(r"of 90 filled rows: (\d+) are right", out)[1]) > 72
    before, after = (
        [cells[:2] for _, cells in Source(tmp_path / "autoseq-demo" / name).open().rows()]
        for name in ("half-labelled.xlsx", "filled.xlsx")
    )
    assert after[:48] == before[:48]
    assert [label for _, label in before].count("") == 422
    assert all(label for _, label in after)


def test_autoseq_from_a_table_to_a_score(cli, tmp_path):
    moods = {"1": ["great", "wonderful", "superb", "lovely"], "0": ["awful", "dull", "bad", "poor"]}
    # Enough that one wrong held-out row, which rounding can decide, raises no warning.
    known = ["film", "plot", "cast", "script", "story", "acting", "scenery", "dialogue"]
    for name, things in (("train", known), ("test", ["music", "ending"])):
        rows = [f"The {t} is {w}.;{m}" for m, words in moods.items() for t in things for w in words]
        (tmp_path / f"{name}.csv").write_text("\n".join(["Review;Label", *rows]))
    flags = ["--method", "autoseq", "--model", ORIGINAL, "--preset", "fast"]
    assert cli("fit", tmp_path / "train.csv", "-o", tmp_path / "m", *flags)[0] == 0
    assert len(set(load(tmp_path / "m").phrases_.values())) == 2
    result = json.loads(cli("evaluate", tmp_path / "m", tmp_path / "test.csv", "--json")[1])
    assert result["accuracy"] > 0.85


def test_confidence_matches_accuracy_on_30_easy_classes():
    things = "apple train piano doctor river camera horse coffee winter castle bridge candle garden"
    things += (
        " rocket pencil whale desert guitar mirror soldier cheese island ladder spider volcano"
    )
    names = (things + " wallet helmet library thunder carpet").split()
    openings = ["I saw the", "Tell me about the", "We like this", "Where is my", "Look, a"]
    frames = [f"{a} {{}} {b}" for a, b in product(openings, ["today", "again", "now", "please"])]
    texts = np.array([[frame.format(name) for name in names] for frame in frames])
    model = AutoSeqClassifier(method="encoder", preset="fast").fit(texts[:16].ravel(), names * 16)
    probabilities = model.predict_proba(texts[16:].ravel())
    accuracy = np.mean(model.classes_[probabilities.argmax(1)] == np.array(names * 4))
    assert accuracy > 0.9
    assert "sentence-transformers/all-MiniLM-L12-v2" in model._model.summary.licences
    assert abs(probabilities.max(1).mean() - accuracy) < 0.1
