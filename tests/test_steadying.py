"""What unlabelled rows do for the paper's methods."""

import numpy as np
import pytest

from autoseq import load
from autoseq._training.paper import steadying
from autoseq._training.paper.steadying import surest_half
from tiny import LABELS, TEXTS, rows_of

pytestmark = pytest.mark.filterwarnings("ignore:The estimated:autoseq.AutoSeqWarning")

ROWS = dict(zip(*rows_of(["good", "bad"], 150), strict=True))
GOOD, BAD = ([t for t in ROWS if ROWS[t] == name and t not in TEXTS] for name in ("good", "bad"))
POOL = GOOD[:45] + BAD[:15]


@pytest.fixture
def heads(monkeypatch):
    """Stands in for the default's heads. It calls a row with `bad_word` bad, and is 80% sure."""

    def guessing(bad_word):
        def guesses(_, pool):
            return np.array([[0.8, 0.2] if bad_word in text else [0.2, 0.8] for (text,) in pool])

        monkeypatch.setattr(steadying, "_guesses_of_heads", guesses)

    return guessing


def test_the_surest_half_is_taken_from_each_class():
    first = np.array([0.99, 0.98, 0.97, 0.96, 0.4, 0.3])
    assert surest_half(np.column_stack([first, 1 - first])) == [0, 1, 5]


@pytest.mark.parametrize("method", ["autoseq", "finetune"])
def test_the_model_takes_the_shares_of_the_heads_and_half_their_doubt(
    tiny, heads, tmp_path, method
):
    heads("bad")
    model = tiny(method=method, preset="balanced").fit(TEXTS, LABELS, pool=POOL)
    probabilities = model.predict_proba(POOL)
    assert model.class_shares_ == pytest.approx({"bad": 0.35, "good": 0.65}, abs=1e-3)
    assert probabilities.mean(0) == pytest.approx([0.35, 0.65], abs=0.01)
    assert 0.75 < probabilities.max(1).mean() <= 0.9
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").predict_proba(POOL) == pytest.approx(probabilities, abs=1e-3)


@pytest.mark.parametrize(("bad_word", "good_word"), [("cat", "dog"), ("dog", "cat")])
def test_the_network_learns_words_that_no_labelled_row_has(tiny, heads, bad_word, good_word):
    heads(bad_word)
    bad, good = ([t.replace("good", word) for t in GOOD[:30]] for word in (bad_word, good_word))
    model = tiny(method="autoseq", preset="balanced").fit(TEXTS, LABELS, pool=bad + good)
    assert model.score(bad + good, ["bad"] * 30 + ["good"] * 30) > 0.9


def test_with_dev_rows_a_pool_sets_only_the_shares(tiny, heads):
    heads("bad")
    model, dev = tiny(method="autoseq"), (GOOD[-8:] + BAD[-8:], ["good"] * 8 + ["bad"] * 8)
    alone = np.diff(model.fit(TEXTS, LABELS, dev=dev).predict_log_proba(POOL))
    pooled = np.diff(model.fit(TEXTS, LABELS, dev=dev, pool=POOL).predict_log_proba(POOL))
    assert pooled - alone == pytest.approx(np.log(0.65 / 0.35), abs=1e-3)


def test_the_real_heads_find_the_shares_of_a_lopsided_pool(tiny):
    model = tiny(method="autoseq", preset="balanced").fit(TEXTS, LABELS, pool=POOL)
    assert model.class_shares_["good"] == pytest.approx(0.75, abs=0.12)
    assert model.score(POOL, [ROWS[text] for text in POOL]) > 0.9
