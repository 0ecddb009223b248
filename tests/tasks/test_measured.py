"""The measured tasks: their values, their split, and their runs without the files."""

import runpy

import numpy as np
import pytest
from support import REPOSITORY, SHARED, needs_shared

import polebench
from polebench.methods.builtin import BUILTIN
from polebench.reporting.bibliography import bibliography
from polebench.reporting.summary import Summary
from polebench.runner.planning.request import make_request
from polebench.schema.arrays import hash_arrays
from polebench.schema.signature import Signature
from polebench.tasks.builtin.measured.sets import MEASURED, Copper, Notch, Sapphire, Stripline

TASKS = {task.name: task for task in MEASURED}


def rows_of(task):
    return task().sample(0, None)


def split_of(task, data, seed=0):
    return task().split(data, np.random.default_rng(seed))


def test_the_suite_has_every_measured_task_and_reports_cite_each():
    assert [study.task for study in make_request("measured-1", {}).studies] == list(TASKS)
    assert all(f"keywords = {{{name}}}" in bibliography([name]) for name in TASKS)


@needs_shared
@pytest.mark.parametrize(
    ("name", "low", "high", "peak", "within"),
    [
        ("sapphire", 400, 500, 440, 5),  # A phonon.
        ("ruler", 20, 60, 39.7, 0.5),  # The first mode.
        ("hadrons", 0.9, 1.1, 1.0195, 0.001),  # The mass of the φ.
        ("hadrons", 10, 200, 91.19, 0.2),  # The mass of the Z.
        ("microlensing", -50, 50, 0, 0.2),
    ],
)
def test_a_peak_is_at_its_known_place(name, low, high, peak, within):
    data = rows_of(TASKS[name])
    x, size = data.inputs[:, 0], np.linalg.norm(data.targets, axis=1)
    assert x[np.argmax(size * (x > low) * (x < high))] == pytest.approx(peak, abs=within)


@needs_shared
def test_tantalums_times_of_flight_give_the_ratio_of_its_first_resonances():
    data = rows_of(TASKS["tantalum"])
    time, attenuation = data.inputs[:, 0], data.targets[:, 0]
    first, second = (time[np.argmax(attenuation * (time < end))] for end in (800, 500))
    assert (first / second) ** 2 == pytest.approx(10.36 / 4.28, rel=0.02)  # In eV.


@needs_shared
def test_the_notch_is_12_db_deep_and_in_the_nearest_rows():
    data = rows_of(Notch)
    decibels = 20 * np.log10(np.hypot(*data.targets.T))
    assert np.ptp(decibels) == pytest.approx(12, abs=1)
    assert data.inputs[data.distance.argmin(), 0] == pytest.approx(7.718, abs=0.0005)


@needs_shared
def test_the_striplines_are_what_scikit_rf_reads():
    network = pytest.importorskip("skrf").Network(SHARED / "measured" / "resonator_72mm.s2p")
    data = rows_of(Stripline)
    rows = data.inputs[:, 1] == 72
    np.testing.assert_allclose(data.inputs[rows, 0], network.f / 1e9)
    np.testing.assert_allclose(data.targets[rows] @ [1, 1j], network.s[:, 1, 0], rtol=1e-6)


@needs_shared
def test_copper_gives_nists_certified_residual():
    certified = np.loadtxt(SHARED / "measured" / "Hahn1.dat", skiprows=40, max_rows=7, usecols=4)
    data = rows_of(Copper)
    powers = data.inputs ** np.arange(4)
    fitted = powers @ certified[:4] / (powers @ [1, *certified[4:]])
    assert ((fitted - data.targets[:, 0]) ** 2).sum() == pytest.approx(1.5324382854, rel=1e-5)


@needs_shared
@pytest.mark.parametrize("task", MEASURED, ids=TASKS)
def test_the_split_trains_on_few_settings_and_keeps_near_repeats_together(task):
    data = rows_of(task)
    assert len(data) == task.fixed_size
    split = split_of(task, data)
    parts = list(split.arrays().values())
    np.testing.assert_array_equal(np.sort(np.concatenate(parts)), range(len(data)))
    train, validation, test = (len(np.unique(data.group[rows])) for rows in parts)
    assert (train, validation) == (task.training_groups, task.validation_groups)
    assert test > train
    for seen in data.inputs[np.concatenate(parts[:2])]:
        assert np.abs(data.inputs[split.test] - seen).max(axis=1).min() > task.resolution
    assert not np.array_equal(split.train, split_of(task, data, seed=1).train)


@needs_shared
@pytest.mark.parametrize("task", MEASURED, ids=TASKS)
def test_the_last_bit_of_the_arithmetic_does_not_change_the_data(task, monkeypatch):
    (inputs, target), expected = task().read(), hash_arrays(rows_of(task).arrays())
    for factor in (1 - 4e-15, 1 + 4e-15):
        monkeypatch.setattr(task, "read", lambda self, nudged=target * factor: (inputs, nudged))
        assert hash_arrays(rows_of(task).arrays()) == expected


def test_no_test_row_affects_the_split_or_what_a_method_trains_on(monkeypatch):
    x = np.arange(400.0)
    target = 100 / (x - 200 - 5j)
    monkeypatch.setattr(Sapphire, "read", lambda self: (x, target))
    before = rows_of(Sapphire)
    split = split_of(Sapphire, before)
    target[split.test[::7]] = 1e6  # New peaks, in test rows alone.
    after = rows_of(Sapphire)
    assert not np.array_equal(before.distance, after.distance)
    assert hash_arrays(split_of(Sapphire, after).arrays()) == hash_arrays(split.arrays())
    for rows in (split.train, split.validation):
        assert hash_arrays(after.take(rows).arrays()) == hash_arrays(before.take(rows).arrays())


@needs_shared
def test_sapphire_has_the_sign_convention_that_vector_fitting_needs():
    pytest.importorskip("skrf")
    data, signature = rows_of(Sapphire), Signature(Sapphire.kind, ["f"], [], 0, {}, [], False, {})
    fit, errors = BUILTIN["vector-fit"](signature, 4), []
    assert fit.applies(signature) is None
    for targets in (data.targets, data.targets * [1, -1]):
        fit.fit(data.inputs, targets)
        errors.append(np.abs(fit.predict(data.inputs) - targets).mean())
    assert errors[0] < errors[1] / 5


def test_a_run_credits_its_source_has_no_verdict_and_needs_no_file(in_process, tmp_path):
    x = np.linspace(0, 1, Notch.fixed_size)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Notch, "read", lambda self: (x, 0.1 - 0.001j / (x - 0.5 + 0.02j)))
        results = polebench.run("notch", out=tmp_path, methods="aaa", seeds=5, trials=1, quiet=True)
        patch.setattr(Notch, "sample", None)
        assert polebench.verify(tmp_path, rerun=True).ok
        summary = Summary(results)
    assert results.value(0, "aaa", "relative_error", "all") < 1e-5
    assert "all seeds share one measurement" in summary.claims.obstacle
    assert any("McRae" in caveat.plain for caveat in summary.caveats)


def test_drifting_errors_break_the_test_of_one_sweep():
    claim_rates = runpy.run_path(REPOSITORY / "studies" / "false_sweep_claims.py")["claim_rates"]
    assert claim_rates(0.95, 5)[0] > 0.2
