"""Xacro against Pinocchio, and MJCF against MuJoCo."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from robots.urdf_samples import planar, read_text, shared_file
from support import SHARED, TINY, needs_shared

import polebench
from polebench.errors import InputError
from polebench.robots import Selection, read_robot

mujoco = pytest.importorskip("mujoco")
xacrodoc = pytest.importorskip("xacrodoc")

XACRO = """<robot name="sample" xmlns:xacro="http://www.ros.org/wiki/xacro">
<xacro:arg name="link" default="1"/>
<xacro:include filename="parts/body.xacro"/>
</robot>"""

MJCF = """<!-- <robot> -- in degrees -->
<mujoco>
<asset><mesh name="absent" file="absent.stl"/></asset>
<default><joint range="-100 120"/></default>
<worldbody>
  <body name="base" pos="0.1 0 0.2" euler="10 90 30">{free}
    <geom name="shell" type="mesh" mesh="absent"/>
    <body name="upper" pos="0 0.2 0" xyaxes="0 1 0 0 0 1">
      <joint name="yaw" pos="0.1 0 0.3" ref="20" limited="false"/>
      <joint name="pitch" pos="0 0.1 0" axis="0 3 4"/>
      <frame pos="0.3 0 0" axisangle="1 1 0 40">
        <body pos="0.1 0 0">
          <joint name="slide" type="slide" axis="1 0 0" range="0 0.5" ref="0.1"/>
          <body name="hand" pos="0 0 0.2" zaxis="1 0 0">
            <joint name="wrist" pos="0 0.05 0" ref="-15" {wrist}/>
            <site name="tool" pos="0.1 0.2 0.3" quat="1 2 3 4"/>
          </body>
        </body>
      </frame>
    </body>
  </body>
</worldbody>
<sensor><framepos objtype="geom" objname="shell"/></sensor>
<equality>{equality}</equality>
</mujoco>"""


def write_mjcf(folder, free="", wrist="", equality=""):
    (folder / "arm.xml").write_text(MJCF.format(free=free, wrist=wrist, equality=equality))
    return folder / "arm.xml"


def write_xacro(folder):
    (folder / "parts").mkdir()
    (folder / "parts" / "body.xacro").write_text(planar(link="${2 * $(arg link)}"))
    (folder / "arm.urdf.xacro").write_text(XACRO)
    return folder / "arm.urdf.xacro"


def mujoco_site(file, site, qpos):
    """MuJoCo's own position, rotation and Jacobian, with each mesh replaced by a ball."""
    text = re.sub(r'<mesh [^>]*>| mesh="[^"]*"', "", file.read_text())
    text = text.replace('type="mesh"', 'type="sphere" size="0.1"')
    model = mujoco.MjModel.from_xml_string(
        text.replace("<worldbody>", '<compiler boundmass="1" boundinertia="1"/><worldbody>')
    )
    data, jacobian = mujoco.MjData(model), np.zeros((6, model.nv))
    data.qpos = qpos
    mujoco.mj_forward(model, data)
    mujoco.mj_jacSite(model, data, jacobian[:3], jacobian[3:], data.site(site).id)
    return data.site(site).xpos.copy(), data.site(site).xmat.reshape(3, 3).copy(), jacobian


def poses(chain):
    return np.random.default_rng(0).uniform(chain.lower, chain.upper, (5, len(chain.lower)))


def assert_kinematics(chain, q, expected):
    for found, wanted in zip((*chain.pose(q), chain.jacobian(q)), expected, strict=True):
        assert_allclose(found[0], wanted, rtol=0, atol=1e-12)


def test_anchors_references_frames_and_degrees_match_mujoco(tmp_path):
    file = write_mjcf(tmp_path)
    reading = read_robot(file)
    chain = reading.chain
    assert (chain.name, chain.tip, reading.warnings) == ("arm", "tool", ())
    assert chain.joint_names == ("yaw", "pitch", "slide", "wrist")
    assert_allclose(chain.upper, [np.pi, np.radians(120), 0.5, np.radians(120)])
    for q in poses(chain):
        assert_kinematics(chain, q, mujoco_site(file, "tool", q))


@needs_shared
@pytest.mark.parametrize("name", ["ur5e", "iiwa14"])
def test_real_mjcf_matches_mujoco(name):
    file = SHARED / "mjcf" / f"{name}.xml"
    chain = read_robot(file, Selection(tip="attachment_site")).chain
    for q in poses(chain):
        assert_kinematics(chain, q, mujoco_site(file, "attachment_site", q))


def test_a_linear_equality_is_a_mimic(tmp_path):
    file = write_mjcf(tmp_path, equality='<joint joint1="wrist" joint2="yaw" polycoef="0.1 2"/>')
    chain = read_robot(file).chain
    wrist = np.radians(-15) + 0.1 + 2 * (0.5 - np.radians(20))
    position, rotation, jacobian = mujoco_site(file, "tool", [0.5, 0.2, 0.3, wrist])
    coupled = jacobian @ [[1, 0, 0], [0, 1, 0], [0, 0, 1], [2, 0, 0]]
    assert_kinematics(chain, [0.5, 0.2, 0.3], (position, rotation, coupled))


def test_a_scene_finds_what_it_includes(tmp_path):
    file = write_mjcf(tmp_path, free="<freejoint/>")
    (tmp_path / "scene.mjcf").write_text('<mujoco><include file="arm.xml"/></mujoco>', "utf-16")
    scene = read_robot(tmp_path / "scene.mjcf")
    assert scene.chain.joints == read_robot(file).chain.joints
    assert (scene.chain.base, "floating" in scene.notes[0]) == ("base", True)


LINKAGE = """<mujoco><default><geom size="0.02"/></default><worldbody>
<body name="a"><joint name="j1"/><geom/><site name="on_a"/>
  <body pos="0 1 0"><joint name="j2"/><geom name="drum"/><site name="tip" pos="1 0 0"/>
    <body name="rod" pos="0 1 0"><joint name="j3"/><geom/><site name="on_rod"/></body>
    <body name="claw" pos="1 1 0"><joint name="j4"/><geom/><site name="on_claw"/></body>
</body></body>
<body name="c" pos="1 0 0"><joint name="j5"/><geom/><site name="on_c"/></body></worldbody>
<deformable><flex name="band" dim="1" body="a rod" vertex="0 0 0 0 0 0" element="0 1"/></deformable>
<tendon>
  <fixed name="belt"><joint joint="j2" coef="1"/><joint joint="j5" coef="-1"/></fixed>
  <spatial name="cable"><site site="on_a"/><geom geom="drum"/><site site="on_rod"/></spatial>
</tendon><equality>{}</equality></mujoco>"""


@pytest.mark.parametrize(
    ("equality", "tied"),
    [
        ('<connect body1="rod" body2="c" anchor="0 0 0"/>', "'j1', 'j2'"),
        ('<connect site1="tip" site2="on_c"/>', "'j1', 'j2'"),
        ('<weld site1="on_a" site2="on_rod"/>', "'j2'"),
        ('<weld body1="a"/>', "'j1'"),
        ('<tendon tendon1="belt"/>', "'j2'"),
        ('<tendon tendon1="cable"/>', "'j2'"),
        ('<flex flex="band"/>', "'j2'"),
        ('<joint joint1="j1"/>', "'j1'"),
        ('<joint joint1="j5" joint2="j1"/><joint joint1="j5" joint2="j2"/>', "'j1', 'j2'"),
        ('<joint joint1="j2" joint2="j5"/><weld body1="c"/>', "'j2'"),
        ('<joint joint1="j5" joint2="j1"/>', None),
        ('<connect site1="on_rod" site2="on_claw"/>', None),
        ('<tendon tendon1="belt" active="false"/>', None),
    ],
)
def test_a_constraint_on_the_chains_joints_gets_a_warning(tmp_path, monkeypatch, equality, tied):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes a log into the working directory.
    (tmp_path / "a.xml").write_text(LINKAGE.format(equality))
    mujoco.MjModel.from_xml_path(str(tmp_path / "a.xml"))  # The sample is valid MJCF.
    warnings = read_robot(tmp_path / "a.xml", Selection(tip="tip")).warnings
    expected = [f"An equality constraint ties down {tied}"] if tied else []
    assert [warning.partition(";")[0] for warning in warnings] == expected


def test_an_attached_model_reads_as_it_does_alone(tmp_path):
    alone = read_robot(write_mjcf(tmp_path)).chain
    (tmp_path / "cell.xml").write_text(
        '<mujoco><compiler angle="radian"/><asset><model name="arm" file="arm.xml"/></asset>'
        '<worldbody><body pos="0 0 0.5"><attach model="arm" body="base" prefix="r_"/></body>'
        "</worldbody></mujoco>"
    )
    chain = read_robot(tmp_path / "cell.xml", Selection(tip="r_tool")).chain
    for q in poses(alone):
        position, rotation = alone.pose(q)
        raised = position[0] + [0, 0, 0.5]
        assert_kinematics(chain, q, (raised, rotation[0], alone.jacobian(q)[0]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"wrist": 'type="ball" limited="false"'}, "'ball'.*--lock wrist=0"),
        ({"wrist": 'type="slide" limited="false"'}, "--joint-range wrist="),
        ({"wrist": 'axis="1 0"'}, "MuJoCo cannot read it.*axis.*line 15"),
        ({"equality": '<joint joint1="wrist" joint2="yaw" polycoef="0 1 1"/>'}, "polynomial"),
        ({"equality": '<tendon tendon1="absent"/>'}, "tendon 'absent', which does not exist"),
    ],
)
def test_bad_mjcf_gives_one_line(tmp_path, change, message):
    with pytest.raises(InputError, match=rf"\A.*arm\.xml: .*{message}.*\Z"):
        read_robot(write_mjcf(tmp_path, **change))


def test_xacro_takes_arguments_and_includes_files_beside_it(tmp_path):
    reading = read_robot(write_xacro(tmp_path), xacro_arguments={"link": "0.25", "lnk": "3"})
    assert reading.chain == read_text(tmp_path, planar(link=0.5))
    assert reading.warnings == ("The file never uses the xacro argument 'lnk'.",)


@pytest.mark.parametrize("text", ["${name}", "$(arg name)"])
def test_xacros_escape_leaves_its_text(tmp_path, text):
    file = write_xacro(tmp_path)
    file.write_text(XACRO.replace("sample", f"${text}"))
    assert read_robot(file).chain.name == text


@pytest.mark.parametrize(
    ("include", "message"),
    [("parts/absent.xacro", r"absent.*\(link\) with --xacro-arg"), ("$(find no)/a", "ROS_PACKAGE")],
)
def test_bad_xacro_gives_one_line(tmp_path, include, message):
    file = write_xacro(tmp_path)
    file.write_text(XACRO.replace("parts/body.xacro", include))
    with pytest.raises(InputError, match=rf"\A.*arm\.urdf\.xacro: .*{message}.*\Z"):
        read_robot(file)


def test_a_file_of_macros_is_no_robot():
    with pytest.raises(InputError, match="only defines macros"):
        read_robot(shared_file("iiwa14_macro.xacro"))


@needs_shared
def test_real_xacro_matches_pinocchio():
    pinocchio = pytest.importorskip("pinocchio")
    file = SHARED / "xacro" / "ur_description" / "urdf" / "ur.urdf.xacro"
    arguments = {"ur_type": "ur5e", "name": "ur"}
    chain = read_robot(file, Selection(tip="tool0"), arguments).chain
    document = xacrodoc.XacroDoc.from_file(file, subargs=arguments, resolve_packages=False)
    model = pinocchio.buildModelFromXML(document.to_urdf_string())
    data, tip = model.createData(), model.getFrameId("tool0")
    for q in poses(chain):
        jacobian = pinocchio.computeFrameJacobian(
            model, data, q, tip, pinocchio.LOCAL_WORLD_ALIGNED
        )
        pinocchio.framesForwardKinematics(model, data, q)
        assert_kinematics(chain, q, (data.oMf[tip].translation, data.oMf[tip].rotation, jacobian))


def test_a_run_folder_is_read_without_its_file_or_the_extra(tmp_path, in_process):
    file, out = write_xacro(tmp_path), tmp_path / "run"
    polebench.run(file, xacro_arg={"link": 0.25}, methods="dls", out=out, **TINY)
    file.unlink()
    code = (
        "import json, sys, polebench; "
        "print(json.dumps([polebench.verify(sys.argv[1]).ok, list(sys.modules)]))"
    )
    ok, loaded = json.loads(subprocess.check_output([sys.executable, "-c", code, out]))
    assert ok
    assert not {"xacro", "xacrodoc", "mujoco", "torch"} & set(loaded)
