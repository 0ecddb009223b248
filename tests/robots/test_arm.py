"""Task rows, scale, rank and symmetry."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from robots.urdf_samples import (
    differenced_jacobian,
    joint,
    named_arm,
    planar,
    read_text,
    serial,
)

from polebench.errors import InputError
from polebench.robots import ROWS, Arm, builtin_chain, distance, find_structure, make_arm

Q = np.random.default_rng(0).uniform(-3, 3, (20, 8))


def telescope(metre):
    """An arm with a prismatic joint, in units of which a metre has `metre`."""
    return serial(
        joint(),
        joint(axis="0 1 0", xyz=f"0 0 {0.5 * metre}"),
        joint("prismatic", axis="1 0 0", xyz=f"{0.25 * metre} 0 0", limits=(0, metre)),
    )


@pytest.mark.parametrize(
    ("name", "rows"),
    [("planar3r", ROWS[:2]), ("ur5", ROWS), ("solo12.urdf", ROWS[:3]), ("pr2.urdf", ROWS)],
)
def test_default_rows(name, rows):
    arm = named_arm(name)
    assert (arm.rows, arm.rank_problem()) == (rows, None)


@pytest.mark.parametrize(
    ("rpy", "rows"), [("0 0 0", "xy"), ("1.5708 0 0", "xz"), ("0.4 0.5 0.6", "xy")]
)
def test_a_planar_urdf_in_any_plane_is_planar2r(tmp_path, rpy, rows):
    arm, q = make_arm(read_text(tmp_path, planar(rpy=rpy))), Q[:, :2]
    assert (arm.rows, arm.length_scale) == (tuple(rows), 1)
    assert_allclose(distance(arm.jacobian(q)), np.abs(np.sin(q[:, 1])))
    assert_allclose(arm.jacobian(q), differenced_jacobian(arm, q)[:, arm.row_indices], atol=1e-8)


def test_millimetres_give_the_same_arm_as_metres(tmp_path):
    metres, millimetres = (make_arm(read_text(tmp_path, telescope(u)), ROWS) for u in (1, 1000))
    q = Q[:, :3]
    assert (metres.length_scale, millimetres.length_scale) == (0.375, 375)
    assert_allclose(millimetres.upper, metres.upper)
    assert_allclose(millimetres.pose(q)[0], metres.pose(q)[0], atol=1e-12)
    assert_allclose(millimetres.jacobian(q), metres.jacobian(q), atol=1e-12)
    assert_allclose(millimetres.jacobian(q), differenced_jacobian(millimetres, q), atol=1e-8)


def test_an_arm_without_offsets_still_has_a_scale(tmp_path):
    gantry = serial(*(joint("prismatic", axis=a, limits=(0, 4)) for a in ("1 0 0", "0 1 0")))
    assert make_arm(read_text(tmp_path, gantry)).length_scale == 4
    wrist = make_arm(read_text(tmp_path, serial(joint(), joint(axis="1 0 0"))))
    assert wrist.length_scale == 1
    assert "rows rx,rz would work" in wrist.rank_problem()


def test_a_rank_problem_names_rows_that_work():
    chain = builtin_chain("planar3r")
    assert make_arm(chain, ROWS[:3]).rank_problem().endswith("rows x,y,rz would work")
    assert make_arm(chain, ["x", "y", "rz"]).rank_problem() is None


@pytest.mark.parametrize(
    "options",
    [{"rows": rows} for rows in ([], ["x", "x"], ["yaw"])]
    + [{"length_scale": scale} for scale in (0, -1, np.nan, np.inf)],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError, match=r"row|length_scale"):
        make_arm(builtin_chain("ur5"), **options)


def test_an_arm_survives_json_and_damage_is_refused():
    arm = named_arm("ur5")
    stored = json.loads(json.dumps(arm.to_dict()))
    assert Arm.from_dict(stored) == arm
    for damaged in (None, {}, stored | {"rows": [[]]}, stored | {"length_scale": "1"}):
        with pytest.raises(InputError):
            Arm.from_dict(damaged)


@pytest.mark.parametrize(
    ("name", "turn_joint", "idle", "parallel"),
    [
        ("planar2r", 0, (), [[(0, 1), (1, 1)]]),
        ("ur5", 0, (5,), [[(1, 1), (2, 1), (3, 1)]]),
        ("kinova.urdf", 0, (5,), [[(1, 1), (2, -1)]]),
        ("pr2.urdf", 1, (0, 7), []),
    ],
)
def test_structure(name, turn_joint, idle, parallel):
    arm = named_arm(name)
    found, q = find_structure(arm), Q[:, : len(arm.lower)].copy()
    assert (found.turn_joint, found.idle, found.parallel) == (turn_joint, idle, parallel)
    angle = q[:, turn_joint, None, None]
    turn = found.turn[0] + np.cos(angle) * found.turn[1] + np.sin(angle) * found.turn[2]
    turned = turn @ arm.jacobian(q)
    q[:, [turn_joint, *idle]] = 0
    assert_allclose(turned, arm.jacobian(q), atol=1e-9)


def test_rows_that_the_base_joint_mixes_with_others_have_no_turn():
    found = find_structure(make_arm(builtin_chain("ur5"), ["x", "z"]))
    assert (found.turn_joint, found.turn) == (None, None)


def test_slides_and_fractional_mimics_are_not_periodic(tmp_path):
    def periodic(text):
        return read_text(tmp_path, text).periodic.tolist()

    assert periodic(telescope(1)) == [True, True, False]
    assert periodic(planar(extra='<mimic joint="j0" multiplier="-2"/>')) == [True]
    assert periodic(planar(extra='<mimic joint="j0" multiplier="0.5"/>')) == [False]
