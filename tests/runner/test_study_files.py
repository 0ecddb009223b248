"""A study or suite file reads the same however an editor saves it."""

import pytest

from polebench.errors import InputError
from polebench.runner.planning.request import make_request

SUITE = """# Étude à 5 µm
noise = 0.1
tasks = [
    { task = "mie", name = "sphère", family = "résonances" },
    "etalon",
]
"""


def studies(path, content):
    path.write_bytes(content)
    return make_request(str(path), {}).studies


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_and_line_ends_do_not_matter(tmp_path, encoding, line_end):
    first, second = studies(tmp_path / "a.toml", SUITE.replace("\n", line_end).encode(encoding))
    assert (first.name, first.family, second.noise) == ("sphère", "résonances", 0.1)


@pytest.mark.parametrize(
    ("plain", "pasted", "cause"),
    [
        ("= 0.1", "=\N{NO-BREAK SPACE}0.1", "line 2, column 8.*no-break space"),
        ('"etalon"', "“etalon”", "line 5, column 5.*left double quotation mark"),
        ("0.1", "\N{MINUS SIGN}0.1", "line 2, column 9.*minus sign"),
        ("0.1", "", "line 2, column 9.*correct it there"),
    ],
)
def test_a_character_that_only_looks_right_is_named(tmp_path, plain, pasted, cause):
    with pytest.raises(InputError, match=cause):
        studies(tmp_path / "a.toml", SUITE.replace(plain, pasted).encode())
