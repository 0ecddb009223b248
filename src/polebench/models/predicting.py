"""A stored model's predictions as a table, for new rows or for the run's own test rows."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TextIO

import numpy as np

from polebench.errors import InputError, describe
from polebench.models.loading import SelectedCell
from polebench.models.new_rows import read_new_rows
from polebench.schema.arrays import Arrays, Prediction
from polebench.schema.fit import answered_values
from polebench.schema.table_options import TableOptions
from polebench.tasks.files.table_inputs import InputCoding
from polebench.tasks.signatures import shapes_of
from polebench.text import as_spreadsheet_text

_WRITTEN_ROWS = 10_000


@dataclass(frozen=True)
class Answers:
    columns: Arrays
    notes: list[str]
    """Notes for the user about the answers."""
    kept: np.ndarray
    """The positions, from 0, of the source's rows that were answered. `drop_missing` omits some."""


def predict(selected: SelectedCell, source: object, options: TableOptions) -> Answers:
    """Answer the rows of `source` or, if it is None, give the stored answers to the test rows."""
    stored, task = selected.stored, selected.stored.plan.task
    shapes = shapes_of(task, stored.data)
    coding = InputCoding.from_record(shapes.inputs, task.details)
    truth: Arrays = {}
    if source is None:
        test = stored.part("test")
        inputs, notes, kept = test.inputs, [], np.arange(len(test))
        prediction = stored.folder.prediction(stored.seed, selected.spec.label, "test", test)
        values = np.where(test.bottom[:, None], np.nan, test.targets)
        truth = {f"{name}_true": values[:, index] for index, name in enumerate(shapes.outputs)}
    else:
        rows = read_new_rows(source, options, task, coding, selected.spec.inference_side)
        inputs, notes, kept = rows.inputs, [*rows.notes], rows.kept
        prediction = _answer(selected, inputs, rows.side)
    train = stored.data.inputs[stored.split.train]
    outside = ((inputs < train.min(axis=0)) | (inputs > train.max(axis=0))).any(axis=1)
    if outside.any():
        notes.append(
            f"The model extrapolates in {outside.sum():,} of {len(inputs):,} rows, which have an "
            "input outside the range of the training rows; outside_range marks them."
        )
    if (scale := task.details.get("length_scale", 1)) != 1:
        notes.append(f"Lengths, given and answered, are divided by the length scale {scale}.")
    flags = {
        "valid": prediction.answered,
        "gap": np.zeros(len(inputs), bool) if prediction.gap is None else prediction.gap,
        "outside_range": outside,
    }
    answers = zip(shapes.outputs, answered_values(prediction).T, strict=True)
    named = [*coding.decode(inputs).items(), *answers, *truth.items()]
    return Answers(_distinct(named, flags) | flags, notes, kept)


def write_csv(columns: Arrays, stream: TextIO) -> None:
    """Write the columns as CSV, with numbers at full precision and flags as 1 and 0.

    Text is escaped so that a spreadsheet cannot run it as a formula.
    """
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(as_spreadsheet_text, columns))
    for start in range(0, len(columns["valid"]), _WRITTEN_ROWS):
        chunk = (_cells(column[start : start + _WRITTEN_ROWS]) for column in columns.values())
        writer.writerows(zip(*chunk, strict=True))


def _answer(selected: SelectedCell, inputs: np.ndarray, side: Arrays) -> Prediction:
    model = selected.model()
    try:
        return model.predict(inputs, side)
    except Exception as error:
        if not selected.spec.custom:
            raise
        raise InputError(
            f"{selected.spec.label} failed on these rows: {describe(error)}"
        ) from error


def _distinct(named: Iterable[tuple[str, np.ndarray]], reserved: Iterable[str]) -> Arrays:
    """Return the columns by name, adding `_` to a name that is taken, such as an input `gap`."""
    columns: Arrays = {}
    for name, values in named:
        while name in columns or name in reserved:
            name += "_"
        columns[name] = values
    return columns


def _cells(column: np.ndarray) -> list[object]:
    if column.dtype.kind == "U":
        return [as_spreadsheet_text(label) for label in column.tolist()]
    return (column.astype(int) if column.dtype == bool else column).tolist()
