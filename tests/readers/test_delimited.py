import math

import numpy as np
import pytest

from polebench import limits
from polebench.errors import InputError
from polebench.readers.numerals import parse_number
from polebench.readers.table import read_table
from polebench.schema.table_options import ReadingOptions

CLEAN = "x,y\n-1.5,2.25\n3,1250.5\n0.125,7\n"
VALUES = [[-1.5, 3, 0.125], [2.25, 1250.5, 7]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "decimal commas": GERMAN,
    "quoted decimal commas": 'x,y\n"-1,5","2,25"\n3,"1250,5"\n"0,125",7\n',
    "thousands points": GERMAN.replace("1250", "1.250"),
    "thousands commas": CLEAN.replace("1250.5", '"1,250.5"'),
    "typographic minus": CLEAN.replace("-", "−"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n , \n"),
    "title": "Bench 3, second try\n\n" + CLEAN,
    "padded title": "Bench 3,\n,\n" + CLEAN,
    "title over semicolons": "Bench 3, a, b\n" + GERMAN,
    "separator line": "sep=;\n" + GERMAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "numpy header": "# " + CLEAN,
    "pandas index": ",x,y\n0,-1.5,2.25\n1,3,1250.5\n2,0.125,7\n",
}


@pytest.fixture
def read(tmp_path):
    def read(text, decimal=None, name="a.csv", **options):
        (tmp_path / name).write_bytes(text.encode())
        return read_table(tmp_path / name, ReadingOptions(decimal=decimal, **options))

    return read


def values(table):
    return [column.values.tolist() for column in table.content]


@pytest.mark.parametrize("form", SAME)
def test_reads_like_a_clean_file(read, form):
    table = read(SAME[form], name="A.CSV")
    assert (table.columns, table.rows, table.notes) == (["x", "y"], 3, [])
    assert values(table) == VALUES


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (CLEAN.replace("y\n", "y\nms,m/s\n"), "Row 2 was read as units"),
        ("Rate,100\n" + CLEAN, "Row 1 is above the header"),
        (CLEAN.replace("3,", "# restarted\n3,"), "Comment rows were left out: 1, from row 3"),
    ],
)
def test_a_row_that_is_left_out_is_noted(read, text, note):
    table = read(text)
    assert values(table) == VALUES
    assert [found[: len(note)] for found in table.notes] == [note]


@pytest.mark.parametrize("first", ["NA,NA", "#N/A,#N/A", "oops,1", "failed,failed"])
def test_a_bad_first_row_stays_data(read, first):
    table = read(CLEAN.replace("y\n", f"y\n{first}\n"))
    assert (table.columns, table.rows) == (["x", "y"], 4)


def test_names_that_look_like_units_or_numbers(read):
    assert read("V,A\n1,2\n3,4\n").columns == ["V", "A"]
    assert read("Spectra\ny,400,410\n1,2,3\n4,5,6\n").columns == ["y", "400", "410"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x;y\n1;2\n3;1,234\n", r"row 3, column 'y': '1,234' may have .* --decimal ,"),
        ("x;y\n1,5;2\n3;1.234\n", r"row 3, column 'y': '1.234' may have"),
        ("x;y\n1.5;2\n3;4,5\n", r"row 3, column 'y': '4,5' has a decimal comma, but row 2"),
        ("x,y\n1,2\n3\n4,5\n6,7\n", "row 3 has 1 cells where the header has 2"),
        ("x,y\n1,2\n3,4,5\n6,7\n8,9\n1,2\n", "row 3 has 3 cells"),
        ('x,y,z\n1,2,a\n3,4,"b\n5,6,c\n', "row 3: .* check its quotes"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "decimal commas"),
        ("1,2\n3,4\n", "no row of names"),
        ("x,x\n1,2\n", "2 columns named 'x'"),
        ("x,y\n", "no rows of numbers"),
        ("", "no rows of numbers"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(read, text, message):
    with pytest.raises(InputError, match=rf"a\.csv.*{message}"):
        read(text)


@pytest.mark.parametrize("separator", ";\t| ")
def test_a_point_that_could_separate_thousands_is_noted(read, separator):
    text = "x;y\n1;950\n2;1.200\n".replace(";", separator)
    table = read(text)
    assert values(table) == [[1, 2], [950, 1.2]]
    assert "1.200 (row 3) was read as a decimal point" in table.notes[0]
    assert read(text, ".").notes == read(text.replace("950", "0.950")).notes == []
    assert read(text.replace(separator, ",")).notes == []


def test_decimal_settles_a_doubt(read):
    assert values(read("x;y\n3;1,234\n", ",")) == [[3], [1.234]]
    assert values(read("x;y\n3;1,234\n", ".")) == [[3], [1234]]
    assert values(read("x;y\n3;1.234\n", ",")) == [[3], [1234]]


@pytest.mark.parametrize(
    ("cell", "number"),
    [("(1.5)", -1.5), ("1.5-", -1.5), ("1'234.5", 1234.5), ("1\xa0234", 1234), ("１２", 12),
     ("1.5D+02", 150), ("-Infinity", -math.inf), ("∞", math.inf)],
)  # fmt: skip
def test_spellings_of_numbers(cell, number):
    assert parse_number(cell, ".") == number


@pytest.mark.parametrize("cell", ["1_2", "10²", "12,34", "0,123", "1 2", "5%", "1-2", "-", "e5"])
def test_near_numbers_stay_text(read, cell):
    column = read(f'x,y\n1,2\n3,"{cell}"\n', ".").content[1]
    assert np.isnan(column.values[1])
    assert column.spelling(1) == cell


def test_a_word_far_down_keeps_its_row(read):
    table = read("x,y\n" + "1,2\n" * 120_000 + "\n3,oops\n")
    assert table.row_numbers[-1] == 120_003
    assert table.content[1].spelling(120_000) == "oops"


def test_case_matters_only_between_twins(read):
    table = read('ab,AB,"F, net",Mass\n1,2,3,4\n')
    chosen = table.select(["mass, AB", "f, NET"], "--inputs")
    assert [column.name for column in chosen] == ["Mass", "AB", "F, net"]
    with pytest.raises(InputError, match="match its case"):
        table.select(["Ab"], "--inputs")


@pytest.mark.parametrize(
    ("head", "repeated", "times", "unit"),
    [
        ("x\n", "1\n", limits.TABLE_ROWS + 1, "rows"),
        ("x", ",x", limits.TABLE_COLUMNS, "columns"),
        ("x", ",x", 1_000_000, "characters"),
    ],
)
def test_limits(read, head, repeated, times, unit):
    with pytest.raises(InputError, match="past the limit") as refusal:
        read(head + repeated * times)
    assert unit in str(refusal.value)
