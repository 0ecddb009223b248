"""Users' methods and tasks."""

import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch
from support import NET, TINY, TINY_FLAGS, repeatable_rows, write_net
from torch import nn

import polebench
from polebench.entrants import enter
from polebench.store.folder import RunFolder
from polebench.store.seed import StoredSeed


class Regularised(nn.Module):
    def __init__(self, inputs, outputs, width, dropout=0.2):
        super().__init__()
        hidden = [nn.Linear(inputs, width), nn.BatchNorm1d(width), nn.SiLU(), nn.Dropout(dropout)]
        self.layers = nn.Sequential(*hidden, nn.Linear(width, outputs))

    def forward(self, x):
        return self.layers(x)


class Reciprocal(polebench.Task):
    name = "reciprocal"
    true_poles = True
    edges = (0.01, 0.1)

    def sample(self, count, rng):
        x = rng.uniform(-1, 1, count)
        return polebench.Dataset(x, 1 / x, np.abs(x), group=np.arange(count) // 10)

    def metrics(self, data, prediction):
        return {"right_sign": np.mean(prediction.value * data.targets > 0)}


@pytest.mark.slow
def test_dropout_and_batch_norm_score_in_evaluation_mode_and_repeat(tmp_path, in_process):
    for name in ("first", "second"):
        results = polebench.run(out=tmp_path / name, methods=Regularised, **TINY | {"trials": 4})
    cell = results.records[0].cells["Regularised"]
    assert (cell.search.engine, cell.search.steps, len(cell.search.trials)) == ("vmap", 40, 4)
    assert cell.capacity.parameters == pytest.approx(1500, rel=0.02)
    assert repeatable_rows(tmp_path / "first") == repeatable_rows(tmp_path / "second")
    model, inputs = polebench.load_model(tmp_path / "first", Regularised), torch.rand(9, 4)
    torch.testing.assert_close(
        model(inputs).value[:1], model(inputs[:1]).value, rtol=1e-4, atol=1e-5
    )
    assert polebench.verify(tmp_path / "first", rerun=True, methods=Regularised).ok


def test_a_loss_a_space_a_mask_and_side_information(tmp_path, in_process, capsys):
    class Everything(Regularised):
        name = "<b>50%_&=1</b>"
        space = {"dropout": (0.1, 0.01, 0.5), "pull": (0.1, 0.01, 1.0)}
        side = ("sigma_min",)
        inference_side = ("distance",)

        def forward(self, x, distance):
            self.kept = self.layers(x)
            return self.kept, distance <= 1e-5

        def loss(self, value, batch, pull):
            return (
                batch.error(value) + pull * (self.kept[:, 0] - batch.side["sigma_min"]).abs().mean()
            )

    results = polebench.run(out=tmp_path, methods=Everything, **TINY | {"quiet": False})
    printed = " ".join("".join(capsys.readouterr()).split())
    assert f"{Everything.name} trains one trial at a time" in printed
    assert "at inference" in printed
    assert [results.value(0, Everything.name, "success_rate", b) for b in ("B0", "B1")] == [0, 1]
    assert polebench.verify(tmp_path).ok


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return self.layers(x)[:, :1]", "its answer must be a tensor of shape (256, 4)"),
        ("return self.layers(x), x > 0", "its invalid mask must be a tensor of shape (256,)"),
        ("return None", "not NoneType"),
        ("return (", "net.py cannot be imported: SyntaxError"),
        ("return x\n    side = ['jacobain']", "Did you mean 'jacobian'?"),
        ("return x\n    space = {'rate': (1, 0.1, 2)}", "an argument of neither"),
        ("return x\n    space = {'rate': 3}", "three positive numbers"),
        ("return x\n    space = 3", "space must be"),
        ("return x\n    name = 'mlp'", "two methods would be called 'mlp'"),
        ("return x\n    def __init__(self): pass", "Name(inputs, outputs, width)"),
    ],
)
def test_a_module_that_does_not_fit_is_refused_before_training(
    cli, in_process, tmp_path, body, message
):
    status, _, errors = cli("run", *TINY_FLAGS, "--method", write_net(tmp_path, body))
    assert (status, in_process, len(errors.splitlines())) == (2, [], 1)
    assert message in errors


@pytest.mark.slow
def test_a_task_that_is_not_a_robot(tmp_path, in_process):
    results = polebench.run(Reciprocal, out=tmp_path, **TINY | {"steps": 300})
    assert set(results.plan.not_applicable) == {"dls", "dls-adaptive", "rollouts"}
    assert results.plan.training.claim_metric == "relative_error"
    assert len(results.plan.rows) == 8
    assert results.value(0, "scm-full", "right_sign") > 0.9
    assert results.value(0, "mlp", "relative_error") < results.value(
        0, "fallback", "relative_error"
    )
    assert polebench.verify(tmp_path).ok


def test_entry_points_offer_methods_and_tasks(tmp_path, in_process, monkeypatch):
    task = "import polebench\nclass Line(polebench.Task):\n    def sample(self, count, rng):\n"
    task += "        x = rng.random(count)\n        return polebench.Dataset(x, x, x)\n"
    (tmp_path / "plugged.py").write_text(NET.format(body="return self.layers(x)") + task)
    (info := tmp_path / "plugged-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: plugged\nVersion: 1\n")
    points = "[polebench.methods]\nnet = plugged:Net\n[polebench.tasks]\nline = plugged:Line\n"
    (info / "entry_points.txt").write_text(points)
    monkeypatch.syspath_prepend(tmp_path)
    results = polebench.run("line", out=tmp_path / "run", methods="net", **TINY)
    assert results.value(0, "Net", "steps") == 40


@pytest.mark.slow
def test_a_class_typed_at_a_prompt_reaches_workers_and_is_cached_until_it_changes(tmp_path):
    script = NET.format(body="return GAIN * self.layers(x)") + (
        "import polebench\n"
        "budget = {'samples': 300, 'steps': 5, 'trials': 1}\n"
        "for GAIN in (1, 1, 2):\n"
        "    polebench.run('dose', out='run', methods=Net, workers=1, **budget)\n"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    announced = [line.split()[1] for line in done.stderr.splitlines() if "cells to run" in line]
    assert announced == ["1", "0", "1"]
    assert polebench.verify(tmp_path / "run").ok


@pytest.mark.slow
def test_variants_and_calibrated_refusal(tmp_path, in_process):
    variants = [
        {"label": "no sign", "method": "scm-full", "settings": {"sign_weight": 0, "fit_weight": 2}},
        {"label": "wary", "method": "eps-ensemble", "refusal": {"coverage": 0.8}},
    ]
    methods = "mlp,scm-full,mlp-pole-head,eps-ensemble-3x"
    refusal = {"false_finite_rate": 0.1}
    results = polebench.run(
        "dose", out=tmp_path, methods=methods, variants=variants, refusal=refusal, **TINY
    )
    cells = results.records[0].cells
    assert {
        (t.settings["sign_weight"], t.settings["fit_weight"])
        for t in cells["no sign"].search.trials
    } == {(0, 2)}
    assert results.value(0, "mlp", "false_finite_rate") == 1
    for label in ("scm-full", "mlp-pole-head"):
        assert results.value(0, label, "false_finite_rate") < 0.3
    assert results.value(0, "wary", "false_bottom_rate") == pytest.approx(0.2, abs=0.12)
    assert results.value(0, "eps-ensemble-3x", "parameters") == pytest.approx(4500, rel=0.02)
    assert polebench.verify(tmp_path, rerun=True).ok


def test_every_choice_in_a_live_class_changes_its_digest():
    def module_with(choice):
        class Chosen(Regularised):
            part = choice

        return Chosen

    choices = [nn.ReLU, nn.Tanh, torch.relu, torch.tanh, nn.ELU(1.0), nn.ELU(2.0), "a", "b"]
    choices += [partial(nn.Linear, bias=bias) for bias in (True, False)]
    digests = [enter(module_with(choice)).source_digest for choice in [*choices, nn.ReLU]]
    assert len(set(digests)) == len(choices)


def test_a_distance_that_gives_the_answer_away_is_refused_at_inference(cli, tmp_path):
    method = write_net(tmp_path, "return x\n    inference_side = ['distance']")
    status, _, errors = cli("run", "dose", *TINY_FLAGS, "--method", method)
    assert (status, "from the targets" in errors) == (2, True)


def test_a_module_far_past_the_size_is_refused(cli, tmp_path):
    body = (
        "return x\n    def __init__(self, i, o, w): super().__init__(); self.a = nn.Linear(99, 99)"
    )
    status, _, errors = cli("run", "dose", *TINY_FLAGS, "--method", write_net(tmp_path, body))
    assert (status, "9,900 parameters" in errors) == (2, True)


def test_a_model_that_draws_at_inference_still_verifies(tmp_path, in_process):
    method = write_net(tmp_path, "return nn.functional.dropout(self.layers(x), 0.2)")
    polebench.run("dose", out=tmp_path / "run", methods=method, **TINY)
    assert polebench.verify(tmp_path / "run", rerun=True, methods=method).ok


def test_each_variant_of_an_own_method_loads_by_its_label(tmp_path, in_process):
    method, out = write_net(tmp_path), tmp_path / "run"
    variants = [
        {"label": label, "method": method, "settings": {"learning_rate": rate}}
        for label, rate in (("slow", 1e-3), ("fast", 3e-2))
    ]
    polebench.run("dose", out=out, methods="mlp", variants=variants, **TINY)
    stored = StoredSeed(RunFolder(out), polebench.load(out).plan, 0)
    test = stored.data.take(stored.split.test)
    for label in ("slow", "fast"):
        answers = polebench.load_model(out, method, variant=label)(torch.tensor(test.inputs))
        expected = stored.folder.prediction(0, label, "test", test).value
        np.testing.assert_allclose(answers.value, expected, rtol=1e-4, atol=1e-5)
    with pytest.raises(polebench.InputError, match=r"slow, fast\. Name a variant"):
        polebench.load_model(out, method)
