"""`autoseq label`, as a real server and in a real browser."""

import re
import subprocess
import sys

import openpyxl
from playwright.sync_api import expect

from autoseq import load
from autoseq._training.settings import Settings
from autoseq._web.label.learner import Learner
from labelling import labelling
from pages import TRAP, Client, broken_words, fits_a_phone, wait_until
from tiny import may_guess, rows_of

pytestmark = may_guess
TRUTH = dict(zip(*rows_of(["good", "bad"], 20), strict=True))
NAMES = {"good": "<img src=x>", "bad": "lost_or_stolen_card_while_travelling_abroad_somewhere"}


def test_a_messy_workbook_is_labelled_filled_reviewed_and_filled_again(user, checkpoint, tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in (["Tickets, March"], [], ["id", "text", "note"]):
        sheet.append(row)
    for number, text in enumerate([*TRUTH, None]):
        sheet.append([f"=ROW()+{number}", text, TRAP])
    book.save(path)
    page, before, requests = user.page, path.read_bytes(), []
    page.on("request", lambda request: requests.append(request.url))
    auto, reading = Settings(model=checkpoint), {"text": ["text"], "sheet": "Data"}
    with labelling(path, settings=auto, output="out.xlsx", **reading) as opened:
        user.open(opened)
        expect(page.locator("#others")).to_contain_text(TRAP)
        for _ in range(8):
            user.answer(NAMES[TRUTH[user.read()]])
        user.click("Fill in the rest")
        user.sees("beside your 8 labels", "#filled")

        user.click(f"Review {len(opened.filler.output.marked)} rows")
        least_sure = [text for (text,) in opened.filler.output.marked][:3]
        for text in least_sure:
            assert user.read() == text
            assert user.marked == list(opened.filler.output.marked[text,].labels)
            user.sees("Most like row", "#why")
            user.answer(NAMES[TRUTH[text]])
        user.sees("out of date, by 3 new or changed labels")
        marked = len(opened.filler.output.to_review())
        assert page.inner_text("#advice").startswith(f"Review the {marked} marked rows")
        assert not re.search(
            "Marked|Label about|Keep labelling|stop here", page.inner_text("#side")
        )
        user.sees("Most like row", "#why")
        assert page.evaluate("why.scrollHeight <= why.clientHeight")
        similar = page.inner_text("#why button")
        user.click(similar)
        assert (page.inner_text("#place"), page.inner_text("#guess")[:14]) == (
            similar.title(),
            "It is labelled",
        )
        assert fits_a_phone(page)
        assert broken_words(page) == []

        book = openpyxl.load_workbook(tmp_path / "out.xlsx")
        corrected = [row for row in book["Data"].iter_rows(min_row=4) if row[1].value]
        corrected = [
            row for row in corrected if (row[1].value,) in opened.filler.output.to_review()
        ][-2:]
        for row in corrected:
            row[3].value = "odd"
        book.save(tmp_path / "out.xlsx")
        user.sees("Took 2 changes that you made in out.xlsx")
        user.click("Fill again")
        user.sees("beside your 13 labels", "#filled")
        assert "out of date" not in page.inner_text("#filled")

        sent = Client(opened.server.address).get("/" + page.get_attribute("#destination a", "href"))
        assert sent.content == (tmp_path / "out.xlsx").read_bytes()
        assert page.locator("img").count() == 0
        assert all(url.startswith(opened.server.address) for url in requests)
        assert fits_a_phone(page)
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    rows = [row for row in book["Data"].iter_rows(min_row=4, values_only=True) if row[1]]
    assert book.sheetnames == ["Sheet", "Data"]
    assert {(row[1],): (row[3],) for row in rows if row[6] is None} == opened.session.labels.known
    assert set(load(tmp_path / "model").classes_) == {*NAMES.values(), "odd"}
    assert path.read_bytes() == before


def test_a_rare_row_is_found_and_put_on_the_card(user, table):
    codebook = table("codes.csv", **{"class": ["good", "bad"]})
    with labelling(table("t.csv", text=[*TRUTH, "a rare zebra"]), codebook) as opened:
        user.open(opened)
        user.sees("The model guesses")
        user.press("Control+k")
        user.type("ZEBRA\n")
        titles = ["1 row with “ZEBRA”", "The closest in meaning, without those words"]
        expect(user.page.locator("#found h3")).to_have_text(titles)
        user.click("a rare zebra")
        user.answer("animals")
        assert opened.session.labels.known == {("a rare zebra",): ("animals",)}


def test_a_table_with_no_classes_gets_proposals_to_accept_rename_or_drop(user, table, word_model):
    texts, _ = rows_of(["good", "bad", "enough", "film"], 30)
    settings = Settings("encoder", sentence_model=word_model)
    path = table("t.csv", text=texts)
    with labelling(path, settings=settings, proposes=True) as opened:
        user.open(opened)
        user.sees("fall into these groups")
        dropped, renamed, *kept = opened.session.proposals.found
        user.page.get_by_label(f"Keep {dropped.name}", exact=True).click()
        user.retype(re.compile(f"^Name for {renamed.name}$"), kept[0].name.upper())
        user.sees(f"Use these {len(kept)} classes")
        user.retype(re.compile(f"^Name for {renamed.name}$"), "mine\n")
        user.read()
        wait_until(lambda: "mine" in opened.session.proposals.draft.values())
        opened.session.add_class("mine")
    with labelling(path, settings=settings) as opened:
        user.open(opened)
        user.click(f"Use these {len(kept) + 1} classes")
        labels = opened.session.labels
        assert user.listed == list(labels.classes) == ["mine", *(other.name for other in kept)]
        assert (labels.classes["mine"], labels.known) == (renamed.description, {})
        user.sees("The model guesses")
        expect(user.page.locator("#proposing")).to_be_hidden()
        user.press("Control+z")
        expect(user.page.get_by_label(f"Name for {renamed.name}", exact=True)).to_have_value("mine")
        expect(user.page.get_by_label(f"Keep {dropped.name}", exact=True)).not_to_be_checked()


def test_other_sites_are_refused(table):
    with labelling(table("t.csv", text=list(TRUTH))) as opened:
        client, body = Client(opened.server.address), b'{"name": "a"}'
        same_site = {"Content-Type": "application/json", "Origin": client.address}
        for foreign in (
            {"Origin": "http://example.test"},
            {"Origin": "null"},
            {"Host": "example.test", "Origin": "http://example.test"},
            {"Sec-Fetch-Site": "same-site"},
            {"Content-Type": "text/plain"},
        ):
            assert (
                client.post("/api/add", content=body, headers=same_site | foreign).status_code
                == 403
            )
        assert client.get("/api/next", headers={"Host": "example.test"}).status_code == 403
        assert "frame-ancestors 'none'" in client.get("/").headers["Content-Security-Policy"]
        assert opened.session.labels.classes == {}
        assert client.post("/api/add", content=body, headers=same_site).json() == {"name": "a"}


def test_labelling_goes_on_when_the_model_fails(table, monkeypatch):
    def fail(*_):
        raise OSError("no such network")

    monkeypatch.setattr(Learner, "step", fail)
    with labelling(table("t.csv", text=list(TRUTH))) as opened:
        client = Client(opened.server.address)
        wait_until(lambda: "no such network" in client.get("/api/state").json()["problem"])
        body = {"row": client.get("/api/next").json()["row"]["key"], "labels": [], "new": "a"}
        assert client.post("/api/label", json=body).json()["labelled"] == 1


def test_a_kill_loses_no_label_and_a_second_start_goes_on(table, sentence_model, tmp_path):
    path = table("t.csv", text=list(TRUTH))
    command = [sys.executable, "-m", "autoseq", "label", path, "-o", tmp_path / "out.csv"]
    command += ["--port", "0", "--method", "encoder", "--sentence-model", sentence_model]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            client = Client(re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0])
            row = client.get("/api/next").json()["row"]
            client.post("/api/label", json={"row": row["key"], "labels": [], "new": "a"})
        finally:
            server.kill()
    with labelling(path) as opened:
        assert opened.session.labels.known == {(row["fields"][0][1],): ("a",)}
