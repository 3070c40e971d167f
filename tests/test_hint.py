"""`--hint`: another source's answers, weighed by the labels."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from scipy.stats import dirichlet_multinomial

import autoseq
from autoseq import AutoSeqError, AutoSeqRegressor, AutoSeqWarning
from autoseq._data.hint_answers import AnswerReader, ClassNames
from autoseq._data.hints import Hints
from autoseq._learning import answer_tables
from autoseq._training.settings import Settings
from autoseq._web.label.learner import Learner
from labelling import driven
from opinions import CLASSES, LABELLED, noisy, tickets
from tiny import may_guess, records

pytestmark = may_guess
FRAME, TRUTH = tickets()
GOOD = noisy(TRUTH, 0.85)
IS_LABELLED = np.arange(len(FRAME)) < LABELLED


@pytest.fixture(scope="module")
def fill(encoder):
    """Gives the share of the filled rows that are right, the summary and the filled rows."""

    def run(hints=None):
        frame = FRAME if hints is None else FRAME.assign(llm=hints)
        filled = autoseq.fill(frame, estimator=encoder(), hint=None if hints is None else "llm")
        rows = filled[LABELLED:]
        return np.mean(rows.label == TRUTH[LABELLED:]), filled.attrs["autoseq"], rows

    return run


@pytest.fixture(scope="module")
def plain(fill):
    return fill()


def holds(estimate, accuracy):
    return estimate["low"] <= accuracy <= estimate["high"]


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda name, row: name,
        lambda name, row: (name.upper(), f"**{name}**", f"I'd say {name}, as in row {row}.")[
            row % 3
        ],
        lambda name, row: f"queue {len(name) * ord(name[0])}{'ab'[row % 2]}",
        lambda name, row: CLASSES[CLASSES.tolist().index(name) - 1],
    ],
    ids=["as spelt", "in other spellings", "in other categories", "under the wrong names"],
)
def test_a_good_hint_helps_and_each_figure_holds(fill, plain, rewrite):
    accuracy, found, _ = fill([rewrite(name, row) for row, name in enumerate(GOOD)])
    assert accuracy > max(plain[0] + 0.15, 0.82)
    assert found["hint"]["together"] == found["estimate"]
    assert holds(found["estimate"], accuracy)
    assert holds(found["hint"]["alone"], 0.85)
    assert holds(found["hint"]["without"], plain[0])


def test_a_random_hint_changes_nothing(fill, plain):
    _, found, rows = fill(noisy(TRUTH, 1 / 3))
    assert rows.confidence.tolist() == plain[2].confidence.tolist()
    assert (found["hint"]["used"], found["estimate"]) == (False, plain[1]["estimate"])


def test_a_hint_on_the_labelled_rows_alone_adds_nothing_to_any_figure(fill, plain):
    _, found, rows = fill(np.where(IS_LABELLED, GOOD, None))
    assert (found["estimate"], found["hint"]["alone"]) == (plain[1]["estimate"], None)
    assert rows.needs_review.tolist() == plain[2].needs_review.tolist()


def test_the_estimate_counts_a_hint_as_often_as_the_blank_rows_have_one(fill):
    accuracy, found, _ = fill(np.where(IS_LABELLED | (np.arange(len(GOOD)) % 5 == 0), GOOD, ""))
    assert (found["hint"]["coverage"], holds(found["estimate"], accuracy)) == (0.2, True)
    assert found["estimate"]["accuracy"] < found["hint"]["alone"]["accuracy"] - 0.08


@pytest.mark.parametrize("elsewhere", [1 / 3, 0.6, 1])
def test_a_hint_that_repeats_the_labels_inflates_no_figure(fill, plain, elsewhere):
    accuracy, found, rows = fill(np.where(IS_LABELLED, TRUTH, noisy(TRUTH, elsewhere)))
    assert (found["hint"]["checked"], found["hint"]["alone"]) == (False, None)
    assert found["estimate"]["low"] < accuracy
    assert found["estimate"]["accuracy"] < 0.7
    assert accuracy > (0.9 if elsewhere == 1 else plain[0] - 0.04)
    accepted = rows[~rows.needs_review.astype(bool)]
    assert np.sum(accepted.label != TRUTH[accepted.index]) <= 0.25 * len(accepted)


@pytest.mark.filterwarnings("ignore:.*no text, and so no prediction", "ignore:.*new kind")
def test_a_saved_model_predicts_with_the_column_and_without(cli, table, word_model, tmp_path):
    sentences = [f"Surely {name} is what fits row {row}" for row, name in enumerate(GOOD)]
    data = table("t.csv", llm=sentences, body=FRAME.text, label=FRAME.label)
    flags = ["--method", "encoder", "--sentence-model", word_model, "--hint", "llm"]
    out = cli("fit", data, "-o", folder := tmp_path / "m", *flags)[1]
    assert all(line in out for line in ("The hint alone", "The model alone", "Together"))
    assert "Surely" not in (folder / "autoseq.json").read_text()
    new, truth = tickets(150, seed=5)
    hints = noisy(truth, 0.85, seed=6)
    path = table("new.csv", body=["", *new.text], other=["Films", *hints])
    alone = records(cli("predict", folder, path)[1])[1:]
    cli("predict", folder, path, "--hint", "other", "--cut-off", 0.8, "-o", tmp_path / "p.csv")
    hinted, model = pd.read_csv(tmp_path / "p.csv")[1:], autoseq.load(folder)
    assert [row["prediction"] for row in alone] == model.predict(new.text).tolist()
    assert np.mean(hinted.prediction == truth) > model.score(new.text, truth) + 0.1
    assert hinted.prediction.tolist() == model.predict(new.text, hint=hints).tolist()
    assert hinted.accepted.tolist() == model.accept(new.text, cut_off=0.8, hint=hints).tolist()
    with pytest.warns(AutoSeqWarning, match="unlike those in 'llm'"):
        model.predict(new.text, hint=range(150))


def test_the_hint_teaches_the_pool(encoder):
    # The labelled rows give no sign of what these words mean. Only the pool's hints do.
    words = {"Cat food": "a b", "Dog toys": "x y", "Films": "1 2"}
    texts = [
        f"{text} {words[name]} {words[name]}" for text, name in zip(FRAME.text, TRUTH, strict=True)
    ]
    texts = [text.replace("cat", "").replace("dog", "").replace("film", "") for text in texts]
    labelled = FRAME.text[:LABELLED], TRUTH[:LABELLED]
    pool = [*FRAME.text[LABELLED:200], *texts[200:280]]
    taught = encoder().fit(*labelled, pool=pool, hint=GOOD[:LABELLED], pool_hint=GOOD[LABELLED:280])
    untaught = encoder().fit(*labelled, pool=pool)
    assert taught.score(texts[280:], TRUTH[280:]) > untaught.score(texts[280:], TRUTH[280:]) + 0.1
    # The figure "without the hint" is that of a model which the hint never taught.
    assert np.allclose(taught._model.hint.rivals.without, untaught._model.held_out.logits)


def test_several_labels_take_a_hint(encoder):
    dice = np.random.default_rng(0)
    truth = (TRUTH[:, None] == CLASSES) | (dice.random((len(TRUTH), 3)) < 0.2)
    said = truth ^ (dice.random(truth.shape) < 0.08)
    labels, hints = (["; ".join(CLASSES[row]) or "-" for row in rows] for rows in (truth, said))
    frame = FRAME.assign(llm=[hint.lower().replace(";", ",") for hint in hints])[["text", "llm"]]
    model = encoder(multi_label=True).fit(frame[:LABELLED], labels[:LABELLED], hint="llm")
    right = [
        np.mean((model.predict_proba(frame[LABELLED:], hint=hint) > 0.5) == truth[LABELLED:])
        for hint in (None, "llm")
    ]
    assert right[1] > max(0.88, right[0] + 0.1)
    assert model.hint_["together"]["micro_f1"] > model.hint_["without"]["micro_f1"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--hint", "nothing"], "Name the right one with --hint"),
        (["--hint", "label"], "both the label and the hint"),
        (["--hint", "text", "--text", "text"], "both the text and the hint"),
    ],
)
def test_a_wrong_column_is_refused(cli, train, tmp_path, no_model_loads, flags, cause):
    code, _, err = cli("fill", train, "-o", tmp_path / "out.csv", *flags)
    assert (code, cause in err) == (2, True), err


def test_a_hint_needs_classes_and_a_model_that_has_weighed_one(cli, saved, table):
    path = table("t.csv", text=FRAME.text[:4], llm=GOOD[:4])
    assert "Fit it with --hint" in cli("predict", saved, path, "--hint", "llm")[2]
    numbers = FRAME.assign(label=np.linspace(0, 1, len(FRAME)), llm=GOOD)
    with pytest.raises(AutoSeqError, match="these labels are numbers"):
        autoseq.fill(numbers, estimator=AutoSeqRegressor(), hint="llm")


def test_the_command_prints_the_three_figures_and_repeats_the_flag(
    cli, table, word_model, tmp_path
):
    path = table("t.xlsx", text=FRAME.text, label=FRAME.label, llm=GOOD.tolist())
    flags = ["--method", "encoder", "--sentence-model", word_model, "--hint", "llm"]
    out = cli("fill", path, "-o", filled := tmp_path / "out.xlsx", *flags)[1]
    again = json.loads(cli("fill", filled, "-o", filled, *flags, "--json")[1])
    assert f"Together{again['estimate']['accuracy']:>13.0%}" in out
    assert ("--hint llm" in out, again["labelled"]) == (True, LABELLED)


@pytest.mark.parametrize(
    ("classes", "answer", "named"),
    [
        (["polite", "rude"], "impolite", None),
        (["polite", "impolite"], "It is not polite.", None),
        (["spam", "not spam"], "This is NOT_SPAM", "not spam"),
        (["billing", "fees"], "Biling", "billing"),
        (["C", "C++", "C#"], "c++.", "C++"),
        (["A", "A*", "B"], "a*", "A*"),
        (["A", "B"], "It is a B, I think", None),
        ([-1, 0, 1], "-1.0", -1),
        ([1, 2], "1.5", None),
        (["Level 10", "Level 20"], "Level 100", None),
    ],
)
def test_which_class_an_answer_names(classes, answer, named):
    index = ClassNames(classes).named_by(answer)
    assert (None if index is None else classes[index]) == named


def test_rare_answers_are_never_stored_and_a_disputed_text_has_no_hint():
    hints = ["Sales"] * 2 + ["sales.", "My PIN is 1234", "My PIN is 1234"]
    assert AnswerReader.fitting(["a", "b"], False, hints).answers == ["a", "b", "sales"]
    rows = [(("x",), "a"), (("x",), "b"), (("y",), "a"), (("y",), "A"), (("y",), "b"), (("y",), "")]
    assert Hints.of("llm", rows).by_text == {("x",): None, ("y",): "a"}


@hypothesis_settings(max_examples=8)
@given(st.lists(st.integers(0, 9), min_size=6, max_size=6))
def test_the_table_equals_a_plain_average_over_the_grid(cells):
    counts, usual = 1 + np.reshape(cells, (2, 3)), np.array([0.5, 0.3, 0.2])
    sources = answer_tables._Sources(counts[None], usual[None], np.eye(2, 3)[None])
    priors = [
        concentration * ((1 - skill) * usual + skill * np.eye(2, 3))
        for skill, concentration in zip(
            answer_tables._SKILL, answer_tables._CONCENTRATION, strict=True
        )
    ]
    weights = np.array(
        [dirichlet_multinomial.pmf(counts, prior, counts.sum(1)).prod() for prior in priors]
    )
    means = [(counts + prior) / (counts + prior).sum(1, keepdims=True) for prior in priors]
    found = sources.chances(answer_tables.softmax(sources.log_likelihoods()))[0]
    np.testing.assert_allclose(found, np.average(means, 0, weights), rtol=1e-5)


def test_the_labelling_page_guesses_and_fills_with_the_hint(table, word_model, plain):
    path = table("t.csv", text=FRAME.text, label=FRAME.label, llm=GOOD.tolist())
    settings, truth = Settings("encoder", sentence_model=word_model), TRUTH[LABELLED:]
    with driven(path, settings=settings, hint="llm") as page:
        session, learner = page.session, Learner(settings, lambda: None)
        while learner.step(session.table, session.labels):
            pass
        assert page.fill() == ""
    rows = [learner.advice.indices[text,] for text in FRAME.text[LABELLED:]]
    assert np.mean(learner.advice.predictions[rows].answers() == truth) > plain[0] + 0.15
    assert np.mean(pd.read_csv(page.output).label[LABELLED:] == truth) > plain[0] + 0.15
