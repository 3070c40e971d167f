"""The manual's examples run, on the tiny models, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from autoseq._paper import searching, startup
from tiny import rows_of

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These set the project up, or repeat its measurements.
NOT_RUN = re.compile(r"^(pytest|pip|python benchmarks|benchmarks|autoseq bench)")


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p)], ids=lambda page: page.name)
def test_the_examples_run(page, cli, saved, table, checkpoint, tmp_path, monkeypatch):
    monkeypatch.setattr(startup, "MODEL", checkpoint)
    monkeypatch.setattr(searching, "SEARCH_MODEL", checkpoint)
    # Tracing a graph takes seconds even on a tiny model, and test_export.py does that.
    exported = {"rows": 1, "same_label": 1, "largest_difference": 0}
    monkeypatch.setattr("autoseq._export.export.export_classifier", lambda *_: exported)
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "src/autoseq/_cli/banking77", "src/autoseq/_cli/banking77")
    texts, labels = rows_of(["positive", "negative"], 4)
    for name in ("reviews.csv", "new.csv", "test.csv"):
        table(name, text=texts, label=labels)
    names = {}
    for language, code in examples(page):
        if language == "python":
            exec(code, names)
            continue
        for line in code.replace("\\\n", "").splitlines():
            words = shlex.split(line.removeprefix("./run "), comments=True)
            if NOT_RUN.match(" ".join(words)):
                continue
            if words[0] == "autoseq":
                code, _, err = cli(*words[1:])
                assert code == 0, f"{line}\n{err}"
            else:
                subprocess.run(line, shell=True, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.M)
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
