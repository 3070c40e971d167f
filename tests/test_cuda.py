"""Every method on a CUDA GPU. These tests are skipped on a machine without one."""

import numpy as np
import pytest
import torch

from autoseq import AutoSeqClassifier, AutoSeqRegressor, load
from tiny import LABELS, TEXTS, may_guess

pytestmark = [pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA"), may_guess]

TUNED = ["autoseq", "autoword", "manual", "finetune", "adapter", "prompt-tuning", "pet"]
# A GPU multiplies in bfloat16, which keeps about three digits.
TOLERANCE = 0.05


@pytest.fixture
def on_cuda(checkpoint):
    def make(method, **options):
        if method not in ("pet", "encoder"):
            options["model"] = checkpoint
        if method == "manual":
            options["phrases"] = {"good": "good film", "bad": "bad film"}
        return AutoSeqClassifier(method=method, device="cuda", **{"preset": "fast"} | options)

    return make


def gpu_allocations():
    return torch.cuda.memory_stats().get("allocation.all.allocated", 0)


@pytest.mark.parametrize("method", ["auto", "encoder", *TUNED])
def test_a_model_fitted_on_the_gpu_answers_alike_on_the_processor(on_cuda, tmp_path, method):
    before = gpu_allocations()
    fitted = on_cuda(method).fit(TEXTS, LABELS)
    assert gpu_allocations() > before
    expected = fitted.predict_proba(TEXTS)
    fitted.save(tmp_path / "model")
    for device in ("cpu", "cuda"):
        before = gpu_allocations()
        found = load(tmp_path / "model", device=device).predict_proba(TEXTS)
        assert (gpu_allocations() > before) == (device == "cuda")
        np.testing.assert_allclose(found, expected, atol=TOLERANCE)


@pytest.mark.parametrize("method", ["autoseq", "finetune"])
def test_training_on_the_gpu_learns_the_rows(on_cuda, method):
    assert on_cuda(method, preset="thorough").fit(TEXTS, LABELS).score(TEXTS, LABELS) >= 0.9


def test_a_seed_repeats_a_fit_and_leaves_the_callers_generators_alone(on_cuda):
    states = torch.get_rng_state(), torch.cuda.get_rng_state()
    first, second = (on_cuda("autoseq").fit(TEXTS, LABELS).predict_proba(TEXTS) for _ in range(2))
    np.testing.assert_allclose(first, second, atol=TOLERANCE)
    assert torch.equal(torch.get_rng_state(), states[0])
    assert torch.equal(torch.cuda.get_rng_state(), states[1])


@pytest.mark.parametrize("method", ["auto", "autoseq"])
def test_regression_runs_on_the_gpu(checkpoint, tmp_path, method):
    values = [index % 5 + 5.0 * (label == "good") for index, label in enumerate(LABELS)]
    fitted = AutoSeqRegressor(method=method, model=checkpoint, preset="fast", device="cuda")
    fitted.fit(TEXTS, values).save(tmp_path / "model")
    found = load(tmp_path / "model", device="cpu").predict(TEXTS)
    np.testing.assert_allclose(found, fitted.predict(TEXTS), atol=10 * TOLERANCE)


@pytest.mark.parametrize("method", ["auto", "autoseq"])
def test_a_model_on_the_gpu_exports(on_cuda, tmp_path, method):
    fitted = on_cuda(method).fit(TEXTS, LABELS)
    fitted.export(tmp_path / "export")
    found = load(tmp_path / "export").predict_proba(TEXTS)
    np.testing.assert_allclose(found, fitted.predict_proba(TEXTS), atol=2 * TOLERANCE)
