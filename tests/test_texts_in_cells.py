"""What counts as a row's text: HTML, codes for no answer, timestamps and nulls."""

import numpy as np
import pandas
import pytest

from autoseq import AutoSeqError, AutoSeqRegressor, AutoSeqWarning
from autoseq._data.arrays import read_texts
from autoseq._data.columns import row_text
from autoseq._data.datasets import split_labels
from autoseq._data.examples import Fields
from autoseq._data.files import read_training
from autoseq._data.markup import plain_text
from autoseq._data.source import Source
from autoseq._data.timestamps import is_timestamp
from tiny import TEXTS

MAIL = """<!DOCTYPE html><html><head><title>Re</title><style>p { margin: 0 }</style></head>
<body><!--[if mso]><xml>x</xml><![endif]--><div style="display: none">Preview</div>
<p class="MsoNormal">Someone <b>stole</b>
my&nbsp;card<o:p></o:p></p><script>track()</script></body></html>"""


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (MAIL, "Someone stole my card"),
        ("<style>a {}</style>Someone stole my card", "Someone stole my card"),
        ("Great.<br /><br />Really", "Great.\nReally"),
        ("<p>if a < b & c</p>Ann <ann@example.org>", "if a < b & c\nAnn <ann@example.org>"),
        ("<table><tr><td>Card</td><td>lost</td></tr></table>", "Card lost"),
        ("&lt;p&gt;It&#39;s late&lt;/p&gt;", "It's late"),
        ("<p>Type &lt;b&gt;x&lt;/b&gt;</p>", "Type <b>x</b>"),
        ('<meta charset="latin1"><p>Größe 😀</p>', "Größe 😀"),
        ("<div>" * 3000 + "deep" + "</div>" * 3000, "deep"),
        ("<p></p>", ""),
        ("fish &amp; chips &copyright;", "fish & chips &copyright;"),
    ],
    ids=range(11),
)
def test_html_is_read_as_its_words(written, read):
    assert plain_text(written) == read
    assert read_texts([written])[1] == [(read,)]
    assert row_text([written], [0], Fields(("text",))) == ((read,) if read else None)


@pytest.mark.parametrize(
    "text",
    ["a < b and c > d", "Centre a <div> in a <td>", "List<String>  x", "Is <br> valid?", "R&D <3"],
)
def test_text_about_markup_stays(text):
    assert plain_text(text) == text


def test_a_code_for_no_answer_is_no_text():
    one, pair = Fields(("text",)), Fields(("question", "answer"))
    for code in (-99, "-77", "999", "99.0", "-99 keine Angabe", "NA", "NULL", "."):
        assert row_text([code], [0], one) is None
    for answer in ("N/A", "-", "none", "42", "-10 no signal", "99 problems"):
        assert row_text([answer], [0], one) == (answer,)
    assert row_text(["100 less 1?", "99"], [0, 1], pair) == ("100 less 1?", "99")
    assert row_text(["late", "-99"], [0, 1], Fields(pair.names, joined=True)) == ("late",)


@pytest.mark.parametrize(
    "stamp",
    [
        "2020/10/02 2:01:44 PM GMT+1",
        "2020/10/02 2:01:44 nachm. MEZ",
        "2020/10/02 2:01:44 p. m. GMT-5",
        "Fri, 02 Oct 2020 14:01:44 +0200 (CEST)",
        "Wed Oct 10 20:19:24 +0000 2018",
        "Fri Oct 02 2020 14:01:44 GMT+0100 (British Summer Time)",
        "Tuesday, March 5th, 2024 at 3:04pm EST",
        "2024-03-05 14:00 Europe/Berlin",
        "lundi 4 mars 2024 14:02",
        "2 de octubre de 2020",
        "3 days ago",
    ],
)
def test_a_timestamp_is_not_half_of_a_pair(table, stamp):
    texts = ["I was charged twice", "the parcel is late", "no code arrives"]
    path = table("t.csv", when=[stamp] * 3, answer=texts, label=list("aba"))
    assert read_training(Source(path)).fields.names == ("answer",)


@pytest.mark.parametrize(
    "text", ["2020-10-02 14:01:44 disk is full", "Call me at 10:30", "Paid in 2020", "2 cards lost"]
)
def test_a_text_with_a_date_is_a_text(text):
    assert not is_timestamp(text)


def test_a_frame_loses_the_rows_that_prodigy_rejected():
    frame = pandas.DataFrame(
        {
            "text": ["a late box", "a torn box", "a wet box", "a new box", None],
            "label": ["a", "b", "a", None, None],
            "answer": ["accept", "accept", "reject", "ignore", None],
        }
    )
    with pytest.warns(AutoSeqWarning, match="2 rows that the column 'answer' marks"):
        texts, labels, unlabelled = split_labels(frame, None)
    assert (list(texts["text"]), labels) == (["a late box", "a torn box"], ["a", "b"])
    assert unlabelled.empty
    with pytest.warns(AutoSeqWarning, match="1 row that the column 'answer' marks"):
        texts, labels, _ = split_labels(frame[:3], frame["label"][:3])
    assert (texts.to_numpy().tolist(), list(labels)) == (
        [["a late box"], ["a torn box"]],
        ["a", "b"],
    )


@pytest.mark.parametrize(("code", "top"), [(99, 5), (9, 5), (-1, 5), (-99, 10), (999, 100)])
def test_a_code_for_no_answer_among_ratings_is_refused(table, code, top):
    ratings = [1, 2, code, top, 3, code, None]
    path = table("t.csv", text=[f"review {letter}" for letter in "abcdefg"], label=ratings)
    with pytest.raises(AutoSeqError, match=f"rows 4, 7: {code} looks like a code for no answer"):
        read_training(Source(path), regression=True)


@pytest.mark.parametrize(
    "values", [[0, 3, 9, 10], [-1, 0, 1, 1], [5, 40, 80, 99], [5, 400, 999, 8]]
)
def test_real_values_are_not_taken_for_codes(table, values):
    path = table("t.csv", text=[f"review {letter}" for letter in "abcd"], label=values)
    assert read_training(Source(path), regression=True).targets == values


@pytest.mark.filterwarnings("ignore:The estimated correlation")
def test_a_null_text_gets_a_null_answer(encoder):
    settings = {"method": "encoder", "sentence_model": encoder().sentence_model}
    model = AutoSeqRegressor(**settings).fit(TEXTS, range(len(TEXTS)))
    answers = model.predict(pandas.Series([TEXTS[0], None, f"<p>{TEXTS[1]}</p>"]))
    assert np.isnan(answers[1])
    assert answers[[0, 2]] == pytest.approx(model.predict(TEXTS[:2]))
