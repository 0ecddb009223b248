"""Read one serial chain from a URDF. Only the kinematics are read, so meshes need not exist."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from polebench.errors import InputError
from polebench.limits import CHAIN_JOINTS, URDF_BYTES, read_limited
from polebench.robots.chain import Chain
from polebench.robots.joints import Coordinate, Joint
from polebench.robots.link_tree import LinkTree
from polebench.robots.xml_tree import Element, parse_xml


def read_urdf(path: str | PathLike[str], base: str | None = None, tip: str | None = None) -> Chain:
    """The chain from `base` (by default the root link) to `tip` (by default the only leaf).

    A mimic joint moves with its leader, within the leader's limits. A leader off the chain is
    still one of the chain's coordinates, in the place of its first follower.
    """
    file = Path(path)
    data = read_limited(file, URDF_BYTES)
    with _errors_at(str(file)):
        robot = parse_xml(data)
        _require_urdf(robot)
        tree = LinkTree(robot)
        base, tip, route = tree.route(base, tip)
        moving = (name for name in route if _kind(tree.joints[name]) != "fixed")
        drives = {name: _drive(name, tree.joints) for name in moving}
        in_order = (
            lead for name, (lead, *_) in drives.items() if lead == name or lead not in drives
        )
        index = {leader: i for i, leader in enumerate(dict.fromkeys(in_order))}
        joints = []
        for name in route:
            leader, multiplier, offset = drives.get(name, ("", 1.0, 0.0))
            joints.append(_joint(tree.joints[name], index.get(leader, 0), multiplier, offset))
        coordinates = tuple(_coordinate(tree.joints[leader]) for leader in index)
        title = " ".join(robot.attributes.get("name", "").split()) or file.stem
        return Chain(title, base, tip, tuple(joints), coordinates)


def _require_urdf(robot: Element) -> None:
    """Refuse other XML. Expanded files still mention xacro, in comments and namespaces."""
    unexpanded = [element for element in robot.walk() if element.tag.startswith("xacro:")] or [
        element
        for joint in robot.find_all("joint")
        for element in joint.walk()
        if any("${" in value or "$(" in value for value in element.attributes.values())
    ]
    if unexpanded:
        raise InputError(
            f"line {unexpanded[0].line}: this is xacro, not URDF; "
            "expand it first with `xacro FILE > robot.urdf`"
        )
    if robot.tag != "robot":
        raise InputError(f"line {robot.line}: the root is <{robot.tag}>, not <robot>; give a URDF")


def _drive(name: str, joints: dict[str, Element]) -> tuple[str, float, float]:
    """(leader, a, b): the joint's value is a·leader + b, through any number of mimics."""
    leader, multiplier, offset = name, 1.0, 0.0
    for _ in range(CHAIN_JOINTS):
        follower = joints[leader]
        if not follower.find_all("mimic"):
            return leader, multiplier, offset
        with _errors_at(f"line {follower.line}"):
            offset += multiplier * _numbers(follower, "mimic", "offset", "0")[0]
            multiplier *= _numbers(follower, "mimic", "multiplier", "1")[0]
            leader = _attribute(follower, "mimic", "joint", "")
            if leader not in joints or _kind(joints[leader]) == "fixed":
                raise InputError(
                    f"joint {follower.attributes['name']!r} mimics {leader!r}, which is not a "
                    "moving joint; name one, or remove the <mimic>"
                )
    raise InputError(
        f"line {joints[name].line}: the leaders of mimic joint {name!r} form a cycle, or are over "
        f"{CHAIN_JOINTS} deep; remove the <mimic> of one"
    )


def _joint(element: Element, coordinate: int, multiplier: float, offset: float) -> Joint:
    with _errors_at(f"line {element.line}"):
        kind = _kind(element)
        xyz, rpy = (_numbers(element, "origin", key, "0 0 0") for key in ("xyz", "rpy"))
        if kind == "fixed":
            return Joint(element.attributes["name"], kind, xyz, rpy)
        axis = _numbers(element, "axis", "xyz", "1 0 0")
        name = element.attributes["name"]
        return Joint(name, kind, xyz, rpy, axis, coordinate, multiplier, offset)


def _coordinate(element: Element) -> Coordinate:
    name, kind = element.attributes["name"], _kind(element)
    if kind == "continuous":
        return Coordinate(name)
    with _errors_at(f"line {element.line}"):
        (lower,), (upper,) = (_numbers(element, "limit", key, "0") for key in ("lower", "upper"))
        return Coordinate(name, kind, lower, upper)


def _kind(joint: Element) -> str:
    return joint.attributes.get("type", "")


def _attribute(joint: Element, tag: str, key: str, default: str) -> str:
    children = joint.find_all(tag)
    if len(children) > 1:
        raise InputError(f"joint {joint.attributes['name']!r} has several <{tag}>; keep one")
    return children[0].attributes.get(key, default) if children else default


def _numbers(joint: Element, tag: str, key: str, default: str) -> Any:
    """An attribute as a tuple of as many floats as its default has."""
    text, count = _attribute(joint, tag, key, default), len(default.split())
    with suppress(ValueError):
        if len(numbers := tuple(map(float, text.split()))) == count:
            return numbers
    raise InputError(
        f"joint {joint.attributes['name']!r} has <{tag} {key}={text!r:.60}>; give "
        + ("one number" if count == 1 else f"{count} numbers between spaces")
        + ", with a point for decimals"
    )


@contextmanager
def _errors_at(place: str) -> Iterator[None]:
    """Put the place in front of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
