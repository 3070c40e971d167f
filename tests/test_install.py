"""The package in clean environments outside the checkout."""

import re
import shutil
import subprocess
import sys
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.install

ROOT = Path(__file__).parent.parent
DEPENDENCIES = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
LOWEST = [re.sub(r">=([^,]+).*", r"==\1", dependency) for dependency in DEPENDENCIES]
# A newer torch is a download of several gigabytes, so it stays at the lowest version.
TORCH = [pin for pin in LOWEST if pin.startswith("torch==")]
EXPORT = ROOT / "tests/released/model-v2-onnx"
USE = """
import autoseq
from autoseq._data.reading import read_table
from autoseq._data.writing import write_table
from pathlib import Path

texts, labels = ["I loved it", "Wonderful", "I hated it", "Awful"], ["good", "good", "bad", "bad"]
for method in ("autoseq", "auto"):
    model = autoseq.AutoSeqClassifier(method=method, preset="fast", model="google/flan-t5-small")
    model.fit(texts, labels).save("model")
    assert autoseq.load("model").predict(texts).tolist() == labels
model.report("report.html")
for table in (Path("t.xlsx"), Path("t.parquet")):
    write_table(table, ["text"], [["x"]])
    assert [cells for _, cells in read_table(table, ["text"]).rows()] == [["x"]]
"""


class Environment:
    def __init__(self, folder):
        self.folder, self.python = folder, folder / "env/bin/python"
        self.autoseq = self.python.with_name("autoseq")
        venv.create(folder / "env")

    def run(self, *command, code=0):
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert result.returncode == code, result.stdout + result.stderr
        return result.stdout + result.stderr

    def install(self, *arguments):
        self.run(sys.executable, "-m", "uv", "pip", "install", "--python", self.python, *arguments)

    def install_torch(self):
        """With pip, whose settings may name a build that needs no CUDA."""
        pip = [sys.executable, "-m", "pip", "--python", self.python]
        self.run(*pip, "install", "--no-compile", "--no-deps", *TORCH)


@pytest.fixture
def clean(tmp_path, monkeypatch):
    monkeypatch.setenv("UV_NATIVE_TLS", "1")  # trust what the system trusts, as pip does
    yield Environment(tmp_path)
    shutil.rmtree(tmp_path)


def test_a_wheel_is_whole_and_works_at_the_lowest_versions(clean):
    clean.run(sys.executable, "-m", "uv", "build", "--wheel", "-o", clean.folder, ROOT)
    (wheel,) = clean.folder.glob("*.whl")
    sources = {f for f in (ROOT / "src").rglob("*") if f.is_file() and f.suffix != ".pyc"}
    assert sources <= {ROOT / "src" / name for name in zipfile.ZipFile(wheel).namelist()}
    clean.install_torch()
    clean.install(*LOWEST, wheel)
    clean.run(clean.python, "-c", USE)


def test_the_last_commit_works_at_the_newest_versions(clean):
    clean.install_torch()
    clean.install(*TORCH, f"git+{ROOT.as_uri()}")
    clean.run(clean.python, "-c", USE)
    assert "pip install '.[serve]'" in clean.run(clean.autoseq, "serve", "model", code=2)


def test_an_export_predicts_where_there_is_no_torch(clean):
    clean.install("-r", EXPORT / "autoseq-requirements.txt")
    clean.install("--no-deps", ROOT)
    assert "No module named 'torch'" in clean.run(clean.python, "-c", "import torch", code=1)
    (clean.folder / "t.csv").write_text("text,label\ngood good,good\nbad bad,bad\n")
    assert "good good,good,good," in clean.run(clean.autoseq, "predict", EXPORT, "t.csv")
    assert "100.0%" in clean.run(clean.autoseq, "evaluate", EXPORT, "t.csv")
    code = "import autoseq, sys; print(autoseq.load(sys.argv[1]).predict(['bad bad']))"
    assert clean.run(clean.python, "-c", code, EXPORT) == "['bad']\n"
    assert "needs torch" in clean.run(clean.autoseq, "fit", "t.csv", "-o", "m", code=2)
