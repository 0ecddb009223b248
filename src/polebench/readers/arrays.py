"""NPZ and Parquet files, which store typed arrays. Sizes are checked before anything unpacks."""

import io
import math
import zipfile
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from polebench.errors import InputError, import_extra
from polebench.readers.columns import Column, Table, check_size, tidy_name

_PANDAS_INDEX = "__index_level_"


def read_npz(content: bytes, file: str) -> Table:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        check_size(file, columns=len(members), unpacked_bytes=sum(m.file_size for m in members))
        rows = columns = 0
        for member in members:
            # zipfile bounds its output only for the two methods that numpy writes.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError(f"{file} is packed in an unusual way; save it with numpy.savez")
            with archive.open(member) as stream:
                shape, dtype = _npy_header(stream)
            if dtype.hasobject:
                raise InputError(
                    f"{file}: array {_stem(member)!r} holds Python objects, and loading them "
                    "could run code; save it as numbers or strings"
                )
            rows = max(rows, *shape[:1], 1)
            columns += math.prod(shape[1:]) * len(dtype.names or [dtype])
            check_size(file, rows, columns, math.prod(shape) * dtype.itemsize)
        arrays = {}
        for member in members:
            with archive.open(member) as stream:
                arrays[_stem(member)] = np.lib.format.read_array(stream, allow_pickle=False)
    notes = [
        f"{name!r} is a single value and was left out." for name in arrays if not arrays[name].ndim
    ]
    return _table(file, {name: array for name, array in arrays.items() if array.ndim}, notes)


def read_parquet(content: bytes, file: str) -> Table:
    arrow = import_extra("pyarrow", "parquet", f"reading {file}")
    parquet = import_extra("pyarrow.parquet", "parquet", f"reading {file}")
    metadata = parquet.read_metadata(arrow.BufferReader(content))
    check_size(file, metadata.num_rows, metadata.num_columns)
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    # A run of equal values is stored in a few bytes, so the values count too.
    sizes = (max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)
    check_size(file, unpacked_bytes=sum(sizes))
    # As a dictionary, a long string that recurs takes its memory once.
    leaves = [metadata.schema.column(index).path for index in range(metadata.num_columns)]
    stored = parquet.ParquetFile(arrow.BufferReader(content), read_dictionary=leaves)
    table = stored.read(use_threads=False)
    arrays = {
        name: _from_arrow(arrow, table[name].combine_chunks())
        for name in table.column_names
        if not name.startswith(_PANDAS_INDEX)
    }
    return _table(file, arrays, [])


def _stem(member: zipfile.ZipInfo) -> str:
    return member.filename.removesuffix(".npy")


def _npy_header(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    npy = np.lib.format
    first_version = npy.read_magic(stream) == (1, 0)
    read = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, _, dtype = read(stream)
    return shape, dtype


def _from_arrow(arrow: Any, array: Any) -> np.ndarray:
    """Lists of one length become a matrix; a null is NaN among numbers and empty among text."""
    if arrow.types.is_dictionary(array.type):
        words = np.array([*map(str, array.dictionary.to_pylist()), ""], object)
        return words[array.indices.cast("int64").fill_null(-1).to_numpy()]
    if hasattr(array, "value_lengths") and len(array.value_lengths().unique()) == 1:
        return _from_arrow(arrow, array.flatten()).reshape(len(array), -1)
    if arrow.types.is_temporal(array.type):
        array = array.cast("string")
    values = array.to_numpy(zero_copy_only=False)
    if values.dtype.hasobject:
        return np.array(["" if value is None else str(value) for value in values], object)
    return values


def _table(file: str, arrays: dict[str, np.ndarray], notes: list[str]) -> Table:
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
