"""Proposed classes, a codebook's examples, and new kinds of row."""

import json
import random
import shlex
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score, silhouette_score

import autoseq
from autoseq import AutoSeqClassifier, AutoSeqError, AutoSeqWarning
from autoseq._core.progress import Progress
from autoseq._data.codebook import read_codebook
from autoseq._model.backbone import unit_length
from autoseq._model.centres import Groups
from autoseq._model.reference import Reference
from autoseq._training.auto import subject
from autoseq._trust.new_kinds import find_new_kinds
from autoseq._workflows import new_kinds
from autoseq._workflows.discover import proposals
from autoseq._workflows.discover.grouping import find_groups, silhouette
from autoseq._workflows.discover.naming import name_groups
from autoseq._workflows.discover.phrases import phrases_of
from test_docs import ROOT, run_page  # noqa: F401
from tiny import records, save_sentence_model

BANKING = Path(autoseq.__file__).parent / "_cli/banking77"
SUBJECTS = ["refund", "parcel", "password", "invoice"]
NOISE = [first + second for first in ("lo", "mi", "ra", "tu", "ze") for second in "bdfgklmnpr"]


@pytest.fixture(scope="module")
def words(tmp_path_factory):
    pieces = [f"▁{word}" for word in (*SUBJECTS, *NOISE, "the", "it")] + list(
        "abcdefghijklmnopqrstuvwxyz"
    )
    return save_sentence_model(tmp_path_factory.mktemp("subjects"), pieces, by_words=True)


@pytest.fixture(autouse=True)
def _reads_by_words(_tiny_unless_pretrained, request, monkeypatch, words):
    if not request.node.get_closest_marker("pretrained"):
        monkeypatch.setattr(subject, "ENGLISH_MODEL", words)
        monkeypatch.setattr(subject, "MULTILINGUAL_MODEL", words)


def tickets(seed=0, **sizes):
    """Shuffled texts, and the subject of each."""
    dice = random.Random(seed)
    labels = [name for name, size in sizes.items() for _ in range(size)]
    dice.shuffle(labels)
    rows = [[label] * 3 + dice.sample(NOISE, 4) for label in labels]
    return [" it ".join(dice.sample(row, len(row))) for row in rows], labels


def clouds(sizes, seed, spread=0.12):
    dice, labels = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    dice.shuffle(labels)
    centres = np.eye(48)[: len(sizes)]
    points = centres[labels] + spread * dice.standard_normal((len(labels), 48))
    return unit_length(points).astype(np.float32), labels


@pytest.fixture
def export(table):
    texts, _ = tickets(refund=60, parcel=40, password=20)
    return table("tickets.csv", id=range(120), message=texts)


@pytest.mark.parametrize("sizes", [[30, 30], [300, 60, 25], [60] * 12])
def test_the_number_of_groups_is_found(sizes):
    points, labels = clouds(sizes, 0)
    groups = find_groups(unit_length(points - points.mean(0)), None, 0)
    assert adjusted_rand_score(labels, groups) > 0.9


@pytest.mark.parametrize("rows", [40, 400])
def test_one_cloud_has_no_groups_but_can_be_split(rows):
    points = clouds([rows], 0)[0]
    points = unit_length(points - points.mean(0))
    assert find_groups(points, None, 0) is None
    assert set(find_groups(points, 7, 0)) == set(range(7))


@given(st.integers(0, 99), st.integers(2, 6))
def test_the_quick_silhouette_equals_the_plain_one(seed, count):
    points, labels = clouds([1, *[5] * count], seed, spread=0.5)
    plain = silhouette_score(points, labels, metric="cosine")
    assert silhouette(points, labels) == pytest.approx(plain, abs=1e-4)


@pytest.mark.parametrize(
    ("text", "wanted", "unwanted"),
    [
        ("My top up of the card didn't work, see http://x.org/a", "top up", "card didn't"),
        ("It is the card. Refund it for ann@example.org", "card", "card Refund"),
        ("¿Dónde está la tarjeta de crédito?", "tarjeta de crédito", "la tarjeta"),
        ("パスワードを変更したい", "パスワード", "したい"),
        ("我的信用卡丢了", "信用卡", "我的信用卡丢了"),
        ("मेरा पासवर्ड बदलें", "पासवर्ड", "वर"),
    ],
)
def test_phrases_are_found_in_any_script(text, wanted, unwanted):
    (phrases,) = phrases_of([text])
    assert wanted in phrases
    assert unwanted not in phrases
    assert not any("example" in phrase or "http" in phrase for phrase in phrases)


@given(st.lists(st.text(max_size=30), min_size=3, max_size=9))
def test_every_group_gets_a_name_of_its_own(texts):
    groups, directions = np.arange(len(texts)) % 3, np.eye(3)
    names = name_groups(texts, groups, directions, lambda p: np.ones((len(p), 3)), ["Group 1"])
    distinct = {name.name.casefold() for name in names} - {"group 1", ""}
    assert len(distinct) == 3


def test_discover_names_the_groups_and_gives_their_shares(cli, export):
    code, out, _ = cli("discover", export, "--json")
    classes = json.loads(out)["classes"]
    assert code == 0
    assert [group["name"] for group in classes] == ["refund", "parcel", "password"]
    assert [group["share"] for group in classes] == pytest.approx([1 / 2, 1 / 3, 1 / 6], abs=0.02)
    assert all(group["name"] in text for group in classes for text in group["examples"])
    assert autoseq.discover(pd.read_csv(export)) == json.loads(out)
    assert len(autoseq.discover(export, n=5)["classes"]) == 5


def test_repeats_count_towards_a_share_and_make_no_group():
    texts, labels = tickets(refund=30, parcel=30)
    frame = pd.DataFrame({"text": texts + [texts[labels.index("parcel")]] * 140})
    shares = {group["name"]: group["share"] for group in autoseq.discover(frame)["classes"]}
    assert shares == pytest.approx({"parcel": 0.85, "refund": 0.15})


def test_a_long_table_is_sampled(monkeypatch, texts_read):
    monkeypatch.setattr(proposals, "SAMPLED_ROWS", 100)
    texts, _ = tickets(refund=500, parcel=500)
    assert len(autoseq.discover(pd.DataFrame({"text": sorted(texts)}))["classes"]) == 2
    assert len(set(texts_read["sentence"]) & set(texts)) == 100


@pytest.mark.parametrize("codebook", ["codebook.csv", "codebook.xlsx"])
def test_the_printed_command_labels_the_table(cli, export, monkeypatch, codebook, texts_read):
    monkeypatch.chdir(export.parent)
    command = cli("discover", export.name, "-o", codebook)[1].splitlines()[-1]
    code, out, err = cli(*shlex.split(command)[1:], "--json")
    assert code == 0, err
    result = json.loads(out)
    assert (result["labelled"], result["estimate"], result["needs_review"]) == (0, None, 120)
    assert all(row["label"] in row["message"] for row in records(Path("filled.csv").read_text()))
    assert max(Counter(texts_read["sentence"]).values()) == 1
    assert not texts_read["t5"]


def test_an_edited_codebook_is_never_replaced(cli, export, tmp_path, monkeypatch):
    codebook = tmp_path / "codebook.csv"
    assert cli("discover", export, "-o", codebook, "-n", 2)[0] == 0
    assert cli("discover", export, "-o", codebook)[0] == 0
    assert len(read_codebook(codebook).classes) == 3
    monkeypatch.setenv("AUTOSEQ_CACHE", "off")
    assert cli("discover", export, "-o", codebook)[0] == 0
    monkeypatch.setenv("AUTOSEQ_CACHE", str(tmp_path / "cache"))

    codebook.write_bytes(codebook.read_bytes().replace(b"\nrefund,", b"\nmoney back,"))
    for file in (codebook, export):
        before = file.read_bytes()
        code, _, err = cli("discover", export, "-o", file)
        assert (code, file.read_bytes()) == (2, before)
        assert "your own edits" in err


@pytest.mark.parametrize(
    ("texts", "flags", "message"),
    [
        (["the refund"] * 90, [], "too few different texts"),
        ([f"The parcel {number} is late" for number in range(90)], [], "too few different texts"),
        (tickets(refund=25)[0], ["-n", 20], "too few different texts"),
        (tickets(refund=25)[0], ["-n", 1], "from 2 to 100"),
        (tickets(refund=25)[0], ["--seed", -1], "The seed needs"),
        (tickets(refund=90)[0], [], "as in -n 5"),
        ([f"{chr(0x4E00 + n)}{chr(0x5E00 + n)}" * 3 for n in range(40)], [], "cannot read"),
    ],
)
def test_a_table_with_no_groups_gets_a_message(cli, table, tmp_path, texts, flags, message):
    code, out, err = cli("discover", table("t.csv", text=texts), "-o", tmp_path / "c.csv", *flags)
    assert (code, out) == (2, "")
    assert message in err
    assert not (tmp_path / "c.csv").exists()


def test_rows_with_one_name_are_merged_if_they_have_examples(table):
    columns = {"class": ["pay", "post", "Pay"], "description": ["refund", "", "invoice"]}
    book = read_codebook(table("c.csv", **columns, examples=["a\r\n\r\n b", "", "c"]))
    assert (book.classes, book.descriptions) == (["pay", "post"], {"pay": "refund; invoice"})
    assert book.examples == {"pay": ["a", "b", "c"]}
    with pytest.raises(AutoSeqError, match="row 4: the class 'Pay' is there twice"):
        read_codebook(table("d.csv", **columns, examples=["a", "b", ""]))


def coded(**examples):
    """A codebook that has nothing but examples to go by."""
    return pd.DataFrame({"class": list(examples), "examples": list(examples.values())})


@pytest.mark.parametrize("each", [2, 8])
def test_examples_teach_and_are_not_labels(words, tmp_path, each):
    book = coded(A=tickets(1, refund=each)[0], B="\n".join(tickets(1, parcel=each)[0]))
    texts, labels = tickets(refund=80, parcel=20)
    model = AutoSeqClassifier(method="encoder", sentence_model=words, classes=book).fit(texts)
    assert model.predict(texts).tolist() == ["A" if label == "refund" else "B" for label in labels]
    assert model.estimate_ is None
    model.save(tmp_path / "model", keep_text=True)
    assert not any(b" it refund" in file.read_bytes() for file in (tmp_path / "model").iterdir())


@pytest.mark.filterwarnings("ignore:The estimated .* may be no better than")
def test_labelled_rows_among_the_examples_do_not_raise_the_estimate(encoder, words):
    texts, labels = tickets(refund=24)[0], ["A", "B"] * 12
    plain = encoder(sentence_model=words, classes={"A": "one", "B": "two"}).fit(texts, labels)
    book = coded(A=texts[::2], B=[text.upper() for text in texts[1::2]])
    book["description"] = ["one", "two"]
    given_away = encoder(sentence_model=words, classes=book).fit(texts, labels)
    assert given_away.estimate_ == plain.estimate_


def test_t5_learns_from_examples_that_the_encoder_cannot_tell_apart(
    checkpoint, monkeypatch, texts_read
):
    monkeypatch.setattr("autoseq._training.auto.networks.MODEL", checkpoint)
    examples = [f"the film was {'good ' * (n % 5)}{'bad ' * (n // 5)}it" for n in range(20)]
    book = coded(good=examples[::2], bad=examples[1::2])
    AutoSeqClassifier(classes=book).fit(["good film", "bad film", "it was bad"])
    assert set(examples) <= set(texts_read["t5"])


def test_what_discover_returns_is_a_codebook(export):
    frame = pd.read_csv(export)
    model = AutoSeqClassifier(classes=autoseq.discover(frame)).fit(frame["message"])
    assert model.predict(tickets(1, password=3)[0]).tolist() == ["password"] * 3


@pytest.mark.parametrize(
    ("sizes", "least", "most"),
    [([45, 45, 45, 45, 20], 18, 20), ([50, 50, 50, 50], 0, 1), ([140, 20, 20, 20], 0, 2)],
    ids=["new", "usual", "grown"],
)
def test_a_new_kind_is_noticed_and_a_grown_class_is_not(sizes, least, most):
    alarms = 0
    for seed in range(20):
        batch, labels = clouds(sizes, 100 + seed)
        reference = Reference.of("", Groups.of(*clouds([16] * 4, seed)), batch[:0], labels[:0])
        if kinds := find_new_kinds(reference, batch):
            alarms += 1
            assert len(sizes) == 4 or ((kinds.of(batch) >= 0) == (labels == 4)).mean() > 0.97
    assert least <= alarms <= most


@pytest.fixture(scope="module")
def known(words, tmp_path_factory):
    folder, sizes = tmp_path_factory.mktemp("known") / "model", dict.fromkeys(SUBJECTS[:3], 16)
    pool = tickets(4, refund=40, parcel=40, password=40)[0]
    model = AutoSeqClassifier(method="encoder", sentence_model=words)
    model.fit(*tickets(1, **sizes), pool=pool).save(folder, keep_text=True)
    assert not any(t.encode() in file.read_bytes() for file in folder.iterdir() for t in pool)
    return folder


USUAL = {"refund": 60, "parcel": 60, "password": 60}


def test_discover_lists_only_what_a_model_lacks(cli, known, table, tmp_path):
    flags = ["--model", known, "--json", "-o", tmp_path / "c.csv"]
    assert cli("discover", table("a.csv", text=tickets(3, **USUAL)[0]), *flags)[1] == (
        '{"classes": []}\n'
    )
    assert not (tmp_path / "c.csv").exists()
    batch = table("b.csv", text=tickets(3, **USUAL, invoice=20)[0])
    (new,) = json.loads(cli("discover", batch, *flags)[1])["classes"]
    assert (new["name"], new["share"]) == ("invoice", pytest.approx(0.1, abs=0.02))
    assert sorted(read_codebook(tmp_path / "c.csv").classes) == sorted(SUBJECTS)
    assert autoseq.discover(batch, model=autoseq.load(known)) == {"classes": [new]}


@pytest.mark.parametrize("version", ["model-v3-auto", "model-v2-regressor"])
def test_a_model_that_cannot_tell_says_so(cli, export, version):
    code, _, err = cli("discover", export, "--model", Path(__file__).parent / "released" / version)
    assert code == 2
    assert "Fit it again" in err or "needs a classifier" in err


@pytest.fixture
def only_the_batch_decides(monkeypatch):
    """Every row would be accepted, and none is odd enough to be turned away alone."""
    everything = lambda self, threshold: np.ones(len(self), dtype=bool)  # noqa: E731
    monkeypatch.setattr("autoseq._model.predictions.Predictions.accepted", everything)


@pytest.mark.usefixtures("only_the_batch_decides")
@pytest.mark.filterwarnings("ignore:.*(prove|promise|be sure)")
@pytest.mark.filterwarnings("ignore:.*no text, and so no prediction")
@pytest.mark.filterwarnings("ignore:.*of a new kind")
def test_predict_accepts_no_new_kind_and_changes_no_answer(
    cli, known, table, texts_read, monkeypatch
):
    monkeypatch.setattr("autoseq._workflows.bulk.CHUNK_ROWS", 64)
    texts, labels = tickets(3, **USUAL, invoice=20)
    batch = table("b.csv", id=range(201), text=["", *texts])
    _, out, err = cli("predict", known, batch, "--precision", 0.8)
    rows = records(out)[1:]
    assert sum("a new kind" in line for line in err.splitlines()) == 1
    assert sorted(text for text in texts_read["sentence"] if text in texts) == sorted(texts)
    accepted = Counter(
        label for label, row in zip(labels, rows, strict=True) if row["accepted"] == "true"
    )
    assert accepted["invoice"] == 0
    assert accepted.total() > 170

    model = autoseq.load(known)
    alone = [model.predict_proba([text]).max() for text in texts[:30]]
    assert [float(row["confidence"]) for row in rows[:30]] == pytest.approx(alone, abs=1e-5)
    with pytest.warns(AutoSeqWarning, match="a new kind"):
        assert model.accept(texts, 0.8).tolist() == [row["accepted"] == "true" for row in rows]


def test_a_long_table_is_screened_for_its_new_kind_and_few_rows_are_read(
    known, texts_read, monkeypatch
):
    texts = [(text,) for text in tickets(3, **USUAL, invoice=40)[0]]
    noticed = new_kinds.notice_new_kinds(autoseq.load(known)._model, texts, Progress())
    every = np.ones(len(texts), dtype=bool)
    wanted = noticed.contains(texts, every)
    monkeypatch.setattr(new_kinds, "SCREENED_ROWS", 100)
    texts_read["sentence"].clear()
    found = noticed.contains(texts, every)
    assert not (found & ~wanted).any()
    assert found.sum() >= 0.9 * wanted.sum() >= 30
    assert len(texts_read["sentence"]) < len(texts) / 2


@pytest.mark.usefixtures("only_the_batch_decides")
def test_fill_marks_a_new_kind_though_it_learnt_from_those_rows(cli, words, table, tmp_path):
    labelled, labels = tickets(1, refund=16, parcel=16, password=16)
    texts = tickets(3, **USUAL, invoice=25)[0]
    file = table("t.csv", text=labelled + texts, label=labels + [None] * len(texts))
    flags = ["--method", "encoder", "--sentence-model", words, "--save", tmp_path / "m"]
    assert "a new kind" in cli("fill", file, "-o", tmp_path / "out.csv", *flags)[1]
    rows = records((tmp_path / "out.csv").read_text())[len(labelled) :]
    marked = Counter("invoice" in row["text"] for row in rows if row["needs_review"] == "true")
    assert marked[True] == 25
    assert marked[False] < 10
    assert autoseq.discover(file, model=tmp_path / "m")["classes"][0]["name"] == "invoice"


@pytest.mark.filterwarnings("ignore:.*No labels have checked")
@pytest.mark.filterwarnings("ignore:.*of a new kind")
def test_the_manual_takes_an_export_to_a_monthly_chart(run_page, table, tmp_path):  # noqa: F811
    dates = [f"2025-{1 + row % 6:02}-15" for row in range(180)]
    table("tickets.csv", created=dates, message=tickets(**USUAL)[0])
    table("july.csv", message=tickets(1, **USUAL, invoice=20)[0])
    printed = run_page(ROOT / "docs/discover.md")
    assert "Found 3 classes" in printed
    assert "Found 1 group" in printed
    chart = (tmp_path / "chart.html").read_text("utf-8")
    assert all(word in chart for word in ("Jun 2025", *USUAL))


@pytest.mark.pretrained
def test_real_tickets_go_from_no_labels_to_their_intents():
    tests = pd.read_csv(BANKING / "test.csv")
    frame = pd.concat([pd.read_csv(BANKING / "pool.csv"), tests])[["text"]]
    found = autoseq.discover(frame)
    model = AutoSeqClassifier(method="encoder", classes=found).fit(frame["text"])
    assert 5 <= len(found["classes"]) <= 9
    # Chance is 0. Five classes, with the two intents about cards as one, cannot pass about 0.8.
    assert adjusted_rand_score(tests["label"], model.predict(tests["text"])) > 0.6
