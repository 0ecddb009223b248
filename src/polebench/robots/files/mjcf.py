"""The kinematics in an MJCF file, as MuJoCo compiles them. Meshes need not exist.

Bodies and sites are the links. A body may have several joints, and each may turn about a point
other than the body's origin, so each such point (the joint's anchor) becomes a link too.
"""

import contextlib
import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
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
"""The kinds of joint, in the order of MuJoCo's joint types."""
_NOT_KINEMATICS = (
    *("sensors", "actuators", "tendons", "pairs", "excludes", "keys", "tuples", "flexes"),
    *("skins", "geoms", "meshes", "hfields", "materials", "textures"),
)


@dataclass
class _Constraint:
    """What an equality constraint acts on: joints by name, and bodies as MuJoCo's specs."""

    joints: list[str] = field(default_factory=list)
    bodies: list[Any] = field(default_factory=list)


def describe_mjcf(text: str, file: Path) -> Description:
    """Describe the robot in `text`, the content of `file`. Includes are relative to that file."""
    mujoco = import_extra("mujoco", "robots", "reading MJCF")
    try:
        with contextlib.chdir(file.parent), _quiet(mujoco):
            spec = mujoco.MjSpec.from_string(text.lstrip())
            ignored = _remove_equalities(mujoco, spec)
            _keep_only_kinematics(spec)
            model = spec.compile()
    except (ValueError, mujoco.FatalError) as error:
        cause = " ".join(str(error).split())[:400]
        raise InputError(f"MuJoCo cannot read it ({cause}); correct it there") from error
    robot = _Robot(model)
    tied = robot.tied_joints(ignored)

    def chain_warnings(links: list[str]) -> list[str]:
        found = [
            f"{end!r} names a body and a site. This is the body; the site is 'site:{end}'."
            for end in (links[0], links[-1])
            if f"site:{end}" in robot.links
        ]
        if names := [e.name for e in robot.edges if e.child in links[1:] and e.name in tied]:
            found.append(
                f"An equality constraint ties down {', '.join(map(repr, names))}; "
                "it is left out, and the chain is taken to be open."
            )
        return found

    name = " ".join(spec.modelname.split())
    if name in ("", mujoco.MjSpec().modelname):
        name = file.stem
    return Description(name, robot.tree, robot.read_joint, chain_warnings)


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


def _remove_equalities(mujoco: ModuleType, spec: Any) -> list[_Constraint]:
    """Delete the equality constraints, except one mimic constraint for each following joint.

    Return the deleted constraints that were active.
    """
    removed, followers = [], set()
    for equality in list(spec.equalities):
        is_mimic = equality.type == mujoco.mjtEq.mjEQ_JOINT and equality.name2
        if equality.active and is_mimic and equality.name1 not in followers:
            followers.add(equality.name1)
            continue
        if equality.active:
            removed.append(_constraint(mujoco, spec, equality))
        spec.delete(equality)
    return removed


def _constraint(mujoco: ModuleType, spec: Any, equality: Any) -> _Constraint:
    """Follow an equality's sites, tendons or flexes to the joints and bodies behind them."""

    def find(kind: str, name: str) -> Any:
        if (element := getattr(spec, kind)(name)) is None:
            raise ValueError(f"an equality names the {kind} {name!r}, which does not exist")
        return element

    names = [name for name in (equality.name1, equality.name2) if name]
    if equality.type == mujoco.mjtEq.mjEQ_JOINT:
        return _Constraint(joints=names)
    if equality.type == mujoco.mjtEq.mjEQ_TENDON:
        parts = [wrap.target for name in names for wrap in find("tendon", name).path]
        joints = [part.name for part in parts if isinstance(part, mujoco.MjsJoint)]
        passed = [part for part in parts if isinstance(part, mujoco.MjsSite | mujoco.MjsGeom)]
        return _Constraint(joints, [part.parent for part in passed])
    if equality.objtype == mujoco.mjtObj.mjOBJ_SITE:
        return _Constraint(bodies=[find("site", name).parent for name in names])
    if equality.type in (mujoco.mjtEq.mjEQ_CONNECT, mujoco.mjtEq.mjEQ_WELD):
        bodies = [equality.name1, equality.name2 or "world"]
    else:
        flex = find("flex", equality.name1)
        bodies = [*flex.vertbody, *flex.nodebody]
    return _Constraint(bodies=[find("body", name) for name in bodies])


def _keep_only_kinematics(spec: Any) -> None:
    """Delete all that could need other files, such as meshes and textures."""
    for group in _NOT_KINEMATICS:
        for element in list(getattr(spec, group)):
            spec.delete(element)
    for site in spec.sites:
        site.material = ""
    for light in spec.lights:
        light.texture = ""
    # Bodies have lost the mass of their geoms, and MuJoCo refuses a moving body without one.
    for body in spec.bodies[1:]:
        body.mass, body.inertia, body.ipos = 1.0, np.ones(3), np.zeros(3)
        body.fullinertia, body.explicitinertial = np.full(6, np.nan), True
    spec.compiler.fusestatic = False  # Fusing bodies would lose their names.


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
        self.tree = LinkTree(self.links, self.edges)

    def tied_joints(self, constraints: list[_Constraint]) -> set[str]:
        """The joints whose motion these constraints restrict, directly or through a mimic."""
        tied = set()
        for constraint in constraints:
            routes = [self.tree.route(None, self.bodies[body.id])[2] for body in constraint.bodies]
            above = [{edge.name for edge in route if edge.moves} for route in routes] or [set()]
            # A joint above all of the bodies moves them together, and so stays free.
            tied |= {*constraint.joints} | (set.union(*above) - set.intersection(*above))
        pairs = zip(self.model.eq_obj1id, self.model.eq_obj2id, strict=True)
        mimics = [{self.joints[follower], self.joints[leader]} for follower, leader in pairs]
        while coupled := [pair for pair in mimics if len(pair & tied) == 1 < len(pair)]:
            tied.update(*coupled)
        return tied

    def read_joint(self, name: str) -> JointGeometry:
        """Return a joint's geometry. An equality constraint that drives it becomes its `mimic`."""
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
