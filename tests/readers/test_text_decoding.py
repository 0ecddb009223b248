import pytest

from polebench.errors import InputError
from polebench.text import decode_text

TEXT = "größe,µm €\n1,2\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_every_way_of_saving_gives_the_same_text(encoding, line_end):
    assert decode_text(TEXT.replace("\n", line_end).encode(encoding), "a.csv") == TEXT


@pytest.mark.parametrize("content", [b"PK\x03\x04\x14\x00\x00\x00", b"\xff\xfea", b"\x81\x8d"])
def test_other_bytes_are_refused_by_name(content):
    with pytest.raises(InputError, match=r"a\.csv is not a text file"):
        decode_text(content, "a.csv")
