"""A user's table as a task."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from polebench.errors import InputError
from polebench.readers.columns import Column, Table
from polebench.readers.table import read_table
from polebench.schema.arrays import Dataset
from polebench.schema.study import TaskOptions
from polebench.tasks.measured import BUCKET_SHARES, FEW_ROWS, MeasuredTask
from polebench.tasks.table_values import Targets, read_groups, read_numbers, read_targets

_RANK_NAME = "quantile of ‖y‖, from the largest"
_SMOOTH = 0.05
"""Neighbours are nearly equal below this share of the squared gap between random rows."""


class TableTask(MeasuredTask):
    """Predict some columns of a CSV, TSV, NPZ or Parquet file from others."""

    kind = "table"
    options: tuple[str, ...] = (
        *("target", "inputs", "distance", "edges"),
        *("group", "split", "bottom", "decimal"),
    )

    def __init__(self, path: Path, options: TaskOptions) -> None:
        table = read_table(path, options.decimal)
        if not options.target:
            listed = ", ".join(table.columns[:40]) + (", …" if len(table.columns) > 40 else "")
            raise InputError(f"{path}: say which column to predict with --target, from: {listed}")
        targets = table.select(options.target, "--target")
        distance = _one_column(table, options.distance, "--distance")
        group = _one_column(table, options.group, "--group")
        inputs = _input_columns(table, options.inputs, targets, [distance, group])
        truth = read_targets(table, targets, options.bottom or [])
        data = _dataset(table, inputs, truth, distance, group)

        self.distance_name = f"|{distance.name}|" if distance else _RANK_NAME
        self.distance_from_targets = distance is None
        self._details: dict[str, JsonValue] = {
            "file": path.name,
            "inputs": [column.name for column in inputs],
            "targets": [column.name for column in targets],
            "distance": distance.name if distance else None,
            "group": group.name if group else None,
            "bottom": [*(options.bottom or [])],
        }
        super().__init__(path, data, options, [*table.notes, *_notes(data, options)])

    def details(self) -> dict[str, JsonValue]:
        return self._details

    def _default_edges(self) -> Sequence[float]:
        return BUCKET_SHARES if self.distance_from_targets else super()._default_edges()


def _one_column(table: Table, name: str | None, option: str) -> Column | None:
    if name is None:
        return None
    if len(columns := table.select([name], option)) > 1:
        raise InputError(f"{table.file}: {option} takes one column, such as {columns[0].name!r}")
    return columns[0]


def _input_columns(
    table: Table, names: list[str] | None, targets: list[Column], others: list[Column | None]
) -> list[Column]:
    if names:
        inputs = table.select(names, "--inputs")
        if both := sorted({c.name for c in inputs} & {c.name for c in targets}):
            raise InputError(f"{table.file}: {both[0]!r} is a target; remove it from --inputs")
        return inputs
    taken = {column.name for column in (*targets, *others) if column}
    if inputs := [column for column in table.content if column.name not in taken]:
        return inputs
    raise InputError(
        f"{table.file} has no column left to predict from; add one, or name the --distance "
        "or --group column in --inputs too"
    )


def _dataset(
    table: Table, inputs: list[Column], truth: Targets, gap: Column | None, group: Column | None
) -> Dataset:
    leave_out = "leave the column out by naming the others with --inputs"
    distance = read_numbers(table, gap, "leave out --distance") if gap else _rank(truth)
    return Dataset(
        np.column_stack([read_numbers(table, column, leave_out) for column in inputs]),
        truth.values,
        np.abs(distance),
        bottom=truth.bottom,
        direction=truth.direction,
        signed=truth.direction.any(axis=1),
        group=read_groups(table, group) if group else None,
        side={"signed_distance": distance} if distance.min() < 0 < distance.max() else None,
    )


def _rank(truth: Targets) -> np.ndarray:
    """The share of finite targets that are larger, a row counting as half; 0 at ⊥."""
    size = np.linalg.norm(truth.values[~truth.bottom], axis=1)
    larger = len(size) - np.searchsorted(np.sort(size), size, side="right")
    distance = np.zeros(len(truth.values))
    distance[~truth.bottom] = (larger + 0.5) / max(len(size), 1)
    return distance


def _notes(data: Dataset, options: TaskOptions) -> list[str]:
    notes = []
    if options.distance is None:
        notes.append(
            "Buckets are quantiles of ‖y‖, with the largest in B0, and not distances from a "
            "pole; --distance names a column of those."
        )
    if options.bottom:
        notes.append(f"The target is ⊥ in {data.bottom.sum():,} of {len(data):,} rows.")
    shuffled = options.split != "ordered" and data.group is None
    if shuffled and len(data) >= FEW_ROWS and _smooth(np.hstack([data.inputs, data.targets])):
        notes.append(
            "Neighbouring rows are nearly equal, so a random split leaks: each test row has a "
            "near copy in training. For a time series, use --split ordered."
        )
    return notes


def _smooth(columns: np.ndarray) -> bool:
    """Whether most of the columns that vary change little from row to row."""
    random_gap = 2 * columns.var(axis=0)
    smooth = np.square(np.diff(columns, axis=0)).mean(axis=0) < _SMOOTH * random_gap
    return bool(2 * smooth.sum() > np.count_nonzero(random_gap))
