"""Read the table of waypoints that `--path` names, in joint values or in poses of the tip."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from polebench.errors import InputError, errors_at
from polebench.readers.columns import DataColumn, DataTable
from polebench.readers.table import read_table
from polebench.robots import ROWS, Arm, Pose, rotations
from polebench.robots.joints import LARGEST
from polebench.robots.rollouts import own_path
from polebench.schema.arrays import Arrays, hash_arrays
from polebench.schema.table_options import ReadingOptions

_POSITION = ROWS[:3]
_QUATERNION = ("qx", "qy", "qz", "qw")
_ORIENTATIONS = {
    _QUATERNION: rotations.from_quaternion,
    ("roll", "pitch", "yaw"): rotations.from_rpy,
    ("rx", "ry", "rz"): rotations.from_rotation_vector,
}
_WITH_UNIT = re.compile(r"(?P<name>.+?)[ _(\[]+(?P<unit>mm|cm|m|deg|°|rad)[)\]]?")
_MILLIMETRES = {"mm": 1.0, "cm": 10.0, "m": 1000.0}
_RADIANS = {"rad": 1.0, "deg": np.pi / 180, "°": np.pi / 180}
_NOTABLE_MOVE = 1e-3
"""The user gets a note if the starting pose had to be moved by more than this in joint space."""


@dataclass(frozen=True)
class OwnPath:
    """A user's path, ready to be stored among a seed's paths."""

    arrays: Arrays
    digest: str
    """The hash of the user's numbers. Unlike a hash of `arrays`, it is the same on any CPU."""
    notes: Sequence[str]


def read_path(source: object, arm: Arm, unit_mm: float, start: Sequence[float] | None) -> OwnPath:
    """Read a path from a table. `unit_mm` is the robot file's unit of length, in millimetres.

    A table with columns of positions or orientations is a path of the tip. The arm then begins at
    the joint values `start`. Without `start`, it begins at the joint values in the first row, and
    if the table has none, a starting pose is found by a search.
    """
    table = _Waypoints(source, arm, unit_mm)
    file = table.file
    if table.has_poses:
        arrays = _tip_path(table, _start(table, start))
    elif start is None:
        joints = table.joints(slice(None))
        with errors_at(str(file)):
            arrays = own_path.joint_path(arm, joints)
    else:
        raise InputError(
            f"{file} holds joint values and starts at its first row; leave out --start"
        )
    steps = arrays.get("own.position", arrays["own.joints"]).shape[1] - 1
    if steps >= table.rows:
        table.notes.append(f"its {table.rows} waypoints are far apart, so it takes {steps} steps")
    if unused := table.unused():
        table.notes.append(f"these columns are not used: {', '.join(unused)}")
    digest = hash_arrays(table.read | {"--start": np.array(start or [], float)})
    return OwnPath(arrays, digest, [f"{table.title}: {note}." for note in table.notes])


class _Waypoints:
    """A table of waypoints. Columns are identified by name, and converted to the robot's units."""

    def __init__(self, source: object, arm: Arm, unit_mm: float) -> None:
        self.table = _read_waypoints(source, arm)
        self.title = f"The path {Path(source).name}" if isinstance(source, str) else "The path"
        file = self.file = self.table.file
        self.arm = arm
        self.rows = self.table.rows
        self.notes = list(self.table.notes)
        self.read: Arrays = {}
        self._lengths = {unit: size / unit_mm for unit, size in _MILLIMETRES.items()}
        self._joints = [name.casefold() for name in arm.chain.joint_names]
        numbered = {f"q{count}": name for count, name in enumerate(self._joints, 1)}
        self._columns: dict[str, tuple[DataColumn, str]] = {}
        for column in self.table.content:
            name = column.name.casefold()
            unit = self.table.units.get(column.name, "").strip(" #[]()-–—=").casefold()
            if name not in self._joints and (parts := _WITH_UNIT.fullmatch(name)):
                name, unit = parts["name"], parts["unit"]
            name = name if name in self._joints else numbered.get(name, name)
            if name in self._columns:
                raise InputError(f"{file} has two columns for {name!r}; keep one")
            self._columns[name] = column, unit
        if self.rows < 2:
            raise InputError(f"{file} has one waypoint; give two or more")

    @property
    def has_joints(self) -> bool:
        return all(name in self._columns for name in self._joints)

    @property
    def has_poses(self) -> bool:
        """Whether the table has columns for the tip's pose.

        A column such as `x` does not count if it is the column of a joint with that name.
        """
        names = {*_POSITION, *(name for group in _ORIENTATIONS for name in group)}
        return bool(self._columns.keys() & names - set(self._joints if self.has_joints else ()))

    def joints(self, rows: slice) -> np.ndarray:
        """Return the scaled joint values in these rows."""
        if not self.has_joints:
            raise InputError(
                f"{self.file} has the columns {', '.join(self.table.columns):.200}; a path needs a "
                f"header with x, y, z, or with every joint: {', '.join(self.arm.chain.joint_names)}"
            )
        units = [self._lengths if slides else _RADIANS for slides in self.arm.chain.prismatic]
        values = [self._numbers(*each, rows) for each in zip(self._joints, units, strict=True)]
        joints = np.column_stack(values) / self.arm.joint_units
        for row, joint in np.argwhere(~self.arm.within_limits(joints)).tolist():
            column, _ = self._columns[self._joints[joint]]
            cure = f"correct it, or name the column's unit, as in {column.name}_deg"
            raise self.table.cell_error(column, row, f"is {_outside(self.arm, joint)}; {cure}")
        return joints

    def positions(self, default: np.ndarray) -> np.ndarray:
        """Return the tip's positions.

        An axis that has no column and is not a task row takes its value from `default`.
        """
        positions = np.tile(default, (self.rows, 1))
        for axis, name in enumerate(_POSITION):
            if name in self._columns or name in self.arm.rows:
                positions[:, axis] = self._numbers(name, self._lengths)
        return positions

    def orientations(self) -> np.ndarray | None:
        """Return the tip's rotation matrices, or None if the table gives no orientation."""
        given = [group for group in _ORIENTATIONS if self._columns.keys() & group]
        if not given:
            return None
        if len(given) > 1:
            ways = " and as ".join(",".join(group) for group in given)
            raise InputError(f"{self.file} gives the orientation as {ways}; keep one")
        values = np.column_stack([self._numbers(name, _RADIANS) for name in given[0]])
        if given[0] == _QUATERNION:
            for row in np.flatnonzero(np.abs(np.linalg.norm(values, axis=1) - 1) > 0.01).tolist():
                problem = "is part of a quaternion whose length is not 1; correct that row"
                raise self.table.cell_error(self._columns["qw"][0], row, problem)
        return np.array([_ORIENTATIONS[given[0]](each) for each in values])

    def unused(self) -> list[str]:
        return [column.name for name, (column, _) in self._columns.items() if name not in self.read]

    def _numbers(
        self, name: str, units: Mapping[str, float], rows: slice = slice(None)
    ) -> np.ndarray:
        if name not in self._columns:
            raise InputError(f"{self.file} has no column {name!r}, which this path needs; add it")
        column, unit = self._columns[name]
        if unit and unit not in units:
            raise InputError(
                f"{self.file}: column {column.name!r} cannot be in {unit}; use {', '.join(units)}"
            )
        for row in np.flatnonzero(~(np.abs(column.values[rows]) <= LARGEST)).tolist():
            raise self.table.cell_error(column, row, "is not a usable number; correct it")
        self.read[name] = column.values[rows] * units.get(unit, 1.0)
        return self.read[name]


def _read_waypoints(source: object, arm: Arm) -> DataTable:
    """Read a file, a DataFrame, a mapping or an array as a table. An array holds joint values."""
    # A last waypoint is never a row of totals, however much it looks like one.
    table, joints = read_table(source, ReadingOptions(skip_footer=0)), list(arm.chain.joint_names)
    if isinstance(source, str) or hasattr(source, "keys"):
        return table
    if len(table.columns) != len(joints):
        raise InputError(
            f"path: an array holds joint values, so it needs {len(joints)} columns; for poses of "
            "the tip, give a DataFrame or a dict with the columns x, y, z"
        )
    return read_table(source, ReadingOptions(skip_footer=0, names=joints))


def _start(table: _Waypoints, given: Sequence[float] | None) -> np.ndarray | None:
    """Return the scaled joint values that the user gave to start from, if any."""
    arm = table.arm
    if given is None:
        return table.joints(slice(1))[0] if table.has_joints else None
    with errors_at("--start"):
        start = arm.chain.as_poses(given)[0] / arm.joint_units
    for joint in np.flatnonzero(~arm.within_limits(start)).tolist():
        raise InputError(
            f"--start has {given[joint]:g}, which is {_outside(arm, joint)}; give angles in radians"
        )
    return start


def _tip_path(table: _Waypoints, guess: np.ndarray | None) -> Arrays:
    """Return the path of tip poses.

    If the table has no orientations, the tip keeps its starting orientation.
    """
    arm, orientations = table.arm, table.orientations()
    position, rotation = arm.chain.pose((arm.lower if guess is None else guess) * arm.joint_units)
    positions, turns = arm.scaled(
        table.positions(position[0]), rotation if orientations is None else orientations
    )
    free = orientations is None and guess is None
    placed = [row for row in arm.rows if row in _POSITION]
    searched = arm.with_rows(placed) if free and placed else arm
    start = _arrive(table, searched, (positions[:1], turns[:1]), guess)
    if orientations is None:
        turns = np.repeat(arm.pose(start)[1], table.rows, axis=0)
    with errors_at(str(table.file)):
        return own_path.pose_path(arm, start, (positions, turns))


def _arrive(table: _Waypoints, arm: Arm, first: Pose, guess: np.ndarray | None) -> np.ndarray:
    """Return joint values that reach the first waypoint, so that getting there is not scored."""
    start = own_path.reach(arm, first, guess)
    if start is None:
        raise InputError(
            f"{table.file}, row {table.table.row_numbers[0]}: the arm cannot reach the first "
            f"waypoint; check that it is in the frame of {arm.chain.base!r} and in the robot's "
            "units (or name them, as in x_mm), or give a nearer --start"
        )
    values = ",".join(f"{value:.4f}" for value in start * arm.joint_units)
    if guess is None:
        table.notes.append(f"no starting pose is given, so it starts at --start={values}")
    elif np.linalg.norm(arm.moves(np.array([guess, start]))) > _NOTABLE_MOVE:
        table.notes.append(f"the starting pose is off the first waypoint, and is moved to {values}")
    return start


def _outside(arm: Arm, joint: int) -> str:
    limits = arm.chain.coordinates[joint]
    return f"outside the limits of {limits.name!r}, {limits.lower:g} to {limits.upper:g}"
