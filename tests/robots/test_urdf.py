"""Reading URDFs: mimics, trees, encodings, and a one-line error for everything else."""

import random
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from robots.urdf_samples import (
    differenced_jacobian,
    joint,
    planar,
    read_text,
    read_urdf,
    serial,
    shared_file,
)

from polebench.errors import InputError
from polebench.limits import CHAIN_JOINTS, URDF_BYTES, XML_DEPTH
from polebench.robots import make_arm


def mimic(leader, multiplier=1, offset=0):
    return f'<mimic joint="{leader}" multiplier="{multiplier}" offset="{offset}"/>'


def branch(name, parent, child, kind="revolute", body='<limit lower="0" upper="1"/>'):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{body}</joint>'


def test_a_mimic_adds_no_coordinate(tmp_path):
    chain, q = read_text(tmp_path, planar(extra=mimic("j0", 2, 0.1))), np.array([[0.3]])
    assert chain.joint_names == ("j0",)
    assert_allclose(chain.pose(q)[0][0], [np.cos(0.3) + np.cos(1), np.sin(0.3) + np.sin(1), 0])
    assert_allclose(chain.jacobian(q), differenced_jacobian(chain, q), atol=1e-8)


def test_mimics_of_mimics_compose_and_leaders_keep_their_place(tmp_path):
    def arm(first="", second=""):
        joints = joint(extra=first), joint(xyz="1 0 0", extra=second), joint(xyz="1 0 0")
        return read_text(tmp_path, serial(*joints, joint(xyz="1 0 0"), joint("fixed", "1 0 0")))

    chain = arm(mimic("j1", 2, 0.1), mimic("j3", -3, 0.2))
    assert chain.joint_names == ("j2", "j3")
    second = -3 * 0.5 + 0.2
    assert_allclose(chain.pose([0.4, 0.5])[0], arm().pose([2 * second + 0.1, second, 0.4, 0.5])[0])


def test_a_leader_off_the_chain_becomes_a_coordinate(tmp_path):
    text = serial(
        joint(),
        joint("prismatic", axis="1 0 0", limits=None, extra=mimic("motor", 2)),
        extra='<link name="rotor"/>' + branch("motor", "l0", "rotor"),
    )
    chain = read_text(tmp_path, text, tip="l2")
    assert (chain.joint_names, chain.upper.tolist()) == (("j0", "motor"), [3, 1])
    assert_allclose(chain.pose([0, 0.25])[0], [[0.5, 0, 0]])


@pytest.mark.parametrize(
    "limit", ["", '<limit effort="1" velocity="1"/>', '<limit lower="0" upper="0.1"/>']
)
def test_a_continuous_joint_spans_a_full_turn(tmp_path, limit):
    chain = read_text(tmp_path, planar(limits=None, extra=limit))
    assert (chain.lower[1], chain.upper[1], chain.continuous[1]) == (-np.pi, np.pi, True)


def test_the_default_axis_is_x(tmp_path):
    chain = read_text(tmp_path, serial(("continuous", "")))
    assert_allclose(chain.jacobian([0.0])[0, :, 0], [0, 0, 0, 1, 0, 0], atol=1e-15)


def test_base_and_tip_choose_part_of_a_chain(tmp_path):
    assert read_text(tmp_path, planar(), base="l1").joint_names == ("j1",)
    assert read_text(tmp_path, planar(), tip="l1").joint_names == ("j0",)
    with pytest.raises(InputError, match="'l1' is not below the base 'l2'"):
        read_text(tmp_path, planar(), base="l2", tip="l1")
    with pytest.raises(InputError, match="Did you mean 'l3'"):
        read_text(tmp_path, planar(), tip="L3")


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("ur5", "'(tool0|ee_link)', '(tool0|ee_link)'"),
        ("panda", "'panda_hand_tcp'"),
        ("pr2", "'[lr]_gripper_tool_frame'"),
    ],
)
def test_likely_tips_are_listed_first(name, first):
    with pytest.raises(InputError, match=f"--tip. Likeliest first: {first}"):
        read_urdf(shared_file(f"{name}.urdf"))


DECLARED = '<?xml version="1.0" encoding="UTF-8"?>\n<!-- 90° ${a} xacro -->\n' + planar()
SAVED_AS = {
    **{name: DECLARED.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
    "crlf": DECLARED.replace("\n", "\r\n"),
    "blank lines": "\n \n" + DECLARED,
    "spaced numbers": DECLARED.replace('"1.0 0 0"', '" +1e0\t0.\n 0 "'),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_other_ways_of_saving_read_the_same(tmp_path, form):
    assert read_text(tmp_path, SAVED_AS[form]) == read_text(tmp_path, planar())


LOOP = '<link name="a"/><link name="b"/>' + branch("ab", "a", "b") + branch("ba", "b", "a")
REFUSED = {
    "line 3: joint 'j1' has limits 0 to 0": planar(kind="revolute", limits=(0, 0)),
    "line 5: joint 'j1' has limits 0 to 0": "\n\n" + planar(kind="revolute", limits=None),
    "'j1' has limits 1 to -1": planar(kind="prismatic", limits=(1, -1)),
    "'j1' has limits -inf to 1": planar(kind="revolute", limits=("-inf", 1)),
    "'j1' has type 'floating'": planar(kind="floating"),
    "'j1' has type 'planar'": planar(kind="planar"),
    "'j1' has xyz (nan": planar(xyz="nan 0 0"),
    "with a point for decimals": planar(xyz="0,5 0 0"),
    "xyz='1_0 0 0'": planar(xyz="1_0 0 0"),
    "xyz='١ 0 0'": planar(xyz="١ 0 0"),
    "<origin quat='0 0 1 0'>": planar().replace('rpy="0 0 0"', 'quat="0 0 1 0"'),
    "both rpy and quat_xyzw": planar().replace("rpy=", 'quat_xyzw="0 0 1 0" rpy='),
    "give a unit quaternion": planar().replace('rpy="0 0 0"', 'quat_xyzw="0 0 0 0"'),
    "line 3: this is xacro": planar(extra="<xacro:insert_block name='origin'/>"),
    "give 3 numbers": planar(xyz="1 0"),
    "'j1' has a zero axis": planar(axis="0 0 0"),
    "several <origin>": planar(extra="<origin/>"),
    "mimics 'nobody'": planar(extra=mimic("nobody")),
    "mimics 'j2'": planar(extra=mimic("j2")),
    "form a cycle": serial(joint(extra=mimic("j1")), joint(extra=mimic("j0"))),
    "child of both 'j1' and 'back'": serial(joint(), joint(), extra=branch("back", "l0", "l2")),
    "loop of links": serial(joint(), extra=LOOP),
    "link 'l0' is already on line 3": serial(joint(), extra='<link name="l0"/>'),
    "joint 'j0' is already on line 2": serial(joint(), extra=branch("j0", "l0", "l1")),
    "'ghost', which is no <link>": serial(joint(), extra=branch("j", "l1", "ghost")),
    "has 0 moving joints": serial(joint("fixed")),
    f"has {CHAIN_JOINTS + 1} moving joints": serial(*[joint()] * (CHAIN_JOINTS + 1)),
    "this is xacro": planar(xyz="${length} 0 0"),
    "the root is <sdf>": "<sdf/>",
    "has no <joint>": "<robot/>",
    "not well-formed": planar()[:200],
    "no element found": "",
    f"nest over {XML_DEPTH} deep": "<a>" * (XML_DEPTH + 1),
    "entity": '<!DOCTYPE robot [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]>' + planar(),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_file_gives_one_line_with_its_name_and_the_cause(tmp_path, message):
    with pytest.raises(InputError, match=rf"\A.*arm\.urdf: .*{re.escape(message)}.*\Z"):
        read_text(tmp_path, REFUSED[message])


def test_an_oversized_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="past the limit"):
        read_text(tmp_path, b" " * (URDF_BYTES + 1))


def test_a_damaged_file_gives_a_usable_chain_or_an_input_error(tmp_path):
    text = serial(joint(), joint(extra=mimic("j0")), joint("prismatic"), joint("fixed", "1 0 0"))
    tokens = re.findall(r'[^"<>]+|.', text)
    values = [i for i, token in enumerate(tokens) if tokens[i - 1].endswith('"') and token != '"']
    junk = ["", "nan", "1e999", "1e-320 0 0", "1e9", "1e9 0 0", "&#10;", "\0", "é", "<", *tokens]
    rng, read = random.Random(0), 0
    for _ in range(600):
        damaged = tokens.copy()
        for index in rng.sample(values, rng.randint(1, 2)):
            damaged[index] = rng.choice(junk[: rng.choice([10, None])])
        try:
            arm = make_arm(read_text(tmp_path, "".join(damaged)))
        except InputError as error:
            assert "\n" not in str(error)
        else:
            assert np.isfinite(arm.jacobian(arm.upper)).all()
            read += 1
    assert 0 < read < 600
