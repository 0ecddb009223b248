"""Tables as other programs write them. pandas and NumPy are the oracles."""

import gzip
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from support import REPOSITORY, SHARED, needs_shared

from polebench import limits
from polebench.errors import InputError
from polebench.readers.table import is_table, read_table
from polebench.schema.table_options import ReadingOptions

TABLES = REPOSITORY / "tests" / "data" / "tables"
ROWS = "".join(f"{x},{x * x + 0.5}\n" for x in range(1, 9))
FRAME = pd.DataFrame({"x": [0.1, 2.0, -3.5], "y": [1e-9, 5.0, 6.25]})


def read(source, **options):
    return read_table(source, ReadingOptions(**options))


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, **options):
        (tmp_path / "a.dat").write_text(text, encoding="utf-8")
        return read(tmp_path / "a.dat", **options)

    return read_text


def assert_reads_as(table, frame):
    assert table.columns == list(frame.columns)
    np.testing.assert_allclose(np.column_stack([c.values for c in table.content]), frame, 1e-14)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("aligned.txt", {}),
        ("savetxt.txt", {}),
        ("r-write-table.tsv", {}),
        ("noheader.csv", {"names": "x,y"}),
        ("aligned.txt", {"names": ["x", "y"], "skip_rows": 1}),
    ],
)
def test_one_table_in_many_forms(name, options):
    assert_reads_as(
        read(TABLES / name, **options), pd.read_csv(TABLES / "unnamed0.csv")[["x", "y"]]
    )


@pytest.mark.parametrize(
    "text",
    [
        'A 5" wafer, second try\n\n  x \t y\n0.1 1e-9\n\t2   5\n-3.5 6.25  \n',
        "# run 7\n#x y\n0.1 1e-9\n# paused here\n2 5\n-3.5 6.25\n",
        "x    y\n---  ---\n0,1  1e-9\n2,0  5,0\n-3,5  6,25\n",
        '"x" "y"\n"1" 0.1 1e-9\n"2" 2 5\n"3" -3.5 6.25\n',
    ],
)
def test_cells_separated_by_spaces(read_text, text):
    assert_reads_as(read_text(text), FRAME)


def test_names_with_spaces_among_spaces_are_not_guessed(read_text):
    with pytest.raises(InputError, match=r"--names .* --skip-rows 1\."):
        read_text("Time in s  Voltage\n" + ROWS.replace(",", " "))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (ROWS, {}, r"--names .* --skip-rows 0\."),
        ("a,b\n" + ROWS, {"names": "x,y"}, "row 1 holds no numbers.* --skip-rows 1"),
        (ROWS, {"names": "x,y,z"}, "row 1 has 2 cells and --names has 3"),
        (ROWS, {"names": "x"}, "row 1 has 2 cells and --names has 1"),
        ("x,y\n" + ROWS + "8\n", {}, "row 10 has 1 cells.* --skip-footer"),
        ("x,y\n" + ROWS, {"sheet": "a"}, "--sheet does not apply"),
    ],
)
def test_a_refusal_names_the_option(read_text, text, options, message):
    with pytest.raises(InputError, match=message):
        read_text(text, **options)


@needs_shared
@pytest.mark.parametrize(("name", "rows"), [("Eckerle4", 35), ("Thurber", 37)])
def test_nist_files(name, rows):
    path = SHARED / "nist" / f"{name}.dat"
    with pytest.raises(InputError, match=r"--names .* --skip-rows 60\."):
        read(path)
    table = read(path, skip_rows=60, names="y,x")
    assert table.rows == rows
    assert_reads_as(table, pd.DataFrame(np.loadtxt(path, skiprows=60), columns=["y", "x"]))


def test_an_oscilloscope_numbers_its_channels_above_their_units(read_text):
    assert_reads_as(read(TABLES / "scope.csv"), pd.read_csv(TABLES / "scope.csv", skiprows=[1]))
    assert read_text("x-axis,1\nsecond,Volt\n" + ROWS).columns == ["x-axis", "1"]
    assert read_text("Seconds,Volts\n" + ROWS).columns == ["Seconds", "Volts"]


def test_the_total_row_is_left_out_with_a_note():
    table = read(TABLES / "total-row.csv")
    assert (table.rows, table.content[0].spelling(-1)) == (19, "J")
    assert "row 21" in table.notes[0]
    assert read(TABLES / "total-row.csv", skip_footer=0).rows == 20


@pytest.mark.parametrize("footer", ["Mean:,26\nSD,3.5\n", "Sum,208\n", "\nEnd of data\n"])
def test_closing_lines_are_left_out_with_a_note(read_text, footer):
    table = read_text("x,y\n" + ROWS + footer)
    assert table.content[0].values.tolist() == list(range(1, 9))
    assert "--skip-footer 0" in table.notes[0]


@pytest.mark.parametrize("last", ["36,208", ",208", "36,>100"])
def test_arithmetic_alone_drops_no_row(read_text, last):
    table = read_text(f"x,y\n{ROWS}{last}\n")
    assert table.rows == 9
    assert table.notes[0].startswith("Row 10 equals the sum of the rows above it, and was kept")


def test_a_doubling_series_from_python_keeps_its_last_row():
    series = [1, 1, 2, 4, 8, 16]
    assert read(pd.DataFrame({"x": series, "y": series})).content[0].values.tolist() == series


@pytest.mark.parametrize(
    "heading",
    [
        "\tPt\tFreq\tZ\n\t#\tHz\tohm\n",
        "Pt\tFreq\tZ\n#\tHz\tV vs. Ref.\n",
        "Pt\tFreq\tZ\n# s\tHz\tohm\n",
        "Pt\tFreq\tZ\n#[-]\t[Hz]\t[ohm]\n",
    ],
)
@pytest.mark.parametrize("separator", "\t,;")
def test_a_row_of_units_may_start_with_a_hash(read_text, heading, separator):
    rows = "".join(f"{heading[0].strip('P')}{x}\t{x}.5\t7\n" for x in range(4))
    table = read_text((heading + rows).replace("\t", separator))
    assert (table.columns, table.rows) == (["Pt", "Freq", "Z"], 4)
    assert table.notes == ["Row 2 was read as units and left out."]


@pytest.mark.parametrize("name", ["a.mpt", "a.DTA", "a.out.gz", "a"])
def test_text_under_any_suffix_is_a_table(tmp_path, name):
    FRAME.to_csv(tmp_path / name, sep="\t", decimal=",", index=False)
    assert is_table(tmp_path / name)
    assert_reads_as(read(tmp_path / name), FRAME)


def test_rows_that_only_look_like_a_footer_stay(read_text):
    assert read_text("load,x\n" + "min,1\nmax,2\n" * 4).rows == 8
    assert read_text("x,y\n" + ROWS + "9,208\n").rows == 9
    assert read_text("x,y\n" + ROWS + "8\n\n", skip_footer=2).rows == 7


def test_gzip(tmp_path, monkeypatch):
    FRAME.to_csv(tmp_path / "a.CSV.gz")
    assert_reads_as(read(tmp_path / "a.CSV.gz"), FRAME)
    monkeypatch.setattr(limits, "TABLE_BYTES", 100_000)
    (tmp_path / "b.txt.gz").write_bytes(gzip.compress(b"1" * 200_000))
    with pytest.raises(InputError, match="bytes once unpacked"):
        read(tmp_path / "b.txt.gz")


def write_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


def test_a_sheet_with_a_title_a_margin_and_a_total(tmp_path):
    rows = [["Bench 3"], [], [None, "x", "y"], *([None, *row] for row in FRAME.to_numpy())]
    path = write_workbook(tmp_path / "a.xlsx", notes=[["Hello"]], data=[*rows, [None, "Total", 1]])
    table = read(path)
    assert_reads_as(table, FRAME)
    assert table.row_numbers.tolist() == [4, 5, 6]
    assert_reads_as(read(path, decimal=","), FRAME)


def test_several_sheets_need_the_option(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", One=[["x"], [1]], Two=FRAME.to_numpy().tolist())
    with pytest.raises(InputError, match="--sheet, from 'One', 'Two'"):
        read(path)
    with pytest.raises(InputError, match="Did you mean 'Two'"):
        read(path, sheet="Twoo")
    assert_reads_as(read(path, sheet="two", names="x,y"), FRAME)


def test_excel_limits_and_its_extra(tmp_path, monkeypatch):
    path = write_workbook(tmp_path / "a.xlsx", data=[["x"], *[[1]] * 2000])
    monkeypatch.setattr(limits, "TABLE_BYTES", 50_000)
    with pytest.raises(InputError, match="bytes once unpacked"):
        read(path)
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(InputError, match=r"\[excel\]"):
        read(path)


@pytest.mark.parametrize(
    ("data", "names"),
    [
        (FRAME, None),
        (FRAME.set_index("x"), None),
        (FRAME.convert_dtypes(), None),
        (FRAME.astype(object), None),
        (FRAME.to_dict("list"), None),
        (FRAME.to_records(index=False), None),
        (FRAME.to_numpy(), "x,y"),
    ],
)
def test_data_from_python(data, names):
    assert_reads_as(read(data, names=names), FRAME)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (object(), "give a DataFrame"),
        ((np.ones(3), np.ones(3)), "give a DataFrame"),
        ({"x": [[1], [2, 3]]}, "equally long"),
        ({"x": [1, 2], "y": 3}, r"'y' has shape \(\)"),
        (FRAME[["x", "x"]], "2 columns named 'x'"),
        (FRAME[:0], "no rows"),
    ],
)
def test_data_that_is_no_table(data, message):
    with pytest.raises(InputError, match=message):
        read(data)
