"""Class shares of a table and its groups, and how often their intervals hold."""

import json
from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from autoseq import AutoSeqError, AutoSeqWarning, load
from autoseq._core.progress import Progress
from autoseq._data.groups import GroupColumn, group_rows
from autoseq._learning.recipe import Recipe
from autoseq._training.job import Job
from autoseq._trust.counting import calibrated, gaps
from autoseq._trust.counting.shares import Estimates, KnownRows, Totals
from autoseq._trust.counting.table import TableCount
from autoseq._workflows import bulk
from autoseq._workflows.count import answers
from pages import TRAP, fits_a_phone
from tiny import LABELS, TEXTS, records

GOOD, BAD = TEXTS[::2], TEXTS[1::2]


@pytest.fixture(scope="module")
def fitted(encoder):
    return encoder().fit(TEXTS, LABELS)


@pytest.fixture
def few_draws(monkeypatch):
    monkeypatch.setattr(calibrated, "BIAS_DRAWS", 10)
    monkeypatch.setattr(gaps, "MOST_DRAWS", 100)


def simulated(rng, labels, skill, bias=1):
    """Rows from a model that favours the first class, and is calibrated but for that."""
    truth = np.eye(3)[labels]
    logits = skill * (skill * truth + rng.normal(size=truth.shape)) + [bias, 0, 0]
    return KnownRows(softmax(logits, 1), truth)


def counted_from(rows, labelled, groups=None, level=0.9):
    """`labelled` is held-out rows, or the indices of checked ones."""
    chosen, is_checked = np.eye(3)[rows.probabilities.argmax(1)], isinstance(labelled, np.ndarray)
    masks = [] if groups is None else [groups == group for group in np.unique(groups)]
    whole, *parts = (Totals.of(rows.probabilities[m], chosen[m]) for m in [slice(None), *masks])
    checked_groups = groups[labelled] if masks and is_checked else np.empty(0, int)
    labelled, assumed = rows[labelled] if is_checked else labelled, np.full(3, 1 / 3)
    return TableCount(whole, labelled, is_checked, assumed, True, level, parts, checked_groups)


def holds(found, truth):
    return (found.low <= truth) & (truth <= found.high)


@pytest.mark.parametrize(("skill", "widest"), [(0.1, 1.01), (3, 0.7)])
def test_checked_rows_give_intervals_that_hold_however_good_the_model_is(skill, widest):
    rng, held, widths = np.random.default_rng(0), [], []
    for _ in range(200):
        rows = simulated(rng, rng.choice(3, 1000, p=rng.dirichlet([2, 2, 2])), skill)
        found = counted_from(rows, np.arange(100)).shares
        alone = Estimates.of_sample(rows.truth[:100].mean(0), 100, 0.9)
        held.append(holds(found, rows.truth.mean(0)))
        widths.append((found.high - found.low) / (alone.high - alone.low))
    assert np.mean(held) >= 0.89
    assert np.mean(widths) < widest


@pytest.mark.usefixtures("few_draws")
@pytest.mark.parametrize("skill", [1, 2, 3.2])
def test_held_out_rows_give_intervals_that_hold_and_never_spoil_the_count(skill):
    rng, held, losses, widths = np.random.default_rng(0), [], [], []
    for _ in range(15):
        rows = simulated(rng, rng.choice(3, 400, p=rng.dirichlet([4, 4, 4])), skill, bias=0.3)
        count = counted_from(rows, simulated(rng, np.arange(24) % 3, skill, bias=0.3))
        found, truth = count.shares, rows.truth.mean(0)
        held.append(holds(found, truth))
        losses.append(np.abs(found.value - truth) - np.abs(count.whole.predicted - truth))
        widths.append(found.high - found.low)
    assert np.mean(held) >= 0.9
    assert np.mean(losses, 1).max() <= 0.01
    assert skill < 3 or np.max(widths) < 0.12


@pytest.mark.usefixtures("few_draws")
def test_a_bias_that_many_held_out_rows_show_is_mostly_taken_out():
    rng = np.random.default_rng(0)
    rows = simulated(rng, np.arange(3000) % 3, 2, bias=3)
    count = counted_from(rows, simulated(rng, np.arange(600) % 3, 2, bias=3))
    assert abs(count.shares.value[0] - 1 / 3) < (count.whole.predicted[0] - 1 / 3) / 2


def two_groups(rng, skill, sizes=(600, 600)):
    """The first class is 20 points more common in the first group."""
    shares = [0.5, 0.2, 0.3], [0.3, 0.4, 0.3]
    labels = [rng.choice(3, size, p=p) for size, p in zip(sizes, shares, strict=True)]
    return simulated(rng, np.concatenate(labels), skill), np.repeat([0, 1], sizes)


@pytest.mark.parametrize("level", [0.9, 0.95])
def test_a_difference_from_100_checked_rows_holds_and_beats_those_rows_alone(level):
    rng, held, widths, found_gaps, plain_gaps = np.random.default_rng(0), [], [], [], []
    for _ in range(300):
        rows, groups = two_groups(rng, 1.5)
        sample = rng.choice(len(rows), 100, replace=False)
        count = counted_from(rows, sample, groups, level)
        first, second = (rows.truth[sample[groups[sample] == group]] for group in (0, 1))
        alone = Estimates.of_sample(first.mean(0), len(first), level)
        alone -= Estimates.of_sample(second.mean(0), len(second), level)
        found = count.difference(0, 1)
        held.append(holds(found, np.array([0.2, -0.2, 0])))
        widths.append((found.high - found.low) / (alone.high - alone.low))
        found_gaps.append(found.value[0])
        plain_gaps.append(count.groups[0].predicted[0] - count.groups[1].predicted[0])
    assert np.mean(held) >= level - 0.015
    assert np.mean(widths) < 0.85
    assert np.mean(plain_gaps) < 0.15
    assert np.mean(found_gaps) == pytest.approx(0.2, abs=0.015)


@pytest.mark.usefixtures("few_draws")
def test_a_difference_with_no_checked_rows_holds_though_the_predictions_shrink_it():
    rng, held = np.random.default_rng(0), []
    for _ in range(15):
        rows, groups = two_groups(rng, 1.5)
        count = counted_from(rows, simulated(rng, np.arange(60) % 3, 1.5), groups)
        held.append(holds(count.difference(0, 1), np.array([0.2, -0.2, 0])))
    assert np.mean(held) >= 0.85


def test_equally_many_checked_rows_from_unequal_groups_are_weighted():
    rng = np.random.default_rng(0)
    rows, groups = two_groups(rng, 0.1, sizes=(9000, 1000))
    found = counted_from(rows, np.r_[:1000, 9000:10_000], groups).shares
    assert found.value[0] == pytest.approx(0.48, abs=0.025)


def test_chunks_and_samples_give_the_totals_of_the_rows_taken_whole(fitted, monkeypatch):
    monkeypatch.setattr(bulk, "CHUNK_ROWS", 5)
    monkeypatch.setattr(answers, "GROUP_SAMPLE_ROWS", 6)
    model, texts, groups = fitted._model, [(text,) for text in TEXTS], np.arange(16) % 3 - 1
    table, wanted = bulk.Texts(lambda: texts, 16), np.array([9, 2, 9])
    found = answers.answer_table(model, table, None, groups, wanted, Progress())
    whole = model.predict(texts)
    assert found.wanted == pytest.approx(whole.probabilities[wanted], abs=1e-5)
    masks = groups > -2, groups == 0, groups == 1
    for totals, mask in zip([found.whole, *found.groups], masks, strict=True):
        plain = Totals.of(whole.probabilities[mask], whole.decisions()[mask])
        for name in ("rows", "predicted", "mean", "variance"):
            assert getattr(totals, name) == pytest.approx(getattr(plain, name), abs=1e-5)
    assert [len(totals.sample) for totals in found.groups] == [3, 3]


@pytest.mark.filterwarnings("ignore:.*no text, and so no prediction")
def test_the_command_equals_python(cli, saved, table, tmp_path):
    texts = GOOD * 3 + BAD
    expected = load(saved).count([*texts, " "])
    assert expected["shares"]["good"]["share"] == 0.75
    data = table("t.csv", id=range(33), text=[*texts, ""])
    found = json.loads(cli("count", saved, data, "--json", "-o", tmp_path / "shares.csv")[1])
    assert found["rows"] == expected["rows"] == 32
    assert found["shares"]["good"] == pytest.approx(expected["shares"]["good"], abs=1e-3)
    assert "--checked" in found["basis"]
    assert "--" not in expected["basis"]
    written = records((tmp_path / "shares.csv").read_text("utf-8-sig"))
    assert float(written[1]["high"]) == found["shares"]["good"]["high"]


def test_groups_are_the_same_from_a_command_a_frame_and_lists(cli, fitted, table, tmp_path):
    texts, teams = GOOD * 9 + BAD * 3 + GOOD * 3 + BAD * 9, ["south"] * 96 + ["north "] * 96
    labels = ["good" if text in GOOD else "bad" for text in texts]
    frame = pd.DataFrame({"text": texts, "team": teams, "label": labels})
    sample = frame.sample(80, random_state=0)
    fitted.save(tmp_path / "m")
    data, checked = table("t.xlsx", text=texts, team=teams), table("checked.csv", **sample)
    flags = "--by", "Team", "--checked", checked, "--level", 0.95, "-o", tmp_path / "out.csv"
    found = json.loads(cli("count", tmp_path / "m", data, *flags, "--json")[1])
    assert list(found["groups"]) == ["north", "south"]
    assert found["groups"]["north"]["good"]["share"] == pytest.approx(0.25, abs=0.02)
    gap = found["differences"]["good"]
    assert gap["low"] < gap["difference"] == pytest.approx(-0.5, abs=0.03)
    assert gap["difference"] < gap["high"] < 0
    written = records((tmp_path / "out.csv").read_text("utf-8-sig"))
    assert list(written[0]) == ["team", "class", "share", "low", "high", "rows"]
    assert "north less south" in cli("count", tmp_path / "m", data, *flags)[1]

    from_frame = fitted.count(frame, by="team", checked=sample, level=0.95)
    assert from_frame["differences"]["good"] == pytest.approx(gap, abs=1e-3)
    narrower = fitted.count(data, by="team", checked=checked)["differences"]["good"]
    assert gap["low"] < narrower["low"] < narrower["high"] < gap["high"]
    assert fitted.count(texts, by=teams)["groups"] == fitted.count(frame, by="team")["groups"]


def test_checked_rows_overrule_a_model_that_is_wrong(cli, saved, table):
    texts, labels = TEXTS * 4, ["bad"] * 60 + LABELS[:4]
    data, checked = table("t.csv", text=texts), table("checked.csv", text=texts, label=labels)
    found = json.loads(cli("count", saved, data, "--checked", checked, "--json")[1])["shares"]
    assert found["good"]["share"] == pytest.approx(2 / 64, abs=0.01)
    expected = load(saved).count(texts, checked=(texts, labels))["shares"]
    assert found["good"] == pytest.approx(expected["good"], abs=1e-3)


def test_checked_rows_must_come_from_the_table(cli, saved, table):
    data = table("t.csv", text=TEXTS[:8], team=["a"] * 8)
    checked = table("checked.csv", text=[TEXTS[0].upper(), *TEXTS[4:]], label=["good"] * 13)
    code, _, err = cli("count", saved, data, "--checked", checked)
    assert code == 2
    assert "8 rows with a text that is not in" in " ".join(err.split())
    checked = table("checked.csv", text=TEXTS[:2], label=LABELS[:2], team=["a", "b"])
    assert "another 'team'" in cli("count", saved, data, "--checked", checked, "--by", "team")[2]


def test_checked_rows_that_are_plainly_no_random_sample_are_refused(fitted):
    texts = [f"{'good ' * good}{'bad ' * bad}cat" for good in range(12) for bad in range(12)]
    least_sure = [texts[row] for row in fitted.predict_proba(texts).max(1).argsort()[:30]]
    with pytest.raises(AutoSeqError, match="far less sure of its rows"):
        fitted.count(texts, checked=(least_sure, ["good"] * 30))
    with pytest.raises(AutoSeqError, match="learnt from 16 of its 16 rows"):
        fitted.count(texts + TEXTS, checked=(TEXTS, LABELS))
    with pytest.raises(AutoSeqError, match="no row of '1', '2'"):
        fitted.count(texts, by=np.arange(144) % 3, checked=(texts[::3], ["good"] * 48))


def test_other_is_counted_from_checked_rows_alone(encoder):
    texts, labels = [*TEXTS, *["4 8 15 16"] * 4], [*LABELS, *["none"] * 4]
    model = encoder(other="none").fit(TEXTS, LABELS)
    with pytest.raises(AutoSeqError, match="how often other is missed"):
        model.count(texts)
    found = model.count(texts * 3, by=np.arange(60) // 20, checked=(texts, labels))
    assert found["shares"]["none"]["share"] == pytest.approx(0.2, abs=0.01)
    assert found["groups"]["1"]["none"]["share"] == pytest.approx(0.2, abs=0.01)


def test_several_labels_are_counted_by_group(encoder):
    model = encoder().fit(TEXTS, [[label, "film"] for label in LABELS])
    found = model.count(GOOD * 3 + BAD * 3, by=[1] * 24 + [2] * 24)["differences"]
    assert [gap["difference"] for gap in found.values()] == pytest.approx([-1, 0, 1], abs=0.05)


def test_a_model_with_no_labels_gives_its_own_counts_and_says_so(encoder, tmp_path):
    model = encoder(classes=["good", "bad"]).fit(TEXTS)
    with pytest.warns(AutoSeqWarning, match="not corrected"):
        found = model.count(TEXTS, by=[1] * 8 + [2] * 8, output=tmp_path / "c.html")
    assert not found["covers_mistakes"]
    assert found["shares"]["good"]["share"] == np.mean(model.predict(TEXTS) == "good")
    assert "Nobody has checked" in (tmp_path / "c.html").read_text("utf-8")


def test_the_page_charts_each_month_and_names_the_change(encoder, browser, tmp_path):
    model = encoder().fit(TEXTS, [TRAP if label == "good" else label for label in LABELS])
    texts = GOOD * 5 + TEXTS * 5 + BAD * 5
    days = np.repeat(["2023-12-31", "2024-01-15", "2024-02-01", "2024-04-30"], 40)
    model.count(texts, by=days, period="month", output=tmp_path / "c.html")
    with browser.new_page() as page:
        page.goto((tmp_path / "c.html").as_uri())
        verdict = page.inner_text("#verdict")
        assert "bad rose from 0% to 100% between Dec 2023 and Apr 2024" in verdict
        assert TRAP in verdict
        assert page.locator("img, script").count() == 0
        chart = page.locator(".panels svg").first
        # March has no rows, so the line breaks there.
        assert (chart.locator("circle").count(), chart.locator("polyline").count()) == (4, 2)
        assert fits_a_phone(page)


def test_a_peak_between_the_first_and_last_month_is_named(fitted, tmp_path):
    texts = GOOD * 5 + BAD * 5 + GOOD * 10
    months = np.repeat(["2024-01", "2024-02", "2024-03", "2024-04"], 40)
    found = fitted.count(texts, by=months, period="month", output=tmp_path / "c.html")
    assert (found["peaks"], found["clear_differences"]) == ({"bad": "2024-02"}, [])
    assert "peaked at 100% in Feb 2024" in (tmp_path / "c.html").read_text("utf-8")


def periods(cells, period="month", order=None):
    groups = group_rows(
        GroupColumn("t.csv", "when", range(2, len(cells) + 2), cells), period, order
    )
    return [groups.names[index] if index >= 0 else None for index in groups.of_row]


FORMATS = [
    *("%Y-%m-%d", "%Y-%m-%dT23:59:01.5-08:00", "%Y/%m/%d 07:05", "%Y%m%d", "%Y年%m月%d日"),
    *("%d.%m.%Y", "%d/%m/%y 1:05 PM", "%m/%d/%Y", "%d-%b-%y", "%A, %B %d, %Y at 3:00pm"),
    *("%a, %d %b %Y 10:00:00 +0000", "%a %b %d 10:00:00 +0000 %Y", "%Y-%m-%d 10:00:00 UTC"),
]


@given(st.dates(date(1990, 1, 1), date(2060, 1, 1)))
def test_a_date_falls_in_the_same_week_however_it_is_written(day):
    expected, settling = "{}-W{:02}".format(*day.isocalendar()), date(2024, 3, 31)
    for pattern in FORMATS:
        cells = [day.strftime(pattern), settling.strftime(pattern)]
        assert periods(cells, "week")[0] == expected, pattern
    seconds = (day - date(1970, 1, 1)).days * 86_400
    others = [datetime(*day.timetuple()[:3]), (day - date(1899, 12, 30)).days + 0.5, seconds]
    assert periods([*others, 1000 * seconds], "week") == [expected] * 4


def test_day_and_month_are_never_guessed():
    cells = ["01/01/2024", "03/04/2024"]
    with pytest.raises(AutoSeqError, match=r"row 3: '03/04/2024' .* day or the month first"):
        periods(cells)
    assert periods(cells, order="month-first") == ["2024-01", "2024-03"]
    assert periods(cells, "quarter", "day-first") == ["2024-Q1", "2024-Q2"]
    assert periods(cells, "year") == ["2024", "2024"]
    with pytest.raises(AutoSeqError, match=r"row 3: '04/13/2024' .* no date in day-first order"):
        periods(["13/04/2024", "04/13/2024"])


@pytest.mark.parametrize("cell", ["soon", "2024-02-30", "2024-13", "0001-01-01", "5 May", 17])
def test_an_unreadable_date_is_refused_with_its_row(cell):
    with pytest.raises(AutoSeqError, match=r"t.csv, row 3: .* is not a date"):
        periods(["2024-01-05", cell])


def test_blank_dates_are_named_and_join_no_group(fitted):
    with pytest.warns(AutoSeqWarning, match=r"blank in 2 rows \(rows 3, 4\)"):
        assert periods(["March 2024", " ", None, "2024-04"]) == ["2024-03", None, None, "2024-04"]
    days = pd.to_datetime(pd.Series(["2024-01-05"] * 15 + [None]))
    with pytest.warns(AutoSeqWarning, match="blank in 1 row"):
        found = fitted.count(TEXTS, by=days, period="year")
    assert (found["rows"], found["group_rows"]) == (16, {"2024": 15})


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--by", "id"], "makes 2,000 groups"),
        (["--by", "when"], "add --period month"),
        (["--by", "empty"], "blank in every row"),
        (["--by", "nothing"], "no column called 'nothing'"),
        (["--period", "month"], "needs the column of dates"),
        (["--by", "when", "--period", "day"], "week, month, quarter, year"),
        (["--level", "95"], "as in 0.95"),
    ],
)
def test_a_bad_grouping_is_refused_before_any_row_is_read(
    cli, fitted, table, tmp_path, no_model_loads, flags, message
):
    fitted.save(tmp_path / "m")
    days = [date.fromordinal(738_000 + day).isoformat() for day in range(2000)]
    data = table("t.csv", text=TEXTS * 125, id=range(2000), when=days, empty=[""] * 2000)
    code, _, err = cli("count", tmp_path / "m", data, *flags)
    assert code == 2
    assert message in " ".join(err.split())


def test_a_table_with_no_text_is_refused(fitted):
    with pytest.raises(AutoSeqError, match="no rows with a text"):
        fitted.count([" "])


@pytest.mark.filterwarnings("ignore:.*no better than always")
def test_a_count_allows_for_the_lift_of_a_rare_class(encoder, tmp_path, monkeypatch):
    rng, words = np.random.default_rng(0), ["good", "bad", "it", "was", "the"]
    labels = rng.choice(["common", "rare"], 1500, p=[0.85, 0.15]).tolist()
    odds = {"common": [0.3, 0.1, 0.2, 0.2, 0.2], "rare": [0.1, 0.3, 0.2, 0.2, 0.2]}
    texts = [" ".join(rng.choice(words, 7, p=odds[label])) for label in labels]
    encoder().fit(texts[:190], labels[:190]).save(tmp_path / "m")
    model = load(tmp_path / "m")
    prior = softmax(model._model.log_prior)
    np.testing.assert_allclose(model._model.summary.prior_shares, prior, atol=1e-5)

    monkeypatch.setattr(Job, "recipe", Recipe().without("lifts_rare_classes"))
    plain = encoder().fit(texts[:190], labels[:190])
    assert model.class_shares_ == plain.class_shares_
    assert np.mean(model.predict_proba(texts) - plain.predict_proba(texts), 0)[1] > 0.04
    found, wanted = (own.count(texts)["shares"]["rare"] for own in (model, plain))
    assert [found["low"], found["high"]] == pytest.approx(
        [wanted["low"], wanted["high"]], abs=0.005
    )
