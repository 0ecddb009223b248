"""A user's waypoints: how they are read, followed and reported."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from support import REPOSITORY, TINY_FLAGS

import polebench
from polebench.errors import InputError
from polebench.robots.rollouts.paths import PathBatch
from polebench.schema.arm_options import ArmOptions
from polebench.tasks.files.robot import open_arm_task

ARM = str(REPOSITORY / "examples" / "arm.urdf")
START = [0, -1.2, 1.5, -0.5, 0.6, 0]
CURVE = START + np.linspace(0, 0.1, 12)[:, None] * [1, -1, 0.5, 1, 1, -1]


def opened(folder, robot, header, rows, **options):
    """The task, and its own path."""
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    (folder / "path.csv").write_text("\n".join(lines), "utf-8")
    tip = "tool0" if robot == ARM else None
    task = open_arm_task(robot, ArmOptions(path=folder / "path.csv", tip=tip, **options))
    return task, PathBatch.read(task.arm, task.own_path.arrays, "own")


def ur5_tip(joints):
    return open_arm_task("ur5", ArmOptions()).arm.chain.pose(joints)


def test_joints_are_found_by_name_in_any_order_and_unit(tmp_path):
    rows = [[step, 30 + step, 0.5, 0.1] for step in range(3)]
    task, path = opened(tmp_path, ARM, "time,Elbow (deg),shoulder,q1", rows)
    assert_allclose(path.start, [[0.1, 0.5, np.radians(30)]])
    assert_allclose(path.position[0, -1:], task.arm.pose([0.1, 0.5, np.radians(32)])[0])
    assert task.remarks == ("The path path.csv: these columns are not used: time.",)


def test_a_row_of_units_counts_as_units_in_the_names(tmp_path):
    _, path = opened(tmp_path, "planar2r", "q1,q2\n[deg],-", [[2, 0.5], [3, 0.5]])
    assert_allclose(path.start, [[np.radians(2), 0.5]])
    with pytest.raises(InputError, match="'q1' cannot be in mm"):
        opened(tmp_path, "planar2r", "q1,q2\nmm,rad", [[2, 0.5], [3, 0.5]])


@pytest.mark.parametrize(
    ("names", "convert"),
    [
        ("qx,qy,qz,qw", lambda turns: turns.as_quat()),
        ("roll_deg,pitch_deg,yaw_deg", lambda turns: turns.as_euler("xyz", degrees=True)),
        ("rx,ry,rz", lambda turns: turns.as_rotvec()),
    ],
)
def test_tip_poses_give_the_same_path_as_their_joint_values(tmp_path, names, convert):
    position, rotation = ur5_tip(CURVE)
    rows = np.hstack([1000 * position, convert(Rotation.from_matrix(rotation))])
    task, by_poses = opened(tmp_path, "ur5", f"x_mm,y [mm],z (mm),{names}", rows, start=START)
    _, by_joints = opened(tmp_path, "ur5", "q1,q2,q3,q4,q5,q6", CURVE)
    assert task.remarks == ()
    for field in ("start", "position", "rotation"):
        assert_allclose(getattr(by_poses, field), getattr(by_joints, field), atol=1e-12)


def test_the_first_row_can_hold_the_start_whose_orientation_is_kept(tmp_path):
    rows = [[*position, *[""] * 6] for position in ur5_tip(CURVE)[0]]
    rows[0][3:] = START
    _, path = opened(tmp_path, "ur5", "x,y,z,q1,q2,q3,q4,q5,q6", rows)
    assert_allclose(path.start, [START])
    assert_allclose(path.rotation[0], np.repeat(ur5_tip(START)[1], 11, axis=0), atol=1e-12)


@pytest.mark.parametrize(("start", "note"), [(None, "--start="), ([0.1, 1.2], "is moved to")])
def test_the_arm_is_put_on_the_first_waypoint_with_a_note(tmp_path, start, note):
    task, path = opened(tmp_path, "planar2r", "x,y", [[1, 1], [1, 1.01]], start=start)
    assert_allclose(task.arm.pose(path.start)[0], [[1, 1, 0]], atol=1e-6)
    assert note in task.remarks[0]


def test_corners_far_apart_are_joined_by_straight_steps(tmp_path):
    corners = [[1, 1], [1, 0.52], [0.52, 0.52]]
    task, path = opened(tmp_path, "planar2r", "x,y", corners, start=[0, np.pi / 2])
    sides = [np.linspace(*corners[side : side + 2], 11)[1:] for side in range(2)]
    assert_allclose(path.position[0, :, :2], np.vstack(sides))
    assert "takes 20 steps" in task.remarks[0]


def test_a_last_waypoint_is_never_taken_for_a_row_of_totals(tmp_path):
    rows = np.array([[1, 2], [2, 1], [1, 1], [1, 1], [5, 5]]) / 1000
    assert opened(tmp_path, "planar2r", "q1,q2", rows)[0].remarks == ()
    for source in (rows, {"q1": rows[:, 0], "q2": rows[:, 1]}):
        assert open_arm_task("planar2r", ArmOptions(path=source)).remarks == ()


def test_an_endless_joint_goes_the_short_way_round(tmp_path):
    _, path = opened(tmp_path, "planar2r", "q1,q2", [[3.14, 1], [-3.14, 1]])
    assert len(path.scored) == 1


@pytest.mark.parametrize(
    ("header", "rows", "options", "message"),
    [
        ("a,b", [[1, 2], [3, 4]], {}, "every joint: waist, shoulder, elbow"),
        ("x,y", [[0.5, 0], [0.5, 0.1]], {}, "no column 'z'"),
        ("x,y,z", [[0.5, 0, 0]], {}, "one waypoint"),
        ("x,y,z", [[0.5, 0, 0]] * 2, {}, "never moves"),
        ("x,y,z", [[500, 0, 0], [501, 0, 0]], {}, "row 2: the arm cannot reach.*x_mm"),
        ("x,y,z", [[0.5, 0, 0], [0.5, "nan", 0], [0.5, 0, 0.1]], {}, "row 3, column 'y'"),
        ("x,y,z", [[0.5, 0, 0], [1e4, 0, 0]], {}, "past the limit of 10,000"),
        ("x_deg,y,z", [[0.5, 0, 0], [0.6, 0, 0]], {}, "cannot be in deg"),
        ("x,y,z,qx,qy,qz,qw", [[0.5, 0, 0, 0, 0, 0, 0]] * 2, {}, "length is not 1"),
        ("x,y,z,yaw", [[0.5, 0, 0, 0]] * 2, {}, "no column 'roll'"),
        ("x,y,z", [[0.5, 0, 0], [0.6, 0, 0]], {"start": "0,1"}, "--start: .*3 joints"),
        ("x,y,z", [[0.5, 0, 0], [0.6, 0, 0]], {"start": "0,90,0"}, "limits of 'shoulder'"),
        ("q1,q2,q3", [[0, 0, 0], [0, 0, 45]], {}, "row 3, column 'q3'.*q3_deg"),
        ("q1,q2,q3", [[0, 0, 0], [0, 0, 1]], {"start": "0,0,0"}, "leave out --start"),
    ],
)
def test_a_bad_path_gives_one_line(tmp_path, header, rows, options, message):
    with pytest.raises(InputError, match=rf"\A.*{message}.*\Z"):
        opened(tmp_path, ARM, header, rows, **options)


def test_the_path_is_part_of_the_study_but_its_spelling_is_not(tmp_path):
    def details(header, last):
        return opened(tmp_path, "planar2r", header, [[0, 1], [last, 1]])[0].details()

    assert details("q1,q2", 0.01) == details("Q1 (rad), q2", 0.01) != details("q1,q2", 0.02)


def test_a_run_follows_the_path_and_reports_it_in_millimetres(cli, tmp_path):
    rows = [[0.5, height, 0.3] for height in np.linspace(0, 0.1, 21)]
    opened(tmp_path, ARM, "x,y,z", rows)
    flags = ["--tip", "tool0", "--path", "path.csv", "--tolerance-mm", "0.5", "--methods", "dls"]
    status, output, _ = cli("run", ARM, *flags, "--out", "run", *TINY_FLAGS)
    assert status == 0
    assert "Rollouts on your own path" in output
    assert "never exceeds 0.5 mm" in " ".join(output.split())
    assert max(map(len, output.splitlines())) <= 100
    results = polebench.load("run")
    assert results.value(0, "fallback", "tracking_error_max_mm", "own") == pytest.approx(
        100, abs=0.01
    )
    assert results.value(0, "dls", "within_tolerance_rate", "own") == 1
    (tmp_path / "path.csv").unlink()
    assert polebench.verify("run").ok
