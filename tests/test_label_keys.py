"""The labelling page's keys, clicks and layout, in a browser and with no model."""

import re
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from autoseq._web.label.learner import Learner
from autoseq._web.label.table import Guess
from labelling import give, labelling
from pages import User, broken_words, fits_a_phone, wait_until

TEXTS = [f"ticket number {number}" for number in range(30)]


@pytest.fixture
def start(user, table, monkeypatch):
    """Opens the page. Gives its session, and the text on the card as the session knows it."""
    monkeypatch.setattr(Learner, "step", lambda *_: False)

    def started(classes=(), guess=(), texts=TEXTS, **reading):
        opened = stack.enter_context(labelling(table("t.csv", text=texts), **reading))
        session = opened.session
        for name in classes:
            session.add_class(name)
            if isinstance(classes, dict):
                session.describe_class(name, classes[name])
        if guess:
            opened.filler.output.filled_from = session.labels.copy()
            opened.filler.output.marked = dict.fromkeys(session.table.rows, Guess(guess, 0.8))
        user.open(opened)
        return session, session.next_row().text

    with ExitStack() as stack:
        yield started
        user.page.goto("about:blank")


def test_typing_a_class_works_whatever_its_first_letter_and_wherever_the_focus_is(start, user):
    session, _ = start(["billing", "login"])
    given = {}
    for name in ("stolen card", "unknown payment", "top up", "fraud", "2fa", "gift", "stolen card"):
        given[user.read(),] = (name,)
        user.page.click("h1")
        user.answer(name)
    assert session.labels.known == given
    assert not session.labels.skipped


@pytest.mark.parametrize("count", [1, 12])
def test_the_number_on_screen_and_the_undo_key_work_after_a_typed_answer(start, user, count):
    names = [f"topic {letter}" for letter in "abcdefghijkl"[:count]]
    session, _ = start(names)
    user.answer("topic a")
    for name in names[0], names[-1]:
        text = user.read()
        user.answer(user.page.get_by_role("option", name=name).locator("kbd").inner_text())
        assert session.labels.known[text,] == (name,)
    assert list(session.labels.classes) == names
    user.press("Control+z")
    assert user.read() == text
    assert (text,) not in session.labels.known
    user.press("Control+Enter")
    assert session.labels.skipped == {(text,)}


def test_a_word_of_another_class_is_not_taken_for_that_class(start, user):
    session, text = start(["not spam"])
    user.type("spam\n")
    assert session.labels.known == {}
    assert (user.listed, user.marked) == (["not spam", "spam"], ["spam"])
    user.read()
    user.press("Enter")
    assert session.labels.known == {text: ("spam",)}


def test_enter_saves_what_is_marked_and_the_arrows_move_the_mark(start, user):
    session, _ = start(["sharepoint", "spring", "wordpress"], guess=("wordpress",))
    for keys, name in [
        ([], "wordpress"),
        (["s"], "sharepoint"),
        (["s", "ArrowDown"], "spring"),
        (["ArrowLeft"], "spring"),
        (["ArrowRight"], "sharepoint"),
        (["s", "Escape"], "wordpress"),
        (["s", "Control+z"], "wordpress"),
    ]:
        text = user.read()
        user.press(*keys)
        assert user.marked == [name]
        assert user.page.inner_text("#save span") == f"Save “{name}”"
        user.press("Enter")
        assert session.labels.known[text,] == (name,)
    assert len(session.labels.known) == 7


def test_a_typing_mistake_makes_no_class_unasked(start, user):
    session, text = start(["sharepoint", "wordpress"], guess=("sharepoint",))
    user.type("wrodpress\n")
    user.press("Enter")
    assert (session.labels.known, len(session.labels.classes)) == ({}, 2)
    user.read()
    user.press("ArrowUp", "Enter")
    assert session.labels.known == {text: ("wordpress",)}


@pytest.mark.parametrize(("typing", "saved"), [("billing", ("billing",)), ("", None)])
def test_a_guess_that_comes_late_holds_up_only_an_answer_that_accepts_it(
    start, user, typing, saved
):
    session, text = start(["billing", "login"])

    def with_a_guess(route):
        view = route.fetch().json()
        view["row"]["guess"] = {"labels": ["login"], "ranked": ["login"], "confidence": 0.8}
        route.fulfill(json=view)

    user.page.route("**/api/state?*", with_a_guess)
    wait_until(lambda: user.read(100) and user.marked == ["login"])
    user.type(typing + "\n")
    assert session.labels.known.get(text) == saved


def test_the_review_ends_when_its_last_rows_are_settled_in_the_file(user, table, monkeypatch):
    monkeypatch.setattr(Learner, "step", lambda *_: False)
    with labelling(table("t.csv", text=TEXTS)) as opened:
        session, output = opened.session, opened.filler.output
        session.add_class("billing")
        output.filled_from = session.labels.copy()
        output.marked = {(TEXTS[0],): Guess(("billing",), 0.5)}
        user.open(opened)
        user.click("Review 1 row")
        user.sees("1 row to go")
        give(session, TEXTS[0], "billing")
        wait_until(lambda: user.read(1000) and user.page.locator("#queue").is_hidden())
        user.page.goto("about:blank")


def test_a_double_press_gives_one_label(start, user):
    session, _ = start(["billing", "login"], guess=("login",))
    billing = user.page.get_by_role("option", name="billing")
    presses = [
        billing.dblclick,
        billing.click,
        user.page.locator("#save").dblclick,
        lambda: user.press("Enter"),
        lambda: user.type("1\n"),
    ]
    for count, press in enumerate(presses, 1):
        user.press("Escape")
        user.read()
        # Each press after the first comes 180 ms after the one before.
        for _ in range(3):
            press()
            user.settle()
            user.press("Escape")
            user.read(180)
        assert len(session.labels.known) == count
    assert "too soon" in user.page.inner_text("#last")

    user.read()
    for _ in range(3):  # a key that is held down
        user.page.keyboard.down("Enter")
        user.settle()
        user.read()
    assert len(session.labels.known) == len(presses) + 1


def test_enter_does_not_label_a_row_that_is_scrolled_out_of_view(start, user):
    session, text = start([f"topic {number}x" for number in range(60)], guess=("topic 3x",))
    user.page.locator("footer").click()
    user.press("Enter")
    assert session.labels.known == {}
    expect(user.page.locator(".text")).to_be_in_viewport()
    user.read()
    user.press("Enter")
    assert session.labels.known == {text: ("topic 3x",)}


@pytest.mark.parametrize(
    "codes", [[*map(str, range(1, 12))], ["4", "1", "3", "2"], ["x", "3", "1"]]
)
def test_a_code_is_its_own_number(start, user, codes):
    session, _ = start(codes, guess=(codes[-1],))
    for code in "13":
        text = user.read()
        user.answer(code)
        assert session.labels.known[text,] == (code,)


def test_several_labels_are_ticked_and_then_saved(start, user):
    codes = [*map(str, range(1, 12))]
    session, text = start(codes, guess=("11", "5"), multi_label=True)
    user.type("3\n")
    user.page.get_by_role("option", name="7").dblclick()
    user.answer("animals")
    assert user.page.inner_text("#save span") == "Save “3”, “7”, “animals”"
    user.press("Enter")
    assert session.labels.known == {text: ("3", "7", "animals")}
    for typing, keys, names in [
        ("", [], ("11", "5")),
        ("1 2\n", [], ("1", "2")),
        ("1,2\n", [], ("1", "2")),
        ("1; anim\n", [], ("1", "animals")),
        ("1\n2\n", ["Control+z"], ("1",)),
        ("1 99\n", ["Escape"], ("11", "5")),
        ("0", [], ()),
    ]:
        text = user.read()
        user.type(typing)
        user.press(*keys, "Enter")
        assert session.labels.known[text,] == names
    text = user.read()
    user.press("Control+g")
    user.type("5\n\n")
    assert session.labels.known[text,] == ("11",)
    assert (len(session.labels.known), len(session.labels.classes)) == (9, 12)


def test_an_answer_that_comes_before_its_row_leaves_nothing_behind(start, user):
    session, _ = start(["billing", "login"])
    held = []
    user.page.route("**/api/label", lambda route: held.append(route), times=1)
    with user.page.expect_request("**/api/label"):
        user.page.keyboard.type("1\n2\n")
    assert user.page.input_value("#typed") == ""
    wait_until(lambda: user.page.title() and held)[0].continue_()
    user.settle()
    user.type("2\n")
    assert user.page.input_value("#typed") == ""
    user.answer("2")
    assert session.labels.sizes() == {"billing": 1, "login": 1}


def test_after_any_action_the_next_keys_answer_the_row(start, user):
    session, _ = start(["keep", "a", "b", "c"])
    user.click("Classes")
    for action in [
        lambda: user.retype("Name of a", "z\n"),
        lambda: user.retype("Name of b", "z\n"),
        lambda: user.retype("Description of z", "the last\n"),
        lambda: (user.click("Remove c"), user.click("Remove it")),
        lambda: user.retype("A new class", "x; y\n"),
        lambda: user.click("Skip"),
        lambda: user.click("Undo"),
    ]:
        action()
        text = user.read()
        user.type("keep\n")
        assert session.labels.known[text,] == ("keep",)
        expect(user.page.locator(".text")).to_be_in_viewport()
    assert list(session.labels.classes) == ["keep", "z", "x", "y"]


@pytest.mark.parametrize("count", [18, 40])
def test_a_long_text_and_a_codebook_fit_a_laptop(start, user, count):
    about = "The customer asks about something that takes a whole sentence to describe properly."
    classes = {f"card_payment_topic_{number}x": about for number in range(count)}
    user.page.set_viewport_size({"width": 1280, "height": 800})
    texts = [f"{text} {about * 20}" for text in TEXTS]
    session, text = start(classes, guess=("card_payment_topic_3x",), texts=texts)
    for part in "#fields", "#save", "#choices", *["#choice-17"] * (count == 18):
        expect(user.page.locator(part)).to_be_in_viewport(ratio=1)
    expect(user.page.get_by_text(about, exact=True).last).to_be_in_viewport()
    user.press("Enter")
    assert list(session.labels.known) == [text]


def test_the_arrows_follow_the_grid_and_a_sole_match_is_marked(start, user):
    start([*(f"topic {letter}" for letter in "abcdefg"), "lost or stolen"], guess=("topic a",))
    before = user.page.locator(".marked").bounding_box()
    user.press("ArrowDown")
    after = user.page.locator(".marked").bounding_box()
    assert (after["x"], after["y"] > before["y"]) == (before["x"], True)
    user.type("stolen")
    assert user.marked == ["lost or stolen"]


def test_a_touch_screen_is_told_of_no_key(browser, table, monkeypatch):
    monkeypatch.setattr(Learner, "step", lambda *_: False)
    path = table("t.csv", text=TEXTS, label=["a", "b", *[""] * 28])
    with labelling(path) as opened, browser.new_page(has_touch=True, is_mobile=True) as page:
        user = User(page)
        page.goto(opened.server.address)
        expect(page.locator("#typed-label")).to_contain_text("Tap a class")
        assert not re.search("Enter|Ctrl", page.inner_text("main"))
        user.read()
        page.get_by_role("option", name="b").tap()
        user.settle()
        assert opened.session.labels.sizes() == {"a": 1, "b": 2}


def test_the_keys_work_on_other_keyboards(start, user):
    session, _ = start(["économie", "login", "school"])
    browser = user.page.context.new_cdp_session(user.page)

    def press(key, code, modifiers=0):
        event = {"key": key, "code": code, "modifiers": modifiers}
        text = "" if modifiers else key
        browser.send("Input.dispatchKeyEvent", event | {"type": "keyDown", "text": text})
        browser.send("Input.dispatchKeyEvent", event | {"type": "keyUp"})
        user.settle()

    for keys, name in [
        ([("é", "Digit2")], "login"),  # French
        ([("é", "Digit2"), ("c", "KeyC")], "économie"),
        ([("š", "Digit3")], "school"),  # Czech
    ]:
        text = user.read()
        for key in keys:
            press(*key)
        user.press("Enter")
        assert session.labels.known[text,] == (name,)
    press("я", "KeyZ", modifiers=2)  # Ctrl+Z in Russian, and then in French
    press("z", "KeyW", modifiers=2)
    assert len(session.labels.known) == 1

    user.read()
    user.type("l")
    browser.send("Input.imeSetComposition", {"text": "o", "selectionStart": 1, "selectionEnd": 1})
    press("Escape", "Escape", modifiers=8)
    press("Enter", "Enter", modifiers=8)
    assert user.page.input_value("#typed") == "lo"
    assert len(session.labels.known) == 1


def test_descriptions_show_and_are_searched_at_any_number_of_classes(start, user):
    codes = {str(code): f"about subject {code}" for code in range(1, 21)} | {"7": "late refunds"}
    session, text = start(codes)
    assert fits_a_phone(user.page)
    assert broken_words(user.page) == []
    assert user.page.locator("#choices small").all_inner_texts() == list(codes.values())
    assert user.page.evaluate("choices.scrollHeight <= choices.clientHeight")
    expect(user.page.locator("#undo")).to_be_in_viewport()
    user.type("refund")
    user.press("Enter")
    assert session.labels.known == {text: ("7",)}


def test_a_long_text_scrolls_by_key_and_starts_at_its_first_word(start, user):
    start(["a"], texts=["\n" * 40 + "@someone_with_a_long_name مرحبا بالعالم\n" * 80])
    assert user.page.text_content(".text").startswith("@someone")
    assert user.page.get_attribute(".text", "dir") == "rtl"
    expect(user.page.locator("#scroll-hint")).to_be_visible()
    user.press("PageDown")
    assert user.page.evaluate("fields.scrollTop") > 100


def test_a_class_in_use_is_split_and_removed_and_a_label_cleared(start, user):
    session, _ = start()
    for text in TEXTS[:3]:
        give(session, text, "cards")
    user.sees("3 of 30")
    user.click("Classes")
    user.click("Split cards")
    user.type("stolen\n")
    for text, name in zip(TEXTS, ["stolen", "", "stolen"], strict=False):
        assert "or is it “stolen”?" in user.page.inner_text("#queue")
        assert user.read() == text
        user.answer(name)
    expect(user.page.locator("#queue")).to_be_hidden()
    assert session.labels.sizes() == {"cards": 1, "stolen": 2}

    user.click("Remove stolen")
    user.sees("2 rows will lose the label “stolen”")
    user.click("Remove it")
    assert (list(session.labels.classes), len(session.labels.known)) == (["cards"], 1)
    user.click("Your labels")
    user.click(TEXTS[1])
    user.click("Clear the label")
    assert session.labels.known == {}
    user.press("Control+z", "Control+z")
    assert session.labels.sizes() == {"cards": 1, "stolen": 2}


def test_editing_a_class_keeps_the_ticks_and_other_edits_and_shows_errors_beside_it(start, user):
    session, text = start([f"topic {letter}" for letter in "abcdefghijklmnop"], multi_label=True)
    user.click("topic b", role="option")
    user.click("Classes")
    user.retype("Description of topic c", "half typed")
    user.retype("Name of topic p", "a; b\n")
    expect(user.page.get_by_label("Name of topic p")).to_be_focused()
    expect(user.page.get_by_text("would look like several labels")).to_be_in_viewport()
    user.retype("Name of topic b", "Topic A")
    user.click("Merge")
    assert user.page.inner_text("#last") == "Merged “topic b” into “topic a”."
    user.page.get_by_label("Description of topic c").press("Enter")
    user.settle()
    assert session.labels.classes["topic c"] == "half typed"
    user.read()
    user.page.click("#save")
    user.settle()
    assert session.labels.known == {text: ("topic a",)}


def test_a_search_says_how_many_rows_match(start, user):
    start(["a"], texts=[*TEXTS[:27], "something else"])
    user.press("Control+k")
    user.type("TICKET\n")
    user.sees("27 rows with “TICKET”")
    user.click("Show more (15 of 27 shown)")
    expect(user.page.locator("#found .listed")).to_have_count(27)
    user.retype("A word", "zebra\n")
    user.sees("No row has “zebra”")


def test_an_open_tab_outlives_a_restart(user, table, monkeypatch):
    monkeypatch.setattr(Learner, "step", lambda *_: False)
    path = table("t.csv", text=TEXTS, label=["a", "b", *[""] * 28])
    with labelling(path) as opened:
        user.open(opened)
    user.type("a\n")
    user.sees("That was not saved")
    user.sees("autoseq has stopped")
    with labelling(path, port=int(opened.server.address.split(":")[2].strip("/"))) as opened:
        user.sees("yet to catch up with your 2 labels")
        user.page.clock.run_for(1000)
        expect(user.page.locator("#actions .caution:visible")).to_have_count(0)
        user.read()
        user.press("Enter")
        assert opened.session.labels.sizes() == {"a": 2, "b": 1}
