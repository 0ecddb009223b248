"""Typed arrays as the columns of a table."""

import math
from collections.abc import Iterator

import numpy as np

from polebench.errors import InputError
from polebench.readers.columns import Column, Table, check_size, tidy_name


def table_of_arrays(file: str, arrays: dict[str, np.ndarray], notes: list[str]) -> Table:
    rows = max(map(len, arrays.values()), default=0)
    for name, array in arrays.items():
        if len(array) != rows or array.ndim > 2:
            raise InputError(
                f"{file}: array {name!r} has shape {array.shape}; "
                f"give every array {rows} rows and at most two dimensions"
            )
    check_size(file, rows, sum(math.prod(array.shape[1:]) for array in arrays.values()))
    columns = [c for name, array in arrays.items() for c in _columns(tidy_name(name), array, None)]
    return Table(file, columns, np.arange(1, rows + 1), notes)


def _columns(name: str, array: np.ndarray, whole: str | None) -> Iterator[Column]:
    """The real columns of an array. `whole` names the array that it is a part of."""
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
        yield Column(name, array.astype(np.float64), array=whole)
    else:
        text = Column.parse(name, (array if array.dtype.hasobject else array.astype(str)).tolist())
        yield Column(name, text.values, text.words, whole)
