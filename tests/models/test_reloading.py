"""The model that is stored must be the model that was scored."""

import shutil

import numpy as np
import pytest
from forging import edit_cells
from support import REPOSITORY, TINY, TINY_FLAGS, run_in_process

import polebench
from polebench.schema.arrays import Prediction
from polebench.store.folder import RunFolder

WARM_UP = f"{REPOSITORY / 'tests/data/stateful.py'}:WarmUp"
HIDDEN = """
import numpy as np
import torch
from torch import nn

CALLS = [0]

class GlobalCounter(nn.Sequential):
    def __init__(self, inputs, outputs, width):
        super().__init__(nn.Linear(inputs, width), nn.Tanh(), nn.Linear(width, outputs))

    def forward(self, x):
        CALLS[0] += self.training
        return super().forward(x) * min(1.0, CALLS[0] / 30)

class RandomFeatures(nn.Linear):
    def __init__(self, inputs, outputs, width):
        super().__init__(width, outputs)
        self.mix = torch.tensor(np.random.default_rng().normal(size=(inputs, width))).float()

    def forward(self, x):
        return super().forward(torch.sin(x @ self.mix))

class Resampled:
    def fit(self, X, y):
        rows = np.random.default_rng().integers(len(X), size=len(X))
        self.X, self.y = X[rows], y[rows]

    def predict(self, X):
        return self.y[np.square(X[:, None] - self.X).sum(-1).argmin(1)]
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hidden")
    (folder / "hidden.py").write_text(HIDDEN)
    names = ("GlobalCounter", "RandomFeatures", "Resampled")
    methods = {name: f"{folder / 'hidden.py'}:{name}" for name in names} | {"WarmUp": WARM_UP}
    with pytest.MonkeyPatch.context() as patch:
        run_in_process(patch)
        asked = ["scm-full", "interpolate", *methods.values()]
        polebench.run("slit", out=folder / "run", methods=asked, engine="torch", **TINY)
    return folder / "run", methods


@pytest.mark.parametrize("name", ["WarmUp", "GlobalCounter", "RandomFeatures", "Resampled"])
@pytest.mark.parametrize("is_recorded", [True, False])
def test_a_model_that_answers_differently_is_refused(run, name, is_recorded, tmp_path):
    folder, method = shutil.copytree(run[0], tmp_path / "run"), run[1][name]
    assert RunFolder(folder).cell(0, name).reloads is False
    if not is_recorded:  # As in an older format.
        edit_cells(folder, name, lambda cell: cell.pop("reloads"))
    cure = "random_state" if name == "Resampled" else "register_buffer"
    for use in (polebench.load_model, polebench.export):
        with pytest.raises(polebench.InputError, match=cure):
            use(folder, method)
    with pytest.raises(polebench.InputError, match=cure):
        polebench.predict(folder, np.ones((1, 2)), method)


def test_verify_and_the_tables_say_so(run, cli):
    assert "Passed, but the stored model of GlobalCounter does not" in cli("verify", run[0])[1]
    said = cli("run", "slit", "--methods", WARM_UP, "--engine", "torch", *TINY_FLAGS)
    assert "† WarmUp answers differently once it is stored" in said[1]
    assert "loop engine for WarmUp" in said[2]


def test_other_rounding_does_not_refuse_an_honest_model(run, monkeypatch):
    stored, rng = RunFolder.prediction, np.random.default_rng(0)

    def rounded_otherwise(*arguments):
        answers = stored(*arguments)
        value = answers.value * (1 + rng.normal(0, 1e-4, answers.value.shape))
        value[0] *= -1e3  # Beside a pole, rounding can do anything.
        return Prediction(value, answers.valid & (np.arange(len(value)) != 1))

    monkeypatch.setattr(RunFolder, "prediction", rounded_otherwise)
    assert RunFolder(run[0]).cell(0, "scm-full").reloads
    assert polebench.predict(run[0], np.ones((1, 2)), "scm-full", quiet=True)["valid"].all()
