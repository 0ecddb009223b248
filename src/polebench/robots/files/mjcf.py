"""The kinematics in an MJCF file, as MuJoCo compiles them. Meshes need not exist.

Bodies and sites are the links. A body may have several joints, and each may turn about a point
other than the body's origin, so those anchors are links too.
"""

import contextlib
import math
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from polebench.errors import InputError, import_extra
from polebench.robots.arrays import Floats
from polebench.robots.files.description import Description, Edge, JointGeometry, LinkTree, Mimic
from polebench.robots.joints import as_vector
from polebench.robots.rotations import from_quaternion, to_rpy

_KINDS = ("floating", "ball", "prismatic", "revolute")
"""In the order of MuJoCo's joint types."""
_NOT_KINEMATICS = (
    *("sensors", "actuators", "tendons", "pairs", "excludes", "keys", "tuples", "flexes"),
    *("skins", "geoms", "meshes", "hfields", "materials", "textures"),
)


def describe_mjcf(text: str, file: Path) -> Description:
    """The robot in the text of `file`, whose includes are relative to that file."""
    mujoco = import_extra("mujoco", "robots", "reading MJCF")
    try:
        with contextlib.chdir(file.parent), _quiet(mujoco):
            spec = mujoco.MjSpec.from_string(text.lstrip())
            closures = _strip(mujoco, spec)
            model = spec.compile()
    except (ValueError, mujoco.FatalError) as error:
        cause = " ".join(str(error).split())[:400]
        raise InputError(f"MuJoCo cannot read it ({cause}); correct it there") from error
    robot = _Robot(model)

    def doubts(links: list[str]) -> list[str]:
        found = [
            f"{end!r} names a body and a site. This is the body; the site is 'site:{end}'."
            for end in (links[0], links[-1])
            if f"site:{end}" in robot.links
        ]
        on_chain = {*links, *(edge.name for edge in robot.edges if edge.child in links)}
        if tied := sorted(closures & on_chain):
            found.append(
                f"An equality constraint ties down {', '.join(map(repr, tied))}; "
                "it is left out, and the chain is taken to be open."
            )
        return found

    name = " ".join(spec.modelname.split())
    if name in ("", mujoco.MjSpec().modelname):
        name = file.stem
    return Description(name, LinkTree(robot.links, robot.edges), robot.read_joint, doubts)


@contextlib.contextmanager
def _quiet(mujoco: ModuleType) -> Iterator[None]:
    """Drop MuJoCo's warnings, which are about dynamics and would leave a log beside the file."""
    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda _: None)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        mujoco.set_mju_user_warning(handler)


def _strip(mujoco: ModuleType, spec: Any) -> set[str]:
    """Delete all that needs other files. Return what the constraints that are lost tied down."""
    closures = set()
    for equality in list(spec.equalities):
        if equality.active and equality.type == mujoco.mjtEq.mjEQ_JOINT and equality.name2:
            continue
        if equality.active:
            closures |= {equality.name1, equality.name2}
        spec.delete(equality)
    for group in _NOT_KINEMATICS:
        for element in list(getattr(spec, group)):
            spec.delete(element)
    for site in spec.sites:
        site.material = ""
    for light in spec.lights:
        light.texture = ""
    # Bodies have lost the mass of their geoms, and fusing would lose their names.
    spec.compiler.boundmass = spec.compiler.boundinertia = 1.0
    spec.compiler.balanceinertia = True
    spec.compiler.fusestatic = False
    return closures - {"", "world"}


class _Robot:
    """The links and joints of a compiled model."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.bodies = [model.body(index).name or f"body#{index}" for index in range(model.nbody)]
        self.joints = [model.joint(index).name or f"joint#{index}" for index in range(model.njnt)]
        self.links = [self.bodies[0]]
        self.edges: list[Edge] = []
        self._geometry: dict[str, JointGeometry] = {}
        for index in range(1, model.nbody):
            self._add_body(index)
        for site in map(model.site, range(model.nsite)):
            if site.name:
                link = f"site:{site.name}" if site.name in self.bodies else site.name
                frame = JointGeometry(as_vector(site.pos), to_rpy(_rotation(site)))
                self._add(f"{link} (site)", "fixed", self.bodies[site.bodyid[0]], link, frame)

    def read_joint(self, name: str) -> JointGeometry:
        """A joint's numbers, with the equality constraint that drives it as a mimic."""
        model, geometry = self.model, self._geometry[name]
        for index in range(model.neq):
            if self.joints[model.eq_obj1id[index]] != name:
                continue
            leader = self.joints[model.eq_obj2id[index]]
            constant, slope, *higher = model.eq_data[index, :5].tolist()
            if any(higher):
                raise InputError(
                    f"joint {name!r} follows {leader!r} by a polynomial, and only a linear "
                    "coupling is read; choose a --tip above it"
                )
            offset = geometry.rest + constant - slope * self._geometry[leader].rest
            return replace(geometry, mimic=Mimic(leader, slope, offset))
        return geometry

    def _add_body(self, index: int) -> None:
        body, name = self.model.body(index), self.bodies[index]
        parent = self.bodies[body.parentid[0]]
        # Where the body's frame is in `parent`, which is the last anchor once there is a joint.
        position, rotation = body.pos, _rotation(body)
        for joint in map(self.model.joint, range(body.jntadr[0], body.jntadr[0] + body.jntnum[0])):
            kind, limited = _KINDS[joint.type[0]], joint.limited[0]
            geometry = JointGeometry(
                xyz=as_vector(position + rotation @ joint.pos),
                rpy=to_rpy(rotation),
                axis=as_vector(joint.axis),
                limits=tuple(joint.range.tolist()) if limited else (-math.inf, math.inf),
                rest=float(joint.qpos0[0]),
            )
            if kind == "revolute" and not limited:
                kind = "continuous"
            last = joint.id == body.jntadr[0] + body.jntnum[0] - 1
            anchor = name if last and not joint.pos.any() else f"{name}@{self.joints[joint.id]}"
            self._add(self.joints[joint.id], kind, parent, anchor, geometry)
            parent, position, rotation = anchor, -joint.pos, np.eye(3)
        if parent != name:
            frame = JointGeometry(as_vector(position), to_rpy(rotation))
            self._add(f"{name} (body)", "fixed", parent, name, frame)

    def _add(self, name: str, kind: str, parent: str, child: str, geometry: JointGeometry) -> None:
        self.links.append(child)
        self.edges.append(Edge(name, kind, parent, child))
        self._geometry[name] = geometry


def _rotation(part: Any) -> Floats:
    """How a body or a site is turned in its parent."""
    w, x, y, z = part.quat
    return from_quaternion((x, y, z, w))
