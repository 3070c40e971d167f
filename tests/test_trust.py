"""Class shares, accepted rows, suspect labels and intervals."""

import json
import math
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit

from autoseq import AutoSeqError, AutoSeqWarning, load
from autoseq._learning.shares import estimate_shares
from autoseq._model.estimates import (
    estimate_micro_f1,
    wilson_interval,
)
from autoseq._model.summary import HeldOut
from autoseq._model.tasks import SingleLabel
from autoseq._trust.acceptance import Curve, acceptance_rule, rule_from
from autoseq._trust.audit import confused, suspects
from autoseq._trust.evaluation import class_figures
from tiny import LABELS, TEXTS, may_guess, records, rows_of


def validated(model, confidence, right):
    """The model, as if its held-out rows had come out so."""
    labels, rows = np.arange(len(right)) % 2, np.arange(len(right))
    margins = logit(confidence) * np.where(right, 1, -1)
    held_out = HeldOut(np.eye(2)[labels] * margins[:, None], np.eye(2)[labels], rows, rows)
    summary = replace(model._model.summary, training_rows=len(right))
    return replace(model._model, held_out=held_out, summary=summary)


@given(st.lists(st.tuples(st.sampled_from([0.5, 0.7, 0.9]), st.booleans()), min_size=1))
def test_the_curve_equals_a_count_at_each_threshold(rows):
    confidence, right = map(np.array, zip(*rows, strict=True))
    curve = Curve.of(confidence, right, np.full(len(rows), 1 / len(rows)))
    assert curve.thresholds.tolist() == sorted(set(confidence), reverse=True)
    for index, threshold in enumerate(curve.thresholds):
        taken = confidence >= threshold
        found = curve.coverage[index], curve.precision[index], curve.rows[index]
        assert found == pytest.approx((taken.mean(), right[taken].mean(), taken.sum()))


@pytest.mark.parametrize(("rows", "proven"), [(58, False), (60, True)])
def test_a_promise_of_95_needs_59_right_answers(fitted, rows, proven):
    rule = acceptance_rule(validated(fitted, np.full(rows, 0.99), np.ones(rows, bool)), 0.95)
    assert rule.proven == proven


def rule_for(confidence, right, weights=None):
    weights = np.ones(len(right)) if weights is None else weights
    return rule_from(Curve.of(confidence, right, weights / weights.sum()), 0.9, len(right))


@pytest.mark.parametrize("rows", [100, 300, 1000])
def test_a_model_just_short_of_the_precision_is_proven_at_most_one_time_in_twenty(rows):
    rng = np.random.default_rng(0)
    trials = [rule_for(rng.uniform(0.9, 1, rows), rng.random(rows) < 0.895) for _ in range(300)]
    assert np.mean([rule.proven for rule in trials]) <= 0.05


def test_a_proven_rule_keeps_its_promise_even_if_the_model_is_overconfident():
    rng, proven, broken = np.random.default_rng(0), 0, 0
    population = np.abs(rng.normal(0, 6, 20_000))
    confidence, chances = expit(population), expit(population / 2.7)
    assert chances[confidence >= 0.9].mean() < 0.9
    for rows in rng.integers(len(population), size=(200, 400)):
        rule = rule_for(confidence[rows], rng.random(400) < chances[rows])
        proven += rule.proven
        broken += rule.proven and chances[confidence >= rule.threshold].mean() < 0.9
    assert proven >= 100
    assert broken <= 10


def test_right_rows_below_the_threshold_prove_nothing_about_those_above():
    rule = rule_for(np.repeat([0.85, 0.95], [300, 10]), np.arange(310) < 305)
    assert (rule.proven, rule.threshold) == (False, math.inf)


def test_a_few_rows_that_stand_for_half_the_data_prove_nothing():
    # Ten rows are all right 11% of the time even if their class is only 80% right.
    weights = np.repeat([1, 20], [200, 10])
    curve = Curve.of(np.full(210, 0.99), np.ones(210, bool), weights / weights.sum())
    assert 0.9 ** curve.effective_rows(0, 0.9) == pytest.approx(0.8**10)
    assert not rule_from(curve, 0.9, 210).proven


@pytest.mark.parametrize("rare_rows", [0, 1])
def test_nothing_is_promised_where_a_class_could_not_be_checked(encoder, rare_rows):
    texts, labels = rows_of(["good", "bad"], 40)
    rare = ["enough enough it"] * rare_rows
    model = encoder(classes=["good", "bad", "enough"])
    model.fit(texts + rare, labels + ["enough"] * rare_rows)
    rule = acceptance_rule(model._model, 0.8)
    assert (rule.proven, rule.unchecked_classes) == (False, ("enough",))
    with pytest.warns(AutoSeqWarning, match="could not be checked on 'enough'"):
        model.accept(texts, 0.8)
    assert acceptance_rule(encoder().fit(texts, labels)._model, 0.8).proven


def test_nothing_is_accepted_where_confident_rows_were_wrong(fitted):
    rule = acceptance_rule(validated(fitted, np.full(32, 0.99), np.arange(32) > 15), 0.95)
    assert rule.threshold == math.inf


def test_the_labels_asked_for_are_enough_if_the_model_stays_as_good(fitted):
    def rule(rows):
        return acceptance_rule(
            validated(fitted, np.full(rows, 0.98), np.arange(rows) % 50 > 0), 0.95
        )

    assert rule(50 + int(1.3 * rule(50).more_labels)).proven


@pytest.mark.filterwarnings("ignore:.*Too few labels to promise")
@pytest.mark.filterwarnings("ignore:.*no text, and so no prediction")
def test_predict_marks_rows_and_says_when_labels_are_too_few(cli, saved, table):
    texts = [*TEXTS, "good bad", "7"]
    data = table("t.csv", id=range(19), text=[*texts, ""])
    code, out, err = cli("predict", saved, data, "--precision", 0.95)
    assert code == 0
    assert re.search(r"Too few labels.*label about \d+ more rows", err)
    with pytest.warns(AutoSeqWarning, match="Too few labels"):
        accepted = load(saved).accept(texts, 0.95)
    assert 0 < accepted.sum() < len(texts)
    assert [json.loads(row["accepted"]) for row in records(out)] == [*accepted, False]
    assert cli("predict", saved, data, "--precision", 95)[0] == 2


def test_shares_are_recovered_from_unlabelled_rows():
    rng, truth = np.random.default_rng(0), np.array([0.7, 0.2, 0.1])
    points = 3 * np.eye(3)[rng.choice(3, 5000, p=truth)] + rng.normal(size=(5000, 3))
    expected = 0.75 * truth + 0.25 / 3
    assert estimate_shares(3 * points, np.full(3, 1 / 3), 0.25) == pytest.approx(expected, abs=0.02)


@may_guess
def test_stated_shares_move_the_odds_and_weigh_the_estimate(tiny, fitted, tmp_path):
    tiny(class_shares={"bad": 90, "good": 10}).fit(TEXTS, LABELS).save(tmp_path / "m")
    model = load(tmp_path / "m")
    assert model.class_shares_ == model.class_shares == pytest.approx({"bad": 0.9, "good": 0.1})
    odds = [logit(m.predict_proba(["good bad"])[0, 0]) for m in (model, fitted)]
    assert odds[0] - odds[1] == pytest.approx(math.log(9), abs=1e-4)
    held = model._model.held_out
    recalls = [np.mean(held.logits[held.labels == c].argmax(1) == c) for c in (0, 1)]
    assert model.estimate_["accuracy"] == pytest.approx(np.dot(recalls, [0.9, 0.1]), abs=1e-3)
    assert model.estimate_["low"] < fitted.estimate_["low"]


@pytest.mark.parametrize("method", ["auto", "autoseq"])
@pytest.mark.filterwarnings("ignore:.*no better than always")
def test_a_pool_gives_the_shares(fit, train, table, method):
    texts, labels = rows_of(["good", "bad"], 90)
    kept = [text for row, text in enumerate(texts) if labels[row] == "good" or row < 36]
    pool = table("pool.csv", text=kept)
    result = json.loads(fit(train, "--pool", pool, "--method", method, "--json")[1])
    assert result["class_shares"]["good"] > 0.7


@pytest.mark.filterwarnings("ignore:.*no better than always")
def test_a_pool_takes_out_the_lean_of_a_short_run(tiny):
    pool = list(dict.fromkeys(rows_of(["good", "bad"], 90)[0]))[20:]
    for seed in (0, 1):
        model = tiny(method="autoseq", random_state=seed).fit(TEXTS, LABELS, pool=pool)
        shares = list(model.class_shares_.values())
        assert model.predict_proba(pool).mean(0) == pytest.approx(shares, abs=0.03)


@pytest.mark.parametrize(
    "shares", [{"good": 1}, {"good": 1, "bad": 0}, {"good": 1, "bad": "x"}, [1]]
)
def test_bad_shares_are_refused(tiny, no_model_loads, shares):
    with pytest.raises(AutoSeqError, match="class shares"):
        tiny(class_shares=shares).fit(TEXTS, LABELS)


@pytest.mark.filterwarnings("ignore:.*conflicting labels")
def test_a_wrong_label_is_found_with_its_row_number(cli, fit, table, tmp_path):
    texts, labels = rows_of(["good", "bad"], 15)
    path = table(
        "t.csv", text=[*texts, texts[0].upper(), "good " * 5], label=[*labels, "bad", "bad"]
    )
    assert "Labels that may be wrong" in fit(path)[1]
    found = json.loads(cli("audit", tmp_path / "m", "--json")[1])
    assert found == load(tmp_path / "m").audit()
    by_row = {row["row"]: (row["label"], row["likelier"]) for row in found["suspects"]}
    assert by_row[33] == ("bad", "good")
    assert len(by_row) < 4
    assert [[row["row"] for row in group["rows"]] for group in found["conflicts"]] == [[2, 32]]


@may_guess
def test_only_classes_that_swap_rows_are_confused(tiny):
    model = tiny().fit(*rows_of(list("abc"), 2))._model
    labels, guesses = np.repeat([0, 1, 2], 4), [0, 0, 0, 1, 1, 1, 2, 2, 1, 1, 2, 2]
    held_out = HeldOut(np.eye(3)[guesses], np.eye(3)[labels], labels, labels)
    assert confused(replace(model, held_out=held_out)) == [{"classes": ["b", "c"], "share": 0.5}]


def test_suspects_come_in_the_order_of_the_one_figure_that_the_report_shows_too(fitted, tmp_path):
    confidence = np.array([0.82, 0.66, 0.95, 0.73, *[0.99] * 12])
    model = validated(fitted, confidence, np.arange(16) > 3)
    model = replace(model, summary=replace(model.summary, class_shares=[0.52, 0.48]))
    assert [row["confidence"] for row in suspects(model)] == [0.95, 0.82, 0.73, 0.66]
    fitted._adopt(model).report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert re.search("95%.*82%.*73%.*66%", page, re.S)


def test_the_accuracys_interval_holds_at_other_class_shares():
    rng, labels, recalls = np.random.default_rng(0), np.arange(40) % 2, np.array([0.9, 0.6])
    truth, held = recalls @ [0.8, 0.2], []
    for _ in range(200):
        answers = np.where(rng.random(40) < recalls[labels], labels, 1 - labels)
        rows = HeldOut(np.eye(2)[answers], np.eye(2)[labels], np.arange(40), np.arange(40))
        estimate = SingleLabel(["a", "b"]).estimate(rows, [0.8, 0.2], training_rows=0)
        held.append(estimate["low"] <= truth <= estimate["high"])
    assert 0.85 <= np.mean(held) < 1


def noisy_labels(rng, *shape):
    """Answers with a recall of 0.8 and a precision of 0.6, and the truth."""
    truth = rng.random(shape) < 0.3
    return rng.random(shape) < np.where(truth, 0.8, 0.16 / 0.7), truth


def test_each_classs_intervals_hold_nine_times_in_ten():
    rng = np.random.default_rng(0)
    trials = [class_figures(*noisy_labels(rng, 80)) for _ in range(200)]
    for name, truth in {"recall": 0.8, "precision": 0.6, "f1": 0.96 / 1.4}.items():
        held = [trial[f"{name}_low"] <= truth <= trial[f"{name}_high"] for trial in trials]
        assert 0.85 <= np.mean(held) <= 0.96, name


def test_micro_f1s_interval_holds_nine_times_in_ten(monkeypatch):
    monkeypatch.setattr("autoseq._model.estimates.RESAMPLES", 100)
    rng = np.random.default_rng(0)
    trials = [estimate_micro_f1(*noisy_labels(rng, 40, 3)) for _ in range(100)]
    assert 0.85 <= np.mean([trial["low"] <= 0.96 / 1.4 <= trial["high"] for trial in trials]) < 1


def test_a_held_out_row_counts_for_less_than_a_test_row():
    labels, rows = np.arange(60) % 2, np.arange(60)
    logits = np.eye(2)[np.where(rows < 48, labels, 1 - labels)]
    held = HeldOut(logits, np.eye(2)[labels], rows, rows)
    estimate = SingleLabel(["a", "b"]).estimate(held, [0.5, 0.5], training_rows=60)
    assert (estimate["low"], estimate["high"]) == pytest.approx(wilson_interval(32, 40), abs=1e-4)
