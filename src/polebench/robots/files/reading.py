"""Read one serial chain from a robot file: URDF, xacro or MJCF."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

from polebench.errors import InputError, errors_at
from polebench.limits import URDF_BYTES, read_limited
from polebench.robots.files.assembly import Assembly, Reading, Selection
from polebench.robots.files.mjcf import describe_mjcf
from polebench.robots.files.urdf import describe_urdf
from polebench.robots.files.xacro import expand_xacro, first_macro
from polebench.robots.files.xml_tree import parse_xml, root_tag
from polebench.text import decode_text


def read_robot(
    path: str | PathLike[str],
    selection: Selection | None = None,
    xacro_arguments: Mapping[str, str] | None = None,
) -> Reading:
    """The selected chain of the robot in a file, with notes on how it was read.

    Expanding xacro evaluates the expressions in it, so only a file named `*.xacro` is expanded.
    """
    file, selection = Path(path), selection or Selection()
    text = decode_text(read_limited(file, URDF_BYTES), str(file))
    is_xacro = file.suffix.lower() == ".xacro"
    with errors_at(str(file)):
        if xacro_arguments and not is_xacro:
            raise InputError("--xacro-arg is for files named *.xacro; leave it out")
        if not is_xacro and root_tag(text) == "mujoco":
            reading = Assembly(describe_mjcf(text, file), selection).reading()
            return replace(reading, chain=reading.chain.condensed())
        robot = parse_xml(text)
        macro = first_macro(robot)
        if macro and not is_xacro:
            raise InputError(
                f"line {macro.line}: this is xacro, not URDF; "
                f"to have it expanded, name it {file.name}.xacro"
            )
        if not macro and not xacro_arguments:
            return Assembly(describe_urdf(robot, file.stem), selection).reading()
        robot, unused = expand_xacro(text, file, xacro_arguments or {})
        with errors_at("once expanded"):
            reading = Assembly(describe_urdf(robot, file.stem), selection).reading()
    ignored = [f"The file never uses the xacro argument {name!r}." for name in unused]
    return replace(reading, warnings=(*ignored, *reading.warnings))
