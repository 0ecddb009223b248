"""The built-in formulas and their metrics, against independent forms of the same physics."""

import numpy as np
import pytest
from scipy.signal import freqs

from polebench.schema.arrays import Prediction
from polebench.schema.study import TaskOptions
from polebench.tasks.catalog import open_task


def drawn(name, **options):
    task = open_task(name, TaskOptions(**options))
    return task, task.sample(4000, np.random.default_rng(0))


def answers(values, valid=None):
    values = np.column_stack([values.real, values.imag]) if np.iscomplexobj(values) else values
    return Prediction(values, np.ones(len(values), bool) if valid is None else valid)


def lens(u, radius, index):
    power = (index - 1) * 2 / radius
    return 1 / (power - 1 / u), abs(u * power - 1)


def stub(length, frequency):
    wave = np.exp(-4j * np.pi * length * frequency)  # Reflected by the short, with its sign.
    impedance = (1 - wave) / (1 + wave)
    return impedance.imag, np.arcsin(abs(np.cos(2 * np.pi * length * frequency)))


ORACLES = {
    "thin-lens": lens,
    "coulomb": lambda a, b, q: (q / (a - b) ** 2, abs(a - b)),
    "lorentz": lambda x, y: (np.cosh(np.arctanh(np.hypot(x, y))), 1 - np.hypot(x, y)),
    "stub": stub,
    "slit": lambda u, a: (a * np.sinc(a * u / np.pi), abs(u)),
    "lennard-jones": lambda r: ((2 / r**6 - 1) ** 2 - 1, r),
}


@pytest.mark.parametrize("name", ORACLES)
def test_answers_and_distances_follow_from_the_inputs(name):
    task, data = drawn(name)
    targets, distance = ORACLES[name](*data.inputs.T)
    np.testing.assert_allclose(data.targets[:, 0], targets, rtol=1e-6, atol=1e-9)
    np.testing.assert_allclose(data.distance, distance, rtol=1e-5)
    assert np.bincount(np.searchsorted(task.edges, data.distance)).min() > 100


@pytest.mark.parametrize("prior", [False, True])
def test_high_q_is_the_resonator_and_its_prior_is_linear_in_the_drive(prior):
    task, data = drawn("high-q", prior=prior)
    sweep = data.take(np.flatnonzero(data.group == 3))
    _, response = freqs([1], [1, sweep.distance[0], 1], sweep.inputs[:, 0])
    np.testing.assert_allclose(sweep.targets @ [1, 1j], 1 / response if prior else response)
    drive = sweep.inputs[:, task.features(data.inputs.shape[1], True).drive]
    if prior:
        coefficients = np.linalg.lstsq(drive, sweep.targets @ [1, 1j])[0]
        np.testing.assert_allclose(coefficients, [1, 1j * sweep.distance[0], -1], atol=1e-9)
    else:
        assert not drive.size


@pytest.mark.parametrize("prior", [False, True])
@pytest.mark.parametrize(("gain", "kept", "high_enough"), [(1.05, 1, 1), (2, 0, 1), (0.5, 0, 0)])
def test_an_overshot_peak_is_no_success(prior, gain, kept, high_enough):
    task, data = drawn("high-q", prior=prior)
    factor = gain * np.exp(1j * np.radians(20))
    found = task.metrics(data, answers(data.targets @ [1, 1j] * factor ** (-1 if prior else 1)))
    wanted = {"peak_yield": kept, "peak_yield_one_sided": high_enough, "phase_error_deg": 20}
    assert found == pytest.approx(wanted)


def test_a_refused_peak_is_lost_and_has_the_phase_of_a_guess():
    for name in ("resonator", "high-q"):
        task, data = drawn(name)
        found = task.metrics(data, answers(data.targets, np.zeros(len(data), bool)))
        assert (found["peak_yield"], found["phase_error_deg"]) == (0, 90)


def test_the_core_error_counts_decades():
    task, data = drawn("lennard-jones", prior=True)
    np.testing.assert_allclose(data.inputs[:, 0], 1 / data.distance)
    found = task.metrics(data, answers(100 * data.targets))
    assert found["core_log_mse"] == pytest.approx(4, rel=0.01)


def test_a_refused_dose_counts_by_the_way_it_leans():
    task, data = drawn("dose")
    refused = Prediction(np.full_like(data.targets, np.nan), np.zeros(len(data), bool))
    assert task.metrics(data, refused) == {"right_direction_rate": 0}
    upward = Prediction(refused.value, refused.valid, leaning=np.ones_like(data.targets, np.int8))
    share = (data.direction > 0).sum() / data.bottom.sum()
    assert task.metrics(data, upward) == {"right_direction_rate": pytest.approx(share)}
