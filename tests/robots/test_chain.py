"""Kinematics against closed forms, finite differences, Pinocchio and stored references."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from robots.urdf_samples import (
    SHARED_ARMS,
    differenced_jacobian,
    joint,
    read_text,
    serial,
    shared_chain,
)

from polebench.errors import InputError
from polebench.robots import Chain, builtin_chain

SKEWED = serial(
    joint("fixed", "0.3 0.1 0", rpy="0.1 0.2 0.3"),
    joint(axis="0 0 -1", xyz="0 0.2 0.5"),
    joint(axis="0.6 0 0.8", xyz="0.4 0 0", rpy="-1 0.5 2"),
    joint("prismatic", axis="0 -0.8 -0.6", xyz="0 0.3 0", limits=(0, 1)),
    joint("fixed", "0.1 0 0.2", rpy="1 0 0"),
    joint(axis="-1 0 0", xyz="0 0 0.3"),
    joint("fixed", "0.2 0.2 0"),
)
Q = np.random.default_rng(0).uniform(-3, 3, (20, 6))


def test_planar_arm_matches_its_closed_form():
    angles = Q[:, :3].cumsum(axis=1)
    position, _ = builtin_chain("planar3r").pose(Q[:, :3])
    assert_allclose(position[:, 0] + 1j * position[:, 1], np.exp(1j * angles).sum(axis=1))


def test_ur5_determinant_matches_its_closed_form():
    a2, a3, d5 = -0.425, -0.39225, 0.09465
    _, q2, q3, q4, q5, _ = Q.T
    shoulder = a2 * np.cos(q2) + a3 * np.cos(q2 + q3) + d5 * np.sin(q2 + q3 + q4)
    expected = a2 * a3 * np.sin(q3) * np.sin(q5) * shoulder
    assert_allclose(np.linalg.det(builtin_chain("ur5").jacobian(Q)), expected, atol=1e-14)


def test_ur5_table_agrees_with_the_makers_urdf():
    # The URDF's root is half a turn from the frame of the DH table.
    position, _ = shared_chain("ur5")[0].pose(Q)
    assert_allclose(builtin_chain("ur5").pose(Q)[0], position * [-1, -1, 1], atol=1e-9)


def test_jacobian_matches_finite_differences(tmp_path):
    chain = read_text(tmp_path, SKEWED)
    assert_allclose(chain.jacobian(Q[:, :4]), differenced_jacobian(chain, Q[:, :4]), atol=1e-8)


def test_the_length_of_an_axis_does_not_matter(tmp_path):
    unit = read_text(tmp_path, SKEWED)
    long = read_text(tmp_path, SKEWED.replace("0.6 0 0.8", "3 0 4"))
    assert_allclose(long.jacobian(Q[:, :4]), unit.jacobian(Q[:, :4]), atol=1e-14)


def test_kinematics_match_pinocchio(tmp_path):
    pin = pytest.importorskip("pinocchio")
    chain, model = read_text(tmp_path, SKEWED), pin.buildModelFromXML(SKEWED)
    data, tip = model.createData(), model.getFrameId(chain.tip)
    for q in Q[:, :4].copy():
        jacobian = pin.computeFrameJacobian(model, data, q, tip, pin.LOCAL_WORLD_ALIGNED)
        pin.framesForwardKinematics(model, data, q)
        position, rotation = chain.pose(q)
        assert_allclose(position[0], data.oMf[tip].translation, atol=1e-12)
        assert_allclose(rotation[0], data.oMf[tip].rotation, atol=1e-12)
        assert_allclose(chain.jacobian(q)[0], jacobian, atol=1e-12)


@pytest.mark.parametrize("name", SHARED_ARMS)
def test_real_robots_match_their_references(name):
    chain, reference = shared_chain(name)
    assert (chain.base, list(chain.joint_names)) == (reference["base"], reference["joints"])
    assert chain.continuous.tolist() == [limits is None for limits in reference["limits"]]
    limits = [limits or [-np.pi, np.pi] for limits in reference["limits"]]
    assert_allclose(np.column_stack([chain.lower, chain.upper]), limits)
    q = [case["q"] for case in reference["cases"]]
    computed = (*chain.pose(q), chain.jacobian(q))
    for key, values in zip(("position", "rotation", "jacobian"), computed, strict=True):
        assert_allclose(values, [case[key] for case in reference["cases"]], rtol=0, atol=1e-9)


def test_a_large_batch_gives_the_same_rows():
    chain, q = builtin_chain("planar2r"), np.tile(Q[:, :2], (500, 1))
    assert_allclose(chain.jacobian(q), np.tile(chain.jacobian(Q[:, :2]), (500, 1, 1)), atol=1e-14)


def test_reach_starts_at_the_first_moving_joint(tmp_path):
    expected = 0.4 + 0.3 + np.hypot(0.1, 0.2) + 0.3 + np.hypot(0.2, 0.2)
    assert read_text(tmp_path, SKEWED).reach == pytest.approx(expected)


def test_wrong_names_and_sizes_give_the_right_ones():
    with pytest.raises(InputError, match="Did you mean 'ur5'"):
        builtin_chain("UR5")
    with pytest.raises(InputError, match=r"2 joints but got 3 values.*q1, q2"):
        builtin_chain("planar2r").pose([0, 0, 0])


def test_a_chain_survives_json(tmp_path):
    chain = read_text(tmp_path, SKEWED)
    stored = json.loads(json.dumps(chain.to_dict(), allow_nan=False))
    assert stored == chain.to_dict()
    assert Chain.from_dict(stored) == chain


@pytest.mark.parametrize("junk", [None, True, float("nan"), 10**400, [], {}, [[1], 2, 3]])
def test_junk_in_any_stored_field_is_refused(junk):
    for part in (lambda d: d, lambda d: d["joints"][0], lambda d: d["coordinates"][0]):
        for key in part(builtin_chain("planar2r").to_dict()):
            data = builtin_chain("planar2r").to_dict()
            part(data)[key] = junk
            with pytest.raises(InputError, match="damaged"):
                Chain.from_dict(data)
    with pytest.raises(InputError, match="damaged"):
        Chain.from_dict(junk)
