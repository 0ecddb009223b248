"""The rational fits: what they recover, the poles that they name, and the spikes they avoid."""

import numpy as np
import pytest
from support import SHARED, TINY, needs_shared

import polebench
from polebench.methods import Signature
from polebench.methods.builtin import BUILTIN
from polebench.methods.builtin.rational_basis import Arnoldi
from polebench.methods.builtin.rational_fit import RationalFit
from polebench.methods.builtin.rational_solver import Ratio, Solver, Targets
from polebench.methods.builtin.rational_spikes import Gaps


def uniform(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape)


def noise(*shape, seed=1):
    return np.random.default_rng(seed).standard_normal(shape)


def fitted(x, y):
    model = RationalFit()
    model.fit(x, y)
    return model


def poles_of_first_input(model, *others):
    poles = model.poles_on_line(
        lambda t: np.column_stack([t, *(np.full(len(t), x) for x in others)])
    )
    return np.sort(poles[(np.abs(poles) < 1) & (poles.imag >= 0)])


def test_the_basis_is_orthonormal_and_has_no_dependent_terms():
    angle, x = uniform(2, 500) * [[np.pi], [1]]
    inputs = np.column_stack([np.sin(angle), np.cos(angle), x, 2 * x, 0 * x])
    arnoldi = Arnoldi(inputs)
    # Up to degree d there are 2d + 1 functions of the angle, each times the powers of x that fit.
    assert [arnoldi.terms(degree) for degree in range(9)] == [(d + 1) ** 2 for d in range(9)]
    values = arnoldi.basis(8).at(inputs)
    np.testing.assert_allclose(values.T @ values / 500, np.eye(81), atol=1e-8)


def test_the_solver_reaches_the_least_squares_optimum_and_knows_its_leverage():
    from scipy.optimize import least_squares

    x = uniform(80)
    y = (1 + x) / (1.2 - x + x**2) + 0.1 * noise(80)
    powers = np.vander(x, 3, increasing=True)
    absolute = Targets(y[:, None], np.zeros(1), 1e6)
    solution = Solver(powers[:, :2], powers, 1, absolute).solve(None, None)
    best = least_squares(lambda c: (c[0] + c[1] * x) / (powers @ [1, *c[2:]]) - y, [1, 1, -1, 1])
    np.testing.assert_allclose(solution.ratio.answers[:, 0], y + best.fun, atol=2e-3)
    hat = np.diag(best.jac @ np.linalg.pinv(best.jac))
    np.testing.assert_allclose(solution.leverage, hat, rtol=0.1)


@pytest.mark.parametrize(
    ("inputs", "truth", "degrees"),
    [
        (1, lambda x: 1 / (x[0] ** 3 - 0.2), [0, 3, 1]),
        (2, lambda x: x[0] ** 3 - x[1], [3, 0, 1]),
        (3, lambda x: (1 + x[2]) / (x[0] - x[1]) ** 2, [1, 1, 2]),
        (20, lambda x: (2 + x[1]) / (x[0] - 0.3 * x[19]), [1, 1, 1]),
    ],
)
def test_a_ratio_is_recovered_with_its_degrees(inputs, truth, degrees):
    x, new = uniform(200, inputs), uniform(50, inputs, seed=2)
    restored = RationalFit()
    restored.restore(fitted(x, truth(x.T)).arrays())
    assert restored.arrays()["degrees"].tolist() == degrees
    np.testing.assert_allclose(restored.predict(new).value[:, 0], truth(new.T), rtol=1e-8)


def test_lennard_jones_is_extrapolated_into_its_core():
    r, core = 1.9 + 1.1 * uniform(2000, 1), np.linspace(0.2, 0.8, 7)[:, None]
    answers = fitted(r, 4 * (r**-12 - r**-6)).predict(core)
    np.testing.assert_allclose(answers.value, 4 * (core**-12 - core**-6), rtol=1e-6)


def test_under_noise_it_refuses_on_the_pole_and_seldom_elsewhere():
    x, new = uniform(300, 2), uniform(5000, 2, seed=2)
    model = fitted(x, (2 + x[:, 1]) / (x[:, 0] - 0.3) * (1 + 0.02 * noise(300)))
    np.testing.assert_allclose(poles_of_first_input(model, 0.5), [0.3], atol=1e-3)
    near = model.predict(np.array([[0.3, 0], [0.31, 0], [0.9, 0]]))
    assert near.valid.tolist() == [False, True, True]
    assert (np.diff(near.confidence) > 0).all()
    answers = model.predict(new)
    assert answers.valid.mean() > 0.99
    shares = answers.value[:, 0] * (new[:, 0] - 0.3) / (2 + new[:, 1])
    assert np.nanmedian(np.abs(shares - 1)) < 0.005


def test_it_answers_inside_a_gap_where_the_pole_is_uncertain():
    x = uniform(1400, 1)
    x, inside = x[np.abs(x[:, 0]) > 0.3], np.linspace(-0.03, 0.03, 2001)[:, None]
    model = fitted(x, (1 + 0.2 * noise(len(x), 1)) / x)
    assert model.predict(inside).valid.mean() > 0.95


def test_narrow_resonances_in_noise_are_complex_poles():
    x, poles = np.linspace(-1, 1, 400), np.array([-0.6 + 0.01j, 0.1 + 0.02j, 0.5 + 0.008j])
    response = (1j * poles.imag / (x[:, None] - poles)).sum(axis=1)
    model = fitted(x[:, None], response.view(float).reshape(-1, 2) + 0.03 * noise(400, 2))
    np.testing.assert_allclose(poles_of_first_input(model), poles, atol=2e-3)


def test_an_input_that_spans_decades_is_answered_at_its_low_end():
    f = np.logspace(-2, 6, 200)[:, None]
    impedance = 10 + 100 / (1 + (1j * f / 3) ** 0.8) + 200 / (1 + 1j * f / 1e4)
    assert fitted(f, impedance.view(float)).predict(f).valid.all()


def test_a_pole_that_the_numerator_cancels_is_not_named():
    x = uniform(100, 2)
    model = fitted(x, x[:, 1] / x[:, 0])
    assert [len(poles_of_first_input(model, other)) for other in (0.0, 0.1)] == [0, 1]


@pytest.mark.parametrize(("residue", "share"), [(1e-4, 1.0), (1e-1, 0.0)])
def test_a_spike_is_false_if_its_neighbours_do_not_feel_it(residue, share):
    x = np.linspace(-1, 1, 20)[:, None]
    basis = (arnoldi := Arnoldi(x)).basis(arnoldi.terms(1) - 1)
    p, q = (np.linalg.lstsq(basis.at(x), each)[0] for each in (x - 0.01 + residue, x[:, 0] - 0.01))
    ratio, targets = Ratio(p, q, *[None] * 4), Targets(x, np.zeros(1), 1.0)
    with np.errstate(all="ignore"):
        assert Gaps(x, np.ones((20, 1))).false_share(basis, ratio, 1, 0.01, targets) == share


@pytest.mark.parametrize("method", ["rational-fit", "aaa"])
@pytest.mark.parametrize("seed", range(3))
def test_noise_makes_no_spike(method, seed):
    x, between = np.linspace(-1, 1, 100)[:, None], np.linspace(-1, 1, 20_001)[:, None]
    settings = {"order": 20} if method == "aaa" else {}
    model = BUILTIN[method](Signature("table", ["x"], ["y"], 0, {}, [], False, {}), **settings)
    model.fit(x, np.tanh(3 * x[:, 0]) + 0.01 * noise(100, seed=seed))
    answers = model.predict(between)
    assert np.abs(getattr(answers, "value", answers) - np.tanh(3 * between)).max() < 0.2


X = uniform(40, 1)
AWKWARD = {
    "one row": (X[:1], X[:1]),
    "five rows": (X[:5], 2 + 1 / (X[:5] - 0.3)),
    "more inputs than rows": (uniform(5, 20), np.ones((5, 1))),
    "constant and repeated columns": (np.hstack([X, X, 2 * X + 1, 0 * X + 0.1, 0 * X]), 1 / X),
    "only constant columns": (0 * X, 0 * X + 3),
    "zero targets": (X, 0 * X),
    "one constant target": (X, np.hstack([1 / X, 0 * X + 1])),
    "two values": (np.sign(X), np.sign(X) + 3),
    "extreme units": (1e9 + 1e4 * X, 1e-40 / (X - 0.3)),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("x", "y"), AWKWARD.values(), ids=AWKWARD)
def test_an_awkward_table_is_fitted(x, y):
    np.testing.assert_allclose(fitted(x, y).predict(x).value, y, rtol=1e-6)


def test_a_model_names_its_poles_in_the_units_of_an_angle(tmp_path, in_process):
    polebench.run(out=tmp_path, methods="rational-fit", labels="exact", **TINY)
    model = polebench.load_model(tmp_path, "rational-fit")
    poles = model.poles(1, np.array([0.3, np.nan, 0.1, 0.05]), -4, 4)
    np.testing.assert_allclose(poles, [-np.pi, 0, np.pi], atol=1e-7)
    assert not poles.imag.any()
    assert not len(model.poles(2, np.array([0.3, 1, 0.1, 0.05]), -1, 1))


def test_each_fit_names_the_resonance_of_a_sweep(tmp_path, in_process):
    pytest.importorskip("skrf")
    ghz, pole = np.linspace(2, 3, 101), 2.4 + 0.03j
    s = 1 + 0.02j / (ghz - pole) + 0.02j / (ghz + pole.conjugate())
    file = tmp_path / "sweep.s1p"
    np.savetxt(file, np.column_stack([ghz, s.real, s.imag]), header="GHz S RI R 50")
    methods = ["rational-fit", "aaa", "vector-fit"]
    polebench.run(file, out=tmp_path / "run", methods=methods, trials=1, quiet=True)
    for method in methods:
        poles = polebench.load_model(tmp_path / "run", method).poles(0, np.zeros(1), 2, 3)
        assert np.abs(poles - pole).min() < 1e-6
        assert method == "vector-fit" or len(poles) == 1  # It keeps all the poles of its order.


@needs_shared
def test_aaa_has_no_spike_on_a_measured_antenna(tmp_path, in_process):
    file = SHARED / "touchstone" / "ring_slot_measured.s1p"
    polebench.run(file, out=tmp_path, methods="aaa", quiet=True)
    answers = polebench.load_model(tmp_path, "aaa").predict(np.linspace(84, 87, 3001)[:, None])
    assert np.linalg.norm(answers.value, axis=1).max() < 0.2  # No measurement there exceeds 0.15.
