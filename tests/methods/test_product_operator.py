"""The product operator, against labels that come from the arms' true Jacobians."""

import numpy as np
import pytest

import polebench
from polebench.errors import InputError
from polebench.runner.planning.data import TaskSource
from polebench.runner.planning.prepare import prepare
from polebench.schema.study import Study

METHOD = "product-operator"
SMALL = {"methods": METHOD, "samples": 1500, "first_seed": 100, "quiet": True}


def write_arm(folder, *joints):
    """Write a URDF of a chain whose joints are given as (type, axis), and return its path."""
    parts = ['<link name="link0"/>']
    for k, (kind, axis) in enumerate([*joints, ("fixed", "0 0 1")]):
        parts.append(
            f'<link name="link{k + 1}"/><joint name="joint{k}" type="{kind}">'
            f'<parent link="link{k}"/><child link="link{k + 1}"/><origin xyz="0.3 0.1 0.2"/>'
            f'<axis xyz="{axis}"/><limit lower="-2.5" upper="2"/></joint>'
        )
    (folder / "arm.urdf").write_text(f'<robot name="arm">{"".join(parts)}</robot>')
    return str(folder / "arm.urdf")


def error(results, bucket="all"):
    """Return the MSE over the fallback's."""
    own, fallback = (results.value(100, who, "mse_filled", bucket) for who in (METHOD, "fallback"))
    return own / fallback


@pytest.mark.parametrize(
    ("task", "keys"),
    [("planar2r", {}), ("planar3r", {"damping": 0.05}), ("planar2r", {"rows": ["x", "y", "rz"]})],
    ids=["square", "redundant", "more rows than joints"],
)
def test_damped_labels_are_reproduced_whatever_their_damping(task, keys, tmp_path, in_process):
    assert error(polebench.run(task, out=tmp_path, **SMALL | keys)) < 1e-14


def test_it_fits_a_sliding_joint_a_locked_one_and_a_narrow_range(tmp_path, in_process):
    turning = [("revolute", axis) for axis in ("0 0 1", "0 1 0", "1 0 0", "0 1 0")]
    arm = write_arm(tmp_path, *turning[:2], ("prismatic", "1 0 0"), *turning[2:])
    keys = {"lock": {"joint3": 0.4}, "joint_range": {"joint1": [0.5, 0.55]}}
    assert error(polebench.run(arm, out=tmp_path / "run", **SMALL | keys)) < 1e-14


def test_exact_poles_are_refused_and_the_stored_model_answers_beside_them(tmp_path, in_process):
    results = polebench.run("planar2r", labels="exact", out=tmp_path, **SMALL)
    assert results.value(100, METHOD, "relative_error", "B0") < 1e-5
    assert results.value(100, METHOD, "false_finite_rate") == 0
    assert results.value(100, METHOD, "false_bottom_rate") == 0
    elbows = np.array([1.0, 1e-2, 1e-5, 0.0])
    inputs = np.array([[0, elbow, 0.1, 0] for elbow in elbows])
    answers = polebench.load_model(tmp_path, METHOD).predict(inputs)
    assert answers.valid.tolist() == [True, True, True, False]
    assert (np.diff(answers.confidence) < 0).all()
    cos, sin = np.cos(elbows[:3]), np.sin(elbows[:3])
    by_hand = 0.1 * np.column_stack([cos, -1 - cos]) / sin[:, None]
    np.testing.assert_allclose(answers.value[:3], by_hand, rtol=1e-5)


def test_noise_is_averaged_away_on_a_redundant_arm(tmp_path, in_process):
    # The labels themselves are off by 0.02² = 4e-4 of the fallback's error.
    assert error(polebench.run("planar3r", noise=0.02, out=tmp_path, **SMALL)) < 1e-4


def test_it_follows_paths_as_dls_does_and_tables_name_its_prior(tmp_path, cli):
    status, output, _ = cli("run", "--methods", f"dls,{METHOD}", "--samples", 500, "--out", "run")
    assert status == 0
    assert "Product operator has the form of the labels" in " ".join(output.split())
    results = polebench.load(tmp_path / "run")
    own, dls = (results.value(0, who, "tracking_error_mm", "crossing") for who in (METHOD, "dls"))
    assert own == pytest.approx(dls, rel=1e-6)
    assert cli("verify", "run")[0] == 0


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"task": "thin-lens"}, "needs an arm's structured features"),
        ({"ground": {"features": "plain"}}, "needs an arm's structured features"),
        ({"labels": "exact", "rows": ["x", "y", "rz"]}, "as many joints as task rows"),
    ],
)
def test_it_says_why_it_does_not_apply(keys, reason):
    study = Study(samples=100, **keys)
    with pytest.raises(InputError, match=reason):
        prepare(TaskSource.open(study), [METHOD])


def test_an_arm_with_too_many_joints_is_refused_with_the_cure(tmp_path, cli):
    arm = write_arm(tmp_path, *[("revolute", "0 0 1"), ("revolute", "0 1 0")] * 4)
    status, _, errors = cli("run", arm, "--methods", METHOD, "--samples", 100)
    assert status == 2
    assert "2,187 products" in errors and "--lock" in errors
