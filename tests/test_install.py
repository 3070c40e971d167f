"""The package in clean environments outside the checkout, at both ends of its version ranges."""

import re
import shutil
import subprocess
import tomllib
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.install

ROOT = Path(__file__).parent.parent
DEPENDENCIES = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
LOWEST = [re.sub(r">=([^,]+).*", r"==\1", dependency) for dependency in DEPENDENCIES]
# A newer torch is a download of several gigabytes, so it stays at the lowest version.
TORCH = [pin for pin in LOWEST if pin.startswith("torch==")]
USE = """
import autoseq
from autoseq._data.reading import read_table
from autoseq._data.writing import write_table
from pathlib import Path

texts, labels = ["I loved it", "Wonderful", "I hated it", "Awful"], ["good", "good", "bad", "bad"]
for method in ("auto", "autoseq"):
    model = autoseq.AutoSeqClassifier(method=method, preset="fast", model="google/flan-t5-small")
    model.fit(texts, labels).save("model")
    assert autoseq.load("model").predict(texts).tolist() == labels
for table in (Path("t.xlsx"), Path("t.parquet")):
    write_table(table, ["text"], [["x"]])
    assert [cells for _, cells in read_table(table, ["text"]).rows()] == [["x"]]
"""


@pytest.mark.parametrize("source", ["wheel-lowest", "git-newest"])
def test_a_clean_install_fits_saves_loads_and_predicts(tmp_path, source):
    def run(*command):
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    venv.create(tmp_path / "env", with_pip=True)
    python, autoseq = tmp_path / "env/bin/python", tmp_path / "env/bin/autoseq"
    install = [python, "-m", "pip", "install", "--no-compile"]
    if source == "wheel-lowest":
        run(python, "-m", "pip", "wheel", "--no-deps", ROOT)
        run(*install, *LOWEST, *tmp_path.glob("*.whl"))
    else:
        run(*install, *TORCH, f"git+{ROOT.as_uri()}")
    run(python, "-c", USE)
    assert "card_arrival" in run(autoseq, "demo", "--model", "google/flan-t5-small")
    shutil.rmtree(tmp_path)
