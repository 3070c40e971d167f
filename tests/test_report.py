"""The HTML report, in a real browser."""

import json

import pytest

from autoseq import load
from tiny import LABELS, TEXTS, rows_of

TRAP = "</pre><img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>"


def test_the_page_shows_the_fit_as_text_and_fetches_nothing(tiny, browser, tmp_path):
    texts, labels = rows_of([TRAP, "bad"], 10)
    texts, labels = [*texts, f"{'good ' * 40}{TRAP}{'x' * 300}"], [*labels, "bad"]
    model = tiny(preset="balanced").fit(texts, labels)
    model.report(tmp_path / "r.html", test=(TEXTS[:4], ["bad"] * 4))
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "r.html").as_uri())
    for summary in page.locator("summary").all():
        summary.click()
    assert requests == [page.url]
    assert (page.title(), page.locator("img, script").count()) == ("Classifier report", 0)
    assert json.loads(page.inner_text("#phrases")) == model.phrases_
    assert page.locator(".figure b").all_inner_texts()[:2] == [
        f"{model.estimate_['accuracy']:.0%}",
        "50%",
    ]
    assert page.locator(".matrix tbody td").all_inner_texts() == ["", "", "2", "2"]
    assert (page.locator("svg").count(), page.locator(".near").count()) == (2, 4)
    body = page.inner_text("body")
    assert all(text in body for text in (TRAP, TEXTS[0], "Contrast", "Row 20 is labelled"))
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_folder_says_whether_it_holds_text_and_can_do_without(cli, fit, table, tmp_path):
    train = table("t.csv", text=[*TEXTS, "good good good zebra"], label=[*LABELS, "bad"])
    for flags, holds in (([], True), (["--no-keep-text"], False)):
        assert ("holds the training texts" in fit(train, *flags)[2]) == holds
        assert cli("report", tmp_path / "m", "-o", tmp_path / "m/r.html")[0] == 0
        files = {file.name: file.read_bytes() for file in (tmp_path / "m").iterdir()}
        assert json.loads(files["autoseq.json"])["holds_training_text"] == holds
        assert (b"holds the training texts" in files["README.md"]) == holds
        expected = {"r.html", "training-rows.json"} if holds else set()
        assert {name for name, content in files.items() if b"zebra" in content} == expected
        assert load(tmp_path / "m").audit()["suspects"][0]["row"] == 18


@pytest.mark.parametrize(
    ("classes", "each", "shown"), [(2, 1, "No class had"), (20, 2, "12 classes")]
)
def test_the_smallest_and_a_wide_fit_have_reports(tiny, tmp_path, classes, each, shown):
    tiny().fit(*rows_of([f"name {n}" for n in range(classes)], each)).report(tmp_path / "r.html")
    assert shown in (tmp_path / "r.html").read_text()


def test_a_report_replaces_no_table(cli, saved, train):
    before = train.read_bytes()
    assert (cli("report", saved, "-o", train)[0], train.read_bytes()) == (2, before)
