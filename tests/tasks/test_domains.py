import numpy as np
import pytest
from scipy.optimize import curve_fit
from scipy.signal import freqs

from polebench.schema.arrays import Prediction, hash_arrays
from polebench.scoring.buckets import bucket_of
from polebench.tasks.builtin.dose import DoseTask
from polebench.tasks.builtin.resonator import ResonatorTask


def retention(data, prediction):
    return ResonatorTask.metrics(data, prediction)["peak_retention"]


def sample(task, count=2_000, seed=0):
    return task.sample(count, np.random.default_rng(seed))


@pytest.mark.parametrize("task", [ResonatorTask(), DoseTask()], ids=lambda task: task.name)
def test_every_bucket_has_finite_rows_and_the_seed_decides_them(task):
    data = sample(task)
    counts = np.bincount(bucket_of(data.distance[~data.bottom], task.info().edges))
    assert len(counts) == 5
    assert counts.min() >= 20
    first, again, other = (hash_arrays(sample(task, seed=seed).arrays()) for seed in (0, 0, 1))
    assert first == again != other


def test_the_resonator_matches_scipy():
    data = sample(ResonatorTask(), 50)
    expected = [freqs([1], [1, 10**-log_q, 1], [ratio])[1][0] for ratio, log_q in data.inputs]
    np.testing.assert_allclose(data.targets @ [1, 1j], expected, rtol=1e-10)
    np.testing.assert_allclose(data.distance, 1 / np.abs(expected), rtol=1e-10)


@pytest.mark.parametrize(
    ("gain", "valid", "kept"),
    [(1, True, 1), (0.25, True, 0.25), (4, True, 0.25), (1, False, 0), (np.nan, True, 0),
     (1e305, True, 0)],
)  # fmt: skip
def test_peak_retention_rewards_neither_overshoot_nor_refusal(gain, valid, kept):
    data = sample(ResonatorTask())
    prediction = Prediction(gain * data.targets, np.full(len(data), valid))
    assert retention(data, prediction) == pytest.approx(kept)


def test_peak_retention_looks_only_at_the_peak():
    data = sample(ResonatorTask())
    near = data.distance <= np.quantile(data.distance, 0.1)
    assert retention(data, Prediction(data.targets, near)) == 1
    assert retention(data, Prediction(data.targets, ~near)) == 0


def test_a_hill_fit_recovers_the_ic50():
    def hill(dose, log_ic50, slope):
        return 1 / (1 + (dose / 10**log_ic50) ** slope)

    data, doses = sample(DoseTask(), 60), np.geomspace(0.01, 100, 9)
    finite = data.take(~data.bottom)
    fitted = [curve_fit(hill, doses, responses, p0=(0, 1))[0][0] for responses in finite.inputs]
    np.testing.assert_allclose(fitted, finite.targets[:, 0], atol=0.2)
    np.testing.assert_allclose(finite.distance, 2 - np.abs(finite.targets[:, 0]))


def test_a_censored_ic50_points_out_of_the_range():
    data = sample(DoseTask())
    censored = data.take(data.bottom)
    uninhibited = censored.inputs.mean(axis=1) > 0.5
    assert data.bottom.mean() == pytest.approx(0.27, abs=0.03)
    np.testing.assert_array_equal(censored.direction[:, 0], np.where(uninhibited, 1, -1))
    np.testing.assert_array_equal(data.signed, data.bottom)
    assert not censored.distance.any()
