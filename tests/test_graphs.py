"""The graphs that run on onnxruntime, against transformers."""

import json
import os
import pickle
import shutil
import string
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoTokenizer, T5ForConditionalGeneration

from autoseq import AutoSeqError, AutoSeqWarning, load
from autoseq._backbones.graphs import products, store
from autoseq._backbones.graphs.builder import FLOAT, Builder
from autoseq._backbones.prompts import prompt_coverage
from autoseq._backbones.sentence import graph_encoder, published
from autoseq._backbones.sentence.float_encoder import FloatSentenceEncoder
from autoseq._backbones.sentence.tokenizer import SentenceTokenizer
from autoseq._backbones.t5 import graph_scoring
from autoseq._backbones.t5.checkpoint import from_transformers
from autoseq._backbones.t5.float_backbone import FloatT5
from autoseq._backbones.t5.published import PublishedT5
from autoseq._backbones.text.instruction import open_question
from autoseq._backbones.text.prompt import Prompt, as_typed
from autoseq._backbones.text.vocabulary import Vocabulary, unknown_share
from autoseq._core.progress import ignore
from autoseq._model.backbone import Coverage, PhraseQuery, unit_length
from tiny import (
    CPU,
    LABELS,
    RELEASED,
    TEXTS,
    may_guess,
    plain_scores,
    save_checkpoint,
    tiny_t5,
    tiny_tokenizer,
)

ROWS = [(text,) for text in ["", "cat", "dog", "bad " * 40, "it was the red film", *TEXTS]]
REAL = [
    ("My card still hasn't arrived after two weeks.",),
    ("Great battery, but the screen scratches far too easily!",),
    ("Ça coûte 3,50 € — naïve “quotes” and 日本語 too",),
    ("We thank the reviewers. " * 12,),
    ("ok",),
]
PROMPT = Prompt(open_question(1), Vocabulary(tiny_tokenizer()))


def cosines(found, wanted):
    return (unit_length(found) * unit_length(wanted)).sum(1)


@torch.no_grad()
def plain_t5_states(model, rows):
    start = torch.zeros(1, 1, dtype=torch.long)
    outputs = [
        model(torch.tensor([row]), decoder_input_ids=start, output_hidden_states=True)
        for row in rows
    ]
    return {
        "encoder": np.array([out.encoder_last_hidden_state[0].mean(0) for out in outputs]),
        "decoder": np.array([out.decoder_hidden_states[-1][0, 0] for out in outputs]),
    }


@torch.no_grad()
def plain_bert_means(name, rows, depths):
    model = AutoModel.from_pretrained(name)
    layers = [model(torch.tensor([row]), output_hidden_states=True).hidden_states for row in rows]
    return {
        feature: unit_length(np.array([states[depth][0].mean(0) for states in layers]))
        for feature, depth in depths.items()
    }


def float_t5(model, names, features):
    network = from_transformers(model, CPU)
    weights = {name: weight.numpy() for name, weight in network.state_dict().items()}
    return FloatT5(network.shape, weights, PROMPT, list(map(PROMPT.phrase, names)), features)


def assert_same_in_any_batch(backbone, rows):
    with mock.patch.dict(os.environ, OMP_NUM_THREADS="3"):
        together = backbone.read(rows, ignore)
    for index, row in enumerate(rows):
        for name, alone in backbone.read([row], ignore).items():
            np.testing.assert_array_equal(alone[0], together[name][index], name)


@pytest.mark.parametrize("features", [["encoder", "decoder"], ["encoder", "decoder", "phrases"]])
def test_t5_in_32_bits_equals_transformers(family, features):
    model = tiny_t5(family)
    backbone = float_t5(model, ["good", "good enough", "bad"], features)
    found, rows = backbone.read(ROWS[:7], ignore), PROMPT.tokens(ROWS[:7])
    for name, wanted in plain_t5_states(model, rows).items():
        np.testing.assert_allclose(found[name], unit_length(wanted), atol=1e-5)
    if "phrases" in features:
        wanted = plain_scores(model, rows, [PROMPT.target(p) for p in backbone.phrases])
        np.testing.assert_allclose(found["phrases"], wanted, atol=1e-4)


@pytest.mark.parametrize("margin", [0, 2])
def test_pruned_scores_are_exact_where_they_matter_and_never_too_low(monkeypatch, margin):
    monkeypatch.setattr(graph_scoring, "GROUP_TARGETS", 5)
    monkeypatch.setattr(graph_scoring, "BATCH_NODES", 32)
    names = [f"{word} {end}" for word in ("good", "bad", "cat", "dog", "red") for end in "abcd"]
    backbone = float_t5(tiny_t5("flan"), names, ["phrases"])
    exact = backbone.read(ROWS, ignore)["phrases"]
    offsets = np.linspace(0, 3, len(names)) - 2 * exact.mean(0) / 1.5
    found = backbone.score_phrases(ROWS, PhraseQuery(2.0, offsets, margin), ignore)
    logits = 2 * exact + offsets
    matters = logits >= logits.max(1, keepdims=True) - margin
    np.testing.assert_allclose(found[matters], exact[matters], atol=1e-4)
    assert (found >= exact - 1e-4).all()
    listed = np.random.default_rng(0).random(exact.shape) < 0.2
    found = backbone.score_phrases(ROWS, PhraseQuery(1.0, offsets, 0, listed), ignore)
    np.testing.assert_allclose(found[listed], exact[listed], atol=1e-4)
    assert (found > exact + 0.1).any()


@pytest.mark.parametrize("features", [["encoder", "decoder"], ["decoder", "phrases"]])
def test_t5_in_8_bits_is_close_and_the_same_in_any_batch(family, features, tmp_path):
    t5 = PublishedT5(save_checkpoint(tmp_path, family), None)
    phrases = [PROMPT.phrase(name) for name in ("good", "bad enough")]
    backbone = t5.reader(PROMPT, phrases, features).backbone.backbone
    found = backbone.read(ROWS, ignore)
    wanted = float_t5(tiny_t5(family), ["good", "bad enough"], features).read(ROWS, ignore)
    for name in features:
        assert 0 < np.abs(found[name] - wanted[name]).max() < (0.3 if name == "phrases" else 0.04)
    assert_same_in_any_batch(backbone, ROWS)


def test_bert_equals_transformers_in_32_bits_and_is_close_in_8(sentence_model):
    rounded = published.open_sentence_encoder(sentence_model, None).backbone
    network = published.open_bert_encoder(sentence_model, "cpu").network
    weights = {name: weight.numpy() for name, weight in network.weights.items()}
    exact = FloatSentenceEncoder(network.shape, weights, rounded.tokenizer, list(rounded.widths))
    depths = {"lower": 1, "middle": 2, "sentence": 2}
    for name, wanted in plain_bert_means(
        sentence_model, exact.tokenizer.tokens(ROWS), depths
    ).items():
        np.testing.assert_allclose(exact.read(ROWS, ignore)[name], wanted, atol=1e-5)
        assert cosines(rounded.read(ROWS, ignore)[name], wanted).min() > 0.999
    assert_same_in_any_batch(rounded, ROWS)


@pytest.mark.parametrize("kept_bytes", [0, 2000, 2**20])
def test_resuming_from_the_lower_layers_equals_reading(sentence_model, monkeypatch, kept_bytes):
    monkeypatch.setattr(graph_encoder, "MOST_KEPT_BYTES", kept_bytes)
    frozen = published.open_sentence_encoder(sentence_model, None)
    wanted, rows = frozen.backbone.read(ROWS, ignore), [9, 3, 0, 1, 3, 12]
    frozen.read(ROWS[:2], ignore)
    frozen.start(ROWS[9:10], ignore)  # whose lower layers are then cached, but not their states
    for backbone in (frozen.backbone, frozen, frozen):
        started = backbone.start(ROWS, ignore)
        np.testing.assert_array_equal(started.features["lower"], wanted["lower"])
        for name, found in started.finish(rows, ignore).items():
            np.testing.assert_array_equal(found, wanted[name][rows])
        assert len(started.finish([], ignore)["sentence"]) == 0


def test_the_largest_products_fit_the_16_bits_that_avx2_adds_them_in():
    add, weight = Builder(), np.repeat(np.float32([[1], [-1]]), 2048, axis=1)
    inputs = add.input("inputs", FLOAT, ["tokens", 2048])
    graph = add.graph({"outputs": products.rounded(add, inputs)(weight)})
    (steps,) = (array for array in graph.weights.values() if array.dtype == np.int8)
    assert 2 * 255 * int(np.abs(steps).max()) < 2**15
    (outputs,) = graph.run(inputs=np.ones((3, 2048), np.float32))
    np.testing.assert_allclose(outputs, [[2048, -2048]] * 3, rtol=1e-5)


@given(st.text(string.printable + "é<", max_size=90) | st.text("ab .", max_size=90))
def test_coverage_of_plain_texts_is_what_the_tokenizers_would_say(text):
    prompt = Prompt(PROMPT.template, PROMPT.vocabulary, max_tokens=70)
    row = prompt.encode((text,))
    assert prompt_coverage(prompt, [(text,)]) == [Coverage(row.shortened, row.unknown_share)]
    tokenizer = tiny_tokenizer()
    (found,) = SentenceTokenizer(tokenizer, 40).coverage([(text,)])
    encoding = tokenizer.encode(as_typed(text))
    assert found == Coverage(bool(encoding.overflowing), unknown_share(as_typed(text), encoding, 2))


def test_a_graph_is_built_once_and_again_if_its_file_is_damaged(sentence_model, monkeypatch):
    graphs, builds = published.open_sentence_encoder(sentence_model, None).backbone.graphs, []

    def fetch(identity="a"):
        return store.built_once(identity, lambda: builds.append(identity) or graphs)

    before = set(store.stored_files())
    fetch()
    (file,) = set(store.stored_files()) - before
    tokens = np.array([[5, 6, 1]])
    assert (fetch()["lower"].run(inputs=tokens)[0] == graphs["lower"].run(inputs=tokens)[0]).all()
    assert builds == ["a"]
    whole = file.read_bytes()
    for damaged in (whole[:-9], whole[:-9] + bytes(byte ^ 1 for byte in whole[-9:])):
        file.write_bytes(damaged)
        fetch()
    assert builds == ["a"] * 3
    monkeypatch.setattr(store, "BUILDER_VERSION", 0)
    monkeypatch.setattr(store, "MOST_BYTES", 1)
    fetch()
    assert (len(builds), len(store.stored_files())) == (4, 1)


def test_cached_features_depend_on_the_prompt_and_the_precision(checkpoint):
    phrases, other = [PROMPT.phrase("good")], Prompt(open_question(1), PROMPT.vocabulary, 60)
    t5 = PublishedT5(checkpoint, None)
    backbones = [t5.reader(prompt, phrases, ["decoder"]).backbone for prompt in (PROMPT, other)]
    backbones.append(float_t5(tiny_t5("flan"), ["good"], ["decoder"]))
    assert len({repr(backbone.recipe("decoder")) for backbone in backbones}) == 3


def test_a_checkpoint_may_be_in_shards_of_bfloat16(checkpoint, tmp_path):
    folder = shutil.copytree(checkpoint, tmp_path / "t5")
    weights = load_file(folder / "model.safetensors")
    shards = {name: f"{index % 2}.safetensors" for index, name in enumerate(weights)}
    for shard in set(shards.values()):
        save_file(
            {n: w.bfloat16() for n, w in weights.items() if shards[n] == shard}, folder / shard
        )
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    (folder / "model.safetensors").unlink()
    found, wanted = (
        PublishedT5(str(name), None).reader(PROMPT, [], ["decoder"]).backbone.read(ROWS, ignore)
        for name in (folder, checkpoint)
    )
    assert cosines(found["decoder"], wanted["decoder"]).min() > 0.99


def test_a_revision_of_a_built_in_encoder_is_still_that_encoder():
    assert published.is_mean_pooled_bert(f"{published.E5}@ffb93f3")


@may_guess
def test_a_model_in_8_bits_needs_its_folder_no_more_and_stays_on_the_cpu(fitted, saved, tmp_path):
    with pytest.warns(AutoSeqWarning, match="made for the CPU"):
        model = load(saved, device="cuda")
    with pytest.raises(AutoSeqError, match="device 'gpu' is not available"):
        load(saved, device="gpu")
    shutil.rmtree(saved)
    pickle.loads(pickle.dumps(model)).save(tmp_path / "again")
    assert (load(tmp_path / "again").predict_proba(TEXTS) == fitted.predict_proba(TEXTS)).all()


@may_guess
def test_the_default_and_older_folders_never_import_torch(checkpoint, sentence_model, tmp_path):
    older = [
        str(folder)
        for folder in RELEASED.glob("model-v*")
        if folder.is_dir() and not folder.name.endswith(("pet", "sentence-transformers"))
    ]
    script = f"""
import sys, autoseq
model = autoseq.AutoSeqClassifier(model={checkpoint!r}, sentence_model={sentence_model!r})
model.fit({TEXTS}, {[int(label == "good") for label in LABELS]}).export("shipped")
model.explain(["good cat"])
for folder in ["shipped", *{older}]:
    loaded = autoseq.load(folder)
    loaded.predict([["good"] * len(loaded._model.fields.names)])
assert not {{"torch", "transformers"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.pretrained
@pytest.mark.parametrize("name", ["google/flan-t5-small", "google-t5/t5-small"])
def test_a_published_t5_has_the_tokens_and_features_of_transformers(name):
    t5 = PublishedT5(name, None)
    prompt, theirs = Prompt(open_question(1), t5.vocabulary()), AutoTokenizer.from_pretrained(name)
    rows = prompt.tokens(REAL)
    assert rows == theirs([f"{as_typed(t)} Which label fits this text?" for (t,) in REAL]).input_ids
    backbone = t5.reader(prompt, [], ["encoder", "decoder"]).backbone.backbone
    found = backbone.read(REAL, ignore)
    model = T5ForConditionalGeneration.from_pretrained(name)
    for feature, wanted in plain_t5_states(model, rows).items():
        # Rows are much alike in any case, so what counts is how they differ.
        wanted = unit_length(wanted)
        assert cosines(found[feature] - wanted.mean(0), wanted - wanted.mean(0)).mean() > 0.98
    assert_same_in_any_batch(backbone, REAL + REAL[:2])

    phrases = [prompt.phrase(text) for text in ("positive", "a lost card")]
    scores = t5.reader(prompt, phrases, ["phrases"]).backbone.read(REAL, ignore)["phrases"]
    wanted = plain_scores(model, rows, [*map(prompt.target, phrases)]).numpy()
    np.testing.assert_allclose(scores, wanted, rtol=0.08)


@pytest.mark.pretrained
@pytest.mark.parametrize("name", published.MAX_TOKENS)
def test_a_published_encoder_has_the_tokens_and_features_of_transformers(name):
    encoder = published.open_sentence_encoder(name, None).backbone
    rows = encoder.tokenizer.tokens(REAL)
    assert rows == AutoTokenizer.from_pretrained(name)([as_typed(t) for (t,) in REAL]).input_ids
    found = encoder.read(REAL, ignore)
    for feature, wanted in plain_bert_means(name, rows, encoder.depths).items():
        assert cosines(found[feature], wanted).mean() > 0.99
    assert_same_in_any_batch(encoder, REAL + REAL[:2])
