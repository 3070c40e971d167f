"""Heads from features, on synthetic ones."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression

from autoseq._learning import logistic, stacking
from autoseq._learning.evidence import Evidence
from autoseq._learning.folds import make_folds
from autoseq._learning.learner import Origins, learn
from autoseq._learning.logistic import fit_logistic
from autoseq._learning.recipe import RECIPE, RULES
from autoseq._learning.shares import rare_class_lift
from autoseq._model.tasks import MultiLabel, SingleLabel, multi_label

THREE = SingleLabel(["a", "b", "c"])


def clusters(rng, labels, width, apart):
    return (rng.normal(size=(len(labels), width)) + apart * np.eye(width)[labels]).astype("f")


def standardised(features):
    mean, scale = logistic.standardisation(features)
    return lambda rows: (rows - mean) * scale


def learnt(features, labels, pool):
    evidence = {"only": Evidence(features, pool, prior=1.0)}
    return learn(THREE, evidence, np.eye(3)[labels], make_folds(range(len(labels)), [], labels))


# With few rows and many features, it works in the span of the rows.
@pytest.mark.parametrize("width", [6, 200])
def test_the_head_is_scikit_learns_with_balanced_classes(width):
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [20, 10, 5])
    features, new = clusters(rng, labels, width, 2), clusters(rng, labels, width, 2)
    scaled = standardised(features)
    plain = LogisticRegression(C=3, class_weight="balanced", tol=1e-8)
    expected = plain.fit(scaled(features), labels).predict_proba(scaled(new))
    found = softmax(fit_logistic(THREE, features, np.eye(3)[labels])(new), 1)
    np.testing.assert_allclose(found, expected, atol=2e-3)


@pytest.mark.parametrize("width", [6, 200])
def test_several_labels_are_scikit_learns_one_by_one_less_their_prior(width):
    rng = np.random.default_rng(0)
    features, new = rng.normal(size=(2, 40, width))
    targets = (features[:, :2] + rng.normal(size=(40, 2)) > [0, 1]).astype(float)
    scaled, shares = standardised(features), (targets.sum(0) + 0.5) / 41
    found = fit_logistic(MultiLabel(["a", "b"], [0.5, 0.5]), features, targets)(new)
    for label, share in enumerate(shares):
        plain = LogisticRegression(C=multi_label.MULTI_LABEL_STRENGTH, tol=1e-8)
        expected = plain.fit(scaled(features), targets[:, label]).decision_function(scaled(new))
        prior = np.log(share / (1 - share))
        np.testing.assert_allclose(found[:, label] + prior, expected, atol=0.01)


def test_a_class_with_no_rows_gets_logits_of_zero():
    labels = np.array([0, 2] * 5)
    features = clusters(np.random.default_rng(0), labels, 4, 6)
    logits = fit_logistic(THREE, features, np.eye(3)[labels])(features)
    assert not logits[:, 1].any()
    assert (logits.argmax(1) == labels).all()


def test_the_heads_weights_are_the_most_probable_under_their_prior():
    rng, prior = np.random.default_rng(0), {"good": 0.5, "noise": 1.0}
    labels = rng.integers(0, 3, 200)
    logits = {"good": clusters(rng, labels, 3, 2), "noise": clusters(rng, labels, 3, 0)}
    weights = stacking.stack(THREE, logits, np.eye(3)[labels], np.zeros(3), prior, RECIPE)
    assert weights["good"] > 3 * weights["noise"]

    def plain_loss(weights):
        moves = np.log([weights[name] / prior[name] for name in prior])
        covariance = RECIPE.temperature_spread**2 + RECIPE.weight_spread**2 * np.eye(2)
        total = sum(weights[name] * logits[name] for name in prior)
        penalty = moves @ np.linalg.inv(covariance) @ moves / 2
        return penalty - log_softmax(total, 1)[range(200), labels].sum()

    nearby = [weights | {name: weights[name] * step} for name in prior for step in (0.95, 1.05)]
    assert plain_loss(weights) < min(map(plain_loss, nearby))


@given(st.lists(st.integers(0, 3), min_size=1, max_size=40))
def test_every_row_of_a_class_with_two_is_held_out_once_from_rows_that_lack_it(labels):
    folds, held = make_folds(range(len(labels)), [], labels), []
    for rows, left_out in folds.splits():
        fold_rows = np.array(folds.validation)[left_out].tolist()
        assert sorted(rows + fold_rows) == list(range(len(labels)))
        assert {labels[row] for row in rows} == set(labels)
        held += fold_rows
    assert sorted(held) == [row for row, label in enumerate(labels) if labels.count(label) > 1]


@pytest.mark.parametrize("copies", [0, 3])
def test_held_out_logits_owe_nothing_to_their_own_labels(copies):
    """The labels are noise, and a pool of the rows' near copies could carry each one back."""
    rng, labels = np.random.default_rng(0), np.arange(60) % 3
    features = clusters(rng, labels, 150, 0)
    pool = np.tile(features, (copies, 1)) + 0.05 * clusters(rng, np.tile(labels, copies), 150, 0)
    result = learnt(features, labels, pool)
    assert np.mean(result.heads["only"](features).argmax(1) == labels) > 0.9
    assert np.mean(result.held_out_logits.argmax(1) == labels) < 0.5


def test_a_pool_improves_a_head_and_gives_the_class_shares():
    rng, labels = np.random.default_rng(0), np.arange(12) % 3
    truth = rng.choice(3, 300, p=[0.6, 0.2, 0.2])
    features, pool, new = (clusters(rng, rows, 30, 3.5) for rows in (labels, truth, truth))
    alone, pooled = learnt(features, labels, pool[:0]), learnt(features, labels, pool)
    before, after = (np.mean(r.heads["only"](new).argmax(1) == truth) for r in (alone, pooled))
    assert after > before + 0.02
    assert pooled.class_shares[0] > 0.4


def test_a_lopsided_pool_moves_the_shares_and_an_even_one_does_not():
    rng, labels, skewed = np.random.default_rng(0), np.arange(48) % 3, [0.8, 0.15, 0.05]
    features = clusters(rng, labels, 10, 3)
    for shares in (skewed, [1 / 3] * 3):
        pool = clusters(rng, rng.choice(3, 600, p=shares), 10, 3)
        assert learnt(features, labels, pool).class_shares == pytest.approx(shares, abs=0.06)


def test_answered_checks_set_the_shares_and_no_row_sets_its_own():
    labels = np.r_[np.arange(24) % 3, np.repeat([0, 1, 2], [32, 7, 1])]
    features, rows = np.zeros((64, 4), "f"), np.arange(64)
    origins = Origins(checks=(rows >= 24) * 1.0, is_picked=np.zeros(64, bool))
    evidence, folds = {"only": Evidence(features, features[:0], 1.0)}, make_folds(rows, [], labels)
    found = learn(THREE, evidence, np.eye(3)[labels], folds, origins=origins)
    assert found.class_shares == pytest.approx([0.8, 0.175, 0.025], abs=0.02)
    rare = softmax(found.held_out_logits - found.lift, 1)[:, 2]
    assert rare[-1] < rare.max() / 2


def test_a_label_that_is_filled_down_teaches_once():
    rng, labels, copies = np.random.default_rng(0), np.arange(30) % 3, [*range(30), *[0] * 70]
    features, new = clusters(rng, labels, 8, 2), clusters(rng, labels, 8, 2)
    folds = make_folds(range(100), [], labels[copies], 2, copies, frozenset(range(30, 100)))
    evidence = {"only": Evidence(features[copies], new[:0], 1.0)}
    found = learn(THREE, evidence, np.eye(3)[labels[copies]], folds)
    once = learnt(features, labels, new[:0])
    np.testing.assert_allclose(found.held_out_logits, once.held_out_logits[copies], atol=1e-4)
    np.testing.assert_allclose(found.heads["only"](new), once.heads["only"](new), atol=1e-4)


def test_a_rare_class_is_answered_about_as_often_as_it_occurs():
    answered = {RECIPE: [], RECIPE.without("lifts_rare_classes"): []}
    for seed in range(5):
        rng, labels = np.random.default_rng(seed), np.repeat([0, 1, 2], [70, 20, 10])
        features, new = clusters(rng, labels, 8, 1.3), clusters(rng, labels.repeat(10), 8, 1.3)
        evidence = {"only": Evidence(features, new[:0], 1.0)}
        folds = make_folds(range(100), [], labels)
        for recipe, shares in answered.items():
            found = learn(THREE, evidence, np.eye(3)[labels], folds, recipe=recipe)
            shares.append(np.mean((found.heads["only"](new) + found.log_prior).argmax(1) == 2))
            np.testing.assert_allclose(found.class_shares, [0.7, 0.2, 0.1])
    lifted, plain = map(np.mean, answered.values())
    assert plain < 0.06 < 0.08 < lifted < 0.13


@given(st.lists(st.integers(1, 50), min_size=2, max_size=5), st.floats(0, 8))
def test_the_lift_never_does_more_than_undo_the_prior(sizes, width):
    shares = np.array(sizes) / sum(sizes)
    logits = width * np.random.default_rng(0).normal(size=(40, len(sizes)))
    lift = rare_class_lift(logits, shares, RECIPE.answer_sharpness)
    assert (lift >= 0).all()
    assert (np.log(shares) + lift <= np.log(shares.max()) + 1e-9).all()


def test_class_shares_that_were_given_are_the_prior_as_they_are():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [70, 20, 10])
    features, given = clusters(rng, labels, 8, 1.3), np.array([0.8, 0.15, 0.05])
    evidence, folds = (
        {"only": Evidence(features, features[:0], 1.0)},
        make_folds(range(100), [], labels),
    )
    found = learn(THREE, evidence, np.eye(3)[labels], folds, given)
    np.testing.assert_allclose(found.prior_shares, given)


def test_copies_of_a_text_share_a_fold_and_count_once():
    texts, labels = [*"aabbccdd", "e", "e"], [0] * 8 + [1, 1]
    folds = make_folds(range(10), [], labels, texts=texts)
    assert folds.validation == list(range(8))
    assert folds.fold_of_row.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]


def test_labels_that_teach_nothing_leave_the_shares_and_heads_as_they_are():
    """The pool is shifted, so that any head gives most of it to one class."""
    moved = {RECIPE: [], RECIPE.without("weighs_by_skill"): []}
    for seed in range(6):
        rng, labels = np.random.default_rng(seed), np.arange(48) % 3
        features, pool = clusters(rng, labels, 20, 0), 1 + clusters(rng, labels.repeat(4), 20, 0)
        evidence, folds = {"only": Evidence(features, pool, 1.0)}, make_folds(range(48), [], labels)
        for recipe, moves in moved.items():
            found = learn(THREE, evidence, np.eye(3)[labels], folds, recipe=recipe)
            moves.append(found.class_shares.max() - 1 / 3)
    careful, trusting = map(np.mean, moved.values())
    assert careful < 0.04 < trusting / 2


@pytest.mark.parametrize("rule", RULES)
def test_any_rule_can_be_turned_off(rule):
    rng, labels = np.random.default_rng(0), np.arange(15) % 3
    features, pool = clusters(rng, labels, 8, 5), clusters(rng, labels.repeat(5), 8, 5)
    evidence, folds = {"only": Evidence(features, pool, 1.0)}, make_folds(range(15), [], labels)
    assert RECIPE.without(rule) != RECIPE
    found = learn(THREE, evidence, np.eye(3)[labels], folds, recipe=RECIPE.without(rule))
    assert np.mean(found.held_out_logits.argmax(1) == labels) > 0.8
