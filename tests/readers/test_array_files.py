import io
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from polebench import limits
from polebench.errors import InputError
from polebench.readers.table import read_table


def values(columns):
    return [column.values.tolist() for column in columns]


def test_npz_matrices_and_complex_arrays_become_columns(tmp_path):
    np.savez(tmp_path / "a.npz", X=[[1, 2], [3, 4]], z=[1j, 2], label=["a", "b"], rate=50)
    table = read_table(tmp_path / "a.npz")
    assert table.columns == ["X[0]", "X[1]", "z.real", "z.imag", "label"]
    assert values(table.select(["x,z"], "--inputs")) == [[1, 3], [2, 4], [0, 2], [1, 0]]
    assert values(table.select(["X[1]"], "--inputs")) == [[2, 4]]
    assert table.content[-1].spelling(1) == "b"
    assert table.notes == ["'rate' is a single value and was left out."]


def test_npz_records_become_columns(tmp_path):
    np.savez(tmp_path / "a.npz", np.array([(1, 2.5)], [("x", "i4"), ("y", ">f4")]))
    table = read_table(tmp_path / "a.npz")
    assert (table.columns, values(table.content)) == (["x", "y"], [[1], [2.5]])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": np.array([{}, {}])}, "'x' holds Python objects"),
        ({"x": np.ones(3), "y": np.ones(2)}, r"'y' has shape \(2,\)"),
        ({"x": np.ones((2, 2, 2))}, "at most two dimensions"),
        ({}, "no rows"),
    ],
)
def test_npz_refusals(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "a.npz")


@pytest.mark.parametrize("shape", [(10**12,), (10, 10**9), (4_000_000, 1_000)])
def test_npz_header_is_checked_before_anything_is_allocated(tmp_path, shape):
    header = io.BytesIO()
    fields = {"descr": "|u1", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, fields)
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("x.npy", header.getvalue())
    with pytest.raises(InputError, match="past the limit"):
        read_table(tmp_path / "a.npz")


def test_small_files_that_unpack_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "TABLE_BYTES", 100_000)
    np.savez_compressed(tmp_path / "a.npz", x=np.zeros(20_000))
    pq.write_table(pa.table({"x": [[0.0] * 20_000]}), tmp_path / "a.parquet")
    for name in ("a.npz", "a.parquet"):
        with pytest.raises(InputError, match="bytes once unpacked"):
            read_table(tmp_path / name)


def test_parquet_types(tmp_path):
    columns = {
        "x": pa.array([[1.0, 2.0], [3.0, 4.0]]),
        "n": pa.array([1, None]),
        "flag": pa.array([True, False]),
        "y": pa.array(["2.5", ">100"]),
        "label": pa.array(["a", None]),
        "day": pa.array([0, 1], pa.date32()),
        "__index_level_0__": pa.array([7, 9]),
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet", row_group_size=1)
    table = read_table(tmp_path / "a.parquet")
    assert {c.name: [c.spelling(0), c.spelling(1)] for c in table.content} == {
        "x[0]": ["1", "3"],
        "x[1]": ["2", "4"],
        "n": ["1", "nan"],
        "flag": ["1", "0"],
        "y": ["2.5", ">100"],
        "label": ["a", ""],
        "day": ["1970-01-01", "1970-01-02"],
    }


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    (tmp_path / "a.parquet").touch()
    with pytest.raises(InputError, match=r"\[parquet\]"):
        read_table(tmp_path / "a.parquet")


def test_parquet_in_several_batches(tmp_path):
    labels = [f"lot {row // 1_000}" for row in range(40_000)]
    pq.write_table(pa.table({"x": np.arange(40_000), "label": labels}), tmp_path / "a.parquet")
    x, label = read_table(tmp_path / "a.parquet").content
    np.testing.assert_array_equal(x.values, np.arange(40_000))
    assert label.words.tolist() == labels


def test_a_parquet_schema_that_contradicts_its_column_does_not_abort_python(tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"y": [1.0, 2.0]}), path)
    optional, required = b"\x25\x02\x18\x01y", b"\x25\x00\x18\x01y"
    path.write_bytes(path.read_bytes().replace(optional, required))
    with pytest.raises(InputError, match="cannot be read as PARQUET"):
        read_table(path)
