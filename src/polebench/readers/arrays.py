"""Turn arrays, from an NPZ or Parquet file or from Python, into the columns of a table."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from polebench.errors import InputError
from polebench.readers.columns import DataColumn, DataTable, check_size, tidy_name

IN_MEMORY = "the data"
"""The name that error messages use for a table that did not come from a file."""
_ACCEPTED = 'a DataFrame, a mapping such as {"x": X, "y": y}, or a two-dimensional array'

NamedArrays = Sequence[tuple[str, np.ndarray]]


def table_of_arrays(file: str, arrays: NamedArrays, notes: list[str]) -> DataTable:
    """Return a table with a column for each real component of these equally long arrays."""
    rows = max((len(array) for _, array in arrays if array.ndim), default=0)
    for name, array in arrays:
        if array.shape[:1] != (rows,) or array.ndim > 2:
            raise InputError(
                f"{file}: array {name!r} has shape {array.shape}; "
                f"give every array {rows} rows and at most two dimensions"
            )
    check_size(file, rows, sum(math.prod(array.shape[1:]) for _, array in arrays))
    columns = [c for name, array in arrays for c in _columns(tidy_name(name), array, None)]
    return DataTable(file, columns, np.arange(1, rows + 1), notes)


def table_of_object(data: Any, names: Sequence[str]) -> DataTable:
    """Read a DataFrame, a mapping of arrays, or an array whose columns have the `names`."""
    try:
        arrays = _named_arrays(data)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"a {type(data).__name__} cannot be read as a table of equally long columns; "
            f"give {_ACCEPTED}"
        ) from error
    if names:
        if len(names) != len(arrays):
            raise InputError(f"{IN_MEMORY} has {len(arrays)} columns; give as many names")
        arrays = [(name, array) for name, (_, array) in zip(names, arrays, strict=True)]
    return table_of_arrays(IN_MEMORY, arrays, [])


def _named_arrays(data: Any) -> NamedArrays:
    is_frame = hasattr(data, "columns") and hasattr(data, "reset_index")
    if is_frame and any(name is not None and name not in data.columns for name in data.index.names):
        data = data.reset_index()  # An index with a name is data, as it is in Parquet.
    if is_frame or isinstance(data, Mapping):
        return [(str(name), np.asarray(values)) for name, values in data.items()]
    array = np.asarray(data)
    if array.dtype.names:
        return [(name, array[name]) for name in array.dtype.names]
    # A tuple is usually (x, y), whose parts are columns and not rows.
    if array.ndim not in (1, 2) or isinstance(data, tuple):
        raise TypeError("not a table")
    columns = array.T if array.ndim == 2 else [array]
    return [(f"column {index}", column) for index, column in enumerate(columns, start=1)]


def _columns(name: str, array: np.ndarray, whole: str | None) -> Iterator[DataColumn]:
    """Yield the real-valued columns of an array. `whole` names its parent array, if any."""
    if array.ndim > 1:
        for index in range(array.shape[1]):
            yield from _columns(f"{name}[{index}]", array[:, index], whole or name)
    elif array.dtype.names:
        for field in array.dtype.names:
            yield from _columns(tidy_name(field), array[field], None)
    elif array.dtype.kind == "c":
        yield from _columns(f"{name}.real", array.real, whole or name)
        yield from _columns(f"{name}.imag", array.imag, whole or name)
    elif array.dtype.kind in "biuf":
        yield DataColumn(name, array.astype(np.float64), array=whole)
    else:
        cells = (array if array.dtype.hasobject else array.astype(str)).tolist()
        text = DataColumn.parse(name, ["" if cell is None else str(cell) for cell in cells])
        yield DataColumn(name, text.values, text.words, whole)
