"""Read one serial chain from a URDF. Only the kinematics are read, so meshes need not exist."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from polebench.errors import InputError
from polebench.limits import CHAIN_JOINTS, URDF_BYTES, read_limited
from polebench.robots.chain import Chain, check_joint_count
from polebench.robots.joints import Coordinate, Joint
from polebench.robots.link_tree import LinkTree
from polebench.robots.xml_tree import Element, parse_xml

_Drive = tuple[str, float, float]
"""(leader, a, b): a joint's value is a·leader + b, and the leader is no mimic itself."""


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
        moving = [name for name in route if _kind(tree.joints[name]) != "fixed"]
        check_joint_count(len(moving), base, tip)
        drives = {name: _drive(name, tree.joints) for name in moving}
        leaders = _leaders(drives)
        joints = tuple(_joint(tree.joints[name], drives.get(name), leaders) for name in route)
        coordinates = tuple(_coordinate(tree.joints[leader]) for leader in leaders)
        title = " ".join(robot.attributes.get("name", "").split()) or file.stem
        return Chain(title, base, tip, joints, coordinates)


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


def _drive(name: str, joints: dict[str, Element]) -> _Drive:
    """Follow a joint's mimics to the independent joint that moves it."""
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


def _leaders(drives: dict[str, _Drive]) -> list[str]:
    """The independent joints, base to tip."""
    placed = (lead for name, (lead, _, _) in drives.items() if lead == name or lead not in drives)
    return list(dict.fromkeys(placed))


def _joint(element: Element, drive: _Drive | None, leaders: list[str]) -> Joint:
    name, kind = element.attributes["name"], _kind(element)
    with _errors_at(f"line {element.line}"):
        xyz, rpy = (_numbers(element, "origin", key, "0 0 0") for key in ("xyz", "rpy"))
        if drive is None:
            return Joint(name, kind, xyz, rpy)
        leader, multiplier, offset = drive
        axis = _numbers(element, "axis", "xyz", "1 0 0")
        return Joint(name, kind, xyz, rpy, axis, leaders.index(leader), multiplier, offset)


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
