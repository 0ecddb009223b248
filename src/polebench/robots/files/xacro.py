"""Xacro: telling it from plain URDF, and expanding it, which evaluates the file's expressions."""

from collections.abc import Mapping
from pathlib import Path

from polebench.errors import InputError, abridged, import_extra
from polebench.robots.files.xml_tree import Element, parse_xml


def first_macro(robot: Element) -> Element | None:
    """Return the first xacro tag or expression that could change the kinematics, if any.

    Expanded files still mention xacro in comments and namespaces, and some keep a stray tag inside
    a link or a `<gazebo>`.
    """
    in_joints = [element for joint in robot.find_all("joint") for element in joint.walk()]
    on_top = [element for group in robot.children.values() for element in group]
    found = [element for element in on_top + in_joints if element.tag.startswith("xacro:")]
    found += [
        element
        for element in in_joints
        if any("${" in value or "$(" in value for value in element.attributes.values())
    ]
    return min(found, key=lambda element: element.line, default=None)


def expand_xacro(text: str, file: Path, arguments: Mapping[str, str]) -> tuple[Element, list[str]]:
    """Expand a xacro file. Return the URDF's root element and the arguments that were unused."""
    xacrodoc = import_extra("xacrodoc", "robots", "reading xacro")
    xacro = import_extra("xacro", "robots", "reading xacro")
    # xacrodoc finds packages without ROS. Both libraries keep state from one file to the next.
    xacrodoc.packages.reset()
    xacrodoc.packages.walk_up_from(file)
    xacro.init_stacks(str(file.resolve()))
    watched = _WatchedArguments(arguments)
    try:
        # One pass, as in the xacro command. xacrodoc's repeated passes would undo `$${` escapes.
        document = xacro.parse(text.lstrip())
        xacro.process_doc(document, mappings=watched)
    except Exception as error:  # The file's own expressions can raise anything.
        raise InputError(_failure(error, parse_xml(text))) from error
    robot = parse_xml(document.toprettyxml())
    if not robot.find_all("joint"):
        raise InputError(
            "it expands to no <joint>; if it only defines macros, name the file that calls them"
        )
    return robot, [name for name in arguments if name not in watched.used]


class _WatchedArguments(dict[str, str]):
    """A dict of xacro arguments that records which were read, as xacro ignores misspelt ones."""

    def __init__(self, arguments: Mapping[str, str]) -> None:
        super().__init__(arguments)
        self.used: set[str] = set()

    def __getitem__(self, name: str) -> str:
        self.used.add(name)
        return super().__getitem__(name)


def _failure(error: Exception, robot: Element) -> str:
    cause = " ".join(str(error).split())[:400] or type(error).__name__
    if "Package not found" in cause:
        cure = "put the package's folder, with its package.xml, on ROS_PACKAGE_PATH"
    elif declared := [each.attributes.get("name", "") for each in robot.find_all("xacro:arg")]:
        names = abridged(declared, 8)
        cure = f"correct it, or set its arguments ({names}) with --xacro-arg NAME=VALUE"
    else:
        cure = "correct it, or give what it needs with --xacro-arg NAME=VALUE"
    return f"xacro cannot expand it ({cause}); {cure}"
