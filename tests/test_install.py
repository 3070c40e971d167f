"""The distribution and its extras, in clean environments outside the checkout."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from importlib import import_module, metadata
from importlib.util import cache_from_source
from pathlib import Path

import httpx
import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from autoseq._core import extras

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
OLD_MODEL = ROOT / "tests/released/model-v2-auto"
# The default method, from a table to a server's folder, with no extra.
PLAIN_USE = """
import sys
from importlib.util import find_spec
from pathlib import Path

import autoseq
from autoseq._cli.app import app
from autoseq._tables.writing import write_table

assert not any(map(find_spec, ["torch", "transformers", "pyarrow", "pandas"]))
checkpoint, sentence_model, old_model = sys.argv[1:]
rows = [[f"{word} {word} {end}", word] for word in ("good", "bad") for end in "abcdef"]
write_table(Path("t.xlsx"), ["text", "label"], [*rows, ["good good", ""], ["bad bad", ""]])
networks = ["--model", checkpoint, "--sentence-model", sentence_model]
for command in (
    ["fill", "t.xlsx", "-o", "filled.xlsx", *networks],
    ["fit", "t.xlsx", "-o", "plain", *networks],
    ["predict", "plain", "t.xlsx", "--explain"],
    ["count", "plain", "t.xlsx"],
    ["report", "plain", "-o", "plain.html"],
    ["export", "plain", "-o", "copy"],
    ["export", old_model, "-o", "old", "--int8"],
):
    app(command, standalone_mode=False)
assert autoseq.load("copy").predict(["good good", "bad bad"]).tolist() == ["good", "bad"]
"""
# One script, so that the libraries are imported once. It reaches all of `train` and `parquet`.
FULL_USE = """
import shutil
import sys
from pathlib import Path

from sentence_transformers import SentenceTransformer
from transformers import PreTrainedTokenizerFast

import autoseq
from autoseq._cli.app import app
from autoseq._tables.reading import read_table
from autoseq._tables.writing import write_table

checkpoint, sentence_model = sys.argv[1:]
texts, labels = ["I loved it", "Wonderful", "I hated it", "Awful"], ["good", "good", "bad", "bad"]
model = autoseq.AutoSeqClassifier(method="autoseq", preset="fast", model="google/flan-t5-small")
assert model.fit(texts, labels).predict(texts).tolist() == labels

# With a prompt, so that the library runs it.
shutil.copytree(sentence_model, "bert")
tokenizer = PreTrainedTokenizerFast(tokenizer_file="bert/tokenizer.json", pad_token="<pad>")
tokenizer.save_pretrained("bert")
encoder = SentenceTransformer("bert")
encoder.prompts, encoder.default_prompt_name = {"usual": "it "}, "usual"
encoder.save("sentence", create_model_card=False)
texts, labels = ["good good", "good good it", "bad bad", "bad bad it"], labels
model = autoseq.AutoSeqClassifier(preset="fast", model=checkpoint, sentence_model="sentence")
model.fit(texts, labels).save("model")
model.report("report.html")
autoseq.load("model").export("shipped", int8=True)
for table in (Path("t.xlsx"), Path("t.parquet")):
    write_table(table, ["text"], [[text] for text in texts])
    app(["predict", "shipped", str(table), "-o", f"out-{table}"], standalone_mode=False)
    rows = read_table(Path(f"out-{table}"), ["prediction"]).rows()
    assert [cells[1] for _, cells in rows] == labels
"""


class Environment:
    def __init__(self, folder):
        self.folder, self.python = folder, folder / "env/bin/python"
        self.autoseq = self.python.with_name("autoseq")
        self.libraries = Path(sysconfig.get_path("purelib", "venv", {"base": folder / "env"}))
        venv.create(folder / "env", symlinks=True)

    def run(self, *command, code=0):
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert result.returncode == code, result.stdout + result.stderr
        return result.stdout + result.stderr

    def uv_install(self, *arguments):
        uv = [sys.executable, "-m", "uv", "pip", "install", "--python", self.python]
        return self.run(*uv, *arguments)

    def pip(self, *arguments):
        return self.run(sys.executable, "-m", "pip", "--python", self.python, *arguments)

    def borrow(self, name):
        """Link a library from the tests' own environment, bytecode and all."""
        for file in metadata.files(name):
            # A program's first line names the other Python. Most of torch's files are C headers.
            if file.parts[0] == ".." or file.suffix == ".h":
                continue
            for path in (file, cache_from_source(file)) if file.suffix == ".py" else (file,):
                source, target = Path(file.dist.locate_file(path)), self.libraries / path
                if source.exists() and not target.exists():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    try:
                        target.hardlink_to(source)
                    except OSError:  # another file system
                        shutil.copy2(source, target)

    def borrow_for(self, *requirements):
        """Borrow whatever an install would fetch at a version that is already here."""
        plan = self.uv_install("--dry-run", *requirements)
        for name, version in re.findall(r"^ \+ (?!autoseq)(\S+)==(\S+)", plan, re.M):
            if any(found.version == version for found in metadata.distributions(name=name)):
                self.borrow(name)

    def install_in_full(self, *requirements):
        # Any other torch is a download of gigabytes, so this very build is asked for.
        self.borrow("torch")
        requirements = (f"torch=={metadata.version('torch')}", *requirements)
        self.borrow_for(*requirements)
        self.uv_install(*requirements)

    def served_answer(self, *arguments):
        command = [self.autoseq, *arguments, "--host", "127.0.0.1", "--port", "0"]
        with subprocess.Popen(command, cwd=self.folder, stderr=subprocess.PIPE, text=True) as run:
            try:
                address = re.search(r"http://\S+/", said := run.stderr.readline())
                assert address, said + run.stderr.read()
                answer = httpx.post(f"{address[0]}predict", json={"text": "bad bad"}, timeout=60)
                return answer.json()["prediction"]
            finally:
                run.terminate()


@pytest.fixture
def clean(tmp_path, monkeypatch):
    monkeypatch.setenv("UV_SYSTEM_CERTS", "1")  # trust what the system trusts, as pip does
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    (tmp_path / "t.csv").write_text("text,label\ngood good,good\nbad bad,bad\n")
    yield Environment(tmp_path)
    shutil.rmtree(tmp_path)


def lowest(requirements):
    return [re.sub(r">=([^,]+).*", r"==\1", requirement) for requirement in requirements]


def sources():
    files = [file for file in (ROOT / "src").rglob("*") if file.is_file() and file.suffix != ".pyc"]
    return {file.relative_to(ROOT / "src").as_posix() for file in files}


def test_every_dependency_is_pinned_within_its_bounds():
    text = (ROOT / "requirements/dev.txt").read_text().replace("_", "-")
    pins = dict(re.findall(r"^(\S+)==(\S+)", text, re.M))
    needed = map(
        Requirement,
        [*PROJECT["dependencies"], *(line for e in EXTRAS if e != "bench" for line in EXTRAS[e])],
    )
    assert [str(need) for need in needed if pins.get(need.name, "0") not in need.specifier] == []


def test_the_pinned_torch_is_the_lowest():
    """The clean installs borrow it, and would otherwise leave the bound untested."""
    (pinned,) = re.findall(r"^torch==(\S+)", (ROOT / "requirements/dev.txt").read_text(), re.M)
    (bound,) = re.findall(r"^torch==(\S+)", "\n".join(lowest(EXTRAS["train"])), re.M)
    assert Version(pinned) == Version(bound)


def test_every_extra_can_be_asked_for():
    assert extras.EXTRAS.keys() == EXTRAS.keys()


@pytest.mark.parametrize(
    "flags", [["--method", "autoseq"], ["--device", "cuda"], ["--search-model", "t5"]]
)
def test_a_missing_extra_is_named_before_any_work(fit, train, monkeypatch, no_model_loads, flags):
    monkeypatch.setitem(extras.EXTRAS, "train", ("absent",))
    code, _, err = fit(train, *flags)
    assert err.endswith("pip install '.[train]'\n")
    assert code == 2


def test_a_wrong_import_is_not_blamed_on_the_install():
    with pytest.raises(ModuleNotFoundError), extras.explaining_missing_libraries():
        import_module("no_such_library")


@pytest.mark.install
def test_a_wheel_is_whole_and_works_at_the_lowest_versions(clean, checkpoint, sentence_model):
    clean.run(sys.executable, "-m", "uv", "build", "--wheel", "-o", clean.folder, ROOT)
    (wheel,) = clean.folder.glob("*.whl")
    assert sources() <= set(zipfile.ZipFile(wheel).namelist())
    plain = [*lowest(PROJECT["dependencies"]), wheel]
    clean.borrow_for(*plain)
    clean.uv_install(*plain)
    clean.run(clean.python, "-c", PLAIN_USE, checkpoint, sentence_model, OLD_MODEL)
    clean.install_in_full(*plain, *lowest(EXTRAS["train"] + EXTRAS["parquet"]))
    clean.run(clean.python, "-c", FULL_USE, checkpoint, sentence_model)
    assert clean.served_answer("serve", "shipped") == "bad"


@pytest.mark.install
def test_the_last_commit_works_at_the_newest_versions(clean, checkpoint, sentence_model):
    clean.install_in_full(f"autoseq[train,parquet] @ git+{ROOT.as_uri()}")
    clean.run(clean.python, "-c", FULL_USE, checkpoint, sentence_model)


@pytest.mark.install
def test_the_dockerfiles_plain_install_fits_and_serves_with_no_torch(
    clean, checkpoint, sentence_model
):
    steps = (ROOT / "Dockerfile").read_text()
    for source, target in re.findall(r"^COPY (\S+) (\S+)$", steps, re.M):
        assert f"!{source}" in (ROOT / ".dockerignore").read_text().split()
        copy = shutil.copytree if (ROOT / source).is_dir() else shutil.copy
        copy(ROOT / source, clean.folder / target)
    clean.borrow_for(*PROJECT["dependencies"])
    clean.pip(*shlex.split(re.search(r"^RUN pip (.*)", steps, re.M)[1]))
    assert [name for name in sources() if not (clean.libraries / name).exists()] == []
    assert clean.run(clean.autoseq, "--version") == f"autoseq {PROJECT['version']}\n"
    clean.run(clean.python, "-c", PLAIN_USE, checkpoint, sentence_model, OLD_MODEL)
    command = json.loads(re.search(r"^CMD (.*)", steps, re.M)[1])
    assert (
        clean.served_answer(*("plain" if word == "/model" else word for word in command)) == "bad"
    )
    for extra, command in (
        ("train", ["fit", "t.csv", "-o", "m", "--method", "autoseq"]),
        ("train", ["distill", "plain", "t.csv", "-o", "m"]),
        ("parquet", ["predict", "plain", "t.csv", "-o", "out.parquet"]),
    ):
        assert f"pip install '.[{extra}]'" in clean.run(clean.autoseq, *command, code=2)
