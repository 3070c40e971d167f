"""`count` as its users call it: people's labels, weights, groups, checks and bad input."""

import json
from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import autoseq
from autoseq import AutoSeqError, AutoSeqWarning, load
from autoseq._learning.recipe import Recipe
from autoseq._training.job import Job
from autoseq._workflows.count import answers
from tiny import LABELS, TEXTS, records

GOOD, BAD = TEXTS[::2], TEXTS[1::2]
# Distinct texts, which the model calls good or bad by their commoner word.
MIXED = [f"{'good ' * good}{'bad ' * bad}cat" for good in range(20) for bad in range(20)]


@pytest.fixture(scope="module")
def fitted(encoder):
    return encoder().fit(TEXTS, LABELS)


@pytest.fixture
def counted(cli):
    def run(*arguments):
        code, out, err = cli("count", *arguments, "--json")
        assert code == 0, err
        return json.loads(out)

    return run


@pytest.fixture
def learning(word_model):
    return "--method", "encoder", "--sentence-model", word_model


def shares_in(shares, key="share"):
    return {name: figures[key] for name, figures in shares.items()}


@pytest.mark.filterwarnings("ignore:.*with no text")
def test_the_command_equals_python(counted, saved, table, tmp_path, monkeypatch):
    texts = GOOD * 3 + BAD
    expected = load(saved).count([*texts, " "])
    assert (expected["shares"]["good"]["share"], expected["shares"]["good"]["rows"]) == (0.75, 24)
    monkeypatch.setattr(answers, "MOST_NUMBERS_IN_MEMORY", 0)
    data = table("t.csv", id=range(33), text=[*texts, ""])
    found = counted(saved, data, "-o", tmp_path / "shares.csv")
    assert found["rows"] == expected["rows"] == 32
    assert found["shares"]["good"] == pytest.approx(expected["shares"]["good"], abs=1e-3)
    assert "as --checked" in found["basis"]
    assert "as checked" in expected["basis"]
    written = records((tmp_path / "shares.csv").read_text("utf-8-sig"))
    assert float(written[1]["high"]) == found["shares"]["good"]["high"]


def test_people_s_labels_count_as_they_are_even_of_a_class_that_the_model_lacks(
    counted, saved, table, no_model_loads
):
    data = table("t.csv", text=TEXTS, label=["Bad"] * 10 + ["good"] * 2 + ["odd"] * 4)
    found = counted(saved, data)
    assert shares_in(found["shares"], "rows") == {"bad": 10, "good": 2, "odd": 4}
    assert found["shares"]["odd"]["low"] < found["shares"]["odd"]["share"] == 0.25
    assert found["labelled_rows"] == 16


def test_the_model_answers_the_rest_and_a_class_that_it_lacks_gets_a_wide_range(fitted):
    frame = pd.DataFrame({"text": [*MIXED[:10], *GOOD * 5], "label": ["odd"] * 10 + [None] * 40})
    with pytest.warns(AutoSeqWarning, match="no class for the labels 'odd'"):
        found = fitted.count(frame)["shares"]
    assert shares_in(found, "rows") == {"bad": 0, "good": 40, "odd": 10}
    assert found["odd"]["high"] > 0.7


def test_with_no_model_it_learns_from_the_table(counted, learning, encoder, table):
    texts = [*TEXTS, *(f"{text} cat" for text in GOOD * 3 + BAD)]
    data = table("t.xlsx", answer=texts, code=LABELS + [None] * 32)
    found = counted(data, "--label", "code", *learning)
    assert shares_in(found["shares"], "rows") == {"bad": 16, "good": 32}
    assert autoseq.count(data, encoder(), label="code")["shares"] == found["shares"]


SURVEY = {
    "text": MIXED[:8],
    "label": [
        "Cards > Lost",
        "cards > New",
        "Fees > ATM",
        "Fees",
        *["Don't know"] * 2,
        "Fees",
        "Cards > Lost",
    ],
    "weight": ["1,5", 0.5, 1, 1, 4, 2, 2, 0],
    "region": [*"nnssnsnn"],
    "channel": [*"webbwbwb"],
}


@pytest.mark.filterwarnings("ignore:.*1 row with a weight of 0")
def test_weights_exclusions_and_topics_give_the_figures_worked_by_hand(
    counted, table, tmp_path, no_model_loads
):
    flags = "--weight", "weight", "--exclude", "don't know", "--rollup", ">", "--by", "region"
    found = counted(table("t.csv", **SURVEY), *flags, "--text", "text", "-o", tmp_path / "out.csv")
    assert shares_in(found["shares"]) == pytest.approx({"Cards": 1 / 3, "Fees": 2 / 3}, abs=1e-4)
    assert shares_in(found["shares"], "rows") == {"Cards": 2, "Fees": 3}
    assert (found["rows"], found["base_rows"], found["effective_rows"]) == (7, 5, 4.2)
    assert shares_in(found["groups"]["n"]) == {"Cards": 0.5, "Fees": 0.5}
    assert found["group_effective_rows"] == {"n": 2.5, "s": 2}
    first = records((tmp_path / "out.csv").read_text("utf-8-sig"))[0]
    assert [first[key] for key in ("region", "class", "rows", "group_rows")] == [
        "n",
        "Cards",
        "2",
        "4",
    ]


def test_two_columns_make_a_group_of_each_pair(counted, table):
    data = table("t.csv", **SURVEY)
    found = counted(data, "--by", "region", "--by", "channel")
    assert found["group_rows"] == {"n / b": 1, "n / e": 1, "n / w": 3, "s / b": 3}
    assert autoseq.count(data, by=["region", "channel"])["groups"] == found["groups"]


def test_with_several_labels_a_topic_counts_once_and_only_empty_answers_leave_the_base():
    codes = [["a > 1", "a > 2"], ["a > 1", "b"], ["b", "none"], ["none"], []]
    frame = pd.DataFrame({"text": MIXED[:5], "label": codes})
    found = autoseq.count(frame, rollup=">", exclude="none")
    assert (shares_in(found["shares"]), found["base_rows"]) == ({"a": 0.5, "b": 0.5}, 4)


def test_several_labels_are_counted_by_group(encoder):
    model = encoder().fit(TEXTS, [[label, "film"] for label in LABELS])
    found = model.count(GOOD * 3 + BAD * 3, by=[1] * 24 + [2] * 24)["differences"]
    assert [gap["difference"] for gap in found.values()] == pytest.approx([-1, 0, 1], abs=0.05)


@pytest.fixture
def drawn(cli, learning, table, tmp_path):
    """A filled table with 120 checks, and the truth, in which half of the good texts are bad."""
    texts = [
        f"{text} {'it ' * (n // 20)}{'was ' * (n % 20)}" for n, text in enumerate(TEXTS * 24, 1)
    ]
    truth = LABELS + ["good" if n % 4 == LABELS.index("good") else "bad" for n in range(384)]
    data, output = (
        table("t.csv", text=TEXTS + texts, label=LABELS + [None] * 384),
        tmp_path / "f.csv",
    )
    code, _, err = cli("fill", data, "-o", output, "--check", 120, *learning)
    assert code == 0, err
    frame = pd.read_csv(output, dtype=str, encoding="utf-8-sig")
    is_check = frame["review_reason"].fillna("").str.contains("random")
    assert is_check.sum() == 120

    def answer(is_answered):
        answered = frame.copy()
        answered.loc[is_answered, "label"] = np.array(truth)[is_answered]
        answered.loc[is_answered, "needs_review"] = "ok"
        answered.to_csv(output, index=False)
        return output

    return answer, is_check, frame["label"] == truth


@pytest.mark.filterwarnings("ignore:.*of a kind that the model has no class for")
@pytest.mark.filterwarnings("ignore:.*no better than always", "ignore:No labels have checked")
def test_checks_in_the_table_correct_the_count_unless_people_chose_among_them(
    counted, learning, drawn, cli, tmp_path
):
    answer, is_check, is_right = drawn
    # One draw's 90% range may well miss. The model alone would count half of the rows as good.
    found = counted(answer(is_check), *learning, "--level", 0.999)
    assert found["checked_rows"] == 120
    assert found["shares"]["good"]["low"] < 0.26 < found["shares"]["good"]["high"] < 0.45
    for chosen in (is_right, is_check.index < 200):
        found = counted(answer(is_check & chosen), *learning)
        assert found["checked_rows"] == 0
        assert "cannot correct the counts yet" in found["basis"]

    cli("fit", answer(is_check), "-o", tmp_path / "m", *learning)
    found = counted(tmp_path / "m", answer(is_check), "--level", 0.999)
    assert "may have learnt from the checks" in found["basis"]
    assert found["shares"]["good"]["low"] < 0.26 < found["shares"]["good"]["high"]


def test_groups_are_the_same_from_a_command_a_frame_and_lists(
    cli, counted, fitted, table, tmp_path
):
    texts, teams = GOOD * 9 + BAD * 3 + GOOD * 3 + BAD * 9, ["south"] * 96 + ["north "] * 96
    frame = pd.DataFrame({"text": texts, "team": teams})
    sample = frame.assign(label=np.where(np.isin(texts, GOOD), "good", "bad")).sample(
        80, random_state=0
    )
    fitted.save(tmp_path / "m")
    data, checked = table("t.xlsx", text=texts, team=teams), table("checked.csv", **sample)
    flags = "--by", "Team", "--checked", checked, "--level", 0.95
    found = counted(tmp_path / "m", data, *flags)
    assert list(found["groups"]) == ["north", "south"]
    gap = found["differences"]["good"]
    assert gap["low"] < gap["difference"] == pytest.approx(-0.5, abs=0.03)
    assert gap["difference"] < gap["high"] < 0
    printed = cli("count", tmp_path / "m", data, *flags)[1]
    assert "north less south" in printed
    assert "good is more common in south (75%) than in north (25%)." in printed

    from_frame = fitted.count(frame, by="team", checked=sample, level=0.95)
    assert from_frame["differences"]["good"] == pytest.approx(gap, abs=1e-3)
    narrower = fitted.count(data, by="team", checked=checked)["differences"]["good"]
    assert gap["low"] < narrower["low"] < narrower["high"] < gap["high"]
    assert fitted.count(texts, by=teams)["groups"] == fitted.count(frame, by="team")["groups"]


def test_a_sample_that_was_drawn_by_a_column_is_weighted_though_nothing_is_grouped(fitted):
    frame = pd.DataFrame({"text": MIXED, "team": np.where(np.arange(400) % 7, "large", "small")})
    sample = frame.groupby("team").sample(40, random_state=0)
    sample["label"] = np.where(sample["team"] == "small", "good", "bad")
    found = fitted.count(frame, text="text", checked=sample)["shares"]
    assert found["good"]["share"] == pytest.approx(1 / 7, abs=0.03)
    assert fitted.count(frame, checked=sample)["shares"] == found


def test_checked_rows_overrule_a_model_that_is_wrong(counted, saved, table):
    texts, labels = TEXTS * 4, ["bad"] * 60 + LABELS[:4]
    data, checked = table("t.csv", text=texts), table("checked.csv", text=texts, label=labels)
    found = counted(saved, data, "--checked", checked)["shares"]
    assert found["good"]["rows"] == 2
    assert found == load(saved).count(texts, checked=(texts, labels))["shares"]


def test_checked_rows_must_come_from_the_table(cli, saved, table):
    data = table("t.csv", text=TEXTS[:8], team=["a"] * 8)
    checked = table("checked.csv", text=[TEXTS[0].upper(), *TEXTS[4:]], label=["good"] * 13)
    code, _, err = cli("count", saved, data, "--checked", checked)
    assert code == 2
    assert "8 rows with a text that is not in" in " ".join(err.split())
    checked = table("checked.csv", text=TEXTS[:2], label=LABELS[:2], team=["a", "b"])
    assert "another 'team'" in cli("count", saved, data, "--checked", checked, "--by", "team")[2]


def test_checked_rows_that_are_plainly_no_random_sample_are_refused(fitted):
    least_sure = [MIXED[row] for row in fitted.predict_proba(MIXED).max(1).argsort()[:30]]
    with pytest.raises(AutoSeqError, match="far less sure of its rows"):
        fitted.count(MIXED, checked=(least_sure, ["good"] * 30))
    with pytest.raises(AutoSeqError, match="learnt from 16 of its 16 rows"):
        fitted.count(MIXED + TEXTS, checked=(TEXTS, LABELS))
    with pytest.raises(AutoSeqError, match="no row of '1', '2'"):
        fitted.count(MIXED, by=np.arange(400) % 3, checked=(MIXED[::9], ["good"] * 45))


def test_other_is_counted_with_checked_rows_or_without(encoder):
    texts, labels = [*TEXTS, *["4 8 15 16"] * 4], [*LABELS, *["none"] * 4]
    model = encoder(other="none").fit(TEXTS, LABELS)
    for checked in (None, (texts, labels)):
        found = model.count(texts * 3, by=np.arange(60) // 20, checked=checked)
        assert found["shares"]["none"]["share"] == pytest.approx(0.2, abs=0.01)
        assert found["groups"]["1"]["none"]["share"] == pytest.approx(0.2, abs=0.03)


def test_rows_of_a_new_kind_are_counted_apart(fitted, monkeypatch):
    class NewKind:
        def contains(self, texts, among):
            return among & np.array([text[0].endswith("cat") for text in texts])

    monkeypatch.setattr(answers, "notice_new_kinds", lambda *_: NewKind())
    with pytest.warns(AutoSeqWarning, match="Found 32 rows of a kind"):
        found = fitted.count(TEXTS * 4 + [f"{text} cat" for text in GOOD * 4], by=[0, 1] * 48)
    assert shares_in(found["shares"], "rows") == {"bad": 32, "good": 32}
    assert found["no_class"]["rows"] == 32
    assert found["group_no_class"]["0"]["share"] == pytest.approx(1 / 3, abs=1e-3)
    # More of the new rows may have been missed, and they would have been called good.
    assert found["shares"]["good"]["low"] < found["shares"]["bad"]["low"] - 0.05


def test_a_model_that_no_label_has_checked_gives_no_ranges(encoder, tmp_path):
    model = encoder(classes=["good", "bad"]).fit(TEXTS)
    with pytest.warns(AutoSeqWarning, match="no ranges"):
        found = model.count(TEXTS, by=[1, 2] * 8, output=tmp_path / "c.csv")
    assert not found["covers_mistakes"]
    assert found["shares"]["good"]["share"] == np.mean(model.predict(TEXTS) == "good")
    for figures in (found["shares"], found["groups"]["1"], found["differences"]):
        assert (figures["good"]["low"], figures["good"]["high"]) == (None, None)
    row = records((tmp_path / "c.csv").read_text("utf-8-sig"))[0]
    assert (row["low"], row["high"]) == ("", "")
    assert "No label has checked it" in row["note"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--by", "id"], "makes 800 groups"),
        (["--by", "when"], "add --period month"),
        (["--by", "empty"], "blank in every row"),
        (["--by", "nothing"], "no column called 'nothing'"),
        (["--by", "id", "--by", "when", "--by", "empty"], "one column, or two"),
        (["--by", "id", "when"], "repeat --by"),
        (["--period", "month"], "needs the column of dates"),
        (["--by", "when", "--period", "hour"], "day, week, month, quarter, year"),
        (["--level", "95"], "as in 0.95"),
        (["--weight", "when"], "row 2: '2021-07-29' in the column 'when' is not a weight"),
        (["--weight", "empty"], "row 2 has no weight"),
        (["--weight", "people"], "could be a decimal or over a thousand"),
        (["--exclude", "goood"], "names 'goood'"),
        (["--exclude", "good", "--exclude", "bad"], "leaves no class"),
        (["--rollup", ">"], "No class has '>'"),
        (["--method", "encoder"], "is fitted already"),
    ],
)
def test_bad_flags_are_refused_before_any_row_is_answered(
    cli, fitted, table, tmp_path, no_model_loads, flags, message
):
    fitted.save(tmp_path / "m")
    days = [date.fromordinal(738_000 + day).isoformat() for day in range(800)]
    columns = {
        "id": range(800),
        "when": days,
        "empty": [""] * 800,
        "people": ["950", "1,250"] * 400,
    }
    code, _, err = cli("count", tmp_path / "m", table("t.csv", text=TEXTS * 50, **columns), *flags)
    assert code == 2
    assert message in " ".join(err.split())


def test_a_table_with_no_text_is_refused(fitted):
    with pytest.raises(AutoSeqError, match="no rows with a text"):
        fitted.count([" "])


@pytest.mark.filterwarnings("ignore:.*of a kind that the model has no class for")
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
    found, wanted = (fit.count(texts)["shares"]["rare"] for fit in (model, plain))
    assert [found["low"], found["high"]] == pytest.approx([wanted["low"], wanted["high"]], abs=0.01)
