"""How often a count's ranges hold and its findings are true, on simulated answers."""

import numpy as np
import pytest
from scipy.special import softmax

from autoseq._trust.counting import calibrated, guesses, parts
from autoseq._trust.counting.checked import Checks
from autoseq._trust.counting.findings import Comparisons
from autoseq._trust.counting.frame import without_reviewed_end
from autoseq._trust.counting.guesses import Calibration
from autoseq._trust.counting.parts import Answers, Rows, sum_parts
from autoseq._trust.counting.shares import Estimates, KnownRows
from autoseq._trust.counting.strata import stratum_weights
from autoseq._trust.counting.table import TableCount

SHARES = np.array([[0.5, 0.2, 0.3], [0.3, 0.4, 0.3]])


@pytest.fixture(autouse=True)
def _few_draws(monkeypatch):
    monkeypatch.setattr(calibrated, "BIAS_DRAWS", 10)
    monkeypatch.setattr(guesses, "MOST_DRAWS", 100)


def simulated(rng, labels, skill, bias=1):
    """Rows from a model that favours the first class, and is calibrated but for that."""
    truth = np.eye(3)[labels]
    logits = skill * (skill * truth + rng.normal(size=truth.shape)) + [bias, 0, 0]
    return KnownRows(softmax(logits, 1), truth)


def counted(rows, checks=None, held=None, groups=None, weights=None, labelled=(), excludes=False):
    """With `excludes`, the last class is left out of the base."""

    def padded(values):
        return values if excludes else np.column_stack([values, np.zeros(len(values))])

    size = len(rows)
    groups = np.full(size, -1) if groups is None else groups
    weights = np.ones(size) if weights is None else weights / weights.mean()
    chosen = np.eye(3)[rows.probabilities.argmax(1)]
    answers = Answers(*map(padded, (rows.probabilities, chosen, rows.truth)))
    is_labelled = np.isin(range(size), [*labelled, *([] if checks is None else checks)])
    table = Rows(weights, groups, is_labelled, np.full(size, checks is not None), groups < -1)
    known = held if checks is None else rows[checks]
    known = KnownRows(padded(known.probabilities), padded(known.truth))
    if checks is not None:
        checks = Checks(
            known, answers.chosen[checks], weights[checks], groups[checks], is_labelled[checks]
        )
    assumed = padded(np.full((1, 3), 1 / 3))[0]
    return TableCount(sum_parts(table, answers), Calibration(known, assumed, True), checks)


def holds(found, truth):
    return (found.low <= truth) & (truth <= found.high)


def two_groups(rng, skill, sizes=(500, 500)):
    labels = [rng.choice(3, size, p=p) for size, p in zip(sizes, SHARES, strict=True)]
    return simulated(rng, np.concatenate(labels), skill), np.repeat([0, 1], sizes)


def test_checks_that_all_agree_with_a_hesitant_model_leave_its_count_alone():
    rng = np.random.default_rng(0)
    truth = np.eye(3)[rng.choice(3, 600, p=[0.5, 0.3, 0.2])]
    sureness = rng.uniform(0.05, 1, (600, 1))
    rows = KnownRows(sureness * truth + (1 - sureness) / 3, truth)
    found = counted(rows, checks=np.arange(27)).whole.shares(0.9)
    assert found.value == pytest.approx(truth.mean(0))
    assert (found.high - found.low > 0.1).all()


def test_sums_in_chunks_equal_those_of_the_rows_taken_whole(monkeypatch):
    monkeypatch.setattr(parts, "CHUNK_ROWS", 7)
    monkeypatch.setattr(parts, "GROUP_SAMPLE_ROWS", 6)
    rng = np.random.default_rng(0)
    rows, groups, weights = (
        simulated(rng, np.arange(60) % 3, 1),
        rng.integers(-1, 2, 60),
        rng.random(60),
    )
    count = counted(rows, held=rows, groups=groups, weights=weights, labelled=range(10))
    for found, inside in zip(count.parts, (groups > -2, groups == 0, groups == 1), strict=True):
        guessed = inside & (np.arange(60) >= 10)
        mean = np.average(rows.probabilities[guessed], 0, weights[guessed])
        variance = np.average((rows.probabilities[guessed] - mean) ** 2, 0, weights[guessed])
        assert (found.guessed.rows, found.rows) == (guessed.sum(), inside.sum())
        np.testing.assert_allclose(
            [found.guessed.mean[:3], found.guessed.variance[:3]], [mean, variance]
        )
        kish = weights[inside].sum() ** 2 / (weights[inside] ** 2).sum()
        assert found.effective_rows == pytest.approx(kish)
    assert [len(found.guessed.sample) for found in count.parts] == [50, 3, 3]


@pytest.mark.parametrize("excludes", [False, True])
def test_labelled_rows_give_a_survey_s_weighted_shares_and_linearised_errors(excludes):
    rng = np.random.default_rng(0)
    rows = simulated(rng, rng.choice(3, 4000, p=[0.1, 0.6, 0.3]), 1)
    weights = rng.lognormal(0, 0.4, 4000) * (1 + 3 * rows.truth[:, 0])
    count = counted(rows, held=rows, weights=weights, labelled=range(4000), excludes=excludes).whole
    base = weights * (1 - excludes * rows.truth[:, 2])
    share = base @ rows.truth[:, 0] / base.sum()
    error = np.linalg.norm(base * (rows.truth[:, 0] - share)) / base.sum()
    found = count.shares(0.9)
    assert found.value[0] == pytest.approx(share)
    assert found.high[0] - found.low[0] == pytest.approx(2 * 1.645 * error, rel=0.01)
    assert count.effective_rows == pytest.approx(base.sum() ** 2 / (base @ base))
    assert count.rows[0] == pytest.approx(rows.truth[:, 0].sum())


@pytest.mark.parametrize(("skill", "widest"), [(0.1, 1.01), (3, 0.7)])
def test_checks_give_ranges_that_hold_however_good_the_model_is(skill, widest):
    rng, held, widths = np.random.default_rng(0), [], []
    for _ in range(200):
        shares = rng.dirichlet([2, 2, 2])
        rows = simulated(rng, rng.choice(3, 800, p=shares), skill)
        found = counted(rows, np.arange(100)).whole.shares(0.9)
        alone = Estimates.of_sample(rows.truth[:100].mean(0), 100, 0.9)
        held.append(holds(found, shares))
        widths.append((found.high - found.low) / (alone.high - alone.low))
    assert np.mean(held) >= 0.87
    assert np.mean(widths) < widest


def test_weighted_ranges_hold_in_groups_with_a_class_left_out():
    rng, held, response = np.random.default_rng(0), [], np.array([0.3, 1, 0.6])
    odds = SHARES * response / (SHARES @ response)[:, None]
    for _ in range(200):
        labels = np.concatenate([rng.choice(3, 400, p=p) for p in odds])
        weights = rng.lognormal(0, 0.5, 800) / response[labels]
        checks, groups = rng.choice(800, 120, replace=False), np.repeat([0, 1], 400)
        count = counted(simulated(rng, labels, 1.5), checks, None, groups, weights, excludes=True)
        held += [
            holds(g.shares(0.9), s[:2] / 0.7) for g, s in zip(count.groups, SHARES, strict=True)
        ]
    assert 0.87 <= np.mean(held) < 0.96


def test_a_difference_from_100_checks_holds_and_undoes_the_model_s_blur():
    rng, held, found_gaps, plain_gaps = np.random.default_rng(0), [], [], []
    for _ in range(200):
        rows, groups = two_groups(rng, 1.5)
        first, second = counted(rows, rng.choice(1000, 100, replace=False), groups=groups).groups
        found = first.difference(second, 0.9)
        held.append(holds(found, SHARES[0] - SHARES[1]))
        found_gaps.append(found.value[0])
        plain_gaps.append(first.parts.guessed.predicted[0] - second.parts.guessed.predicted[0])
    assert np.mean(held) >= 0.87
    assert np.mean(plain_gaps) < 0.15
    assert np.mean(found_gaps) == pytest.approx(0.2, abs=0.015)


@pytest.mark.parametrize("skill", [1, 3.2])
def test_held_out_rows_give_ranges_that_hold_for_shares_and_differences(skill):
    rng, held, gaps_held, widths = np.random.default_rng(0), [], [], []
    for _ in range(50):
        rows, groups = two_groups(rng, skill, (150, 150))
        known = simulated(rng, np.arange(30) % 3, skill)
        count = counted(rows, held=known, groups=groups, labelled=range(0, 300, 5))
        found, gaps = count.whole.shares(0.9), count.groups[0].difference(count.groups[1], 0.9)
        held.append(holds(found, SHARES.mean(0)))
        gaps_held.append(holds(gaps, SHARES[0] - SHARES[1]))
        widths.append(found.high - found.low)
    assert min(np.mean(held), np.mean(gaps_held)) >= 0.87
    assert skill < 3 or np.mean(widths) < 0.13


def test_a_bias_that_many_held_out_rows_show_is_mostly_taken_out():
    rng = np.random.default_rng(0)
    rows = simulated(rng, np.arange(3000) % 3, 2, bias=3)
    whole = counted(rows, held=simulated(rng, np.arange(600) % 3, 2, bias=3)).whole
    assert abs(whole.value[0] - 1 / 3) < (whole.parts.guessed.predicted[0] - 1 / 3) / 2


def test_confirming_only_the_right_guesses_does_not_move_the_count():
    rng = np.random.default_rng(0)
    rows, checks = simulated(rng, np.arange(900) % 3, 1.2), rng.choice(900, 150, replace=False)
    right = np.flatnonzero(rows.probabilities.argmax(1) == rows.truth.argmax(1))[::2]
    plain, reviewed = (counted(rows, checks, labelled=found).whole for found in ((), right))
    assert reviewed.value == pytest.approx(plain.value)


def test_a_reviewed_end_leaves_the_frame_and_a_half_reviewed_one_does_not():
    confidence, rows = np.linspace(0, 1, 1000), np.arange(1000)
    is_check, frame = rows % 10 == 0, rows >= 0
    kept = without_reviewed_end(frame, is_check | (rows < 400), is_check, confidence)
    assert np.flatnonzero(kept)[0] == 399
    half = is_check | ((rows < 400) & (rows % 2 == 1))
    assert without_reviewed_end(frame, half, is_check, confidence).sum() > 990


@pytest.mark.parametrize("sizes", [(3000, 2000), (4500, 500)])
def test_equally_many_checks_from_each_group_are_weighted_whether_or_not_it_is_named(sizes):
    teams, noise = np.repeat([0, 1], sizes), np.arange(5000) % 7
    sample = np.r_[:50, 4950:5000]
    for named, others in (([teams], [noise]), ([], [noise, teams])):
        weights = stratum_weights(sample, named, others)
        assert weights[:50].sum() / weights.sum() == pytest.approx(sizes[0] / 5000)


def found_in(rng, shares, times=range(12), rows=60):
    """The findings for the second class, which has these shares, and those for any."""
    labels = [rng.choice(3, rows, p=[(1 - s) / 2, s, (1 - s) / 2]) for s in shares]
    table, groups = simulated(rng, np.concatenate(labels), 2.5), np.repeat(range(len(shares)), rows)
    count = counted(table, held=simulated(rng, np.arange(48) % 3, 2.5), groups=groups)
    found = Comparisons(count).findings(range(len(shares)), times and list(times), 0.1)
    return [f for f in found if f.column == 1], found


def test_a_rise_is_named_and_a_flat_table_seldom_has_a_finding():
    rng = np.random.default_rng(0)
    rises = [found_in(rng, np.linspace(0.06, 0.3, 12))[0] for _ in range(30)]
    assert np.mean([any(f.share > f.baseline_share for f in found) for found in rises]) >= 0.9
    assert np.mean([bool(found_in(rng, [0.06] * 12)[1]) for _ in range(60)]) <= 0.1


@pytest.mark.parametrize(
    ("shares", "times", "kind", "subject"),
    [
        ([0.02] * 6 + [0.3] * 6, range(12), "step", list(range(6, 12))),
        ([0.05] * 3 + [0.5] + [0.05] * 8, range(12), "outlier", [3]),
        ([0.02, 0.35, 0.02], None, "outlier", [1]),
    ],
)
def test_a_step_a_peak_and_an_odd_group_are_told_apart(shares, times, kind, subject):
    (found,), _ = found_in(np.random.default_rng(0), shares, times, rows=150)
    assert (found.kind, found.subject) == (kind, subject)
    assert found.share == pytest.approx(max(shares), abs=0.08)
