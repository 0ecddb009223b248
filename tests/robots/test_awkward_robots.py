"""Robots that are easy to read wrongly, or to refuse for nothing."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from robots.urdf_samples import joint, planar, read_text, read_urdf, serial, shared_file
from scipy.spatial.transform import Rotation

from polebench.errors import InputError
from polebench.robots import Selection, make_arm, read_robot
from polebench.robots.rotations import from_rpy, to_rpy
from polebench.schema.arm_options import ArmOptions
from polebench.tasks.files.robot import open_arm_task

DATA = Path(__file__).with_name("data")


def read(folder, text, **selection):
    (folder / "arm.urdf").write_text(text)
    return read_robot(folder / "arm.urdf", Selection(**selection))


def test_a_quaternion_turns_the_frame():
    reading = read_robot(DATA / "quaternion.urdf")
    assert_allclose(reading.chain.pose([0.3, 0.5])[0], [[1.73167, 0.43099, 0.65494]], atol=1e-5)
    assert reading.warnings == ()


@pytest.mark.parametrize("pitch", [0.3, np.pi / 2, -np.pi / 2, np.pi / 2 - 1e-9])
def test_angles_keep_full_precision_at_any_pitch(pitch):
    rotation = Rotation.from_euler("xyz", [0.7, pitch, -2]).as_matrix()
    assert_allclose(from_rpy(to_rpy(rotation)), rotation, atol=1e-15)


def test_an_unknown_version_gets_a_warning(cli, tmp_path):
    (tmp_path / "new.urdf").write_text(planar().replace("<robot", '<robot version="2.0"'))
    status, _, errors = cli("inspect", "new.urdf")
    assert status == 0
    assert errors.startswith("warning: The URDF has version '2.0'")


def test_an_endless_rail_is_refused_until_it_has_a_range(cli):
    status, _, errors = cli("inspect", DATA / "long-rail.urdf")
    assert (status, "--joint-range j1=LOW,HIGH" in errors) == (2, True)
    _, output, _ = cli("inspect", DATA / "long-rail.urdf", "--json", "--joint-range", "j1=-1,1")
    assert json.loads(output)["task_rows"] == ["x", "y", "z"]


def test_neither_a_long_rail_nor_a_short_slide_makes_an_arm_planar(tmp_path):
    rail = read_robot(DATA / "long-rail.urdf", Selection(ranges={"j1": (-2000, 2000)})).chain
    scara = serial(joint(), joint(xyz="1 0 0"), joint("prismatic", "1 0 0", limits=(0, 0.01)))
    for chain in (rail, read_text(tmp_path, scara)):
        assert make_arm(chain).rows == ("x", "y", "z")
    flat = serial(
        joint("prismatic", axis="1 0 0", limits=(-2000, 2000)), joint(), joint("fixed", "1 0 0")
    )
    assert make_arm(read_text(tmp_path, flat)).rows == ("x", "y")


def test_a_joint_with_no_real_limits_is_continuous():
    reading = read_robot(DATA / "no-limit.urdf")
    assert reading.chain.continuous.tolist() == [True, False]
    assert "'j0'" in reading.notes[0]


def test_a_joint_of_very_many_turns_gets_a_warning_with_a_cure(tmp_path):
    text = planar(kind="revolute", limits=(-999999, 999999))
    assert "--joint-range j1=-inf,inf" in read(tmp_path, text).warnings[0]
    options = ArmOptions.parse({"joint_range": ["j1=-inf,inf"]}, "")
    assert open_arm_task(str(tmp_path / "arm.urdf"), options).arm.endless.all()


@pytest.mark.parametrize("limits", [(0, 0), (1, -1)])
def test_a_joint_that_cannot_move_can_be_locked_or_given_a_range(tmp_path, limits):
    text = planar(kind="revolute", limits=limits)
    with pytest.raises(InputError, match=r"--joint-range j1=LOW,HIGH.*--lock j1=VALUE"):
        read(tmp_path, text)
    assert read(tmp_path, text, ranges={"j1": (-1, 2)}).chain.upper[1] == 2
    locked = read(tmp_path, text, locks={"j1": 0.5}).chain
    assert_allclose(locked.pose([0])[0], [[1 + np.cos(0.5), np.sin(0.5), 0]])


def test_locking_equals_holding_still_for_slides_and_mimics_too(tmp_path):
    follower = '<mimic joint="j0" multiplier="2" offset="0.1"/>'
    text = serial(
        joint(axis="0.6 0 0.8", rpy="1 2 3"),
        joint("prismatic", "0 1 0", axis="0 3 4", rpy="0.2 0 1"),
        joint(xyz="1 0 0", axis="0 1 0", extra=follower),
        joint(xyz="0 0 1"),
        joint("fixed", "1 0 0"),
    )
    locked = read(tmp_path, text, locks={"j0": 0.4, "j1": -0.3}).chain
    for got, wanted in zip(
        locked.pose([1]), read(tmp_path, text).chain.pose([0.4, -0.3, 1]), strict=True
    ):
        assert_allclose(got, wanted, atol=1e-14)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--lock", "J1=0"], "Did you mean 'j1'"),
        (["--lock", "j1"], "NAME=VALUE"),
        (["--lock", "j1=nan"], "finite number"),
        (["--lock", "j0=0", "--lock", "j1=0"], "0 moving joints"),
        (["--joint-range", "j1=1"], "LOW,HIGH"),
        (["--joint-range", "j1=2,1"], "cannot move"),
        (["--joint-range", "j1=0,1", "--lock", "j1=0"], "give one"),
        (["--xacro-arg", "a=1"], "*.xacro"),
    ],
)
def test_a_bad_option_gives_one_line(cli, flags, message):
    status, _, errors = cli("inspect", DATA / "no-limit.urdf", *flags)
    assert (status, errors.count("\n"), message in errors) == (2, 1, True), errors


def test_the_chain_starts_below_a_floating_joint_and_the_run_says_so():
    task = open_arm_task(str(DATA / "floating-base.urdf"), ArmOptions())
    assert (task.arm.chain.base, task.arm.chain.joint_names) == ("l1", ("j1", "j2"))
    assert "below the floating joint 'j0'" in task.notes[-1]


@pytest.mark.parametrize(
    "leftover",
    [
        '<link name="l0"><visual><xacro:colour name="${red}"/></visual></link>',
        '<link name="l0"/><gazebo><xacro:include filename="$(find sensors)/a.xacro"/></gazebo>',
    ],
)
def test_xacro_that_cannot_change_the_kinematics_is_no_obstacle(tmp_path, leftover):
    text = planar().replace('<link name="l0"/>', leftover)
    assert read_text(tmp_path, text) == read_text(tmp_path, planar())


def hand(*fingers, grasp="centre"):
    parts = [(name, "prismatic", "l3") for name in fingers] + [(grasp, "fixed", "l3")]
    parts += [(f"{name}_tip", "fixed", name) for name in fingers]
    extra = "".join(
        f'<link name="{name}"/><joint name="to_{name}" type="{kind}"><parent link="{parent}"/>'
        f'<child link="{name}"/><limit lower="0" upper="0.04"/></joint>'
        for name, kind, parent in parts
    )
    return serial(joint(), joint(xyz="1 0 0"), joint(xyz="1 0 0"), extra=extra)


@pytest.mark.parametrize("fingers", [("left", "right"), ("finger",)])
def test_the_grasp_frame_comes_before_the_fingers_which_get_a_warning(tmp_path, fingers):
    with pytest.raises(InputError, match="Likeliest first: 'centre'"):
        read(tmp_path, hand(*fingers))
    assert read(tmp_path, hand(*fingers), tip="centre").warnings == ()
    [warning] = read(tmp_path, hand(*fingers), tip=f"{fingers[0]}_tip").warnings
    assert f"finger joint 'to_{fingers[0]}'" in warning


def test_legs_and_heads_are_no_fingers():
    for file, tip in (("solo12", "FL_FOOT"), ("pr2", "head_tilt_link"), ("panda", "panda_hand")):
        assert read_robot(shared_file(f"{file}.urdf"), Selection(tip=tip)).warnings == ()
    assert read_urdf(shared_file("panda.urdf"), tip="panda_leftfinger").prismatic[-1]


@pytest.mark.parametrize(("link", "unit"), [(0.4, None), (400, None), (400, "mm")])
def test_errors_are_in_millimetres_whatever_the_files_unit(tmp_path, link, unit):
    (tmp_path / "arm.urdf").write_text(planar(link))
    task = open_arm_task(str(tmp_path / "arm.urdf"), ArmOptions(length_unit=unit))
    assert task.unit_mm * task.arm.length_scale == pytest.approx(400)
    assert bool(task.remarks) == (link == 400 and unit is None)
