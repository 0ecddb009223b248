"""NPZ files. Every array's header is checked before any array is unpacked."""

import io
import math
import zipfile
from typing import IO

import numpy as np

from polebench.errors import InputError
from polebench.readers.arrays import table_of_arrays
from polebench.readers.columns import DataTable, check_size


def read_npz(content: bytes, file: str) -> DataTable:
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
    return table_of_arrays(file, [pair for pair in arrays.items() if pair[1].ndim], notes)


def _stem(member: zipfile.ZipInfo) -> str:
    return member.filename.removesuffix(".npy")


def _npy_header(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    npy = np.lib.format
    first_version = npy.read_magic(stream) == (1, 0)
    read = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, _, dtype = read(stream)
    return shape, dtype
