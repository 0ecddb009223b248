"""Tables: CSV, TSV, NPZ and Parquet."""

from pathlib import Path

from polebench import limits
from polebench.errors import InputError
from polebench.readers.columns import Table
from polebench.readers.delimited import read_delimited
from polebench.readers.failures import reading
from polebench.readers.npz import read_npz
from polebench.readers.parquet import read_parquet

__all__ = ["TABLE_SUFFIXES", "Table", "read_table"]

_BINARY_READERS = {".npz": read_npz, ".parquet": read_parquet}
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *_BINARY_READERS)
"""In lower case; a file's own suffix may be in any case."""


def read_table(path: Path, decimal: str | None = None) -> Table:
    """The table in a file. `decimal` is a text file's decimal mark, inferred unless given."""
    file, suffix = str(path), path.suffix.lower()
    if suffix not in TABLE_SUFFIXES:
        raise InputError(f"{file} is not a table; save it as one of {', '.join(TABLE_SUFFIXES)}")
    with reading(file, suffix[1:].upper()):
        content = limits.read_limited(path, limits.TABLE_BYTES)
        if suffix in _BINARY_READERS:
            return _BINARY_READERS[suffix](content, file)
        return read_delimited(content, file, decimal)
