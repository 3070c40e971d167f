"""Several label columns, next week's export, and random checks."""

import json
import random
from collections import Counter

import openpyxl
import pandas as pd
import pytest

import autoseq
from autoseq import AutoSeqError, AutoSeqWarning
from autoseq._data.examples import Selection
from autoseq._data.files import read_training
from autoseq._data.source import Source
from tiny import may_guess

TOPICS, URGENCIES, GIVEN = ["cat", "dog", "film"], ["red", "blue"], 18
BOTH = ["Topic", "Urgency"]


def tickets(numbers, labelled=0):
    rows = [(number, TOPICS[number % 3], URGENCIES[number % 2]) for number in numbers]
    frame = pd.DataFrame(rows, columns=["Ticket", *BOTH])
    frame.insert(1, "text", [f"{t} {t} {t} {u} {u} {u} it {number}" for number, t, u in rows])
    frame.loc[labelled:, BOTH] = None
    return frame


@pytest.fixture(scope="module")
def week_one(encoder):
    return autoseq.fill(tickets(range(48), GIVEN), estimator=encoder(), label=BOTH)


@pytest.fixture
def reviewed(week_one):
    frame = week_one.astype(object)
    frame.loc[30, "Topic"], frame.loc[31, "Urgency_needs_review"] = "film", "ok"
    return frame


@pytest.fixture
def fill(encoder):
    def run(table, **options):
        filled = autoseq.fill(table, estimator=encoder(), **{"label": "Topic"} | options)
        return filled, filled.attrs["autoseq"]

    return run


def test_two_columns_get_their_own_marks_summaries_and_models(
    cli, word_model, tmp_path, texts_read
):
    path, output, models = tmp_path / "t.xlsx", tmp_path / "out.xlsx", tmp_path / "models"
    tickets(range(48), GIVEN).to_excel(path, index=False)
    flags = ["--label", "Topic", "--label", "Urgency", "--save", models, "--json"]
    flags += ["--method", "encoder", "--sentence-model", word_model]
    code, out, err = cli("fill", path, "-o", output, *flags)
    assert code == 0, err
    assert max(Counter(texts_read["sentence"]).values()) == 1
    summaries = json.loads(out)["columns"]
    assert {name: s["filled"] for name, s in summaries.items()} == {"Topic": 30, "Urgency": 30}
    filled, truth = pd.read_excel(output, engine="openpyxl"), tickets(range(48), 48)
    for name, classes in zip(BOTH, (TOPICS, URGENCIES), strict=True):
        assert filled[name].tolist() == truth[name].tolist()
        assert filled[f"{name}_needs_review"].notna().sum() == 30
        assert set(autoseq.load(models / name).classes_) == set(classes)


def test_a_second_task_leaves_the_first_ones_cells_and_colours_alone(encoder, tmp_path):
    path = tmp_path / "t.xlsx"
    tickets(range(48), GIVEN).to_excel(path, index=False)

    def topics_cells():
        columns = openpyxl.load_workbook(path).active["C:H"]
        return [(c.value, c.fill.fgColor.rgb) for cs in (columns[0], *columns[2:]) for c in cs]

    autoseq.fill(path, path, encoder(), label="Topic", precision=0.9999)
    before = topics_cells()
    assert len({colour for _, colour in before}) == 2
    assert autoseq.fill(path, path, encoder(), label="Urgency")["labelled"] == GIVEN
    assert topics_cells() == before
    assert "Urgency_needs_review" in Source(path).open().columns
    assert len(read_training(Source(path, label="Topic"))) == GIVEN


def test_a_setting_for_one_columns_classes_is_refused_with_several(encoder):
    with pytest.raises(AutoSeqError, match="one label column's classes"):
        autoseq.fill(tickets(range(48), GIVEN), estimator=encoder(classes=TOPICS), label=BOTH)


@pytest.mark.parametrize("id_column", [None, "Ticket"])
def test_peoples_answers_come_along_and_guesses_do_not(fill, reviewed, id_column):
    export = tickets(range(15, 70))[["Ticket", "text"]]
    filled, summary = fill(export, label=BOTH, earlier=reviewed, id=id_column)
    filled = filled.set_index("Ticket")
    for name, numbers in {"Topic": [15, 16, 17, 30], "Urgency": [15, 16, 17, 31]}.items():
        assert filled.index[filled[f"{name}_prediction"].isna()].tolist() == numbers
        counts = [summary["columns"][name][key] for key in ("carried", "labelled", "new", "filled")]
        assert counts == [4, 4, 22, 51]
    assert filled.loc[30, "Topic"] == "film"
    assert filled.loc[48:, "Topic"].tolist() == [TOPICS[number % 3] for number in range(48, 70)]


def test_an_id_follows_an_edited_text_whatever_a_spreadsheet_did_to_it(fill, reviewed):
    export = tickets(range(28, 60))[["Ticket", "text"]]
    export["text"] += " good"
    export["Ticket"] = [f"{number:05}" for number in export["Ticket"]]
    assert fill(export, earlier=[reviewed])[1]["carried"] == 0
    filled, summary = fill(export, earlier=[reviewed], id="Ticket")
    assert (summary["carried"], filled.loc[2, "Topic"]) == (1, "film")


def test_row_numbers_that_pass_for_ids_are_refused(fill, reviewed):
    export = pd.DataFrame(
        {"Ticket": range(20), "text": [f"enough was good {n}" for n in range(20)]}
    )
    with pytest.raises(AutoSeqError, match="does not name the same rows"):
        fill(export, earlier=reviewed, id="Ticket")


def test_conflicts_are_listed_and_never_settled(fill, reviewed):
    other = reviewed.copy()
    other.loc[30, "Topic"] = "dog"
    export = tickets([16, *range(30, 60)])
    export.loc[0, "Topic"] = "cat"
    with pytest.warns(AutoSeqWarning, match=r"conflict on 2 rows.*'cat' in .*'film' in .*row 30"):
        filled, summary = fill(export, earlier=[reviewed, other])
    assert [{said["label"] for said in rivals} for rivals in summary["conflicts"]] == [
        {"cat", "dog"},
        {"film", "dog"},
    ]
    assert (summary["carried"], filled.loc[0, "Topic"]) == (0, "cat")
    assert filled.loc[1, ["needs_review", "review_reason"]].tolist() == [True, "people disagree"]


def test_a_repeated_id_is_listed_and_carries_only_to_its_own_text(fill, reviewed):
    export = tickets(range(30, 60))
    export.loc[25, "Ticket"] = 30
    with pytest.warns(AutoSeqWarning, match="repeated id: '30' in rows 0, 25"):
        filled, summary = fill(export, earlier=reviewed, id="Ticket")
    assert (summary["carried"], *filled.loc[[0, 25], "Topic"]) == (1, "film", "dog")


def test_week_two_reads_only_its_new_texts(fill, texts_read):
    first, _ = fill(tickets(range(100), GIVEN))
    texts_read["sentence"].clear()
    fill(tickets(range(50, 110)), earlier=first)
    assert sorted(texts_read["sentence"]) == sorted(tickets(range(100, 110))["text"])


def test_an_export_pasted_under_a_reviewed_table_is_noticed(cli, word_model, reviewed, tmp_path):
    pd.concat([reviewed, tickets(range(28, 60))]).to_csv(path := tmp_path / "t.csv", index=False)
    flags = ["--label", "Topic", "--method", "encoder", "--sentence-model", word_model]
    out = cli("fill", path, "-o", path, *flags)[1]
    assert "another row: 20." in out
    assert "count twice" in out
    assert pd.read_csv(path).query("Ticket == 30")["Topic"].tolist() == ["film", "film"]


def test_an_earlier_table_is_never_the_output(cli, tmp_path):
    for name in ("old.csv", "new.csv"):
        tickets(range(30), GIVEN).to_csv(tmp_path / name, index=False)
    old = tmp_path / "old.csv"
    code, _, err = cli("fill", tmp_path / "new.csv", "-o", old, "--from", old, "--label", "Topic")
    assert (code, "would replace" in err) == (2, True)


def test_a_run_with_nothing_to_fill_says_why_and_states_no_accuracy(cli, word_model, tmp_path):
    tickets(range(30), 30).to_csv(path := tmp_path / "t.csv", index=False)
    run = ["fill", path, "-o", path, "--label", "Topic", "--method", "encoder"]
    out = cli(*run, "--sentence-model", word_model)[1]
    assert "every row has a label in 'Topic'" in out
    assert "%" not in out
    assert json.loads(cli(*run, "--sentence-model", word_model, "--json")[1])["estimate"] is None


def checks_in(frame):
    return frame.index[frame["review_reason"] == "random check"].tolist()


@may_guess
def test_checks_stay_until_they_are_answered_and_then_give_the_estimate(fill):
    first, summary = fill(tickets(range(150), GIVEN), check=40)
    drawn = checks_in(first)
    assert (len(drawn), summary["checks"], first.loc[drawn, "needs_review"].all()) == (40, 40, True)
    assert checks_in(fill(first, check=40)[0]) == drawn

    answered = first.astype(object)
    answered.loc[drawn, "needs_review"] = "ok"
    dice = random.Random(0)
    for row in drawn[::2]:  # labels that no model can foresee
        answered.loc[row, "Topic"] = dice.choice(list(set(TOPICS) - {TOPICS[row % 3]}))
    for _ in range(2):
        answered, again = fill(answered)
        examples = read_training(Source.of(answered, label="Topic", text="text"))
        assert Counter(examples.selections) == {Selection.GIVEN: GIVEN, Selection.RANDOM: 40}
        assert sorted(check.order for check in examples.checks) == list(range(40))
        assert examples.checks[0].chance == pytest.approx(40 / 132, rel=1e-5)
        assert again["estimate"]["high"] < 0.8 < summary["estimate"]["accuracy"]


def test_checks_do_not_stand_for_rows_that_came_after_the_draw(fill):
    first, _ = fill(tickets(range(60), GIVEN), check=10)
    grown = pd.concat([first, tickets(range(60, 100))], ignore_index=True)
    assert len(read_training(Source.of(first, label="Topic")).checks) == 10
    assert not read_training(Source.of(grown, label="Topic")).checks


@pytest.mark.parametrize("check", [-1, 2.5, 10**6])
def test_a_senseless_number_of_checks_is_refused(fill, check):
    with pytest.raises(AutoSeqError, match="check needs a whole number"):
        fill(tickets(range(60), GIVEN), check=check)
