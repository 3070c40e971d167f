"""What unlabelled rows do for the paper's methods."""

import numpy as np
import pytest

from autoseq import load
from autoseq._training.paper import steadying
from autoseq._training.paper.steadying import consensus
from tiny import LABELS, TEXTS, rows_of

pytestmark = pytest.mark.filterwarnings("ignore:The estimated:autoseq.AutoSeqWarning")

ROWS = dict(zip(*rows_of(["good", "bad"], 150), strict=True))
GOOD, BAD = ([t for t in ROWS if ROWS[t] == name and t not in TEXTS] for name in ("good", "bad"))
POOL = GOOD[:45] + BAD[:15]


@pytest.fixture
def heads(monkeypatch):
    """Stands in for the default's heads. It is always right, and 80% sure."""

    def guesses(_, pool):
        return np.array([[0.8, 0.2] if "bad" in text else [0.2, 0.8] for (text,) in pool])

    monkeypatch.setattr(steadying, "_guesses_of_heads", guesses)


def test_two_models_that_err_on_different_rows_find_a_small_class_share():
    truth = np.arange(2000) < 400
    wrong = np.random.default_rng(0).random((2, 2000)) < 0.15
    of_heads, of_network = (
        np.where((truth ^ w)[:, None], [0.99, 0.01], [0.01, 0.99]) for w in wrong
    )
    shares, confidence = consensus(of_heads, np.log(of_network))
    assert of_heads.mean(0)[0] > 0.28
    assert 0.2 < shares[0] < 0.24
    assert confidence == pytest.approx(0.86, abs=0.02)


def test_two_models_that_never_agree_still_give_shares():
    of_heads = np.array([[0.9, 0.1], [0.1, 0.9]])
    shares, confidence = consensus(of_heads, np.log(of_heads[::-1]))
    assert shares == pytest.approx([0.5, 0.5])
    assert confidence == pytest.approx(0.5)


@pytest.mark.parametrize("method", ["autoseq", "finetune"])
def test_the_model_takes_the_shares_and_confidence_of_the_consensus(
    tiny, heads, monkeypatch, tmp_path, method
):
    reached = []

    def recorded(*guesses):
        reached.append(consensus(*guesses))
        return reached[-1]

    monkeypatch.setattr(steadying, "consensus", recorded)
    model = tiny(method=method, preset="balanced").fit(TEXTS, LABELS, pool=POOL)
    probabilities, ((shares, confidence),) = model.predict_proba(POOL), reached
    assert 0.25 <= model.class_shares_["bad"] <= 0.36  # the truth, and the heads' mean guess
    assert list(model.class_shares_.values()) == pytest.approx(shares)
    assert probabilities.mean(0) == pytest.approx(shares, abs=0.1)
    assert probabilities.max(1).mean() == pytest.approx(confidence, abs=0.02)
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").predict_proba(POOL) == pytest.approx(probabilities, abs=1e-3)


def test_more_doubt_takes_no_answers_from_a_rare_class(tiny, heads, monkeypatch):
    def fitted(confidence):
        monkeypatch.setattr(steadying, "consensus", lambda *_: (np.array([0.15, 0.85]), confidence))
        return tiny(method="autoseq", preset="balanced").fit(TEXTS, LABELS, pool=POOL)

    sure, unsure = fitted(0.95), fitted(0.8)
    assert unsure.predict_proba(POOL).max(1).mean() < sure.predict_proba(POOL).max(1).mean() - 0.03
    assert "bad" in sure.predict(POOL)
    assert list(unsure.predict(POOL)) == list(sure.predict(POOL))


def test_with_dev_rows_a_pool_sets_only_the_shares(tiny, heads):
    model, dev = tiny(method="autoseq"), (GOOD[-8:] + BAD[-8:], ["good"] * 8 + ["bad"] * 8)
    alone = np.diff(model.fit(TEXTS, LABELS, dev=dev).predict_log_proba(POOL))
    pooled = np.diff(model.fit(TEXTS, LABELS, dev=dev, pool=POOL).predict_log_proba(POOL))
    assert pooled - alone == pytest.approx(np.log(0.65 / 0.35), abs=1e-3)


def test_the_real_heads_find_the_shares_of_a_lopsided_pool(tiny):
    model = tiny(method="autoseq", preset="balanced").fit(TEXTS, LABELS, pool=POOL)
    assert model.class_shares_["good"] == pytest.approx(0.75, abs=0.12)
    assert model.score(POOL, [ROWS[text] for text in POOL]) > 0.9
