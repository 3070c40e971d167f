"""The HTML report, in a real browser."""

import html
import json
import re
import shlex
from copy import copy
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from autoseq import AutoSeqWarning, load
from autoseq._core.installed import version
from autoseq._model.model import CheckpointId
from autoseq._trust.acceptance import acceptance_rule
from pages import TRAP, broken_words, fits_a_phone
from tiny import LABELS, TEXTS, may_guess, records, rows_of

pytestmark = may_guess
MANY = rows_of(["lost_or_stolen_card_while_travelling_abroad", "bad"], 40)


def unseen(texts):
    """The same words, each text in an order that no training row has."""
    orders = ((" ".join(words) for words in permutations(text.split())) for text in texts)
    return [next(text for text in order if text not in MANY[0] + TEXTS) for order in orders]


@pytest.fixture(scope="module")
def good(encoder):
    """Sure enough, and on enough rows, to prove a precision of 90%."""
    return encoder().fit(*MANY)


@pytest.fixture
def shown(browser, tmp_path):
    with browser.new_page() as page:

        def show(model, **options):
            model.report(tmp_path / "r.html", **options)
            page.goto((tmp_path / "r.html").as_uri())
            return page

        yield show


def words_of(model, folder, **options):
    model.report(folder / "r.html", **options)
    body = (folder / "r.html").read_text("utf-8").partition("<body>")[2]
    return " ".join(re.sub("<[^>]+>", "", body).split())


@pytest.mark.filterwarnings("ignore:Shortened 1 row")
def test_the_page_shows_the_fit_as_text_and_fetches_nothing(tiny, shown):
    texts, labels = rows_of([TRAP, "bad"], 10)
    texts, labels = [*texts, f"{'good ' * 40}{TRAP}{'x' * 300}"], [*labels, "bad"]
    model = tiny().fit(texts, labels)
    page, requests = shown(model, test=(unseen(TEXTS[:4]), ["bad"] * 4)), []
    page.on("request", lambda request: requests.append(request.url))
    page.reload()
    for summary in page.locator("summary").all():
        summary.click()
    assert requests == [page.url]
    assert page.locator("img, script").count() == 0
    assert json.loads(page.inner_text("#phrases")) == model.phrases_
    assert page.inner_text("#estimate") == f"{model.estimate_['accuracy']:.0%}"
    assert page.locator(".matrix tbody td").all_inner_texts() == ["", "", "2", "2"]
    assert page.locator(".swap").all_inner_texts() == [
        f"It took 2 of the 4 rows of bad for {TRAP}."
    ]
    assert "Row 0 of the test table is labelled" in page.inner_text("#mistakes")
    assert "Row 20 of the training table is labelled" in page.inner_text("#suspects")
    assert fits_a_phone(page)


def test_test_rows_overrule_the_estimate(good, shown):
    page = shown(good)
    assert page.inner_text("#unreviewed") != "None"
    assert "Yes." in page.inner_text("#accepting")
    assert page.get_by_role("alert").count() == 0

    texts, labels = MANY
    page = shown(good, test=(unseen(texts), labels[:30] + labels[30:][::-1]))
    assert "test rows overrule the estimate" in page.get_by_role("alert").inner_text()
    how_good, confused, advice = page.locator("#verdict p").all_inner_texts()
    assert how_good.startswith("It got 38% of 80 test rows right")
    assert "25 of the 40 rows" in confused
    assert "before you rely on it" in advice
    assert page.inner_text("#unreviewed") == "None"
    assert "Yes." not in page.inner_text("#accepting")
    assert page.locator("#command").count() == 0
    assert fits_a_phone(page)
    assert broken_words(page) == []


def test_test_rows_that_the_model_learnt_from_are_left_out(good, tmp_path):
    good.save(tmp_path / "m")
    model, (texts, labels) = load(tmp_path / "m"), MANY
    with pytest.warns(AutoSeqWarning, match="leaves out 80 test rows"):
        words = words_of(model, tmp_path, test=([text.upper() for text in texts], labels))
    assert "learnt from all of the test rows" in words
    assert f"{len(set(texts))} held-out rows" in words
    test = texts + unseen(texts[:4]), labels + labels[:4][::-1]
    with pytest.warns(AutoSeqWarning, match="leaves out 80 test rows"):
        words = words_of(model, tmp_path, test=test)
    assert "It got 0% of 4 test rows right" in words
    assert "Row 83 of the test table" in words


def test_rows_that_fall_short_are_not_left_to_the_model_and_every_mistake_is_listed(good, tmp_path):
    texts, labels = MANY
    words = words_of(good, tmp_path, test=(unseen(texts), labels[:70] + labels[70:][::-1]))
    assert "They fall short" in words
    assert "before you rely on it" in words
    assert "leave it the" not in words
    assert "Needs no review None" in words
    assert "The other 2 mistakes" in words
    assert words.count("was taken for") == 10


def test_a_model_that_is_sure_of_few_rows_asks_for_more_labels(good, tmp_path):
    held = good._model.held_out
    logits = np.where(np.arange(80)[:, None] < 8, held.logits, held.logits / 100)
    model = copy(good)._adopt(replace(good._model, held_out=replace(held, logits=logits)))
    words = words_of(model, tmp_path)
    assert re.search(r"label more rows and fit again, since it is sure of only 1\d%", words)


def test_a_class_with_no_rows_withholds_the_advice_to_accept(encoder, tmp_path):
    model = encoder(classes=["good", "bad", "enough"]).fit(*rows_of(["good", "bad"], 40))
    words = words_of(model, tmp_path)
    assert "label a few more rows of enough" in words
    assert "Needs no review None" in words


def test_what_test_rows_prove_is_accepted_with_no_warning(encoder, cli, table, tmp_path):
    texts, labels = rows_of(["good", "bad"], 40)
    model = encoder().fit(TEXTS, LABELS)
    model.save(tmp_path / "m")
    assert "It will warn" in words_of(model, tmp_path)
    test = table("test.csv", text=unseen(texts), label=labels)
    assert cli("report", tmp_path / "m", "--test", test, "-o", tmp_path / "r.html")[0] == 0
    page = html.unescape((tmp_path / "r.html").read_text("utf-8"))
    command = shlex.split(re.search('id="command">autoseq (.*) -o ', page)[1])
    code, out, err = cli(*command)
    assert (code, "warning" in err) == (0, False)
    accepted = [row["accepted"] == "true" for row in records(out)]
    assert accepted == model.accept(unseen(texts), cut_off=float(command[-1])).tolist()
    assert any(accepted)
    assert cli(*command, "--precision", 0.9)[0] == cli(*command[:-1], 90)[0] == 2


def test_a_suspect_row_is_named_with_its_file(cli, fit, table, tmp_path):
    train = table("tickets.csv", text=[*TEXTS, "good good good zebra"], label=[*LABELS, "bad"])
    fit(train)
    cli("report", tmp_path / "m", "--train", train, "-o", tmp_path / "r.html")
    assert "Row 18 of <bdi>tickets.csv</bdi>" in (tmp_path / "r.html").read_text("utf-8")


def test_a_label_that_was_corrected_since_asks_for_another_fit(cli, fit, table, tmp_path):
    texts = [*TEXTS, "good good good zebra"]
    fit(table("tickets.csv", text=texts, label=[*LABELS, "bad"]))
    mended = table("tickets.csv", text=texts[::-1], label=["Good", *LABELS[::-1]])
    with pytest.warns(AutoSeqWarning, match="changed 1 label .* row 2. Fit again"):
        words = words_of(load(tmp_path / "m"), tmp_path, train=mended)
    assert "Fit again. You have changed 1 label" in words
    assert "zebra" not in words


def test_the_report_and_the_card_word_the_estimate_alike_and_a_paper_can_cite_it(good, tmp_path):
    model = good._model
    sources = dict.fromkeys(model.sources, CheckpointId("intfloat/e5-small-v2", "0123456789ab"))
    words = words_of(copy(good)._adopt(replace(model, sources=sources)), tmp_path)
    good.save(tmp_path / "m")
    assert model.summary.estimate_in_words() in words
    assert model.summary.estimate_in_words() in (tmp_path / "m/README.md").read_text("utf-8")
    paragraph, _, references = words.partition("For a methods section")[2].partition("Wang, L.")
    assert f"autoseq {version()} (method encoder" in paragraph
    assert "intfloat/e5-small-v2 (revision 01234567; Wang et al., 2022)" in paragraph
    assert "80 labelled texts in 2 classes (bad: 40, lost_or" in paragraph
    assert f"100% (90% confidence interval {good.estimate_['low']:.0%} to 100%)" in paragraph
    assert ("Wilson, E. B." in references, "Chung" in words) == (True, False)


def test_a_few_test_rows_that_agree_prove_nothing(good, tmp_path):
    words = words_of(good, tmp_path, test=(unseen(MANY[0][:6]), MANY[1][:6]))
    assert "They agree, but are too few." in words
    assert "Yes." not in words


def test_the_printed_command_runs_and_uses_the_printed_cut_off(
    good, cli, table, browser, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    good.save("my model")
    table("my test.csv", body=[*unseen(MANY[0]), "good bad it"], label=[*MANY[1], "bad"])
    assert cli("report", "my model", "--test", "my test.csv", "--text", "body")[0] == 0
    with browser.new_page() as page:
        page.goto((tmp_path / "report.html").as_uri())
        command = shlex.split(page.inner_text("#command"))
        cut_off = page.locator("#accepting td").all_inner_texts()[1]
    assert cli(*command[1:])[0] == 0
    assert "accepted" in (tmp_path / "predictions.csv").read_text()
    assert cut_off == f"{acceptance_rule(good._model, 0.9).threshold:.1%}"


def test_unreadable_and_strange_test_rows_are_named(good, tmp_path):
    test = [*unseen(MANY[0][1:2]), "好好好", "red red red red"], ["bad"] * 3
    with pytest.warns(AutoSeqWarning, match="No answer for"):
        words = words_of(good, tmp_path, test=test)
    assert "could not read 1 of the 3 test rows" in words
    assert "Unlike every training row: 1 of the 3" in words


def test_other_is_scored_as_a_class(encoder, tmp_path):
    model = encoder(other="none").fit(*MANY)
    words = words_of(
        model, tmp_path, test=([*unseen(MANY[0][1:2]), "red red red red"], ["bad", "none"])
    )
    assert "It got 100% of 2 test rows right" in words


@pytest.mark.parametrize("has_test", [False, True])
def test_several_labels_get_micro_f1_and_no_matrix(encoder, tmp_path, has_test):
    labels = [[label, "film"] for label in LABELS]
    model = encoder().fit(TEXTS, labels)
    test = (unseen(TEXTS[:2]), [[], ["bad", "film"]]) if has_test else None
    words = words_of(model, tmp_path, test=test)
    assert "Estimated micro-F1" in words
    assert "Which classes get mixed up" not in words
    assert ("is labelled nothing and was taken for film good" in words) == has_test


def test_a_codebook_has_no_figure_until_test_rows_give_one(encoder, tmp_path):
    model = encoder(classes=["good", "bad"]).fit(TEXTS)
    assert "Nobody knows yet how good" in words_of(model, tmp_path)
    words = words_of(model, tmp_path, test=(TEXTS, LABELS))
    assert "of 16 test rows right" in words
    assert "With no labels to set a cut-off" in words


def test_a_folder_says_whether_it_holds_text_and_can_do_without(cli, fit, table, tmp_path):
    train = table("t.csv", text=[*TEXTS, "good good good zebra"], label=[*LABELS, "bad"])
    for flags, holds in ((["--keep-text"], True), ([], False)):
        assert ("holds the training texts" in fit(train, *flags)[2]) == holds
        assert cli("report", tmp_path / "m", "-o", tmp_path / "m/r.html")[0] == 0
        files = {file.name: file.read_bytes() for file in (tmp_path / "m").iterdir()}
        assert json.loads(files["autoseq.json"])["holds_training_text"] == holds
        assert (b"holds the training texts" in files["README.md"]) == holds
        expected = {"r.html", "training-rows.json"} if holds else set()
        assert {name for name, content in files.items() if b"zebra" in content} == expected
        assert load(tmp_path / "m").audit()["suspects"][0]["row"] == 18


@pytest.mark.filterwarnings("ignore:Only one row")
@pytest.mark.parametrize(
    ("classes", "each", "shown"), [(2, 1, "no class had"), (20, 2, "12 classes")]
)
def test_the_smallest_and_a_wide_fit_have_reports(tiny, tmp_path, classes, each, shown):
    tiny().fit(*rows_of([f"name {n}" for n in range(classes)], each)).report(tmp_path / "r.html")
    assert shown in (tmp_path / "r.html").read_text()


def test_a_report_replaces_no_table(cli, saved, train):
    before = train.read_bytes()
    assert (cli("report", saved, "-o", train)[0], train.read_bytes()) == (2, before)
