"""The labelling page's Fill button: what it writes, and what it takes from an edited output."""

import hashlib
import json
import signal
import threading

import openpyxl
import pytest

from autoseq import AutoSeqError, load
from autoseq._core.progress import Progress
from autoseq._tables.snapshot import digest_of
from autoseq._training.auto import sentences
from autoseq._web.label import views
from autoseq._web.label.learner import Learner
from autoseq._web.label.start import labelling_page
from labelling import ENCODER, driven, files_of, fill, give, labelling
from pages import wait_until
from tiny import may_guess, records, rows_of

pytestmark = may_guess
TRUTH = dict(zip(*rows_of(["good", "bad"], 15), strict=True))
TEXTS = list(TRUTH)


@pytest.fixture(autouse=True)
def _no_model_in_the_loop(monkeypatch):
    monkeypatch.setattr(Learner, "step", lambda *_: False)


@pytest.fixture
def path(table):
    return table("t.csv", text=TEXTS)


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out.csv"


@pytest.fixture
def opened(path):
    with labelling(path) as opened:
        give_first(opened.session, 6)
        yield opened


@pytest.fixture
def edit(table, output):
    """Saves the output with other labels for some texts, and with its rows reversed."""

    def edited(labels, **more):
        rows = records(output.read_text())[::-1]
        for row in rows:
            if row["text"] in labels:
                row.update(label=labels[row["text"]], **more)
        table(output.name, **{name: [row[name] for row in rows] for name in rows[0]})

    return edited


@pytest.fixture
def during_fit(monkeypatch):
    def arranged(action):
        fit = sentences.fit

        def interrupted(job):
            monkeypatch.setattr(sentences, "fit", fit)
            action()
            return fit(job)

        monkeypatch.setattr(sentences, "fit", interrupted)

    return arranged


def give_first(session, count):
    for text in TEXTS[:count]:
        give(session, text, TRUTH[text])


def users_labels(output):
    return {r["text"]: r["label"] for r in records(output.read_text()) if not r["needs_review"]}


def first(count):
    return {text: TRUTH[text] for text in TEXTS[:count]}


def test_the_next_fill_learns_the_corrections_in_the_output(opened, output, edit, tmp_path):
    fill(opened)
    corrected = {TEXTS[0]: "bad", TEXTS[10]: "odd", TEXTS[11]: "odd"}
    edit(corrected | {TEXTS[1]: ""})
    edit({TEXTS[12]: "GOOD"}, needs_review="ok")
    edited = output.read_bytes()
    assert "out-earlier-1.csv" in str(fill(opened).warnings)
    expected = first(6) | corrected | {TEXTS[12]: "good"}
    del expected[TEXTS[1]]
    assert users_labels(output) == expected
    assert list(load(tmp_path / "model").classes_) == ["bad", "good", "odd"]
    assert (tmp_path / "out-earlier-1.csv").read_bytes() == edited
    fill(opened)
    assert not (tmp_path / "out-earlier-2.csv").exists()


def test_corrections_are_taken_once_and_follow_a_rename(path, edit, output):
    with labelling(path) as opened:
        give_first(opened.session, 6)
        fill(opened)
        opened.session.rename_class("bad", "poor")
    edit({TEXTS[0]: "bad"})
    with labelling(path) as opened:
        session = opened.session
        assert session.labels.sizes() == {"good": 2, "poor": 4}
        assert set(opened.filler.output.to_review()) == {(text,) for text in TEXTS[6:]}
        session.undo(len(session.steps))
        fill(opened)
    assert users_labels(output)[TEXTS[0]] == "good"


@pytest.mark.parametrize("version", [1, 2])
def test_corrections_are_taken_from_an_earlier_releases_output(path, edit, output, table, version):
    with labelling(path) as opened:
        give_first(opened.session, 6)
        fill(opened)
    lines = opened.session.log.path.read_text().splitlines()[2:-2]
    header = json.dumps({"format": "autoseq-labels", "version": version})
    pairs = (json.dumps([text, [label]]).encode() for text, label in first(6).items())
    holds = [hashlib.blake2b(pair, digest_size=8).hexdigest() for pair in pairs]
    step = {"action": "write", "digest": digest_of(output)}
    written = json.dumps(step | ({"holds": holds} if version == 2 else {}))
    rows = records(output.read_text())
    names = ["text", "label", "prediction", "confidence", "needs_review"]
    table(output.name, **{name: [row[name] for row in rows] for name in names})
    later = json.dumps({"action": "label", "text": [TEXTS[2]], "labels": ["bad"]})
    opened.session.log.path.write_text("\n".join([header, *lines, written, later]))
    edit({TEXTS[0]: "bad"})
    with labelling(path) as opened:
        fill(opened)
    assert users_labels(output) == first(6) | {TEXTS[0]: "bad", TEXTS[2]: "bad"}


@pytest.fixture
def page(path):
    """After a first fill."""
    with driven(path) as page:
        give_first(page.session, 6)
        assert page.fill() == ""
        yield page


def warnings_of(page):
    page.look()
    return " ".join(page.filler.view()["warnings"])


@pytest.mark.parametrize("text", [TEXTS[0], TEXTS[8]])
def test_the_latest_edit_wins_wherever_it_was_made(page, edit, output, text):
    steps = ["file odd", "file good", "page bad", "file odd", "page good", "fill", "page bad"]
    for step in [*steps, "fill", "file good", "page odd", "file ", "page bad", "file good"]:
        place, _, name = step.partition(" ")
        if place == "fill":
            assert page.fill() == ""
            continue
        edit({text: name}, needs_review="ok") if place == "file" else page.label(text, name)
        assert page.known.get(text) == ((name,) if name else None)
    assert warnings_of(page).count("not taken") == 0
    page.fill()
    assert users_labels(output) == first(6) | {text: "good"}


def test_a_save_that_leaves_a_row_alone_does_not_undo_the_pages_answer(page, edit):
    page.label(TEXTS[0], "bad")
    page.clear(TEXTS[1])
    edit({TEXTS[9]: "odd"})
    assert [page.known.get(TEXTS[row]) for row in (0, 1, 9)] == [("bad",), None, ("odd",)]


def test_a_mended_slip_is_never_guessed(page, edit, output, tmp_path):
    page.label(TEXTS[6], "godo")
    page.label(TEXTS[6], "good")
    for name in "bda", "bad":
        edit({TEXTS[1]: name})
        assert page.known[TEXTS[1]] == (name,)
    page.fill()
    assert list(load(tmp_path / "model").classes_) == ["bad", "good"]


def test_corrections_typed_over_the_predictions_are_asked_about(page, table, output):
    rows = records(output.read_text())
    for row in rows[-6:]:
        row["prediction"] = "good" if row["label"] == "bad" else "bad"
    table(output.name, **{name: [row[name] for row in rows] for name in rows[0]})
    edited = output.read_bytes()
    assert "If you corrected the prediction column" in page.fill()
    assert (len(page.known), output.read_bytes()) == (6, edited)


def test_a_text_is_the_same_with_other_line_ends(table, output):
    texts = [text.replace(" ", "\r\n", 1) for text in TEXTS]
    with driven(table("t.csv", text=texts)) as page:
        for text, label in zip(texts[:6], TRUTH.values(), strict=False):
            page.label(text, label)
        page.fill()
        rows = records(output.read_bytes().decode().replace("\r\n", "\n"))
        rows[9]["needs_review"] = "ok"
        table(output.name, **{name: [row[name] for row in rows] for name in rows[0]})
        assert page.known.keys() == {*texts[:6], texts[9]}
    with driven(table("t.csv", text=[text.replace("\r", "") for text in texts])) as page:
        assert len(page.known) == 7


def test_a_label_is_taken_from_a_row_whose_text_was_mended(page, edit, table, output):
    edit({TEXTS[9]: "odd"}, text="a mended text")
    assert page.known[TEXTS[9]] == ("odd",)
    page.fill()
    assert "you changed the text" in warnings_of(page)
    table("t.csv", text=[*TEXTS[:9], "a mended text", *TEXTS[10:]])
    page.fill()
    assert users_labels(output) == first(6) | {"a mended text": "odd"}


def test_a_labelled_row_that_the_table_lacks_is_named_and_then_taken(page, table, output):
    with output.open("a") as file:
        file.write("a new film,odd\n")
    assert f"row {len(TEXTS) + 2}: the label was not taken" in warnings_of(page)
    table("t.csv", text=[*TEXTS, "a new film"])
    page.fill()
    assert users_labels(output) == first(6) | {"a new film": "odd"}


@pytest.mark.parametrize("is_removed", [False, True])
def test_a_change_of_classes_outdates_the_output(path, table, edit, output, is_removed):
    with driven(path, table("codes.csv", **{"class": ["good", "bad"]})) as page:
        page.fill()
        row = records(output.read_text())[0]
        page.remove(row["label"]) if is_removed else page.rename(row["label"], "other")
        assert "classes have changed" in page.filler.view()["stale"]
        edit({row["text"]: row["label"]}, needs_review="ok")
        assert page.known == ({} if is_removed else {row["text"]: ("other",)})
        assert row["label"] not in page.session.labels.classes
        assert ("since removed" in warnings_of(page)) == is_removed


@pytest.mark.filterwarnings("ignore:.*has no column called")
def test_a_second_column_leaves_the_marks_of_the_first_alone(path, tmp_path):
    for source, output, column in (path, "a.csv", "Mood"), (tmp_path / "a.csv", "b.csv", "Other"):
        with driven(source, output=output, text=["text"], label=[column]) as page:
            assert page.known == {}
            give_first(page.session, 6)
            assert page.fill() == ""
            shown = {name for row in page.session.table.rows.values() for name, _ in row.others}
    assert shown <= {"Mood"}
    before, after = (records((tmp_path / name).read_text()) for name in ("a.csv", "b.csv"))
    assert [[*row.values()][: len(before[0])] for row in after] == [[*r.values()] for r in before]


def test_two_columns_of_classes_are_refused(cli, table, output):
    path = table("t.csv", text=TEXTS, mood=list(TRUTH.values()), topic=list(TRUTH.values()))
    code, _, err = cli("label", path, "-o", output, "--label", "mood", "--label", "topic")
    assert (code, "one column at a time" in err) == (2, True)


def test_a_guess_of_several_labels_is_read_in_the_tables_style(table):
    labels = [f"film, {label}" for label in list(TRUTH.values())[:8]] + ["film", "good", "bad"]
    path = table("t.csv", text=TEXTS, label=[*labels, *[""] * (len(TEXTS) - 11)])
    with driven(path, multi_label=True) as page:
        page.fill()
        guesses = {row["text"]: row["label"] for row in records(page.output.read_text())}
        marked = page.filler.output.marked
    assert any(len(guess.labels) > 1 for guess in marked.values())
    assert all(", ".join(guess.labels) == guesses[text] for (text,), guess in marked.items())


def test_fill_gives_the_pages_figure_for_the_pages_output(path, output, cli, tmp_path):
    with driven(path) as page:
        for text in [*list(page.session.table.rows)[:14], *list(page.session.table.rows)[-4:]]:
            page.label(text[0], TRUTH[text[0]])
        page.fill()
    with driven(path) as page:
        shown = page.filler.output.quality()
    assert "14 rows drawn at random" in shown.lines[1]
    _, out, _ = cli("fill", output, "-o", tmp_path / "again.csv", "--method", "encoder")
    assert f"(likely {shown.score})" in out
    assert shown.lines[1] in out


def test_ctrl_c_stops_a_fill_at_once_and_leaves_no_output(path, output, during_fit):
    during_fit(lambda: signal.raise_signal(signal.SIGINT))
    tables, to = files_of(path)
    with labelling_page(tables, ENCODER, to, 0, Progress()) as opened:
        give_first(opened.session, 6)
        opened.filler.start()
        opened.work()
    assert sorted(file.name for file in output.parent.glob("out*")) == ["out.labels.jsonl"]


def test_an_old_copy_saved_over_the_output_takes_no_label_back(opened, edit, output):
    fill(opened)
    still_open_in_excel = output.read_bytes()
    give(opened.session, TEXTS[0], "bad")
    give(opened.session, TEXTS[8], "good")
    fill(opened)
    output.write_bytes(still_open_in_excel)
    edit({TEXTS[9]: "bad"}, needs_review="ok")
    opened.filler.output.take_edits()
    assert "An older copy" in opened.filler.view()["stale"]
    fill(opened)
    assert users_labels(output) == first(6) | {TEXTS[0]: "bad", TEXTS[8]: "good", TEXTS[9]: "bad"}


def test_what_is_labelled_or_corrected_during_a_fill_is_kept(opened, edit, output, during_fit):
    fill(opened)
    during_fit(lambda: (edit({TEXTS[0]: "bad"}), give(opened.session, TEXTS[9], "good")))
    fill(opened)
    assert users_labels(output) == first(6) | {TEXTS[0]: "bad", TEXTS[9]: "good"}
    assert "by 2 new or changed labels" in opened.filler.view()["stale"]
    assert fill(opened).lines[0] == "The model learnt from 2 new or changed labels."
    assert not opened.filler.view()["stale"]


def test_a_rename_during_a_fill_leaves_one_name_in_the_output(opened, output, during_fit):
    during_fit(lambda: opened.session.rename_class("bad", "poor"))
    fill(opened)
    assert {row["label"] for row in records(output.read_text())} == {"good", "bad"}
    fill(opened)
    assert {row["label"] for row in records(output.read_text())} == {"good", "poor"}
    assert len(opened.session.labels.known) == 6


def test_a_fill_that_fails_or_is_killed_leaves_the_earlier_output(path, output, during_fit):
    def fail():
        assert output.read_bytes() == earlier
        raise AutoSeqError("No such network.")

    with labelling(path) as opened:
        give_first(opened.session, 6)
        fill(opened)
        earlier = output.read_bytes()
        during_fit(fail)
        assert fill(opened, "failed").lines == ("No such network.", "out.csv is as it was before.")
    assert output.read_bytes() == earlier
    with labelling(path) as opened:
        assert opened.filler.state.headline == "The last fill did not finish."
        fill(opened)
    assert not list(output.parent.glob("out-earlier*"))


@pytest.mark.parametrize("content", ["my notes", f"text,label\n{TEXTS[9]},a guess\n"])
def test_an_output_that_cannot_be_read_is_neither_guessed_at_nor_replaced(opened, output, content):
    fill(opened)
    output.write_text(content)
    assert "rename that file" in fill(opened, "failed").lines[0]
    assert (output.read_text(), len(opened.session.labels.known)) == (content, 6)


def test_another_file_in_the_outputs_place_is_copied_first(opened, output):
    output.write_text("my notes")
    assert any("out-earlier-1.csv" in warning for warning in fill(opened).warnings)
    assert output.with_name("out-earlier-1.csv").read_text() == "my notes"


@pytest.mark.parametrize("is_during_the_fill", [False, True])
def test_labels_stay_on_their_rows_when_the_table_is_edited(
    opened, table, output, during_fit, is_during_the_fill
):
    def edit_table():
        table("t.csv", text=["a new film", *TEXTS[-2::-1]])

    during_fit(edit_table) if is_during_the_fill else edit_table()
    fill(opened)
    assert users_labels(output) == first(6)
    assert records(output.read_text())[0]["text"] == "a new film"


def test_a_table_that_was_moved_is_asked_for(opened, path):
    path.rename(path.with_name("moved.csv"))
    assert "has been moved or deleted. Put it back" in fill(opened, "failed").lines[0]


def test_a_removed_class_and_a_cleared_label_leave_the_output(table, output):
    given = first(8) | {TEXTS[8]: "odd", TEXTS[9]: "odd"}
    with labelling(table("t.csv", text=TEXTS, label=[given.get(t, "") for t in TEXTS])) as opened:
        opened.session.remove_class("odd")
        opened.session.clear((TEXTS[7],))
        fill(opened)
    assert users_labels(output) == first(7)
    assert {row["label"] for row in records(output.read_text())} == {"good", "bad"}


def test_the_page_shows_one_figure_and_one_count_of_progress(opened, during_fit):
    give_first(opened.session, len(TEXTS) - 1)
    opened.session.skip((TEXTS[-1],))
    has_begun, may_go_on = threading.Event(), threading.Event()
    during_fit(lambda: (has_begun.set(), may_go_on.wait()))
    opened.filler.start()
    has_begun.wait()
    activity = views.overview(opened.session, opened.filler)["activity"]
    may_go_on.set()
    wait_until(lambda: opened.filler.state.status == "done")
    view, estimate = (
        views.overview(opened.session, opened.filler),
        load(opened.filler.destination.model).estimate_,
    )
    assert activity == ""
    assert view["quality"]["score"].startswith(f"{estimate['low']:.0%} to")
    assert f"{estimate['low']:.0%}" not in str(view["filling"])


def test_a_codebook_fills_before_any_label(path, table, output):
    codebook = table("codes.csv", **{"class": ["good", "bad"], "description": ["good good", ""]})
    with labelling(path, codebook) as opened:
        fill(opened)
        assert len(opened.filler.output.to_review()) == len(TEXTS)
    assert {row["needs_review"] for row in records(output.read_text())} == {"true"}


def test_a_workbook_keeps_its_sheets_and_its_codes_stay_numbers(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    for row in (["body", "code"], *zip(TEXTS[:12], [1, 2, 1, 7] + [None] * 8, strict=True)):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    with labelling(tmp_path / "t.xlsx", output="out.xlsx", label="code", sheet="Data") as opened:
        opened.session.rename_class("7", "2")
        give(opened.session, TEXTS[4], "1")
        fill(opened)
    result = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert result.sheetnames == ["Sheet", "Data"]
    assert [cell.value for cell in result["Data"]["B"]][1:6] == [1, 2, 1, 2, 1]


def test_typed_labels_keep_their_type(table, tmp_path):
    path = table("t.jsonl", text=TEXTS[:6], label=[1, 2, None, None, None, None])
    with labelling(path, output="out.jsonl") as opened:
        with pytest.raises(AutoSeqError, match="values such as 1"):
            opened.session.add_class("three")
        give(opened.session, TEXTS[2], "3")
        fill(opened)
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert [json.loads(line)["label"] for line in lines[:3]] == [1, 2, 3]


def test_yes_no_columns_are_ticked_and_cannot_change(table, output):
    path = table("t.csv", text=TEXTS[:6], a=["1", *[""] * 5], b=["0", *[""] * 5])
    with labelling(path, label=["a", "b"]) as opened:
        give(opened.session, TEXTS[1], "a", "b")
        give(opened.session, TEXTS[2])
        with pytest.raises(AutoSeqError, match="Each class is a column"):
            opened.session.add_class("c")
        fill(opened)
    assert [row["a"] + row["b"] for row in records(output.read_text())[:3]] == ["10", "11", "00"]


def test_agreeing_with_a_table_that_fill_wrote_makes_the_label_the_users(opened, output, tmp_path):
    fill(opened)
    guesses = {row["text"]: row["label"] for row in records(output.read_text())}
    with labelling(output, output="again.csv") as again:
        assert len(again.session.labels.known) == 6
        for text in TEXTS[6:16]:
            give(again.session, text, guesses[text])
        fill(again)
    assert users_labels(tmp_path / "again.csv").keys() == first(16).keys()


def test_every_copy_of_a_text_gets_its_label_and_a_name_stays_text(table, output, tmp_path):
    with labelling(table("t.csv", text=[*TEXTS[:12], TEXTS[0]])) as opened:
        for text in TEXTS[:6]:
            give(opened.session, text, {"good": "=1+1", "bad": "bad"}[TRUTH[text]])
        fill(opened)
        fill(opened)
        assert opened.session.labels.sizes() == {"=1+1": 3, "bad": 3}
    assert records(output.read_text())[-1]["label"] == "'=1+1"
    assert list(load(tmp_path / "model").classes_) == ["=1+1", "bad"]
