"""The manual's examples run, on the tiny models, and its links lead somewhere."""

import random
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from autoseq._training.auto import networks
from autoseq._training.paper import loading
from autoseq._training.student import encoders
from tiny import records, rows_of

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODEBOOK = ROOT / "docs/codebook.md"
# These need tables of their own. test_discover.py runs the second.
RUN_APART = CODEBOOK, ROOT / "docs/discover.md"
# These set the project up, or repeat its measurements.
NOT_RUN = re.compile(r"^(pytest|pip|python benchmarks|benchmarks|autoseq bench)")


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture
def run_page(cli, checkpoint, sentence_model, tmp_path, monkeypatch):
    """Runs a page's examples in an empty folder, and gives what its commands printed."""
    for module, name in ((networks, "MODEL"), (loading, "MODEL")):
        monkeypatch.setattr(module, name, checkpoint)
    monkeypatch.setattr(encoders, "FEW_CLASSES_MODEL", sentence_model)
    monkeypatch.chdir(tmp_path)

    def run_line(line):
        words = shlex.split(line.removeprefix("./run "), comments=True)
        if NOT_RUN.match(" ".join(words)):
            return ""
        if words[0] != "autoseq":
            return subprocess.check_output(line, shell=True, text=True)
        code, out, err = cli(*words[1:])
        assert code == 0, f"{line}\n{err}"
        return out

    def run(page):
        names, printed = {}, ""
        for language, code in examples(page):
            if language == "python":
                exec(code, names)
            else:
                printed += "".join(map(run_line, code.replace("\\\n", "").splitlines()))
        return printed

    return run


# A few rows on a random network give the warnings that they should.
@pytest.mark.filterwarnings("ignore::autoseq.AutoSeqWarning")
@pytest.mark.parametrize(
    "page", [p for p in PAGES if examples(p) and p not in RUN_APART], ids=lambda page: page.name
)
def test_the_examples_run(page, run_page, saved, table):
    shutil.copytree(ROOT / "src/autoseq/_cli/banking77", "src/autoseq/_cli/banking77")
    texts, labels = rows_of(["positive", "negative"], 4)
    for name in ("reviews.csv", "new.csv", "test.csv"):
        table(name, text=texts, label=labels)
    if page.name == "count.md":
        table("new.csv", text=texts, created=[f"2024-0{1 + row % 3}-15" for row in range(8)])
    some = [*labels[:6], None, None]
    table("hinted.csv", text=texts, label=some, llm=labels[::-1])
    table("week1.xlsx", Ticket=range(8), Message=texts, Topic=some, Urgency=[*some[3::-1] * 2])
    table("week2.xlsx", Ticket=range(4, 9), Message=[*texts[4:], "a good film"])
    if page.name == "survey.md":
        answers, codes = rows_of(["good", "bad"], 80)
        codes = [f"{code}; film" for code in codes[:20]] + [None] * 140
        table(
            "survey.xlsx",
            answer=answers,
            codes=codes,
            region=["N", "S"] * 80,
            weight=[1, 2, 3, 4] * 40,
        )
    table("topics.csv", text=texts, label=[f"{label}; film" for label in labels])
    table("half-labelled.xlsx", text=texts, label=some)
    run_page(page)


def test_a_codebook_and_2000_answers_give_the_true_shares(run_page, table, tmp_path):
    (codebook,) = re.findall(r"^```csv\n(.*?)^```", CODEBOOK.read_text("utf-8"), re.M | re.S)
    (tmp_path / "codebook.csv").write_text(codebook)
    texts, labels = rows_of(["good", "bad"], 1400)
    rows = [row for row in range(2800) if labels[row] == "bad" or row < 1200]
    random.Random(0).shuffle(rows)
    table("answers.csv", answer=[texts[row] for row in rows])
    checked = sorted(rows, key=labels.__getitem__)[::20]  # at the table's own shares
    table("checked.csv", answer=[texts[r] for r in checked], label=[labels[r] for r in checked])

    printed = run_page(CODEBOOK)
    assert "no estimate" in printed
    assert "least sure of rows" in printed
    shares = {row["class"]: row for row in records((tmp_path / "shares.csv").read_text())}
    assert 0.15 < float(shares["good"]["low"]) <= 0.3 <= float(shares["good"]["high"]) < 0.45


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.M)
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
