"""`predict` on long tables: in chunks, and resumed after a kill."""

import subprocess
import sys

import pytest
from autoseq._bulk import prediction
from autoseq._bulk.journal import Journal
from pyarrow import parquet

from autoseq import AutoSeqError
from autoseq._data import parquet_writing
from autoseq._data.writing import write_table
from tiny import LABELS, TEXTS, records

KILLED = """
import os, signal, sys
from autoseq._bulk import journal, prediction
from autoseq._cli.app import main

def add(self, *entry, real=journal.Journal.add, added=[]):
    real(self, *entry)
    added.append(entry)
    if len(added) == 3:
        os.truncate(self.file, self.file.stat().st_size - 9)
        os.kill(os.getpid(), signal.SIGKILL)

prediction.CHUNK_ROWS, journal.Journal.add = 3, add
main(sys.argv[1:])
"""


@pytest.fixture
def answered(monkeypatch):
    """The texts that reach the model, in chunks of three."""
    seen, real = [], prediction._answer
    monkeypatch.setattr(prediction, "CHUNK_ROWS", 3)
    monkeypatch.setattr(prediction, "_answer", lambda m, t, a: seen.extend(t) or real(m, t, a))
    return seen


def test_a_killed_run_leaves_no_output_and_resumes(cli, saved, table, tmp_path, answered):
    data, out = table("t.csv", id=range(17), text=["", *TEXTS]), tmp_path / "out/p.csv"
    killed = subprocess.run([sys.executable, "-c", KILLED, "predict", saved, data, "-o", out])
    assert killed.returncode == -9
    assert [file.name for file in out.parent.iterdir()] == [".p.csv.autoseq-resume"]
    code, _, err = cli("predict", saved, data, "-o", out)
    assert (code, "Resuming after 6 rows" in err) == (0, True)
    assert answered == [(text,) for text in TEXTS[6:]]
    assert list(out.parent.iterdir()) == [out]
    assert records(out.read_text()) == records(cli("predict", saved, data)[1])


@pytest.mark.parametrize(("change", "redone"), [("nothing", 0), ("a text", 10), ("the model", 16)])
def test_only_answers_that_still_hold_are_reused(
    cli, tiny, saved, table, tmp_path, answered, change, redone
):
    def run(texts, last_note):
        data = table("t.csv", text=texts, note=["a"] * 15 + [last_note])
        return cli("predict", saved, data, "--text", "text", "-o", tmp_path / "p.xlsx")[0]

    assert run(TEXTS, "too long for Excel " * 2000) == 2
    answered.clear()
    if change == "the model":
        tiny().fit(TEXTS, LABELS[::-1]).save(saved)
    assert run([*TEXTS[:7], "cat", *TEXTS[8:]] if change == "a text" else TEXTS, "a") == 0
    assert len(answered) == redone


def test_answers_never_go_to_other_rows(tmp_path):
    journal, first, second = Journal(tmp_path / "p.csv", "model"), [("a",)], [("b",)]
    for texts in (first, first, second):
        journal.add(texts, texts)
    with pytest.raises(AutoSeqError, match="another run"):
        list(journal.results(iter([first, second])))


def test_a_long_table_keeps_its_order_and_is_held_a_chunk_at_a_time(cli, saved, table, monkeypatch):
    sizes = []

    def by_length(_, texts, __):
        sizes.append(len(texts))
        return {"answers": [(len(text), 1) for (text,) in texts], "tally": {"max_tokens": 1}}

    monkeypatch.setattr(prediction, "_answer", by_length)
    texts = ["x" * (1 + n % 7) for n in range(100_000)]
    code, out, err = cli("predict", saved, table("long.csv", text=texts))
    assert (code, "Predicting 100,000 rows" in err, max(sizes)) == (0, True, prediction.CHUNK_ROWS)
    assert [(r["text"], int(r["prediction"])) for r in records(out)] == [(t, len(t)) for t in texts]


def test_parquet_in_chunks_equals_parquet_in_one(tmp_path, monkeypatch):
    columns = {
        "late": [None, None, 3],
        "wider": [1, 2, 2.5],
        "mixed": [1, True, "x"],
        "no": [None] * 3,
    }
    rows = list(zip(*columns.values(), strict=True))
    write_table(tmp_path / "one.parquet", list(columns), rows)
    monkeypatch.setattr(parquet_writing, "CHUNK_ROWS", 1)
    write_table(tmp_path / "many.parquet", list(columns), rows)
    one, many = (parquet.read_table(tmp_path / f"{name}.parquet") for name in ("one", "many"))
    assert one.equals(many)
    assert many.to_pydict() == columns | {"mixed": ["1", "true", "x"]}
    assert len(list(tmp_path.iterdir())) == 2
