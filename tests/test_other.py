"""Texts that belong to no class."""

import json

import numpy as np
import pytest

from autoseq._model.backbone import unit_length
from autoseq._model.centres import Groups
from autoseq._model.novelty import TURNED_AWAY, NoveltyDetector
from tiny import LABELS, RELEASED, TEXTS, records, rows_of

STRANGE = "4 8 15 16"


@pytest.fixture
def fitted(encoder):
    return encoder().fit(TEXTS, LABELS)


def test_the_cut_off_turns_away_its_share_of_texts_like_the_training_rows():
    rng, shares = np.random.default_rng(0), []
    for _ in range(30):
        vectors = unit_length(rng.normal(size=(400, 8)) + 2 * np.eye(8)[np.arange(400) % 2])
        # A repeated row must not vouch for itself.
        known = np.tile(vectors[:100], (4, 1))
        groups = Groups.of(known, np.arange(400) % 2)
        novelty = NoveltyDetector.fitting("sentence", "sentence", groups, known, np.arange(400))
        shares.append(np.mean(novelty.margins(vectors[100:], {}) < 0))
    assert np.mean(shares) == pytest.approx(TURNED_AWAY, abs=0.02)


@pytest.mark.filterwarnings("ignore:No answer for")
def test_python_gives_other_in_its_own_type(encoder):
    model, texts = encoder().fit(TEXTS, [7, 3] * 8), [TEXTS[0], STRANGE, "很好"]
    assert model.predict(texts, other=-1).tolist() == [7, -1, -1]
    assert model.predict(texts, other="none").tolist() == [7, "none", "none"]
    assert model.set_params(other=-1).score(texts, [7, -1, -1]) == 1


def test_a_strange_row_is_never_accepted_however_sure_the_heads_are(cli, saved, table):
    data = table("t.csv", text=[TEXTS[0], STRANGE])
    rows = records(cli("predict", saved, data, "--precision", 0.5)[1])
    assert [row["accepted"] for row in rows] == ["true", "false"]
    assert float(rows[1]["confidence"]) > 0.5


@pytest.mark.parametrize("other", ["none", "GOOD", "bad", "enough"])
def test_the_runners_up_never_repeat_other(cli, encoder, table, tmp_path, other):
    model = encoder().fit(*rows_of(["good", "bad", "enough"], 20))
    model.save(tmp_path / "m")
    flags = ["--other", other, "--top-k", 3]
    (row,) = records(cli("predict", tmp_path / "m", table("t.csv", text=[STRANGE]), *flags)[1])
    ranked = model.classes_[np.argsort(-model.predict_proba([STRANGE])[0])]
    assert row["prediction"] == other.lower()
    assert row["confidence"] == ""
    rivals = [name for name in ranked if name != other.lower()]
    assert [row["prediction_2"], row["prediction_3"]] == rivals[:2]


def test_evaluate_scores_other_as_a_class(cli, saved, table):
    unseen = [f"{text} the" for text in TEXTS[:2]]
    test = table("t.csv", text=[*unseen, STRANGE, STRANGE], label=[*LABELS[:2], "none", "good"])
    result = json.loads(cli("evaluate", saved, test, "--other", "none", "--json")[1])
    assert result["accuracy"] == 0.75
    assert result["classes"]["none"]["precision"] == 0.5
    assert result["classes"]["none"]["recall"] == 1


def test_a_model_with_no_record_of_its_rows_says_so(cli, train):
    code, _, err = cli("predict", RELEASED / "model-v2-auto", train, "--other", "none")
    assert "Fit it again" in err
    assert code == 2
