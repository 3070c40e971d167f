"""Devices, operating systems and a hub that are not at hand, simulated."""

import os
import shutil
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from huggingface_hub import constants, get_session
from torch.nn import functional

from autoseq import AutoSeqClassifier, AutoSeqError, load
from autoseq._backbones.pytorch.hardware import choose_hardware
from autoseq._backbones.sentence.published import open_bert_encoder
from autoseq._backbones.t5.checkpoint import load_network
from tiny import CPU, LABELS, RELEASED, TEXTS, may_guess, save_library_model

COMMIT = "a" * 40


@pytest.fixture
def cards(monkeypatch):
    """Installs NVIDIA cards of these capabilities, beside a torch built for 7.5 and up."""

    def install(*capabilities, driver_fits=True):
        def capability(device):
            return capabilities[device if isinstance(device, int) else device.index]

        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
        for name, value in {
            "is_available": lambda: driver_fits,
            "device_count": lambda: len(capabilities),
            "get_arch_list": lambda: ["sm_75", "sm_90a", "sm_120", "compute_120"],
            "get_device_capability": capability,
            "get_device_properties": lambda _: SimpleNamespace(total_memory=2**33),
        }.items():
            monkeypatch.setattr(torch.cuda, name, value)

    return install


@pytest.mark.parametrize(
    ("capabilities", "driver_fits", "device"),
    [([(8, 6)], False, "cpu"), ([(6, 1)], True, "cpu"), ([(6, 1), (7, 5)], True, "cuda:1")],
)
def test_a_card_that_torch_cannot_use_is_passed_over(cards, capabilities, driver_fits, device):
    cards(*capabilities, driver_fits=driver_fits)
    assert str(choose_hardware(None).device) == device


@pytest.mark.parametrize("kind", ["auto", "encoder", "sentence-transformers"])
@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError("CUDA"), RuntimeError("MPS backend out of memory")]
)
def test_a_full_gpu_is_not_blamed_on_the_files(cards, monkeypatch, kind, error):
    move = torch.nn.Module.to

    def move_or_fail(module, device, *rest):
        if "cuda" in str(device):
            raise error
        return move(module, device, *rest)

    cards((8, 6))
    monkeypatch.setattr(torch.nn.Module, "to", move_or_fail)
    with pytest.raises(AutoSeqError, match=r"too little free memory.*device='cpu'"):
        load(RELEASED / f"model-v3-{kind}", device="cuda")


def test_a_gpu_that_fills_up_in_a_batch_is_explained(sentence_model, monkeypatch):
    def fail(*_):
        raise torch.OutOfMemoryError("CUDA")

    encoder = open_bert_encoder(sentence_model, "cpu")
    monkeypatch.setattr(encoder.network, "each_layer", fail)
    with pytest.raises(AutoSeqError, match="too little free memory"):
        encoder.read([("good",)], print)


def test_saving_needs_no_is_mount_which_windows_lacks(fitted, tmp_path, monkeypatch):
    monkeypatch.delattr(Path, "is_mount")
    fitted.save(tmp_path / "m")
    assert load(tmp_path / "m").score(TEXTS, LABELS) == 1


@may_guess
@pytest.mark.parametrize("method", ["prompt-tuning", "pet"])
def test_training_gives_apples_fused_attention_no_dropout(tiny, masked_model, monkeypatch, method):
    attention, rates = functional.scaled_dot_product_attention, set()

    def as_on_mps(*inputs, dropout_p, **options):
        if dropout_p and not any(tensor.requires_grad for tensor in inputs):
            raise NotImplementedError("scaled_dot_product_attention for MPS has no dropout")
        rates.add(dropout_p)
        return attention(*inputs, dropout_p=dropout_p, **options)

    monkeypatch.setattr(torch.Tensor, "is_mps", True, raising=False)
    monkeypatch.setattr(functional, "scaled_dot_product_attention", as_on_mps)
    options = {"model": masked_model} if method == "pet" else {}
    tiny(method=method, **options).fit(TEXTS[:4], LABELS[:4])
    assert rates == ({0, 0.1} if method == "pet" else {0})


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """An empty cache, and a hub that wants a login for everything. It records the requests."""
    # The hub's releases differ in their HTTP library.
    requests, http = [], import_module(type(get_session()).__module__.partition(".")[0])

    def refuse(_, request):
        requests.append(request.url.path)
        return http.Response(401, headers={"X-Error-Code": "GatedRepo"})

    monkeypatch.setattr(http.HTTPTransport, "handle_request", refuse)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    # Otherwise the library itself makes one brief request a day.
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.chdir(tmp_path)
    return requests


def as_downloaded(folder, name):
    repository = Path(constants.HF_HUB_CACHE, f"models--me--{name}")
    snapshot = shutil.copytree(folder, repository / "snapshots" / COMMIT)
    (snapshot / "README.md").write_text("---\nlicense: mit\n---\n")
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(COMMIT)
    return f"me/{name}"


@may_guess
@pytest.mark.parametrize("revision", ["", f"@{COMMIT}"])
def test_a_fit_on_downloaded_checkpoints_asks_the_hub_nothing(hub, checkpoint, tmp_path, revision):
    library_model = save_library_model(tmp_path / "source", "bert", "mean")
    # Names of their own, so that neither run finds the other's networks already loaded.
    t5 = as_downloaded(checkpoint, f"t5-{len(revision)}") + revision
    sentence = as_downloaded(library_model, f"sentence-{len(revision)}") + revision
    summary = AutoSeqClassifier(model=t5, sentence_model=sentence).fit(TEXTS, LABELS)._model.summary
    assert hub == []
    assert summary.base_revision == COMMIT
    assert summary.licences == {t5: "mit", sentence: "mit"}


@pytest.mark.parametrize(
    "use",
    [
        lambda: load("me/private"),
        lambda: AutoSeqClassifier(model="me/private").fit(TEXTS, LABELS),
        lambda: AutoSeqClassifier(method="autoseq", model="me/private").fit(TEXTS, LABELS),
        lambda: AutoSeqClassifier(method="encoder", sentence_model="me/private").fit(TEXTS, LABELS),
    ],
)
def test_a_gated_repository_gets_the_advice_to_log_in(hub, use):
    with pytest.raises(AutoSeqError, match="hf auth login"):
        use()


def test_transformers_is_told_not_to_download_converted_weights(checkpoint, monkeypatch):
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    load_network(checkpoint, CPU)
    assert os.environ["DISABLE_SAFETENSORS_CONVERSION"] == "1"
