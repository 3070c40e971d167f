"""Labelling, without the page: the stored labels, the picks and the advice."""

import json
import random
import shutil
from contextlib import suppress
from dataclasses import replace

import pytest

from autoseq import AutoSeqError, AutoSeqWarning
from autoseq._core.progress import Progress
from autoseq._data.source import Source
from autoseq._training.fitting import fit_model
from autoseq._training.settings import Settings
from autoseq._web.label import finding, learner, quality
from autoseq._web.label.jobs import final_job
from autoseq._web.label.log import Log, opened_log
from autoseq._web.label.sample import Sample
from autoseq._web.label.session import Session
from autoseq._web.label.table import LabelTable
from autoseq._workflows.fit import TrainingTables
from labelling import ENCODER, give
from tiny import RELEASED, may_guess, rows_of

pytestmark = may_guess
TRUTH = dict(zip(*rows_of(["good", "bad"], 90), strict=True))
FILMS = ["good film", "bad film", "red film", "blue film"]


@pytest.fixture
def stored(tmp_path):
    return tmp_path / "out.labels.jsonl"


@pytest.fixture
def start(stored):
    def started(path, settings=ENCODER, codebook=None, **reading):
        tables = TrainingTables(Source(path, **reading), codebook=codebook)
        return Session(LabelTable.open(tables, settings), Log(stored), settings)

    return started


@pytest.fixture
def films(table):
    return table("films.csv", text=FILMS)


@pytest.fixture
def session(start, table):
    return start(table("t.csv", text=list(TRUTH)))


def settle(session):
    while session.learn():
        pass
    return session.learner.advice


def answer(session, count):
    for number in range(count):
        if number % 3 == 0:
            settle(session)
        (text,) = session.next_row().text
        give(session, text, TRUTH[text])


def test_labels_of_version_1_open_whole_and_can_be_added_to(start, films, stored):
    released = (RELEASED / "labels-v1.jsonl").read_text("utf-8")
    stored.write_text(released, "utf-8")
    session = start(films)
    known = {("good film",): ("très bon",), ("bad film",): ("poor",)}
    assert list(session.labels.classes) == ["très bon", "poor", "spare"]
    assert (session.labels.known, session.labels.skipped) == (known, {("red film",)})
    assert stored.read_text("utf-8") == released
    give(session, "blue film", "spare")
    assert start(films).labels.known == known | {("blue film",): ("spare",)}
    assert stored.read_text("utf-8").startswith(released.replace('"version": 1', '"version": 3'))


def test_a_removal_of_version_1_spares_a_class_that_the_table_has_since_used(start, table, stored):
    shutil.copy(RELEASED / "labels-v1.jsonl", stored)
    labels = start(table("t.csv", text=[*FILMS, "new"], label=["", "", "", "", "unused"])).labels
    assert labels.known["new",] == ("unused",)


def test_labels_of_version_2_open_whole(start, films, stored):
    shutil.copy(RELEASED / "labels-v2.jsonl", stored)
    session = start(films)
    assert session.labels.classes == {"nice": "Praise", "poor": "", "awful": ""}
    assert session.labels.known == {("bad film",): ("poor",), ("red film",): ("nice",)}
    assert session.labels.to_split == [(("bad film",), "poor", "awful")]


@pytest.mark.filterwarnings("ignore:.*has no column called")
def test_labels_of_version_3_open_whole_and_only_for_their_column(start, films, stored):
    shutil.copy(RELEASED / "labels-v3.jsonl", stored)
    session = start(films, label=["Mood"])
    assert session.labels.known == {("good film",): ("nice",), ("bad film",): ("poor",)}
    assert (session.labels.skipped, session.labels.reached) == ({("red film",)}, "8" * 20)
    assert [proposal.share for proposal in session.proposals.found] == [0.75, 0.25]
    assert (session.proposals.draft, session.is_settled) == ({"praise": "nice"}, True)
    with pytest.raises(AutoSeqError, match="your labels for 'Mood', not 'Urgency'"):
        start(films, label=["Urgency"])


@pytest.mark.parametrize("joined_first", [False, True])
def test_labels_outlive_a_change_of_join(start, table, joined_first):
    path = table("t.csv", subject=FILMS, body=FILMS[::-1])
    first = start(path, text=["subject", "body"], join=joined_first)
    row = first.next_row()
    first.label(row.text, (), None, "a")
    second = start(path, text=["subject", "body"], join=not joined_first)
    assert [second.table.rows[text].number for text in second.labels.known] == [row.number]


def test_a_label_that_was_stored_with_its_html_keeps_its_row(start, table, stored):
    html = "<html><body><p>good film</p></body></html>"
    step = json.dumps({"action": "label", "text": [html], "labels": ["a"]})
    stored.write_text(f'{{"format": "autoseq-labels", "version": 2}}\n{step}\n')
    assert start(table("t.csv", text=[html, *FILMS[1:]])).labels.known == {("good film",): ("a",)}


def test_a_row_with_a_body_and_no_subject_is_offered(start, table):
    subjects = [f"about the {text}" if number % 5 else "" for number, text in enumerate(TRUTH)]
    session = start(table("t.csv", subject=subjects, body=list(TRUTH)))
    assert len(session.table.rows) == len(TRUTH)


def test_any_steps_give_the_same_labels_after_a_restart_and_none_once_undone(start, table, stored):
    path = table("t.csv", text=FILMS, label=["a; b", "b", "", ""])
    for seed in range(10):
        stored.unlink(missing_ok=True)
        session, dice = start(path, multi_label=True), random.Random(seed)
        history = {0: session.labels.copy()}
        for _ in range(25):
            text, (name, other) = (dice.choice(FILMS),), dice.sample("abcd", 2)
            method, *arguments = dice.choice(
                [
                    (session.label, text, (name,), session.labels.known.get(text), other),
                    (session.clear, text),
                    (session.skip, text),
                    (session.add_class, name),
                    (session.rename_class, name, other),
                    (session.split_class, name, other),
                    (session.remove_class, name),
                ]
            )
            with suppress(AutoSeqError):
                method(*arguments)
            history[len(session.steps)] = labels = session.labels.copy()
            assert labels.sizes().keys() <= labels.classes.keys()
            assert labels.known.keys() >= {*labels.answered, *(r.text for r in labels.to_split)}
        session = start(path, multi_label=True)
        while session.steps:
            assert session.labels == history[len(session.steps)]
            session.undo(len(session.steps))
        assert session.labels == history[0]


def test_settings_by_class_follow_a_rename_and_a_merge(start, table):
    settings = Settings(
        descriptions={"a": "about cats", "c": "about dogs"},
        phrases={"a": "cat", "b": "red", "c": "dog"},
        class_shares={"a": 2, "b": 1, "c": 1},
    )
    session = start(table("t.csv", text=FILMS, label=["a", "b", "", ""]), settings)
    session.rename_class("a", "z")
    session.rename_class("b", "c")
    job = final_job(session.table, session.labels, settings, Progress())
    assert job.train.classes == ["c", "z"]
    assert job.descriptions == {0: "about dogs", 1: "about cats"}
    assert (job.phrases[1], job.class_shares) == ("cat", [0.5, 0.5])
    give(session, FILMS[2], "new")
    with pytest.warns(AutoSeqWarning, match="does not cover the classes that you added"):
        assert final_job(session.table, session.labels, settings, Progress()).phrases is None


@pytest.mark.parametrize(("cut", "kept"), [(1, 2), (9, 1), (10**6, 0)])
def test_a_step_cut_short_by_a_kill_costs_no_other(start, films, stored, cut, kept):
    first = start(films)
    give(first, FILMS[0], "a")
    give(first, FILMS[1], "a")
    stored.write_bytes(stored.read_bytes()[:-cut] or b'{"format": "auto')
    give(start(films), FILMS[2], "a")
    assert list(start(films).labels.known) == [(text,) for text in (*FILMS[:kept], FILMS[2])]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("my notes", "does not hold autoseq's labels"),
        ('{"format": "autoseq-labels", "version": 4}\n', "Upgrade autoseq"),
        ('{"format": "autoseq-labels", "version": 1}\n{"act\n{"action":"undo"}\n', "line 2"),
    ],
)
def test_labels_that_cannot_be_read_are_refused(stored, content, message):
    stored.write_text(content)
    with pytest.raises(AutoSeqError, match=message):
        Log(stored)


def test_a_label_that_cannot_be_saved_is_not_applied(start, films, stored):
    session = start(films)
    session.add_class("a")
    stored.unlink()
    with pytest.raises(AutoSeqError, match="not saved"):
        give(session, FILMS[0], "a")
    assert session.labels.known == {}


def test_labels_follow_their_texts_when_the_table_changes(start, films, table):
    first = start(films)
    give(first, FILMS[0], "a")
    give(first, FILMS[1], "b")
    with pytest.warns(AutoSeqWarning, match="1 text that the table lacks"):
        second = start(table("films.csv", text=["new film", *FILMS[:0:-1]]))
    assert second.labels.known == {(FILMS[1],): ("b",)}


def test_a_merge_can_be_undone_after_a_restart(start, films):
    first = start(films)
    give(first, FILMS[0], "a")
    give(first, FILMS[1], "b")
    first.rename_class("a", " B ")
    second = start(films)
    assert second.labels.sizes() == {"b": 2}
    second.undo(len(second.steps))
    assert start(films).labels.sizes() == {"a": 1, "b": 1}


def test_one_tab_does_not_overwrite_or_undo_another_unseen(start, films):
    session = start(films)
    session.add_class("b")
    give(session, FILMS[0], "a")
    with pytest.raises(AutoSeqError, match="labelled 'a' meanwhile, in another tab"):
        session.label((FILMS[0],), ("b",), was=None)
    with pytest.raises(AutoSeqError, match="Another tab"):
        session.undo(1)


@pytest.mark.parametrize("name", ["", "  ", "#N/A", "a; c", "a, b", "[]", "-", "\0", "x" * 201])
def test_a_name_that_would_not_read_back_is_refused(start, table, name):
    session = start(table("t.csv", text=FILMS, label=["a", "b", "", ""]))
    with pytest.raises(AutoSeqError):
        session.add_class(name)


def test_half_of_the_first_rows_are_random_and_the_estimate_rests_on_them(session):
    answer(session, 30)
    judgement = settle(session).judgement
    train = final_job(session.table, session.labels, ENCODER, Progress()).train
    random = [t for t, way in zip(train.texts, train.selections, strict=True) if way == "random"]
    assert 15 <= len(random) < 20
    assert set(random) == set(list(session.table.rows)[: len(random)])
    assert [check.text for check in train.checks] == list(session.table.rows)[: len(random)]
    assert set(train.selections) == {"random", "picked"}
    assert (judgement.basis.kind, judgement.basis.rows) == ("checks", len(random))


def test_the_range_outlives_a_cleared_label_and_new_rows(session, start, table):
    answer(session, 42)
    rows = settle(session).judgement.basis.rows
    session.clear(next(iter(session.table.rows)))
    assert settle(session).judgement.basis.rows == rows - 1
    grown = start(table("t.csv", text=[*TRUTH, *(f"{text} again" for text in TRUTH)]))
    judgement = settle(grown).judgement
    assert (judgement.basis.rows, bool(judgement.estimate)) == (rows - 1, True)


def test_skipping_brings_random_rows_too(session):
    answer(session, 13)
    settle(session)
    drawn = len(Sample.of(session.table, session.labels).drawn)
    for _ in range(3):
        session.skip(session.next_row().text)
    assert len(Sample.of(session.table, session.labels).drawn) > drawn


def test_a_second_split_forgets_no_row_of_the_first(start, films):
    session = start(films)
    for text, name in zip(FILMS, "aabb", strict=True):
        give(session, text, name)
    session.split_class("a", "c")
    give(session, FILMS[0], "c")
    session.split_class("b", "d")
    session.rename_class("a", "z")
    give(session, FILMS[2], "b")
    assert start(films).labels.to_split == [((FILMS[3],), "b", "d"), ((FILMS[1],), "z", "c")]


def test_the_next_pick_is_doubtful_and_needs_no_refit(session):
    answer(session, 13)
    advice = settle(session)
    seen = []
    for _ in range(12):
        seen.append(session.next_row().text)
        give(session, seen[-1][0], TRUTH[seen[-1][0]])
    ranks = advice.predictions.confidence.argsort().argsort()
    assert len(set(seen)) == 12
    assert sum(ranks[advice.indices[text]] < 30 for text in seen) >= 6


def test_a_slip_comes_first_among_the_labels_until_it_is_confirmed(session):
    texts = list(TRUTH)[:24]
    for text in texts:
        give(session, text, "bad" if text == texts[4] else TRUTH[text])
    settle(session)
    assert finding.labelled(session, None)[0] == (texts[4],)
    assert finding.slips(session) == {(texts[4],): ["good"]}
    give(session, texts[4], "bad")
    settle(session)
    assert finding.slips(session) == {}


def test_a_hint_improves_the_guesses_and_the_figure(start, table):
    truth = dict(zip(TRUTH, random.Random(0).choices(["up", "down"], k=len(TRUTH)), strict=True))
    path = table("t.csv", text=list(truth), old_rules=list(truth.values()))
    session = start(path, text=["text"], hint="old_rules")
    for (text,) in list(session.table.rows)[:30]:
        give(session, text, truth[text])
    advice = settle(session)
    assert advice.predictions.answers() == [truth[text] for (text,) in advice.indices]
    assert advice.judgement.estimate["accuracy"] > 0.9


def test_a_class_that_the_model_cannot_find_is_named(session):
    for number, text in enumerate(list(TRUTH)[:40]):
        give(session, text, "vague" if number % 9 == 0 else TRUTH[text])
    assert settle(session).weak == ["vague"]


@pytest.mark.parametrize(("late", "is_calm"), [({}, True), ({"bad": "new"}, False)])
def test_a_refit_is_calm_if_the_last_labels_changed_little(session, late, is_calm):
    for number, (text,) in enumerate(list(session.table.rows)[:24]):
        give(session, text, late.get(TRUTH[text], TRUTH[text]) if number >= 14 else TRUTH[text])
    assert quality.is_calm(settle(session)) == is_calm


def test_the_advice_to_stop_waits_for_a_figure_and_then_stands(start, session, monkeypatch):
    answer(session, 12)
    assert quality.while_labelling(settle(session)) == quality.TOO_EARLY
    answer(session, 21)
    assert not session.is_settled
    answer(session, 15)
    assert quality.while_labelling(settle(session)).score.endswith(" to 100%")
    assert session.is_settled
    monkeypatch.setattr(quality, "CALM_CHANGE", 0)
    answer(session, 3)
    assert not quality.is_calm(settle(session))
    assert start(session.table.path).is_settled
    session.label(session.next_row().text, (), None, "new")
    assert not session.is_settled


def test_t5_takes_over_and_gives_way_when_a_class_is_added(start, table, checkpoint, monkeypatch):
    monkeypatch.setattr(learner, "MOST_ROWS", 10)
    session = start(table("t.csv", text=list(TRUTH)[:20]), Settings(model=checkpoint))
    for text in list(session.table.rows)[:6]:
        give(session, text[0], TRUTH[text[0]])
    assert len(settle(session).indices) == 14
    session.describe_class(session.add_class("cat"), "a cat")
    session.learn()
    assert len(session.learner.advice.indices) == 4
    assert settle(session).predictions.logits.shape == (14, 3)


def test_t5_joins_in_for_classes_that_are_only_codes(start, table, checkpoint):
    session = start(table("t.csv", text=list(TRUTH)[:20]), Settings(model=checkpoint))
    for text in list(TRUTH)[:6]:
        give(session, text, {"good": "1", "bad": "2"}[TRUTH[text]])
    advice = settle(session)
    assert "t5" in advice.features.plan.readers
    assert not advice.is_stand_in
    chosen = next(text for text in advice.indices if TRUTH[text[0]] == "good")
    assert set(session.learner.explain(chosen, ["1"], ()).key_words) <= set(chosen[0].split())


def test_a_guess_is_explained_by_its_key_word_and_a_similar_row(start, table, word_model):
    session = start(
        table("t.csv", text=list(TRUTH)), Settings("encoder", sentence_model=word_model)
    )
    answer(session, 12)
    for (text,) in list(settle(session).indices)[:8]:
        found = session.learner.explain((text,), [TRUTH[text]], session.labels.known)
        assert found.key_words[0] == TRUTH[text]
        assert session.labels.known[found.similar] == (TRUTH[text],)


def test_picked_rows_stay_picked_with_dev_rows(session, table):
    answer(session, 12)
    texts = [f"{text} again" for text in list(TRUTH)[:6]]
    dev = table("dev.csv", text=texts, label=list(TRUTH.values())[:6])
    with_dev = replace(session.table, tables=replace(session.table.tables, dev=dev))
    job = final_job(with_dev, session.labels, ENCODER, Progress())
    assert 6 <= len(job.train.checks) < 12
    assert sorted(fit_model(job).held_out.rows) == list(range(12, 18))


def test_labelling_goes_on_where_t5_cannot_load(start, table, tmp_path):
    (tmp_path / "empty").mkdir()
    session = start(table("t.csv", text=list(TRUTH)[:20]), Settings(model=tmp_path / "empty"))
    for text in list(TRUTH)[:4]:
        give(session, text, TRUTH[text])
    assert settle(session).queue
    assert "Only the small model" in session.learner.setback


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-o", "films.csv"], "would replace"),
        (["-o", "out.doc"], "Cannot write a table"),
        (["-o", "out.csv", "--method", "finetune"], "too slow"),
        (["-o", "out.csv", "--regression"], "Regression"),
        (["-o", "out.csv", "--precision", "90"], "between 0 and 1"),
        (["-o", "out.csv", "--save", "films.csv"], "not an autoseq model"),
        (["-o", "busy.csv"], "Another `autoseq label`"),
    ],
)
def test_what_would_fail_later_is_refused_at_once(cli, films, monkeypatch, flags, message):
    monkeypatch.chdir(films.parent)
    with opened_log(films.with_name("busy.labels.jsonl")):
        code, _, err = cli("label", "films.csv", *flags)
    assert code == 2
    assert message in err
