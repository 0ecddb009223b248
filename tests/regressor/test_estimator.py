"""`PoleRegressor` keeps scikit-learn's contract, and leaves the process as it found it."""

import pickle
import random

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from polebench import InputError, PoleRegressor

X = np.random.default_rng(0).uniform(0, 1, (80, 2))
Y = (1 + X[:, 1]) / (X[:, 0] - 0.4)
NOISY = Y * np.random.default_rng(1).normal(1, 0.02, len(Y))


def quick(methods="rational-fit", **keys):
    return PoleRegressor(methods, effort=0.02, **keys)


@pytest.fixture(scope="module")
def named():
    return quick().fit(pd.DataFrame(X, columns=["T", "p"]), Y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_passes_scikit_learns_checks():
    check_estimator(PoleRegressor([Ridge], effort=0.001))


def test_a_search_over_a_pipeline_copes_with_infinite_targets():
    x, y = np.vstack([X, [[0.4, 0.1], [0.4, 0.9]]]), np.r_[Y, np.inf, -np.inf]
    grid = {"poleregressor__methods": [[Ridge], ["rational-fit"]]}
    search = GridSearchCV(make_pipeline(StandardScaler(), quick()), grid, cv=2).fit(x, y)
    assert search.best_estimator_[-1].method_ == "rational-fit"
    assert search.best_score_ == pytest.approx(1)


def test_the_usual_methods_leave_no_trace(tmp_path, monkeypatch, capfd, recwarn):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("subprocess.run", lambda *_, **__: pytest.fail("it ran a program"))

    def state():
        generators = random.getstate(), np.random.get_state()[1:3], torch.get_rng_state().tolist()
        return pickle.dumps([generators, torch.get_num_threads(), torch.get_default_dtype()])

    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        before = state()
        with torch.no_grad():
            model = quick(None, random_state=None).fit(X, NOISY)
        model.predict_interval(X), model.poles()
        assert state() == before
    finally:
        torch.set_num_threads(threads)
    assert (list(tmp_path.iterdir()), *capfd.readouterr(), recwarn.list) == ([], "", "", [])
    assert set(model.scores_) == {"rational-fit", "mlp", "scm-full", "smooth"}
    assert model.method_ == min(model.scores_, key=model.scores_.get) == "rational-fit"


@pytest.mark.parametrize("method", ["rational-fit", "scm-full"])
def test_a_pickle_its_arrays_and_a_second_fit_all_answer_alike(method):
    model, restored = quick(method).fit(X, NOISY), PoleRegressor()
    restored.restore(model.arrays())
    for other in (pickle.loads(pickle.dumps(model)), restored, quick(method).fit(X, NOISY)):
        np.testing.assert_array_equal(other.predict(X), model.predict(X))


def test_stored_arrays_cannot_name_a_file_to_run(named):
    arrays = named.arrays()
    text = arrays["facts"].tobytes().replace(b"rational-fit", b"net.py:Net")
    with pytest.raises(InputError, match="cannot be restored"):
        PoleRegressor().restore(arrays | {"facts": np.frombuffer(text, np.uint8)})


def test_targets_come_back_in_their_own_form_and_units():
    several = np.column_stack([1e-9 * Y, 1e6 + X[:, 1] / (X[:, 0] - 0.4)])
    for y in (Y[:, None], several, Y + 2j, several * 1j):
        model = quick().fit(X, y)
        for answers in (model.predict(X), *model.predict_interval(X)):
            assert (answers.shape, answers.dtype) == (y.shape, y.dtype)
            np.testing.assert_allclose(answers, y, rtol=1e-6)


def test_a_method_that_fails_on_the_rows_drops_out(monkeypatch):
    monkeypatch.setattr("scipy.interpolate.AAA", lambda *_, **__: float("no number"))
    assert list(quick("aaa,interpolate").fit(X[:, :1], Y).scores_) == ["interpolate"]
    with pytest.raises(InputError, match="aaa could not be fitted"):
        quick("aaa").fit(X[:, :1], Y)


def test_constant_targets_have_no_poles():
    model = quick().fit(X, np.full(len(X), 3.0))
    np.testing.assert_allclose(model.predict_interval(X), 3.0)
    assert not len(model.poles())


def test_inputs_and_rows_are_found_by_name(named):
    row = {"p": 0.5, "T": np.nan}
    for at in ([None, 0.5], row, pd.Series(row), pd.DataFrame([row]), None):
        assert named.poles("T", at)["location"] == pytest.approx([0.4])
    assert list(pd.DataFrame(named.poles("p", [0.7, 0]))) == ["location", "width", "Q"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: quick().fit(X, np.r_[Y[1:], np.nan]), "NaN in row 79"),
        (lambda _: quick().fit(X, Y * np.inf), "finite in only 0 rows"),
        (lambda _: quick("rationalfit").fit(X, Y), "Did you mean 'rational-fit'"),
        (lambda _: quick("aaa").fit(X, Y), "one input"),
        (lambda _: quick("mlp-pole-head").fit(X, Y), "side information"),
        (lambda _: quick("auto").fit(X, Y), "auto"),
        (lambda _: quick([]).fit(X, Y), "one or more"),
        (lambda _: PoleRegressor(effort="high").fit(X, Y), "effort"),
        (lambda model: model.poles("t"), "Did you mean 'T'"),
        (lambda model: model.poles(2), "0 to 1"),
        (lambda model: model.poles(0, [0.5]), "whole row"),
        (lambda model: model.poles(0, within=(1, 0)), "ascending"),
        (lambda model: model.plot(coverage=90), "between 0 and 1"),
        (lambda model: model.plot(target=1), "target"),
    ],
)
def test_bad_input_is_named(named, call, message):
    with pytest.raises(InputError, match=message):
        call(named)
