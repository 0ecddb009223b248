"""Read any table: a text, Excel, NPZ or Parquet file, or data from Python."""

import gzip
import io
import os
from pathlib import Path

from polebench import limits
from polebench.errors import InputError
from polebench.readers.array_files import read_npz, read_parquet
from polebench.readers.arrays import IN_MEMORY, table_of_object
from polebench.readers.body import sum_notes
from polebench.readers.columns import DataTable, check_size, reading
from polebench.readers.delimited import read_delimited
from polebench.readers.excel import read_excel
from polebench.readers.touchstone import is_touchstone
from polebench.schema.table_options import ReadingOptions

_ARRAY_READERS = {".npz": read_npz, ".parquet": read_parquet}
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".gz", ".xlsx", *_ARRAY_READERS)
"""The usual suffixes of tables, in any letter case. A file with another one is read as text."""


def is_table(path: Path) -> bool:
    """Tell whether a file should be read as a table.

    An unknown suffix is accepted, because instruments give their text files all kinds of suffix.
    """
    suffix = path.suffix.lower()
    has_other_reader = suffix == ".json" or is_touchstone(path)
    return suffix in TABLE_SUFFIXES or (os.path.isfile(path) and not has_other_reader)  # noqa: PTH113


def table_name(path: Path) -> str:
    """Return the file's name without its suffixes."""
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def read_table(source: object, options: ReadingOptions | None = None) -> DataTable:
    """Read a table from a path, a pandas DataFrame, a mapping of arrays, or an array."""
    options = options or ReadingOptions()
    if isinstance(source, str | os.PathLike):
        table = _read_file(Path(source), options)
    else:
        _refuse_options(IN_MEMORY, options, "sheet", "encoding", "skip_rows", "skip_footer")
        table = table_of_object(source, options.listed_names())
    if options.skip_footer is None:
        table.notes.extend(sum_notes(table))
    return table


def _read_file(path: Path, options: ReadingOptions) -> DataTable:
    file, suffix = str(path), path.suffix.lower()
    with reading(file, suffix[1:].upper() or "text"):
        content = limits.read_limited(path, limits.TABLE_BYTES)
        if suffix == ".xlsx":
            _refuse_options(file, options, "encoding")
            return read_excel(content, file, options)
        if suffix in _ARRAY_READERS:
            _refuse_options(file, options, "sheet", "encoding", "skip_rows", "skip_footer", "names")
            return _ARRAY_READERS[suffix](content, file)
        _refuse_options(file, options, "sheet")
        return read_delimited(_gunzip(content, file) if suffix == ".gz" else content, file, options)


def _gunzip(content: bytes, file: str) -> bytes:
    """Decompress a file in pieces, so that a file over the size limits is refused early."""
    pieces, size, lines = [], 0, 0
    with gzip.open(io.BytesIO(content)) as stream:
        while piece := stream.read(16 * limits.MIB):
            pieces.append(piece)
            size += len(piece)
            lines += piece.count(b"\n")
            check_size(file, rows=lines - 1, unpacked_bytes=size)
    return b"".join(pieces)


def _refuse_options(file: str, options: ReadingOptions, *names: str) -> None:
    for name in names:
        if getattr(options, name):
            raise InputError(f"--{name.replace('_', '-')} does not apply to {file}; leave it out")
