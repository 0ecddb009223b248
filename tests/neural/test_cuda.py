"""The CUDA path, with the CPU as its oracle."""

import numpy as np
import pytest
import torch
from bench import Bench
from support import REPOSITORY, TINY

import polebench

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")

NETWORKS = [
    *("mlp-pole-head", "learnable-eps", "eps-ensemble", "scm-full", "pade", "siren", "operator"),
    f"{REPOSITORY}/examples/my_net.py:MyNet",
]


@pytest.mark.parametrize("method", NETWORKS)
def test_a_gpu_trains_to_the_weights_that_a_cpu_does(method):
    cpu, gpu = (Bench(method, torch.float64, device) for device in ("cpu", "cuda"))
    expected, found = (bench.trained(bench.engine()) for bench in (cpu, gpu))
    assert found.is_cuda
    torch.testing.assert_close(found.cpu(), expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    "study",
    [
        {"task": "planar2r", "methods": ["dls", *NETWORKS]},
        {"task": "ur5", "methods": ["operator", "pade"], "ground": {"optimizer": "soap"}},
        {"task": "dose", "methods": ["scm-full", "boosting"], "refusal": {"coverage": 0.9}},
    ],
    ids=lambda study: study["task"],
)
def test_a_gpu_run_verifies_and_its_model_answers_alike_on_a_cpu(study, tmp_path, in_process):
    results = polebench.run(out=tmp_path, device="cuda", **study, **TINY)
    assert polebench.verify(tmp_path).ok
    label = next(spec.label for spec in results.plan.rows if spec.learned)
    assert results.value(0, label, "peak_cuda_bytes") > 0
    stored = polebench.predict(tmp_path, method=label, quiet=True)
    shapes = results.plan.shapes
    again = polebench.predict(tmp_path, {k: stored[k] for k in shapes.inputs}, label, quiet=True)
    for name in shapes.outputs:
        assert np.isclose(again[name], stored[name], 1e-2, 1e-3, equal_nan=True).mean() > 0.98
