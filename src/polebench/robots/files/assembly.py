"""Cut the one serial chain that the user asks for out of a whole robot."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from polebench.errors import InputError, choices, errors_at
from polebench.limits import CHAIN_JOINTS
from polebench.robots.chain import Chain, check_joint_count
from polebench.robots.files.description import Description, Edge, JointGeometry, Mimic
from polebench.robots.joints import LARGEST, MOVING_KINDS, Coordinate, Joint

_MOBILE_KINDS = ("floating", "planar")
_ENDLESS_SLIDE = 1e4
"""A sliding joint counts as unlimited if its travel exceeds this.

The travel must exceed it both in the file's units and in arm lengths.
"""
_MANY_TURNS = 1e4
"""A joint range, in radians, beyond which float32 resolves angles too coarsely for learning."""


@dataclass(frozen=True)
class Selection:
    """Which chain to take from a robot, and what to change in it.

    Args:
        base: the first link; by default the root.
        tip: the last link; by default the only leaf.
        locks: joints to hold still, with their values.
        ranges: joints' lower and upper limits, in place of the file's.
    """

    base: str | None = None
    tip: str | None = None
    locks: Mapping[str, float] = field(default_factory=dict)
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Reading:
    """The result of reading a robot: its chain, and what to tell the user about it."""

    chain: Chain
    notes: tuple[str, ...] = ()
    """What was assumed where the file could not be used as it is."""
    warnings: tuple[str, ...] = ()
    """Reasons why this may not be the robot that the user means."""


class Assembly:
    """Builds the selected chain of a robot, and collects the notes and warnings on it.

    A mimic joint follows another joint, its leader, and moves within the leader's limits. A leader
    that is not on the chain still becomes one of the chain's coordinates, at the position of the
    first joint that follows it.
    """

    def __init__(self, robot: Description, selection: Selection) -> None:
        self.robot, self.selection = robot, selection
        self.edges = robot.tree.edges
        self.notes: list[str] = []
        self.warnings: list[str] = []

    def reading(self) -> Reading:
        base, tip, route = self._route()
        couplings = {edge.name: self._coupling(edge) for edge in route if edge.moves}
        leaders = _leaders(couplings)
        self._check_selection(leaders)
        leaders = [name for name in leaders if name not in self.selection.locks]
        moving = [name for name, coupling in couplings.items() if coupling.leader in leaders]
        check_joint_count(len(moving), base, tip)
        joints = [self._joint(edge, couplings.get(edge.name), leaders) for edge in route]
        coordinates = tuple(self._coordinate(self.edges[name]) for name in leaders)
        chain = Chain(self.robot.name, base, tip, tuple(joints), coordinates)
        self._check_slides(chain)
        if hand := self.robot.tree.hands.get(self.edges[moving[-1]].child):
            self.warnings.append(
                f"The chain to {tip!r} ends in the finger joint {moving[-1]!r}, which counts as a "
                f"joint of the arm; to leave it out, use a --tip that is fixed to {hand!r}."
            )
        warnings = self.robot.warnings([base, *(edge.child for edge in route)])
        return Reading(chain, tuple(self.notes), (*warnings, *self.warnings))

    def _route(self) -> tuple[str, str, list[Edge]]:
        """Return the base, the tip and the joints between them.

        If the first moving joint is floating or planar, the chain starts below that joint.
        """
        base, tip, route = self.robot.tree.route(self.selection.base, self.selection.tip)
        first = next((edge for edge in route if edge.moves), None)
        if first is None or first.kind not in _MOBILE_KINDS or first.name in self.selection.locks:
            return base, tip, route
        self.notes.append(
            f"The chain starts at {first.child!r}, below the {first.kind} joint {first.name!r}."
        )
        return first.child, tip, route[route.index(first) + 1 :]

    def _check_selection(self, leaders: list[str]) -> None:
        locks, ranges = self.selection.locks, self.selection.ranges
        for option, names in (("--lock", locks), ("--joint-range", ranges)):
            for name in names:
                if name not in leaders:
                    raise InputError(
                        f"{option} names {name!r}, which is not an independent joint of the chain. "
                        + choices(name, leaders)
                    )
                if name in locks and name in ranges:
                    raise InputError(f"joint {name!r} has both --lock and --joint-range; give one")

    def _geometry(self, edge: Edge) -> JointGeometry:
        with errors_at(edge.place):
            return self.robot.read_joint(edge.name)

    def _coupling(self, edge: Edge) -> Mimic:
        """Return the independent joint that drives a joint, following any chain of mimics."""
        follower, multiplier, offset = edge, 1.0, 0.0
        for _ in range(CHAIN_JOINTS):
            mimic = self._geometry(follower).mimic
            if mimic is None:
                return Mimic(follower.name, multiplier, offset)
            offset += multiplier * mimic.offset
            multiplier *= mimic.multiplier
            if mimic.leader not in self.edges or not self.edges[mimic.leader].moves:
                with errors_at(follower.place):
                    raise InputError(
                        f"joint {follower.name!r} mimics {mimic.leader!r}, which is not a "
                        "moving joint; name one, or remove the <mimic>"
                    )
            follower = self.edges[mimic.leader]
        with errors_at(edge.place):
            raise InputError(
                f"the leaders of mimic joint {edge.name!r} form a cycle, or are over "
                f"{CHAIN_JOINTS} deep; make one of them independent"
            )

    def _joint(self, edge: Edge, coupling: Mimic | None, leaders: list[str]) -> Joint:
        geometry = self._geometry(edge)
        held = None if coupling is None else self.selection.locks.get(coupling.leader)
        with errors_at(edge.place):
            origin = Joint(edge.name, "fixed", geometry.xyz, geometry.rpy)
            if coupling is None or (edge.kind not in MOVING_KINDS and held == 0):
                return origin
            if edge.kind not in MOVING_KINDS:
                raise InputError(
                    f"joint {edge.name!r} has type {edge.kind!r:.60}, which is not one of fixed, "
                    f"{', '.join(MOVING_KINDS)}; hold it with --lock {edge.name}=0, or start "
                    f"below it with --base {edge.child}"
                )
            joint = replace(
                origin,
                kind=edge.kind,
                axis=geometry.axis,
                multiplier=coupling.multiplier,
                offset=coupling.offset - geometry.rest,
            )
            if held is not None:
                return joint.held_at(held)
            return replace(joint, coordinate=leaders.index(coupling.leader))

    def _coordinate(self, edge: Edge) -> Coordinate:
        name, given = edge.name, self.selection.ranges.get(edge.name)
        if edge.kind == "continuous" and given is None:
            return Coordinate(name)
        lower, upper = given or self._geometry(edge).limits
        limits = f"has limits {lower:g} to {upper:g}"
        turns = edge.kind != "prismatic"
        if turns and lower < -LARGEST and upper > LARGEST:
            self.notes.append(f"Joint {name!r} {limits}, so it is taken to be continuous.")
            return Coordinate(name)
        if not -LARGEST <= lower < upper <= LARGEST:
            cause = "so it cannot move" if lower >= upper else "which is too wide to sample"
            raise self._range_error(edge, f"{limits}, {cause}")
        if turns and upper - lower > _MANY_TURNS:
            self.warnings.append(
                f"Joint {name!r} {limits}, too many turns for float32; "
                f"if it is endless, say so with --joint-range {name}=-inf,inf."
            )
        kind = "revolute" if edge.kind == "continuous" else edge.kind
        with errors_at(edge.place):
            return Coordinate(name, kind, lower, upper)

    def _check_slides(self, chain: Chain) -> None:
        """Refuse a slide so long that the rest of the arm would be lost in rounding."""
        longest = _ENDLESS_SLIDE * max(1.0, chain.reach) if chain.reach else math.inf
        for slide in chain.coordinates:
            if slide.kind == "prismatic" and slide.upper - slide.lower > longest:
                raise self._range_error(
                    self.edges[slide.name],
                    f"slides from {slide.lower:g} to {slide.upper:g}, "
                    f"on an arm that is {chain.reach:.3g} long",
                )

    def _range_error(self, edge: Edge, problem: str) -> InputError:
        place = f"{edge.place}: " if edge.place and edge.name not in self.selection.ranges else ""
        return InputError(
            f"{place}joint {edge.name!r} {problem}; set its range with "
            f"--joint-range {edge.name}=LOW,HIGH, or hold it with --lock {edge.name}=VALUE"
        )


def _leaders(couplings: dict[str, Mimic]) -> list[str]:
    """The independent joints, base to tip."""
    placed = (
        d.leader for name, d in couplings.items() if d.leader == name or d.leader not in couplings
    )
    return list(dict.fromkeys(placed))
