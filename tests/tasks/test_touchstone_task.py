from pathlib import Path

import numpy as np
import pytest

from polebench.errors import InputError
from polebench.schema.arrays import Prediction
from polebench.schema.study import TaskOptions
from polebench.scoring.buckets import bucket_of
from polebench.tasks.files.touchstone import TouchstoneTask

FILTER = Path(__file__).parents[2] / "examples" / "filter.s2p"
SAMPLES = Path(__file__).parents[1] / "data" / "touchstone"
MEASURED = Path(__file__).parents[3] / "shared" / "data" / "touchstone"


def load(path, target=None):
    task = TouchstoneTask(path, TaskOptions(target=target))
    return task, task.sample(0, np.random.default_rng(0))


def write(path, point):
    path.write_text("# GHz S RI R 50\n" + "".join(f"{f} {point}\n" for f in range(1, 13)))
    return path


def test_a_two_port_lists_s21_before_s12(tmp_path):
    path = write(tmp_path / "a.s2p", "0.1 0 2 0 0.01 0 0.4 0")
    assert load(path)[1].targets[0].tolist() == [2, 0]
    assert load(path, ["s12,S22", "S11"])[1].targets[0].tolist() == [0.01, 0, 0.4, 0, 0.1, 0]


@pytest.mark.parametrize("entry", [11, 12, 13, 21, 22, 23, 31, 32, 33])
def test_a_three_port_lists_rows(tmp_path, entry):
    path = write(
        tmp_path / "a.s3p", "11 -11 12 -12 13 -13\n21 -21 22 -22 23 -23\n31 -31 32 -32 33 -33"
    )
    assert load(path, f"S{entry}")[1].targets[0].tolist() == [entry, -entry]


@pytest.mark.parametrize("target", ["S31", "S01", "y"])
def test_an_unknown_target_lists_the_parameters(target):
    with pytest.raises(InputError, match="Choose from: S11, S12, S21, S22"):
        load(FILTER, target)


@pytest.mark.parametrize("target", ["S21", "S11"])
def test_the_example_resonates_where_it_says(target):
    task, data = load(FILTER, target)
    np.testing.assert_allclose(data.distance, np.abs(data.inputs[:, 0] - 2.4), atol=1e-12)
    assert set(bucket_of(data.distance, task.edges)) == set(range(5))
    halved = Prediction(data.targets / 2, np.ones(len(data), bool))
    wanted = {"peak_retention": 0.5, "peak_yield": 0, "phase_error_deg": 0}
    assert TouchstoneTask.metrics(data, halved) == pytest.approx(wanted)


def test_a_notch_is_a_resonance(tmp_path):
    points = "".join(f"{f} 0 0 {0.1 if f == 7 else 1} 0 0 0 0 0\n" for f in range(1, 13))
    (tmp_path / "a.s2p").write_text("# GHz S RI R 50\n" + points)
    assert load(tmp_path / "a.s2p")[0].details()["resonances_ghz"] == [7]


@pytest.mark.skipif(not MEASURED.is_dir(), reason="../shared/data is absent")
@pytest.mark.parametrize(
    ("name", "points", "decibels"),
    [
        ("resonator_36mm.s2p", 401, {1.96: -38.5, 3.93: -31.2}),
        ("ring_slot_measured.s1p", 101, {85.85: -23.1}),
    ],
)
def test_measured_resonances(name, points, decibels):
    task, data = load(MEASURED / name)
    levels = 20 * np.log10(np.linalg.norm(data.targets[data.distance == 0], axis=1))
    assert task.fixed_size == points
    assert task.details()["resonances_ghz"] == pytest.approx(list(decibels))
    assert levels == pytest.approx(list(decibels.values()), abs=0.05)


def write_reflection(path, response):
    points = "".join(f"{1 + i / 100} {z.real} {z.imag}\n" for i, z in enumerate(response))
    path.write_text("# GHz S RI R 50\n" + points)
    return path


def noise(seed, points):
    return np.random.default_rng(seed).normal(size=2 * points).view(complex)


@pytest.mark.parametrize("points", [51, 401, 10_001])
@pytest.mark.parametrize("offset", [0, 1], ids=["load", "open"])
def test_a_calibration_standard_has_no_resonances(tmp_path, points, offset):
    task, _ = load(write_reflection(tmp_path / "a.s1p", offset + 1e-3 * noise(points, points)))
    assert task.details()["resonances_ghz"] == []
    assert "no resonances" in task.notes[0]


def test_a_noisy_dip_is_one_resonance(tmp_path):
    detuning = np.linspace(-50, 50, 401)
    response = 1 - 0.7 / (1 + 1j * detuning) + 0.04 * noise(0, 401)
    task, _ = load(write_reflection(tmp_path / "a.s1p", response))
    assert task.details()["resonances_ghz"] == [pytest.approx(3, abs=0.015)]


def test_closely_spaced_resonances_are_not_noise(tmp_path):
    ripple = 0.6 + 0.3 * np.cos(2 * np.pi * np.arange(401) / 8)
    task, _ = load(write_reflection(tmp_path / "a.s1p", ripple + 0j))
    assert len(task.details()["resonances_ghz"]) == 50


def test_only_a_measured_parameter_can_be_the_target():
    path = SAMPLES / "unmeasured.s2p"
    decibels = 20 * np.log10(np.linalg.norm(load(path, "S21")[1].targets, axis=1))
    np.testing.assert_allclose(decibels, np.loadtxt(path)[:, 3], atol=1e-9)
    with pytest.raises(InputError, match=r"S12 is nan.* from S11, S21$"):
        load(path, "S12")


def test_unmeasured_points_are_dropped_on_request(tmp_path):
    path = write_reflection(tmp_path / "a.s1p", [np.nan + 0j, *noise(0, 20)])
    with pytest.raises(InputError, match=r"point 1: S11 is nan.* --drop-missing"):
        load(path)
    assert TouchstoneTask(path, TaskOptions(drop_missing=True)).fixed_size == 20
