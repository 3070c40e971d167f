"""The training rows choose the sentence encoder."""

import pytest

from autoseq import load
from autoseq._backbones.text.language import foreign_share
from autoseq._training.auto import sentences
from tiny import LABELS, PIECES, TEXTS, may_guess, save_sentence_model

KNOWN = {"my", "card", "has", "not", "arrived", "refund", "please", "la", "no", "a"}
CHINESE = {"good": "好", "bad": "坏", "it": "它", "was": "是", "the": "这"}


def translated(text):
    return " ".join(CHINESE[word] for word in text.split())


@pytest.fixture(autouse=True)
def multilingual(_tiny_unless_pretrained, tmp_path, monkeypatch):
    folder = save_sentence_model(tmp_path / "multi", [*PIECES, *CHINESE.values()])
    monkeypatch.setattr(sentences, "MULTILINGUAL_MODEL", folder)


@pytest.mark.parametrize(
    ("text", "is_foreign"),
    [
        ("My card has not arrived", False),
        ("refund please https://exemple.fr/ma/commande @quelquun", False),
        ("Thrombocytopenia in the neonate with hepatosplenomegaly", False),
        ("12345 🙂", False),
        ("La tarjeta todavía no ha llegado", True),
        ("我的卡还没到", True),
        ("لم تصل بطاقتي", True),
    ],
)
def test_a_text_is_foreign_if_the_english_encoder_lacks_its_words(text, is_foreign):
    assert foreign_share([text], KNOWN.__contains__) == is_foreign


@pytest.mark.parametrize(
    ("foreign_rows", "backbones", "note"),
    [
        (0, {"t5", "sentence"}, None),
        (6, {"t5", "sentence", "multilingual"}, "joins in"),
        (16, {"multilingual"}, "mostly not English"),
    ],
)
@may_guess
def test_the_multilingual_encoder_joins_or_takes_over(
    tiny, tmp_path, foreign_rows, backbones, note
):
    texts = [*map(translated, TEXTS[:foreign_rows]), *TEXTS[foreign_rows:]]
    tiny().fit(texts, LABELS).save(tmp_path / "m")
    model = load(tmp_path / "m")
    assert set(model._model.backbones) == backbones
    assert [note in said for said in model.notes_] == ([True] if note else [])
    assert model.score(texts, LABELS) > 0.9


def test_the_command_says_so_in_one_line(fit, table):
    out = fit(table("t.csv", text=map(translated, TEXTS), label=LABELS))[1]
    assert out.count("multilingual") == 1
