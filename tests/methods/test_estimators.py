"""Classes with `fit` and `predict`."""

import re

import numpy as np
import pytest
import torch
from support import REPOSITORY, TINY, TINY_FLAGS

import polebench
from polebench.methods import Integer, Prediction
from polebench.store.folder import RunFolder

PROCESS = f"{REPOSITORY / 'examples' / 'my_estimator.py'}:MyEstimator"


class Plane:
    """Least squares on the raw columns, which keeps its state as arrays."""

    raw_inputs = raw_targets = True

    def fit(self, x, y):
        self.slopes = np.linalg.lstsq(np.c_[x, np.ones(len(x))], y)[0]

    def predict(self, x):
        value = np.c_[x, np.ones(len(x))] @ self.slopes
        return Prediction(value, np.ones(len(x), bool), abs(value) > 1.5, -abs(value))

    def arrays(self):
        return {"slopes": self.slopes}

    def restore(self, arrays):
        self.slopes = arrays["slopes"]


def test_it_is_fitted_on_the_finite_training_rows_and_restored_from_its_arrays(
    tmp_path, in_process
):
    results = polebench.run("dose", out=tmp_path, methods=Plane, refusal={"coverage": 0.9}, **TINY)
    folder = RunFolder(tmp_path)
    train = folder.dataset(0).take(folder.split(0, 1000).train)
    x, y = train.inputs[~train.bottom], train.targets[~train.bottom, 0]
    slopes = np.linalg.lstsq(np.c_[x, np.ones(len(x))], y)[0]
    np.testing.assert_allclose(folder.cell_arrays(0, "Plane", "weights")["state.slopes"], slopes)
    assert results.value(0, "Plane", "false_bottom_rate") == pytest.approx(0.1, abs=0.08)
    assert results.value(0, "Plane", "gap_rate") > 0
    (tmp_path / "seed-0/dataset.safetensors").unlink()  # The signature is enough.
    model = polebench.load_model(tmp_path, Plane)
    assert model.poles(0, x[0], 0, 1) is None
    answers = model(torch.tensor(x))
    valid = answers.valid.numpy()
    np.testing.assert_allclose(answers.value[valid, 0], (x @ slopes[:-1] + slopes[-1])[valid])


@pytest.mark.slow
def test_it_gets_its_verdicts_in_the_open_division(cli, tmp_path, no_figures):
    flags = ["--methods", f"eps-ensemble,mlp,{PROCESS}", "--seeds", 5, "--out", "run"]
    status, printed, _ = cli("run", "dose", *TINY_FLAGS, *flags)
    assert (status, "Open division" in printed) == (0, True)
    verdicts = " ".join(printed.partition("Verdicts, by")[2].split())
    assert re.search(r"MyEstimator is [^:]* EpsEnsemble: [^A-Z]* in the open division", verdicts)
    results = polebench.load("run")
    facts = [results.value(0, "MyEstimator", name) for name in ("parameters", "steps", "trials")]
    assert facts == [None, None, 2]
    assert "scipy" in results.records[0].cells["MyEstimator"].packages
    assert cli("verify", "run", "--rerun", "--method", PROCESS)[0] == 0  # It is fitted again.
    polebench.report("run")
    assert "MyEstimator" in (tmp_path / "run/report/tables/verdicts-1.tex").read_text()
    assert cli("export", "run", "--method", PROCESS)[0] == 2


def test_it_sees_the_common_features_and_at_most_its_rows(tmp_path, in_process, capsys):
    seen = []

    class Counting:
        max_rows = 50
        space = {"order": Integer(1, 1, 100)}

        def __init__(self, order):
            self.order = order

        def fit(self, x, y):
            seen.append((x.shape, y.shape))
            if self.order > 1:
                raise np.linalg.LinAlgError("singular")

        def predict(self, x):
            return np.zeros((len(x), 2))

    results = polebench.run(out=tmp_path, methods=Counting, **TINY | {"quiet": False})
    assert set(seen) == {((50, 4), (50, 2))}  # A sine, a cosine and the drive.
    assert "at most 50 of the 700 training rows" in " ".join(capsys.readouterr().out.split())
    trials = results.records[0].cells["Counting"].search.trials
    assert [bool(trial.diverged) for trial in trials] == [False, True]
    assert polebench.verify(tmp_path).ok


@pytest.mark.slow
def test_one_of_scikit_learns_runs_as_it_is(tmp_path, in_process):
    ensemble = pytest.importorskip("sklearn.ensemble")
    results = polebench.run("dose", out=tmp_path, methods=ensemble.ExtraTreesRegressor, **TINY)
    assert results.value(0, "ExtraTreesRegressor", "mse_filled") < 0.05
    assert polebench.verify(tmp_path, rerun=True, methods=ensemble.ExtraTreesRegressor).ok


def test_a_required_random_state_is_given(tmp_path, in_process):
    seeds = set()

    class Seeded(Plane):
        def __init__(self, random_state):
            seeds.add(random_state)

    polebench.run("dose", out=tmp_path, methods=Seeded, seeds=2, **TINY)
    assert len(seeds) == 2


def test_a_wrong_shape_is_refused_before_any_cell(tmp_path, in_process):
    class Short(Plane):
        def predict(self, x):
            return np.zeros(3)

    with pytest.raises(polebench.InputError, match=r"Short: its answer must be real numbers"):
        polebench.run("dose", out=tmp_path, methods=Short, **TINY)
    assert in_process == []
