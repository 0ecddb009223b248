"""Studies that once ended in a traceback, or in a wrong answer with exit status 0."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import TINY, TINY_FLAGS, strict_json, write_net

import polebench
from polebench.tasks.sampling import Sampling

SMALL = {"steps": 5, "trials": 1, "parameters": 300, "engine": "torch", "quiet": True}


class Line:
    space = {"degree": polebench.methods.Choice(1, 2)}
    raw_inputs = raw_targets = True

    def __init__(self, degree):
        self.degree = degree

    def fit(self, X, y):
        self.slope = np.round(y[0] / X[0, 0])

    def predict(self, X):
        return self.slope * X[:, 0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("slope", "said"), [(0, "The target never changes"), (2, "Line is in place 1")]
)
def test_an_error_of_exactly_zero_is_reported(slope, said, cli, capsys):
    x = np.arange(1.0, 61.0)
    how = SMALL | {"methods": ["eps-ensemble", Line], "quiet": False}
    polebench.run({"x": x, "y": slope * x}, target="y", seeds=5, out="run", **how)
    assert said in " ".join(capsys.readouterr().out.split())
    assert cli("report", "run")[0] == 0


def test_identical_trials_are_fitted_once_and_recorded_so(cli):
    how = SMALL | {"methods": Line, "trials": 5}
    trials = (
        polebench.run("slit", samples=100, out="run", **how).records[0].cells["Line"].search.trials
    )
    degrees = [trial.settings["degree"] for trial in trials]
    first = [degrees.index(degree) for degree in degrees]
    assert [trial.same_as for trial in trials] == [
        k if k < n else None for n, k in enumerate(first)
    ]
    assert polebench.verify("run").ok


def repeated_rows():
    table = np.random.default_rng(0).normal(size=(60, 3))
    return dict(zip("aby", np.tile(table, (4, 1)).T, strict=True))


@pytest.mark.parametrize("split", ["random", "ordered"])
def test_copies_of_a_row_stay_on_one_side(split, cli, capsys):
    how = SMALL | {"methods": "mlp", "split": split, "quiet": False}
    parts = polebench.run(repeated_rows(), target="y", out="run", **how).records[0].split
    originals = [{row % 60 for row in rows} for rows in parts.model_dump().values()]
    assert sorted(map(len, originals)) == [6, 12, 42]
    assert "all copies of a row are on one side" in " ".join(capsys.readouterr().out.split())
    assert polebench.verify("run").ok


@pytest.mark.parametrize("options", [{}, {"noise": 0.1}, {"steps": None, "epochs": 2}])
def test_a_stored_split_with_leaking_copies_resumes_and_is_flagged(options, cli, capsys):
    how = SMALL | {"methods": "mlp", "target": "y", "out": "run"} | options
    with pytest.MonkeyPatch.context() as earlier_release:
        earlier_release.setattr(Sampling, "for_data", lambda self, task, data: self)
        before = polebench.run(repeated_rows(), **how)
    after = polebench.run(repeated_rows(), **how | {"seeds": 2, "quiet": False})
    assert after.records[0].split == before.records[0].split
    assert "of 48 test rows are exact copies" in " ".join(capsys.readouterr().out.split())
    assert polebench.verify("run").ok


def test_a_loaded_model_takes_columns_by_name_and_refuses_a_wrong_width(cli):
    class WithPoles(Line):
        poles = 3  # An estimator's own attribute, which means nothing to the harness.

    table = pd.DataFrame(repeated_rows())
    polebench.run(table, target="y", out="run", methods=["mlp", WithPoles], **SMALL)
    assert polebench.load_model("run", WithPoles).poles(0, np.zeros(2), -1, 1) is None
    model, rows = polebench.load_model("run", "mlp"), table[["a", "b"]].to_numpy()
    expected = model(rows).value
    np.testing.assert_allclose(model(table[["y", "b", "a"]]).value, expected, atol=1e-6)
    np.testing.assert_allclose(model(rows[::-1]).value[::-1], expected, atol=1e-6)
    for wrong in (table.to_numpy(), table[["a"]], rows[0]):
        with pytest.raises(polebench.InputError, match=r"takes 2 inputs per row \(a, b\)"):
            model(wrong)


def test_a_rerun_of_nothing_is_an_error(cli, tmp_path):
    polebench.run("slit", samples=100, out="run", methods=write_net(tmp_path), **SMALL)
    status, _, error = cli("verify", "run", "--rerun")
    assert (status, "--method file.py:Net" in error) == (2, True)


def test_a_killed_sweep_is_told_once_to_run_again(cli, tmp_path):
    polebench.run("slit", out="run", methods="mlp", sweep={"samples": [100, 200]}, **SMALL)
    for file in [*tmp_path.rglob("results.csv"), *tmp_path.rglob("run.json")]:
        file.unlink()
    status, said, _ = cli("verify", "run")
    assert (status, said.count("run the same command again"), "copy" in said) == (1, 1, False)


@pytest.mark.slow
def test_a_run_finishes_when_its_reader_has_gone(tmp_path):
    command = [sys.executable, "-m", "polebench", "run", "slit", "--methods", "mlp", *TINY_FLAGS]
    command += ["--engine", "torch", "--workers", "1", "--out", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        assert process.stdout.readline().startswith(b"Preparing slit")
        process.stdout.close()
    assert (process.returncode, (tmp_path / "results.csv").exists()) == (0, True)


def test_the_record_names_every_family_that_ran(finished_run):
    stated = strict_json(finished_run / "study.json")["task"]["details"]["rollouts"]["families"]
    ran = {row["bucket"] for row in polebench.load(finished_run) if row["metric"] == "failure_rate"}
    assert (set(stated), len(ran)) == (ran, 6)


def test_a_variant_can_set_a_searched_number_of_any_name_to_zero(cli):
    variants = [{"label": "bare", "method": "rational-eps", "settings": {"epsilon": 0}}]
    results = polebench.run("slit", out="run", methods=[], variants=variants, **TINY | SMALL)
    assert results.records[0].cells["bare"].search.trials[0].settings["epsilon"] == 0
