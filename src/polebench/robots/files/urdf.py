"""The kinematics in a URDF. Nothing else is read, so meshes need not exist."""

import math
import re
from functools import partial
from typing import Any

from polebench.errors import InputError
from polebench.robots.files.description import Description, Edge, JointGeometry, LinkTree, Mimic
from polebench.robots.files.xml_tree import Element
from polebench.robots.joints import MOVING_KINDS, Vector
from polebench.robots.rotations import from_quaternion, to_rpy

_VERSIONS = ("1.0", "1.1")
_FRAME_ATTRIBUTES = {"origin": ("xyz", "rpy", "quat_xyzw"), "axis": ("xyz",)}
_NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf(inity)?|nan)", re.ASCII | re.I)
"""A number in a URDF. Python's `float` accepts more, such as `1_0` for ten."""


def describe_urdf(robot: Element, default_name: str) -> Description:
    """Describe the robot under this root element. Only direct children count as its joints."""
    if robot.tag != "robot":
        raise InputError(
            f"line {robot.line}: the root is <{robot.tag}>, not <robot>; give a URDF or MJCF"
        )
    links, joints = _by_name(robot, "link"), _by_name(robot, "joint")
    if not joints:
        raise InputError(f"line {robot.line}: <robot> has no <joint>; give a complete URDF")
    warnings = []
    if (version := robot.attributes.get("version", "1.0").strip()) not in _VERSIONS:
        warnings.append(
            f"The URDF has version {version!r:.20}, and polebench knows {' and '.join(_VERSIONS)}; "
            "check a pose with `polebench inspect --at`."
        )
    return Description(
        name=" ".join(robot.attributes.get("name", "").split()) or default_name,
        tree=LinkTree(links, (_edge(joint, links) for joint in joints.values())),
        read_joint=lambda name: _geometry(joints[name]),
        warnings=lambda _: warnings,
    )


def _by_name(robot: Element, tag: str) -> dict[str, Element]:
    named: dict[str, Element] = {}
    for element in robot.find_all(tag):
        name = element.attributes.get("name", "")
        if not name or not name.isprintable():
            raise InputError(f"line {element.line}: a <{tag}> has no printable name; give it one")
        if name in named:
            raise InputError(
                f"line {element.line}: {tag} {name!r} is already on line {named[name].line}; "
                "rename or remove one"
            )
        named[name] = element
    return named


def _edge(joint: Element, links: dict[str, Element]) -> Edge:
    name, place = joint.attributes["name"], f"line {joint.line}"

    def end(role: str) -> str:
        ends = [end.attributes.get("link") for end in joint.find_all(role)]
        if len(ends) != 1 or ends[0] is None:
            raise InputError(f'{place}: joint {name!r} needs exactly one <{role} link="…"/>')
        if ends[0] not in links:
            raise InputError(
                f"{place}: joint {name!r} has {role} {ends[0]!r}, which is no <link>; "
                "declare it or correct it"
            )
        return ends[0]

    return Edge(name, joint.attributes.get("type", ""), end("parent"), end("child"), place)


def _geometry(joint: Element) -> JointGeometry:
    """Read only the fields that the joint's type uses. Exporters leave nonsense in the rest."""
    numbers, kind = partial(_numbers, joint), joint.attributes.get("type")
    _refuse_unknown_attributes(joint, "origin")
    xyz, rpy = numbers("origin", "xyz", "0 0 0"), _orientation(joint)
    if kind not in MOVING_KINDS:
        return JointGeometry(xyz, rpy)
    _refuse_unknown_attributes(joint, "axis")
    axis = numbers("axis", "xyz", "1 0 0")
    if joint.find_all("mimic"):
        leader = _attributes(joint, "mimic").get("joint", "")
        coupling = numbers("mimic", "multiplier", "1") + numbers("mimic", "offset", "0")
        return JointGeometry(xyz, rpy, axis, mimic=Mimic(leader, *coupling))
    if kind == "continuous":
        return JointGeometry(xyz, rpy, axis)
    limits = numbers("limit", "lower", "0") + numbers("limit", "upper", "0")
    return JointGeometry(xyz, rpy, axis, limits)


def _orientation(joint: Element) -> Vector:
    """The origin's roll, pitch and yaw, which URDF 1.1 may give as a quaternion."""
    given, name = _attributes(joint, "origin"), joint.attributes["name"]
    if "quat_xyzw" not in given:
        return _numbers(joint, "origin", "rpy", "0 0 0")
    if "rpy" in given:
        raise InputError(f"joint {name!r} has both rpy and quat_xyzw in its <origin>; keep one")
    quaternion = _numbers(joint, "origin", "quat_xyzw", "0 0 0 1")
    if not 0 < math.hypot(*quaternion) < math.inf:
        raise InputError(f"joint {name!r} has quat_xyzw {quaternion}; give a unit quaternion")
    return to_rpy(from_quaternion(quaternion))


def _refuse_unknown_attributes(joint: Element, tag: str) -> None:
    """Refuse an unknown attribute with a nonzero value, as it may be meant to move the frame."""
    known = _FRAME_ATTRIBUTES[tag]
    for key, value in _attributes(joint, tag).items():
        if key not in known and not key.startswith("xmlns") and re.search("[1-9]", value):
            raise InputError(
                f"joint {joint.attributes['name']!r} has <{tag} {key}={value!r:.60}>, which is "
                f"not URDF; say it with {' or '.join(known)}, or remove it"
            )


def _attributes(joint: Element, tag: str) -> dict[str, str]:
    children = joint.find_all(tag)
    if len(children) > 1:
        raise InputError(f"joint {joint.attributes['name']!r} has several <{tag}>; keep one")
    return children[0].attributes if children else {}


def _numbers(joint: Element, tag: str, key: str, default: str) -> Any:
    """An attribute as a tuple of as many floats as its default has."""
    text, count = _attributes(joint, tag).get(key, default), len(default.split())
    words = text.split()
    if len(words) == count and all(map(_NUMBER.fullmatch, words)):
        return tuple(map(float, words))
    raise InputError(
        f"joint {joint.attributes['name']!r} has <{tag} {key}={text!r:.60}>; give "
        + ("one number" if count == 1 else f"{count} numbers between spaces")
        + ", with a point for decimals"
    )
