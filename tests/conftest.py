import os
import re
import shutil
import signal
import warnings
from dataclasses import replace

import pytest
import torch
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

from autoseq import AutoSeqClassifier, AutoSeqWarning
from autoseq._backbones.sentence.bert import BertSentenceEncoder
from autoseq._backbones.sentence.graph_encoder import GraphSentenceEncoder
from autoseq._backbones.t5.backbone import T5Backbone
from autoseq._backbones.t5.graph_backbone import GraphT5
from autoseq._cli.app import main
from autoseq._core.errors import speaking_of_flags
from autoseq._tables.writing import write_table
from autoseq._training.auto import sentences, subject
from tiny import FAMILIES, LABELS, TEXTS, save_checkpoint, save_masked_model, save_sentence_model

# The tests run side by side, and threads that fight over cores slow them all many times over.
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)
os.environ.pop("AUTOSEQ_LAUNCHER", None)  # which ./run sets
threadpool_limits(1)
# A shell starts background jobs with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(params=FAMILIES)
def family(request):
    return request.param


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    return save_checkpoint(tmp_path_factory.mktemp("t5"), "flan")


@pytest.fixture(scope="session")
def sentence_model(tmp_path_factory):
    return save_sentence_model(tmp_path_factory.mktemp("sentence"))


@pytest.fixture(scope="session")
def masked_model(tmp_path_factory):
    return save_masked_model(tmp_path_factory.mktemp("masked"))


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium, from the path or from the variable CHROMIUM."""
    from playwright.sync_api import sync_playwright

    if not (program := os.environ.get("CHROMIUM") or shutil.which("chromium")):
        pytest.skip("needs Chromium")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture
def user(browser):
    from pages import User

    with browser.new_page() as page:
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield User(page)
        assert errors == []


@pytest.fixture(autouse=True, scope="session")
def _never_the_users_feature_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTOSEQ_CACHE", str(tmp_path_factory.mktemp("features")))
        yield


@pytest.fixture(autouse=True)
def _own_feature_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("AUTOSEQ_CACHE", str(tmp_path_factory.mktemp("features")))


@pytest.fixture(autouse=True)
def _tiny_unless_pretrained(request, monkeypatch, sentence_model, masked_model):
    if not request.node.get_closest_marker("pretrained"):
        monkeypatch.setattr(sentences, "FEW_CLASSES_MODEL", sentence_model)
        monkeypatch.setattr(sentences, "MANY_CLASSES_MODEL", sentence_model)
        monkeypatch.setattr(sentences, "MULTILINGUAL_MODEL", sentence_model)
        monkeypatch.setattr(subject, "ENGLISH_MODEL", sentence_model)
        monkeypatch.setattr(subject, "MULTILINGUAL_MODEL", sentence_model)
        monkeypatch.setattr("autoseq._training.paper.loading.MASKED_MODEL", masked_model)


@pytest.fixture
def tiny(checkpoint):
    """Makes an estimator on the tiny checkpoint."""
    return lambda **options: AutoSeqClassifier(**{"model": checkpoint, "preset": "fast", **options})


@pytest.fixture(scope="session")
def word_model(tmp_path_factory):
    return save_sentence_model(tmp_path_factory.mktemp("words"), by_words=True)


@pytest.fixture(scope="session")
def encoder(word_model):
    """Makes an estimator that has a tiny sentence encoder alone."""
    usual = {"method": "encoder", "sentence_model": word_model}
    return lambda **options: AutoSeqClassifier(**usual | options)


@pytest.fixture
def fitted(tiny):
    return tiny().fit(TEXTS, LABELS)


@pytest.fixture
def saved(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    return tmp_path / "model"


@pytest.fixture
def cli(capsys):
    """Runs the command in this process, and gives its exit code, output and error output."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        # A command prints its warnings. Raised again here, they fail a test that expects none.
        for message in re.findall("^warning: (.*)", err, re.M):
            warnings.warn(message, AutoSeqWarning, stacklevel=2)
        return stop.value.code, out, err

    return run


@pytest.fixture
def flags_in_messages():
    """Messages name settings as the commands do."""
    with speaking_of_flags():
        yield


@pytest.fixture
def table(tmp_path):
    def write(name, **columns):
        write_table(tmp_path / name, list(columns), zip(*columns.values(), strict=True))
        return tmp_path / name

    return write


@pytest.fixture
def train(table):
    return table("train.csv", text=TEXTS, label=LABELS)


@pytest.fixture
def fit(cli, checkpoint, tmp_path):
    common = ["-o", tmp_path / "m", "--model", checkpoint, "--preset", "fast"]
    return lambda *arguments: cli("fit", *arguments, *common)


@pytest.fixture
def no_model_loads(monkeypatch):
    def refuse(*_, **__):
        raise AssertionError("a model was loaded before the input was checked")

    for loader in (
        "autoseq._training.paper.loading.load_vocabulary",
        "autoseq._backbones.t5.published.fingerprint",
        "autoseq._backbones.sentence.published.fingerprint",
        "autoseq._storage.reading.load_backbone",
    ):
        monkeypatch.setattr(loader, refuse)


@pytest.fixture
def texts_read(monkeypatch):
    """The texts that reach each of the two networks' last layers, on either runtime."""
    seen = {"t5": [], "sentence": []}

    def watch(name, backbone):
        read = backbone.read

        def watched(self, texts, advance):
            seen[name].extend(" ".join(text) for text in texts)
            return read(self, texts, advance)

        monkeypatch.setattr(backbone, "read", watched)

    def watched_start(self, texts, advance):
        started = start(self, texts, advance)

        def finish(rows, advance):
            if self.early_features:  # otherwise it calls `read`
                seen["sentence"].extend(" ".join(texts[row]) for row in rows)
            return started.finish(rows, advance)

        return replace(started, finish=finish)

    for backbone in (T5Backbone, GraphT5):
        watch("t5", backbone)
    for backbone in (BertSentenceEncoder, GraphSentenceEncoder):
        watch("sentence", backbone)
    start = GraphSentenceEncoder.start
    monkeypatch.setattr(GraphSentenceEncoder, "start", watched_start)
    return seen
