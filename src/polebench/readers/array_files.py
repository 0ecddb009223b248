"""NPZ and Parquet files, which store arrays. Sizes are checked before anything is unpacked."""

import io
import math
import zipfile
from types import ModuleType
from typing import IO, Any

import numpy as np

from polebench.errors import InputError, import_extra
from polebench.readers.arrays import table_of_arrays
from polebench.readers.columns import DataTable, check_size

_PANDAS_INDEX = "__index_level_"
_BATCH_ROWS = 16_384


def read_npz(content: bytes, file: str) -> DataTable:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        size = sum(member.file_size for member in members.values())
        check_size(file, columns=len(members), unpacked_bytes=size)
        rows = columns = 0
        for name, member in members.items():
            # zipfile bounds its output only for the two methods that numpy writes.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError(f"{file} is packed in an unusual way; save it with numpy.savez")
            with archive.open(member) as stream:
                shape, dtype = _npy_header(stream)
            if dtype.hasobject:
                raise InputError(
                    f"{file}: array {name!r} holds Python objects, and loading them "
                    "could run code; save it as numbers or strings"
                )
            rows = max(rows, *shape[:1], 1)
            columns += math.prod(shape[1:]) * len(dtype.names or [dtype])
            check_size(file, rows, columns, math.prod(shape) * dtype.itemsize)
        arrays = {}
        for name, member in members.items():
            with archive.open(member) as stream:
                arrays[name] = np.lib.format.read_array(stream, allow_pickle=False)
    notes = [
        f"{name!r} is a single value and was left out." for name in arrays if not arrays[name].ndim
    ]
    return table_of_arrays(file, [pair for pair in arrays.items() if pair[1].ndim], notes)


def _npy_header(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    npy = np.lib.format
    first_version = npy.read_magic(stream) == (1, 0)
    read = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, _, dtype = read(stream)
    return shape, dtype


def read_parquet(content: bytes, file: str) -> DataTable:
    arrow = import_extra("pyarrow", "parquet", f"reading {file}")
    parquet = import_extra("pyarrow.parquet", "parquet", f"reading {file}")
    metadata = parquet.read_metadata(arrow.BufferReader(content))
    # Sizes come from whole row groups: pyarrow aborts the process if asked about a damaged column.
    unpacked = sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups))
    check_size(file, metadata.num_rows, metadata.num_columns, unpacked)
    # As a dictionary, a long string that recurs takes its memory once.
    leaves = [metadata.schema.column(index).path for index in range(metadata.num_columns)]
    stored = parquet.ParquetFile(arrow.BufferReader(content), read_dictionary=leaves)
    batches, cells = [], 0
    for batch in stored.iter_batches(_BATCH_ROWS, use_threads=False):
        # Lists of equal values are stored in a few bytes, so only reading shows their size.
        cells += sum(map(_cell_count, batch.columns))
        check_size(file, unpacked_bytes=cells * np.dtype(np.float64).itemsize)
        batches.append(batch)
    table = arrow.Table.from_batches(batches, stored.schema_arrow)
    arrays = [
        (name, _from_arrow(arrow, table[name].combine_chunks()))
        for name in table.column_names
        if not name.startswith(_PANDAS_INDEX)
    ]
    return table_of_arrays(file, arrays, [])


def _is_list(array: Any) -> bool:
    return hasattr(array, "value_lengths")


def _cell_count(array: Any) -> int:
    return _cell_count(array.values) if _is_list(array) else len(array)


def _from_arrow(arrow: ModuleType, array: Any) -> np.ndarray:
    """Convert an Arrow column to a numpy array.

    Lists of equal length become a matrix. A null becomes NaN in a column of numbers, and an empty
    string in a column of text.
    """
    if arrow.types.is_dictionary(array.type):
        words = np.array([*map(str, array.dictionary.to_pylist()), ""], object)
        return words[array.indices.cast("int64").fill_null(-1).to_numpy()]
    if _is_list(array) and len(array.value_lengths().unique()) == 1:
        return _from_arrow(arrow, array.flatten()).reshape(len(array), -1)
    if arrow.types.is_temporal(array.type):
        array = array.cast("string")
    values = array.to_numpy(zero_copy_only=False)
    if values.dtype.hasobject:
        return np.array(["" if value is None else str(value) for value in values], object)
    return values
