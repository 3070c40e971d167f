import pytest
import torch
from hypothesis import HealthCheck, settings

from autoseq import AutoSeqClassifier
from autoseq._cli.app import main
from autoseq._methods.auto import fit as auto
from tiny import FAMILIES, LABELS, TEXTS, save_checkpoint, save_sentence_model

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


@pytest.fixture(autouse=True)
def _tiny_unless_pretrained(request, monkeypatch, sentence_model):
    threads = torch.get_num_threads()
    if not request.node.get_closest_marker("pretrained"):
        monkeypatch.setattr(auto, "SENTENCE_MODEL", sentence_model)
        torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def tiny(checkpoint):
    """Makes an estimator on the tiny checkpoint."""
    return lambda **options: AutoSeqClassifier(**{"model": checkpoint, "preset": "fast", **options})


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
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def no_model_loads(monkeypatch):
    def refuse(*_, **__):
        raise AssertionError("a model was loaded before the input was checked")

    monkeypatch.setattr("autoseq._methods.startup.load_vocabulary", refuse)
    monkeypatch.setattr("autoseq._storage.folder.load_classifier", refuse)
