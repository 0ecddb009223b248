import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from support import REPOSITORY, TINY, write_net

import polebench
from polebench.models.onnx_graph import as_onnx
from polebench.schema.comparators import PROTOCOL_METHODS

onnxruntime = pytest.importorskip("onnxruntime")
ODD_ROWS = [[0.3, 0, 0.1, 0.1], [0.3, math.pi, 0.1, 0], [math.nan, 1, 0, 0], [1, 1, math.inf, 0]]


def assert_agrees(onnx, model, inputs):
    inputs = np.array(inputs, np.float32)
    value, valid, gap = onnxruntime.InferenceSession(onnx).run(None, {"inputs": inputs})
    expected = model(torch.tensor(inputs))
    np.testing.assert_allclose(value, expected.value, rtol=1e-3, atol=1e-5)
    assert valid.tolist() == expected.valid.tolist()
    assert gap.tolist() == (
        [False] * len(inputs) if expected.gap is None else expected.gap.tolist()
    )
    return valid.tolist(), gap.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("method", [name for name in PROTOCOL_METHODS if "dls" not in name])
def test_onnxruntime_agrees_with_pytorch(finished_run, tmp_path, method):
    file = polebench.export(finished_run, method, out=tmp_path)
    model = polebench.load_model(finished_run, method)
    assert_agrees(file, model, load_file(finished_run / "seed-0/dataset.safetensors")["inputs"])
    assert_agrees(file, model, ODD_ROWS[:1])
    assert assert_agrees(file, model, ODD_ROWS)[0] == [True, True, False, False]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("p", "d", "valid", "gap"), [(1, 0, False, False), (0, 0, False, False), (1, 5e-3, True, True)]
)
def test_masks_where_q_vanishes(finished_run, p, d, valid, gap):
    model = polebench.load_model(finished_run, "scm-full")
    rows, columns = model.network.mounted.trunk.layers[-1]
    last = model.network.weights[0, -rows * columns :].view(rows, columns).zero_()
    last[:-1, -1], last[-1, -1] = p, d
    assert assert_agrees(as_onnx(model, {}), model, ODD_ROWS[:1]) == ([valid], [gap])


@pytest.mark.slow
def test_the_rational_fit_exports_with_its_angles_and_its_refusals(tmp_path, in_process):
    polebench.run(out=tmp_path, methods="rational-fit", labels="exact", **TINY)
    file = polebench.export(tmp_path, "rational-fit")
    rows = [*ODD_ROWS[::2], [0.3, 1, 0.1, 0.1], [2, -0.01, 0.1, 0]]
    valid, _ = assert_agrees(file, polebench.load_model(tmp_path, "rational-fit"), rows)
    assert valid == [False, False, True, True]


@pytest.mark.slow
def test_an_estimator_exports_through_its_module(tmp_path, in_process):
    class Line:
        raw_targets = True

        def fit(self, x, y):
            self.slopes = np.linalg.lstsq(x, y)[0]

        def predict(self, x):
            return x @ self.slopes

        def as_module(self):
            layer = torch.nn.Linear(len(self.slopes), 1, bias=False, dtype=torch.float64)
            layer.weight.data = torch.tensor(self.slopes[None])
            return layer

    polebench.run("thin-lens", out=tmp_path, methods=Line, **TINY)
    file, model = polebench.export(tmp_path, Line), polebench.load_model(tmp_path, Line)
    assert assert_agrees(file, model, [[1, 1, 1.5], [2, 1, math.nan]])[0] == [True, False]


def test_a_users_model_of_a_table_exports_from_its_code(tmp_path, cli):
    method = write_net(tmp_path)
    polebench.run("dose", out="run", methods=method, **TINY)
    status, printed, _ = cli("export", "run", "--method", method)
    assert (status, printed.startswith("run")) == (0, True)
    assert_agrees(printed.strip(), polebench.load_model("run", method), np.eye(9))


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["dls"], "analytic"), (["scm"], "Choose from"), (["mlp", "--seed", 4], "no seed 4")],
)
def test_what_has_no_model_is_refused(finished_run, cli, flags, message):
    status, _, errors = cli("export", finished_run, "--method", *flags)
    assert (status, message in errors) == (2, True)


@pytest.mark.slow
def test_float32_spoils_a_narrow_sweep_and_the_export_says_so(cli):
    cavity = REPOSITORY / "tests" / "data" / "touchstone" / "cavity.s1p"
    polebench.run(cavity, out="run", methods="mlp", **TINY | {"steps": 300})
    status, printed, notes = cli("export", "run", "--method", "mlp")
    assert (status, printed.strip()) == (0, str(Path("run/export/mlp-seed-0.onnx")))
    assert re.match(r"warning: the export differs .* --dtype float64", notes)

    _, printed, notes = cli("export", "run", "--method", "mlp", "--dtype", "float64")
    assert notes.startswith("The export agrees")
    assert re.search(r"\d µs for one row, and [\d,]+ µs for a batch of 256", notes)
    session = onnxruntime.InferenceSession(printed.strip())
    inputs = np.loadtxt(cavity, comments="#")[:, :1] / 1e9
    expected = polebench.load_model("run", "mlp")(torch.tensor(inputs)).value
    np.testing.assert_allclose(session.run(["value"], {"inputs": inputs})[0], expected, atol=1e-5)
    metadata = session.get_modelmeta().custom_metadata_map
    assert json.loads(metadata["input_names"]) == ["frequency (GHz)"]
    assert json.loads(metadata["output_names"]) == ["S11.real", "S11.imag"]


@pytest.mark.slow
def test_an_arms_length_scale_is_a_plain_key(cli):
    polebench.run(out="run", methods="mlp", length_scale=0.25, **TINY | {"samples": 200})
    session = onnxruntime.InferenceSession(polebench.export("run", "mlp", quiet=True))
    assert float(session.get_modelmeta().custom_metadata_map["length_scale"]) == 0.25


@pytest.mark.slow
def test_a_failed_export_is_one_line(tmp_path, cli):
    method = write_net(tmp_path, "return self.layers(x) if x.sum() > -1e9 else x")
    polebench.run("dose", out="run", methods=method, **TINY)
    status, printed, errors = cli("export", "run", "--method", method)
    assert (status, printed, errors.count("\n")) == (2, "", 1)
    assert "torch cannot export" in errors
