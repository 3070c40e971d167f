"""What a data scientist expects: Hugging Face datasets go in, and a fitted model shows itself."""

import numpy as np
import pandas as pd
import pytest
from datasets import ClassLabel, Dataset, DatasetDict, Features, List, Value

import autoseq
from autoseq import AutoSeqError, AutoSeqRegressor
from tiny import LABELS, TEXTS

NAMES = ["good", "bad"]


def dataset(texts=TEXTS, labels=LABELS, column="label"):
    codes = [NAMES.index(label) if label else -1 for label in labels]
    features = {"idx": Value("int32"), "sentence": Value("string"), column: ClassLabel(names=NAMES)}
    columns = {"idx": range(len(texts)), "sentence": texts, column: codes}
    return Dataset.from_dict(columns, Features(features))


@pytest.mark.parametrize("column", ["label", "mood"])
def test_a_dataset_gives_the_model_of_its_texts_and_class_names(encoder, column):
    data = dataset(column=column)
    model, plain = encoder().fit(data, dev=data), encoder().fit(TEXTS, LABELS, dev=(TEXTS, LABELS))
    assert model.classes_.tolist() == ["bad", "good"]
    np.testing.assert_allclose(model.predict_proba(data), plain.predict_proba(TEXTS), atol=1e-6)
    assert model.predict(TEXTS).tolist() == LABELS
    assert model.score(data) == model.evaluate(data.select([3, 0]))["accuracy"] == 1


def test_a_datasets_unlabelled_rows_are_the_pool(encoder):
    more = [f"{word} {word} {'it ' * n}was" for n in range(25) for word in NAMES]
    model = encoder().fit(dataset([*TEXTS, *more], [*LABELS, *[None] * 50]))
    plain = encoder().fit(TEXTS, LABELS, pool=more)
    np.testing.assert_allclose(model.predict_proba(more), plain.predict_proba(more), atol=1e-6)


def test_a_count_by_a_datasets_column_names_the_groups(encoder):
    data = dataset(column="mood")
    counts = encoder().fit(TEXTS, LABELS).count(data, by="mood", text="sentence")
    assert sorted(counts["groups"]) == ["bad", "good"]


def test_a_datasets_unlabelled_rows_are_no_class_in_a_comparison(monkeypatch):
    seen = []
    monkeypatch.setattr(
        "autoseq._bench.api.compare_methods", lambda source, *_: seen.append(source)
    )
    autoseq.bench(dataset([*TEXTS, "it was"], [*LABELS, None]))
    assert [cells[-1] for _, cells in seen[0].open().rows()] == [*LABELS, None]


def test_a_dataset_with_several_labels_a_row(encoder):
    labels = [[NAMES.index(label), 2] for label in LABELS]
    features = Features(text=Value("string"), labels=List(ClassLabel(names=[*NAMES, "any"])))
    model = encoder().fit(Dataset.from_dict({"text": TEXTS, "labels": labels}, features))
    assert model.predict(TEXTS[:1])[0] == ["any", LABELS[0]]


def test_a_dataset_of_values(word_model):
    values = [4.5 if label == "good" else 1.5 for label in LABELS]
    data = Dataset.from_dict({"text": TEXTS, "stars": values})
    model = AutoSeqRegressor(method="encoder", sentence_model=word_model)
    with pytest.raises(AutoSeqError, match="name of the label column as y"):
        model.fit(data)
    assert model.fit(data, "stars").evaluate(data, "stars")["pearson"] > 0.9


def test_a_frames_labels_are_never_read_as_a_text(encoder):
    frame = pd.DataFrame({"text": TEXTS, "label": LABELS})
    expected = encoder().fit(TEXTS, LABELS).predict_proba(TEXTS)
    for y in (None, "label", frame["label"], LABELS):
        model = encoder().fit(frame, y)
        np.testing.assert_allclose(model.predict_proba(TEXTS), expected, atol=1e-6)
        assert model.score(frame, y) == 1


def test_a_filled_frames_guesses_are_not_learnt(encoder):
    frame = pd.DataFrame({"text": [*TEXTS, "good it was"], "label": [*LABELS, None]})
    model = encoder().fit(autoseq.fill(frame, estimator=encoder()))
    assert "fitted on 16 labelled rows" in model._repr_html_()


def test_all_the_splits_at_once_are_refused(encoder):
    with pytest.raises(AutoSeqError, match=r"as in dataset\['train'\]"):
        encoder().fit(DatasetDict(train=dataset()))


def test_a_fitted_model_shows_its_estimate_and_its_classes_as_text(encoder):
    model = encoder()
    assert "Estimated" not in model._repr_html_()
    html = model.fit(TEXTS, [f"<b>{label}" for label in LABELS])._repr_mimebundle_()["text/html"]
    assert f"About {model.estimate_['accuracy']:.0%} of the new labels" in html
    assert "<td>&lt;b&gt;good</td>" in html
